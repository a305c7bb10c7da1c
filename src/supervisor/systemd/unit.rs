//! A systemd unit, and where it runs.

use std::fmt;

use crate::core::words::{excerpt, worded};
use crate::host::Host;

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub name: UnitName,
    pub scope: Scope,
    pub host: Option<Host>,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scope == Scope::User {
            f.write_str("user unit ")?;
        }
        self.name.fmt(f)?;
        self.host.iter().try_for_each(|host| write!(f, " on {host}"))
    }
}

worded! {
    /// Which systemd runs a unit.
    Scope {
        System = "system",
        /// Our own user's, or the ssh user's.
        User = "user",
    }
}

/// The full name of a service unit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitName(String);

impl UnitName {
    /// Adds `.service` where it is left out, as `systemctl` does.
    pub fn parse(text: &str) -> Result<Self, String> {
        const OTHER_KINDS: &str =
            "automount device mount path scope slice socket swap target timer";
        let (text, shown) = (text.trim(), excerpt(text, 80));
        let stem = text.strip_suffix(".service").unwrap_or(text);
        let kind = text.rsplit_once('.').map(|(_, kind)| kind);
        let allowed = |c: char| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c);
        if OTHER_KINDS.split(' ').any(|other| Some(other) == kind) {
            Err(format!("`{shown}` is not a service: name the .service unit that runs the bot"))
        } else if stem.ends_with('@') {
            Err(format!("`{shown}` is a template: name one instance, with its name after the @"))
        } else if !(1..=247).contains(&stem.len())
            || stem.starts_with(['-', '@'])
            || !stem.chars().all(allowed)
        {
            Err(format!("`{shown}` is not a unit's name: copy it from `systemctl list-units`"))
        } else {
            Ok(Self(format!("{stem}.service")))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UnitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
