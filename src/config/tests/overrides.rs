//! Changes by commands, on top of the files.

use super::*;
use crate::core::{ChannelId, Origin};

const NEW: u64 = 444_444_444_444_444_444;

fn every(bot: &str, every: &str) -> Change {
    Change::Schedule { bots: vec![bot.into()], to: Typed::Every(every.to_owned()) }
}

fn cron(bot: &str, line: &str) -> Change {
    Change::Schedule { bots: vec![bot.into()], to: Typed::Cron(line.to_owned()) }
}

fn add(name: &str, user: u64) -> Change {
    Change::Add { name: name.into(), user: UserId(user), preset: None, channel: None }
}

#[track_caller]
fn after(config: &Config, changes: impl IntoIterator<Item = Change>) -> Overrides {
    let mut overrides = Overrides::default();
    changes.into_iter().for_each(|change| overrides.apply(config, change).unwrap());
    overrides
}

/// Each bot's name, schedule and origin.
fn bots(config: &Config, overrides: &Overrides) -> Vec<String> {
    let settings = config.settings(overrides, Mode::Watch);
    assert_eq!(settings.services.len(), settings.bots.len());
    settings
        .bots
        .iter()
        .map(|bot| format!("{} {} {}", bot.name, bot.schedule, bot.origin))
        .collect()
}

#[test]
fn a_schedule_from_chat_holds_until_it_is_reset() {
    let config = ceo("").load();
    let mut overrides = after(&config, [every("ceo", "1H"), cron("ceo", "0 9 * * 1-5")]);
    assert_eq!(bots(&config, &overrides), ["ceo cron 0 9 * * 1-5 rescheduled"]);
    overrides.apply(&config, Change::ResetSchedule { bots: vec!["ceo".into()] }).unwrap();
    assert_eq!(bots(&config, &overrides), ["ceo every 30 min file"]);
}

#[test]
fn an_added_bot_gets_its_preset_and_the_defaults_but_no_restarter() {
    let config = ceo("").main("defaults = { failures = 5, restart.max_uptime = '6h' }").load();
    let change = Change::Add {
        name: "bard".into(),
        user: UserId(NEW),
        preset: Some("plain".into()),
        channel: None,
    };
    let settings = config.settings(&after(&config, [change]), Mode::Watch);
    let bard = &settings.bots[0];
    assert_eq!((&*bard.message, bard.failures, bard.origin), ("ping", 5, Origin::Added));
    assert_eq!(bard.channel, ChannelId(CHANNEL));
    let service = settings.services.iter().find(|service| service.name == bard.service).unwrap();
    assert_eq!((service.control, service.policy.max_uptime), (crate::core::Control::None, None));
}

#[test]
fn removing_an_added_bot_leaves_nothing_behind() {
    let config = ceo("").load();
    let changes = [add("ops", NEW), every("ops", "1h"), Change::Remove { bot: "ops".into() }];
    assert_eq!(after(&config, changes), Overrides::default());
}

#[test]
fn a_refusal_says_why_and_changes_nothing() {
    let files = ceo("").bot("shy", "passive = true").variable("DISCORD_TOKEN", &token_of(CANARY));
    let config = files.load();
    let refusals = [
        (Change::Remove { bot: "ceo".into() }, "comes from a file"),
        (Change::Remove { bot: "cfo".into() }, "No bot is called cfo"),
        (Change::ResetSchedule { bots: vec!["ceo".into()] }, "nothing to reset"),
        (every("cfo", "1h"), "No bot is called cfo"),
        (every("ceo", "5M"), "minutes or months"),
        (every("ceo", "500ms"), "leave 1 s or more"),
        (every("shy", "1h"), "shy is passive"),
        (cron("ceo", "0 0 31 4 *"), "never fires"),
        (add("CEO", 5), "already called ceo"),
        (add("twin", BOT), "already probed in that channel, as ceo"),
        (add("twin", NEW), "already probed in that channel, as ops"),
        (add("me", CANARY), "the canary itself"),
        (add("../x", 5), "starts with a letter"),
        (
            Change::Add {
                name: "x".into(),
                user: UserId(5),
                preset: Some("gpt".into()),
                channel: None,
            },
            "one of llm, claude-code",
        ),
    ];
    let before = after(&config, [add("ops", NEW)]);
    for (change, why) in refusals {
        let mut overrides = before.clone();
        says(overrides.apply(&config, change).unwrap_err(), why);
        assert_eq!(overrides, before);
    }
}

#[test]
fn a_rehearsal_may_be_rescheduled_as_fast_as_its_file() {
    let config = ceo("every = '200ms'").load();
    let overrides = after(&config, [every("ceo", "1h"), every("ceo", "300ms")]);
    assert_eq!(bots(&config, &overrides), ["ceo every 300 ms rescheduled"]);
}

#[test]
fn an_override_that_no_longer_fits_is_set_aside_until_it_does() {
    let original = ceo("").load();
    let overrides = after(&original, [every("ceo", "1h"), add("ops", NEW)]);

    let changed = Files::new().file("probes/operator.toml", format!("bot = {NEW}")).load();
    assert_eq!(bots(&changed, &overrides), ["operator every 30 min file"]);
    let warnings = overrides.set_aside(&changed).join("\n");
    says(&warnings, "ops that was added by a command is set aside: that bot is already probed");
    says(&warnings, "gave ceo is set aside: no bot has that name now");

    assert_eq!(bots(&original, &overrides), ["ceo every 1h rescheduled", "ops every 30 min added"]);
    assert!(overrides.set_aside(&original).is_empty());

    let mut tidied = overrides;
    tidied.apply(&changed, Change::Remove { bot: "ops".into() }).unwrap();
    tidied.apply(&changed, Change::ResetSchedule { bots: vec!["ceo".into()] }).unwrap();
    assert_eq!(tidied, Overrides::default());
}

#[test]
fn stored_overrides_keep_their_form() {
    let stored = r#"{"schedules":{"ceo":{"every":"1h"},"ops":{"cron":"@daily"}},"added":{"ops":{"user":"444444444444444444","preset":null,"channel":null}}}"#;
    let overrides =
        after(&ceo("").load(), [every("ceo", "1h"), add("ops", NEW), cron("ops", "@daily")]);
    assert_eq!(serde_json::to_string(&overrides).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Overrides>(stored).unwrap(), overrides);
}
