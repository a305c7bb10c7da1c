//! What a person asks for, by a command or by a button, on any platform.

use std::collections::BTreeMap;

use crate::core::UserId;
use crate::core::words::excerpt;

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
