//! Text that must reach no log, error, message or store.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::core::UserId;

const SHORTEST_TOKEN: usize = 50;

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

/// A Discord token begins with its account's id, in base64.
pub fn owner(token: &str) -> Option<UserId> {
    let (first, _) = token.split_once('.')?;
    let digits = BASE64_STANDARD_NO_PAD.decode(first.trim_end_matches('=')).ok()?;
    str::from_utf8(&digits).ok()?.parse().ok().map(UserId)
}

/// The accounts of all the tokens in `text`.
pub fn token_owners(text: &str) -> Vec<UserId> {
    words(text).filter(|word| word.len() >= SHORTEST_TOKEN).filter_map(owner).collect()
}

/// Whether `text` holds something with the shape of a token.
pub fn may_hold_token(text: &str) -> bool {
    words(text).any(|word| {
        owner(word).is_some() || word.len() >= SHORTEST_TOKEN && word.split('.').count() == 3
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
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
