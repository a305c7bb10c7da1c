//! The steps that `init` offers to take for a person. Each runs a command that they could run too.

use std::process::Command;

use miette::{IntoDiagnostic, Result, WrapErr};

use super::Left;
use super::dialogue::Dialogue;
use crate::cli::output::print;
use crate::cli::this_program;
use crate::config::Config;
use crate::setup::unit;
use crate::user;

/// It runs as the present user, who could see the services. Returns whether it now runs.
pub(super) fn install(dialogue: &Dialogue, config: &Config, left: &mut Left) -> Result<bool> {
    if config.bots.is_empty() || !dialogue.is_live || !unit::has_own_manager() {
        return Ok(false);
    }
    let is_root = rustix::process::geteuid().is_root();
    let words = ["unit", "--install", if is_root { "--run-as=root" } else { "--user" }];
    let whose = if is_root { "root (`unit --help` shows how to give it a user)" } else { "you" };
    let question = format!(
        "Keep the canary running, as a service that runs as {whose}? It restarts zombies from then \
         on, and agents of that user can read its token."
    );
    if !dialogue.confirm(&question, "yes")? {
        return Ok(false);
    }
    let is_installed = show_and_run(&mut ours(config, &words)?)?;
    if !is_installed {
        let step = format!("Mend the error above, and then: botcanary {}", words.join(" "));
        left.add("the service was not installed", step);
    } else if let Some(user) = user::own_name()
        && !is_root
        && !cfg!(target_os = "macos")
        && !unit::lingers(user)
    {
        let step = format!("Run: sudo loginctl enable-linger {user}");
        left.add("the service stops when you log out", step);
    }
    Ok(is_installed)
}

/// This program, with the same config.
pub(super) fn ours(config: &Config, words: &[&str]) -> Result<Command> {
    let mut command = Command::new(this_program()?);
    command.args(words).env("BOTCANARY_CONFIG", &config.path);
    Ok(command)
}

/// It says itself why it fails, and the other steps are still worth taking.
pub(super) fn show_and_run(command: &mut Command) -> Result<bool> {
    let words = Vec::from_iter(command.get_args().map(|word| word.to_string_lossy()));
    print(format_args!("$ botcanary {}", words.join(" ")))?;
    run(command)
}

pub(super) fn run(command: &mut Command) -> Result<bool> {
    Ok(command.status().into_diagnostic().wrap_err("cannot run this program again")?.success())
}
