//! State that outlives the process.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::action::Action;
use super::record::{IncidentRecord, Record, RestartRecord};
use super::roster::Roster;
use crate::base::{IncidentId, ProbeId, RestartId, Time};

/// The key under which the store keeps the start of a blind stretch that has no record yet.
pub(crate) const UNWATCHED: &str = "unwatched";

/// What the store hands to a starting core.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    pub memory: BTreeMap<String, String>,
    /// The highest ids ever stored.
    pub last_probe: ProbeId,
    pub last_incident: IncidentId,
    pub last_restart: RestartId,
    /// When the store was last written: the canary was not running from about then.
    pub last_written: Option<Time>,
    /// These two stand in for state that is damaged, and name each bot by its id. The restarts are
    /// the last day's, oldest first.
    pub recent_restarts: Vec<RestartRecord>,
    pub open_incidents: Vec<IncidentRecord>,
    /// What has been changed since it was read, for the core to write with its first step.
    pub mended: Vec<Record>,
}

impl Saved {
    pub(crate) fn recall<T: Default + DeserializeOwned>(&self, key: &str) -> T {
        self.memory.get(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn roster(&self) -> Roster {
        self.recall(Roster::KEY)
    }

    /// Since when nobody has watched, if no canary does now. A canary that never reached its chat,
    /// and a lone `probe`, write to the store without watching.
    pub fn unwatched_since(&self) -> Option<Time> {
        self.recall::<Option<Time>>(UNWATCHED).or(self.last_written)
    }
}

/// A value that is stored. Whoever borrows it for a change leaves a copy to compare it with, so no
/// code that changes the value can forget to save it.
///
/// The JSON is a released format: a new field needs a default, and no field changes its meaning.
#[derive(Debug)]
pub(crate) struct Kept<T> {
    key: Box<str>,
    value: T,
    /// What the store holds, while the value may differ from that.
    before: Option<Box<T>>,
    /// The value is new, or a write has failed, so the store may hold anything.
    in_doubt: bool,
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned> Kept<T> {
    pub fn new(key: &str, value: T) -> Self {
        Self { key: key.into(), value, before: None, in_doubt: true }
    }

    /// Takes the value of `key` out of what was saved, once that has been salvaged.
    pub fn find(saved: &mut BTreeMap<String, String>, key: &str) -> Option<Self> {
        let value = serde_json::from_str(&saved.remove(key)?).ok()?;
        Some(Self { in_doubt: false, ..Self::new(key, value) })
    }

    /// The same, with the default where nothing was saved.
    pub fn claim(saved: &mut BTreeMap<String, String>, key: &str) -> Self
    where
        T: Default,
    {
        Self::find(saved, key).unwrap_or(Self { in_doubt: false, ..Self::new(key, T::default()) })
    }

    /// Puts the value back, for whoever claims its key later.
    pub fn release(self, saved: &mut BTreeMap<String, String>) {
        saved.insert(self.key.to_string(), self.json());
    }

    /// The record that takes the value out of the store.
    pub fn forget(&self) -> Record {
        Record::Forget { key: self.key.to_string() }
    }

    pub fn stored(&self) -> Option<&T> {
        (!self.in_doubt).then(|| self.before.as_deref().unwrap_or(&self.value))
    }

    pub fn save_again(&mut self) {
        self.in_doubt = true;
    }

    /// The action that writes the value, if it has changed.
    pub fn change(&mut self) -> Option<Action> {
        let differs = self.before.take().is_some_and(|before| *before != self.value);
        (std::mem::take(&mut self.in_doubt) || differs)
            .then(|| Action::Save(Record::Memory { key: self.key.to_string(), value: self.json() }))
    }

    fn json(&self) -> String {
        serde_json::to_string(&self.value).unwrap_or_default()
    }
}

impl<T> Deref for Kept<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Clone> DerefMut for Kept<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.before.get_or_insert_with(|| Box::new(self.value.clone()));
        &mut self.value
    }
}
