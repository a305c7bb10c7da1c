//! Turns our markup into Telegram's text and entities.
//!
//! No parse mode is ever named, so Telegram reads no markup in any text. It does look for links,
//! mentions and commands outside code, so each of those is broken by a space of no width.

use chrono_tz::Tz;
use serde::Serialize;

use crate::chat::atlas::Atlas;
use crate::chat::outgoing::size;
use crate::core::{ChannelId, Time};

pub const GAP: char = '\u{200b}';
const FENCE: &str = "```";

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Entity {
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// These two count in UTF-16.
    pub offset: usize,
    pub length: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unix_time: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    date_time_format: Option<&'static str>,
}

impl Entity {
    pub fn new(kind: &'static str) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn link(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::new("text_link") }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rich {
    pub text: String,
    pub entities: Vec<Entity>,
    units: usize,
}

impl Rich {
    pub fn plain(text: &str) -> Self {
        let mut rich = Self::default();
        rich.push(text);
        rich
    }

    pub fn code(text: &str) -> Self {
        Self { text: text.to_owned(), units: size(text), ..Self::default() }
            .all(Entity::new("code"))
    }

    pub fn size(&self) -> usize {
        self.units
    }

    /// With `entity` over the whole of it.
    pub fn all(mut self, entity: Entity) -> Self {
        self.mark(0, entity);
        self
    }

    pub fn push(&mut self, text: &str) {
        for c in text.chars() {
            self.part_from(c);
            self.text.push(c);
            self.units += c.len_utf16();
        }
    }

    pub fn append(&mut self, other: Self) {
        other.text.chars().take(1).for_each(|first| self.part_from(first));
        let moved = |it: Entity| Entity { offset: it.offset + self.units, ..it };
        self.entities.extend(other.entities.into_iter().map(moved));
        self.text.push_str(&other.text);
        self.units += other.units;
    }

    /// Keeps `next` from making a mention, a command, a tag or a link of what comes before it.
    fn part_from(&mut self, next: char) {
        let is_word = next.is_alphanumeric() || next == '_';
        let number = self.text.chars().rev().take_while(|c| c.is_ascii_digit() || *c == '.');
        let joins = match self.text.chars().next_back() {
            Some('@' | '/') => is_word,
            Some('#' | '$') => is_word && !next.is_ascii_digit(),
            Some('.') if next.is_ascii_digit() => number.take(12).filter(|c| *c == '.').count() > 2,
            Some('.') => is_word,
            Some(':') => next == '/',
            _ => false,
        };
        if joins {
            self.text.push(GAP);
            self.units += 1;
        }
    }

    fn mark(&mut self, from: usize, entity: Entity) {
        if from < self.units {
            self.entities.push(Entity { offset: from, length: self.units - from, ..entity });
        }
    }
}

pub struct Reader<'a> {
    pub atlas: &'a Atlas,
    /// For apps that cannot show a time in the person's own zone.
    pub zone: Tz,
}

impl Reader<'_> {
    /// One for each line, or for each block of code.
    pub fn blocks(&self, markup: &str) -> Vec<Rich> {
        let (mut lines, mut blocks) = (markup.lines(), Vec::new());
        while let Some(line) = lines.next() {
            blocks.push(if line.starts_with(FENCE) {
                let inside = Vec::from_iter(lines.by_ref().take_while(|line| *line != FENCE));
                let text = inside.join("\n");
                Rich { units: size(&text), text, ..Rich::default() }.all(Entity::new("pre"))
            } else if let Some(small) = line.strip_prefix("-# ") {
                self.line(small).all(Entity::new("italic"))
            } else if let Some(quoted) = line.strip_prefix("> ") {
                self.line(&format!("  │ {quoted}"))
            } else if let Some(item) = line.strip_prefix("- ") {
                self.line(&format!("• {item}"))
            } else {
                self.line(line)
            });
        }
        blocks
    }

    fn line(&self, mut rest: &str) -> Rich {
        let mut rich = Rich::default();
        let mut open = [("**", "bold", None), ("~~", "strikethrough", None)];
        while let Some(first) = rest.chars().next() {
            if let Some((sign, kind, from)) = open.iter_mut().find(|it| rest.starts_with(it.0)) {
                match from.take() {
                    Some(from) => rich.mark(from, Entity::new(kind)),
                    None => *from = Some(rich.units),
                }
                rest = &rest[sign.len()..];
            } else if let Some((part, after)) = self.part(rest, rich.text.ends_with('(')) {
                rich.append(part);
                rest = after;
            } else {
                let mut chars = rest.chars();
                let shown = if first == '\\' { chars.nth(1) } else { chars.next() };
                rich.push(shown.unwrap_or(first).encode_utf8(&mut [0; 4]));
                rest = chars.as_str();
            }
        }
        rich
    }

    /// The code, link, time or channel that `rest` begins with, and what follows it.
    fn part<'a>(&self, rest: &'a str, is_aside: bool) -> Option<(Rich, &'a str)> {
        if let Some(rest) = rest.strip_prefix('`') {
            let (code, after) = rest.split_once('`')?;
            Some((Rich::code(&super::menu::respell(code)), after))
        } else if let Some(rest) = rest.strip_prefix('[') {
            let (label, rest) = rest.split_once(']')?;
            let (url, after) = rest.strip_prefix('(')?.split_once(')')?;
            url.starts_with("https://").then(|| (Rich::plain(label).all(Entity::link(url)), after))
        } else if let Some(rest) = rest.strip_prefix("<#") {
            let (id, after) = rest.split_once('>')?;
            let channel = match self.atlas.channel_url(ChannelId(id.parse().ok()?)) {
                Some(url) => Rich::plain("a Discord channel").all(Entity::link(url)),
                None => Rich::plain(&format!("the Discord channel {id}")),
            };
            Some((channel, after))
        } else {
            let (stamp, after) = rest.strip_prefix("<t:")?.split_once('>')?;
            let (seconds, style) = stamp.split_once(':')?;
            Some((self.time(seconds.parse().ok()?, style, is_aside)?, after))
        }
    }

    /// An app shows the entity in place of the text. The text is for older apps and for
    /// notifications, so it must stay true: "5 minutes ago" would not.
    fn time(&self, seconds: u32, style: &str, is_aside: bool) -> Option<Rich> {
        let (format, written) = match style {
            "t" => ("t", "%H:%M"),
            "f" => ("Dt", "%-d %b %Y %H:%M"),
            "R" if is_aside => ("r", "%Z"),
            "R" => ("r", "%-d %b %H:%M %Z"),
            _ => return None,
        };
        let seconds = i64::from(seconds);
        let local = Time::from_millis(seconds * 1_000).utc().with_timezone(&self.zone);
        let (unix_time, date_time_format) = (Some(seconds), Some(format));
        let entity = Entity { unix_time, date_time_format, ..Entity::new("date_time") };
        Some(Rich::plain(&local.format(written).to_string()).all(entity))
    }
}
