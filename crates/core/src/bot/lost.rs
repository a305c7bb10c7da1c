//! The mentions that a bot lost while it was down. Each person learns of that once, when it is back.

use serde::{Deserialize, Serialize};

use super::Bot;
use super::traffic::Waiting;
use crate::base::{Instant, MessageRef, UserId, push_bounded};
use crate::canary::Canary;
use crate::edge::{Action, Message};

/// The most mentions that are kept. The oldest give way.
const MOST_OWED: usize = 25;

/// Unanswered mentions by people whom the bot has answered there before, oldest first. It may be
/// ignoring a stranger on purpose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Owed(Vec<(MessageRef, UserId)>);

impl Owed {
    pub fn add(&mut self, mention: &Waiting) {
        if let Some(person) = mention.person.filter(|_| mention.familiar) {
            self.push((mention.place, person));
        }
    }

    fn push(&mut self, owed: (MessageRef, UserId)) {
        if !self.0.contains(&owed) {
            push_bounded(&mut self.0, owed, MOST_OWED);
        }
    }

    pub fn places(&self) -> impl Iterator<Item = MessageRef> {
        self.0.iter().map(|(place, _)| *place)
    }

    /// What is still owed once the bot has written `message`, if that settles any. A message that
    /// addresses people, or follows a fresh mention by an `asker`, answers only them.
    fn settled_by(&self, message: &Message, asker: Option<UserId>) -> Option<Self> {
        let is_answered = |(place, person): &(MessageRef, UserId)| {
            let is_theirs = message.mentions.contains(person)
                || message.mentions.is_empty() && asker.is_none_or(|asker| asker == *person);
            place.channel == message.channel && is_theirs
                || message.thread_of == Some(place.message)
        };
        let rest = || self.0.iter().copied().filter(|it| !is_answered(it)).collect();
        self.0.iter().any(is_answered).then(|| Self(rest()))
    }
}

impl<'a> FromIterator<&'a Waiting> for Owed {
    fn from_iter<I: IntoIterator<Item = &'a Waiting>>(mentions: I) -> Self {
        let mut owed = Self::default();
        mentions.into_iter().for_each(|mention| owed.add(mention));
        owed
    }
}

/// What people have yet to be told of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Lost {
    owed: Owed,
    /// Since when the bot has been back, and free to catch up.
    free_since: Option<Instant>,
}

impl Lost {
    pub fn extend(&mut self, owed: &Owed) {
        owed.0.iter().for_each(|it| self.owed.push(*it));
        self.free_since = None;
    }
}

impl Bot {
    /// It has written `message` in a work channel, and that is no error.
    pub(super) fn settle_owed(&mut self, message: &Message) {
        let asker = self.traffic.asker(message);
        if let Some(rest) = self.stored.lost.owed.settled_by(message, asker) {
            self.stored.lost.owed = rest;
        }
        if let Some(rest) = self.incident().and_then(|it| it.owed.settled_by(message, asker))
            && let Some(incident) = self.incident_mut()
        {
            incident.owed = rest;
        }
    }

    pub fn has_lost_mentions(&self) -> bool {
        !self.stored.lost.owed.0.is_empty()
    }

    /// Tells each person once, by a reply to the latest mention of theirs. An agent may take up its
    /// backlog by itself, so it first gets one `timeout` in which it is well and not `at_work`.
    pub fn tell_of_lost_mentions(&mut self, at_work: bool, canary: &mut Canary) {
        let is_well = self.current_answer().is_some() && !self.is_failing();
        if !is_well || at_work || canary.loss(&self.settings).is_some() {
            self.stored.lost.free_since = None;
            return;
        }
        let since = *self.stored.lost.free_since.get_or_insert(canary.now());
        if !canary.reached(since + self.settings.timeout) {
            return;
        }
        let Owed(owed) = std::mem::take(&mut self.stored.lost).owed;
        if !self.settings.reply_to_missed || canary.observing().is_some() {
            return;
        }
        for (at, (message, person)) in owed.iter().enumerate() {
            if owed[at + 1..].iter().any(|(_, later)| later == person) {
                continue;
            }
            let what = match owed.iter().filter(|(_, it)| it == person).count() {
                1 => "this".to_owned(),
                2 => "this, or one earlier message of yours".to_owned(),
                all => format!("this, or {} earlier messages of yours", all - 1),
            };
            let text = format!(
                "{} was down, and never answered {what}. It is back now, so please ask again.",
                self.name()
            );
            let link = self.settings.link.name.clone();
            canary.act(Action::TellLost { link, message: *message, text });
        }
    }
}
