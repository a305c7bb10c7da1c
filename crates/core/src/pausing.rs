//! The commands `pause` and `resume`. A pause is ended or shortened only by someone who meant to.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bot::{Bot, Pause};
use super::command::unknown;
use super::{BotName, Core, DAY, GuardName, HOUR, Phase, Purpose, Reply, Time, span};

/// How long a pause lasts if nobody says.
pub const USUAL_PAUSE: Duration = HOUR;
/// A pause hides outages, so none is for ever.
pub const LONGEST_PAUSE: Duration = DAY.saturating_mul(90);

/// The bots that a pause or its end is for, as they were named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whom {
    Bot(BotName),
    /// `word` is the group or the pattern that stands for `bots`.
    Several {
        word: String,
        bots: Vec<BotName>,
    },
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseEnd {
    /// After [`USUAL_PAUSE`]. Whoever names no end does not mean to shorten a pause.
    Usual,
    After(Duration),
    At(Time),
}

/// What keeps a bot paused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Name,
    /// The pause of this group or pattern.
    Several(String),
    All,
    Maintenance,
}

impl Whom {
    fn hold(&self) -> Hold {
        match self {
            Self::Bot(_) => Hold::Name,
            Self::Several { word, .. } => Hold::Several(word.clone()),
            Self::All => Hold::All,
        }
    }

    fn includes(&self, name: &BotName) -> bool {
        match self {
            Self::Bot(bot) => bot == name,
            Self::Several { bots, .. } => bots.contains(name),
            Self::All => true,
        }
    }
}

impl Core {
    pub(crate) fn pause(
        &mut self,
        by: &str,
        whom: &Whom,
        end: PauseEnd,
        reason: Option<String>,
    ) -> Result<Reply, String> {
        self.require_known(whom)?;
        let now = self.cx.now;
        let until = match end {
            PauseEnd::Usual => now + USUAL_PAUSE,
            PauseEnd::After(length) => now + length,
            PauseEnd::At(time) => time,
        };
        let length = until.since(now);
        if length.is_zero() || length > LONGEST_PAUSE {
            let longest = span(LONGEST_PAUSE);
            return Err(format!(
                "A pause must end later than now, and lasts {longest} at the most."
            ));
        }
        let what = match &reason {
            Some(reason) => format!("paused for {}: {reason}", span(length)),
            None => format!("paused for {}", span(length)),
        };
        let (hold, pause) = (whom.hold(), Pause { from: now, until, by: by.to_owned(), reason });
        let (mut bots, mut longer, mut shortened) = (Vec::new(), Vec::new(), Vec::new());
        for bot in self.bots_to_change().filter(|bot| whom.includes(bot.name())) {
            if bot.memory.pauses.begin(&hold, pause.clone(), end != PauseEnd::Usual) {
                shortened.push(bot.name().clone());
            }
            if bot.memory.pauses.end_of_all() > Some(until) {
                longer.push(bot.name().clone());
            }
            bot.heed_pause(now);
            bots.push(bot.name().clone());
        }
        self.wake_services_of(&shortened);
        self.note_deed_for(by, whom, &what);
        for names in [&mut bots, &mut longer, &mut shortened] {
            names.sort_unstable();
        }
        Ok(Reply::Paused { bots, until, length, longer, shortened })
    }

    pub(crate) fn resume(&mut self, by: &str, whom: &Whom) -> Result<Reply, String> {
        self.require_known(whom)?;
        let (now, hold) = (self.cx.now, whom.hold());
        let (mut changed, mut bots, mut standing) = (Vec::new(), Vec::new(), Vec::new());
        for bot in self.bots_to_change() {
            let is_named = whom.includes(bot.name());
            // A bot that has left a group since still has that group's pause.
            let is_meant = is_named || hold != Hold::Name;
            let has_ended = is_meant && bot.memory.pauses.end(&hold, now);
            if has_ended {
                changed.push(bot.name().clone());
            }
            match bot.memory.pauses.hold(&bot.settings, now) {
                Some(other) if is_named || has_ended => standing.push((bot.name().clone(), other)),
                None if has_ended => bots.push(bot.name().clone()),
                _ => {}
            }
        }
        self.wake_services_of(&changed);
        self.note_deed_for(by, whom, "resumed");
        bots.sort_unstable();
        standing.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(Reply::Resumed { bots, standing })
    }

    /// A pause of `bots` has ended, or ends sooner. It held their whole services, so their siblings
    /// may have been waiting for its old end too.
    fn wake_services_of(&mut self, bots: &[BotName]) {
        let now = self.cx.now;
        for service in &mut self.fleet.services {
            if !service.bot_names().any(|name| bots.contains(name)) {
                continue;
            }
            for bot in &mut service.touch().bots {
                if bot.pause(now).is_some() {
                    bot.heed_pause(now);
                } else if let Some(incident) =
                    bot.incident_mut().filter(|incident| incident.is_held_by(GuardName::Paused))
                {
                    let reason = "The pause was ended. The next miss decides.";
                    incident.enter(Phase::Watching, reason, None);
                    bot.await_new_miss(now);
                } else if bots.contains(bot.name()) {
                    bot.plan.add(now, Purpose::Recheck);
                }
            }
        }
    }

    fn require_known(&self, whom: &Whom) -> Result<(), String> {
        match whom {
            Whom::Bot(name) if self.fleet.bots().all(|(_, bot)| bot.name() != name) => {
                Err(unknown(name))
            }
            _ => Ok(()),
        }
    }

    fn bots_to_change(&mut self) -> impl Iterator<Item = &mut Bot> {
        self.fleet.services.iter_mut().flat_map(|service| &mut service.touch().bots)
    }

    fn note_deed_for(&mut self, by: &str, whom: &Whom, what: &str) {
        let bots = match whom {
            Whom::Bot(bot) => std::slice::from_ref(bot),
            Whom::Several { bots, .. } => bots,
            Whom::All => return self.note_deed(by, None, what.to_owned()),
        };
        for bot in bots {
            self.note_deed(by, Some(bot.clone()), what.to_owned());
        }
    }
}
