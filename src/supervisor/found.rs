//! A service that runs on this machine, for `init` to offer.

use std::fmt;

use toml::Value;

use super::{KINDS, Kind, UnitName};
use crate::core::UserId;
use crate::core::words::{excerpt, list};

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub(super) key: &'static str,
    /// The value of that key. A user's unit starts with `user/`.
    pub name: String,
    pub main: Option<u32>,
    /// Those whose tokens its supervisor hands it.
    pub bots: Vec<UserId>,
}

impl Found {
    pub(super) fn new(kind: &Kind, name: String, main: Option<u32>) -> Self {
        Self { key: kind.key, name, main, bots: Vec::new() }
    }

    /// As a person names one: `docker=ceo`, or a unit alone.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (key, name) = text.split_once('=').unwrap_or(("systemd", text));
        // The values of the others may be secrets, and are no single name.
        let named = || KINDS.iter().map(|(kind, _)| kind).filter(|it| it.public.contains(&it.key));
        let kind = named().find(|kind| kind.key == key).ok_or_else(|| {
            format!("`{}` is not among {}", excerpt(key, 40), list(named().map(|it| it.key), 9))
        })?;
        let name = match (key, name.strip_prefix("user/")) {
            ("systemd", Some(unit)) => format!("user/{}", UnitName::parse(unit)?),
            ("systemd", None) => UnitName::parse(name)?.to_string(),
            _ => name.to_owned(),
        };
        Ok(Self::new(kind, name, None))
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.key, &self.name) == (other.key, &other.name)
    }

    /// What goes below `[restart]`.
    pub fn lines(&self) -> String {
        match self.name.strip_prefix("user/").filter(|_| self.key == "systemd") {
            Some(unit) => format!("systemd = {}\nuser = true\n", Value::from(unit)),
            None => format!("{} = {}\n", self.key, Value::from(self.name.as_str())),
        }
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}={}", self.key, excerpt(&self.name, 80)))
    }
}
