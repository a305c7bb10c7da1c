//! The steps that `init` offers to take for a person. Each runs a command that they could run too.

use std::process::Command;

use miette::{IntoDiagnostic, Result, WrapErr};

use super::bots::Plan;
use super::dialogue::Dialogue;
use crate::cli::output::print;
use crate::cli::this_program;
use crate::config::Config;
use crate::core::words::list;

/// For the Claude Code agents that run here as our own user.
pub(super) fn admit(dialogue: &Dialogue, plan: &Plan, config: &Config) -> Result<()> {
    let agents =
        plan.wanted().filter(|bot| plan.preset(bot).name == "claude-code").filter_map(|bot| {
            let occupant = plan.survey.occupant_of(bot.value.service.as_ref()?)?;
            Some((bot.name.as_str(), occupant.places.as_ref()?))
        });
    let agents: Vec<_> = agents.collect();
    let names = list(agents.iter().map(|(name, _)| name), 10);
    let question = format!(
        "Let the canary prompt {names} in the probe channel? That edits Claude Code's plugin"
    );
    if agents.is_empty() || !dialogue.is_live || !dialogue.confirm(&question, "yes")? {
        return Ok(());
    }
    for (name, places) in agents {
        let mut command = ours(config, &["admit", "claude-code", name])?;
        command.env_remove("CLAUDE_CONFIG_DIR").env_remove("DISCORD_STATE_DIR");
        run(command.envs(places.iter().cloned()))?;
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
    let question = format!("Keep the canary running, as a service that runs as {whose}?");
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
