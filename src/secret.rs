//! Text that must reach no log, error, message or store.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::core::UserId;

const SHORTEST_TOKEN: usize = 50;
const SHORTEST_TELEGRAM_SECRET: usize = 30;

/// A token, a webhook URL or a signing key. It has no `Display` and no `Serialize`, and its `Debug`
/// hides it, so the only way out is [`Secret::expose`], which is easy to search for. Should it come
/// back in text from outside, it is masked there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn new(text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        crate::mask::hold(&text);
        Self(text)
    }

    /// The text itself, for the one place that sends it to its owner.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

/// The account that a token of either platform belongs to.
pub fn owner(token: &str) -> Option<UserId> {
    telegram_owner(token).or_else(|| discord_owner(token))
}

/// A Telegram token is its account's number, a colon, and the secret.
pub fn telegram_owner(token: &str) -> Option<UserId> {
    let (digits, rest) = token.split_once(':')?;
    let is_whole = digits.bytes().all(|c| c.is_ascii_digit())
        && !rest.is_empty()
        && rest.chars().all(is_in_a_word);
    digits.parse().ok().filter(|_| is_whole).map(UserId)
}

/// A Discord token begins with its account's id, in base64.
fn discord_owner(token: &str) -> Option<UserId> {
    let (first, _) = token.split_once('.')?;
    let digits = BASE64_STANDARD_NO_PAD.decode(first.trim_end_matches('=')).ok()?;
    str::from_utf8(&digits).ok()?.parse().ok().map(UserId)
}

/// The accounts of all the tokens in `text`.
pub fn token_owners(text: &str) -> Vec<UserId> {
    let long = words(text).filter(|word| word.len() >= SHORTEST_TOKEN);
    long.filter_map(owner).chain(telegram_owners(text)).collect()
}

fn telegram_owners(text: &str) -> impl Iterator<Item = UserId> {
    text.match_indices(':').filter_map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let digits = before.rsplit(|c: char| !c.is_ascii_digit()).next()?;
        let secret = after.split(|c| !is_in_a_word(c)).next()?;
        let is_one = digits.len() >= 6 && secret.len() >= SHORTEST_TELEGRAM_SECRET;
        digits.parse().ok().filter(|_| is_one).map(UserId)
    })
}

fn is_in_a_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_".contains(c)
}

/// Whether `text` holds something with the shape of a token.
pub fn may_hold_token(text: &str) -> bool {
    let is_discords = |word: &str| {
        owner(word).is_some() || word.len() >= SHORTEST_TOKEN && word.split('.').count() == 3
    };
    words(text).any(is_discords) || telegram_owners(text).next().is_some()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_a_word(c) && c != '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_hides_the_text() {
        let secret = Secret::new("hunter2");
        assert_eq!(format!("{:#?}", Some(&secret)), "Some(\n    <secret>,\n)");
        assert_eq!(secret.expose(), "hunter2");
    }
}
