//! Why a call to Telegram failed. The token is part of each URL, and of no error.

use crate::http;

#[derive(Clone, Debug, PartialEq, thiserror::Error, miette::Diagnostic)]
pub enum Error {
    /// The description is masked, and on one line.
    #[error("Telegram answers {code}: {description}")]
    Refused { code: u16, description: String },
    #[error("Telegram cannot be reached: {0}")]
    Http(#[from] http::Error),
    #[error("Telegram's answer cannot be read: {0}")]
    Odd(String),
    /// Nothing was sent.
    #[error("Telegram's rate limit left no room for the message in time")]
    Crowded,
    /// Nothing was sent.
    #[error("none of the bot's messages is left to reply to, until it next writes in its group")]
    NoAnchor,
}

impl Error {
    /// Whether Telegram refused with these words, in any letter case.
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Refused { description, .. }
            if description.to_lowercase().contains(&words.to_lowercase()))
    }

    /// Whether the same call may work later, with nothing mended.
    pub fn is_passing(&self) -> bool {
        !matches!(self, Self::Refused { code, .. } if (400..500).contains(code) && *code != 429)
    }

    /// Telegram answers 404 to a token that has not even the form of one.
    pub fn is_about_the_token(&self) -> bool {
        matches!(self, Self::Refused { code: 401 | 404, .. })
    }
}
