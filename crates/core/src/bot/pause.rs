//! Pauses and maintenance windows: the times at which a bot is left alone.

use serde::{Deserialize, Serialize};

use crate::clock::Jump;
use crate::{BotSettings, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pause {
    from: Time,
    until: Time,
    by: String,
}

/// Whom a command was for. A bot has a pause of each kind, so that a deploy's `pause --all` and
/// `resume --all` leave alone one that was parked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Named,
    All,
}

/// A bot's latest pause by name, and the latest pause of all. Either may have ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pauses {
    pause: Option<Pause>,
    pause_of_all: Option<Pause>,
}

impl Pauses {
    fn iter(&self) -> impl Iterator<Item = &Pause> {
        self.pause.iter().chain(&self.pause_of_all)
    }

    /// When the last that a person asked for ends.
    pub fn end_of_all(&self) -> Option<Time> {
        self.iter().map(|pause| pause.until).max()
    }

    /// If `bot` is paused at `time`: until when, and why.
    pub(super) fn at(&self, bot: &BotSettings, time: Time) -> Option<(Time, String)> {
        let pause = self.iter().filter(|pause| (pause.from..pause.until).contains(&time));
        let by_hand = pause.map(|pause| (pause.until, format!("paused by {}", pause.by)));
        let windows = bot.maintenance.iter().filter_map(|window| window.open_until(time));
        by_hand.chain(windows.map(|until| (until, "in a maintenance window".to_owned()))).max()
    }

    /// A running pause of the same kind goes on without a gap, to the new end.
    pub(super) fn begin(&mut self, scope: Scope, by: &str, now: Time, until: Time) {
        let pause = if scope == Scope::Named { &mut self.pause } else { &mut self.pause_of_all };
        let from = pause.as_ref().filter(|it| it.until >= now).map_or(now, |it| it.from);
        *pause = Some(Pause { from, until, by: by.to_owned() });
    }

    /// A bot's name ends both kinds. Returns whether one was ended.
    pub fn end(&mut self, scope: Scope, now: Time) -> bool {
        let named = self.pause.iter_mut().filter(|_| scope == Scope::Named);
        let running = named.chain(&mut self.pause_of_all).filter(|pause| pause.until > now);
        running.map(|pause| pause.until = now).count() > 0
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        let pauses = self.pause.iter_mut().chain(&mut self.pause_of_all);
        jump.carry(pauses.flat_map(|pause| [&mut pause.from, &mut pause.until]));
    }
}
