//! Finds where the value after a secret's name ends, in the notations that logs and errors use.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    One,
    /// It may be several words, and the first of them an ordinary one.
    Password,
    List,
    /// `max_tokens=8192` is a count, and `tokens=a,b` a list.
    CountOrList,
    Header,
}

/// Where one of these follows a name, it tells what is wrong with the secret, and is none itself.
const ORDINARY: &str = "null none nil undefined true false ok unset empty missing required needed \
    expired invalid incorrect wrong revoked rejected denied failed failure error unknown \
    unauthorized forbidden authentication authorization credentials token login refresh no not too \
    cannot could please the an your you this it";
const LONGEST_COUNT: usize = 12;
/// A name further into its line than this heads no block of YAML.
const DEEPEST_COLUMN: usize = 200;

/// A password may have spaces, so it runs to the end of its line, or to the next name with a value.
static PASSWORDS_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[\r\n]|[ \t]+['"]?[A-Za-z_][\w.-]*['"]?(?::\s|=[\w'"/\[{(])"#));

pub(super) fn is_ordinary(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',', ';', ':', '!', ')', '}', ']']);
    word.is_empty() || ORDINARY.split(' ').any(|ordinary| ordinary.eq_ignore_ascii_case(word))
}

/// The secret that follows `label`, which is a name with its separator.
pub(super) fn after(text: &str, label: Range<usize>, holds: Holds) -> Option<Range<usize>> {
    let rest = &text[label.end..];
    let column = column(text, label.start);
    let is_yaml = text[label.clone()].trim_end().ends_with(':');
    let length = if let Some(length) = quoted(rest).or_else(|| bracketed(rest)) {
        // `'a'b` is one word to a shell.
        let is_joined = rest[length..].starts_with(char::is_alphanumeric);
        if is_joined { length + word(&rest[length..]).len() } else { length }
    } else if is_yaml && opens_a_block(rest) {
        return block(text, label.end, column?);
    } else if is_harmless(rest, holds) {
        return None;
    } else if holds == Holds::Header || is_yaml && begins_its_line(text, label.start, column) {
        line(rest).len()
    } else if text[label.clone()].starts_with('<') {
        line(rest).find('<').unwrap_or(line(rest).len())
    } else if holds == Holds::Password && !is_argument(text, label.start) {
        PASSWORDS_END.find(rest).map_or(rest.len(), |end| end.start())
    } else if matches!(holds, Holds::One | Holds::Password) {
        word(rest).len()
    } else {
        list(rest)
    };
    Some(label.end..label.end + length)
}

/// Whether the name at `at` is a flag or a part of a URL's query, whose value ends at a space.
fn is_argument(text: &str, at: usize) -> bool {
    text[at..].starts_with('-') || text[..at].ends_with(['-', '?', '&'])
}

fn word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn line(text: &str) -> &str {
    text.split(['\r', '\n']).next().unwrap_or_default()
}

pub(super) fn is_harmless(value: &str, holds: Holds) -> bool {
    // The end is looked for only nearby, so that a line of many counts is read once.
    let nearby = &value[..value.floor_char_boundary(32)];
    let first = word(nearby).split([',', '}', ')', ';']).next().unwrap_or_default();
    let is_count = first.len() <= LONGEST_COUNT
        && first.starts_with(|c: char| c.is_ascii_digit())
        && first.chars().all(|c| c.is_ascii_digit() || "._/kKM".contains(c));
    let is_count = is_count && holds == Holds::CountOrList;
    // `Token` is a word, but in a header it is the scheme before the secret.
    let is_scheme = holds == Holds::Header && first.eq_ignore_ascii_case("token");
    let mut following = nearby[first.len()..].chars();
    let goes_on = match (following.next(), following.next()) {
        (Some(' '), Some(next)) => holds == Holds::Password && next.is_alphanumeric(),
        (Some(sign), Some(next)) => !sign.is_whitespace() && next.is_alphanumeric(),
        _ => false,
    };
    is_count || is_ordinary(first) && !is_scheme && !goes_on
}

/// The length of `a, b, c`.
fn list(text: &str) -> usize {
    let mut length = word(text).len();
    while text[..length].ends_with(',') && text[length..].starts_with(' ') {
        length += 1 + word(&text[length + 1..]).len();
    }
    length
}

/// The length of the string that `text` begins with. JSON inside JSON has backslashes before its
/// quotes, and Python a `b`. One that is never closed ends with its line.
fn quoted(text: &str) -> Option<usize> {
    let unprefixed = text.strip_prefix('b').unwrap_or(text);
    let mark = unprefixed.trim_start_matches('\\');
    let depth = unprefixed.len() - mark.len();
    if let Some(fence) = ["```", r#"""""#, "'''"].into_iter().find(|it| mark.starts_with(it)) {
        let inner = &mark[fence.len()..];
        return Some(text.len() - inner.split_once(fence).map_or(0, |(_, after)| after.len()));
    }
    let quote = mark.bytes().next().filter(|byte| b"\"'`".contains(byte))?;
    let mut backslashes = 0;
    for (at, byte) in text.bytes().enumerate().skip(text.len() - mark.len() + 1) {
        if byte == b'\n' {
            return Some(at);
        }
        if byte == quote && backslashes % (2 * depth + 2) == depth {
            return Some(at + 1);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(text.len())
}

/// The length of the list or map that `text` begins with. One that is left open at the end of its
/// first line goes on only if that line says so: else it was cut, and the next lines are news.
fn bracketed(text: &str) -> Option<usize> {
    const OPENERS: [char; 3] = ['[', '{', '('];
    if !text.starts_with(OPENERS) {
        return None;
    }
    let (mut depth, mut at, mut is_first_line) = (0_usize, 0, true);
    while let Some(sign) = text[at..].chars().next() {
        match sign {
            '[' | '{' | '(' => depth += 1,
            ']' | '}' | ')' if depth == 1 => return Some(at + 1),
            ']' | '}' | ')' => depth -= 1,
            '\n' if is_first_line => {
                let first = text[..at].trim_end();
                if !first.ends_with(OPENERS) && !first.ends_with(',') {
                    return Some(first.len());
                }
                is_first_line = false;
            }
            _ => {}
        }
        // A run of backslashes is looked into once, from its start.
        let may_be_quoted = sign != 'b' && !text[..at].ends_with('\\');
        let string = if may_be_quoted { quoted(&text[at..]) } else { None };
        at += string.unwrap_or(sign.len_utf8());
    }
    Some(text.len())
}

/// How many bytes of its line come before `at`, unless they are too many.
fn column(text: &str, at: usize) -> Option<usize> {
    let mut before = text.as_bytes()[..at].iter().rev().take(DEEPEST_COLUMN);
    before.position(|byte| *byte == b'\n').or((at < DEEPEST_COLUMN).then_some(at))
}

fn begins_its_line(text: &str, at: usize, column: Option<usize>) -> bool {
    column.is_some_and(|column| text[at - column..at].trim_matches([' ', '\t', '-']).is_empty())
}

fn opens_a_block(rest: &str) -> bool {
    rest.trim_start_matches(['|', '>', '+', '-', ' ']).starts_with(['\r', '\n'])
}

/// The lines after `from` that belong to a YAML key in `column`. They are told by that column and
/// not by their indentation, since a log puts a time before each.
fn block(text: &str, from: usize, column: usize) -> Option<Range<usize>> {
    let belongs = |line: &str| {
        let (before, own) = line.split_at_checked(column).unwrap_or(("", ""));
        let is_aligned = before.is_empty() || before.ends_with([' ', '\t']);
        is_aligned && (own.starts_with([' ', '\t']) || own.starts_with("- "))
    };
    let mut lines = text[from..].split_inclusive('\n');
    let start = from + lines.next()?.len();
    let length: usize = lines.take_while(|line| belongs(line)).map(str::len).sum();
    let own = text.get(start + column..start + length)?;
    let start = start + length - own.trim_start().len();
    (!own.trim().is_empty()).then(|| start..start + own.trim().len())
}
