//! Unwise settings load, with a warning that says the consequence.

use super::*;

#[test]
fn an_unwise_setting_draws_one_warning_at_its_line() {
    let cases = [
        (ceo("every = '1m'"), "ceo.toml:2: this schedule costs up to 1440 model turns a day"),
        (ceo("timeout = '100ms'"), "ceo.toml:2: `timeout` is far under the preset's 2 min"),
        (ceo("slow = '2m'"), "ceo.toml:2: `slow` is not less than `timeout`"),
        (ceo("ping_every = '5m'"), "this bot has no ping"),
        (ceo("ping = '!alive'\nping_every = '1h'"), "so no ping is sent"),
        (ceo("ping = '!alive'\nping_every = '5s'"), "guard against loops"),
        (ceo("ping = '!alive'\npreset = 'hermes'"), "has a ping of its own"),
        (ceo("failures = 1"), "a single slow or lost answer"),
        (ceo("message = 'hello'"), "passes, even with a dead model"),
        (ceo("expect = 'pong'"), "a healthy bot may miss"),
        (ceo("message = 'say pong'\nexpect = 'pong'"), "only quotes the probe"),
        (ceo("notices = ['one\u{a0}moment']"), "will not match plain text"),
        (ceo("passive = true\nwatch = []"), "never judged"),
        (ceo("channel = 123456789012345000"), "a spreadsheet has rounded"),
        (ceo("channel = 1234"), "shorter than Discord's ids"),
        (unit("on = []"), "no failure leads to a restart"),
        (unit("on = ['quota']"), "buys no quota"),
        (unit("budget = 500"), "resets its token"),
        (unit("timeout = '1s'"), "may be reported as failed"),
        (unit("grace = '0s'"), "ceo.toml:4: `grace` leaves too little time"),
        (unit("backoff = '0s'"), "uses up the budget"),
        (unit("patience = '0s'"), "deep in a task"),
        (unit("quiet = '0s'"), "while it shows progress"),
        (unit("max_uptime = '5m'"), "recycled dozens of times"),
        (unit("warn_memory = '3G'\nmax_memory = '2G'"), "no earlier than the recycling"),
        (unit("on = ['context']").main("defaults.preset = 'hermes'"), "unless `fresh` is set"),
        (ceo("").discord("api_url = 'http://proxy.example/v10'"), "unencrypted"),
        (ceo("").discord("ready_timeout = '1s'"), "reconnect again and again"),
        (ceo("").discord("requests_per_second = 51"), "unless Discord has raised"),
        (ceo("").discord("token_file = 'token'"), "cannot be found"),
        (ceo("").main("retention = '1d'"), "weekly digest"),
        (
            ceo("").file("config/botcanary.toml", format!("discord.channel = {CHANNEL}")),
            "agents can read them",
        ),
        (Files::new(), "no bot is watched until you write one, or use `/canary add`"),
    ];
    for (files, consequence) in cases {
        let warnings = files.warnings();
        says(&warnings, consequence);
        assert_eq!(warnings.lines().count(), 1, "{warnings}");
    }
}

#[test]
fn a_ping_is_switched_off_in_any_spelling_and_a_slip_is_not_sent_to_the_bot() {
    for off in ["'off'", "'OFF '", "false", "'none'"] {
        let bots = &ceo(&format!("preset = 'hermes'\nping = {off}")).json()["bots"];
        assert_eq!(bots[0]["ping"], Value::Null, "{off}");
    }
    says(ceo("ping = true").faults(), "Leave it out to get the preset's ping");
    says(ceo("ping = '30s'").faults(), "you may mean `ping_every`");
    says(ceo("ping = 'say {code}'").faults(), "a ping has no {code}");
}

#[test]
fn a_warning_that_many_bots_share_is_said_once() {
    let fleet =
        |toml| ["a", "b", "c", "d"].iter().fold(Files::new(), |files, name| files.bot(name, toml));
    says(fleet("failures = 1").warnings(), "probes/a.toml:2, probes/b.toml:2 and 2 more: with");
    let by_default = fleet("").main("defaults.failures = 1").warnings();
    assert!(
        by_default.starts_with("config/botcanary.toml:1: with") && by_default.lines().count() == 1
    );
}

/// Plain bots, spread evenly over `channels`.
fn fleet(bots: u64, channels: u64, toml: &str) -> String {
    let add = |files: Files, number: u64| {
        files
            .bot(&number.to_string(), &format!("channel = {}\n{toml}", CHANNEL + number % channels))
    };
    (0..bots).fold(Files::new().main("defaults.preset = 'plain'"), add).warnings()
}

#[test]
fn more_probes_than_one_channel_takes_draw_a_warning() {
    assert_eq!(fleet(60, 1, ""), "");
    says(
        fleet(66, 1, ""),
        "channel 111111111111111111 would get 5.5 probes in 5 s for its 66 bots",
    );
    assert_eq!(fleet(66, 2, ""), "");
    assert_eq!(fleet(66, 1, "passive = true"), "");
    says(fleet(66, 1, "cron = '* 9 * * MON'"), "5.5 probes in 5 s");
}

#[test]
fn more_probes_than_one_token_takes_draw_a_warning() {
    assert_eq!(fleet(45, 45, "every = '1s'"), "");
    says(fleet(46, 46, "every = '1s'"), "add up to 46.0 probes a second");
    let shared = ceo("preset = 'plain'\nevery = '1s'").discord("requests_per_second = 1");
    says(shared.warnings(), "the canary sends 0.9");
}
