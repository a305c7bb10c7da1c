//! State that outlives the process.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Record, Saved, Time};

/// The key under which the store keeps the start of a blind stretch that has no record yet.
pub(crate) const UNWATCHED: &str = "unwatched";

impl Saved {
    pub(crate) fn recall<T: Default + DeserializeOwned>(&self, key: &str) -> T {
        self.memory.get(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// Since when nobody has watched, if no canary does now. One that never reached Discord, and a
    /// lone `probe`, write to the store without watching.
    pub fn unwatched_since(&self) -> Option<Time> {
        self.recall::<Option<Time>>(UNWATCHED).or(self.last_written)
    }
}

/// A value that is stored. Whoever borrows it for a change leaves a copy to compare it with, so no
/// code that changes the value can forget to save it.
///
/// The JSON is a released format: a new field needs a default, and no field changes its meaning.
#[derive(Debug, Default)]
pub(crate) struct Kept<T> {
    value: T,
    /// What the store holds, while the value may differ from that.
    before: Option<Box<T>>,
    /// A write failed, so the store may hold anything.
    in_doubt: bool,
}

impl<T: Clone + Default + PartialEq + Serialize + DeserializeOwned> Kept<T> {
    /// Takes the value of `key` out of what was saved, once that has been salvaged.
    pub fn claim(saved: &mut BTreeMap<String, String>, key: &str) -> Self {
        let json = saved.remove(key);
        let value: T = json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Self { value, before: None, in_doubt: false }
    }

    pub fn stored(&self) -> Option<&T> {
        (!self.in_doubt).then(|| self.before.as_deref().unwrap_or(&self.value))
    }

    pub fn json(&self) -> String {
        serde_json::to_string(&self.value).unwrap_or_default()
    }

    pub fn save_again(&mut self) {
        self.in_doubt = true;
    }

    /// The record to write, if the value has changed.
    pub fn change(&mut self, key: impl FnOnce() -> String) -> Option<Record> {
        let differs = self.before.take().is_some_and(|before| *before != self.value);
        (std::mem::take(&mut self.in_doubt) || differs)
            .then(|| Record::Memory { key: key(), value: self.json() })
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
