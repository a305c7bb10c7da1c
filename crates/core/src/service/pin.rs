//! Keeps a service's pin, and moves it only when one of its bots has answered.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Service, StoredService};
use crate::base::{Instant, ServiceName, UserId};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Pin, ProcessState, Recognition};
use crate::page::ServiceTrouble;

/// A pin does not follow a rename: whoever gives `[restart]` another name means another thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pinned {
    name: ServiceName,
    pin: Pin,
}

impl StoredService {
    pub fn pin_of(&self, name: &ServiceName) -> Option<&Pin> {
        self.pinned.as_ref().filter(|pinned| pinned.name == *name).map(|pinned| &pinned.pin)
    }
}

impl Service {
    /// An answer does not show where it came from, but a token does. Processes that have lost the
    /// bot's token, and hold one that they never had, are another bot, whatever the pin says.
    pub(super) fn unless_a_stranger(
        &mut self,
        found: Recognition,
        accounts: BTreeSet<UserId>,
    ) -> Recognition {
        let has_ours = |all: &BTreeSet<_>| {
            self.bots.iter().filter_map(|it| it.settings().account).any(|it| all.contains(&it))
        };
        if has_ours(&accounts) {
            if self.stored.accounts != accounts {
                self.stored.accounts = accounts;
            }
        } else if has_ours(&self.stored.accounts) && !accounts.is_subset(&self.stored.accounts) {
            self.stored.pinned = None;
            let why = "what runs there now holds another bot's token".to_owned();
            return Recognition::Doubtful { why, candidate: None };
        }
        found
    }

    /// Why a restart might end something else than the bot, or start a second copy of it.
    pub fn doubt(&self) -> Option<&str> {
        let (since, state) = (self.supervision.state_since, self.supervision.state());
        let has_stayed_down = state
            .is_some_and(|it| !matches!(it, ProcessState::Running | ProcessState::Changing))
            && self.stored.starts.latest() <= Some(since);
        let mut answers = self.bots.iter().filter_map(Bot::answer);
        if has_stayed_down && answers.any(|answer| answer.sent_at > since) {
            return Some(
                "the bot has answered while that was not running, so it runs somewhere else",
            );
        }
        self.supervision.recognition.doubt()
    }

    /// Takes in what the look that was `asked` for then has found.
    pub(super) fn recognise(&mut self, found: Recognition, asked: Instant, canary: &mut Canary) {
        let before = std::mem::replace(&mut self.supervision.recognition, found.clone());
        let is_new = found.candidate().is_some() && found.candidate() != before.candidate();
        if is_new {
            self.supervision.candidate_since = asked;
        }
        if let Recognition::Known(pin) = found {
            self.keep_pin(pin);
        }
        let is_probed =
            self.has_answered_since(asked) || self.bots.iter().any(|bot| bot.open().is_some());
        // Until the bot answers, nothing may be restarted, so that is worth a probe.
        if is_new && self.supervision.recognition.doubt().is_some() && !is_probed {
            for bot in self.bots.iter_mut().filter(|bot| bot.is_proven()) {
                bot.recheck(canary.now() + bot.settings().retry);
            }
        }
        self.warn_if_unrecognised(canary);
    }

    /// Pins the candidate, if a bot has answered since it was first seen.
    pub(super) fn follow_answers(&mut self, canary: &mut Canary) {
        let Some(candidate) = self.supervision.recognition.candidate() else { return };
        if !self.has_answered_since(self.supervision.candidate_since) {
            return;
        }
        self.keep_pin(candidate.clone());
        // A look in doubt shows nothing of the process.
        if std::mem::take(&mut self.supervision.recognition).doubt().is_some() {
            self.inspected_since(canary.now(), canary);
        }
    }

    fn has_answered_since(&self, time: Instant) -> bool {
        self.bots.iter().filter_map(Bot::current_answer).any(|answer| answer.at >= time)
    }

    fn keep_pin(&mut self, pin: Pin) {
        if self.stored.pin_of(self.name()) != Some(&pin) {
            self.stored.pinned = Some(Pinned { name: self.name().clone(), pin });
        }
    }

    /// A doubt that no answer can end should not first come out in an outage.
    fn warn_if_unrecognised(&self, canary: &mut Canary) {
        let trouble = self.trouble(ServiceTrouble::Unrecognised);
        let Recognition::Doubtful { why, candidate: None } = &self.supervision.recognition else {
            return canary.end_trouble(&trouble);
        };
        if self.has_answered_since(self.supervision.state_since + self.policy().timeout) {
            let title = format!("{} is not known to be the bot", self.name());
            let text = format!(
                "Its bots answer, but none would be restarted if it stopped: {why}. \
                 `botcanary doctor` says how to mend that."
            );
            let alert = Alert::new(AlertKind::Unrecognised, title, text).about(self.bot_names());
            canary.page(trouble, self.own_page(alert));
        }
    }
}
