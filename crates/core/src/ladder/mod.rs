//! The smallest cure that fits is tried first, and a restart only if none has helped.

mod attempt;
mod conversation;
mod queue;
mod rungs;
mod tend;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::attempt::Attempt;
pub(crate) use self::conversation::Conversations;
pub(crate) use self::rungs::Rung;
use crate::clock::Jump;
use crate::{ChannelId, Cure, DAY, MessageRef, Time, Verdict};

/// A bot gets one cure this often in a day. The need for more pages.
const MOST_A_DAY: usize = 3;
/// For how long a try is remembered, and how many are at most.
const LATELY: Duration = DAY.saturating_mul(7);
const MOST_TRIES: usize = 32;

/// What has been tried for one bot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ladder {
    pub attempt: Option<Box<Attempt>>,
    /// Oldest first. Those that people asked for are left out.
    tries: Vec<Try>,
    /// The cures that it has been paged for needing again and again.
    recurring: Vec<Cure>,
    /// The work channels that have had a cure, and no sound reply since.
    treated: Vec<ChannelId>,
    /// The mentions that it missed before its rescue, until `after_restart` has passed them on.
    pub missed: Vec<MessageRef>,
    /// The cure that has just brought it back.
    #[serde(skip)]
    cured_by: Option<Cure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Try {
    cure: Cure,
    at: Time,
    result: Verdict,
    in_incident: bool,
}

impl Ladder {
    fn remember(&mut self, latest: Try) {
        if self.today(latest.cure, latest.at) == 0 {
            self.recurring.retain(|cure| *cure != latest.cure);
        }
        self.tries.retain(|it| latest.at.since(it.at) < LATELY);
        self.tries.push(latest);
        self.tries.drain(..self.tries.len().saturating_sub(MOST_TRIES));
    }

    fn today(&self, cure: Cure, now: Time) -> usize {
        self.tries.iter().filter(|it| it.cure == cure && now.since(it.at) < DAY).count()
    }

    fn is_used_up(&self, cure: Cure, now: Time) -> bool {
        self.today(cure, now) >= MOST_A_DAY
    }

    /// Whether it is news that `cure` is needed again and again.
    fn note_recurring(&mut self, cure: Cure) -> bool {
        let is_news = !self.recurring.contains(&cure);
        self.recurring.extend(is_news.then_some(cure));
        is_news
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.tries.iter_mut().map(|it| &mut it.at));
        self.attempt.iter_mut().for_each(|attempt| attempt.shift(jump));
    }
}
