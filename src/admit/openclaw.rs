//! OpenClaw's recipe, worked into its config. It admits no other bot, and keeps people in their
//! other channels.

use std::collections::BTreeSet;

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use miette::{Result, bail, miette};
use serde_json::{Value, json};

use super::json::CURE;
use super::{Guest, Proposal};
use crate::evidence::openclaw::rules::{entries, is_closed, listed, policy};

const LIST_PEOPLE: &str = "Set groupPolicy to \"allowlist\", and list the people who may talk to it \
    in each server's `users`. Then run this again.";

const EFFECTS: &str = "It will hear only the canary in the probe channel, and that conversation is \
    emptied now and then. Only those in commands.allowFrom keep their commands: add anyone who had \
    them by a role, a name or pairing.";

pub(crate) fn admit(text: &str, guest: Guest) -> Result<Proposal> {
    let root = CstRootNode::parse(text, &jsonc_parser::ParseOptions::default())
        .map_err(|it| miette!(help = CURE, "line {} is not valid JSON5", it.line_display()))?;
    let config = root.to_serde_value().unwrap_or_default();
    let mut edit = Edit { root: root.object_value_or_set(), done: Vec::new() };

    let discord = &config["channels"]["discord"];
    let accounts = entries(&discord["accounts"])
        .map(|(name, it)| (vec!["channels", "discord", "accounts", name], it));
    let (guild, channel) = (guest.guild.to_string(), guest.channel.to_string());
    let (mut people, mut has_server) = (BTreeSet::from([guest.owner.to_string()]), false);
    let canary = guest.canary.to_string();
    for (path, section) in [(vec!["channels", "discord"], discord)].into_iter().chain(accounts) {
        if policy(&config, section) == "open" || !entries(&section["guilds"]).all(is_closed) {
            bail!(
                help = LIST_PEOPLE,
                "anyone may talk to it, so any bot could, once one is let in"
            );
        }
        people.extend(listed(&section["allowFrom"]).chain(listed(&section["dm"]["allowFrom"])));
        for (_, server) in entries(&section["guilds"]) {
            let rules = [server].into_iter().chain(entries(&server["channels"]).map(|it| it.1));
            people.extend(rules.flat_map(|it| listed(&it["users"])));
        }
        let is_top = path.len() == 2;
        if section["allowBots"] == false || is_top && section["allowBots"].is_null() {
            edit.set(&path, "allowBots", &json!("mentions"));
        }
        let server = &section["guilds"][&guild];
        if !server.is_object() {
            continue;
        }
        has_server |= policy(&config, section) != "disabled";
        let (path, known) =
            ([&path[..], &["guilds", &guild, "channels"]].concat(), &server["channels"]);
        if entries(known).next().is_none() {
            edit.set(&path, "*", &json!({}));
        }
        let is_heard = |rule: &Value| {
            rule["enabled"] != false && listed(&rule["users"]).any(|it| it == canary)
        };
        if known[&channel].is_null() {
            let mut rule = json!({"users": [canary], "skills": [], "tools": {"deny": ["*"]}});
            if server["roles"].is_array() {
                rule["roles"] = json!([]);
            }
            edit.set(&path, &channel, &rule);
        } else if !is_heard(&known[&channel]) {
            bail!(
                help = "Take that out, or probe it in a channel that is for probes alone.",
                "it has settings of its own for the channel {channel}"
            );
        }
    }
    if !has_server {
        bail!(
            help = LIST_PEOPLE,
            "channels.discord.guilds does not name the server {guild}, or is disabled"
        );
    }
    let commanders = ["discord", "*"].map(|it| &config["commands"]["allowFrom"][it]);
    match commanders.into_iter().find(|it| !it.is_null()) {
        Some(list) if listed(list).any(|it| it == "*" || it == canary) => bail!(
            help = "List the people who may give commands, each as \"user:ID\".",
            "commands.allowFrom would let the canary run commands"
        ),
        Some(_) => {}
        None => {
            let people = people.iter().filter(|it| **it != canary && it.parse::<u64>().is_ok());
            let people = people.map(|id| format!("user:{id}")).collect();
            edit.set(&["commands", "allowFrom"], "discord", &people);
        }
    }
    if edit.done.is_empty() {
        return Ok(Proposal::keep("the canary is admitted"));
    }
    let change = Proposal::change(root.to_string(), edit.done.join("\n"));
    Ok(Proposal { warning: Some(EFFECTS.to_owned()), ..change })
}

struct Edit {
    root: CstObject,
    done: Vec<String>,
}

impl Edit {
    fn set(&mut self, path: &[&str], key: &str, value: &Value) {
        let object = path.iter().fold(self.root.clone(), |it, name| it.object_value_or_set(name));
        match object.get(key) {
            Some(old) => old.set_value(input(value)),
            None => drop(object.append(key, input(value))),
        }
        self.done.push(format!("{}.{key} = {value}", path.join(".").escape_debug()));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(_) => {
            CstInputValue::Object(entries(value).map(|(key, it)| (key.into(), input(it))).collect())
        }
        text => text.as_str().into_iter().collect::<String>().into(),
    }
}
