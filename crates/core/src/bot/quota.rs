//! When a bot's quota should be back. After that, the error may be all that is left of it.

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::clock::Jump;
use crate::incident::Incident;
use crate::reset_time::reset_time;
use crate::shape::Shape;
use crate::{BotSettings, Cause, GuardName, Time};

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
    pub fn note(&mut self, text: &str, said: Time, zone: Tz) {
        let exact = Shape::exactly(text);
        if !self.texts.contains(&exact)
            && let Some(end) = reset_time(text, said, zone)
        {
            self.named = Some(end);
            self.texts.push(exact);
            self.texts.drain(..self.texts.len().saturating_sub(MOST_TEXTS));
        }
    }

    /// Its records name the time.
    pub fn resets_at(&mut self, time: Time) {
        self.named = Some(time);
    }

    /// What was due before a restart has now been tried.
    pub fn restarted(&mut self, now: Time) {
        self.outlasted_restart |= self.due().is_some_and(|due| due <= now);
    }

    pub fn is_really_out(&self) -> bool {
        self.outlasted_restart
    }

    /// A bot that ran out of quota at `since` answers again. If `incident` began at about that
    /// time, they most likely share it. Returns whether that is news.
    pub fn sibling_served(
        &mut self,
        bot: &BotSettings,
        incident: &Incident,
        since: Time,
        now: Time,
    ) -> bool {
        let near = bot.schedule.gap().saturating_add(bot.timeout).saturating_mul(2);
        let is_news = incident.record.cause == Cause::Quota
            && incident.is_held_by(GuardName::Cause)
            && Jump::from_to(since, incident.began()).size() <= near
            && self.sibling_served.is_none();
        if is_news {
            self.sibling_served = Some(now);
        }
        is_news
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.named.iter_mut().chain(&mut self.sibling_served));
    }
}
