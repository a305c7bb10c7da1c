//! What `admit` has changed in a gateway's files, and for whom. It takes the place of a copy of
//! those files, which would hold their secrets: it holds only the values of the keys that were changed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::core::ChannelId;

/// One admitted bot.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::admit) struct Holder {
    pub channel: ChannelId,
    /// `None` stands for any bot that is probed there.
    pub account: Option<String>,
}

impl Holder {
    pub fn may_be(&self, other: &Self) -> bool {
        let accounts = self.account.as_ref().zip(other.account.as_ref());
        self.channel == other.channel && accounts.is_none_or(|(one, other)| one == other)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: Vec<String>,
    pub change: Change,
    #[serde(default)]
    pub care: Care,
    /// The change is taken back when the last of them is.
    pub holders: Vec<Holder>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    /// `was` is the earlier value as it was written.
    Set { was: Option<String>, now: Value },
    /// An item that was added to a list.
    Item(String),
}

/// When a change must stay although nobody holds it, since people have built on it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::admit) enum Care {
    #[default]
    Never,
    /// It is a wildcard, without which the members beside it would shut out all the rest.
    IfBesideOthers,
    /// It is in a list of what is allowed, and an empty one allows everything.
    IfLast,
}

impl Entry {
    pub fn keys(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    pub fn hold(&mut self, holder: &Holder) {
        if !self.holders.iter().any(|it| it.may_be(holder)) {
            self.holders.push(holder.clone());
        }
    }
}
