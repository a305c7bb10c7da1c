//! The agents that run here and have never answered: `init` offers to admit the canary to each, and
//! then to restart those that read their files only at a start.

use std::process::{Command, Stdio};
use std::sync::Arc;

use clap::ValueEnum;
use miette::Result;

use super::bots::Plan;
use super::dialogue::{Choice, Dialogue, pick};
use super::offers::{ours, run, show_and_run};
use super::{Left, restarts};
use crate::cli::admit::Framework;
use crate::cli::output::print;
use crate::cli::progress;
use crate::config::{Config, Preset};
use crate::control::Client;
use crate::core::words::list;
use crate::core::{BotName, BotSettings, Outcome};
use crate::evidence::Occupant;
use crate::setup::answers::{self, Unproven};

#[derive(Clone)]
struct Agent<'a> {
    bot: Arc<BotSettings>,
    framework: Framework,
    occupant: &'a Occupant,
}

/// The bots whose files let the canary in.
#[derive(Default)]
pub(super) struct Admitted {
    /// These are starting, or taking up their new files.
    pub settling: Vec<BotName>,
    /// These still run with their old files, so a probe would only waste its whole `timeout`.
    pub stale: Vec<BotName>,
    /// These were admitted before this run, and may have been restarted since.
    pub earlier: Vec<BotName>,
}

pub(super) async fn prepare(
    dialogue: &Dialogue,
    plans: &[Plan],
    (config, canary): (&Config, Option<&Client>),
    left: &mut Left,
) -> Result<Admitted> {
    let (mut admitted, mut waiting, mut closed) = (Admitted::default(), Vec::new(), Vec::new());
    for agent in find(plans, config) {
        let mut check = agent.value.admit(config)?;
        check.args(["--check", "--files-only"]).stdout(Stdio::null()).stderr(Stdio::null());
        if !run(&mut check)? {
            closed.push(agent);
            continue;
        }
        admitted.earlier.push(agent.value.bot.name.clone());
        if agent.value.needs_restart() {
            waiting.push(agent);
        }
    }
    if !dialogue.is_live {
        return Ok(admitted);
    }
    for agent in admit(dialogue, config, &closed)? {
        if agent.value.needs_restart() {
            waiting.push(agent);
        } else {
            admitted.settling.push(agent.value.bot.name.clone());
        }
    }
    let chosen = choose_restarts(dialogue, config, &waiting).await?;
    let bots =
        Vec::from_iter(chosen.iter().map(|it| (&*it.value.bot, &it.value.occupant.pids[..])));
    let what = format!("Restarting {}", list(chosen.iter().map(|it| &it.name), 5));
    let results = progress::show(&what, restarts::restart(config, canary, &bots)).await;
    for Choice { value: Agent { bot, .. }, .. } in &waiting {
        let name = &bot.name;
        let step = format!("Restart it, and then: botcanary probe {name}");
        match results.get(&bot.service) {
            Some(Ok(())) => {
                print(format_args!("Restarted {name}."))?;
                admitted.settling.push(name.clone());
                continue;
            }
            Some(Err(why)) => left.add(format!("{name} could not be restarted: {why}"), step),
            None if admitted.earlier.contains(name) => continue,
            None => left.add(format!("{name} lets the canary in only after its next start"), step),
        }
        admitted.stale.push(name.clone());
    }
    Ok(admitted)
}

/// Only those that run as our own user, whose files we may change.
fn find<'a>(plans: &'a [Plan], config: &Config) -> Vec<Choice<Agent<'a>>> {
    // A store that cannot be read is reported with the first probes.
    let unproven = answers::unproven(config).unwrap_or_default();
    let may_be_deaf = |it: &Unproven| it.miss.as_ref().is_none_or(|it| it.outcome == Outcome::Deaf);
    let bots = unproven.into_iter().filter(may_be_deaf).map(|it| it.bot).filter(|bot| !bot.passive);
    let agents = bots.filter_map(|bot| {
        let occupant = plans.iter().find_map(|plan| plan.occupant_of(bot.user));
        let occupant = occupant.filter(|it| !it.places.is_empty())?;
        let framework = Framework::from_str(occupant.preset?, false).ok()?;
        let (name, id) = (bot.name.clone(), bot.user.0);
        Some(Choice::new(name.as_str(), id, Agent { bot, framework, occupant }))
    });
    agents.collect()
}

impl Agent<'_> {
    /// OpenClaw watches its config.
    fn needs_restart(&self) -> bool {
        self.framework != Framework::Openclaw
    }

    fn admit(&self, config: &Config) -> Result<Command> {
        let framework = self.occupant.preset.unwrap_or_default();
        let mut command = ours(config, &["admit", framework, self.bot.name.as_str()])?;
        for (variable, place) in &self.occupant.places {
            match place {
                Some(place) => command.env(variable, place),
                None => command.env_remove(variable),
            };
        }
        Ok(command)
    }
}

/// One question covers them all. Returns those whose files were changed.
fn admit<'a>(
    dialogue: &Dialogue,
    config: &Config,
    agents: &[Choice<Agent<'a>>],
) -> Result<Vec<Choice<Agent<'a>>>> {
    if agents.is_empty() {
        return Ok(Vec::new());
    }
    print("These ignore other bots. Their files can be changed to let the canary in:")?;
    for framework in Framework::value_variants() {
        let names = agents.iter().filter(|it| it.value.framework == *framework).map(|it| &it.name);
        if names.clone().next().is_some() {
            print(format_args!("  {}: {}", list(names, 20), framework.opens()))?;
        }
    }
    let mut admitted = Vec::new();
    for agent in ask_which(dialogue, "Change which?", agents, &Vec::from_iter(agents))? {
        if show_and_run(&mut agent.value.admit(config)?)? {
            admitted.push(agent.clone());
        }
    }
    Ok(admitted)
}

/// One that is seen at work is restarted only if the person names it.
async fn choose_restarts<'a>(
    dialogue: &Dialogue,
    config: &Config,
    agents: &[Choice<Agent<'a>>],
) -> Result<Vec<Choice<Agent<'a>>>> {
    let mut offered = agents.to_vec();
    offered.retain(|agent| config.services.contains_key(&agent.value.bot.service));
    if offered.is_empty() {
        return Ok(offered);
    }
    print(
        "These let the canary in once they have been restarted, which ends any work in progress:",
    )?;
    let mut idle = Vec::new();
    for agent in &offered {
        let bot = &agent.value.bot;
        let mut line = format!("  {}: {}", bot.name, bot.service);
        if Preset::find(&bot.preset).is_ok_and(|preset| !preset.keeps_conversation) {
            line += ". It forgets its conversation, unless its command resumes it";
        }
        if restarts::is_at_work(config, &bot.service).await {
            line += ". IT IS AT WORK NOW";
        } else {
            idle.push(agent);
        }
        print(line)?;
    }
    Ok(ask_which(dialogue, "Restart which?", &offered, &idle)?.into_iter().cloned().collect())
}

/// A plain yes stands for the `usual` ones.
fn ask_which<'a, T>(
    dialogue: &Dialogue,
    question: &str,
    choices: &'a [Choice<T>],
    usual: &[&'a Choice<T>],
) -> Result<Vec<&'a Choice<T>>> {
    let default = match usual.len() {
        0 => "none".to_owned(),
        all if all == choices.len() => "all".to_owned(),
        _ => Vec::from_iter(usual.iter().map(|it| it.name.as_str())).join(" "),
    };
    let read = |answer: &str| match answer.to_lowercase().as_str() {
        "all" => Ok(choices.iter().collect()),
        "none" | "no" | "n" => Ok(Vec::new()),
        "yes" | "y" if !usual.is_empty() => Ok(usual.to_vec()),
        "yes" | "y" => Err("name them, or say all".to_owned()),
        names => {
            let names = names.split([' ', ',']).filter(|name| !name.is_empty());
            names.map(|name| pick(choices, name)).collect()
        }
    };
    dialogue.ask(&format!("{question} Names, all or none"), &default, read)
}
