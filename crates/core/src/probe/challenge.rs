//! What a probe asks, and what a bot's words amount to.

use super::error_words::{error_in, obstacle_in};
use super::form::REFUSAL;
use crate::edge::{BotSettings, ErrorClass};

/// No I, L, O, 0 or 1, which fonts and models confuse, and no vowels, which would spell words.
const LETTERS: &[u8] = b"BCDFGHJKMNPQRSTVWXZ";
const DIGITS: &[u8] = b"23456789";
const SHAPE: [&[u8]; 6] = [LETTERS, DIGITS, LETTERS, DIGITS, LETTERS, LETTERS];

/// A code such as `K7Q-4XD`. It is sent with its dash and due back without, so no echo holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Code([u8; 6]);

impl Code {
    pub fn fresh(rng: &mut fastrand::Rng) -> Self {
        Self(SHAPE.map(|signs| signs[rng.usize(..signs.len())]))
    }

    /// Matches each code as it is sent, and nothing else.
    pub fn pattern() -> String {
        let classes = SHAPE.map(|signs| format!("[{}]", String::from_utf8_lossy(signs)));
        format!("{}-{}", classes[..3].concat(), classes[3..].concat())
    }

    fn dashed(self) -> String {
        let (front, back) = self.0.split_at(3);
        [front, b"-", back].concat().into_iter().map(char::from).collect()
    }

    /// In any letter case, and whatever markdown is in or around it.
    pub fn is_in(self, text: &str) -> bool {
        holds(text, &self.0)
    }

    /// With its dash or not, and with nothing beside it but mentions and punctuation.
    fn is_all_of(self, text: &str) -> bool {
        signs(text).eq(self.0)
    }
}

fn holds(text: &str, part: &[u8]) -> bool {
    let plain: Vec<u8> = text.bytes().filter(|byte| !b"*_~`|\\".contains(byte)).collect();
    plain.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
}

/// One run of signs with a digit in it, other than a status such as `500`.
fn is_like_a_code(text: &str) -> bool {
    text.bytes().all(|sign| sign.is_ascii_alphanumeric() || b"-_".contains(&sign))
        && text.bytes().any(|sign| sign.is_ascii_digit())
        && !matches!(text.parse(), Ok(100..600_u16))
}

/// The letters and digits of `text` in upper case, apart from each name that follows an `@`.
fn signs(text: &str) -> impl Iterator<Item = u8> {
    let is_of_a_name = |sign: char| sign.is_alphanumeric() || "_!&".contains(sign);
    let parts = text.split('@').enumerate();
    let parts = parts
        .map(move |(at, part)| if at > 0 { part.trim_start_matches(is_of_a_name) } else { part });
    let signs = parts.flat_map(str::chars).filter(|sign| sign.is_alphanumeric());
    signs.map(|sign| u8::try_from(sign.to_ascii_uppercase()).unwrap_or_default())
}

/// What one message is, apart from any probe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Words {
    Error(ErrorClass),
    /// A framework's own notice or placeholder.
    Notice,
    Speech,
}

impl Words {
    /// The class of the error that `text`, which these are, is or looks like.
    pub fn error(self, text: &str) -> Option<ErrorClass> {
        match self {
            Self::Error(class) => Some(class),
            Self::Notice => None,
            Self::Speech => error_in(text),
        }
    }
}

/// `text` with the mention at `{mention}`, or else in front.
pub(crate) fn addressed(text: &str, mention: &str) -> String {
    if text.contains("{mention}") {
        text.replace("{mention}", mention)
    } else {
        format!("{mention} {text}")
    }
}

impl BotSettings {
    pub(crate) fn asks_for_code(&self) -> bool {
        !self.passive && self.message.contains("{code}")
    }

    pub(crate) fn probe_text(&self, code: Option<Code>) -> String {
        let code = code.map(Code::dashed).unwrap_or_default();
        addressed(&self.message.replace("{code}", &code), &self.mention)
    }

    /// Notices come first: one may name the error that the framework is about to get over.
    pub(crate) fn read(&self, text: &str) -> Words {
        if text == REFUSAL {
            return Words::Error(ErrorClass::Other);
        }
        if self.patterns.iter().any(|patterns| patterns.notices.is_match(text)) {
            return Words::Notice;
        }
        let errors = self.patterns.iter().flat_map(|patterns| &patterns.errors);
        let classes = errors.filter(|(_, set)| set.is_match(text)).map(|(class, _)| *class);
        classes.min_by_key(|class| *class == ErrorClass::Other).map_or(Words::Speech, Words::Error)
    }

    /// Whether its preset or its file lists `text` as an error.
    pub(crate) fn knows_as_error(&self, text: &str) -> bool {
        matches!(self.read(text), Words::Error(_))
    }

    /// The class of a text that is known to be an error's.
    pub(crate) fn error_class(&self, text: &str) -> Option<ErrorClass> {
        match self.read(text) {
            Words::Error(class) if class != ErrorClass::Other => Some(class),
            _ => obstacle_in(text),
        }
    }

    /// Whether any reply will do, as for a bot without a model.
    pub(crate) fn takes_any_reply(&self) -> bool {
        !self.passive && !self.asks_for_code() && self.expect.is_none()
    }

    /// Whether `pieces`, all that the bot has said in one place, are the right answer.
    pub(crate) fn accepts(&self, code: Option<Code>, pieces: &[&str]) -> bool {
        let Some(last) = pieces.last() else { return false };
        let is_expected = |text: &str| {
            self.expect.as_ref().filter(|_| !self.passive).is_none_or(|expect| {
                // A probe that says "answer pong" matches `expect = "pong"` itself.
                let echo = [&*self.message, &self.probe_text(code)].contains(&text.trim());
                expect.is_match(text) && !echo
            })
        };
        let is_right = |text: &str| code.is_none_or(|code| code.is_in(text)) && is_expected(text);
        // Small models keep the dash. They have still picked the code out of the probe.
        let is_bare = |text: &str| {
            code.is_some_and(|it| it.is_all_of(text) && !it.is_all_of(&self.probe_text(code)))
        };
        is_right(last) || is_right(&pieces.join("\n")) || {
            let whole = pieces.concat();
            is_right(&whole) || is_bare(&whole) && is_expected(&whole)
        }
    }

    /// Whether `text` holds the probe, or for a model four of its words in a row, half of its code,
    /// or a garbled code.
    pub(crate) fn is_drawn_on(&self, code: Option<Code>, text: &str) -> bool {
        let Some(Code(code)) = code else {
            return text.contains(self.message.replace("{mention}", "").trim());
        };
        let words = Vec::from_iter(self.message.split_whitespace());
        is_like_a_code(text.trim())
            || code.chunks(3).any(|half| holds(text, half))
            || words.windows(4).any(|run| text.contains(&run.join(" ")))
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
