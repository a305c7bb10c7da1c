//! The steps that `init` offers to take for a person. Each runs a command that they could run too.

use std::process::Command;

use clap::ValueEnum;
use miette::{IntoDiagnostic, Result, WrapErr};

use super::bots::Plan;
use super::dialogue::{Choice, Dialogue, pick};
use crate::cli::admit::Framework;
use crate::cli::output::print;
use crate::cli::this_program;
use crate::config::Config;
use crate::core::words::list;

/// For the agents that run here as our own user. One question covers them all.
pub(super) fn admit(dialogue: &Dialogue, plan: &Plan, config: &Config) -> Result<()> {
    let agents = plan.wanted().filter_map(|bot| {
        let occupant = plan.survey.occupant_of(bot.value.service.as_ref()?)?;
        let framework = Framework::from_str(occupant.preset?, false).ok()?;
        let agent = Choice::new(&bot.name, bot.id, (framework, occupant));
        (!occupant.places.is_empty()).then_some(agent)
    });
    let agents: Vec<_> = agents.collect();
    if agents.is_empty() || !dialogue.is_live {
        return Ok(());
    }
    print("These ignore other bots. Their files can be changed to let the canary in:")?;
    for framework in Framework::value_variants() {
        let names = agents.iter().filter(|it| it.value.0 == *framework).map(|it| &it.name);
        if names.clone().next().is_some() {
            print(format_args!("  {}: {}", list(names, 20), framework.opens()))?;
        }
    }
    let safe = agents.iter().filter(|it| it.value.0 != Framework::Hermes);
    let safe = safe.map(|it| it.name.as_str()).collect::<Vec<_>>().join(" ");
    let read = |answer: &str| match answer {
        "all" => Ok(agents.iter().collect()),
        "none" | "no" | "n" => Ok(Vec::new()),
        "yes" | "y" => safe.split_whitespace().map(|name| pick(&agents, name)).collect(),
        names => names.split_whitespace().map(|name| pick(&agents, name)).collect(),
    };
    let default = if safe.is_empty() { "none" } else { &safe };
    let chosen: Vec<_> = dialogue.ask("Change which? Names, all or none", default, read)?;
    for Choice { name, value: (_, occupant), .. } in chosen {
        let mut command = ours(config, &["admit", occupant.preset.unwrap_or_default(), name])?;
        for (variable, place) in &occupant.places {
            match place {
                Some(place) => command.env(variable, place),
                None => command.env_remove(variable),
            };
        }
        run(&mut command)?;
    }
    Ok(())
}

/// It runs as the present user, who could see the services. Returns whether it now runs.
pub(super) fn install(dialogue: &Dialogue, config: &Config) -> Result<bool> {
    let is_root = rustix::process::geteuid().is_root();
    let words: &[_] = if is_root {
        &["unit", "--install", "--run-as=root"]
    } else {
        &["unit", "--install", "--user"]
    };
    let whose = if is_root { "root (`unit --help` shows how to give it a user)" } else { "you" };
    let question = format!(
        "Keep the canary running, as a service that runs as {whose}? It restarts zombies from then \
         on, and agents of that user can read its token."
    );
    if config.bots.is_empty() || !dialogue.is_live || !dialogue.confirm(&question, "yes")? {
        return Ok(false);
    }
    run(&mut ours(config, words)?)
}

fn ours(config: &Config, words: &[&str]) -> Result<Command> {
    let program = this_program()?;
    print(format_args!("$ botcanary {}", words.join(" ")))?;
    let mut command = Command::new(program);
    command.args(words).arg("--config").arg(&config.path);
    Ok(command)
}

/// It says itself why it fails, and the other steps are still worth taking.
fn run(command: &mut Command) -> Result<bool> {
    Ok(command.status().into_diagnostic().wrap_err("cannot run this program again")?.success())
}
