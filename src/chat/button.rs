//! A button is a slash command with its options filled in: `pause?key=…&for=1h&incident=12`.
//!
//! So it needs no memory of ours, outlives our restarts, and is authorised like its command.

use std::collections::BTreeMap;

use serde::Serialize;
use url::form_urlencoded;

use super::outgoing::fingerprint;
use crate::core::{BotName, ChannelId, IncidentId, Time};

/// The option that stands for `bot` in a button, whose id has no room for a long name.
pub const KEY: &str = "key";
/// The option that ties a button to one stretch of trouble: an incident's id, or [`UNPROVEN`].
pub const DURING: &str = "during";
pub const UNPROVEN: &str = "unproven";
/// The option of the button that says yes to a question. It holds the time at which that lapses.
pub const SURE: &str = "sure";

/// Discord's numbers for the kind of component, and for its styles.
const BUTTON: u8 = 2;
const GREY: u8 = 2;
const RED: u8 = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Button {
    #[serde(rename = "type")]
    kind: u8,
    style: u8,
    label: String,
    custom_id: String,
}

pub fn key(bot: &BotName) -> String {
    fingerprint(bot.as_str())
}

pub fn new(label: &str, command: &str, options: &[(&str, &str)]) -> Button {
    let options = form_urlencoded::Serializer::new(String::new()).extend_pairs(options).finish();
    Button {
        style: GREY,
        label: label.to_owned(),
        custom_id: format!("{command}?{options}"),
        kind: BUTTON,
    }
}

/// The command and the options in a button's id.
pub fn read(id: &str) -> (String, BTreeMap<String, String>) {
    let (command, options) = id.split_once('?').unwrap_or((id, ""));
    (command.to_owned(), form_urlencoded::parse(options.as_bytes()).into_owned().collect())
}

pub fn restart_now(bot: &BotName, incident: IncidentId) -> Button {
    restart("Restart now", bot, &incident.to_string())
}

pub fn restart_once(bot: &BotName) -> Button {
    restart("Restart once", bot, UNPROVEN)
}

fn restart(label: &str, bot: &BotName, during: &str) -> Button {
    Button { style: RED, ..new(label, "restart", &[(KEY, &key(bot)), (DURING, during)]) }
}

/// With an `incident`, it lapses when that ends.
pub fn new_conversation(bot: &BotName, channel: ChannelId, incident: Option<IncidentId>) -> Button {
    conversation("New conversation", bot, channel, incident.map(|id| (DURING, id.to_string())))
}

pub fn discard(bot: &BotName, channel: ChannelId, until: Time) -> Button {
    conversation("Discard it", bot, channel, Some((SURE, until.millis().to_string())))
}

fn conversation(
    label: &str,
    bot: &BotName,
    channel: ChannelId,
    more: Option<(&str, String)>,
) -> Button {
    let (key, channel) = (key(bot), channel.to_string());
    let mut options = vec![(KEY, key.as_str()), ("channel", &channel)];
    options.extend(more.as_ref().map(|(option, value)| (*option, value.as_str())));
    Button { style: RED, ..new(label, "new-conversation", &options) }
}

pub fn wait(bot: &BotName, incident: IncidentId) -> Button {
    new("Wait 1h", "pause", &[(KEY, &key(bot)), ("for", "1h"), (DURING, &incident.to_string())])
}

pub fn resume(bot: &BotName) -> Button {
    new("Resume", "resume", &[(KEY, &key(bot))])
}

pub fn why(bot: &BotName) -> Button {
    new("Why?", "why", &[(KEY, &key(bot))])
}

pub fn logs(bot: &BotName, incident: IncidentId) -> Button {
    new("Logs", "logs", &[(KEY, &key(bot)), ("incident", &incident.to_string())])
}

pub fn history(bot: &BotName) -> Button {
    new("History", "history", &[(KEY, &key(bot))])
}

pub fn all_bots() -> Button {
    new("All bots", "status", &[])
}

pub fn incidents() -> Button {
    new("Incidents", "incidents", &[])
}

/// Back and Next, where there is such a page. Pages count from 1.
pub fn turns(command: &str, bot: Option<&BotName>, page: usize, more: bool) -> Vec<Button> {
    let key = bot.map(key);
    let to = |label, page: usize| {
        let page = page.to_string();
        let options = [Some(("page", page.as_str())), key.as_deref().map(|key| (KEY, key))];
        new(label, command, &options.into_iter().flatten().collect::<Vec<_>>())
    };
    let back = (page > 1).then(|| to("Back", page - 1));
    back.into_iter().chain(more.then(|| to("Next", page.saturating_add(1)))).collect()
}
