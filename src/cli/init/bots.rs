//! The choice of the bots to watch, with each one's preset and unit.

use std::collections::BTreeSet;

use miette::{Result, miette};

use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::output::print;
use crate::config::{Config, Preset};
use crate::core::UserId;
use crate::core::words::list;
use crate::discord::model::Guild;
use crate::setup::init::{back_up, bot_file, plain_name};
use crate::supervisor::{Scope, Supervisors, Unit, UnitName};

const MOST_UNITS_SHOWN: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// A bot to watch, by name or id; may be repeated. UNIT is `ceo.service` or `user/ceo.service`
    #[arg(long = "bot", value_name = "BOT[:PRESET[:UNIT]]", value_parser = Wish::parse)]
    bots: Vec<Wish>,
    /// Watch every bot of the server that is not watched yet
    #[arg(long)]
    all_bots: bool,
}

#[derive(Clone)]
struct Wish {
    bot: String,
    preset: Option<&'static Preset>,
    unit: Option<Unit>,
}

impl Wish {
    fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.splitn(3, ':');
        let mut next = || parts.next().filter(|part| !part.is_empty());
        Ok(Self {
            bot: next().unwrap_or_default().to_owned(),
            preset: next().map(Preset::find).transpose()?,
            unit: next().map(parse_unit).transpose()?,
        })
    }
}

/// The source tree's example files have ids of one repeated digit, which no real bot has.
pub(super) fn set_examples_aside(dialogue: &Dialogue, config: &Config) -> Result<()> {
    let examples =
        config.bots.iter().filter(|bot| bot.user.0.is_multiple_of(111_111_111_111_111_111));
    let files: Vec<_> = examples.map(|bot| format!("{}.toml", bot.name)).collect();
    let question = format!("{} name made-up bots. Rename them to .bak?", list(&files, 5));
    if files.is_empty() || !dialogue.may(&question, "yes")? {
        return Ok(());
    }
    files.iter().map(|file| config.probes_dir.join(file)).try_for_each(|path| {
        let moved = back_up(&path).and_then(|_| std::fs::remove_file(&path));
        moved.map_err(|error| miette!("cannot rename {}: {error}", path.display()))
    })
}

/// Writes a file for each bot that is chosen.
pub(super) async fn choose(
    dialogue: &Dialogue,
    flags: &Flags,
    (guild, canary): (&Guild, UserId),
    config: &Config,
) -> Result<()> {
    let bots = candidates(guild, canary, config);
    let is_watched = |bot: &Choice<UserId>| config.bots.iter().any(|it| it.user == bot.value);
    if bots.is_empty() {
        print("No other bot has a role of its own in the server. `/canary add` watches any bot.")?;
    }
    numbered(
        bots.iter()
            .map(|bot| format!("{}{}", bot.name, if is_watched(bot) { " (watched)" } else { "" })),
    )?;
    let unwatched = || bots.iter().filter(|bot| !is_watched(bot));
    let save = |bot: &Choice<UserId>, preset, unit: Option<&Unit>| {
        let path = config.probes_dir.join(format!("{}.toml", bot.name));
        dialogue.put(&path, &bot_file(bot.value, preset, unit), 0o644)
    };

    if flags.all_bots || !flags.bots.is_empty() {
        let named = flags.bots.iter().map(|wish| Ok((pick(&bots, &wish.bot)?, wish)));
        let named: Result<Vec<_>, String> = named.collect();
        let named = named.map_err(|why| miette!("--bot: {why}"))?;
        for (bot, Wish { preset, unit, .. }) in &named {
            let preset = preset.unwrap_or_else(|| likely_preset(&bot.name, unit.as_ref()));
            save(bot, preset, unit.as_ref())?;
        }
        let is_named = |bot: &Choice<UserId>| named.iter().any(|(it, _)| it.value == bot.value);
        for bot in unwatched().filter(|bot| flags.all_bots && !is_named(bot)) {
            save(bot, likely_preset(&bot.name, None), None)?;
        }
    } else if dialogue.is_live && unwatched().next().is_some() {
        let default = if bots.iter().any(is_watched) { "none" } else { "all" };
        let chosen =
            dialogue.ask("Which to watch, such as `1 3`", default, |answer| match answer {
                "all" => Ok(unwatched().collect()),
                "none" => Ok(Vec::new()),
                _ => {
                    answer.replace(',', " ").split_whitespace().map(|it| pick(&bots, it)).collect()
                }
            })?;
        let units = if chosen.is_empty() { Vec::new() } else { introduce(config).await? };
        for bot in chosen {
            let (preset, unit) = interview(dialogue, &bot.name, &units)?;
            save(bot, preset, unit.as_ref())?;
        }
    } else if unwatched().next().is_some() {
        print("To watch more of them, give --bot or --all-bots.")?;
    }
    Ok(())
}

/// The server's bots, by their managed roles, each under the name that its file has or would get.
fn candidates(guild: &Guild, canary: UserId, config: &Config) -> Vec<Choice<UserId>> {
    let mut taken: BTreeSet<_> =
        config.bots.iter().map(|bot| bot.name.as_str().to_lowercase()).collect();
    let bots = guild.roles.iter().filter_map(|role| Some((role.bot()?, plain_name(&role.name))));
    let mut bots: Vec<_> = bots.filter(|(bot, _)| *bot != canary).collect();
    bots.sort();
    let named = bots.into_iter().map(|(bot, stem)| {
        if let Some(watched) = config.bots.iter().find(|watched| watched.user == bot) {
            return Choice::new(watched.name.as_str(), bot.0, bot);
        }
        let (mut name, mut number) = (stem.clone(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        Choice::new(&name, bot.0, bot)
    });
    named.collect()
}

/// Lists the presets and the likely units, and returns the units.
async fn introduce(config: &Config) -> Result<Vec<Unit>> {
    print("\nA preset knows a kind of bot's timings and error messages:")?;
    for Preset { name, about, .. } in Preset::all() {
        print(format_args!("      {name:12} {about}"))?;
    }
    let mut units = Supervisors::new(config.secret_variables()).likely_units().await;
    units.truncate(MOST_UNITS_SHOWN);
    if !units.is_empty() {
        print("These systemd units of this machine may be bots:")?;
        numbered(&units)?;
    }
    print("A bot without a unit is only watched. Its file shows the other ways to restart it.")?;
    Ok(units)
}

fn interview(
    dialogue: &Dialogue,
    name: &str,
    units: &[Unit],
) -> Result<(&'static Preset, Option<Unit>)> {
    // No unit is offered as the default: a wrong guess would restart some other service.
    let question = format!("\n{name}'s systemd unit (`user/NAME` for a user unit)");
    let unit = dialogue.ask(&question, "none", |answer| match answer.parse::<usize>() {
        Ok(number) => {
            let unit = number.checked_sub(1).and_then(|index| units.get(index));
            unit.cloned().map(Some).ok_or_else(|| format!("no unit has the number {number}"))
        }
        Err(_) => (answer != "none").then(|| parse_unit(answer)).transpose(),
    })?;
    let likely = likely_preset(name, unit.as_ref()).name;
    Ok((dialogue.ask(&format!("{name}'s preset"), likely, Preset::find)?, unit))
}

fn parse_unit(text: &str) -> Result<Unit, String> {
    let (scope, name) =
        text.strip_prefix("user/").map_or((Scope::System, text), |it| (Scope::User, it));
    Ok(Unit { name: UnitName::parse(name)?, scope, host: None })
}

/// The framework that the bot or its unit is named after.
fn likely_preset(name: &str, unit: Option<&Unit>) -> &'static Preset {
    let names = format!("{name} {}", unit.map_or("", |unit| unit.name.as_str()));
    let mut frameworks = Preset::all().iter().filter(|preset| preset.has_model);
    let is_named =
        |preset: &&Preset| preset.name.split('-').next().is_some_and(|it| names.contains(it));
    frameworks.find(is_named).unwrap_or(Preset::usual())
}
