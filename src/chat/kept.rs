//! State that tasks share, and that outlives our restart for as long as the store works.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::store::Store;

#[derive(Clone)]
pub struct Kept<T> {
    key: &'static str,
    store: Store,
    value: watch::Sender<T>,
}

impl<T: Default + Serialize + DeserializeOwned> Kept<T> {
    /// Starts from nothing if the store cannot tell.
    pub async fn load(store: &Store, key: &'static str) -> Self {
        // A reader of its own does not wait behind writes to a store that somebody has locked.
        let saved = store.read(move |reader| reader.note(key)).await.map_err(|e| e.to_string());
        let value = saved.and_then(|json| match json {
            Some(json) => serde_json::from_str(&json).map_err(|error| error.to_string()),
            None => Ok(T::default()),
        });
        let value = value.inspect_err(|error| tracing::warn!(key, error, "chat starts afresh"));
        Self { key, store: store.clone(), value: watch::Sender::new(value.unwrap_or_default()) }
    }

    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.value.borrow())
    }

    pub fn change(&self, change: impl FnOnce(&mut T)) {
        self.value.send_modify(change);
    }

    /// Returns as soon as `is_so` holds, which may be at once.
    pub async fn until(&self, is_so: impl FnMut(&T) -> bool) {
        // It cannot fail while `self` holds the sender.
        let _ = self.value.subscribe().wait_for(is_so).await;
    }

    /// Saves each change, for ever.
    pub async fn keep(self) {
        let mut changes = self.value.subscribe();
        let mut saved = String::new();
        loop {
            let json = self.json();
            // A large value rests for longer, so that a fleet-wide outage cannot thrash the disk.
            let rest = Duration::from_micros(10 * json.len() as u64);
            if json != saved && self.put(json.clone()).await {
                saved = json;
            }
            tokio::time::sleep(rest).await;
            let _ = changes.changed().await;
        }
    }

    /// Queues a last write, which closing the store will finish.
    pub fn save(&self) {
        drop(self.store.put(self.key, self.json()));
    }

    async fn put(&self, json: String) -> bool {
        // The daemon pages about a faulty store, and the value lives on in memory.
        let put = self.store.put(self.key, json).await;
        put.inspect_err(|error| tracing::debug!(self.key, %error, "not saved")).is_ok()
    }

    fn json(&self) -> String {
        serde_json::to_string(&*self.value.borrow()).unwrap_or_default()
    }
}
