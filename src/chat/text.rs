//! Our markup, and the taming of everybody else's.
//!
//! It is the part of Discord's markdown that `telegram::markup` reads: `**bold**`, `~~struck~~`, code
//! in backticks, `[links](url)`, `<t:times>`, `<#channels>`, and lines that begin with `-#`, `>` or `-`.
//!
//! The functions here keep outside text from looking like ours, from forming a link, and from
//! reading as a mention to a watched bot.

use std::fmt::Display;

use crate::core::words::{count, excerpt};
use crate::core::{BotName, BotStatus, Bytes, Duty, IncidentRecord, Outcome, Overdue, State, Time};
use crate::view::millis;

const NAME_CHARS: usize = 64;
const QUOTE_LINES: usize = 12;
const QUOTE_CHARS: usize = 500;

/// Outside text as one inert line of at most `most` characters, and twice that once escaped.
pub fn plain(text: &str, most: usize) -> String {
    let line = defuse(&excerpt(text, most));
    // Our own sentences put keys and commands in backticks, and what is in those is inert already.
    let parts: Vec<_> = line.split('`').collect();
    let is_key = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || " ._-[]".contains(c))
    };
    if parts.len() % 2 == 0 || line.contains("``") || !parts.iter().skip(1).step_by(2).all(is_key) {
        return escape(&line);
    }
    let shown =
        |(at, part): (usize, &&str)| if at % 2 == 0 { escape(part) } else { format!("`{part}`") };
    parts.iter().enumerate().map(shown).collect()
}

fn escape(line: &str) -> String {
    let line: Vec<char> = line.chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| line.get(at)).is_some_and(|c| c.is_ascii_alphanumeric())
    };
    let mut escaped = String::new();
    for (at, &c) in line.iter().enumerate() {
        // A phone's notification may show the backslashes, so there are no needless ones.
        let is_markup = match c {
            '\\' | '*' | '~' | '|' | '`' | '[' | ']' | '<' => true,
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            ':' => line.get(at + 1) == Some(&'/'),
            '/' => escaped.ends_with(".gg") || escaped.ends_with("/invite"),
            '>' | '#' | '-' => at == 0,
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Like [`plain`], but it keeps the lines apart.
pub fn paragraphs(text: &str, most: usize) -> String {
    lines(text, most).map(|line| plain(&line, most)).collect::<Vec<_>>().join("\n")
}

/// What a bot or a program said, in a code block that it cannot close.
pub fn quote(text: &str) -> String {
    block(&lines(text, QUOTE_CHARS).collect::<Vec<_>>().join("\n"))
}

/// As [`quote`], of as many of the last `lines` as take less than `room`.
pub fn last_lines(lines: &[String], room: usize) -> String {
    let blocks = (0..=lines.len()).map(|skip| block(&lines[skip..].join("\n")));
    blocks.into_iter().find(|block| super::outgoing::size(block) < room).unwrap_or_default()
}

fn block(inside: &str) -> String {
    format!("```\n{}\n```", defuse(inside).replace('`', "'"))
}

/// The first lines that hold anything, with `most` characters among them.
fn lines(text: &str, most: usize) -> impl Iterator<Item = String> {
    let filled = text.lines().filter(|line| !line.trim().is_empty()).take(QUOTE_LINES);
    filled.scan(most, |left, line| {
        let line = (*left > 0).then(|| excerpt(line, *left))?;
        *left = left.saturating_sub(line.chars().count());
        Some(line)
    })
}

/// Breaks mentions with a space of no width, for bots that search a message's text for theirs.
fn defuse(text: &str) -> String {
    text.replace("<@", "<@\u{200b}")
        .replace("@everyone", "@\u{200b}everyone")
        .replace("@here", "@\u{200b}here")
}

pub fn name(bot: &BotName) -> String {
    plain(bot.as_str(), NAME_CHARS)
}

/// The name in a signature, without the id that follows it.
pub fn person(signature: &str) -> String {
    plain(signature.rsplit_once(" (").map_or(signature, |(name, _)| name), 32)
}

/// What the canary does, which is markdown already.
pub fn canary(doing: &str) -> String {
    format!("**The canary** {doing}")
}

pub fn you(advice: &str) -> String {
    format!("**You:** {}", plain(advice, 300))
}

pub fn small(markdown: &str) -> String {
    if markdown.is_empty() { String::new() } else { format!("-# {markdown}") }
}

/// The parts that are not empty, on one line.
pub fn dotted(parts: impl IntoIterator<Item = impl Display>) -> String {
    let parts = parts.into_iter().map(|part| part.to_string()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" · ")
}

/// `03:12`, in the reader's own time zone.
pub fn clock(time: Time) -> String {
    stamp(time, 't')
}

/// The date and the time of day.
pub fn date(time: Time) -> String {
    stamp(time, 'f')
}

/// `5 minutes ago` or `in 5 minutes`. The reader's app keeps it true without an edit.
pub fn relative(time: Time) -> String {
    stamp(time, 'R')
}

/// `03:32 (in 5 minutes)`.
pub fn moment(time: Time) -> String {
    format!("{} ({})", clock(time), relative(time))
}

fn stamp(time: Time, style: char) -> String {
    format!("<t:{}:{style}>", time.millis() / 1_000)
}

/// A mark always stands beside a word, so that colour alone tells nothing.
pub fn state_mark(state: State) -> &'static str {
    match state {
        State::Down | State::Erroring | State::Zombie => "🔴",
        State::Suspect | State::Unproven => "🟠",
        State::Slow => "🟡",
        State::Busy | State::Starting => "🔵",
        State::Paused => "⏸️",
        State::Unknown => "⚪",
        State::Healthy => "🟢",
    }
}

pub fn outcome_mark(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Answered => "✅",
        Outcome::Late => "🐢",
        Outcome::Void => "⚪",
        Outcome::Error | Outcome::Wrong | Outcome::Silent | Outcome::Deaf => "❌",
    }
}

/// Those that failed are no restarts, and are named apart.
pub fn restarts(made: usize, failed: usize) -> String {
    match failed {
        0 => count(made, "restart"),
        _ => format!("{} and {}", count(made, "restart"), count(failed, "failed restart")),
    }
}

/// What shows the cause of `incident`, in one line.
pub fn evidence(incident: &IncidentRecord) -> String {
    let resets = incident.diagnosis.as_ref().and_then(|it| it.resets);
    let resets = resets.filter(|_| incident.ended_at.is_none());
    let ends = resets
        .map(|end| format!(" The limit ends at {} at the earliest.", moment(end)))
        .unwrap_or_default();
    format!("{}{ends}", plain(incident.evidence(), 240)).trim().to_owned()
}

/// `working in Bash · process up 22h · 4.5G · context 62% full · 2 starts not ours in 24h`, or as
/// much of it as is known. What the agent is doing is left out if the bot's reason tells that.
pub fn vitals(bot: &BotStatus) -> String {
    let (agent, strays) = (bot.agent.as_ref(), bot.other_starts_24h as usize);
    let doing = agent.and_then(|agent| agent.summary.as_deref());
    let known = [
        doing.filter(|doing| !bot.reason.contains(doing)).map(|doing| plain(doing, 48)),
        bot.uptime_ms
            .filter(|_| bot.state != State::Down)
            .map(|uptime| format!("process up {}", millis(uptime))),
        bot.config
            .iter()
            .find(|it| it.refusal.is_some())
            .map(|_| "its config is broken".to_owned()),
        bot.memory_bytes.as_ref().map(Bytes::to_string),
        agent.and_then(|agent| agent.context).map(|context| format!("context {context}")),
        (!bot.overdue.is_empty()).then(|| overdue(bot.overdue.iter())),
        (strays > 0).then(|| format!("{} not ours in 24h", count(strays, "start"))),
    ];
    dotted(known.into_iter().flatten())
}

/// Counts them, since anyone may read this, and a job's name is not for everyone.
pub fn overdue<'a>(all: impl Iterator<Item = &'a Overdue>) -> String {
    let (mut stops, mut jobs, mut posts) = (0, 0, 0);
    for overdue in all {
        match overdue.duty {
            Duty::Scheduler => stops += 1,
            Duty::Job { .. } | Duty::Run { .. } => jobs += 1,
            Duty::Post { .. } => posts += 1,
        }
    }
    let kinds = [(stops, "scheduler stop"), (jobs, "overdue job"), (posts, "missed post")];
    dotted(kinds.into_iter().filter(|(number, _)| *number > 0).map(|(n, noun)| count(n, noun)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_overdue_is_counted_and_not_named() {
        let job = || Duty::Job { name: "digest".into() };
        let all = [job(), Duty::Post { channel: crate::core::ChannelId(1) }, job()];
        let all = all.map(|duty| Overdue { duty, since: Time::default() });
        assert_eq!(overdue(all.iter()), "2 overdue jobs · 1 missed post");
    }

    #[test]
    fn ordinary_words_are_left_as_they_are() {
        let words = "my_bot-2 at ops@box2: quota resets 15:00 (exit 143)";
        assert_eq!(plain(words, 100), words);
    }

    #[test]
    fn markup_links_and_mentions_turn_into_text() {
        assert_eq!(plain("# **a** __b__ ||c||", 100), r"\# \*\*a\*\* \_\_b\_\_ \|\|c\|\|");
        assert_eq!(plain("[bank](https://x.example)", 100), r"\[bank\](https\://x.example)");
        assert_eq!(plain("discord.gg/abc", 100), r"discord.gg\/abc");
        assert_eq!(plain("<@1> @everyone", 100), "\\<@\u{200b}1> @\u{200b}everyone");
        assert_eq!(plain("a\n> b \\", 100), r"a > b \\");
    }

    #[test]
    fn a_key_keeps_its_backticks_and_no_other_text_does() {
        assert_eq!(
            plain("Set `max_busy` or *`[restart]`", 100),
            r"Set `max_busy` or \*`[restart]`"
        );
        assert_eq!(plain("`a` `b", 100), r"\`a\` \`b");
        assert_eq!(plain("`a``b`", 100), r"\`a\`\`b\`");
    }

    #[test]
    fn a_quote_cannot_close_its_block() {
        assert_eq!(quote("a```\n\n@here"), "```\na'''\n@\u{200b}here\n```");
    }
}
