//! A button is a command with its options filled in: `pause?key=…&during=12`.
//!
//! So it needs no memory of ours, outlives our restarts, and is authorised like its command.

use std::fmt;

use url::form_urlencoded;

use super::outgoing::fingerprint;
use super::request::Options;
use crate::core::{BotName, BotStatus, ChannelId, IncidentId, PageId, State, Step};

/// The option that stands for `bot` in a button, whose id has no room for a long name.
pub const KEY: &str = "key";
/// The option that holds a [`During`].
pub const DURING: &str = "during";
/// The option of the button that says yes to a question. It holds the question's id.
pub const SURE: &str = "sure";
/// The option that stands for every bot with an open incident.
pub const FAILING: &str = "failing";

#[derive(Clone, Debug, PartialEq)]
pub struct Button {
    pub label: String,
    pub command: String,
    pub options: Vec<(String, String)>,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Advised,
    Dangerous,
}

impl Button {
    /// What [`read`] reads.
    pub fn id(&self) -> String {
        let mut options = form_urlencoded::Serializer::new(String::new());
        format!("{}?{}", self.command, options.extend_pairs(&self.options).finish())
    }

    fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }
}

/// The stretch of trouble that a button was made for. It lapses with that.
#[derive(Clone, Copy)]
pub enum During {
    Incident(IncidentId),
    Page(PageId),
}

impl During {
    /// Whether the trouble in a button's id goes on for `bot`. A card's restart has been seen to
    /// once the bot is starting, but a page asks for a person until it ends.
    pub fn lasts(written: &str, bot: &BotStatus) -> bool {
        let incident = bot.incident.filter(|_| bot.state != State::Starting).map(Self::Incident);
        let mut open = bot.pages.iter().copied().map(Self::Page).chain(incident);
        open.any(|during| during.to_string() == written)
    }
}

impl fmt::Display for During {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Incident(id) => write!(f, "{id}"),
            Self::Page(id) => write!(f, "p{id}"),
        }
    }
}

/// The option by which a button names the bots that a command was for.
#[derive(Clone)]
pub struct Whom(&'static str, String);

impl Whom {
    pub fn bot(bot: &BotName) -> Self {
        Self(KEY, key(bot))
    }

    /// A group, a pattern or `all`.
    pub fn word(typed: &str) -> Self {
        Self("bot", typed.to_owned())
    }

    pub fn option(&self) -> (&str, &str) {
        (self.0, &self.1)
    }
}

pub fn key(bot: &BotName) -> String {
    fingerprint(bot.as_str())
}

pub fn new(label: &str, command: &str, options: &[(&str, &str)]) -> Button {
    let options = options.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Button { label: label.to_owned(), command: command.to_owned(), options, style: Style::Plain }
}

/// The command and the options in a button's id.
pub fn read(id: &str) -> (String, Options) {
    let (command, options) = id.split_once('?').unwrap_or((id, ""));
    (command.to_owned(), form_urlencoded::parse(options.as_bytes()).into_owned().collect())
}

/// `None` if no button can take that step for `bot`. Logs are those of `incident`.
pub fn step(
    step: Step,
    bot: &BotStatus,
    incident: Option<IncidentId>,
    during: Option<During>,
) -> Option<Button> {
    let name = &bot.name;
    match step {
        Step::Check if bot.probes_per_day > 0.0 => {
            Some(new("Check now", "probe", &[(KEY, &key(name))]).style(Style::Advised))
        }
        Step::Logs if bot.has_logs => Some(logs(name, incident)),
        Step::Restart if bot.service.is_some() => Some(restart("Restart now", name, during)),
        Step::NewConversation => Some(new_conversation(name, bot.channel, during)),
        Step::Rollback if bot.config.is_some() => Some(rollback(name, during)),
        _ => None,
    }
}

pub fn check_all() -> Button {
    new("Check now", "probe", &[(FAILING, "true")]).style(Style::Advised)
}

pub fn restart(label: &str, bot: &BotName, during: Option<During>) -> Button {
    for_bot(label, "restart", bot, [(DURING, during.map(|it| it.to_string()))])
        .style(Style::Dangerous)
}

fn rollback(bot: &BotName, during: Option<During>) -> Button {
    for_bot("Roll back", "rollback", bot, [(DURING, during.map(|it| it.to_string()))])
        .style(Style::Dangerous)
}

pub fn new_conversation(bot: &BotName, channel: ChannelId, during: Option<During>) -> Button {
    let options =
        [("channel", Some(channel.to_string())), (DURING, during.map(|it| it.to_string()))];
    for_bot("New conversation", "new-conversation", bot, options).style(Style::Dangerous)
}

fn for_bot<const N: usize>(
    label: &str,
    command: &str,
    bot: &BotName,
    more: [(&str, Option<String>); N],
) -> Button {
    let key = key(bot);
    let more = more.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?)));
    new(label, command, &Vec::from_iter([(KEY, key.as_str())].into_iter().chain(more)))
}

pub fn yes(label: &str, command: &str, question: u64) -> Button {
    new(label, command, &[(SURE, &question.to_string())]).style(Style::Dangerous)
}

/// For the pages of a message, from `first` to `last`.
pub fn take(first: PageId, last: PageId) -> Button {
    new("I'm on it", "take", &[("first", &first.to_string()), ("last", &last.to_string())])
}

pub fn snooze(first: PageId, last: PageId) -> Button {
    new(
        "Snooze",
        "take",
        &[("first", &first.to_string()), ("last", &last.to_string()), ("snooze", "true")],
    )
}

/// It names no length, so that it never shortens a pause.
pub fn wait(bot: &BotName, incident: IncidentId) -> Button {
    new("Wait 1h", "pause", &[(KEY, &key(bot)), (DURING, &incident.to_string())])
}

pub fn resume(bot: &BotName) -> Button {
    new("Resume", "resume", &[(KEY, &key(bot))])
}

pub fn why(bot: &BotName) -> Button {
    new("Why?", "why", &[(KEY, &key(bot))])
}

pub fn logs(bot: &BotName, incident: Option<IncidentId>) -> Button {
    for_bot("Logs", "logs", bot, [("incident", incident.map(|id| id.to_string()))])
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
pub fn turns(command: &str, whom: Option<&Whom>, page: usize, more: bool) -> Vec<Button> {
    let to = |label, page: usize| {
        let page = page.to_string();
        let options = [Some(("page", page.as_str())), whom.map(Whom::option)];
        new(label, command, &options.into_iter().flatten().collect::<Vec<_>>())
    };
    let back = (page > 1).then(|| to("Back", page - 1));
    back.into_iter().chain(more.then(|| to("Next", page.saturating_add(1)))).collect()
}
