//! The body of a post or an edit: what it changes, whom it mentions, and Discord's size limits.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use axum::body::Bytes;
use regex::Regex;
use serde_json::{Value, json};
use snowflake::RoleId;

use super::guild::Guild;
use super::message::{embed_texts, flag, items};
use super::world::Clock;
use super::{Attachment, Mentions, Message, Refusal, permission};
use botcanary_core::UserId;

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<@([!&]?)([0-9]+)>").expect("a valid pattern"));

#[derive(Clone, Default)]
pub struct Payload {
    pub body: Value,
    /// Uploads, by file name.
    pub files: Vec<(String, Bytes)>,
}

impl From<Value> for Payload {
    fn from(body: Value) -> Self {
        Self { body, files: Vec::new() }
    }
}

impl Payload {
    /// Writes the payload over `message`. What it does not name stays as it was.
    pub fn apply(
        self,
        message: &mut Message,
        guild: &Guild,
        clock: &mut Clock,
    ) -> Result<(), Refusal> {
        let Self { body, files } = self;
        if let Some(content) = body.get("content") {
            message.content = content.as_str().unwrap_or_default().trim().into();
        }
        if let Some(embeds) = body.get("embeds") {
            message.embeds = items(embeds).iter().cloned().map(complete_embed).collect();
        }
        if let Some(components) = body.get("components") {
            message.components = items(components).to_vec();
            let mut last_id = 0;
            message.components.iter_mut().for_each(|one| complete_component(one, &mut last_id));
        }
        if let Some(kept) = body.get("attachments") {
            let is_kept = |id| items(kept).iter().any(|one| snowflake(&one["id"]) == Some(id));
            message.attachments.retain(|attachment| is_kept(attachment.id));
        }
        for (filename, bytes) in files {
            message.attachments.push(Attachment { id: clock.id(), filename, bytes });
        }
        message.flags &= !flag::LOADING;
        message.flags |= body["flags"].as_u64().unwrap_or(0) & !flag::EPHEMERAL;
        message.mentions = mentions(message, &body["allowed_mentions"], guild)?;
        check_sizes(message)
    }
}

/// An id, which Discord takes as a string or a number.
pub fn snowflake(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn mentions(message: &Message, allowed: &Value, guild: &Guild) -> Result<Mentions, Refusal> {
    let parses = |kind: &str| allowed.is_null() || items(&allowed["parse"]).contains(&json!(kind));
    for kind in ["users", "roles"] {
        Refusal::at_most(100, items(&allowed[kind]).len(), "allowed mentions")?;
        if parses(kind) && !items(&allowed[kind]).is_empty() {
            return Err(Refusal::invalid(format!("parse: [{kind}] excludes a list of {kind}")));
        }
    }
    let allows = |kind: &str, id: u64| {
        parses(kind) || items(&allowed[kind]).iter().any(|one| snowflake(one) == Some(id))
    };
    // No role here is mentionable, which is how Discord makes them.
    let pings_all = guild.may(message.author, message.channel, permission::MENTION_EVERYONE);
    let mut found = Mentions::default();
    for text in message.displayed().chain([message.content.as_str()]) {
        for (_, [sigil, id]) in MENTION.captures_iter(text).map(|mention| mention.extract()) {
            let id = id.parse().unwrap_or(0);
            let is_role = sigil == "&" && guild.roles.contains_key(&RoleId(id));
            if is_role && pings_all && allows("roles", id) {
                found.roles.insert(RoleId(id));
            }
            if sigil != "&" && allows("users", id) && guild.accounts.contains_key(&UserId(id)) {
                found.users.insert(UserId(id));
            }
        }
        found.everyone |= (text.contains("@everyone") || text.contains("@here"))
            && parses("everyone")
            && pings_all;
    }
    Ok(found)
}

fn check_sizes(message: &Message) -> Result<(), Refusal> {
    let length = |text: &str| text.chars().count();
    let Message { content, embeds, components, attachments, .. } = message;
    if content.is_empty() && embeds.is_empty() && components.is_empty() && attachments.is_empty() {
        return Err(Refusal::new(400, 50006, "Cannot send an empty message"));
    }
    Refusal::at_most(2_000, length(content), "characters of content")?;
    Refusal::at_most(10, attachments.len(), "attachments")?;
    Refusal::at_most(10, embeds.len(), "embeds")?;
    let mut total = 0;
    for embed in embeds {
        Refusal::at_most(25, items(&embed["fields"]).len(), "fields")?;
        for (text, most) in embed_texts(embed) {
            Refusal::at_most(most, length(text), "characters in a part of an embed")?;
            total += length(text);
        }
    }
    Refusal::at_most(6_000, total, "characters in embeds")?;

    let all = message.all_components();
    if message.flags & flag::COMPONENTS_V2 == 0 {
        Refusal::at_most(5, components.len(), "rows")?;
        if components.iter().any(|component| component["type"] != 1) {
            return Err(Refusal::invalid("only rows are allowed without the Components V2 flag"));
        }
    } else if !content.is_empty() || !embeds.is_empty() {
        return Err(Refusal::invalid("Components V2 exclude content and embeds"));
    }
    Refusal::at_most(40, all.len(), "components")?;
    Refusal::at_most(4_000, message.displayed().map(length).sum(), "characters in components")?;
    let mut custom_ids = BTreeSet::new();
    for component in all {
        if component["type"] == 1 {
            let row = items(&component["components"]);
            Refusal::at_most(5, row.len(), "buttons in a row")?;
            if row.is_empty() {
                return Err(Refusal::invalid("an empty row"));
            }
        }
        Refusal::at_most(80, component["label"].as_str().map_or(0, length), "label characters")?;
        if let Some(id) = component["custom_id"].as_str() {
            Refusal::at_most(100, length(id), "characters of custom_id")?;
            if !custom_ids.insert(id) {
                return Err(Refusal::invalid(format!("custom_id {id:?} is used twice")));
            }
        }
    }
    Ok(())
}

/// Drops nulls and fills in what is missing, as Discord does to what it stores.
pub fn complete(value: &mut Value, defaults: Value) {
    drop_nulls(value);
    let (Value::Object(object), Value::Object(defaults)) = (value, defaults) else { return };
    for (key, default) in defaults {
        object.entry(key).or_insert(default);
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(parts) => parts.iter_mut().for_each(drop_nulls),
        Value::Object(object) => {
            object.retain(|_, part| !part.is_null());
            object.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

fn complete_embed(mut embed: Value) -> Value {
    complete(&mut embed, json!({"type": "rich"}));
    for field in embed.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten() {
        complete(field, json!({"inline": false}));
    }
    embed
}

fn complete_component(component: &mut Value, last_id: &mut u32) {
    *last_id += 1;
    let defaults = match component["type"].as_u64() {
        Some(14) => json!({"id": last_id, "divider": true, "spacing": 1}),
        Some(17) => json!({"id": last_id, "accent_color": null, "spoiler": false}),
        _ => json!({"id": last_id}),
    };
    complete(component, defaults);
    for part in component.get_mut("components").and_then(Value::as_array_mut).into_iter().flatten()
    {
        complete_component(part, last_id);
    }
    if let Some(accessory) = component.get_mut("accessory") {
        complete_component(accessory, last_id);
    }
}
