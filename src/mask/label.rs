//! Finds the secrets that are known by the name before them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::value::{self, Holds};

/// Each form ends where the value begins, and its one group is the name.
const FORMS: [&str; 6] = [
    // Kubernetes and HAR files list a name and a value side by side.
    r#"\bname\\?"?: ?\\?"?([\w.-]+)\\?"?,?\s+\\?"?value\\?"?:[ \t]*"#,
    r#"([A-Za-z_][\w.-]*)(?:\[\w*\])?[\\"'`*\]]*(?: (?:provided|given|used|value|is))?[ \t]*(?:=>|:=|[=:]|%3[Dd])(?:\*\*)?[ \t]*"#,
    // A name may say whose secret it is: `key for openai:`, `key (openai):`.
    r#"(?i)([\w.-]*(?:key|token|secret|password|passphrase|credential)s?)[`*]* (?:(?:for|of)(?: [\w.@/'"`*-]+){1,3}|\([\w .@/-]{1,40}\)\**)(?::\**[ \t]+| ?=[ \t]*)"#,
    r"\B--?([A-Za-z][\w-]*)[ \t]+",
    r"<([A-Za-z][\w.-]*)>",
    // Python shows a header as a pair.
    r#"\(b?['"]([\w-]+)['"],[ \t]*"#,
];

/// A name holds a secret if one of its words ends in one of these, or is one of the next.
const ENDINGS: &str = "token secret password passwd passphrase credential signature apikey \
    accesskey privatekey secretkey authkey";
const WORDS: &str = "key pass pwd pw auth cred sig dsn jwt psk pat otp bearer";
/// All the rest of such a header's line is secret.
const HEADERS: &str = "authorization cookie";
/// A name that ends in one of these only tells about a secret, as `token_limit` and `KeyError` do.
const ABOUT: &str = "error exception warning count limit usage used budget remaining reset detail \
    length size type kind mode method provider source profile scope status state file path dir \
    name url env ttl at in expiry expire expired failed failure invalid missing required found \
    enabled min minute day js mjs cjs ts py rs go rb java";

static PATTERNS: LazyLock<[Regex; FORMS.len()]> = LazyLock::new(|| FORMS.map(pattern));

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    for pattern in PATTERNS.iter() {
        let mut from = 0;
        while let Some(found) = pattern.captures_at(text, from) {
            let label = found.get_match().range();
            from = label.end;
            if let Some(holds) = holds(&found[1])
                && let Some(secret) = value::after(text, label, holds)
            {
                from = secret.end;
                secrets.push(secret);
            }
        }
    }
    secrets
}

/// `None` if the name is not a secret's.
pub(super) fn holds(name: &str) -> Option<Holds> {
    let words = words(name);
    let singulars: Vec<_> = words.iter().map(|it| it.strip_suffix('s').unwrap_or(it)).collect();
    let is_among = |list: &str, at: usize| {
        list.split(' ').any(|listed| listed == words[at] || listed == singulars[at])
    };
    let last = words.len().checked_sub(1)?;
    if words.ends_with(&["webhook".into(), "url".into()]) {
        return Some(Holds::One);
    }
    if is_among(ABOUT, last) {
        return None;
    }
    if is_among(HEADERS, last) {
        return Some(Holds::Header);
    }
    let secret = (0..words.len()).rfind(|at| {
        is_among(WORDS, *at) || ENDINGS.split(' ').any(|ending| singulars[*at].ends_with(ending))
    })?;
    Some(match words[secret].as_str() {
        "token" if words[0] == "max" => Holds::CountOrList,
        word if word.ends_with("tokens") => Holds::CountOrList,
        word if word.ends_with('s') && word != "pass" => Holds::List,
        word if word.contains("pass") => Holds::Password,
        _ => Holds::One,
    })
}

/// `xApiKey`, `X-API-KEY` and `x_api_key2` are all `x`, `api` and `key`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for sign in name.chars() {
        if before.is_ascii_lowercase() && sign.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if sign.is_ascii_alphabetic() { sign.to_ascii_lowercase() } else { ' ' });
        before = sign;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
