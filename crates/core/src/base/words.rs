//! Small helpers for the sentences that people read.

use std::fmt::Display;

/// Declares an enum whose variants each have one fixed word: in files, JSON, the store and text.
#[macro_export]
macro_rules! worded {
    ($(#[$doc:meta])* $name:ident { $($(#[$vdoc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize,
        )]
        pub enum $name {
            $($(#[$vdoc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.word() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
pub use worded;

/// `text` with a capital. Only for our own phrases: a bot's name keeps its case.
pub fn capital(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// `1 probe`, `3 probes`, `2 misses`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// `ceo`, `ceo and ops`, `ceo, ops, docs and 7 more`: at most `most` are named.
pub fn list(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 => named.pop().unwrap_or_default(),
        rest => format!("{rest} more"),
    };
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

/// Text from outside as one line of at most `most` characters, without control characters or the
/// marks that reorder what a screen shows.
pub fn excerpt(text: &str, most: usize) -> String {
    let is_gap = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let words = text.split(is_gap).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(most).collect();
    if chars.next().is_some() {
        // It is cut at a word, unless that would lose much of it.
        let is_in_a_word = line.pop() != Some(' ');
        if let Some(gap) = line.rfind(' ').filter(|gap| is_in_a_word && *gap >= line.len() * 3 / 4)
        {
            line.truncate(gap);
        }
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_names_a_few_and_counts_the_rest() {
        assert_eq!(list(["a"], 3), "a");
        assert_eq!(list(["a", "b", "c"], 3), "a, b and c");
        assert_eq!(list(["a", "b", "c", "d", "e"], 3), "a, b, c and 2 more");
    }

    #[test]
    fn an_excerpt_is_one_short_line_that_cannot_steer_a_terminal() {
        assert_eq!(excerpt(" a\x1b[2J\r\n b\u{202e}c ", 20), "a [2J b c");
        assert_eq!(excerpt("ééééé", 4), "ééé…");
    }
}
