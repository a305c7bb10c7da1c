//! What the keys mean, and which layer wins.

use serde_json::json;

use super::*;

#[test]
fn a_bot_with_only_a_unit_gets_the_documented_defaults() {
    let config = unit("").load();
    assert!(config.warnings.is_empty(), "{:?}", config.warnings);
    insta::assert_snapshot!(format!("{:#}", config.effective()));
}

#[test]
fn the_file_wins_over_the_defaults_and_they_over_the_preset() {
    let bot = ceo("preset = 'plain'\nfailures = 4\n[restart]\nsystemd = 'ceo'\nbudget = 2")
        .main("[defaults]\nfailures = 5\nevery = '2m'\nrestart = { budget = 3, grace = '1m' }")
        .json();
    assert_eq!([&bot["failures"], &bot["every_ms"], &bot["timeout_ms"]], [4, 120_000, 15_000]);
    assert_eq!([&bot["restart"]["budget"], &bot["restart"]["grace_ms"]], [2, 60_000]);
}

#[test]
fn a_schedule_replaces_one_of_the_other_kind() {
    let bot = ceo("cron = '0 * * * *'").main("defaults.every = '5m'").json();
    assert_eq!([&bot["every_ms"], &bot["cron"]], [&json!(null), &json!("0 * * * *")]);
    let bot = ceo("every = '1h'").main("defaults.cron = '0 * * * *'").json();
    assert_eq!([&bot["every_ms"], &bot["cron"]], [&json!(3_600_000), &json!(null)]);
}

#[test]
fn cron_lines_count_in_the_time_zone() {
    let config = ceo("cron = '0 9 * * *'").main("timezone = 'Asia/Tokyo'").load();
    let next = config.bots[0].schedule.next_after(Default::default()).unwrap();
    assert_eq!(next.to_string(), "1970-01-02T00:00:00.000Z");
}

#[test]
fn slow_follows_the_timeout_that_wins() {
    assert_eq!(ceo("timeout = '80s'").json()["slow_ms"], 30_000);
    assert_eq!(ceo("timeout = '80s'").main("defaults.slow = '5s'").json()["slow_ms"], 5_000);
}

#[test]
fn patterns_add_up_over_the_layers() {
    let files = ceo("notices = ['^b']\nerrors.auth = 'c'").main("defaults.notices = ['^a']");
    assert_eq!(files.json()["notices"], json!(["^a", "^b"]));
    assert_eq!(files.json()["errors"], json!({ "auth": ["c"] }));
    assert!(files.load().bots[0].patterns[0].notices.is_match("⏳ Working"));
}

#[test]
fn a_default_limit_can_be_switched_off_for_one_bot() {
    let bot = unit("max_uptime = 'off'")
        .main("defaults.restart = { max_uptime = '6h', max_memory = '1G' }")
        .json();
    assert_eq!(bot["restart"]["max_uptime_ms"], json!(null));
    assert_eq!(bot["restart"]["max_memory_bytes"], 1 << 30);
}

#[test]
fn default_policy_gives_no_bot_a_restarter() {
    let config = ceo("").main("defaults.restart = { patience = '2m', max_memory = '1G' }").load();
    let service = &config.settings(&Overrides::default(), Mode::Watch).services[0];
    assert!(config.services.is_empty());
    assert_eq!(service.control, crate::core::Control::None);
    assert_eq!((service.policy.patience.as_secs(), service.policy.max_memory), (120, None));
}

#[test]
fn paths_start_from_the_file_that_names_them() {
    let files = unit("report_file = 'report'").main("state = '../state'");
    let config = files.load();
    assert_eq!((&config.state, &config.probes_dir), (&files.path("state"), &files.path("probes")));
    let report =
        |config: Config| config.services.into_values().next().unwrap().report_file.unwrap();
    assert_eq!(report(config), files.path("probes/report"));
    assert_eq!(report(unit("report_file = '~/r'").load()), Path::new("/home/ops/r"));
    assert_eq!(report(unit("report_file = '~/r'\nhost = 'box2'").load()), Path::new("r"));
}

#[test]
fn the_state_goes_to_the_units_folder_or_else_the_users() {
    let files = Files::new();
    assert_eq!(files.load().state, Path::new("/home/ops/.local/state/botcanary"));
    let files = files.variable("XDG_STATE_HOME", "/xdg");
    assert_eq!(files.load().state, Path::new("/xdg/botcanary"));
    assert_eq!(files.variable("STATE_DIRECTORY", "/a:/b").load().state, Path::new("/a"));
}

#[test]
fn the_state_folder_is_found_while_other_settings_are_broken() {
    let files = ceo("evry = 5").main("state = 'here'\ntimezone = 'Mars'\nretention = 9 d");
    assert!(files.try_load().is_err());
    assert_eq!(state_dir(&files.path("config/botcanary.toml")).unwrap(), files.path("config/here"));
}

#[test]
fn the_reference_names_every_key() {
    let page = concat!(
        include_str!("../../../docs/config.md"),
        include_str!("../../../docs/supervisors.md")
    );
    let tables = [
        keys::MAIN,
        keys::DISCORD,
        keys::FLEET,
        keys::NOTIFY,
        keys::METRICS,
        keys::PROBE,
        keys::RESTART,
    ];
    for key in tables.iter().flat_map(keys::Keys::names) {
        assert!(
            [format!("`{key}`"), format!("`[{key}]`")].iter().any(|named| page.contains(named)),
            "{key}"
        );
    }
}
