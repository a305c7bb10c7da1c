//! Finds the secrets that are known by their look.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::value::is_ordinary;

/// In each, the secret is the one group. `~` stands for anything but a space or a closing quote.
const SHAPES: [&str; 18] = [
    // A private key may have lost its end, or its beginning.
    r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?su:.*?)(?:-----END [A-Z0-9 ]*-----|$))",
    r"((?:[A-Za-z0-9+/=]+\s+)-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----)",
    // These are a URL's password, a token in the place of its user, and curl's form of both.
    r"://[\w.%+-]*:(~+)@",
    r"://([\w.%+-]{16,})@",
    r"\s(?:-u|--user)[ =]['\x22]?[\w.@-]+:(~+)",
    // Whoever has the URL of a webhook can use it.
    r"https?://~*?/(?:webhook(?:s|b2)?|hooks?|interactions)/(~+)",
    r"https?://(?:hooks?\.[\w.-]+|ntfy\.[\w.-]+|hc-ping\.com)/(~+)",
    // Providers give their keys a prefix. Their errors star out the middle, and leave the ends.
    r"\b((?:sk|pk|rk|hf|gsk|xai|pplx|nvapi|whsec|gh[oprsu]|github_pat|glpat|xox[a-z]|xapp)[-_](?:[\w*.\\-]|(?u:[…•])){5,}[\w*])",
    r"\b((?:AKIA|AIza|ya29\.)[\w*.-]{7,}[\w*])",
    r"([\w-]{2,}(?:\*|(?u:•)){3,}[\w-]{2,}|[\w-]{2,}(?:\*|(?u:•)){5,}|(?:\*|(?u:•)){4,}[\w-]{2,})",
    // These are the tokens of Discord and Telegram, a JSON Web Token, and a UUID.
    r"([\w-]{23,28}\.[\w-]{6,7}\.[\w-]{27,})",
    r"(\d{6,12}:[\w-]{30,})",
    r"\b(eyJ[\w-]{8,}\.[\w.-]+)",
    r"\b([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})\b",
    r"\b(?:(?i:bearer)|Basic) ([\w+/=.\x7e-]{8,})",
    // A sentence names a secret without a colon. A password in it may be one word or several.
    r"(?i)\bpass(?:word|phrase) (?:is |was |(?:is |was )?['\x22`])['\x22`]?(~+)",
    r"(?i)\bpass(?:word|phrase) (?:is |was |(?:is |was )?['\x22`])['\x22`]?((?:~*\w )+~+)",
    r"(?i)(?:\b|_|api)(?:key|token|secret|password)s?(?: (?:for|of) [\w.@-]+ (?:is|was)| is| was)?:?\s+['\x22`(]*([a-z_+/=-]*\d[\w+/=-]{2,}[a-z][\w+/=-]+|[a-z][a-z_+/=-]{3,}\d[\w+/=-]*)",
];

static PATTERNS: LazyLock<[Regex; SHAPES.len()]> =
    LazyLock::new(|| SHAPES.map(|shape| pattern(&shape.replace('~', r#"(?u:[^ \t\r\n"'`<>])"#))));
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w+/=.~-]{20,}"));

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let found = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(text));
    let secrets = found.filter_map(|found| found.get(1));
    let secrets =
        secrets.filter(|it| !is_ordinary(it.as_str().split(' ').next().unwrap_or_default()));
    secrets.map(|secret| secret.range()).collect()
}

pub(super) fn find_random(text: &str) -> Vec<Range<usize>> {
    let words = LONG_WORD.find_iter(text);
    words.filter(|word| is_random(word.as_str())).map(|word| word.range()).collect()
}

/// Names and paths seldom change between digits, small letters and capitals. Keys do all the time.
fn is_random(word: &str) -> bool {
    let changes = |text: &str| {
        let is_change = |pair: &&[u8]| match **pair {
            [a, b] if a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() => {
                a.is_ascii_digit() != b.is_ascii_digit()
                    || a.is_ascii_lowercase() && b.is_ascii_uppercase()
            }
            _ => false,
        };
        text.as_bytes().windows(2).filter(is_change).count()
    };
    let is_mixed = |part: &str| {
        part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit()) && changes(part) > 1
    };
    changes(word) >= (word.len() / 6).max(5)
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}
