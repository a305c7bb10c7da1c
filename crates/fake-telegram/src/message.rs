//! A message, as the people in its chat see it.

use axum::body::Bytes;
use serde_json::Value;

use crate::Refusal;
use crate::world::Key;

const MOST_BUTTONS: usize = 100;
const WIDEST_ROW: usize = 8;
const LONGEST_DATA: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub chat: i64,
    pub id: i64,
    pub from: i64,
    /// Without its markup. For a photo or a document, this is the caption.
    pub text: String,
    pub entities: Vec<Value>,
    pub reply_to: Option<i64>,
    pub buttons: Vec<Vec<Button>>,
    pub photo: Option<Bytes>,
    pub document: Option<Bytes>,
    /// Bots get it as a `rich_message`, with no `text`.
    pub rich: bool,
    /// It was sent with `disable_notification`.
    pub silent: bool,
    pub edits: usize,
    pub deleted: bool,
    pub date: u64,
    pub(crate) edit_date: Option<u64>,
    pub(crate) key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    pub data: Option<String>,
    pub url: Option<String>,
}

impl Message {
    pub(crate) fn file(&self) -> Option<&Bytes> {
        self.photo.as_ref().or(self.document.as_ref())
    }

    /// The first button whose label holds `fragment`.
    pub fn button(&self, fragment: &str) -> Option<&Button> {
        self.buttons.iter().flatten().find(|button| button.label.contains(fragment))
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().flatten().map(|button| button.label.as_str()).collect()
    }

    /// The command that it begins with, and the username after the `@`, if there is one.
    pub fn command(&self) -> Option<(&str, Option<&str>)> {
        let is_command = |it: &Value| it["type"] == "bot_command" && it["offset"] == 0;
        let length = self.entities.iter().find(|it| is_command(it))?["length"].as_u64()?;
        let word = self.text.get(1..usize::try_from(length).ok()?)?;
        Some(word.split_once('@').map_or((word, None), |(name, bot)| (name, Some(bot))))
    }
}

/// The buttons of a `reply_markup`.
pub fn keyboard(markup: &Value) -> Result<Vec<Vec<Button>>, Refusal> {
    let unreadable = || Refusal::bad("can't parse reply keyboard markup JSON object");
    if !markup.is_null() && !markup.is_object() {
        return Err(unreadable());
    }
    let mut rows = Vec::new();
    for row in markup["inline_keyboard"].as_array().into_iter().flatten() {
        // Telegram drops what does not fit in a row, without a word.
        let row = row.as_array().ok_or_else(unreadable)?.iter().take(WIDEST_ROW);
        rows.push(row.map(button).collect::<Result<Vec<_>, _>>()?);
    }
    rows.retain(|row| !row.is_empty());
    if rows.iter().flatten().count() > MOST_BUTTONS {
        return Err(Refusal::bad("reply markup is too long"));
    }
    Ok(rows)
}

fn button(json: &Value) -> Result<Button, Refusal> {
    let field = |name: &str| json[name].as_str().filter(|it| !it.is_empty()).map(String::from);
    let (data, url) = (field("callback_data"), field("url"));
    let Some(label) = field("text") else {
        return Err(Refusal::bad("can't parse inline keyboard button: Can't find field \"text\""));
    };
    let has_scheme =
        |url: &str| ["http://", "https://", "tg://"].iter().any(|it| url.starts_with(it));
    match (&data, &url) {
        (None, None) => Err(Refusal::bad("text buttons are unallowed in the inline keyboard")),
        (Some(data), _) if data.len() > LONGEST_DATA => Err(Refusal::bad("BUTTON_DATA_INVALID")),
        (_, Some(url)) if !has_scheme(url) => Err(Refusal::bad("BUTTON_URL_INVALID")),
        _ => Ok(Button { label, data, url }),
    }
}
