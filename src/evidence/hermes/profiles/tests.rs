//! No release on PyPI has this layout, so these files are made up after Hermes 0.19.0's.

use std::fs;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rusqlite::{Connection, params};
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::clock;
use crate::core::{ChannelId, Life, Records};
use crate::evidence::far::bot::on_telegram;
use crate::evidence::source::Look;

const MAIN: UserId = UserId(111_111_111_111_111_111);
const CODER: UserId = UserId(222_222_222_222_222_222);
const ALL: &[&str] = &["default", "coder", "worker"];
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS sessions (id, source, chat_id, session_key, parent_session_id, model,
        model_config, billing_base_url, started_at, ended_at);
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id, role, timestamp,
        finish_reason, tool_calls);
    CREATE TABLE IF NOT EXISTS gateway_routing (session_key, entry_json, updated_at)";

/// The profile `worker` has no token, and `idle` is not served.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        for (folder, bot) in [("", MAIN), ("profiles/coder", CODER), ("profiles/idle", MAIN)] {
            let id = BASE64_URL_SAFE_NO_PAD.encode(bot.to_string());
            fs::write(
                home.folder(folder).join(".env"),
                format!("DISCORD_BOT_TOKEN={id}.abcdef.{}", "x".repeat(38)),
            )
            .unwrap();
        }
        home.database("");
        home
    }

    fn folder(&self, name: &str) -> PathBuf {
        let folder = self.0.path().join(name);
        fs::create_dir_all(folder.join("logs")).unwrap();
        folder
    }

    fn database(&self, folder: &str) -> Connection {
        let db = Connection::open(self.folder(folder).join("state.db")).unwrap();
        db.execute_batch(TABLES).unwrap();
        db
    }

    /// A turn that has just been asked for. Its id is its model's name, too.
    fn ask(&self, folder: &str, id: &str, key: Option<&str>, parent: Option<&str>) {
        let (db, now) = (self.database(folder), clock::wall().millis() as f64 / 1_000.0 - 5.0);
        let source = if parent.is_some() { "subagent" } else { "discord" };
        let session =
            "INSERT INTO sessions (id, model, source, chat_id, session_key, parent_session_id)
            VALUES (?1, ?1, ?2, '7', ?3, ?4)";
        db.execute(session, params![id, source, key, parent]).unwrap();
        let message = "INSERT INTO messages (session_id, role, timestamp) VALUES (?1, 'user', ?2)";
        db.execute(message, params![id, now]).unwrap();
    }

    fn fail(&self, folder: &str, sessions: &[(&str, u16)]) {
        let lines = sessions.iter().map(|(id, status)| {
            format!(
                "2026-03-02 03:12:40,376 WARNING [{id}] agent.conversation_loop: API call failed \
                 (attempt 1/3) error_type=Error summary=HTTP {status}: No\n"
            )
        });
        fs::write(self.folder(folder).join("logs/errors.log"), lines.collect::<String>()).unwrap();
    }

    fn records(&self, served: &[&str], active: usize, lost_link: &str) -> Records {
        self.records_for(&Look::default(), served, active, lost_link)
    }

    fn records_for(&self, look: &Look, served: &[&str], active: usize, lost_link: &str) -> Records {
        let link = json!({"state": "retrying", "updated_at": "2026-01-01T00:00:00Z"});
        let state = json!({"pid": 1, "active_agents": active, "served_profiles": served, "platforms": {lost_link: link}});
        let (name, age) = ("hermes".to_owned(), Duration::from_secs(60));
        let gateway = Member {
            pid: u32::MAX,
            parent: None,
            session: None,
            name,
            life: Life::Running,
            age,
            memory: 0,
        };
        let state = State::deserialize(state).unwrap();
        super::super::records(self.0.path(), &state, &gateway, look).unwrap()
    }
}

#[test]
fn a_lost_link_is_held_against_its_own_profiles_bot_alone() {
    let home = Home::new();
    let lost =
        |served, key| Vec::from_iter(home.records(served, 0, key).faults.iter().map(|it| it.bot));
    assert_eq!(lost(&["default"], "discord"), [None]);
    assert_eq!(lost(ALL, "discord"), [Some(MAIN)]);
    assert_eq!(lost(ALL, "coder:discord"), [Some(CODER)]);
    assert_eq!(lost(ALL, "idle:discord"), []);
}

#[test]
fn a_profile_has_a_bot_on_each_platform_and_a_link_or_a_turn_on_one_is_not_the_others() {
    let home = Home::new();
    let env = home.folder("profiles/coder").join(".env");
    let token = format!("\nTELEGRAM_BOT_TOKEN=7654321:{}", "x".repeat(35));
    fs::write(&env, fs::read_to_string(&env).unwrap() + &token).unwrap();
    let twin = on_telegram("twin", 100, None);
    let own = BotSettings {
        user: CODER,
        channel: ChannelId(7),
        ..(*on_telegram("coder", 0, Some(CODER.0))).clone()
    };
    let look = Look { bots: vec![own.into(), twin.clone()], ..Look::default() };
    let lost = |served, key| {
        Vec::from_iter(home.records_for(&look, served, 0, key).faults.iter().map(|it| it.bot))
    };
    assert_eq!(
        [lost(&["default"], "telegram"), lost(ALL, "coder:telegram")],
        [[Some(twin.user)]; 2]
    );
    assert_eq!([lost(&["default"], "discord"), lost(ALL, "coder:discord")], [[Some(CODER)]; 2]);

    home.ask("", "a", Some("agent:coder:telegram:group:-1"), None);
    home.database("")
        .execute("UPDATE sessions SET source = 'telegram', chat_id = '-1'", [])
        .unwrap();
    let turn = home.records_for(&look, ALL, 1, "").turns.unwrap().remove(0);
    assert_eq!((turn.bot, turn.channel), (Some(twin.user), Some(twin.channel)));
}

#[test]
fn a_turn_is_its_profiles_in_whichever_database_it_stands() {
    let home = Home::new();
    home.ask("", "a", Some("agent:main:discord:group:7"), None);
    home.ask("profiles/coder", "b", Some("agent:main:discord:group:7"), None);
    home.ask("", "c", Some("agent:coder:discord:group:7"), None);
    home.ask("", "d", None, Some("c"));
    home.ask("profiles/worker", "e", None, None);
    let owners = |served| {
        let turns = home.records(served, 9, "").turns.unwrap().into_iter();
        let mut owners = Vec::from_iter(turns.filter_map(|it| Some((it.awaits?.model?, it.bot))));
        owners.sort();
        Vec::from_iter(owners.into_iter().map(|(_, bot)| bot))
    };
    assert_eq!(owners(ALL), [Some(MAIN), Some(CODER), Some(CODER), Some(CODER), None]);
    assert_eq!(owners(&["default"]), [None; 3]);
}

#[test]
fn a_failure_is_its_profiles_in_whichever_log_it_stands_and_an_unknown_profiles_is_nobodys() {
    let home = Home::new();
    for (folder, id) in
        [("", "a"), ("profiles/coder", "b"), ("profiles/coder", "c"), ("profiles/worker", "d")]
    {
        home.ask(folder, id, None, None);
    }
    home.fail("", &[("b", 401), ("d", 500)]);
    home.fail("profiles/coder", &[("c", 429)]);
    let requests = home.records(ALL, 4, "").requests.into_iter();
    let mut failures = Vec::from_iter(requests.map(|it| (it.bot, it.failure.unwrap().status)));
    failures.sort();
    assert_eq!(failures, [(Some(CODER), Some(401)), (Some(CODER), Some(429))]);
}
