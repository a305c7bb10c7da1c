//! The parse mode `HTML`: a few tags, properly nested, and no `<` of any other kind.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::text::Text;

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s+([\w-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([\w.-]+)))?"#)
        .expect("a valid pattern")
});

struct Open {
    name: String,
    /// The byte of the plain text at which it began.
    start: usize,
    entity: Option<Value>,
}

pub fn parse(source: &str) -> Result<Text, String> {
    let (mut text, mut open, mut rest) = (Text::default(), Vec::<Open>::new(), source);
    while let Some((before, tag)) = rest.split_once('<') {
        text.plain += &unescape(before);
        let at = source.len() - tag.len() - 1;
        if let Some(tag) = tag.strip_prefix('/') {
            let Open { name: expected, start, entity } =
                open.pop().ok_or(format!("Unexpected end tag at byte offset {at}"))?;
            let (name, after) =
                tag.split_once('>').ok_or(format!("Unclosed end tag at byte offset {at}"))?;
            let name = name.trim_end().to_lowercase();
            if !name.is_empty() && name != expected {
                return Err(format!(
                    "Unmatched end tag at byte offset {at}, expected \"</{expected}>\", found \"</{name}>\""
                ));
            }
            entity.into_iter().for_each(|entity| text.mark(start, entity));
            rest = after;
            continue;
        }
        let unclosed = || format!("Unclosed start tag at byte offset {at}");
        let end = tag.find(|it: char| it == '>' || it.is_whitespace()).ok_or_else(unclosed)?;
        let name = tag[..end].to_lowercase();
        let (attributes, after) = attributes(&tag[end..]);
        let mut entity = entity(&name, &attributes)
            .ok_or(format!("Unsupported start tag \"{name}\" at byte offset {at}"))?;
        rest = after.trim_start().strip_prefix('>').ok_or_else(unclosed)?;
        // `<pre><code class="language-x">` is one entity.
        if let Some(Open { entity: Some(pre), .. }) = open.last_mut().filter(|it| it.name == "pre")
        {
            if let Some(language) =
                attributes.get("class").and_then(|it| it.strip_prefix("language-"))
            {
                pre["language"] = language.into();
            }
            entity = None;
        }
        open.push(Open { name, start: text.plain.len(), entity });
    }
    text.plain += &unescape(rest);
    match open.pop() {
        Some(Open { name, .. }) => {
            Err(format!("Can't find end tag corresponding to start tag \"{name}\""))
        }
        None => Ok(text),
    }
}

fn attributes(mut rest: &str) -> (BTreeMap<String, String>, &str) {
    let mut attributes = BTreeMap::new();
    while let Some(found) = ATTRIBUTE.captures(rest) {
        let value = (2..=4).find_map(|group| found.get(group)).map_or("", |it| it.as_str());
        attributes.insert(found[1].to_lowercase(), unescape(value));
        rest = &rest[found[0].len()..];
    }
    (attributes, rest)
}

/// Nothing for a tag that Telegram refuses, and no entity for one that it passes over.
fn entity(tag: &str, attributes: &BTreeMap<String, String>) -> Option<Option<Value>> {
    let attribute = |name: &str| attributes.get(name).map(String::as_str);
    let kind = match tag {
        "b" | "strong" => "bold",
        "i" | "em" => "italic",
        "u" | "ins" => "underline",
        "s" | "strike" | "del" => "strikethrough",
        "tg-spoiler" => "spoiler",
        "span" if attribute("class") == Some("tg-spoiler") => "spoiler",
        "code" | "pre" => tag,
        "blockquote" if attribute("expandable").is_some() => "expandable_blockquote",
        "blockquote" => tag,
        "a" => return Some(attribute("href").and_then(Text::link)),
        "tg-emoji" => {
            let id = attribute("emoji-id")?;
            return Some(Some(json!({"type": "custom_emoji", "custom_emoji_id": id})));
        }
        "tg-time" => {
            let time: i64 = attribute("unix")?.parse().ok()?;
            return Some(Some(json!({"type": "date_time", "unix_time": time})));
        }
        _ => return None,
    };
    Some(Some(json!({"type": kind})))
}

/// Telegram knows four named references and all numeric ones. Any other `&` stays as it is.
fn unescape(text: &str) -> String {
    let reference = |name: &str| match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    };
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once(';').and_then(|(name, rest)| Some((reference(name)?, rest)));
        let (character, rest) = known.unwrap_or(('&', piece));
        plain.push(character);
        plain += rest;
    }
    plain
}
