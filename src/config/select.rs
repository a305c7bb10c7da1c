//! Which bots a word stands for, wherever a command takes one.

use regex::RegexBuilder;

use super::limits;
use crate::core::{BotName, Whom};

pub const ALL: &str = "all";

#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    One(BotName),
    /// By a group or a pattern, even if that holds a single bot. Never empty.
    Some(Vec<BotName>),
    All(Vec<BotName>),
}

impl Selection {
    /// A bot's name, else `all`, else a group, else a pattern with `*` and `?`. In any letter case,
    /// since a phone's keyboard starts with a capital. Each of `bots` comes with its groups.
    pub fn of<'a>(
        typed: &str,
        bots: impl Iterator<Item = (&'a BotName, &'a [String])> + Clone,
    ) -> Option<Self> {
        let word = typed.trim().to_lowercase();
        let mut names = bots.clone().map(|(name, _)| name);
        if let Some(name) = names.clone().find(|it| it.as_str().to_lowercase() == word) {
            return Some(Self::One(name.clone()));
        } else if word == ALL {
            return Some(Self::All(names.by_ref().cloned().collect()));
        } else if word.chars().count() > limits::NAME {
            return None;
        }
        let pattern = regex::escape(&word).replace(r"\*", ".*").replace(r"\?", ".");
        let pattern =
            RegexBuilder::new(&format!("^{pattern}$")).case_insensitive(true).build().ok()?;
        let fits =
            bots.filter(|(name, groups)| groups.contains(&word) || pattern.is_match(name.as_str()));
        let names: Vec<_> = fits.map(|(name, _)| name.clone()).collect();
        (!names.is_empty()).then_some(Self::Some(names))
    }

    pub fn bots(&self) -> &[BotName] {
        match self {
            Self::One(bot) => std::slice::from_ref(bot),
            Self::Some(bots) | Self::All(bots) => bots,
        }
    }

    /// For a pause or its end. `typed` is the word that the selection was made of.
    pub fn whom(self, typed: &str) -> Whom {
        match self {
            Self::One(bot) => Whom::Bot(bot),
            Self::Some(bots) => Whom::Several { word: typed.trim().to_lowercase(), bots },
            Self::All(_) => Whom::All,
        }
    }

    /// `None` for all, which takes in those too that are no longer watched.
    pub fn filter(&self) -> Option<Vec<BotName>> {
        (!matches!(self, Self::All(_))).then(|| self.bots().to_vec())
    }
}

/// A group's name fits in a button's id.
pub(super) fn parse_group(name: &str) -> Result<String, String> {
    let name = name.trim().to_lowercase();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name == ALL {
        Err("`all` holds every bot already: leave it out".to_owned())
    } else if (1..=limits::GROUP).contains(&name.len()) && name.chars().all(is_plain) {
        Ok(name)
    } else {
        Err(format!(
            "a group's name has up to {} of a to z, digits, -, _ and dots. Write several as [\"a\", \"b\"]",
            limits::GROUP
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_outranks_all_and_a_group_and_a_pattern_matches_whole_names() {
        let fleet = [("Ops", "night"), ("sup-1", "ops"), ("sup-22", "night"), ("supx1", "x")]
            .map(|(name, group)| (BotName::from(name), vec![group.to_owned()]));
        let chosen = |typed| {
            let chosen =
                Selection::of(typed, fleet.iter().map(|(name, groups)| (name, &groups[..])));
            chosen.map(|it| Vec::from_iter(it.bots().iter().map(BotName::as_str)).join(" "))
        };
        assert_eq!(chosen("ops").unwrap(), "Ops");
        assert_eq!(chosen("Night ").unwrap(), "Ops sup-22");
        assert_eq!(chosen("SUP-*").unwrap(), "sup-1 sup-22");
        assert_eq!(chosen("sup-?").unwrap(), "sup-1");
        assert_eq!(chosen("All").unwrap(), "Ops sup-1 sup-22 supx1");
        assert_eq!([chosen("sup"), chosen("sup.1"), chosen("("), chosen("")], [const { None }; 4]);
    }
}
