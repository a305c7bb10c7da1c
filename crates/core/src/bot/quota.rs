//! When a bot's quota should be back. After that, the error may be all that is left of it.

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::context::Context;
use crate::link::Jump;
use crate::reset_time::reset_time;
use crate::shape::Shape;
use crate::{Cause, GuardName, Time};

const MOST_TEXTS: usize = 4;

/// What is known since its last answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quota {
    /// The texts that have named a time. "In 35 min" counts from the first time that it is said.
    texts: Vec<Shape>,
    named: Option<Time>,
    /// When a bot that ran out with it was served again.
    sibling_served: Option<Time>,
    /// Whether a restart has left the error in place, which shows it to be real.
    outlasted_restart: bool,
}

impl Quota {
    /// When it should be back, unless the error has proved real.
    pub fn due(&self) -> Option<Time> {
        self.named.into_iter().chain(self.sibling_served).min().filter(|_| !self.outlasted_restart)
    }

    /// The bot or its report said `text` of its quota, at `said`.
    pub fn note(&mut self, text: &str, said: Time, cx: &Context) {
        let exact = Shape::exactly(text);
        if !self.texts.contains(&exact)
            && let Some(end) = reset_time(text, said, cx.timezone)
        {
            self.named = Some(end);
            self.texts.push(exact);
            self.texts.drain(..self.texts.len().saturating_sub(MOST_TEXTS));
        }
    }

    /// What was due before a restart has now been tried.
    pub fn restarted(&mut self, now: Time) {
        self.outlasted_restart |= self.due().is_some_and(|due| due <= now);
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.named.iter_mut().chain(&mut self.sibling_served));
    }
}

impl Bot {
    pub fn is_really_out_of_quota(&self) -> bool {
        let cause = self.last().and_then(|past| past.record.cause());
        self.memory.quota.outlasted_restart && cause == Some(Cause::Quota)
    }

    /// A bot that ran out of quota at `since` answers again. If this one ran out at about that time,
    /// they most likely share it. Returns whether that is news.
    pub fn sibling_served(&mut self, since: Time, now: Time) -> bool {
        let near = self.settings.schedule.gap().saturating_add(self.settings.timeout);
        let shares = self.incident().is_some_and(|incident| {
            let apart = incident.began().since(since).max(since.since(incident.began()));
            incident.record.cause == Cause::Quota
                && incident.is_held_by(GuardName::Cause)
                && apart <= near.saturating_mul(2)
        });
        let is_news = shares && self.memory.quota.sibling_served.is_none();
        if is_news {
            self.memory.quota.sibling_served = Some(now);
            self.await_deadline(now);
        }
        is_news
    }
}
