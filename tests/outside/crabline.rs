//! A server for Telegram's Bot API that others wrote. It serves one token, so the test plays the bot.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::Instant;

use botcanary::config::parse_telegram_token;
use botcanary::telegram::{Api, Error, Priority};
use fake_telegram::{PATIENCE, solve};
use serde_json::{Value, json};

use crate::support::{Rig, installed, source, wait_until, wait_within};

const BOT: i64 = 7_000_000_002;

/// It ends with its input.
struct Crabline<'a> {
    rig: &'a Rig,
    node: RefCell<Child>,
    url: String,
}

impl<'a> Crabline<'a> {
    /// It takes the place of the rig's fake Telegram, with that one's token and ids.
    fn start(rig: &'a Rig) -> Self {
        // Node looks for an ES module's packages above its file.
        std::os::unix::fs::symlink(installed("crabline/node_modules"), rig.path("node_modules"))
            .unwrap();
        std::fs::copy(source("tests/outside/crabline/server.mjs"), rig.path("server.mjs")).unwrap();
        let mut node = rig.program("node");
        node.args(["server.mjs", &rig.telegram().token()]);
        let node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap().into();
        let mut server = Self { rig, node, url: String::new() };
        server.url = format!("http://127.0.0.1:{}", server.read()["port"]);
        rig.configure(&format!("telegram.api_url = {:?}", server.url));
        server
    }

    fn read(&self) -> Value {
        let mut line = String::new();
        BufReader::new(self.node.borrow_mut().stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn write(&self, (from, name): (i64, &str), chat: i64, text: &str) {
        let length = text.split(' ').next().unwrap().len();
        let command = text
            .starts_with('/')
            .then(|| json!({"type": "bot_command", "offset": 0, "length": length}));
        let message = json!({
            "chatId": chat, "fromId": from, "fromUsername": name, "text": text,
            "entities": Vec::from_iter(command),
        });
        writeln!(self.node.borrow_mut().stdin.as_mut().unwrap(), "{message}").unwrap();
        assert_eq!(self.read()["ok"], true);
    }

    /// What it has recorded of the calls of the API.
    fn calls(&self) -> Vec<Value> {
        let lines = std::fs::read_to_string(self.rig.path("calls.jsonl")).unwrap_or_default();
        let events = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|event| event["type"] == "api").collect()
    }

    /// Waits for a call of `method` whose parameters hold `text`.
    #[track_caller]
    fn is_called(&self, method: &str, text: &str) -> Value {
        wait_within(PATIENCE, &format!("{method} with {text:?}"), || {
            let fits = |it: &Value| {
                it["path"].as_str().unwrap().ends_with(method)
                    && it["body"].to_string().contains(text)
            };
            let calls = self.calls();
            calls
                .iter()
                .rfind(|it| fits(it))
                .cloned()
                .ok_or_else(|| format!("{:#}", json!(calls.last())))
        })
    }
}

impl Drop for Crabline<'_> {
    fn drop(&mut self) {
        let _ = self.node.get_mut().wait();
    }
}

#[test]
fn a_zombie_is_rescued_and_the_operator_is_answered() {
    let rig = Rig::on_telegram();
    let (server, fake) = (Crabline::start(&rig), rig.telegram());
    let ceo = rig
        .add_telegram_bot("ceo", "timeout = '5s'\nslow = '4s'\nfailures = 1\nrestart.grace = '1m'");
    let _daemon = rig.start_offline();
    let answered = RefCell::new(None);
    let answers_until = |args: &[&str], field: &str, value: &str| {
        wait_until(value, || {
            let calls = server.calls();
            let mut probes = calls.iter().filter(|it| it["body"]["chat_id"] == fake.probes);
            let code = probes.rfind(|it| it["body"]["text"].is_string());
            let code = code.and_then(|it| solve(it["body"]["text"].as_str()?));
            if let Some(code) =
                code.filter(|it| answered.replace(Some(it.clone())).as_ref() != Some(it))
            {
                server.write((BOT, "ceo_bot"), fake.probes, &code);
            }
            rig.list(args).iter().any(|it| it[field] == value)
        });
    };
    answers_until(&["status"], "state", "healthy");
    wait_until("a restart", || ceo.restarts() == 1);
    answers_until(&["incidents"], "phase", "rescued");
    server.is_called("sendMessage", "reply_parameters");
    server.is_called("editMessageText", "is back");
    server.is_called("pinChatMessage", "message_id");
    server.is_called("setMyCommands", "incidents");

    server.write((fake.owner, "owner"), fake.alerts, "/history ceo");
    server.is_called("sendPhoto", "caption");
    let refused = Vec::from_iter(server.calls().into_iter().filter(|it| it["accepted"] == false));
    assert!(refused.is_empty(), "{refused:#?}");
}

#[tokio::test]
async fn its_refusals_are_read_and_its_conflict_is_told_as_a_second_poller() {
    let rig = Rig::on_telegram();
    let server = Crabline::start(&rig);
    let token = parse_telegram_token(&rig.telegram().token()).unwrap();
    let api = Api::new(&server.url.parse().unwrap(), &token).unwrap();
    let call = async |method, params| api.call::<Value>(method, &params, Priority::Urgent).await;

    let long = json!({"chat_id": rig.telegram().probes, "text": "a".repeat(4_097)});
    let refusal = call("sendMessage", long).await.unwrap_err();
    assert!(refusal.says("too long") && !refusal.is_passing(), "{refusal}");

    let daemon = rig.start_offline();
    let began = Instant::now();
    while !daemon.log().contains("another program polls") {
        assert!(began.elapsed() < PATIENCE, "{}", daemon.log());
        let polled = call("getUpdates", json!({"timeout": 20})).await;
        assert!(matches!(polled, Err(Error::Refused { code: 409, .. })), "{polled:?}");
    }
}
