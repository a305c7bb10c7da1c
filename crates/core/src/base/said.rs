//! Text from outside, which may hold a secret.

use std::fmt;

use super::words::excerpt;

/// How many characters of it are kept and shown.
const QUOTE_LENGTH: usize = 200;

/// What a bot or a person wrote, together with the mask that it was given where it entered.
///
/// It is judged as it was written, since a right answer may look like a key. It has no `Display`
/// and no `Serialize`, so it reaches a record or a sentence through [`Said::quote`]. The mask runs
/// only then, and costs nothing for the many messages that are never quoted.
#[derive(Clone)]
pub struct Said {
    text: String,
    mask: fn(&str) -> String,
}

impl Said {
    pub fn new(text: String, mask: fn(&str) -> String) -> Self {
        Self { text, mask }
    }

    /// For a text that holds no secret, such as one that a test has made up.
    pub fn harmless(text: &str) -> Self {
        Self::new(text.to_owned(), str::to_owned)
    }

    /// The text as it was written. It is for judging, and no part of it may be kept or shown.
    pub fn unmasked(&self) -> &str {
        &self.text
    }

    /// Its start, as one line. It is masked before it is cut, so that no cut disguises a secret.
    pub fn quote(&self) -> String {
        excerpt(&(self.mask)(&self.text), QUOTE_LENGTH)
    }

    /// Gives a part of this text the same mask.
    pub(crate) fn part(&self, part: &str) -> Self {
        Self::new(part.to_owned(), self.mask)
    }
}

impl PartialEq for Said {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Debug for Said {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.quote().fmt(f)
    }
}
