//! A message before it is sent, and the one place that turns it into Discord's JSON.

use serde_json::{Value, json};
use serenity::all::{
    CreateActionRow, CreateAllowedMentions, CreateEmbed, CreateEmbedFooter,
    CreateInteractionResponseMessage, EditMessage, MessageFlags,
};
use sha2::{Digest, Sha256};
use snowflake::RoleId;

use super::button::Button;
use super::text;
use crate::core::UserId;
use crate::discord::File;
use crate::discord::draft::{once, pinging};
use crate::encode::hex;

/// The most that an embed's description may hold, in the units of [`size`].
pub const BODY: usize = 4_096;
const CHART_FILE: &str = "history.png";
/// So many fit with the longest names.
const MOST_LISTED: usize = 15;
const WITHHELD: &str = "-# Not quoted here, where bots read. See `/canary why`.";

/// A text's length in UTF-16, which is never less than Discord's own count.
pub fn size(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The colour of the bar beside an embed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    Good = 0x2e_a0_43,
    Warning = 0xe3_a0_08,
    Bad = 0xda_37_3c,
    #[default]
    Neutral = 0x80_84_8e,
}

/// Whom a message pings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Audience {
    pub users: Vec<UserId>,
    pub roles: Vec<RoleId>,
}

/// All its text is markdown: what comes from outside goes through [`super::text`] first.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Outgoing {
    content: String,
    tone: Tone,
    title: String,
    body: String,
    /// The part of the body that a bot or a program said.
    quote: Option<String>,
    footer: String,
    buttons: Vec<Button>,
    file: Option<File>,
    pings: Option<Audience>,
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

    /// Discord shows a footer as it is, without markdown.
    pub fn footer(self, footer: impl Into<String>) -> Self {
        Self { footer: footer.into(), ..self }
    }

    pub fn buttons(mut self, buttons: impl IntoIterator<Item = Button>) -> Self {
        self.buttons.extend(buttons);
        self
    }

    pub fn chart(self, png: Vec<u8>) -> Self {
        self.with(File { name: CHART_FILE.to_owned(), content_type: "image/png", bytes: png })
    }

    pub fn table(self, name: &str, csv: Vec<u8>) -> Self {
        self.with(File { name: format!("{name}.csv"), content_type: "text/csv", bytes: csv })
    }

    fn with(self, file: File) -> Self {
        Self { file: Some(file), ..self }
    }

    /// Makes it a page. The mentions come last, so that a notification starts with the news.
    pub fn ping(mut self, audience: &Audience) -> Self {
        let users = audience.users.iter().map(|user| format!(" <@{user}>"));
        self.content.extend(users.chain(audience.roles.iter().map(|role| format!(" <@&{role}>"))));
        Self { pings: Some(audience.clone()), ..self }
    }

    /// Only its content, for a channel that refuses the rest.
    pub fn bare(&self) -> Self {
        Self { content: self.content.clone(), pings: self.pings.clone(), ..Self::default() }
    }

    pub fn file(&self) -> Option<&File> {
        self.file.as_ref()
    }

    /// serenity writes an attachment's id as a number, where Discord's description asks for a string.
    pub fn attachments(&self) -> Value {
        self.file.iter().map(|file| json!({ "id": "0", "filename": file.name })).collect()
    }

    /// The body of an edit. It names every part, so that nothing of the old message stays.
    pub fn json(&self) -> Value {
        let edit = EditMessage::new().content(&self.content).embeds(self.embeds());
        json!(edit.components(self.rows()).allowed_mentions(self.allowed_mentions()))
    }

    /// The body of a new message. Only a page lights up a phone.
    pub fn post(&self, nonce: &str) -> Value {
        let mut post = once(nonce).content(&self.content).embeds(self.embeds());
        if self.pings.is_none() {
            post = post.flags(MessageFlags::SUPPRESS_NOTIFICATIONS);
        }
        let mut body =
            json!(post.components(self.rows()).allowed_mentions(self.allowed_mentions()));
        body["attachments"] = self.attachments();
        body
    }

    /// A private reply to an interaction.
    pub fn reply(&self) -> CreateInteractionResponseMessage {
        CreateInteractionResponseMessage::new()
            .ephemeral(true)
            .content(&self.content)
            .embeds(self.embeds())
            .components(self.rows())
            .allowed_mentions(self.allowed_mentions())
    }

    fn allowed_mentions(&self) -> CreateAllowedMentions {
        let Audience { users, roles } = self.pings.clone().unwrap_or_default();
        pinging(&users, &roles)
    }

    fn rows(&self) -> Vec<CreateActionRow> {
        if self.buttons.is_empty() {
            return Vec::new();
        }
        vec![CreateActionRow::Buttons(self.buttons.clone())]
    }

    fn embeds(&self) -> Vec<CreateEmbed> {
        if self.title.is_empty() && self.body.is_empty() {
            return Vec::new();
        }
        let mut embed = CreateEmbed::new().colour(self.tone as u32);
        if !self.title.is_empty() {
            embed = embed.title(&self.title);
        }
        if !self.body.is_empty() {
            embed = embed.description(self.body.trim_start());
        }
        if !self.footer.is_empty() {
            embed = embed.footer(CreateEmbedFooter::new(&self.footer));
        }
        if self.file.as_ref().is_some_and(|file| file.name == CHART_FILE) {
            embed = embed.attachment(CHART_FILE);
        }
        vec![embed]
    }
}

/// A short name for `subject` that is the same on every run. It fits in a nonce or a button's id.
pub fn fingerprint(subject: &str) -> String {
    hex(&Sha256::digest(subject)[..10])
}
