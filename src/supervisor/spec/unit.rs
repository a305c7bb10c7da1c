//! A systemd unit, and where it runs.

use std::fmt;

use crate::core::words::{excerpt, worded};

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

/// A destination for `ssh`, which cannot be taken for one of its options.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let destination = text.strip_prefix("ssh://").unwrap_or(text);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:[]%".contains(c);
        let plain =
            |part: &str| !part.is_empty() && !part.starts_with('-') && part.chars().all(allowed);
        if text.len() > 300 || !destination.split('@').all(plain) {
            return Err(format!(
                "`{}` is not a host: write `box2`, `ops@box2` or `ssh://ops@box2:2222`, and put \
                 ssh's options in its own config",
                excerpt(text, 80)
            ));
        }
        // ssh would look for a machine called `box2:2222`.
        let scheme = if destination.matches(':').count() == 1 { "ssh://" } else { "" };
        let keeps_scheme = destination.contains('[');
        Ok(Self(if keeps_scheme { text.to_owned() } else { format!("{scheme}{destination}") }))
    }

    pub fn user(&self) -> Option<&str> {
        Some(self.0.trim_start_matches("ssh://").rsplit_once('@')?.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
