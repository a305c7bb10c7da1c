//! Each mistake gets a message that names its place and its cause.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn all_faults_of_all_files_are_reported_at_once() {
    let files =
        ceo("evry = '5m'\ntimeout = '5M'\nretry = 30s\n[restart]\nsystemd = 'ceo'\nfailures = 2")
            .file("probes/ops.toml", "preset = 'hermse'\ncron = '0 0 30 2 *'")
            .file(
                "config/botcanary.toml",
                "timezone = 'Berlin'\n[discord]\ntoken = 'abc'\n[defaults]\nslow = 90",
            );
    insta::assert_snapshot!(files.faults());
}

#[test]
fn a_bad_value_is_refused_with_its_line_and_its_cause() {
    let cases = [
        ("every = '5M'", "minutes or months"),
        ("every = '1h 5 M'", "minutes or months"),
        ("every = 90", "90 has no unit"),
        ("every = '90'", "90 has no unit"),
        ("every = '0s'", "100 ms or longer"),
        ("retry = '99ms'", "100 ms or longer"),
        ("every = '-5m'", "negative"),
        ("every = '11y'", "limit of ten years"),
        ("every = '99999999999999999999999d'", "limit of ten years"),
        ("every = '18446744073709551615s 1000ms'", "limit of ten years"),
        ("every = '184467440 737095516 15s 1000ms'", "limit of ten years"),
        ("every = 'often'", "no duration"),
        ("every = ['5m']", "one value"),
        ("interval = '5m'", "did you mean `every`?"),
        ("Timeout = '5m'", "did you mean `timeout`?"),
        ("systemd = 'ceo'", "it belongs under [restart]"),
        ("colour = 'red'", "the keys here are bot, telegram, preset"),
        ("channel = 3.33333E+17", "rounded"),
        ("channel = '3,33333E+17'", "rounded"),
        ("channel = '<@333333333333333333>'", "not a channel"),
        ("channel = '#probes'", "this is no id"),
        ("channel = 0", "this is no id"),
        ("watch = [5, 0]", "item 2: this is no id"),
        ("failures = 0", "from 1 to 100"),
        ("failures = 2.5", "whole number"),
        ("passive = 'maybe'", "true or false"),
        ("cron = '0 0 30 2 *'", "never fires"),
        ("cron = '0 0 0 1 1 * 2020'", "never fires again"),
        ("message = 'say {Code}'", "did you mean {code}?"),
        ("expect = '(pong'", "unclosed group"),
        ("expect = '(\\w{99}){99}'", "limit of 1M"),
        ("expect = \"\\d\"", "single quotes"),
        ("message = “ping”", "straight quotes"),
        ("```toml", "Markdown fence"),
        ("errors.auth = ['fine', '[']", "`auth`: item 2: this is no regular expression"),
        ("notices = ['x|']", "matches every text"),
        ("errors = { qouta = ['x'] }", "did you mean `quota`?"),
        ("restart = 'ceo'", "must be a table"),
        ("maintenance = [{ cron = '0 3 * * *' }]", "needs `for`"),
        ("maintenance = [{ cron = '0 * * * *', for = '1h' }]", "never closes"),
        ("[restart]", "does not say what to restart"),
        ("restart = { systemd = 'a', command = ['b'] }", "keep exactly one"),
        ("restart = { command = ['b'], host = 'box2' }", "`host` works only with `systemd`"),
        ("restart = { command = ['b'], max_memory = '1G' }", "`max_memory` needs `systemd`"),
        (
            "restart = { kubernetes = 'a/sts/b', warn_memory = '1G' }",
            "`warn_memory` needs `systemd`",
        ),
        ("restart = { systemd = 'a', max_memory = 3 }", "give a unit"),
        ("restart = { systemd = 'a', on = ['def'] }", "Did you mean `deaf`?"),
        ("restart = { systemd = 'a', user = 'ops' }", "another user's unit"),
        ("restart = { systemd = 'a', host = '' }", "is not a host"),
        ("restart = { webhook = 'http://a', secret = '' }", "it is empty"),
        ("restart = { command = 'docker restart ceo' }", "no shell"),
        ("restart = { webhook = 'http://a', body = '${KEY}' }", "not filled in here"),
    ];
    for (line, cause) in cases {
        let faults = ceo(line).faults();
        assert!(faults.starts_with("probes/ceo.toml:2: "), "{line} gave:\n{faults}");
        says(faults, cause);
    }
}

#[test]
fn a_bot_needs_an_id_that_is_a_bots() {
    let bot = |toml| Files::new().file("probes/ceo.toml", toml).faults();
    says(bot(""), "probes/ceo.toml: `bot` is missing");
    says(bot("bot = '<@&333333333333333333>'"), "the bot's role");
    says(bot("bot = '<#333333333333333333>'"), "a channel, not a user");
    assert!(!bot("bot = <@333333333333333333>").contains("missing"), "one mistake, one fault");
}

#[test]
fn every_and_cron_in_one_file_are_refused() {
    says(
        ceo("every = '5m'\ncron = '@daily'").faults(),
        "ceo.toml:3: `every` and `cron` are both set",
    );
}

#[test]
fn the_same_bot_may_be_probed_twice_only_in_different_channels() {
    let copy = |toml: &str| ceo("").file("probes/ceo copy.toml", format!("bot = {BOT}\n{toml}"));
    says(copy("").faults(), "probed twice in one channel, here and at probes/ceo.toml:1");
    assert_eq!(copy("channel = 5").load().bots.len(), 2);
}

#[test]
fn the_canary_cannot_watch_itself() {
    let files = ceo("");
    assert!(files.load().check_canary(UserId(CANARY)).is_ok());
    let by_real_id = files.shorten(files.load().check_canary(UserId(BOT)).unwrap_err());
    says(&by_real_id, "probes/ceo.toml:1: `bot` is the canary's own id");
    assert_eq!(files.variable("DISCORD_TOKEN", &token_of(BOT)).faults(), by_real_id);
}

#[test]
fn defaults_cannot_say_who_a_bot_is_or_what_to_restart() {
    let faults = ceo("").main("defaults.bot = 5\ndefaults.restart.systemd = 'all'").faults();
    says(&faults, "botcanary.toml:1: `bot` cannot be a default");
    says(&faults, "botcanary.toml:2: `systemd` cannot be a default");
    says(&faults, "have 2 faults");
}

#[test]
fn a_default_memory_limit_is_refused_where_memory_cannot_be_read() {
    let files = ceo("[restart]\ncommand = ['x']").main("defaults.restart.max_memory = '3G'");
    says(files.faults(), "probes/ceo.toml:2: `max_memory` needs `systemd`");
    says(files.faults(), "max_memory = \"off\"");
}

#[test]
fn a_probes_folder_that_is_named_must_exist() {
    says(
        Files::new().main("probes = 'nowhere'").faults(),
        "botcanary.toml:1: the probes folder config/nowhere",
    );
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let long = |length| "a".repeat(length);
    let cases = [
        (ceo(&format!("#{}", long(256 << 10))), "larger than the limit of 256K"),
        (ceo(&format!("message = '{}'", long(1_901))), "the limit is 1900"),
        (ceo(&format!("message = '{}'", "{mention}".repeat(99))), "the limit is 1900"),
        (ceo(&format!("expect = '{}'", long(1_001))), "limit of 1000 characters"),
        (ceo(&format!("watch = [{}]", "5,".repeat(501))), "limit of 500 items"),
        (
            ceo(&format!("maintenance = [{}]", "{cron='@daily',for='1m'},".repeat(501))),
            "limit of 500 items",
        ),
        (ceo(&format!("watch = {}", "[".repeat(50_000))), "nest so deep"),
        (ceo(&format!("{}a = 1", "a.".repeat(50_000))), "nest so deep"),
        (ceo(&format!("notices = [{}]", "'\\w{15}',".repeat(500))), "limit of 1M"),
        (ceo(&format!("notices = [{}]", format!("'{}',", long(900)).repeat(6))), "limit of 5000"),
        (Files::new().bot(&long(65), ""), "64 characters at most"),
        (Files::new().bot("@everyone", ""), "rename the file"),
    ];
    for (files, limit) in cases {
        says(files.faults(), limit);
    }
}

#[test]
fn too_many_bots_are_refused_before_any_is_read() {
    let files = ceo("");
    for number in 0..limits::BOTS {
        fs::hard_link(files.path("probes/ceo.toml"), files.path(&format!("probes/{number}.toml")))
            .unwrap();
    }
    says(files.faults(), "more than the limit of 10000 bots");
    assert_eq!(files.faults().lines().count(), 1);
}

#[test]
fn a_named_pipe_is_refused_rather_than_waited_for() {
    let files = ceo("");
    let made = std::process::Command::new("mkfifo").arg(files.path("probes/pipe.toml")).status();
    assert!(made.unwrap().success());
    says(files.faults(), "pipe.toml: it cannot be read: it is not a plain file");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn no_file_causes_a_panic_or_steers_the_terminal(
        lines in prop::collection::vec(
            "(every|cron|watch|errors|expect|restart\\.(on|host|webhook|max_memory)|\"\\\\u001b\\[2J\")? ?=? ?['\"\\[{]{0,3}[0-9a-zM*/ .,=$é\u{1b}\u{9b}\u{202e}-]{0,12}['\"\\]}]{0,3}",
            0..5,
        ),
    ) {
        if let Err(faults) = ceo(&lines.join("\n")).try_load() {
            let text = faults.to_string();
            prop_assert!(text.contains("ceo.toml") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text}");
        }
    }

    #[test]
    fn any_duration_that_is_accepted_is_within_the_limits(text in "([0-9]{1,20}(\\.[0-9]{0,20})? ?(ns|ms|s|m|M|h|d|y)? ?){1,3}") {
        if let Ok(duration) = parse_duration(&text) {
            prop_assert!((limits::SHORTEST..=limits::LONGEST).contains(&duration));
        }
    }
}
