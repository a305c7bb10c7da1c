//! OpenClaw's recipe, worked into its config. It opens one account, to the canary alone, and keeps
//! people in their other channels.

mod accounts;
mod proof;
mod telegram;

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use miette::{Result, WrapErr, bail, miette};
use serde_json::{Value, json};

use self::accounts::Account;
use super::gateway::document::{Document, Format, at};
use super::gateway::draft::Draft;
use super::gateway::ledger::{Care, Holder};
use super::gateway::{Records, Server, refusal};
use super::json::CURE;
use super::{Guest, Step, files};
use crate::core::{ChannelId, UserId};
use crate::evidence::openclaw::config::{self, Config};
use crate::evidence::openclaw::door;
use crate::evidence::openclaw::references::References;
use crate::evidence::openclaw::rules::{entries, is_closed, listed, policy};
use crate::platform::Platform;

const DISCORD: [&str; 2] = ["channels", "discord"];
const COMMANDERS: [&str; 3] = commanders_at(Platform::Discord);

/// The keys that say who is heard.
const GATES: [&str; 6] =
    ["groupPolicy", "allowBots", "allowFrom", "groupAllowFrom", "users", "roles"];

const LIST_PEOPLE: &str = "Set groupPolicy to \"allowlist\", and list the people who may talk to it \
    in each server's `users`. Then run this again.";
const ALONE: &str = "It will hear only the canary in the probe channel, and that conversation is emptied now and then.";
const LOSERS: &str = "Only the people in commands.allowFrom can give it commands now. If somebody \
    else could, by a role, a name or pairing, add their id there.";

/// `main` is the config's first file.
pub(super) fn steps(main: &Path, guest: &Guest, undoing: bool) -> Result<Vec<Step>> {
    let before = load(main, None)?;
    let state = std::env::var_os("OPENCLAW_STATE_DIR").filter(|it| !it.is_empty());
    let state = state.map_or_else(|| main.with_file_name(""), PathBuf::from);
    let user = state.metadata().ok().map(|it| it.uid());
    let handed = door::environment(&state).unwrap_or_default();
    let references = References::new(&before.value, &state, handed, user);

    let account =
        accounts::find(&before.value, &references, guest).wrap_err_with(|| refusal(main))?;
    let holder = Holder { channel: guest.channel, account: Some(account.name.clone()) };
    let (mut records, mut draft) = Records::open(main, holder)?;
    mount(&mut draft, &before)?;
    if let Some(original) = records.retire_copy(main, Format::Json5)? {
        let own = draft.document(main).map(|it| it.value().clone()).unwrap_or_default();
        adopt(&mut draft, &original, &own, guest.canary);
    }

    if undoing {
        draft.undo()?;
    } else {
        admit(&mut draft, (&before.value, &references), &account, guest, main)?;
    }
    let mut check = None;
    if draft.has_changed() {
        let after = load(main, Some(&draft))?;
        let proof = proof::check(&before, &after, &references, account.platform);
        check = Some(proof.wrap_err_with(|| refusal(main))?);
    }
    records.close(draft, check, undoing)
}

fn admit(
    draft: &mut Draft,
    (config, references): (&Value, &References),
    account: &Account,
    guest: &Guest,
    main: &Path,
) -> Result<()> {
    let config = in_force(config, references, account.platform).wrap_err_with(|| refusal(main))?;
    match guest.server {
        Some(server) => {
            can_work(&config, account, guest, server).wrap_err_with(|| refusal(main))?;
            recipe(draft, &config, account, guest, server)
        }
        None => {
            telegram::can_work(&config, account, guest).wrap_err_with(|| refusal(main))?;
            telegram::recipe(draft, &config, account, guest)
        }
    }
}

/// The config as it is on disk, or as `draft` has it.
fn load(main: &Path, draft: Option<&Draft>) -> Result<Config> {
    let read = |path: &Path| match draft.and_then(|draft| draft.document(path)) {
        Some(document) => Ok(document.text().to_owned()),
        None => files::read(path)
            .map_err(|why| io::Error::other(why.to_string()))?
            .ok_or_else(|| io::Error::other("it is included, but is not there")),
    };
    config::load(main, &read)
        .map_err(|it| miette!(help = CURE, "{}", it.error).wrap_err(refusal(&it.path)))
}

/// An included file is edited where it stands for one key and no other, as OpenClaw itself edits
/// it. Elsewhere our keys go beside the `$include`, where they are merged over it.
fn mount(draft: &mut Draft, config: &Config) -> Result<()> {
    let real: Vec<_> = config.parts.iter().map(|part| files::resolve(&part.path)).collect();
    let folder = files::resolve(&config.parts[0].path.with_file_name(""));
    let mut shared: Vec<&[String]> = Vec::new();
    for (index, part) in config.parts.iter().enumerate() {
        let Some(key) = &part.key else { continue };
        let is_own = real[index].starts_with(&folder)
            && real.iter().filter(|it| **it == real[index]).count() == 1
            && !shared.iter().any(|outer| key.starts_with(outer));
        let is_map = config::parse(&part.text).is_ok_and(|it| it.is_object());
        if index == 0 || is_own && is_map {
            let key: Vec<_> = key.iter().map(String::as_str).collect();
            draft.mount(&key, &part.path, Format::Json5, Some(part.text.clone()))?;
        } else {
            shared.push(key);
        }
    }
    Ok(())
}

/// The parts of the config that decide who is heard on `platform`, with their variables filled in.
fn in_force(config: &Value, references: &References, platform: Platform) -> Result<Value> {
    fn fill_in(value: &mut Value, is_gate: bool, references: &References) -> Result<(), String> {
        match value {
            Value::String(text) if is_gate => *text = references.expand(text)?,
            Value::Array(items) => {
                items.iter_mut().try_for_each(|it| fill_in(it, is_gate, references))?;
            }
            Value::Object(map) => {
                for (key, value) in map {
                    fill_in(value, is_gate || GATES.contains(&key.as_str()), references)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
    let (channels, commands) = (&config["channels"], &config["commands"]);
    let (commanders, key) = (&commands["allowFrom"], platform.key());
    let mut parts = json!({
        "channels": {key: channels[key], "defaults": channels["defaults"]},
        "commands": {
            "allowFrom": {key: commanders[key], "*": commanders["*"]},
            "ownerAllowFrom": commands["ownerAllowFrom"],
        },
    });
    fill_in(&mut parts, false, references).map_err(|name| {
        miette!(
            help =
                "Start OpenClaw, so that its environment can be read, or set that in its `.env`.",
            "who may talk to it depends on ${{{name}}}, whose value is not known"
        )
    })?;
    Ok(parts)
}

fn can_work(config: &Value, account: &Account, guest: &Guest, server: Server) -> Result<()> {
    let (guild, channel, canary) =
        (server.id.to_string(), guest.channel.to_string(), guest.canary.to_string());
    let (place, servers) = account.setting(config, "guilds");
    let (place, policy) =
        (place.join(".").escape_debug().to_string(), policy(config, account.own(config)));
    if policy == "open" {
        bail!(
            help = LIST_PEOPLE,
            "its groupPolicy is \"open\": anyone may talk to it, so any bot could"
        );
    }
    if let Some((id, _)) = entries(servers).find(|&server| !is_closed(server)) {
        bail!(
            help = LIST_PEOPLE,
            "{place}.{} lets anyone talk to it, so any bot could, once one is let in",
            id.escape_debug()
        );
    }
    if policy == "disabled" || !servers[&guild].is_object() {
        bail!(help = LIST_PEOPLE, "{place} does not name the server {guild}, or is disabled");
    }
    if !account.hears_bots(config)
        && let Some(role) = entries(servers).find_map(|(_, server)| any_role(server))
    {
        let key = account.place().join(".");
        bail!(
            help = format!(
                "If no bot holds one of its roles, set allowBots to \"mentions\" in {} yourself. \
                 Otherwise list people in `users`. Then run this again.",
                key.escape_debug()
            ),
            "{place} lets the role {} talk to it, so any bot with that role could",
            role.escape_debug()
        );
    }
    let rule = &servers[&guild]["channels"][&channel];
    let is_heard = rule["enabled"] != false && listed(&rule["users"]).any(|it| it == canary);
    if !rule.is_null() && !is_heard {
        bail!(
            help = "Take that out, or probe it in a channel that is for probes alone.",
            "{place} has settings of its own for the channel {channel}"
        );
    }
    if listed(commanders(config, Platform::Discord)).any(|it| it == "*" || it == canary) {
        bail!(
            help = "List the people who may give commands, each as \"user:ID\".",
            "commands.allowFrom would let the canary run commands"
        );
    }
    Ok(())
}

/// The files do not tell who holds a role, and servers give theirs to bots too.
fn any_role(server: &Value) -> Option<String> {
    let rules = entries(&server["channels"]).map(|it| it.1).filter(|it| it["enabled"] != false);
    rules.chain([server]).find_map(|it| listed(&it["roles"]).next())
}

const fn commanders_at(platform: Platform) -> [&'static str; 3] {
    ["commands", "allowFrom", platform.key()]
}

fn commanders(config: &Value, platform: Platform) -> &Value {
    let lists = &config["commands"]["allowFrom"];
    if lists[platform.key()].is_null() { &lists["*"] } else { &lists[platform.key()] }
}

/// Without a list of commanders, all who are heard may give commands.
fn keep_commands_to(
    people: &Value,
    draft: &mut Draft,
    config: &Value,
    platform: Platform,
) -> Result<()> {
    let path = commanders_at(platform);
    if commanders(config, platform).is_null() {
        draft.set(&path, people, Care::Never)?;
        draft.warn(&path, LOSERS);
    }
    draft.rely_on(&path);
    Ok(())
}

fn recipe(
    draft: &mut Draft,
    config: &Value,
    account: &Account,
    guest: &Guest,
    server: Server,
) -> Result<()> {
    let (guild, channel) = (server.id.to_string(), guest.channel.to_string());
    keep_commands_to(&people(config, guest, server.owner), draft, config, Platform::Discord)?;

    let (place, servers) = account.setting(config, "guilds");
    let (rules, server) = ([&place[..], &[&guild, "channels"]].concat(), &servers[&guild]);
    let [wildcard, rule] = ["*", &channel].map(|key| [&rules[..], &[key]].concat());
    // With no rules, every channel is heard. With some, only theirs are.
    if entries(&server["channels"]).next().is_none() {
        draft.set(&wildcard, &json!({}), Care::IfBesideOthers)?;
    }
    draft.rely_on(&wildcard);
    if server["channels"][&channel].is_null() {
        let mut ours =
            json!({"users": [guest.canary.to_string()], "skills": [], "tools": {"deny": ["*"]}});
        if server["roles"].is_array() {
            ours["roles"] = json!([]);
        }
        // A map that we have made, beside an `$include` or with a wildcard, closed nothing before.
        let is_ours = draft.has_recorded(&rules) || draft.has_recorded(&wildcard);
        let is_written = draft.get(&rules).is_some();
        draft.set(&rule, &ours, if is_written && !is_ours { Care::IfLast } else { Care::Never })?;
        draft.warn(&rule, ALONE);
    }
    draft.rely_on(&rule);

    if account.hears_bots(config) {
        draft.rely_on(&account.setting(config, "allowBots").0);
        return Ok(());
    }
    draft.set(&[&account.place()[..], &["allowBots"]].concat(), &json!("mentions"), Care::Never)
}

/// The server's owner, and all whom any account lists by id: the list of commanders holds for all.
fn people(config: &Value, guest: &Guest, owner: UserId) -> Value {
    let discord = &config["channels"]["discord"];
    let mut people = BTreeSet::from([owner.to_string()]);
    for section in entries(&discord["accounts"]).map(|it| it.1).chain([discord]) {
        people.extend(listed(&section["allowFrom"]).chain(listed(&section["dm"]["allowFrom"])));
        for (_, server) in entries(&section["guilds"]) {
            let rules = entries(&server["channels"]).map(|it| it.1).chain([server]);
            people.extend(rules.flat_map(|it| listed(&it["users"])));
        }
    }
    people.retain(|it| it.parse::<u64>().is_ok_and(|id| id != guest.canary.0));
    people.iter().map(|id| format!("user:{id}")).collect()
}

/// Tells from the copy that 0.2.0 kept what it changed, so that this too can be undone. `config` is
/// the main file alone, since it edited no other.
fn adopt(draft: &mut Draft, original: &Document, config: &Value, canary: UserId) {
    let discord = &config["channels"]["discord"];
    let accounts =
        entries(&discord["accounts"]).map(|(name, _)| [&DISCORD[..], &["accounts", name]].concat());
    let sections: Vec<_> = accounts.chain([DISCORD.to_vec()]).collect();
    let is_new = |path: &[&str]| original.get(path).is_none_or(Value::is_null);
    let mut holders = Vec::new();
    for section in &sections {
        for (guild, server) in entries(&at(config, section).unwrap_or(discord)["guilds"]) {
            let path = |key| [&section[..], &["guilds", guild, "channels", key]].concat();
            for (id, rule) in entries(&server["channels"]) {
                let Ok(channel) = id.parse().map(ChannelId) else { continue };
                if !is_new(&path(id)) || rule["users"] != json!([canary.to_string()]) {
                    continue;
                }
                let holder = [Holder { channel, account: None }];
                let mut care = Care::IfLast;
                if is_new(&path("*")) && server["channels"]["*"] == json!({}) {
                    draft.adopt(&path("*"), original, Care::IfBesideOthers, &holder);
                    care = Care::Never;
                }
                draft.adopt(&path(id), original, care, &holder);
                holders.extend(holder);
            }
        }
    }
    if holders.is_empty() {
        return;
    }
    for section in &sections {
        let path = [&section[..], &["allowBots"]].concat();
        if at(config, &path).is_some_and(|it| it == "mentions") {
            draft.adopt(&path, original, Care::Never, &holders);
        }
    }
    if is_new(&COMMANDERS) {
        draft.adopt(&COMMANDERS, original, Care::Never, &holders);
    }
}

/// A config of one file after the recipe, with no file touched.
#[cfg(any(test, fuzzing))]
pub(crate) fn rehearse(text: &str, guest: &Guest) -> Result<String> {
    let main = Path::new("/nowhere/openclaw.json");
    let mut draft = Draft::new(Holder { channel: guest.channel, account: None }, None)?;
    draft.mount(&[], main, Format::Json5, Some(text.to_owned()))?;
    let config = load(main, Some(&draft))?.value;
    let references = References::new(&config, main, Default::default(), None);
    let account = accounts::find(&config, &references, guest)?;
    admit(&mut draft, (&config, &references), &account, guest, main)?;
    Ok(draft.document(main).map(Document::text).unwrap_or_default().to_owned())
}
