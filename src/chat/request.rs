//! What a person asks for, by a command or by a button, on any platform.

use std::collections::BTreeMap;

use crate::core::UserId;
use crate::core::words::excerpt;
use crate::mask::mask;

#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub id: UserId,
    pub name: String,
}

impl Account {
    /// How the record names them. A name can be changed or copied, so the id goes with it.
    pub fn signature(&self) -> String {
        format!("{} ({})", excerpt(&self.name, 32), self.id)
    }
}

pub type Options = BTreeMap<String, String>;

/// For the options that a person has typed. A bot's name may look like a secret, so `bot` is masked
/// only once it has proved to be no name.
pub fn masked(mut options: Options) -> Options {
    let values = options.iter_mut().filter(|(name, _)| *name != "bot");
    values.for_each(|(_, value)| *value = mask(value));
    options
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub from: Account,
    pub command: String,
    pub options: Options,
}

impl Request {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(|value| value.trim())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.option(name) == Some("true")
    }
}
