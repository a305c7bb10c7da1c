//! `[telegram]`, alone and beside `[discord]`, and the files of the bots there.

use serde_json::json;

use super::*;

const TELEGRAM: &str = "[telegram]\nchat = -1001\nalerts = 501\noperators = [501]\n";

/// `toml` goes on in `[telegram]`, which is the only section.
fn alone(toml: &str) -> Files {
    Files::new().file("config/botcanary.toml", format!("{TELEGRAM}{toml}"))
}

fn with_bot(files: Files, name: &str, toml: &str) -> Files {
    files.file(&format!("probes/{name}.toml"), format!("telegram = '@{name}_bot'\n{toml}"))
}

/// Made up here, so that no scanner takes the repository for leaking one.
fn token(letter: &str) -> String {
    format!("7000000001:{}", letter.repeat(35))
}

#[test]
fn telegram_alone_is_enough_and_its_values_may_be_pasted() {
    for name in ["@ceo_bot", "ceo_bot", " https://t.me/ceo_bot/"] {
        let file =
            format!("telegram = '{name}'\nchannel = 'https://t.me/c/1234567890/7'\nwatch = '−5'");
        let files = alone("").file("probes/ceo.toml", file);
        let (all, bot) = (files.load().effective(), files.json());
        assert_eq!((&all["discord"], &all["telegram"]["alerts"]), (&Value::Null, &json!("501")));
        let shown = json!([bot["bot"], bot["telegram"], bot["channel"], bot["watch"]]);
        assert_eq!(shown, json!([null, "@ceo_bot", "-1001234567890", ["-5"]]));
        assert_eq!(files.warnings(), "");
    }
}

#[test]
fn an_agent_on_both_has_one_service_and_each_file_takes_its_own_platforms_defaults() {
    let defaults = format!("[defaults]\nchannel = -7\nwatch = [-8, {CHANNEL}]\n{TELEGRAM}");
    let unit = "restart.systemd = 'ceo'";
    let config = with_bot(Files::new().main(&defaults).bot("ceo", unit), "ceo_t", unit).load();
    let places = config.bots.iter().map(|it| json!([it.link.name, it.channel, it.watch]));
    let channel = CHANNEL.to_string();
    let expected = [json!(["Discord", channel, [channel]]), json!(["Telegram", "-7", ["-8"]])];
    assert_eq!((Vec::from_iter(places), config.services.len()), (expected.to_vec(), 1));
}

#[test]
fn what_belongs_to_the_other_platform_is_refused_with_its_place_and_cure() {
    let both = || Files::new().main(TELEGRAM);
    let main = |toml: &str| Files::new().file("config/botcanary.toml", toml);
    for (files, fault) in [
        (main(""), "or `chat` under [telegram]"),
        (main("[telegram]\nchannel = -1"), "did you mean `chat`?"),
        (
            main("[telegram]\nchat = 1001234567890"),
            "toml:2: `chat`: a group's id begins with a minus",
        ),
        (main("[telegram]\nchat = -1.00123e12"), "no id of a Telegram chat"),
        (main("[telegram]\nchat = -1\noperators = '@ann'"), "a person's number"),
        (alone("").bot("ceo", ""), "ceo.toml:1: `bot` names an account on Discord"),
        (alone("").file("probes/ceo.toml", ""), "`telegram` is missing"),
        (alone("").file("probes/ceo.toml", "telegram = 7000000002"), "the bot's username"),
        (with_bot(Files::new(), "ceo", ""), "has no [telegram]"),
        (with_bot(both(), "ceo", &format!("bot = {BOT}")), "one file for each platform"),
        (
            with_bot(both(), "ceo", &format!("watch = {CHANNEL}")),
            "ceo.toml:2: `watch` names no Telegram",
        ),
        (both().bot("ceo", "channel = -5"), "`bot` is an account on Discord"),
        (Files::new().main("defaults.channel = -5"), "there is no [telegram]"),
        (alone("[defaults]\ntelegram = '@ceo_bot'"), "cannot be a default"),
        (
            with_bot(alone(""), "ceo", "").file("probes/b.toml", "telegram = 'CEO_bot'"),
            "probed twice",
        ),
    ] {
        says(files.faults(), fault);
    }
}

#[test]
fn the_token_comes_from_the_variable_else_the_file_else_the_credential() {
    let read = |files: &Files| files.load().telegram_token().map(|it| it.expose().to_owned());
    says(read(&alone("")).unwrap_err().to_string(), "TELEGRAM_TOKEN: there is no token");
    let files = alone("").file("run/telegram-token", token("a"));
    let folder = files.path("run");
    let files = files.variable("CREDENTIALS_DIRECTORY", folder.to_str().unwrap());
    assert_eq!(read(&files).unwrap(), token("a"));
    let files = files.file("config/botcanary.toml", format!("{TELEGRAM}token_file = 'token'"));
    let files = files.file("config/token", format!("TELEGRAM_TOKEN=\"bot{}\"\r\n", token("b")));
    assert_eq!(read(&files).unwrap(), token("b"));
    let files = files.variable("TELEGRAM_TOKEN", &token("c"));
    assert_eq!(read(&files).unwrap(), token("c"));
    assert_eq!(files.load().telegram_canary, Some(UserId(7_000_000_001)));
    assert!(read(&files.variable("TELEGRAM_TOKEN", "1:a/../b")).is_err());
}

#[test]
fn a_token_in_the_wrong_place_is_not_repeated() {
    let token = token("q");
    let in_main =
        ["token", "token_file", "ready_timeout"].map(|key| alone(&format!("{key} = '{token}'")));
    let others = [
        alone(&format!("api_url = 'https://api.telegram.org/bot{token}'")),
        alone("").file("probes/ceo.toml", format!("telegram = '{token}'")),
        with_bot(alone(""), "ceo", &format!("channel = '{token}'")),
    ];
    for faults in in_main.iter().chain(&others).map(Files::faults) {
        assert!(!faults.contains("qqqqq"), "{faults}");
    }
}

#[test]
fn schedules_are_held_against_telegrams_limits_and_pings_make_room() {
    let fleet = |main: Files, bots: usize, toml: &dyn Fn(usize) -> String| {
        (0..bots).fold(main, |files, n| with_bot(files, &format!("b{n}"), &toml(n)))
    };
    let plain = |_| "preset = 'plain'".to_owned();
    assert_eq!(fleet(alone(""), 20, &plain).warnings(), "");
    says(fleet(alone(""), 21, &plain).warnings(), "group -1001 would get 21.0 probes");
    let shared = Files::new().file("config/botcanary.toml", "telegram.chat = -1001");
    says(fleet(shared, 11, &plain).warnings(), "the board and the alerts there will fall behind");
    let spread = |n: usize| format!("preset = 'plain'\nevery = '3s'\nchannel = -{}", n + 1);
    says(fleet(alone(""), 91, &spread).warnings(), "add up to 30.3 probes a second");

    let config = fleet(alone(""), 50, &|_| "preset = 'hermes'".to_owned()).load();
    let pings = config.effective()["telegram"]["groups"][0]["pings_per_minute"].as_f64().unwrap();
    assert!((9.0..=10.0).contains(&pings), "{pings}");
    let fast = Typed::Every("2s".into()).parse().unwrap();
    says(fit(&fast, &config.bots[0]).unwrap_err(), "faster than Telegram lets us");
}
