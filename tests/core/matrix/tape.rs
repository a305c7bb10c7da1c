//! One fixture, read by the product's own readers and cut into scenes.

use std::path::Path;
use std::time::Duration;

use botcanary::core::{Records, Settings, Time};
use botcanary::evidence::replay;
use serde_json::{Value, json};

use crate::story::{GENERAL, PROBES, time};

/// The columns of Hermes's database that its reader asks for.
const HERMES_TABLES: &str = "
    CREATE TABLE sessions (id, source, chat_id, session_key, model, model_config, billing_base_url,
                           started_at, ended_at);
    CREATE TABLE messages (id, session_id, role, timestamp, finish_reason, tool_calls);
    CREATE TABLE gateway_routing (session_key, entry_json, updated_at);";
const ADD_SESSION: &str = "
    INSERT INTO sessions SELECT ?1 ->> 'id', ?1 ->> 'source', ?1 ->> 'chat_id', ?1 ->> 'session_key',
        ?1 ->> 'model', NULL, ?1 ->> 'billing_base_url', ?1 ->> 'started_at',
        iif(?1 ->> 'ended_at' * 1000 <= ?2, ?1 ->> 'ended_at', NULL)";
const ADD_ROUTE: &str = "
    INSERT INTO gateway_routing SELECT ?1 ->> 'session_key',
        json_object('origin', json_object('parent_chat_id', ?1 ->> 'parent')), 0";
const ADD_MESSAGE: &str = "
    INSERT INTO messages SELECT ?1 ->> 'id', ?1 ->> 'session_id', ?1 ->> 'role', ?1 ->> 'timestamp',
        ?1 ->> 'finish_reason', json_array(json_object('function', json_object('name', ?1 ->> 'tool')))";

pub struct Tape {
    /// What the records showed before the fault.
    pub well: Records,
    pub scenes: Vec<Scene>,
    /// Whether a person's request meets the fault, and not a probe. Then there is one scene.
    pub is_of_work: bool,
    pub host: String,
    pub model: String,
}

/// From a mention that begins a turn until the next such mention. Times count from its start.
pub struct Scene {
    /// How long after the first scene it began.
    pub offset: Duration,
    /// What the reader made of the records, at each change. After the last, only time passes.
    pub frames: Vec<(Duration, Option<Records>)>,
    /// What people and the bot wrote, apart from right answers.
    pub chat: Vec<(Duration, Line)>,
    pub answers_probes: bool,
    /// Whether it ends while a request is tried again and again, which is then taken to go on.
    pub retries: bool,
}

#[derive(Clone)]
pub struct Line {
    pub is_by_bot: bool,
    pub is_in_probe_channel: bool,
    pub text: String,
}

#[derive(Clone)]
struct Reader<'a> {
    agent: &'a str,
    url: &'a str,
    entries: &'a [Value],
    settings: &'a Settings,
    memory: replay::Memory,
    /// How many of the entries OpenClaw's reader has been given.
    passed: usize,
}

fn at(entry: &Value) -> Time {
    Time::from_millis(entry["at"].as_i64().unwrap())
}

fn has_probes_turn(records: &Option<Records>) -> bool {
    let mut turns = records.iter().flat_map(|it| it.turns.iter().flatten());
    turns.any(|turn| turn.channel.is_none_or(|it| it == PROBES) && turn.tool.is_none())
}

impl Tape {
    pub fn read(path: &Path, agent: &str, settings: &Settings) -> Self {
        let mut text = std::fs::read_to_string(path).unwrap();
        let cell: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        let field = |name: &str| cell[name].as_str().unwrap();
        for (name, id) in
            [("bot", settings.bots[0].user.0), ("probes", PROBES.0), ("work", GENERAL.0)]
        {
            text = text.replace(field(name), &id.to_string());
        }
        let entries: Vec<Value> =
            text.lines().skip(1).map(|it| serde_json::from_str(it).unwrap()).collect();
        let [began, ended] =
            ["began", "ended"].map(|it| Time::from_millis(cell[it].as_i64().unwrap()));
        let memory = replay::Memory::default();
        let mut reader =
            Reader { agent, url: field("url"), entries: &entries, settings, memory, passed: 0 };

        let mentions =
            entries.iter().filter(|it| it["said"]["by"].as_str().is_some_and(|by| by != "bot"));
        let is_of_work = mentions.clone().next().is_some_and(|it| it["said"]["by"] == "person");
        let mut starts = Vec::from_iter(mentions.map(at));
        // The recording may have ended before anything came of the last one.
        starts.retain(|it| ended.since(*it) > time("10s"));
        let first = starts.first().copied().unwrap_or(began);
        let mut first_look = entries.iter().filter(|it| it["look"].is_object()).map(at);
        let well = first_look.next().and_then(|at| reader.clone().read(at, at)).unwrap_or_default();

        let (mut scenes, mut start) = (Vec::new(), first);
        for next in starts.into_iter().skip(1).filter(|_| !is_of_work) {
            // Hermes alone begins a new turn while one is under way.
            let before = next - time("1ms");
            if agent == "hermes" || !has_probes_turn(&reader.clone().read(before, before)) {
                scenes.push(reader.scene(first, start, next));
                start = next;
            }
        }
        let later = entries.iter().filter(|it| it["said"]["by"] == "canary").map(at);
        let cut_short = later.filter(|it| *it > start && ended.since(*it) <= time("10s")).min();
        scenes.push(reader.scene(first, start, cut_short.unwrap_or(ended)));
        let host = field("url").split('/').nth(2).unwrap().to_owned();
        Self { well, scenes, is_of_work, host, model: field("model").to_owned() }
    }
}

impl Reader<'_> {
    fn scene(&mut self, first: Time, start: Time, end: Time) -> Scene {
        let within = || self.entries.iter().filter(move |it| (start..end).contains(&at(it)));
        let said = || within().filter_map(|it| Some((at(it).since(start), it.get("said")?)));
        let text = |said: &Value| said["text"].as_str().unwrap().to_owned();
        let codes =
            said().filter(|it| it.1["by"] == "canary").map(|it| text(it.1).replace('-', ""));
        let codes = Vec::from_iter(codes);
        let is_answer = |said: &Value| said["by"] == "bot" && codes.contains(&text(said));
        let answers_probes = said().any(|it| is_answer(it.1));
        let chat =
            said().filter(|it| it.1["by"] != "canary" && !is_answer(it.1)).map(|(after, it)| {
                (
                    after,
                    Line {
                        is_by_bot: it["by"] == "bot",
                        is_in_probe_channel: it["probes"] == true,
                        text: text(it),
                    },
                )
            });
        let chat = chat.collect();

        // Changes are read at the end of their second, since one step may write several records.
        let changes = within().filter(|it| it.get("said").is_none());
        let mut seconds = Vec::from_iter(changes.map(|it| at(it).since(start).as_secs() + 1));
        seconds.insert(0, 0);
        seconds.dedup();
        let last = end - time("1ms");
        let mut frames = Vec::new();
        for after in seconds.into_iter().map(Duration::from_secs) {
            frames.push((after, self.read(last.min(start + after), start + after)));
        }
        // A reader judges some things by how long they have lasted. Where the recording ends among
        // quick retries, the silence after it is not the agent's.
        let (after, ending) = frames.last().unwrap();
        let mut failures = ending.iter().flat_map(|it| &it.requests).flat_map(|it| &it.failure);
        let retries = has_probes_turn(ending) && failures.any(|it| it.lasts.is_none());
        if !retries {
            let after = *after + 4 * self.settings.services[0].policy.quiet;
            frames.push((after, self.clone().read(last, start + after)));
        }
        Scene { offset: start.since(first), frames, chat, answers_probes, retries }
    }

    /// What the reader makes at `now` of all that was written `until` then.
    fn read(&mut self, until: Time, now: Time) -> Option<Records> {
        let written = &self.entries[..self.entries.partition_point(|it| at(it) <= until)];
        let all = |key: &'static str| written.iter().filter_map(move |it| it.get(key));
        let look = all("look")
            .next_back()
            .or_else(|| self.entries.iter().find_map(|it| it.get("look")))?;
        let bots = &self.settings.bots;
        match self.agent {
            "claude-code" => {
                let transcript: String = all("record").map(|it| format!("{it}\n")).collect();
                replay::claude_code(look, &transcript, self.url, now)
            }
            "hermes" => {
                let database = rusqlite::Connection::open_in_memory().unwrap();
                database.execute_batch(HERMES_TABLES).unwrap();
                for session in all("session").map(Value::to_string) {
                    database.execute(ADD_SESSION, (&session, until.millis())).unwrap();
                    database.execute(ADD_ROUTE, [&session]).unwrap();
                }
                for message in all("message") {
                    database.execute(ADD_MESSAGE, [message.to_string()]).unwrap();
                }
                let log: Vec<_> = all("line").filter_map(Value::as_str).collect();
                let last = written.iter().rfind(|it| it.get("line").is_some()).map_or(now, at);
                let records = replay::hermes(look, &database, (&log.join("\n"), last), bots, now)?;
                Some(Records { is_online: Some(true), ..records })
            }
            _ => {
                let new = written.get(self.passed..).unwrap_or_default().iter();
                let lines =
                    Vec::from_iter(new.filter_map(|it| it.get("record")).map(Value::to_string));
                let running =
                    look["recent"].as_array()?.iter().filter(|it| it["hasActiveRun"] == true);
                let runs = running.map(|it| json!({"session": it, "events": look["audit"][it["key"].as_str().unwrap()]}));
                let told = json!({"accounts": look["accounts"], "recent": look["recent"], "runs": Vec::from_iter(runs),
                                  "writing": [], "log": {"lines": lines}});
                let config = json!({"models": {"providers": {"mock": {"baseUrl": self.url}}}});
                let quiet = self.settings.services[0].policy.quiet;
                self.passed = written.len();
                replay::openclaw(&told, &config, (bots, quiet), &mut self.memory, now)
            }
        }
    }
}
