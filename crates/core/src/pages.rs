//! Pages each trouble once, and shares one page among all that have the same cause.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Jump;
use super::{Alert, BotName, ChannelId, IncidentId, Renames, ServiceName, Time, UserId};

/// An older page covers no newcomer: a bot that has been broken for a week must not hide the next.
const SHARED_FOR: Duration = Duration::from_hours(6);

/// The topic of the page about an agent that waits for a person.
pub(crate) const WAITING: &str = "waiting";

/// The trouble on whose behalf a page is sent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trouble {
    Incident(IncidentId),
    Voids(BotName),
    Chatter(BotName),
    Behind(BotName),
    Conversation(UserId, ChannelId),
    /// Restarts that fail, or do not help.
    Restarts(ServiceName),
    Relapse(ServiceName),
    Recycle(ServiceName),
    CrashLoop(ServiceName),
    OutOfReach(ServiceName),
    Unrecognised(ServiceName),
    Fleet,
    Store,
    Twin,
    Blind,
    Reload,
}

impl Trouble {
    pub fn renamed(mut self, renames: &Renames) -> Self {
        match &mut self {
            Self::Voids(name) | Self::Chatter(name) | Self::Behind(name) => {
                *name = renames.bot(name)
            }
            Self::Restarts(name)
            | Self::Relapse(name)
            | Self::Recycle(name)
            | Self::CrashLoop(name)
            | Self::Unrecognised(name)
            | Self::OutOfReach(name) => *name = renames.service(name),
            Self::Incident(_)
            | Self::Conversation(..)
            | Self::Fleet
            | Self::Store
            | Self::Twin
            | Self::Blind
            | Self::Reload => {}
        }
        self
    }
}

/// A page that may or may not need sending.
pub(crate) struct Page {
    /// What tells its cause from others of its kind: an error class, a host, a service.
    pub topic: String,
    pub alert: Alert,
}

impl Page {
    pub fn key(&self) -> String {
        format!("{} {}", self.alert.kind, self.topic)
    }
}

impl Alert {
    pub(crate) fn page(self, topic: impl ToString) -> Page {
        Page { topic: topic.to_string(), alert: self }
    }
}

pub(crate) fn renamed_key(key: &str, renames: &Renames) -> String {
    let (kind, topic) = key.split_once(' ').unwrap_or((key, ""));
    format!("{kind} {}", renames.topic(topic))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pages(BTreeMap<String, Sent>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sent {
    at: Time,
    /// Once this one is mended, people take the page to be dealt with.
    #[serde(default)]
    sent_for: Option<Trouble>,
    covers: BTreeSet<Trouble>,
}

impl Pages {
    /// Whether `page` is news. Either way, `trouble` counts as paged from now on.
    pub fn admit(&mut self, trouble: Trouble, page: &Page, now: Time) -> bool {
        let key = page.key();
        let sent =
            self.0.entry(key).or_insert(Sent { at: now, sent_for: None, covers: BTreeSet::new() });
        let covered = !sent.covers.is_empty() && now.since(sent.at) < SHARED_FOR;
        let news = sent.covers.insert(trouble.clone()) && !covered;
        if news {
            (sent.at, sent.sent_for) = (now, Some(trouble));
        }
        news
    }

    pub fn covers(&self, trouble: &Trouble) -> bool {
        self.0.values().any(|sent| sent.covers.contains(trouble))
    }

    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.0.values().flat_map(|sent| sent.covers.iter().chain(&sent.sent_for))
    }

    pub fn retain(&mut self, keep: impl Fn(&Trouble) -> bool) {
        self.0.retain(|_, sent| {
            sent.covers.retain(&keep);
            !sent.covers.is_empty() && sent.sent_for.as_ref().is_none_or(&keep)
        });
    }

    pub fn rename(&mut self, renames: &Renames) {
        let pages = std::mem::take(&mut self.0).into_iter().map(|(key, mut sent)| {
            sent.sent_for = sent.sent_for.map(|trouble| trouble.renamed(renames));
            sent.covers = sent.covers.into_iter().map(|it| it.renamed(renames)).collect();
            (renamed_key(&key, renames), sent)
        });
        self.0 = pages.collect();
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.0.values_mut().map(|sent| &mut sent.at));
    }
}
