//! Our commands as Telegram's people meet them: its menu, `/help`, and the question "Which bot?".

use serde_json::{Value, json};

use crate::chat::board::rank;
use crate::chat::button::{self, KEY};
use crate::chat::commands::{self, Kind, Opt, Subcommand};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::request::Request;
use crate::chat::text::state_mark;
use crate::core::BotStatus;

/// About one screen of buttons.
const MOST_OFFERED: usize = 12;

/// Telegram has no way to pick a bot's account.
fn offered() -> impl Iterator<Item = &'static Subcommand> {
    let needs_discord = |it: &Subcommand| (it.options)().iter().any(|it| it.kind == Kind::Account);
    commands::ALL.iter().filter(move |command| !needs_discord(command))
}

pub fn find(name: &str) -> Option<&'static Subcommand> {
    offered().find(|command| command.name == name)
}

fn spell(command: &str) -> String {
    command.replace('-', "_")
}

/// Our sentences name a command as `/canary why`. Any other `code` stays as it is.
pub fn respell(code: &str) -> String {
    match code.strip_prefix("/canary ") {
        Some(name) if find(name).is_some() => format!("/{}", spell(name)),
        Some(name) => format!("botcanary {name}"),
        None if code == "/canary" => "/help".to_owned(),
        None => code.to_owned(),
    }
}

/// The parameters of `setMyCommands`.
pub fn definition() -> Value {
    let ours = offered().map(|it| (spell(it.name), it.about));
    let all = ours.chain([("help".to_owned(), "The commands, and what to type after them")]);
    let all = all.map(|(name, about)| json!({ "command": name, "description": about }));
    json!({ "commands": Vec::from_iter(all) })
}

/// The reply to a `command` that is not in the menu, with what was `typed` after it.
pub fn instead_of(command: &str, typed: &str) -> Outgoing {
    match command {
        "help" | "start" => help(typed),
        "add" => Outgoing::say(
            "⛔ Telegram has no `/add`. Run `botcanary init` on the canary's machine to add a bot.",
        ),
        _ => help("").content("⛔ The canary has no such command."),
    }
}

/// Of the command that was `typed` after `/help`, or else of all.
pub fn help(typed: &str) -> Outgoing {
    let name = typed.trim_start_matches('/').to_lowercase().replace('_', "-");
    if let Some(command) = find(&name) {
        return explained(Outgoing::embed(Tone::Neutral, command.about), command);
    }
    Outgoing::embed(Tone::Neutral, "🐤 The canary's commands")
        .lines(offered().map(|it| format!("`/{}` {}", spell(it.name), it.about)))
        .line("\nName a bot after one, as in `/why ceo` or `/pause ceo 2h`. `/help pause` tells more.")
}

/// Adds what may be typed after `command`.
pub fn explained(draft: Outgoing, command: &Subcommand) -> Outgoing {
    let options = (command.options)();
    let lines =
        options.iter().map(|it| format!("- `{}` {}", form(it), it.about.replace('*', "\\*")));
    draft.line(usage(command)).lines(lines)
}

/// `/history [BOT] [range LENGTH] [csv]`.
fn usage(command: &Subcommand) -> String {
    let shown = |it: &Opt| if it.is_required { form(it) } else { format!("[{}]", form(it)) };
    let options = Vec::from_iter((command.options)().iter().map(shown));
    format!("`/{} {}`", spell(command.name), options.join(" "))
}

fn form(Opt { name, kind, .. }: &Opt) -> String {
    match kind {
        Kind::Bot => "BOT".to_owned(),
        Kind::Switch => (*name).to_owned(),
        Kind::Number => format!("{name} N"),
        Kind::Length => format!("{name} LENGTH"),
        Kind::Moment => format!("{name} TIME"),
        Kind::Channel | Kind::TextChannel | Kind::Account => format!("{name} ID"),
        Kind::Cron | Kind::Text | Kind::Preset => format!("{name} TEXT"),
    }
}

/// A tap in Telegram's menu sends the bare command. `None` unless `request` lacks a bot that it needs.
pub fn which_bot(command: &Subcommand, request: &Request, fleet: &[BotStatus]) -> Option<Outgoing> {
    let needs_one = |it: &Opt| it.kind == Kind::Bot && it.is_required || it.name == "all";
    let is_named = request.option("bot").is_some() || request.is_on("all");
    if is_named || !(command.options)().iter().any(needs_one) {
        return None;
    }
    let mut bots = Vec::from_iter(fleet.iter().filter(|bot| (command.offers)(bot)));
    bots.sort_by_key(|bot| rank(bot.state));
    let buttons = bots.iter().take(MOST_OFFERED).map(|bot| {
        let key = button::key(&bot.name);
        let typed = request.options.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let options = Vec::from_iter([(KEY, key.as_str())].into_iter().chain(typed));
        button::new(&format!("{} {}", state_mark(bot.state), bot.name), command.name, &options)
    });
    let question = Outgoing::embed(Tone::Neutral, format!("{}. Which bot?", command.about));
    Some(question.line(format!("Press one, or type {}", usage(command))).buttons(buttons))
}
