//! Hermes's recipe, worked into its `config.yaml` and its `.env`.

use miette::{Result, bail, ensure, miette};
use yaml_edit::path::YamlPath;
use yaml_edit::{Document, YamlFile, YamlNode};

use super::json::CURE;
use super::{Guest, Proposal};
use crate::evidence::openclaw::rules::bare;

const BY_HAND: &str = "Apply its recipe by hand: `botcanary probe NAME` prints it.";
const LOSERS: &str = "Only those in group_allow_admin_from keep their commands: add the id of anyone \
    who had them by a role, a name or pairing.";

/// Adds the keys that are missing. Those who are listed by id keep their commands.
pub(crate) fn config(text: &str, env: &str, guest: Guest) -> Result<Proposal> {
    let proposal = amend(text, env, guest)?;
    // The parser lets some broken files pass, and an edit of those may not read back.
    let reads_back = |new: &String| amend(new, env, guest).is_ok_and(|it| it.text.is_none());
    ensure!(proposal.text.iter().all(reads_back), help = BY_HAND, "it cannot be edited safely");
    Ok(proposal)
}

fn amend(text: &str, env: &str, guest: Guest) -> Result<Proposal> {
    let file: YamlFile = text.parse().map_err(|_| miette!(help = CURE, "it is not valid YAML"))?;
    let document = file.ensure_document();
    let has = |path: &str| document.try_get_path(path).is_ok_and(|it| it.as_mapping().is_some());
    // A `discord` block at the top would put these out of force.
    if let Some(nested) =
        ["platforms.discord", "gateway.platforms.discord"].iter().find(|it| has(it))
    {
        bail!(help = BY_HAND, "it keeps settings under {nested}");
    }
    let people = list(env, "DISCORD_ALLOWED_USERS", &document, "discord.allow_from");
    let mut people = Vec::from_iter(people.iter().map(|it| bare(it).to_owned()));
    people.retain(|it| it.parse::<u64>().is_ok_and(|id| id != guest.owner.0));
    people.insert(0, guest.owner.to_string());

    let mut done = Vec::new();
    for (path, value) in [
        ("discord.group_allow_admin_from", format!("{people:?}")),
        ("gateway.bot_loop_guard.bot_replies_expect_reply", "true".to_owned()),
        ("gateway.bot_loop_guard.max_hops", "1000000".to_owned()),
    ] {
        let old = document.try_get_path(path).ok().map(|it| items(&it)).unwrap_or_default();
        if old.is_empty() || !path.starts_with("discord") && old != [value.as_str()] {
            let parsed = value.parse::<Document>().ok();
            parsed.and_then(|it| document.try_set_path(path, it).ok()).ok_or_else(|| {
                miette!(help = format!("Set it to {value} by hand."), "{path} cannot be set")
            })?;
            done.push(format!("{path}: {value}"));
        }
    }
    if done.is_empty() {
        return Ok(Proposal::keep("commands are for listed people, and probes are not dropped"));
    }
    let change = Proposal::change(file.to_string(), done.join("\n"));
    Ok(Proposal { warning: Some(LOSERS.to_owned()), ..change })
}

/// Adds lines, since the last one for a name counts.
pub(crate) fn variables(text: &str, yaml: &str, guest: Guest) -> Result<Proposal> {
    let (document, channel) = (yaml.parse().unwrap_or_default(), guest.channel.to_string());
    let ignored = list(text, "DISCORD_IGNORED_CHANNELS", &document, "discord.ignored_channels");
    if ignored.iter().any(|it| *it == channel || it == "*") {
        bail!(help = "Take it out of the ignored channels.", "it ignores the channel {channel}");
    }
    let mut lines = Vec::new();
    if !matches!(variable(text, "DISCORD_ALLOW_BOTS").as_deref(), Some("mentions" | "all")) {
        lines.push("DISCORD_ALLOW_BOTS=mentions".to_owned());
    }
    for (name, path, empty_means_all) in [
        ("DISCORD_NO_THREAD_CHANNELS", "discord.no_thread_channels", false),
        ("DISCORD_ALLOWED_CHANNELS", "discord.allowed_channels", true),
    ] {
        let mut channels = list(text, name, &document, path);
        let has_it = channels.iter().any(|it| *it == channel || it == "*" && empty_means_all);
        if !(has_it || channels.is_empty() && empty_means_all) {
            channels.push(channel.clone());
            lines.push(format!("{name}={:?}", channels.join(",")));
        }
    }
    if lines.is_empty() {
        return Ok(Proposal::keep("the canary is admitted"));
    }
    let lines = lines.join("\n");
    Ok(Proposal::change(format!("{text}\n# botcanary admit\n{lines}\n"), lines))
}

fn variable(env: &str, name: &str) -> Option<String> {
    // Hermes takes `A=1, 2` as it stands, where a shell's rules would refuse it.
    let mut lines = env.lines().filter_map(|line| line.split_once('='));
    let (_, value) = lines
        .rfind(|(key, _)| key.split_whitespace().last() == Some(name) && !key.contains('#'))?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']).to_owned())
}

/// A variable outranks the config's key.
fn list(env: &str, name: &str, config: &Document, path: &str) -> Vec<String> {
    match variable(env, name).filter(|it| !it.is_empty()) {
        Some(text) => split(&text),
        None => config.try_get_path(path).map(|it| items(&it)).unwrap_or_default(),
    }
}

fn items(node: &YamlNode) -> Vec<String> {
    let nodes = node.as_sequence().map_or_else(|| vec![node.clone()], |it| it.values().collect());
    let scalars = nodes.iter().filter_map(YamlNode::as_scalar).filter(|it| !it.is_null());
    scalars.flat_map(|it| split(&it.as_string())).collect()
}

fn split(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}
