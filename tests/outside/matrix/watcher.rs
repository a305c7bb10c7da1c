//! Keeps each version of each message in a channel, since cards and pages are edited in place.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use botcanary::core::ChannelId;
use fake_discord::{FakeDiscord, Message};

#[derive(Clone)]
pub struct Version {
    /// Since the watch began.
    pub after: Duration,
    pub message: Message,
}

pub struct Watcher {
    versions: Arc<Mutex<Vec<Version>>>,
}

impl Watcher {
    /// Watches what is new in `channel`, until it is dropped.
    pub fn start(discord: &FakeDiscord, channel: ChannelId) -> Self {
        let (discord, began) = (discord.clone(), Instant::now());
        let all = move || discord.messages(channel);
        let mut edits: HashMap<_, _> = all().iter().map(|it| (it.id, it.edits)).collect();
        let versions = Arc::<Mutex<Vec<Version>>>::default();
        let kept = Arc::downgrade(&versions);
        std::thread::spawn(move || {
            while let Some(versions) = kept.upgrade() {
                let is_new = |it: &Message| edits.insert(it.id, it.edits) != Some(it.edits);
                let new: Vec<_> = all().into_iter().filter(is_new).collect();
                let version = |message| Version { after: began.elapsed(), message };
                versions.lock().unwrap().extend(new.into_iter().map(version));
                std::thread::sleep(Duration::from_millis(250));
            }
        });
        Self { versions }
    }

    pub fn versions(&self) -> Vec<Version> {
        self.versions.lock().unwrap().clone()
    }
}
