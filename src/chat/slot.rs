//! A message that is edited in place, and posted anew when the platform will not have that.

use serde::{Deserialize, Serialize};

use super::Parts;
use super::desk::{Error, Fate};
use super::outgoing::{Outgoing, fingerprint};
use crate::core::MessageRef;
use crate::telegram::Priority;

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

    /// `priority` is that of an edit.
    pub async fn show(
        &mut self,
        parts: &Parts,
        draft: &Outgoing,
        priority: Priority,
    ) -> Result<Shown, Error> {
        let (desk, channel) = (&parts.desk, parts.channel());
        let mut outdated = self.at;
        if let Some(at) = self.at.filter(|at| at.channel == channel) {
            let Err(error) = desk.edit(at, draft, priority).await else { return Ok(Shown::Edited) };
            match error.fate() {
                Fate::Gone => outdated = None,
                Fate::Aged | Fate::Frozen => {}
                Fate::Passing | Fate::Malformed | Fate::Refused => return Err(error),
            }
        }
        let is_first_try = std::mem::take(&mut self.untried);
        let at = desk.post(channel, (draft, &self.nonce), Priority::Normal).await?;
        (self.at, self.nonce) = (Some(at), fingerprint(&at.message.to_string()));
        if let Some(old) = outdated
            && let Err(error) = desk.delete(old).await
        {
            tracing::debug!(%error, "cannot delete the message that this one replaces");
        }
        // Under a nonce that it has seen, Discord hands back the message with its older text.
        if !is_first_try && desk.knows_nonces() {
            desk.edit(at, draft, priority).await?;
        }
        Ok(Shown::Posted(at))
    }

    #[cfg(test)]
    pub fn shown_somewhere() -> Self {
        Self { at: Some(super::samples::message(1)), untried: false, ..Self::new("") }
    }
}
