//! What a supervisor's name stood for while its bot was answering.
//!
//! A name can pass to something else, as a pane's number does when its neighbour closes. So the core
//! keeps a pin for each service, and each look says how the name stands to that pin.

use serde::{Deserialize, Serialize};

use crate::bot::Bot;
use crate::context::Context;
use crate::pages::{Page, Trouble};
use crate::service::{Service, ServiceMemory, memory_key};
use crate::{Alert, AlertKind, Core, Purpose, Saved, ServiceName, Time};

/// Only the supervisor that made it can read it. It is stored, so it holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin(pub String);

/// How a service's name stands to its pin.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Recognition {
    /// The look has nothing to say of it, and the pin stays as it is.
    #[default]
    Unchanged,
    /// It is still the bot, and this is its pin from now on.
    Known(Pin),
    /// It may be restarted. This becomes its pin once the bot answers.
    Candidate(Pin),
    /// A restart might end something else. `candidate` becomes its pin once the bot answers.
    Doubtful {
        /// A clause, such as "its pane has closed, and the name now means another".
        why: String,
        candidate: Option<Pin>,
    },
}

impl Recognition {
    pub fn doubt(&self) -> Option<&str> {
        match self {
            Self::Doubtful { why, .. } => Some(why),
            _ => None,
        }
    }

    pub fn candidate(&self) -> Option<&Pin> {
        match self {
            Self::Candidate(pin) => Some(pin),
            Self::Doubtful { candidate, .. } => candidate.as_ref(),
            Self::Unchanged | Self::Known(_) => None,
        }
    }
}

/// A pin does not follow a rename: whoever gives `[restart]` another name means another thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pinned {
    name: ServiceName,
    pin: Pin,
}

impl ServiceMemory {
    fn pin_of(&self, name: &ServiceName) -> Option<&Pin> {
        self.pinned.as_ref().filter(|pinned| pinned.name == *name).map(|pinned| &pinned.pin)
    }
}

impl Core {
    /// What to hand the service's supervisor with each look, cure and restart.
    pub fn pin(&self, name: &ServiceName) -> Option<&Pin> {
        self.fleet.services.iter().find(|service| service.name() == name)?.memory.pin_of(name)
    }
}

impl Saved {
    pub fn pin(&self, name: &ServiceName) -> Option<Pin> {
        self.recall::<ServiceMemory>(&memory_key(name)).pin_of(name).cloned()
    }
}

impl Service {
    /// Takes in what the look that was `asked` for then has found.
    pub(crate) fn recognise(&mut self, found: Recognition, asked: Time, cx: &mut Context) {
        let before = std::mem::replace(&mut self.supervision.recognition, found.clone());
        let is_new = found.candidate().is_some() && found.candidate() != before.candidate();
        if is_new {
            self.supervision.candidate_since = asked;
        }
        if let Recognition::Known(pin) = found {
            self.keep_pin(pin);
        }
        let is_probed =
            self.has_answered_since(asked) || self.bots.iter().any(|bot| bot.open.is_some());
        // Until the bot answers, nothing may be restarted, so that is worth a probe.
        if is_new && self.supervision.recognition.doubt().is_some() && !is_probed {
            for bot in self.bots.iter_mut().filter(|bot| bot.is_proven()) {
                bot.plan.add_sparingly(
                    &bot.settings,
                    cx.now + bot.settings.retry,
                    Purpose::Recheck,
                );
            }
        }
        self.warn_if_unrecognised(cx);
    }

    /// Pins the candidate, if a bot has answered since it was first seen.
    pub(crate) fn follow_answers(&mut self, cx: &mut Context) {
        let Some(candidate) = self.supervision.recognition.candidate() else { return };
        if !self.has_answered_since(self.supervision.candidate_since) {
            return;
        }
        self.keep_pin(candidate.clone());
        // A look in doubt shows nothing of the process.
        if std::mem::take(&mut self.supervision.recognition).doubt().is_some() {
            self.inspected_since(cx.now, cx);
        }
    }

    fn has_answered_since(&self, time: Time) -> bool {
        self.bots.iter().filter_map(Bot::current_answer).any(|answer| answer.at >= time)
    }

    fn keep_pin(&mut self, pin: Pin) {
        if self.memory.pin_of(self.name()) != Some(&pin) {
            self.memory.pinned = Some(Pinned { name: self.name().clone(), pin });
        }
    }

    /// A doubt that no answer can end should not first come out in an outage.
    fn warn_if_unrecognised(&self, cx: &mut Context) {
        let (name, trouble) = (self.name(), Trouble::Unrecognised(self.name().clone()));
        let Recognition::Doubtful { why, candidate: None } = &self.supervision.recognition else {
            return cx.settle(&trouble);
        };
        if self.has_answered_since(self.supervision.state_since + self.policy().timeout) {
            let title = format!("{name} is not known to be the bot");
            let text = format!(
                "Its bots answer, but none would be restarted if it stopped: {why}. \
                 `botcanary doctor` says how to mend that."
            );
            let alert = Alert::new(AlertKind::Unrecognised, title, text).about(self.bot_names());
            cx.page(trouble, Page { topic: format!("notice {name}"), alert });
        }
    }
}
