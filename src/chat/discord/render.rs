//! The one place that turns a message into Discord's JSON. Our markup is Discord's already.

use serde_json::{Value, json};
use serenity::all::{
    ButtonStyle, CreateActionRow, CreateAllowedMentions, CreateButton, CreateEmbed,
    CreateEmbedFooter, CreateInteractionResponseMessage, EditMessage, MessageFlags,
};

use crate::chat::button::{Button, Style};
use crate::chat::outgoing::{Attachment, Audience, Outgoing, Tone};
use crate::discord::File;
use crate::discord::draft::{once, pinging};

/// The body of an edit. It names every part, so that nothing of the old message stays.
pub fn edit(draft: &Outgoing) -> Value {
    let edit = EditMessage::new().content(content(draft)).embeds(embeds(draft));
    json!(edit.components(rows(draft)).allowed_mentions(allowed_mentions(draft)))
}

/// The body of a new message. Only a page lights up a phone.
pub fn post(draft: &Outgoing, nonce: &str) -> Value {
    let mut post = once(nonce).content(content(draft)).embeds(embeds(draft));
    if draft.pings.is_none() {
        post = post.flags(MessageFlags::SUPPRESS_NOTIFICATIONS);
    }
    let mut body = json!(post.components(rows(draft)).allowed_mentions(allowed_mentions(draft)));
    body["attachments"] = attachments(draft);
    body
}

/// A private reply to an interaction.
pub fn reply(draft: &Outgoing) -> CreateInteractionResponseMessage {
    CreateInteractionResponseMessage::new()
        .ephemeral(true)
        .content(content(draft))
        .embeds(embeds(draft))
        .components(rows(draft))
        .allowed_mentions(allowed_mentions(draft))
}

pub fn file(draft: &Outgoing) -> Option<File> {
    draft.file.as_ref().map(|Attachment { name, is_picture, bytes }| File {
        name: name.clone(),
        content_type: if *is_picture { "image/png" } else { "text/csv" },
        bytes: bytes.clone(),
    })
}

/// serenity writes an attachment's id as a number, where Discord's description asks for a string.
pub fn attachments(draft: &Outgoing) -> Value {
    draft.file.iter().map(|file| json!({ "id": "0", "filename": file.name })).collect()
}

/// The mentions come last, so that a notification starts with the news.
fn content(draft: &Outgoing) -> String {
    let Audience { users, roles } = draft.pings.clone().unwrap_or_default();
    let mut content = draft.content.clone();
    content.extend(users.iter().map(|user| format!(" <@{user}>")));
    content.extend(roles.iter().map(|role| format!(" <@&{role}>")));
    content
}

fn allowed_mentions(draft: &Outgoing) -> CreateAllowedMentions {
    let Audience { users, roles } = draft.pings.clone().unwrap_or_default();
    pinging(&users, &roles)
}

fn rows(draft: &Outgoing) -> Vec<CreateActionRow> {
    if draft.buttons.is_empty() {
        return Vec::new();
    }
    vec![CreateActionRow::Buttons(draft.buttons.iter().map(button).collect())]
}

fn button(button: &Button) -> CreateButton {
    CreateButton::new(button.id()).label(&button.label).style(match button.style {
        Style::Plain => ButtonStyle::Secondary,
        Style::Advised => ButtonStyle::Primary,
        Style::Dangerous => ButtonStyle::Danger,
    })
}

fn embeds(draft: &Outgoing) -> Vec<CreateEmbed> {
    let Outgoing { tone, title, body, footer, file, .. } = draft;
    if title.is_empty() && body.is_empty() {
        return Vec::new();
    }
    let mut embed = CreateEmbed::new().colour(match tone {
        Tone::Good => 0x2e_a0_43_u32,
        Tone::Warning => 0xe3_a0_08,
        Tone::Bad => 0xda_37_3c,
        Tone::Neutral => 0x80_84_8e,
    });
    if !title.is_empty() {
        embed = embed.title(title);
    }
    if !body.is_empty() {
        embed = embed.description(body.trim_start());
    }
    if !footer.is_empty() {
        embed = embed.footer(CreateEmbedFooter::new(footer));
    }
    if let Some(picture) = file.as_ref().filter(|file| file.is_picture) {
        embed = embed.attachment(&picture.name);
    }
    vec![embed]
}
