//! Turns the core's memory of the first two formats into that of the third. It works on the JSON
//! itself, so that no later change to the core's types changes this step.
//!
//! Names become ids as they stand, so no row of history moves. JSON that is damaged is carried
//! over as it is, for the core to find.

use std::collections::BTreeMap;

use botcanary_core::{ErrorClass, Problem};
use rusqlite::{Connection, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::core::Time;

type Memory = BTreeMap<String, String>;

/// The only link that those formats knew.
const LINK: &str = "Discord";
const DAY_MS: i64 = 86_400_000;

/// Call it inside the upgrade's transaction.
pub(super) fn upgrade_file(db: &Connection) -> Result<()> {
    let mut select = db.prepare("SELECT key, value FROM memory")?;
    // Bytes that are no text are damage, which must not hold up the upgrade.
    let rows = select.query_map([], |row| Ok(<(String, String)>::try_from(row).ok()))?;
    let old: Memory = rows.filter_map(Result::transpose).collect::<Result<_>>()?;
    for key in old.keys() {
        db.execute("DELETE FROM memory WHERE key = ?", [key])?;
    }
    for row in upgrade(old) {
        db.execute("REPLACE INTO memory VALUES (?, ?)", row)?;
    }
    Ok(())
}

pub(super) fn upgrade(mut memory: Memory) -> Memory {
    let roll = take(&mut memory, "roll", "roster");
    let pages = take(&mut memory, "pages", "page/told");
    let pager = take(&mut memory, "pager", "page/open");
    let mut old = Old { roll, ..Old::default() };
    for (key, text) in &mut memory {
        let Ok(Value::Object(mut stored)) = serde_json::from_str(text) else { continue };
        match key.split_once('/') {
            Some(("bot", name)) => old.bot(name, &mut stored),
            Some(("service", name)) => old.service(name, &stored),
            _ => continue,
        }
        *text = Value::Object(stored).to_string();
    }
    let mut rows = Vec::new();
    for call in items(pager.get("calls").unwrap_or(&Value::Null)) {
        rows.push(old.open_page(call, &pages));
    }
    for (key, sent) in &pages {
        old.told_without_a_page(key, sent, &rows);
    }
    rows.extend(old.told.iter().zip(1_u64..).map(|(told, id)| told.row(id)));

    memory.extend(rows.iter().map(|row| (format!("page/{}", row["id"]), row.to_string())));
    if !old.flaps.is_empty() {
        memory.insert("flaps".to_owned(), json!(old.flaps).to_string());
    }
    if !old.roll.is_empty() {
        memory.insert("roster".to_owned(), old.roster().to_string());
    }
    memory
}

/// Takes out the object under `key`. Anything else moves to the key that it would have had.
fn take(memory: &mut Memory, key: &str, if_damaged: &str) -> Map<String, Value> {
    let Some(text) = memory.remove(key) else { return Map::new() };
    serde_json::from_str(&text).unwrap_or_else(|_| {
        memory.insert(if_damaged.to_owned(), text);
        Map::new()
    })
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn later(time: &Value, ms: i64) -> Option<Time> {
    let time = Time::deserialize(time).ok()?;
    Some(Time::from_millis(time.millis().saturating_add(ms)))
}

#[derive(Default)]
struct Old {
    roll: Map<String, Value>,
    flaps: Map<String, Value>,
    /// The cure that each bot was last paged about.
    recurring: Map<String, Value>,
    told: Vec<Told>,
}

/// Something that people were told, and that no open page stands for.
struct Told {
    key: Value,
    troubles: Vec<Value>,
    at: Value,
    lapses: Option<Time>,
}

impl Told {
    fn new(key: Value, trouble: Value) -> Self {
        Self { key, troubles: vec![trouble], at: json!(Time::default()), lapses: None }
    }

    /// A notice that is never shown.
    fn row(&self, id: u64) -> Value {
        let Self { key, troubles, at, lapses } = self;
        let alert = json!({
            "at": at, "level": "notice", "kind": key[0], "title": "", "text": "",
            "bots": [], "links": [],
        });
        json!({
            "id": id, "key": key, "alert": alert, "raised": at, "raised_for": troubles.first(),
            "troubles": troubles, "standing": "open", "due": lapses,
        })
    }
}

impl Old {
    fn roster(&self) -> Value {
        let (mut bots, mut services) = (Map::new(), Map::new());
        for (name, entry) in &self.roll {
            let (user, channel, service) = (&entry["user"], &entry["channel"], &entry["service"]);
            let entry = json!({
                "id": name, "link": LINK, "user": user, "channel": channel, "service": service,
            });
            bots.insert(name.clone(), entry);
            services.extend(service.as_str().map(|name| (name.to_owned(), service.clone())));
        }
        json!({ "bots": bots, "services": services })
    }

    fn bot(&mut self, name: &str, stored: &mut Map<String, Value>) {
        if let Some(Value::Object(incident)) = stored.get_mut("incident") {
            let jumped = incident.remove("jumped").and_then(|it| it.as_i64()).unwrap_or(0);
            let began = incident.get("record").and_then(|it| later(&it["started_at"], jumped));
            incident.insert("began".to_owned(), json!(began));
        }
        if let Some(mut flap) = stored.remove("flap")
            && let Some(key) = flap["key"].as_str().filter(|key| !key.is_empty())
        {
            flap["key"] = self.key(key, "page", name);
            self.flaps.insert(name.to_owned(), flap);
        }
        if let Some(at) = stored.remove("called_unreliable").filter(Value::is_string) {
            let key = json!(["unreliable", "notice", { "bot": name }]);
            let told = Told::new(key, json!({ "bot": [name, "unreliable"] }));
            self.told.push(Told { lapses: later(&at, DAY_MS), at, ..told });
        }
        for cure in stored.get("ladder").map_or(&[][..], |ladder| items(&ladder["recurring"])) {
            let key = json!(["recurring", "page", { "cure": [name, cure] }]);
            self.told.push(Told::new(key, json!({ "bot": [name, { "recurring": cure }] })));
            self.recurring.insert(name.to_owned(), cure.clone());
        }
    }

    fn service(&mut self, name: &str, stored: &Map<String, Value>) {
        for (flag, kind) in [("of_trend", "trend"), ("of_memory", "memory")] {
            if stored.get("warned").is_some_and(|warned| warned[flag] == true) {
                let key = json!([kind, "notice", { "service": name }]);
                self.told.push(Told::new(key, json!({ "service": [name, kind] })));
            }
        }
    }

    fn open_page(&self, call: &Value, pages: &Map<String, Value>) -> Value {
        let (key, alert) = (call["key"].as_str().unwrap_or_default(), &call["alert"]);
        let bot = alert["bots"][0].as_str().unwrap_or_default();
        let mut troubles = self.troubles(&call["troubles"], bot);
        if troubles.is_empty() {
            troubles.push(match self.recurring.get(bot) {
                Some(cure) if alert["kind"] == "recurring" => {
                    json!({ "bot": [bot, { "recurring": cure }] })
                }
                _ => json!("damage"),
            });
        }
        let sent_for = pages.get(key).and_then(|sent| self.trouble(&sent["sent_for"], bot));
        let raised_for = sent_for.as_ref().filter(|it| troubles.contains(it)).or(troubles.first());
        json!({
            "id": call["id"], "key": self.key(key, "page", bot), "alert": alert,
            "raised": alert["at"], "raised_for": raised_for, "troubles": troubles,
            "standing": call["standing"], "due": call["due"],
        })
    }

    /// A notice, or a page of the first format, which followed none.
    fn told_without_a_page(&mut self, key: &str, sent: &Value, open: &[Value]) {
        let is_notice = key.starts_with("unreachable notice ") || key.starts_with("flapping ");
        let key = self.key(key, if is_notice { "notice" } else { "page" }, "");
        let mut troubles = self.troubles(&sent["covers"], "");
        troubles.retain(|trouble| {
            !open.iter().any(|row| row["key"] == key && items(&row["troubles"]).contains(trouble))
        });
        if !troubles.is_empty() {
            self.told.push(Told { key, troubles, at: sent["at"].clone(), lapses: None });
        }
    }

    /// The bot with this account. One account may be watched twice, so `likely` comes first.
    fn bot_of(&self, user: &str, likely: &str) -> String {
        let entries = self.roll.get_key_value(likely).into_iter().chain(&self.roll);
        let mut names = entries.filter(|(_, entry)| entry["user"] == user);
        names.next().map_or(likely, |(name, _)| name).to_owned()
    }

    /// An old key is a kind and a topic in one string. `bot` is whom the page names first.
    fn key(&self, old: &str, level: &str, bot: &str) -> Value {
        let (kind, topic) = old.split_once(' ').unwrap_or((old, ""));
        let fallen = topic.strip_suffix(", and no longer answers");
        let topic = match (kind, topic.strip_suffix(" recycle"), fallen) {
            ("blind", ..) => json!({ "link": LINK }),
            _ if topic.is_empty() => json!("any"),
            ("store", ..) => json!("damage"),
            ("cause" | "flapping", ..) if !self.names_a_service_or_bot(kind, topic) => {
                let problem =
                    ErrorClass::from_word(topic).map_or(topic, |it| Problem::from(it).word());
                json!({ "problem": [problem, ""] })
            }
            ("flapping", ..) if self.roll.contains_key(topic) => json!({ "bot": topic }),
            ("would_restart", None, _) if topic.starts_with("bot ") => {
                json!({ "bot": topic.strip_prefix("bot ") })
            }
            ("unproven" | "ignores_probes", ..) => json!({ "bot": topic }),
            ("recurring", ..) => json!({ "cure": [topic, self.recurring.get(topic)] }),
            ("chatter", ..) => json!({ "channel": topic }),
            ("voids", ..) if self.roll.contains_key(topic) => json!({ "bot": topic }),
            ("voids" | "unreachable", ..) => {
                json!({ "named": topic.strip_prefix("notice ").unwrap_or(topic) })
            }
            ("conversation" | "wedged", ..) => {
                let (user, channel) = topic.split_once(' ').unwrap_or_default();
                json!({ "conversation": [self.bot_of(user, bot), channel] })
            }
            (_, Some(service), _) => json!({ "worn": service }),
            (_, _, Some(service)) => json!({ "fallen": service }),
            _ => json!({ "service": topic }),
        };
        json!([kind, level, topic])
    }

    /// A trouble that comes and goes took the topic of its page, which may be any of three.
    fn names_a_service_or_bot(&self, kind: &str, topic: &str) -> bool {
        kind == "flapping"
            && self.roll.iter().any(|(name, entry)| name == topic || entry["service"] == topic)
    }

    fn troubles(&self, old: &Value, bot: &str) -> Vec<Value> {
        items(old).iter().filter_map(|trouble| self.trouble(trouble, bot)).collect()
    }

    fn trouble(&self, old: &Value, bot: &str) -> Option<Value> {
        if let Some(word) = old.as_str() {
            return Some(if word == "blind" { json!({ "blind": LINK }) } else { old.clone() });
        }
        let (kind, whose) = old.as_object()?.iter().next()?;
        Some(match kind.as_str() {
            "incident" => old.clone(),
            "voids" | "chatter" | "behind" => json!({ "bot": [whose, kind] }),
            "conversation" => {
                let bot = self.bot_of(whose[0].as_str()?, bot);
                json!({ "bot": [bot, { "conversation": whose[1] }] })
            }
            _ => json!({ "service": [whose, kind] }),
        })
    }
}
