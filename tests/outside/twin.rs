//! A server for Discord's API that others wrote, with a real discord.js bot on it.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::own_bots::{JS_BOT, TIMINGS};
use crate::support::{Process, Rig, installed, source, wait_for, wait_until};

const GUILD: &str = "1400000000000000001";
const OWNER: &str = "1400000000000000002";
const CANARY: &str = "1400000000000000003";
const BOT: &str = "1400000000000000004";
const PROBES: &str = "1400000000000000005";
const ALERTS: &str = "1400000000000000006";
const GENERAL: &str = "1400000000000000007";

/// It ends with its input.
struct Twin(RefCell<Child>);

impl Twin {
    fn start(rig: &Rig) -> Self {
        // Node looks for an ES module's packages above its file.
        std::os::unix::fs::symlink(installed("twin/node_modules"), rig.path("node_modules"))
            .unwrap();
        std::fs::copy(source("tests/outside/twin/server.mjs"), rig.path("server.mjs")).unwrap();
        let ids = json!({
            "guild": GUILD, "owner": OWNER, "canary": CANARY, "bot": BOT, "probes": PROBES,
            "alerts": ALERTS, "general": GENERAL, "token": rig.discord.token(),
        });
        let mut node = rig.program("node");
        node.args(["server.mjs", &ids.to_string()]).env("CHECKPOINT_DISABLE", "1");
        Self(node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap().into())
    }

    fn order(&self, name: &str, order: Value) -> Value {
        let mut node = self.0.borrow_mut();
        writeln!(node.stdin.as_mut().unwrap(), "{}", json!([name, order])).unwrap();
        let mut line = String::new();
        BufReader::new(node.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Waits for a message in the alerts' channel that holds `text`.
    #[track_caller]
    fn shows(&self, text: &str) -> Value {
        crate::support::wait_within(fake_discord::PATIENCE, text, || {
            let all = self.order("messages", json!({"channelId": ALERTS}));
            let found = all.as_array().unwrap().iter().rfind(|it| it.to_string().contains(text));
            found.cloned().ok_or_else(|| all.to_string())
        })
    }

    fn command(&self, name: &str, bot: Option<&str>) {
        let options = Vec::from_iter(bot.map(|it| json!({"name": "bot", "type": 3, "value": it})));
        let options = json!([{"name": name, "type": 1, "options": options}]);
        self.order("command", json!({"channelId": ALERTS, "name": "canary", "options": options}));
    }

    fn press(&self, label: &str) {
        let message = self.shows(&format!(r#""label":"{label}""#));
        let rows = message["components"].as_array().unwrap();
        let mut buttons = rows.iter().flat_map(|row| row["components"].as_array().unwrap());
        let id = &buttons.find(|button| button["label"] == label).unwrap()["custom_id"];
        let press = json!({"channelId": ALERTS, "messageId": message["id"], "customId": id});
        self.order("press", press);
    }
}

/// The bot, under a loop that starts it again whenever it ends.
fn supervised_bot(rig: &Rig, api_url: &str) -> Command {
    let mut supervisor = rig.program("sh");
    supervisor.args(["-c", r#"while :; do node "$0" & echo $! >bot.pid; wait; done"#]);
    supervisor.arg(source(JS_BOT)).env("NODE_PATH", installed("discordjs/node_modules"));
    supervisor.env("API_URL", api_url).env("BOT_TOKEN", rig.discord.token());
    supervisor.env("CANARY", CANARY).env("PROBES", PROBES);
    supervisor
}

#[test]
fn from_init_to_a_rescue_with_commands_and_buttons_on_a_server_that_is_not_ours() {
    let rig = Rig::new();
    let twin = Twin::start(&rig);
    let [ours, theirs]: [String; 2] =
        serde_json::from_value(twin.order("urls", json!({}))).unwrap();
    let _bot = Process::spawn(&mut supervised_bot(&rig, &theirs));
    wait_until("the bot to log in", || twin.order("logins", json!({}))[1] == 1);
    let say = |text| json!({"channelId": GENERAL, "content": format!("<@{BOT}> {text}")});
    wait_until("the bot to be ready", || {
        twin.order("say", say("Hi"));
        twin.order("messages", json!({"channelId": GENERAL})).to_string().contains("Hello.")
    });

    // The bot has no role of its own here, as when it is invited with no permissions.
    rig.configure(&format!(
        "[discord]\napi_url = {ours:?}\nchannel = {PROBES}\nalerts = {ALERTS}\n{TIMINGS}"
    ));
    let settings = std::fs::read_to_string(rig.path("config/botcanary.toml")).unwrap();
    std::fs::remove_file(rig.path("config/botcanary.toml")).unwrap();
    let flags = format!("init --api-url {ours} --channel probes --alerts alerts --bot {BOT}:llm");
    let init = rig.run(&flags.split(' ').collect::<Vec<_>>()).success();
    assert!(init.contains("answered"), "{init}");
    rig.write("config/botcanary.toml", settings);
    let restart = format!("['sh', '-c', 'kill $(cat \"$0\")', {:?}]", rig.path("bot.pid"));
    rig.watch("bot", BOT.parse().map(botcanary::core::UserId).unwrap(), "every = '3s'");
    rig.amend("probes/bot.toml", &format!("restart.command = {restart}"));
    let doctor = rig.run(&["doctor", "--post"]).success();
    // It ignores `enforce_nonce`, which Discord documents.
    for proven in ["bot may see and write", "ok      the gateway echoes it", "but it was doubled"] {
        assert!(doctor.contains(proven), "{doctor}");
    }

    let _daemon = rig.start_offline();
    rig.wait_for_outcome("bot", "answered");
    twin.order("say", say("hang"));
    let incident = rig.wait_for_incident("bot", "rescued");
    assert_eq!(incident["restarts"].as_array().map(Vec::len), Some(1));
    twin.shows("is back");

    assert_eq!(twin.order("commands", json!({}))[0]["name"], "canary");
    twin.command("incidents", None);
    twin.shows("Open ones first");
    twin.command("history", Some("bot"));
    twin.shows("attachment://");
    twin.command("pause", Some("bot"));
    rig.wait_for_state("bot", "paused");
    twin.command("status", Some("bot"));
    twin.press("Why?");
    twin.shows("What holds a restart back");
    twin.command("resume", Some("bot"));
    rig.wait_for_state("bot", "healthy");

    // Discord ends a session so, and the next must be a new one.
    let answered = || rig.outcomes("bot").iter().filter(|it| *it == "answered").count();
    twin.order("disconnect", json!({}));
    let before = answered();
    wait_for("answers in a new session", || (answered() > before + 1).then_some(()));
    assert_eq!(rig.list(&["incidents"]).len(), 1);
}
