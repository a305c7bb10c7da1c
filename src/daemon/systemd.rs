//! What we tell systemd, when it runs us as `Type=notify`. Otherwise all of this does nothing.

use sd_notify::NotifyState;
use tokio::time::{Interval, MissedTickBehavior};

use crate::core::Condition;
use crate::core::words::count;
use crate::view::sentence::line;

fn tell(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::debug!("cannot reach systemd's notification socket: {error}");
    }
}

/// Said without waiting for any platform, so that an outage cannot fail the unit's start.
pub(super) fn ready() {
    tell(&[NotifyState::Ready]);
}

/// [`ready`] ends it.
pub(super) fn reloading() {
    if let Ok(now) = NotifyState::monotonic_usec_now() {
        tell(&[NotifyState::Reloading, now]);
    }
}

pub(super) fn stopping() {
    tell(&[NotifyState::Stopping]);
}

/// The line that `systemctl status` shows.
pub(super) fn status(condition: &Condition, bots: usize, links: usize) {
    let bots = count(bots, "bot");
    let status = match (&condition.fault, &condition.observing) {
        (Some(fault), _) if (1..links).contains(&condition.lost.len()) => {
            format!("Cannot watch all of {bots}: {fault}")
        }
        (Some(fault), _) => format!("Cannot watch {bots}: {fault}"),
        (None, Some(reason)) => format!("Watching {bots}, but restarting nothing: {reason}"),
        (None, None) => format!("Watching {bots}"),
    };
    tell(&[NotifyState::Status(&line(&status))]);
}

/// systemd restarts us if the loop stops feeding this.
pub(super) struct Watchdog(Option<Interval>);

impl Watchdog {
    pub fn new() -> Self {
        let period = sd_notify::watchdog_enabled().map(|limit| limit / 3);
        Self(period.filter(|period| !period.is_zero()).map(|period| {
            let mut interval = tokio::time::interval(period);
            interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
            interval
        }))
    }

    /// Waits until it is due, and feeds it. Without a watchdog it waits for ever.
    pub async fn feed(&mut self) {
        match &mut self.0 {
            Some(interval) => drop(interval.tick().await),
            None => std::future::pending().await,
        }
        tell(&[NotifyState::Watchdog]);
    }
}
