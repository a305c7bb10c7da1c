//! Bots' roles and time-outs, as the gateway attaches them to each message that mentions one.
//!
//! Asking for a member is one rate limit for the whole server. When many bots miss together, their
//! audits would queue on it, so past a short queue the echo of each probe answers in its place.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use snowflake::{GuildId, RoleId};

use super::model::Member;
use crate::core::{MessageId, Time, UserId};

/// As many as one canary may watch. A bot that finds no room is asked about over REST.
const MOST: usize = 10_000;

/// Discord calls this member "partial", and does not promise its fields. One that lacks either of
/// these does not parse.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Glimpse {
    roles: Vec<RoleId>,
    #[serde(deserialize_with = "Option::deserialize")]
    communication_disabled_until: Option<Time>,
}

/// Clones share what they know.
#[derive(Clone, Default)]
pub(super) struct Members(Arc<Mutex<Known>>);

type Known = BTreeMap<(GuildId, UserId), (MessageId, Glimpse)>;

impl Members {
    pub fn note(&self, bot: (GuildId, UserId), message: MessageId, glimpse: Glimpse) {
        let mut known = self.lock();
        if known.get(&bot).map_or(known.len() < MOST, |(latest, _)| *latest < message) {
            known.insert(bot, (message, glimpse));
        }
    }

    /// The bot as it was when `probe` was posted, or later.
    pub fn since(&self, probe: MessageId, bot: (GuildId, UserId)) -> Option<Member> {
        let (_, glimpse) = self.lock().get(&bot).filter(|(seen, _)| *seen >= probe)?.clone();
        let Glimpse { roles, communication_disabled_until } = glimpse;
        Some(Member { user: None, roles, communication_disabled_until })
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_that_is_silent_on_roles_or_time_outs_vouches_for_nothing() {
        let read = |json| serde_json::from_str::<Glimpse>(json).ok();
        assert!(read(r#"{"roles": []}"#).is_none());
        assert!(read(r#"{"communication_disabled_until": null}"#).is_none());
        assert!(read(r#"{"roles": [], "communication_disabled_until": null}"#).is_some());
    }

    #[test]
    fn only_what_was_seen_since_the_probe_counts_whatever_the_order_of_events() {
        let (members, bot) = (Members::default(), (GuildId(1), UserId(1)));
        for id in [20, 10] {
            let glimpse = Glimpse { roles: vec![RoleId(id)], communication_disabled_until: None };
            members.note(bot, MessageId(id), glimpse);
        }
        assert_eq!(members.since(MessageId(20), bot).unwrap().roles, [RoleId(20)]);
        assert!(members.since(MessageId(21), bot).is_none());
        assert!(members.since(MessageId(20), (GuildId(2), bot.1)).is_none());
    }
}
