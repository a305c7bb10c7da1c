//! Reads a command's options from the words after it: `ceo 2h new key`, or `ceo for=2h`.
//!
//! The bot comes first. Any option may be named, and one that is not is known by its form.

use chrono_tz::Tz;

use crate::chat::commands::{Kind, Opt};
use crate::chat::request::Options;
use crate::chat::text::plain;
use crate::config::{self, parse_duration};
use crate::control::pause::Order;
use crate::core::{Time, Whom};
use crate::mask::mask;

const LONGEST_LINE: usize = 400;
/// Of a length or a moment.
const MOST_WORDS: usize = 6;
const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    /// Then it is only a value, and a whole one.
    is_quoted: bool,
}

/// `names` are those of the bots and their groups. The error is markup.
pub fn read(line: &str, options: &[Opt], names: &[&str]) -> Result<Options, String> {
    if line.chars().count() > LONGEST_LINE {
        return Err(format!("That is over {LONGEST_LINE} characters."));
    }
    let words = words(line, options);
    let (mut reader, mut rest) = (Reader { options, names, found: Options::new() }, &words[..]);
    if let Some(bot) = options.iter().find(|it| it.kind == Kind::Bot)
        && (reader.known(rest).is_some() || !rest.is_empty() && !reader.is_claimed(rest))
    {
        rest = reader.take(bot, rest, reader.extent(bot, rest))?;
    }
    while let Some((first, after)) = rest.split_first() {
        rest = match named(options, *first) {
            Some(switch @ Opt { kind: Kind::Switch, .. }) => {
                reader.found.insert(switch.name.to_owned(), "true".to_owned());
                after
            }
            Some(option) if after.is_empty() => {
                return Err(format!("`{}` needs a value after it.", option.name));
            }
            Some(option) => reader.take(option, after, reader.extent(option, after))?,
            None => {
                let (option, length) = reader.unnamed(rest)?;
                reader.take(option, rest, length)?
            }
        };
    }
    Ok(reader.found)
}

fn words<'a>(mut rest: &'a str, options: &[Opt]) -> Vec<Word<'a>> {
    let mut words = Vec::new();
    loop {
        rest = rest.trim_start();
        let bare = |text| Word { text, is_quoted: false };
        let next = rest.split(char::is_whitespace).next().unwrap_or_default();
        let name = next.find(['=', ':']).filter(|at| named(options, bare(&next[..*at])).is_some());
        let (word, after) =
            match (rest.strip_prefix(QUOTES).and_then(|it| it.split_once(QUOTES)), name) {
                _ if rest.is_empty() => return words,
                (Some((text, after)), _) => (Word { text, is_quoted: true }, after),
                (None, Some(at)) => (bare(&rest[..at]), &rest[at + 1..]),
                (None, None) => (bare(next), &rest[next.len()..]),
            };
        words.push(word);
        rest = after;
    }
}

/// A phone makes one long dash of two short ones.
fn named<'a>(options: &'a [Opt], word: Word<'_>) -> Option<&'a Opt> {
    let name = word.text.trim_start_matches(['-', '—', '–']);
    options.iter().find(|it| !word.is_quoted && it.name.eq_ignore_ascii_case(name))
}

fn joined(words: &[Word<'_>]) -> String {
    Vec::from_iter(words.iter().map(|word| word.text)).join(" ")
}

/// How many of the first `words` have the form of that kind.
fn fitting(kind: Kind, words: &[Word<'_>]) -> Option<usize> {
    let is_number = |text: &str| text.parse::<i64>().is_ok();
    let fits = |text: &str| match kind {
        Kind::Length => parse_duration(text).is_ok(),
        // A number alone more likely lacks its unit than means that hour of the day.
        Kind::Moment => {
            let order = Order { whom: Whom::All, length: None, until: Some(text), reason: None };
            !is_number(text) && order.command(Time::default(), Tz::UTC).is_ok()
        }
        Kind::Number | Kind::Channel => is_number(text),
        _ => false,
    };
    let first = words.first()?;
    if kind == Kind::Cron {
        let is_line = first.text.starts_with(|c: char| c.is_ascii_digit() || c == '*')
            && joined(words).split(' ').count() >= 5;
        return is_line.then_some(words.len());
    }
    (1..=words.len().min(MOST_WORDS)).rfind(|length| fits(&joined(&words[..*length])))
}

struct Reader<'a> {
    options: &'a [Opt],
    names: &'a [&'a str],
    found: Options,
}

impl<'a> Reader<'a> {
    fn take<'w>(
        &mut self,
        option: &Opt,
        words: &'w [Word<'w>],
        length: usize,
    ) -> Result<&'w [Word<'w>], String> {
        let (value, rest) = words.split_at(length.clamp(1, words.len()));
        match self.found.insert(option.name.to_owned(), joined(value)) {
            Some(_) => Err(format!("`{}` is given twice.", option.name)),
            None => Ok(rest),
        }
    }

    fn open(&self) -> impl Iterator<Item = &'a Opt> {
        self.options.iter().filter(|it| !self.found.contains_key(it.name))
    }

    /// How many of the first `words` make the longest name.
    fn known(&self, words: &[Word<'_>]) -> Option<usize> {
        let names = || self.names.iter().copied().chain([config::ALL]);
        let longest = names().map(|name| name.split(' ').count()).max().unwrap_or(1);
        (1..=words.len().min(longest)).rfind(|length| {
            let typed = joined(&words[..*length]).to_lowercase();
            names().any(|name| name.to_lowercase() == typed)
        })
    }

    /// Whether an option begins here, by its name or by its form.
    fn is_claimed(&self, words: &[Word<'_>]) -> bool {
        words.first().is_some_and(|first| named(self.options, *first).is_some())
            || self.open().any(|it| fitting(it.kind, words).is_some())
    }

    /// How many of `words` are the value of `option`, which they are known to begin with.
    fn extent(&self, option: &Opt, words: &[Word<'_>]) -> usize {
        let is_whole = |first: &Word<'_>| first.is_quoted;
        let is_pattern = |first: &Word<'_>| first.text.contains(['*', '?', '@']);
        match option.kind {
            _ if words.first().is_some_and(is_whole) => 1,
            Kind::Bot if words.first().is_some_and(is_pattern) => 1,
            // A name that no bot has is taken whole, so that the reply can guess the one meant.
            Kind::Bot => (self.known(words))
                .or_else(|| (1..words.len()).find(|at| self.is_claimed(&words[*at..])))
                .unwrap_or(words.len()),
            Kind::Text | Kind::Cron => words.len(),
            kind => fitting(kind, words).unwrap_or(1),
        }
    }

    /// The option that `words` begin with, and how many of them it takes.
    fn unnamed(&self, words: &[Word<'_>]) -> Result<(&'a Opt, usize), String> {
        let open = |kind| self.open().find(|it| it.kind == kind);
        let first = words.first().map_or("", |word| word.text);
        if self.known(words).is_some() {
            return Err(
                "Name one bot, or else a group, a pattern such as `sup-*`, or `all`.".into()
            );
        }
        let by_form = self.open().filter_map(|it| Some((it, fitting(it.kind, words)?)));
        // A slip such as `2hh` must get the error of a length, and not become a pause's reason.
        let by_default = match first.starts_with(|c: char| c.is_ascii_digit()) {
            true => open(Kind::Length).map(|option| (option, 1)),
            false => open(Kind::Text).map(|option| (option, self.prose(words))),
        };
        (by_form.max_by_key(|(_, length)| *length).or(by_default))
            .ok_or_else(|| format!("The canary cannot place “{}”.", plain(&mask(first), 40)))
    }

    /// Free words go on to the end, or to a last `2h`, `for 2h` or `until 18:00`.
    fn prose(&self, words: &[Word<'_>]) -> usize {
        let is_end = |it: &&Opt| matches!(it.kind, Kind::Length | Kind::Moment);
        let has_end = self.options.iter().filter(is_end).any(|it| self.found.contains_key(it.name));
        let ends_it = |at: &usize| {
            let (kind, value) = match named(self.options, words[*at]).filter(is_end) {
                Some(option) => (option.kind, &words[at + 1..]),
                None => (Kind::Length, &words[*at..]),
            };
            !has_end && fitting(kind, value) == Some(value.len())
        };
        (1..words.len()).find(ends_it).unwrap_or(words.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::commands;

    #[test]
    fn options_are_read_as_people_type_them() {
        let lines = [
            "pause ceo 2h",
            "pause CEO for 1h 30m waits for a new key",
            "pause ops agent 2 hours",
            "pause “ops agent” until tomorrow 9am",
            "pause ops 18:00 deploy",
            "pause ceo new key for 2 days",
            "pause ceo deploy until monday",
            "pause ceo —for=20m reason: ops is down for 2h",
            "pause sup-* \"for fun\"",
            "pause all 20m",
            "pause night",
            "pause 2h",
            "pause ceo 2",
            "pause ceo ops 2h",
            "pause ceo 1h for 2h",
            "pause ceo 1h 3x",
            "pause ceo until",
            "status",
            "status 2",
            "status 7 up",
            "status @ceo_bot",
            "why ops agent",
            "why the chief",
            "why ceo please",
            "history 7d",
            "history ceo 30d csv",
            "incidents night page 3",
            "logs ceo 12",
            "schedule ceo 30m",
            "schedule ceo every 1 hour",
            "schedule ceo */15 8-20 * * MON-FRI; 0 * * * *",
            "schedule ceo cron 0 9 * * *",
            "schedule ceo reset",
            "new-conversation ceo -1001234567890",
        ];
        let read = lines.map(|line| {
            let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
            let options = (commands::find(command).unwrap().options)();
            match read(rest, &options, &["ceo", "ops", "ops agent", "7 up", "night"]) {
                Ok(found) => format!("{line}  →  {found:?}"),
                Err(why) => format!("{line}  ⛔  {why}"),
            }
        });
        insta::assert_snapshot!(read.join("\n"));
    }
}
