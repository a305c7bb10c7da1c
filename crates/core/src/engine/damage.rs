//! Stored state that does not parse. It is kept aside, as much as can be is recovered, and people
//! are told once.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Core;
use crate::base::words::list;
use crate::base::{BotId, Time};
use crate::bot::{BOT_KEYS, StoredBot};
use crate::canary::{Offset, TIMELINE};
use crate::edge::{Alert, AlertKind, Record, Roster, Saved, Step, UNWATCHED};
use crate::fleet::{FleetHold, HOLD};
use crate::page::{FLAPS, Flap, Page, ROW_KEYS, Row, Topic, Trouble};
use crate::service::{SERVICE_KEYS, StoredService};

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
    pub(super) fn salvage_all(&mut self, now: Time) {
        self.salvage::<Roster>(Roster::KEY);
        self.salvage::<Offset>(TIMELINE);
        self.salvage::<BTreeMap<BotId, Flap>>(FLAPS);
        self.salvage::<Option<FleetHold>>(HOLD);
        self.salvage::<Option<Time>>(UNWATCHED);
        let clock = self.recall::<Offset>(TIMELINE).clock(now);
        for key in self.memory.keys().cloned().collect::<Vec<_>>() {
            if key.starts_with(ROW_KEYS) {
                self.salvage::<Option<Row>>(&key);
            } else if let Some(id) = key.strip_prefix(BOT_KEYS)
                && self.salvage::<StoredBot>(&key)
            {
                let mut stored: StoredBot = self.recall(&key);
                if let Some(record) = self.open_incidents.iter().find(|it| it.bot.as_str() == id) {
                    stored.reopen(record, clock);
                }
                self.mend(&key, &stored);
            } else if let Some(id) = key.strip_prefix(SERVICE_KEYS)
                && self.salvage::<StoredService>(&key)
            {
                let (mut stored, roster) = (self.recall::<StoredService>(&key), self.roster());
                // A record keeps the name that its service had then, so its bots are asked too.
                let restarts = self.recent_restarts.iter().filter(|restart| {
                    let mut now =
                        restart.bots.iter().filter_map(|bot| roster.service_of(bot.as_str()));
                    restart.service.as_str() == id || now.any(|service| service.as_str() == id)
                });
                stored.budget.recount(restarts, clock);
                self.mend(&key, &stored);
            }
        }
    }

    fn mend(&mut self, key: &str, value: &impl Serialize) {
        self.replace(key, serde_json::to_string(value).unwrap_or_default());
    }

    fn replace(&mut self, key: &str, value: String) {
        self.memory.insert(key.to_owned(), value.clone());
        self.mended.push(Record::Memory { key: key.to_owned(), value });
    }
}

impl Core {
    pub(super) fn tell_of_damage(&mut self) {
        let untold = self.dormant.remove(UNTOLD).unwrap_or_default();
        let keys: Vec<String> = serde_json::from_str(&untold).unwrap_or_default();
        if keys.is_empty() || !self.canary.draws_conclusions() {
            return;
        }
        let text = format!("It is {}. A pause or a change from chat may be lost.", list(&keys, 8));
        let alert = Alert::new(AlertKind::Store, "Part of the canary's memory is damaged", text).needing(
            "goes on with what it could read, and has counted the restarts anew from its history.",
            Step::Elsewhere.told("Check that each bot is paused and scheduled as you want it."),
        );
        self.canary.page_anew(Trouble::Damage, Page::new(alert, Topic::Damage));
        self.canary.save(Record::Forget { key: UNTOLD.to_owned() });
    }
}
