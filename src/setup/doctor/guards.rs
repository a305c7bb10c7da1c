//! Whether the guards that `admit` puts into Claude Code and Hermes are in force, and fit the files.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use miette::Result;

use super::machine::SERVICES_AT_ONCE;
use crate::admit::guard::{Standing, claude, hermes};
use crate::admit::{Agent, Hints, Pass, Texts};
use crate::config::Config;
use crate::core::words::list;
use crate::core::{BotSettings, Origin, Settings, UserId};
use crate::encode::shell_word;
use crate::evidence::{Occupant, identify};
use crate::host::file;
use crate::platform::{self, Platform};
use crate::secret::token_owners;
use crate::supervisor::{Finding, Supervisors};

const CLAUDE_CODE: &str = "claude-code";
const HERMES: &str = "hermes";
const MOST_BYTES: u64 = 1 << 20;

/// An agent's files on this machine.
struct Found {
    standing: Standing,
    /// The variables that lead `admit` to them.
    places: Vec<(&'static str, PathBuf)>,
}

pub(super) async fn examine_guards(config: &Config, settings: &Settings) -> Vec<Finding> {
    let canary_of = |bot: &BotSettings| match Platform::of(bot.channel) {
        Platform::Discord => config.canary,
        Platform::Telegram => config.telegram_canary,
    };
    let supervisors = Supervisors::new(config.secret_variables());
    let examine = async |bot: &Arc<BotSettings>, canary| {
        let pass = Pass { canary, channels: [bot.channel].into(), parent: None };
        let texts = Texts::of(bot, settings);
        let spec = config.services.get(&bot.service);
        if spec.is_some_and(|spec| spec.host.is_some()) {
            return unseen(bot, canary, &texts, "it runs on another host");
        }
        let pids = match spec {
            Some(spec) => supervisors.inspect(spec).await.pids,
            None => None,
        };
        let occupant = identify(vec![pids.map(|it| it.main)]).await.pop().unwrap_or_default();
        let (own, is_hermes, wanted) = (bot.clone(), *bot.preset == *HERMES, texts.clone());
        let look = if is_hermes { look_at_hermes } else { look_at_claude };
        match file::blocking(move || look(&own, &occupant, &pass, &wanted)).await {
            Ok(Ok(Some(found))) => judge(bot, canary, &texts, found),
            Ok(Ok(None)) => unseen(bot, canary, &texts, "its files are not found as this user"),
            Ok(Err(error)) => unseen(bot, canary, &texts, &error.to_string()),
            Err(_) => unseen(bot, canary, &texts, "reading its files takes too long"),
        }
    };
    let guarded = settings
        .bots
        .iter()
        .filter(|bot| !bot.passive && [CLAUDE_CODE, HERMES].contains(&&*bot.preset))
        .filter_map(|bot| Some((bot, canary_of(bot)?)));
    stream::iter(guarded)
        .map(|(bot, canary)| examine(bot, canary))
        .buffered(SERVICES_AT_ONCE)
        .collect()
        .await
}

fn look_at_claude(
    bot: &BotSettings,
    occupant: &Occupant,
    pass: &Pass,
    texts: &Texts,
) -> Result<Option<Found>> {
    let Some(folder) = place(occupant, "CLAUDE_CONFIG_DIR").or_else(|| in_home(".claude")) else {
        return Ok(None);
    };
    let platform = pass.platform();
    let state = place(occupant, platform.state_variable());
    let state = state.unwrap_or_else(|| folder.join("channels").join(platform.key()));
    // Until a bot on Telegram has been heard, any token of that platform may be its own.
    let is_its =
        |it: &UserId| bot.account.map_or(Platform::of_account(*it) == platform, |own| own == *it);
    let (env, _) = file::head(&state.join(".env"), MOST_BYTES).unwrap_or_default();
    let is_running_it = !occupant.places.is_empty() && occupant.bots.iter().any(is_its);
    if !is_running_it && !token_owners(&String::from_utf8_lossy(&env)).iter().any(is_its) {
        return Ok(None);
    }
    let places =
        vec![("CLAUDE_CONFIG_DIR", folder.clone()), (platform.state_variable(), state.clone())];
    let agent = Agent::locate(Hints {
        platform,
        folder,
        plugin: None,
        state_dir: Some(state),
        settings: None,
    })?;
    Ok(Some(Found { standing: claude::standing(&agent, pass, texts, occupant.age)?, places }))
}

fn look_at_hermes(
    bot: &BotSettings,
    occupant: &Occupant,
    pass: &Pass,
    texts: &Texts,
) -> Result<Option<Found>> {
    let usual = place(occupant, "HERMES_HOME").or_else(|| in_home(".hermes"));
    let Some(home) = usual.and_then(|usual| hermes::home_of(bot, &usual)) else { return Ok(None) };
    let standing = hermes::standing(&home, pass, texts)?;
    Ok(Some(Found { standing, places: vec![("HERMES_HOME", home)] }))
}

/// What the agent's process says or, if none is seen, our own environment.
fn place(occupant: &Occupant, variable: &str) -> Option<PathBuf> {
    match occupant.places.iter().find(|(name, _)| *name == variable) {
        Some((_, path)) => path.clone(),
        None => std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from),
    }
}

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(folder))
}

fn judge(bot: &BotSettings, canary: UserId, texts: &Texts, found: Found) -> Finding {
    let (name, preset) = (&bot.name, &bot.preset);
    let usual = [".claude", ".claude/channels/discord", ".claude/channels/telegram", ".hermes"]
        .map(in_home);
    let mut command = String::new();
    for (variable, path) in found.places {
        if !usual.contains(&Some(path.clone())) {
            command += &format!("{variable}={} ", shell_word(&path.to_string_lossy()));
        }
    }
    command += &match bot.origin {
        Origin::Added => without_config(bot, canary, texts),
        Origin::File | Origin::Rescheduled => format!("botcanary admit {preset} {name}"),
    };
    let and_restart = format!("Run this, and then restart the agent:\n{command}");
    match found.standing {
        Standing::InForce => {
            Finding::Fine(format!("{name}: its guard admits only the canary's own texts"))
        }
        Standing::BesideOtherBots => Finding::advice(
            format!("{name}: its guard is in force, but every other bot can prompt it"),
            format!(
                "The canary does not need {}. Unless you do, take that out of its .env or its \
                 service, and restart it.",
                crate::admit::hermes::allow_bots(Platform::of(bot.channel))
            ),
        ),
        Standing::Dropped => Finding::advice(
            format!("{name}: its guard is in force, but its next start would not load this one"),
            format!("Run this, unless its unit does so at each start:\n{command}"),
        ),
        Standing::NotLoaded => Finding::fault(
            format!("{name}: the running agent has not loaded its guard"),
            "Restart the agent. If this stays, look for \"botcanary\" in its log.",
        ),
        Standing::Misfit(parts) => Finding::fault(
            format!("{name}: its guard does not fit {}", list(parts, 5)),
            format!("Run this:\n{command}"),
        ),
        Standing::Wide if **preset == *HERMES => Finding::fault(
            format!(
                "{name}: it has no guard, so the canary and every other bot can give it any prompt"
            ),
            and_restart,
        ),
        Standing::Wide => Finding::fault(
            format!("{name}: it has no guard, so the canary's token can give it any prompt"),
            and_restart,
        ),
        Standing::Absent => {
            Finding::fault(format!("{name}: the canary is not admitted to it"), and_restart)
        }
    }
}

fn unseen(bot: &BotSettings, canary: UserId, texts: &Texts, why: &str) -> Finding {
    Finding::advice(
        format!("{}: its guard cannot be checked from here: {why}", bot.name),
        format!(
            "Run this on its machine, as its user, now and after each change of its texts:\n{}",
            without_config(bot, canary, texts)
        ),
    )
}

fn without_config(bot: &BotSettings, canary: UserId, texts: &Texts) -> String {
    let texts = shell_word(&serde_json::json!(texts).to_string());
    let BotSettings { preset, channel, account, .. } = bot;
    let (channel, account) = (platform::written(*channel), account.filter(|_| **preset == *HERMES));
    let profile = account.map(|it| format!(" --bot {it}")).unwrap_or_default();
    format!(
        "botcanary admit {preset} --canary {canary} --channel {channel}{profile} --texts {texts}"
    )
}
