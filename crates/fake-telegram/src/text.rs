//! Text with entities, whose offsets count UTF-16 units.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::{Refusal, html, markdown};

/// Telegram drops the formatting after this many entities, without a word.
const MOST_ENTITIES: usize = 100;

static NOTICED: LazyLock<Regex> = LazyLock::new(|| {
    let (command, mention) =
        (r"/[A-Za-z0-9_]{1,64}(?:@[A-Za-z0-9_]{3,32})?", "@[A-Za-z0-9_]{3,32}");
    Regex::new(&format!(r"(?:^|[^\w/<>@])({command}|{mention}|https?://[^\s<>]+)"))
        .expect("a valid pattern")
});

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub plain: String,
    pub entities: Vec<Value>,
}

pub fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

fn span(entity: &Value) -> (usize, usize) {
    let [offset, length] = ["offset", "length"].map(|it| entity[it].as_u64().unwrap_or(0) as usize);
    (offset, offset.saturating_add(length))
}

impl Text {
    /// What Telegram makes of `source`, which comes with a parse mode or with `entities`.
    pub fn read(source: &str, parse_mode: &Value, entities: &Value) -> Result<Self, Refusal> {
        let parsed = match parse_mode.as_str().unwrap_or_default().to_lowercase().as_str() {
            "html" => html::parse(source),
            "markdownv2" => markdown::parse(source),
            // The first Markdown is taken as it is, unchecked.
            "" | "markdown" => Ok(Self {
                plain: source.into(),
                entities: entities.as_array().cloned().unwrap_or_default(),
            }),
            _ => return Err(Refusal::bad("unsupported parse_mode")),
        };
        let text = parsed.map_err(|why| Refusal::bad(format!("can't parse entities: {why}")))?;
        if text.entities.iter().any(|it| !it.is_object() || span(it).1 > units(&text.plain)) {
            return Err(Refusal::bad(
                "can't parse entities: an entity ends after the end of the text",
            ));
        }
        Ok(text.finished())
    }

    pub fn plain(source: &str) -> Self {
        Self { plain: source.into(), entities: Vec::new() }.finished()
    }

    /// Makes `entity` cover what has been written since the byte `start`.
    pub fn mark(&mut self, start: usize, mut entity: Value) {
        entity["offset"] = units(&self.plain[..start]).into();
        entity["length"] = units(&self.plain[start..]).into();
        self.entities.push(entity);
    }

    /// The entity for a link. Telegram drops a link that it cannot read, and keeps its text.
    pub fn link(url: &str) -> Option<Value> {
        match url.strip_prefix("tg://user?id=").and_then(|id| id.parse::<i64>().ok()) {
            Some(id) => Some(json!({
                "type": "text_mention",
                "user": {"id": id, "is_bot": false, "first_name": "someone"},
            })),
            None => url.contains(['.', ':']).then(|| json!({"type": "text_link", "url": url})),
        }
    }

    /// Trims it, and marks the commands, mentions and links that are not in code or in a link.
    fn finished(mut self) -> Self {
        let cut = units(&self.plain) - units(self.plain.trim_start());
        self.plain = self.plain.trim().into();
        let length = units(&self.plain);
        self.entities.retain_mut(|entity| {
            let (start, end) = span(entity);
            let (start, end) = (start.saturating_sub(cut), end.saturating_sub(cut).min(length));
            entity["offset"] = start.into();
            entity["length"] = end.saturating_sub(start).into();
            start < end
        });
        self.entities.sort_by_key(|entity| span(entity).0);
        self.entities.truncate(MOST_ENTITIES);
        for word in NOTICED.captures_iter(&self.plain).filter_map(|found| found.get(1)) {
            let (offset, length) = (units(&self.plain[..word.start()]), units(word.as_str()));
            let kind = match word.as_str().as_bytes()[0] {
                b'/' if self.plain[word.end()..].starts_with('/') => continue,
                b'/' => "bot_command",
                b'@' => "mention",
                _ => "url",
            };
            let is_covered = self.entities.iter().any(|entity| {
                let (start, end) = span(entity);
                let hides = ["code", "pre", "text_link", "text_mention", kind];
                hides.iter().any(|it| entity["type"] == *it)
                    && start < offset + length
                    && offset < end
            });
            if !is_covered {
                self.entities.push(json!({"type": kind, "offset": offset, "length": length}));
            }
        }
        self.entities.sort_by_key(|entity| span(entity).0);
        self
    }
}
