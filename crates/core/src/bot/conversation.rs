//! What a bot's replies show of its work channels, which no probe reaches.

use super::Bot;
use crate::base::{ChannelId, Instant, push_bounded};
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind};
use crate::page::BotTrouble;

/// The most channels of one bot that are kept track of.
const MOST_CHANNELS: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Conversations {
    /// Where it has answered a mention by saying that its context is full.
    pub overflowed: Option<ChannelId>,
    /// When it last gave a sound reply in each channel.
    heard: Vec<(ChannelId, Instant)>,
}

impl Bot {
    pub fn overflowed(&self) -> Option<ChannelId> {
        self.conversations.overflowed
    }

    pub fn has_spoken_in(&self, channel: ChannelId, since: Instant) -> bool {
        self.conversations.heard.iter().any(|(it, at)| *it == channel && *at > since)
    }

    /// When it last gave a sound reply in any work channel.
    pub fn last_sound_reply(&self) -> Option<Instant> {
        self.conversations.heard.last().map(|(_, at)| *at)
    }

    /// The channels in which `failures` mentions in a row went unanswered, and when the first came.
    pub fn ignored_channels(&self) -> impl Iterator<Item = (ChannelId, Instant)> {
        self.traffic.ignored_channels(self.settings.failures)
    }

    /// It has written something in a work channel that is neither an error nor a notice.
    pub(super) fn sound_in(&mut self, channel: ChannelId, canary: &mut Canary) {
        self.conversations.overflowed.take_if(|it| *it == channel);
        self.conversations.heard.retain(|(it, _)| *it != channel);
        push_bounded(&mut self.conversations.heard, (channel, canary.now()), MOST_CHANNELS);
        self.forget_treatment(channel, canary);
    }

    /// The conversation in `channel` works again, or is a new one.
    pub fn forget_treatment(&mut self, channel: ChannelId, canary: &mut Canary) {
        if self.stored.ladder.treated.contains(&channel) {
            self.stored.ladder.treated.retain(|it| *it != channel);
        }
        self.traffic.excuse_in(channel);
        canary.end_trouble(&self.trouble(BotTrouble::Conversation(channel)));
    }

    /// The conversation in `channel` gets no other cure until the bot gives a sound reply there.
    pub fn mark_treated(&mut self, channel: ChannelId) {
        self.conversations.overflowed.take_if(|it| *it == channel);
        self.traffic.excuse_in(channel);
        if !self.stored.ladder.treated.contains(&channel) {
            push_bounded(&mut self.stored.ladder.treated, channel, MOST_CHANNELS);
        }
    }

    /// An alert about one of its conversations, with the mentions that wait there.
    pub fn alert_in(
        &self,
        channel: ChannelId,
        kind: AlertKind,
        title: String,
        text: &str,
    ) -> Alert {
        let waiting = self.traffic.unanswered().map(|mention| mention.place);
        let links = waiting.filter(|place| place.channel == channel).collect();
        Alert {
            channel: Some(channel),
            links,
            ..Alert::new(kind, title, text).about([self.name()])
        }
    }
}
