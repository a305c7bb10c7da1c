//! The latest that a bot has written, in order, however the platform repeats or reorders it.

use super::challenge::Words;
use crate::base::{ChannelId, MessageId, Said, Time};
use crate::edge::{Message, Stamp};

/// The most messages that are kept. The oldest give way.
const MOST_KEPT: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Transcript(Vec<Heard>);

#[derive(Debug)]
pub(crate) struct Heard {
    pub stamp: Stamp,
    pub channel: ChannelId,
    pub written: Time,
    pub words: Words,
    pub text: Said,
    pub has_media: bool,
    pub is_deleted: bool,
}

impl Transcript {
    pub fn add(&mut self, message: &Message, words: Words) {
        let heard = Heard {
            stamp: message.stamp(),
            channel: message.channel,
            written: message.written(),
            words,
            text: message.text.clone(),
            has_media: message.has_media,
            is_deleted: false,
        };
        match self.0.binary_search_by_key(&heard.stamp, |earlier| earlier.stamp) {
            Ok(at) if self.0[at].written > heard.written || self.0[at].is_deleted => {}
            Ok(at) => self.0[at] = heard,
            Err(at) => self.0.insert(at, heard),
        }
        if self.0.len() > MOST_KEPT {
            self.0.remove(0);
        }
    }

    /// Returns whether the deleted message was one of these.
    pub fn delete(&mut self, channel: ChannelId, message: MessageId) -> bool {
        let found = self.0.iter_mut().find(|it| it.channel == channel && it.stamp.id == message);
        let Some(heard) = found else { return false };
        heard.is_deleted = true;
        true
    }

    pub fn iter(&self) -> impl Iterator<Item = &Heard> {
        self.0.iter()
    }

    pub fn has(&self, message: MessageId) -> bool {
        self.iter().any(|heard| heard.stamp.id == message)
    }

    /// What an answer in `channel` may be made of: the speech there from after `probe`, up to `last`.
    pub fn pieces(&self, channel: ChannelId, probe: Stamp, last: Stamp) -> Vec<&str> {
        let here = self.iter().filter(|heard| heard.channel == channel && !heard.is_deleted);
        here.filter(|it| it.words == Words::Speech && probe < it.stamp && it.stamp <= last)
            .map(|heard| heard.text.unmasked())
            .collect()
    }
}
