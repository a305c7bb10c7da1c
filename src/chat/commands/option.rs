//! The options of a command. Discord makes a form of them, and Telegram reads them from a line.

#[derive(Clone, Debug)]
pub struct Opt {
    pub name: &'static str,
    pub about: String,
    pub kind: Kind,
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A watched bot, or several.
    Bot,
    /// Any account in a Discord server.
    Account,
    Preset,
    Channel,
    /// A channel that bots can be probed in.
    TextChannel,
    Switch,
    /// A whole number from 1 on.
    Number,
    /// Such as `20m`.
    Length,
    /// Such as `monday 9am`.
    Moment,
    Cron,
    Text,
}

impl Opt {
    pub fn new(kind: Kind, name: &'static str, about: impl Into<String>) -> Self {
        Self { name, about: about.into(), kind, is_required: false }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }
}

pub fn bot_option() -> Opt {
    Opt::new(Kind::Bot, "bot", "A bot, a group, a pattern such as support-*, or all")
}

pub fn page_option() -> Opt {
    Opt::new(Kind::Number, "page", "Which page")
}
