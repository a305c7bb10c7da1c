//! What stays of a text when its numbers, times and ids are taken out.
//!
//! A model words each reply anew. A framework fills in a template, so its replies share a shape,
//! whatever their language and however they are reworded in the next release.

use serde::{Deserialize, Serialize};

use super::ids::ChannelId;

/// A hash, so that it can be stored though the text may not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Shape(u64);

impl Shape {
    pub fn of(text: &str) -> Self {
        let mut follows_an_amount = false;
        let is_gap = |c: char| c.is_whitespace() || !c.is_ascii() && !c.is_alphanumeric();
        let fixed = text.split(is_gap).filter(|chunk| chunk.contains(char::is_alphanumeric));
        let fixed = fixed.filter(|chunk| {
            // Scripts without spaces have a whole sentence in one chunk, and it loses only its digits.
            let is_value = chunk.is_ascii() && is_value(chunk);
            let is_unit = follows_an_amount && chunk.chars().count() <= LONGEST_UNIT;
            follows_an_amount = is_amount(chunk);
            !is_value && !is_unit
        });
        let letters = fixed.flat_map(str::chars).filter(|c| c.is_alphabetic());
        Self::hash(letters.flat_map(char::to_lowercase))
    }

    /// Of a channel and the first `words` of a post there, which a feed's posts have in common.
    pub fn of_opening(channel: ChannelId, text: &str, words: usize) -> Self {
        let opening = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        let Self(opening) = Self::of(&opening.take(words).collect::<Vec<_>>().join(" "));
        Self(opening ^ channel.0)
    }

    /// Of the very text, its numbers included.
    pub fn exactly(text: &str) -> Self {
        Self::hash(text.chars())
    }

    /// FNV-1a, since a stored hash must not change with the compiler.
    fn hash(letters: impl Iterator<Item = char>) -> Self {
        let step = |hash: u64, letter| (hash ^ u64::from(letter)).wrapping_mul(0x100_0000_01b3);
        Self(letters.fold(0xcbf2_9ce4_8422_2325, step))
    }
}

/// The word after a number changes with it: `1 minute`, `2 minutes`, `1 hour`.
const LONGEST_UNIT: usize = 10;

/// A number, a time, or an id, which may by chance be all letters.
fn is_value(chunk: &str) -> bool {
    let word = chunk.trim_matches(|c: char| !c.is_alphanumeric());
    word.contains(|c: char| c.is_ascii_digit())
        || word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A number that is too short for an id, or a time of day.
fn is_amount(chunk: &str) -> bool {
    let mut parts = chunk.trim_start_matches(['(', '[', '~', '*']).split([':', '.', ',']);
    parts.all(|part| (1..4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_keeps_its_shape_whatever_is_filled_in() {
        for (one, other) in [
            ("⌛ On it, 7 min so far", "⏳ On it, 1 hour so far"),
            ("Oops: ModuleNotFoundError (ref 81f3)", "Oops: ModuleNotFoundError (ref beef)"),
            ("<@123> Pondering.", "<@456> pondering..."),
            ("Resets at 3:05 pm", "Resets at 11:00 am"),
            ("Работаю уже 1 минуту", "Работаю уже 5 минут"),
            ("处理中，已用时7分钟", "处理中，已用时12分钟"),
            ("▓▓░░ 50% req_01Xk9", "▓▓▓░ 75% req_7hQ2b"),
        ] {
            assert_eq!(Shape::of(one), Shape::of(other), "{one}");
        }
    }

    #[test]
    fn other_words_are_another_shape() {
        for (one, other) in [
            ("I am fine, thanks.", "I am well, thanks."),
            ("<@123> Sure.", "<@123> Nope."),
            ("我很好", "我不明白"),
            ("Step 1 done, tests pass", "Step 2 done, tests fail"),
        ] {
            assert_ne!(Shape::of(one), Shape::of(other), "{one}");
        }
    }

    #[test]
    fn a_stored_shape_means_the_same_in_every_release() {
        assert_eq!(Shape::of("A"), Shape(0xaf63_dc4c_8601_ec8c));
    }
}
