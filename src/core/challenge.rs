//! What a probe asks, and what a bot's words amount to.

use super::{BotSettings, ErrorClass, UserId};

/// No I, L, O, 0 or 1, which fonts and models confuse, and no vowels, which would spell words.
const LETTERS: &[u8] = b"BCDFGHJKMNPQRSTVWXZ";
const DIGITS: &[u8] = b"23456789";

/// A code such as `K7Q-4XD`. It is sent with its dash and due back without, so no echo holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Code([u8; 6]);

impl Code {
    pub fn fresh(rng: &mut fastrand::Rng) -> Self {
        let shape = [LETTERS, DIGITS, LETTERS, DIGITS, LETTERS, LETTERS];
        Self(shape.map(|signs| signs[rng.usize(..signs.len())]))
    }

    fn dashed(self) -> String {
        let (front, back) = self.0.split_at(3);
        [front, b"-", back].concat().into_iter().map(char::from).collect()
    }

    /// In any letter case, and whatever markdown is in or around it.
    pub fn is_in(self, text: &str) -> bool {
        let plain: Vec<u8> = text.bytes().filter(|byte| !b"*_~`|\\".contains(byte)).collect();
        plain.windows(self.0.len()).any(|window| window.eq_ignore_ascii_case(&self.0))
    }
}

/// What one message is, apart from any probe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Words {
    Error(ErrorClass),
    /// A framework's own notice or placeholder.
    Notice,
    Speech,
}

/// `text` with the mention at `{mention}`, or else in front.
pub(super) fn addressed(text: &str, bot: UserId) -> String {
    if text.contains("{mention}") {
        text.replace("{mention}", &format!("<@{bot}>"))
    } else {
        format!("<@{bot}> {text}")
    }
}

impl BotSettings {
    pub(super) fn asks_for_code(&self) -> bool {
        !self.passive && self.message.contains("{code}")
    }

    pub(super) fn probe_text(&self, code: Option<Code>) -> String {
        let code = code.map(Code::dashed).unwrap_or_default();
        addressed(&self.message.replace("{code}", &code), self.user)
    }

    /// Notices come first: one may name the error that the framework is about to get over.
    pub(super) fn read(&self, text: &str) -> Words {
        if self.patterns.iter().any(|patterns| patterns.notices.is_match(text)) {
            return Words::Notice;
        }
        let errors = self.patterns.iter().flat_map(|patterns| &patterns.errors);
        let classes = errors.filter(|(_, set)| set.is_match(text)).map(|(class, _)| *class);
        classes.min_by_key(|class| *class == ErrorClass::Other).map_or(Words::Speech, Words::Error)
    }

    /// Whether `text`, all that the bot has said so far, is the right answer.
    pub(super) fn accepts(&self, code: Option<Code>, text: &str) -> bool {
        let expected = self.expect.as_ref().filter(|_| !self.passive).is_none_or(|expect| {
            // A probe that says "answer pong" matches `expect = "pong"` itself.
            let echo = [&*self.message, &self.probe_text(code)].contains(&text.trim());
            expect.is_match(text) && !echo
        });
        expected && code.is_none_or(|code| code.is_in(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_found_in_any_case_and_markdown_but_never_with_its_dash() {
        let code = Code(*b"K7Q4XD");
        assert_eq!(code.dashed(), "K7Q-4XD");
        for answer in ["K7Q4XD", "Sure! k7q4xd.", "**K7Q**4XD", "```\nK7Q4XD\n```", "é||K7Q4XD||é"]
        {
            assert!(code.is_in(answer), "{answer}");
        }
        for echo in ["K7Q-4XD", "K7Q\\-4XD", "K7Q‑4XD", "K7Q 4XD", "K7Q4X", ""] {
            assert!(!code.is_in(echo), "{echo}");
        }
    }
}
