//! Tells what a name stands for by its pin, which says what it stood for while the bot answered.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Finding, Tools};
use crate::core::{Pin, Recognition};
use crate::host::ssh::Error;

const CURE: &str = "Start the bot anew as the only one of that name, or give [restart] the name \
    that it has now. The canary restarts it again once it has answered a probe.";

pub(super) fn pin(pinned: &impl Serialize) -> Pin {
    Pin(serde_json::to_string(pinned).unwrap_or_default())
}

impl Tools {
    pub(super) fn pinned<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.pin.as_ref()?.0).ok()
    }
}

/// What a name was found to stand for.
pub(super) struct Choice<T> {
    /// What may be looked into, and restarted. `None` if there is nothing, or it may be a stranger.
    pub own: Option<T>,
    pub recognition: Recognition,
}

impl<T> Choice<T> {
    pub fn nothing() -> Self {
        Self { own: None, recognition: Recognition::Unchanged }
    }

    pub fn known(own: T, pin: Pin) -> Self {
        Self { own: Some(own), recognition: Recognition::Known(pin) }
    }

    /// `own` may be restarted, and `candidate` is pinned if the bot answers.
    pub fn for_now(own: T, candidate: Option<Pin>) -> Self {
        let recognition = candidate.map_or(Recognition::Unchanged, Recognition::Candidate);
        Self { own: Some(own), recognition }
    }

    pub fn doubtful(why: impl Into<String>, candidate: Option<Pin>) -> Self {
        Self { own: None, recognition: Recognition::Doubtful { why: why.into(), candidate } }
    }

    /// `missing` says that the name stands for nothing.
    pub fn own_or(self, missing: &str) -> Result<T, Error> {
        let why = self.recognition.doubt().unwrap_or(missing);
        self.own.ok_or_else(|| Error::Refused(why.to_owned()))
    }

    /// For `doctor`, if the name may mean a stranger.
    pub fn fault(&self, service: &str) -> Option<Finding> {
        let is_stranger = self.own.is_none() && self.recognition.doubt().is_some();
        is_stranger.then(|| self.doubt_as_fault(service))
    }

    pub fn doubt_as_fault(&self, service: &str) -> Finding {
        let why = self.recognition.doubt().unwrap_or_default();
        Finding::fault(format!("{service} is not known to be the bot: {why}"), CURE)
    }
}

/// The one element, if there is exactly one.
pub(super) fn only<T>(all: &[T]) -> Option<&T> {
    if let [one] = all { Some(one) } else { None }
}
