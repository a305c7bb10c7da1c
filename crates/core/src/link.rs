//! How far the canary can trust its own eyes: the gateway, and other canaries.

use std::time::Duration;

use super::clock::Jump;
use super::context::Context;
use super::memory::{Kept, UNWATCHED};
use super::pages::Trouble;
use super::{Alert, AlertKind, Blind, BotSettings, Record, Saved, Step, Time, UserId, span};

/// The longest gap in the canary's attention that spoils no probe.
const BLINK: Duration = Duration::from_secs(5);
/// After this many times `ready_timeout` without Discord, people are told by another route.
const BLIND_AFTER: u32 = 4;

impl BotSettings {
    /// The longest resume, or delay of a timer, after which a miss by this bot still counts.
    pub(crate) fn tolerance(&self) -> Duration {
        BLINK.min(self.timeout / 2)
    }
}

/// A stretch without the gateway, which has not ended.
#[derive(Debug)]
pub(crate) struct Loss {
    pub since: Time,
    pub reason: String,
    /// Whether people have been told that the canary is blind.
    announced: bool,
}

/// Another canary that uses our token, and would double every restart.
#[derive(Debug)]
struct Twin {
    last_seen: Time,
    /// How long it must be quiet before we take it to be gone.
    quiet: Duration,
}

#[derive(Debug)]
pub(crate) struct Link {
    /// Our own account, from the first session on.
    user: Option<UserId>,
    loss: Option<Loss>,
    twin: Option<Twin>,
    /// Since when the canary had not been running, until its first session begins.
    away_since: Option<Time>,
    /// The start of the present blind stretch, for the next process to record if this one cannot.
    unwatched: Kept<Option<Time>>,
}

impl Link {
    pub fn new(saved: &mut Saved, now: Time) -> Self {
        let reason = "the canary has just started".to_owned();
        Self {
            user: None,
            loss: Some(Loss { since: now, reason, announced: false }),
            twin: None,
            away_since: saved.unwatched_since(),
            unwatched: Kept::claim(&mut saved.memory, UNWATCHED),
        }
    }

    pub fn user(&self) -> Option<UserId> {
        self.user
    }

    pub fn loss(&self) -> Option<&Loss> {
        self.loss.as_ref()
    }

    pub fn has_twin(&self) -> bool {
        self.twin.is_some()
    }

    pub fn lose(&mut self, reason: String, now: Time) {
        let earlier = self.loss.take().map(|loss| (loss.since, loss.announced));
        let (since, announced) = earlier.unwrap_or((now, false));
        self.loss = Some(Loss { since, reason, announced });
    }

    /// Returns whether it is the first. Any other follows a loss, whether we were told of it or not.
    pub fn begin_session(&mut self, canary: UserId, now: Time) -> bool {
        let is_first = self.user.replace(canary).is_none();
        if !is_first && self.loss.is_none() {
            self.lose("a new session began".to_owned(), now);
        }
        is_first
    }

    /// It is back. Returns how long it was gone, and why, once that is on record.
    pub fn regain(cx: &mut Context) -> Option<(Duration, String)> {
        let loss = cx.link.loss.take()?;
        let length = cx.now.since(loss.since);
        cx.settle(&Trouble::Blind);
        let reason = format!("the canary had lost Discord: {}", loss.reason);
        if loss.announced {
            let text = format!(
                "It was without Discord for {}, and restarted nothing in that time. Each bot is \
                 probed anew.",
                span(length),
            );
            cx.alert(Alert::new(AlertKind::Sighted, "The canary can see again", text));
        }
        match cx.link.away_since.take() {
            Some(since) => record_blindness(since, "the canary was not running", cx),
            None => record_blindness(loss.since, &reason, cx),
        }
        Some((length, reason))
    }

    pub fn hear_twin(&mut self, quiet: Duration, now: Time) {
        let quiet = self.twin.as_ref().map_or(quiet, |twin| twin.quiet.min(quiet));
        self.twin = Some(Twin { last_seen: now, quiet });
    }

    /// The alarms that belong to no service.
    pub fn watch(cx: &mut Context) {
        if let Some(gone_at) = cx.link.twin.as_ref().map(|twin| twin.last_seen + twin.quiet)
            && cx.reached(gone_at)
        {
            cx.link.twin = None;
            cx.settle(&Trouble::Twin);
            let text = "Its probes have stopped, so this canary restarts zombies again.";
            cx.alert(Alert::new(AlertKind::Twin, "The other canary is gone", text));
        }

        let limit = cx.ready_timeout.saturating_mul(BLIND_AFTER);
        let unannounced =
            cx.link.loss.as_ref().filter(|loss| !loss.announced).map(|loss| loss.since + limit);
        if unannounced.is_some_and(|due| cx.reached(due))
            && let Some(loss) = &mut cx.link.loss
        {
            loss.announced = true;
            let text = format!("It has been without Discord for {}.", span(limit));
            let alert = Alert::new(AlertKind::Blind, "The canary is blind", text).quoting(Some(&loss.reason)).needing(
                "keeps trying to connect. Until then no bot is watched, and nothing is restarted.",
                Step::Elsewhere.told("If Discord itself is up, check the network of the canary's machine."),
            );
            cx.call(Some(Trouble::Blind), alert.page(""));
        }
    }

    /// The record to write, if the start of the blind stretch has changed.
    pub fn change(&mut self, is_watching: bool) -> Option<Record> {
        if is_watching || self.away_since.is_some() {
            *self.unwatched = self.away_since.or(self.loss().map(|loss| loss.since));
        }
        self.unwatched.change(|| UNWATCHED.to_owned())
    }

    pub fn shift(&mut self, jump: Jump, now: Time) {
        jump.carry(self.twin.iter_mut().map(|twin| &mut twin.last_seen));
        self.loss.iter_mut().for_each(|loss| loss.since = loss.since.min(now));
    }
}

pub(crate) fn record_blindness(from: Time, reason: &str, cx: &mut Context) {
    if cx.now.since(from) > BLINK.min(cx.ready_timeout) && cx.draws_conclusions() {
        cx.save(Record::Blind(Blind { from, to: cx.now, reason: reason.to_owned() }));
    }
}

/// A nonce reads `TAG-SERIAL`. The tag is new in each process, and starts with this only in one
/// that may restart things: a canary that observes doubles nothing.
const ARMED: &str = "bcw";

pub(crate) fn nonce_tag(armed: bool, rng: &mut fastrand::Rng) -> String {
    format!("{}{:08x}", if armed { ARMED } else { "bco" }, rng.u32(..))
}

/// The tag of a probe's nonce, if its sender may restart things.
pub(crate) fn armed_tag(nonce: &str) -> Option<&str> {
    let (tag, serial) = nonce.split_once('-')?;
    (tag.starts_with(ARMED) && serial.parse::<u64>().is_ok()).then_some(tag)
}
