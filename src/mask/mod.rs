//! Hides the secrets in text from outside. Each door by which such text enters calls this, and
//! nothing further in does. It errs on the side of hiding, so it takes hashes and long ids too.

mod flag;
mod held;
mod label;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod value;

use std::ops::Range;

use regex::{Regex, RegexBuilder};

pub(crate) use self::held::hold;
use crate::core::Said;
use crate::core::words::excerpt;

pub(crate) const MASK: &str = "[masked]";
/// In bytes. A longer run without a space is no single secret.
const LONGEST_SECRET: usize = 4_096;

/// The text without its colours, and with [`MASK`] for each secret.
pub fn mask(text: &str) -> String {
    // An escape sequence that is never ended must not swallow the lines after it.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    let text = lines.collect::<Vec<_>>().join("\n");
    let known = [held::find, label::find, flag::find, table::find, shape::find]
        .map(|find| find(&text))
        .concat();
    // This goes last, because it would take a label along with its value.
    let text = cover(&text, known);
    cover(&text, shape::find_random(&text))
}

/// For a text that the core judges, and may quote.
pub(crate) fn said(text: String) -> Said {
    Said::new(text, mask)
}

/// For a text that is only shown: one masked line of at most `most` characters.
pub(crate) fn line(text: &str, most: usize) -> String {
    excerpt(&mask(text), most)
}

/// The start of a text that must be cut before it is masked. A word that the cut would split is
/// left out, since half a secret may not be recognised.
pub(crate) fn head(text: &str, most_bytes: usize) -> &str {
    if text.len() <= most_bytes {
        return text;
    }
    let kept = &text[..text.floor_char_boundary(most_bytes)];
    match kept.rfind(char::is_whitespace) {
        Some(gap) if kept.len() - gap <= LONGEST_SECRET => &kept[..gap],
        _ => kept,
    }
}

/// The end of such a text. A line that the cut would split is left out, since its label may be gone.
pub(crate) fn tail(text: &str, most_bytes: usize) -> &str {
    if text.len() <= most_bytes {
        return text;
    }
    let kept = &text[text.ceil_char_boundary(text.len() - most_bytes)..];
    match kept.trim_end().split_once('\n') {
        Some((_, whole_lines)) => whole_lines,
        None => kept.split_once(' ').map_or(kept, |(_, whole_words)| whole_words),
    }
}

/// Puts one mask in the place of each run of `secrets` that touch or overlap.
fn cover(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let (mut covered, mut done) = (String::new(), 0);
    for secret in secrets {
        if secret.start > done || covered.is_empty() {
            covered.push_str(&text[done..secret.start]);
            covered.push_str(MASK);
        }
        done = done.max(secret.end);
    }
    covered + &text[done..]
}

/// Its classes are ASCII, which keeps the compiled pattern small and quick. `(?u:…)` lifts that.
fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("the tests compile each pattern")
}
