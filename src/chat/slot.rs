//! A message that is edited in place, and posted anew when Discord will not have that.

use serde::{Deserialize, Serialize};

use super::Parts;
use super::outgoing::{Outgoing, fingerprint};
use crate::core::MessageRef;
use crate::discord::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// For the next post. It is stored, so that not even a crash doubles the message.
    nonce: String,
    at: Option<MessageRef>,
    /// Only a slot that this run made, and has not tried yet, is sure to have no message out there.
    #[serde(skip)]
    untried: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Edited,
    Posted(MessageRef),
}

impl Slot {
    /// No other message of ours may have the same `subject`.
    pub fn new(subject: impl AsRef<str>) -> Self {
        Self { nonce: fingerprint(subject.as_ref()), at: None, untried: true }
    }

    pub fn is_new(&self) -> bool {
        self.at.is_none()
    }

    pub fn is_untried(&self) -> bool {
        self.untried
    }

    pub async fn show(&mut self, parts: &Parts, draft: &Outgoing) -> Result<Shown, Error> {
        let (rest, channel) = (&parts.rest, parts.channel());
        let mut outdated = self.at;
        if let Some(at) = self.at.filter(|at| at.channel == channel) {
            match rest.edit(channel, at.message, &draft.json()).await {
                Ok(()) => return Ok(Shown::Edited),
                Err(error) if error.code() == Some(Error::UNKNOWN_MESSAGE) => outdated = None,
                Err(error)
                    if matches!(
                        error.code(),
                        Some(Error::TOO_MANY_OLD_EDITS | Error::ARCHIVED)
                    ) => {}
                Err(error) => return Err(error),
            }
        }
        let is_first_try = std::mem::take(&mut self.untried);
        let message = rest.post(channel, &draft.post(&self.nonce)).await?;
        let at = MessageRef { channel, message };
        (self.at, self.nonce) = (Some(at), fingerprint(&message.to_string()));
        if let Some(old) = outdated
            && let Err(error) = rest.delete(old.channel, old.message).await
        {
            tracing::debug!(%error, "cannot delete the message that this one replaces");
        }
        // Under a nonce that it has seen, Discord hands back the message with its older text.
        if !is_first_try {
            rest.edit(channel, message, &draft.json()).await?;
        }
        Ok(Shown::Posted(at))
    }

    #[cfg(test)]
    pub fn shown_somewhere() -> Self {
        Self { at: Some(super::samples::message(1)), untried: false, ..Self::new("") }
    }
}
