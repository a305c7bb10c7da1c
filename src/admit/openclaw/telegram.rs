//! OpenClaw's recipe for Telegram. It drops no bots there, so a rule for the probe group lets the
//! canary in, and nothing is opened anywhere else.

use std::collections::BTreeSet;

use miette::{Result, bail};
use serde_json::{Value, json};

use super::accounts::Account;
use super::{ALONE, commanders, keep_commands_to};
use crate::admit::Guest;
use crate::admit::gateway::draft::Draft;
use crate::admit::gateway::ledger::Care;
use crate::evidence::openclaw::rules::{entries, listed, telegram_groups, telegram_policy};
use crate::platform::{self, Platform};

const SHARED: &str = "Each account that has no `groups` of its own shares this rule.";

pub(super) fn can_work(config: &Value, account: &Account, guest: &Guest) -> Result<()> {
    let (group, canary) = (platform::written(guest.channel), guest.canary.to_string());
    let (place, groups) = groups(config, account);
    let (place, rule) = (place.join(".").escape_debug().to_string(), &groups[&group]);
    let policy =
        rule["groupPolicy"].as_str().unwrap_or(telegram_policy(config, account.own(config)));
    if policy == "disabled" {
        bail!(
            help = "Set it to \"allowlist\", which opens only the groups that `groups` names.",
            "its groupPolicy is \"disabled\", which drops every message in a group, probes too"
        );
    }
    let is_heard = rule["enabled"] != false && listed(&rule["allowFrom"]).any(|it| it == canary);
    if !rule.is_null() && !is_heard {
        bail!(
            help = "Take that out, or probe it in a group that is for probes alone.",
            "{place} has settings of its own for the group {group}"
        );
    }
    if listed(commanders(config, Platform::Telegram)).any(|it| it == "*" || it == canary) {
        bail!(
            help = "List the people who may give commands, by their ids, under its key `telegram`.",
            "commands.allowFrom would let the canary run commands"
        );
    }
    Ok(())
}

pub(super) fn recipe(
    draft: &mut Draft,
    config: &Value,
    account: &Account,
    guest: &Guest,
) -> Result<()> {
    keep_commands_to(&people(config, guest), draft, config, Platform::Telegram)?;

    let group = platform::written(guest.channel);
    let (rules, groups) = groups(config, account);
    let [wildcard, rule] = ["*", &group].map(|key| [&rules[..], &[key]].concat());
    // With no rules, this policy hears every group. With some, it hears only theirs.
    if entries(groups).next().is_none() && telegram_policy(config, account.own(config)) == "open" {
        draft.set(&wildcard, &json!({}), Care::IfBesideOthers)?;
    }
    draft.rely_on(&wildcard);
    if groups[&group].is_null() {
        let ours = json!({
            "allowFrom": [guest.canary.to_string()], "requireMention": true,
            "skills": [], "tools": {"deny": ["*"]},
        });
        let is_ours = draft.has_recorded(&rules) || draft.has_recorded(&wildcard);
        let guards_others = entries(groups).next().is_some() && !is_ours;
        draft.set(&rule, &ours, if guards_others { Care::IfLast } else { Care::Never })?;
        draft.warn(&rule, ALONE);
        let accounts = &config["channels"]["telegram"]["accounts"];
        if !rules.starts_with(&account.place()) && entries(accounts).count() > 1 {
            draft.warn(&rule, SHARED);
        }
    }
    draft.rely_on(&rule);
    Ok(())
}

/// Where the account's `groups` are in force from, or would best be written, and their value.
fn groups<'a>(config: &'a Value, account: &'a Account) -> (Vec<&'a str>, &'a Value) {
    let top = &config["channels"]["telegram"];
    let groups = telegram_groups(top, account.own(config));
    let is_inherited = std::ptr::eq(groups, &top["groups"]) && entries(groups).next().is_some();
    let mut place = if is_inherited { vec!["channels", "telegram"] } else { account.place() };
    place.push("groups");
    (place, groups)
}

/// All whom any account lists by id, and the gateway's owners: the list of commanders holds for all.
fn people(config: &Value, guest: &Guest) -> Value {
    let top = &config["channels"]["telegram"];
    let owners = config["commands"]["ownerAllowFrom"].as_array().into_iter().flatten();
    let owners = owners.filter_map(|it| it.as_str()?.strip_prefix("telegram:"));
    let mut people: BTreeSet<_> = owners.map(str::to_owned).collect();
    for section in entries(&top["accounts"]).map(|it| it.1).chain([top]) {
        for (_, chat) in entries(&section["groups"]).chain(entries(&section["direct"])) {
            let rules = entries(&chat["topics"]).map(|it| it.1).chain([chat]);
            people.extend(rules.flat_map(|it| listed(&it["allowFrom"])));
        }
        people.extend(listed(&section["allowFrom"]));
        people.extend(listed(&section["groupAllowFrom"]));
    }
    people.retain(|it| it.parse::<u64>().is_ok_and(|id| id != guest.canary.0));
    people.into_iter().collect()
}
