//! A message before it is sent, for any platform.

use sha2::{Digest, Sha256};
use snowflake::RoleId;

use super::button::Button;
use super::text;
use crate::core::UserId;
use crate::encode::hex;

/// The most that a body may hold, in the units of [`size`].
pub const BODY: usize = 4_096;
/// So many fit with the longest names.
const MOST_LISTED: usize = 15;
const WITHHELD: &str = "-# Not quoted here, where bots read. See `/canary why`.";

/// A text's length in UTF-16, which is never less than a platform's own count.
pub fn size(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The colour of the bar beside an embed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    Good,
    Warning,
    Bad,
    #[default]
    Neutral,
}

/// Whom a message pings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Audience {
    pub users: Vec<UserId>,
    pub roles: Vec<RoleId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub name: String,
    /// A PNG, or else a table in CSV.
    pub is_picture: bool,
    pub bytes: Vec<u8>,
}

/// Its text is in the markup of [`super::text`], which all that comes from outside goes through.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Outgoing {
    pub(super) content: String,
    pub(super) tone: Tone,
    pub(super) title: String,
    pub(super) body: String,
    /// The part of the body that a bot or a program said.
    quote: Option<String>,
    pub(super) footer: String,
    pub(super) buttons: Vec<Button>,
    pub(super) file: Option<Attachment>,
    pub(super) pings: Option<Audience>,
}

impl Outgoing {
    /// Plain content, without an embed.
    pub fn say(content: impl Into<String>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    pub fn embed(tone: Tone, title: impl Into<String>) -> Self {
        Self { tone, title: title.into(), ..Self::default() }
    }

    /// The line above the embed, which is what a phone's notification shows.
    pub fn content(self, content: impl Into<String>) -> Self {
        Self { content: content.into(), ..self }
    }

    /// Puts a line in front of its content.
    pub fn led_by(self, line: &str) -> Self {
        Self { content: format!("{line}\n{}", self.content).trim_end().to_owned(), ..self }
    }

    /// Adds a line, unless it is empty. One that does not fit is left out whole, since a cut could
    /// leave a quote open.
    pub fn line(mut self, line: impl AsRef<str>) -> Self {
        let line = line.as_ref();
        if !line.is_empty() && size(line) < self.room() {
            if !self.body.is_empty() {
                self.body.push('\n');
            }
            self.body.push_str(line);
        }
        self
    }

    pub fn lines(self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        lines.into_iter().fold(self, Self::line)
    }

    /// Adds the first of `lines`, about two screens of a phone, and says how many more there are.
    pub fn some_lines(self, lines: impl ExactSizeIterator<Item = String>) -> Self {
        let more = lines.len().saturating_sub(MOST_LISTED);
        self.lines(lines.take(MOST_LISTED)).lines((more > 0).then(|| format!("… and {more} more")))
    }

    /// Adds what a bot or a program said. A draft has room for one quote.
    pub fn quote(self, said: Option<&str>) -> Self {
        let quote = said.map(text::quote);
        Self { quote: quote.clone(), ..self.lines(quote) }
    }

    pub fn has_quote(&self) -> bool {
        self.quote.is_some()
    }

    /// Without its quote, which would enter the prompts of the bots that read it.
    pub fn unquoted(mut self) -> Self {
        if let Some(quote) = self.quote.take() {
            let fits = size(WITHHELD) <= self.room() + size(&quote);
            self.body = self.body.replacen(&quote, if fits { WITHHELD } else { "" }, 1);
        }
        self
    }

    /// Adds lines under a heading, if there are any.
    pub fn section(self, heading: &str, lines: impl IntoIterator<Item = String>) -> Self {
        let mut lines = lines.into_iter();
        match lines.next() {
            Some(first) => self.line(format!("\n**{heading}**\n{first}")).lines(lines),
            None => self,
        }
    }

    /// How much more the body can take.
    pub fn room(&self) -> usize {
        BODY.saturating_sub(size(&self.body))
    }

    /// A footer is shown as it is, without markup.
    pub fn footer(self, footer: impl Into<String>) -> Self {
        Self { footer: footer.into(), ..self }
    }

    pub fn buttons(mut self, buttons: impl IntoIterator<Item = Button>) -> Self {
        self.buttons.extend(buttons);
        self
    }

    pub fn chart(self, png: Vec<u8>) -> Self {
        self.with(Attachment { name: "history.png".to_owned(), is_picture: true, bytes: png })
    }

    pub fn table(self, name: &str, csv: Vec<u8>) -> Self {
        self.with(Attachment { name: format!("{name}.csv"), is_picture: false, bytes: csv })
    }

    fn with(self, file: Attachment) -> Self {
        Self { file: Some(file), ..self }
    }

    /// Makes it a page.
    pub fn ping(self, audience: &Audience) -> Self {
        Self { pings: Some(audience.clone()), ..self }
    }

    /// Only its content, for a channel that refuses the rest.
    pub fn bare(&self) -> Self {
        Self { content: self.content.clone(), pings: self.pings.clone(), ..Self::default() }
    }
}

/// A short name for `subject` that is the same on every run. It fits in a nonce or a button's id.
pub fn fingerprint(subject: &str) -> String {
    hex(&Sha256::digest(subject)[..10])
}
