//! A gateway's accounts on one platform, and whose token each has, by its config.

use serde_json::Value;

use super::references::References;
use super::rules::entries;
use crate::core::UserId;
use crate::platform::Platform;
use crate::secret::token_owners;

/// The account that the top level's token makes.
pub(crate) const DEFAULT: &str = "default";

/// Each enabled account, and the number in its token, if that can be read. Blocks.
pub(crate) fn accounts<'a>(
    config: &'a Value,
    platform: Platform,
    references: &References,
) -> Vec<(&'a str, Option<UserId>)> {
    let top = &config["channels"][platform.key()];
    let key = if platform == Platform::Telegram { "botToken" } else { "token" };
    let has_token = |section: &&Value| !section[key].is_null() || !section["tokenFile"].is_null();
    let usual = references.variables.get(platform.token_variable());
    let mut accounts: Vec<_> = entries(&top["accounts"]).collect();
    let has_default = accounts.is_empty() || has_token(&top) || usual.is_some();
    if has_default && accounts.iter().all(|it| it.0 != DEFAULT) {
        accounts.insert(0, (DEFAULT, &Value::Null));
    }
    accounts.retain(|(_, own)| own["enabled"] != false);
    let with_bot = |(name, own): (&'a str, &Value)| {
        let token = match [own, top].into_iter().find(has_token) {
            Some(section) => match section["tokenFile"].as_str() {
                Some(path) => references.file(path),
                None => references.secret(&section[key]),
            },
            None if name == DEFAULT => usual.cloned(),
            None => None,
        };
        (name, token_owners(&token.unwrap_or_default()).first().copied())
    };
    accounts.into_iter().map(with_bot).collect()
}
