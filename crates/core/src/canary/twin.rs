//! Another canary that uses our token would double every restart. Nonces tell its probes from ours.

use std::fmt;
use std::time::Duration;

use super::Canary;
use crate::base::{ChannelId, Instant, ProbeId};
use crate::edge::{Alert, AlertKind, Message, Step};
use crate::page::{Page, Topic, Trouble};

/// A nonce reads `TAG-SERIAL`. The tag is new in each process, and starts with this only in one
/// that may restart things: a canary that observes doubles nothing.
const ARMED: &str = "bcw";

#[derive(Debug)]
pub(super) struct Twin {
    last_seen: Instant,
    /// How long it must be quiet before we take it to be gone.
    quiet: Duration,
}

/// Who sent a message from the canary's own account.
pub(crate) enum Sender<'a> {
    /// This process did, as this probe.
    Us(ProbeId),
    /// Another canary did, which may restart things. This is its tag.
    Rival(&'a str),
    Unknown,
}

pub(super) fn nonce_tag(is_armed: bool, rng: &mut fastrand::Rng) -> String {
    format!("{}{:08x}", if is_armed { ARMED } else { "bco" }, rng.u32(..))
}

impl Canary {
    pub fn nonce(&self, serial: impl fmt::Display) -> String {
        format!("{}-{serial}", self.tag)
    }

    /// Its serial is no number, so no canary takes the ping for a probe.
    pub fn ping_nonce(&mut self) -> String {
        self.pings_sent += 1;
        self.nonce(format_args!("p{}", self.pings_sent))
    }

    pub fn sender<'a>(&self, message: &'a Message) -> Sender<'a> {
        let parts = message.nonce.as_deref().and_then(|nonce| nonce.split_once('-'));
        match parts.map(|(tag, serial)| (tag, serial.parse())) {
            Some((tag, Ok(serial))) if tag == self.tag => Sender::Us(ProbeId(serial)),
            Some((tag, Ok(_))) if tag.starts_with(ARMED) => Sender::Rival(tag),
            _ => Sender::Unknown,
        }
    }

    pub fn has_twin(&self) -> bool {
        self.twin.is_some()
    }

    /// A twin has probed in `channel`, and will again within `quiet` unless it has stopped.
    pub fn hear_twin(&mut self, quiet: Duration, channel: ChannelId) {
        let quiet = self.twin.as_ref().map_or(quiet, |twin| twin.quiet.min(quiet));
        self.twin = Some(Twin { last_seen: self.now(), quiet });
        let text = "Probes that this canary did not send keep coming from its account.";
        let alert = Alert::new(AlertKind::Twin, "Another canary uses the same token", text)
            .needing(
                "restarts nothing until they stop, since two canaries would double every restart.",
                Step::Elsewhere.told("Stop one of the two, or give each a bot account of its own."),
            );
        self.page(Trouble::Twin, Page::new(Alert { channel: Some(channel), ..alert }, Topic::Any));
    }

    pub fn watch_twin(&mut self) {
        let Some(twin) = &self.twin else { return };
        if self.reached(twin.last_seen + twin.quiet) {
            self.twin = None;
            self.end_trouble(&Trouble::Twin);
            let text = "Its probes have stopped, so this canary restarts zombies again.";
            self.notice(Alert::new(AlertKind::Twin, "The other canary is gone", text));
        }
    }
}
