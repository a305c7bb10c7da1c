//! The one place that turns a message into what Telegram takes.

use serde_json::{Value, json};

use super::callback;
use super::markup::{Entity, Reader, Rich};
use super::menu::respell;
use crate::chat::button::{Button, Style};
use crate::chat::outgoing::{Outgoing, Tone};

/// The most that a message holds, and the words under a file.
pub const TEXT: usize = 4_096;
pub const CAPTION: usize = 1_024;
/// What a title and a footer take of that, at the most.
pub const FRAME: usize = 400;
/// Telegram drops any more.
const MOST_ENTITIES: usize = 100;
/// A phone shows about this many characters of labels side by side.
const ROW: usize = 28;

/// Its text, within Telegram's limits. In a private chat there is nobody to mention.
pub fn text(draft: &Outgoing, reader: &Reader<'_>, is_group: bool) -> Rich {
    let Outgoing { content, title, body, footer, .. } = draft;
    let bold = |line: Rich| line.all(Entity::new("bold"));
    let mut head = reader.blocks(content);
    if title.is_empty() && !body.is_empty() && !content.contains("**") {
        head = head.into_iter().map(bold).collect();
    }
    head.extend(reader.blocks(&format!("{}{title}", mark(draft))).into_iter().map(bold));
    let foot =
        [(!footer.is_empty()).then(|| footnote(footer)), mentions(draft).filter(|_| is_group)];
    let foot = Vec::from_iter(foot.into_iter().flatten());
    let mut body = reader.blocks(body);
    let size = |blocks: &[Rich]| blocks.iter().map(|block| block.size() + 1).sum::<usize>();
    let room = TEXT.saturating_sub(size(&head) + size(&foot));
    if size(&body) > room {
        // A section goes whole, since half a recipe could open more than the whole one.
        while size(&body) + 2 > room && !body.is_empty() {
            let section = body.iter().rposition(|block| block.size() == 0).filter(|at| *at > 0);
            body.truncate(section.unwrap_or(body.len() - 1));
        }
        body.push(Rich::plain("…"));
    }
    let mut whole = Rich::default();
    for block in head.into_iter().chain(body).chain(foot) {
        if whole.size() > 0 {
            whole.push("\n");
        }
        whole.append(block);
    }
    // Code keeps what is in it from being a link, and a mention is what wakes somebody.
    let is_needed = |it: &Entity| {
        matches!(it.kind, "code" | "pre") || it.url.as_ref().is_some_and(|it| it.starts_with("tg:"))
    };
    whole.entities.sort_by_key(|it| (!is_needed(it), it.offset));
    whole.entities.truncate(MOST_ENTITIES);
    whole.entities.sort_by_key(|it| (it.offset, std::cmp::Reverse(it.length)));
    whole
}

/// Telegram has no colour bar, so a title that has no mark of its own gets one.
fn mark(Outgoing { tone, title, content, .. }: &Outgoing) -> &'static str {
    match tone {
        _ if !content.is_empty() || !title.starts_with(char::is_alphanumeric) => "",
        Tone::Good => "🟢 ",
        Tone::Warning => "🟠 ",
        Tone::Bad => "🔴 ",
        Tone::Neutral => "",
    }
}

/// It may begin with one of our commands.
fn footnote(footer: &str) -> Rich {
    let italic = |words| Rich::plain(words).all(Entity::new("italic"));
    let name = footer.strip_prefix("/canary ").and_then(|rest| rest.split(' ').next());
    let Some(name) = name else { return italic(footer) };
    let (command, words) = footer.split_at("/canary ".len() + name.len());
    let mut note = Rich::code(&respell(command));
    note.append(italic(words));
    note
}

/// A mention gets through to somebody who has muted the group.
fn mentions(draft: &Outgoing) -> Option<Rich> {
    let users = &draft.pings.as_ref()?.users;
    let mut line = Rich::plain("🔔 For");
    for (user, place) in users.iter().zip(1..) {
        let label =
            if users.len() == 1 { "the operator".into() } else { format!("operator {place}") };
        line.push(if place == 1 { " " } else { ", " });
        line.append(Rich::plain(&label).all(Entity::link(format!("tg://user?id={user}"))));
    }
    (!users.is_empty()).then_some(line)
}

/// A button whose command has no room in Telegram's 64 bytes is left out.
pub fn keyboard(buttons: &[Button]) -> Value {
    let (mut rows, mut width) = (Vec::<Vec<Value>>::new(), 0);
    for button in buttons {
        let Some(data) = callback::write(button) else { continue };
        let mut key = json!({ "text": button.label, "callback_data": data });
        match button.style {
            Style::Plain => {}
            Style::Advised => key["style"] = "primary".into(),
            Style::Dangerous => key["style"] = "danger".into(),
        }
        // The buttons of a row are all as wide as its widest.
        let own = button.label.chars().count() + 2;
        match rows.last_mut().filter(|row| width.max(own) * (row.len() + 1) <= ROW) {
            Some(row) => {
                row.push(key);
                width = width.max(own);
            }
            None => {
                rows.push(vec![key]);
                width = own;
            }
        }
    }
    json!({ "inline_keyboard": rows })
}
