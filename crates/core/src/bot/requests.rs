//! What is remembered of a bot's requests to its model from one look to the next: those that hang,
//! and those of its real work that fail.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::base::{ChannelId, Instant};
use crate::edge::{ErrorClass, Failure, Provider};

/// Two looks may put the same request this far apart.
const SLACK: Duration = Duration::from_secs(2);
/// Failed turns that are further apart than this may well have had two passing causes.
const IN_A_ROW: Duration = Duration::from_hours(6);

/// The requests that have hung at one provider since the bot's last answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HungRequests {
    pub provider: Provider,
    /// When the latest was sent, and the one before it if that was another.
    pub latest: Instant,
    pub earlier: Option<Instant>,
    /// When the latest missed probe was sent beside which one hung.
    pub beside: Instant,
}

/// The turns for people that have failed since the last one that worked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailedWork {
    pub first: Instant,
    pub last: Instant,
    pub channel: Option<ChannelId>,
    /// How many of them its records show, and the latest of those.
    pub recorded: u32,
    pub request: Option<(Provider, Failure, Instant)>,
    /// The class and the HTTP status of the error that it has given to one mention after another,
    /// and how often that has come again. Its words are not kept, since they are a reply to a person.
    pub said: Option<(ErrorClass, Option<u16>)>,
    pub repeats: u32,
    /// Whether people have been paged for it.
    pub is_told: bool,
}

impl Bot {
    /// A request that was sent at `began` hangs, and the bot has missed the probe sent at `beside`.
    pub fn note_hung_request(&mut self, provider: &Provider, began: Instant, beside: Instant) {
        let known = self.stored.hung_requests.as_deref().filter(|it| it.provider == *provider);
        let (latest, earlier) = match known {
            None => (began, None),
            Some(it) if began > it.latest + self.settings.timeout / 2 => (began, Some(it.latest)),
            Some(it) => (it.latest, it.earlier),
        };
        let hung = HungRequests { provider: provider.clone(), latest, earlier, beside };
        self.stored.hangs_after_restart |=
            earlier.is_some() && self.incident().is_some_and(|it| it.just_restarted);
        self.stored.hung_requests = Some(Box::new(hung));
    }

    /// Its records show that a person's turn failed `at` that time. Returns whether that is news.
    pub fn note_failed_request(
        &mut self,
        (provider, failure): (&Provider, &Failure),
        channel: Option<ChannelId>,
        at: Instant,
    ) -> bool {
        let known = self.stored.failed_work.as_ref().and_then(|it| it.request.as_ref());
        if known.is_some_and(|(.., known)| at <= *known + SLACK) {
            return false;
        }
        let work = self.fail_work(channel, at);
        work.recorded = work.recorded.saturating_add(1);
        // A page that rests on its replies alone can now name the cause.
        work.is_told &= work.request.is_some();
        work.request = Some((provider.clone(), failure.clone(), at));
        true
    }

    /// Turns that fail in the same moment pass for one, unless their conversations tell them apart.
    pub fn note_failed_conversations(&mut self, count: usize) {
        let count = u32::try_from(count).unwrap_or(u32::MAX);
        if self.stored.failed_work.as_ref().is_some_and(|work| work.recorded < count)
            && let Some(work) = &mut self.stored.failed_work
        {
            work.recorded = count;
        }
    }

    /// It has given the same error to two mentions, of which the first came at `first`.
    pub(super) fn note_repeated_error(
        &mut self,
        error: (ErrorClass, Option<u16>),
        channel: ChannelId,
        (first, now): (Instant, Instant),
    ) {
        if now.since(first) > IN_A_ROW {
            return;
        }
        let work = self.fail_work(Some(channel), now);
        work.first = work.first.min(first);
        work.said = Some(error);
        work.repeats = work.repeats.saturating_add(1);
    }

    fn fail_work(&mut self, channel: Option<ChannelId>, at: Instant) -> &mut FailedWork {
        let fresh = FailedWork {
            first: at,
            last: at,
            channel,
            recorded: 0,
            request: None,
            said: None,
            repeats: 0,
            is_told: false,
        };
        self.stored.failed_work.take_if(|it| !it.is_told && at.since(it.last) > IN_A_ROW);
        let work = self.stored.failed_work.get_or_insert_with(|| Box::new(fresh));
        work.last = work.last.max(at);
        work.channel = channel;
        work
    }

    /// When it last answered after a miss. What failed before then failed for the same cause.
    pub fn recovered_at(&self) -> Option<Instant> {
        self.stored.recovered_at
    }

    pub fn mark_failed_work_told(&mut self) {
        if let Some(work) = &mut self.stored.failed_work {
            work.is_told = true;
        }
    }

    pub fn forget_failed_work(&mut self) {
        self.stored.failed_work = None;
    }
}
