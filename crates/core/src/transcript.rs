//! The latest that a bot has written, in order, however the gateway repeats or reorders it.

use super::challenge::Words;
use super::{ChannelId, Message, MessageId, Said, Time};

/// The most messages that are kept. The oldest give way.
const MOST_KEPT: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Transcript(Vec<Heard>);

#[derive(Debug)]
pub(crate) struct Heard {
    pub id: MessageId,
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
            id: message.id,
            channel: message.channel,
            written: message.written(),
            words,
            text: message.text.clone(),
            has_media: message.has_media,
            is_deleted: false,
        };
        match self.0.binary_search_by_key(&message.id, |earlier| earlier.id) {
            Ok(at) if self.0[at].written <= heard.written && !self.0[at].is_deleted => {
                self.0[at] = heard
            }
            Ok(_) => {}
            Err(at) => self.0.insert(at, heard),
        }
        if self.0.len() > MOST_KEPT {
            self.0.remove(0);
        }
    }

    pub fn delete(&mut self, message: MessageId) {
        if let Some(heard) = self.0.iter_mut().find(|heard| heard.id == message) {
            heard.is_deleted = true;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Heard> {
        self.0.iter()
    }

    /// Whether `channel` is a thread on one of these messages.
    pub fn opened(&self, channel: ChannelId) -> bool {
        self.iter().any(|heard| heard.id.thread() == channel)
    }

    /// What an answer in `channel` may be made of: the speech there from after `probe`, up to `last`.
    pub fn pieces(&self, channel: ChannelId, probe: MessageId, last: MessageId) -> Vec<&str> {
        let here = self.iter().filter(|heard| heard.channel == channel && !heard.is_deleted);
        here.filter(|heard| heard.words == Words::Speech && probe < heard.id && heard.id <= last)
            .map(|heard| heard.text.unmasked())
            .collect()
    }
}
