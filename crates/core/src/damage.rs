//! Stored memory that does not parse. It is kept aside, as much as can be is recovered, and people
//! are told once.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::bot::{self, BotMemory};
use super::context::{Context, PAGES};
use super::fleet::{HOLD, Hold};
use super::identity::{ROLL, Roll};
use super::memory::UNWATCHED;
use super::pager::{PAGER, Pager};
use super::pages::Pages;
use super::service::{self, ServiceMemory};
use super::words::list;
use super::{Alert, AlertKind, Record, Saved, Step, Time};

/// The damaged keys that nobody has been told of: a lone `probe` cannot page.
const UNTOLD: &str = "damaged";

impl Saved {
    /// If the value of `key` is no `T`, keeps it aside and goes on with those of its fields that
    /// are sound. Returns whether it had to.
    pub fn salvage<T: Default + Serialize + DeserializeOwned>(&mut self, key: &str) -> bool {
        let is_damaged = |text: &&String| serde_json::from_str::<T>(text).is_err();
        let Some(text) = self.memory.get(key).filter(is_damaged).cloned() else { return false };
        let mut fields: Map<String, Value> = serde_json::from_str(&text).unwrap_or_default();
        fields.retain(|name, value| T::deserialize(json!({ name: value })).is_ok());
        self.mend(key, &T::deserialize(Value::Object(fields)).unwrap_or_default());
        self.replace(&format!("{UNTOLD}/{key}"), text);
        let mut untold: BTreeSet<String> = self.recall(UNTOLD);
        untold.insert(key.to_owned());
        self.mend(UNTOLD, &untold);
        true
    }

    /// Salvages all that is the core's. Budgets and open incidents come back from the history.
    pub(crate) fn salvage_all(&mut self) {
        self.salvage::<Roll>(ROLL);
        self.salvage::<Pages>(PAGES);
        self.salvage::<Pager>(PAGER);
        self.salvage::<Option<Hold>>(HOLD);
        self.salvage::<Option<Time>>(UNWATCHED);
        for key in self.memory.keys().cloned().collect::<Vec<_>>() {
            if key.starts_with("bot/") && self.salvage::<BotMemory>(&key) {
                self.reopen_incident(&key);
            } else if key.starts_with("service/") && self.salvage::<ServiceMemory>(&key) {
                self.recount_restarts(&key);
            }
        }
    }

    fn reopen_incident(&mut self, key: &str) {
        let mut memory: BotMemory = self.recall(key);
        let open = self.open_incidents.iter().find(|it| bot::memory_key(&it.bot) == key);
        let reopened = open.and_then(|it| serde_json::from_value(json!({ "record": it })).ok());
        memory.incident = memory.incident.or(reopened);
        self.mend(key, &memory);
    }

    fn recount_restarts(&mut self, key: &str) {
        let (mut memory, roll) = (self.recall::<ServiceMemory>(key), self.recall::<Roll>(ROLL));
        // A record keeps the name that its service had then, so its bots are asked too.
        let restarts = self.recent_restarts.iter().filter(|restart| {
            let now = restart.bots.iter().filter_map(|bot| roll.service_of(bot));
            now.chain([&restart.service]).any(|name| service::memory_key(name) == key)
        });
        memory.budget.recount(restarts);
        self.mend(key, &memory);
    }

    fn mend(&mut self, key: &str, value: &impl Serialize) {
        self.replace(key, serde_json::to_string(value).unwrap_or_default());
    }

    fn replace(&mut self, key: &str, value: String) {
        self.memory.insert(key.to_owned(), value.clone());
        self.mended.push(Record::Memory { key: key.to_owned(), value });
    }
}

pub(crate) fn tell_of_damage(memory: &mut BTreeMap<String, String>, cx: &mut Context) {
    let untold = memory.remove(UNTOLD).unwrap_or_default();
    let keys: Vec<String> = serde_json::from_str(&untold).unwrap_or_default();
    if keys.is_empty() || !cx.draws_conclusions() {
        return;
    }
    let text = format!("It is {}. A pause or a change from chat may be lost.", list(&keys, 8));
    let alert = Alert::new(AlertKind::Store, "Part of the canary's memory is damaged", text)
        .needing(
            "goes on with what it could read, and has counted the restarts anew from its history.",
            Step::Elsewhere.told("Check that each bot is paused and scheduled as you want it."),
        );
    cx.call(None, alert.page("damage"));
    cx.save(Record::Memory { key: UNTOLD.to_owned(), value: "[]".to_owned() });
}
