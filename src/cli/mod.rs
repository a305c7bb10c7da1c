//! The command line.
//!
//! A command is one file with a clap `Args` struct, whose doc comment is its help, and a method
//! `async fn run(self, global: &Global) -> miette::Result<ExitCode>`. `commands!` registers it.

mod acting;
mod add;
mod admit;
mod answer;
mod backup;
mod check;
mod completions;
mod demo;
mod dialogue;
mod doctor;
mod history;
mod hook;
mod incidents;
mod init;
mod invite;
mod logs;
mod looking;
mod manual;
mod new_conversation;
mod output;
mod pages;
mod pause;
mod probe;
mod progress;
mod reload;
mod remove;
mod restart;
mod resume;
mod rollback;
mod run;
mod schedule;
mod status;
mod unit;
mod why;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use miette::{IntoDiagnostic, WrapErr};

use crate::bug;
use crate::config::{self, Config};

macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident($args:ty),)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($(#[$attribute])* $name($args),)*
        }

        impl Command {
            async fn run(self, global: &Global) -> miette::Result<ExitCode> {
                match self {
                    $(Self::$name(args) => Box::pin(args.run(global)).await,)*
                }
            }
        }
    };
}

// In the order of `--help`.
commands! {
    // Setting up.
    Init(init::Args),
    Invite(invite::Args),
    Check(check::Args),
    Doctor(doctor::Args),
    Admit(admit::Args),
    Unit(unit::Args),
    Demo(demo::Args),

    // Watching.
    Run(run::Args),
    Reload(reload::Args),

    // Acting.
    Probe(probe::Args),
    Restart(restart::Args),
    Rollback(rollback::Args),
    NewConversation(new_conversation::Args),
    Pause(pause::Args),
    Resume(resume::Args),
    Take(pages::Take),
    Snooze(pages::Snooze),
    Schedule(schedule::Args),
    Add(add::Args),
    Remove(remove::Args),

    // Looking.
    Status(status::Args),
    Why(why::Args),
    Pages(pages::List),
    History(history::Args),
    Incidents(incidents::Args),
    Logs(logs::Args),

    // The rest.
    Backup(backup::Args),
    Hook(hook::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Manual(manual::Args),
    #[command(hide = true)]
    Answer(answer::Args),
}

const EXAMPLES: &str = "\
Examples:
  botcanary demo                  See it work, without a token
  botcanary init                  Set it up for your server
  botcanary run --observe         Watch and page, but restart nothing
  botcanary why ceo               Ask why a bot is, or is not, being restarted
  botcanary pause --all --for 20m Hold off during a deploy";

/// Mentions your Discord bots, times the answer, and restarts the ones that have turned into
/// zombies
#[derive(Parser)]
#[command(name = "botcanary", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

/// What every command takes.
#[derive(clap::Args)]
struct Global {
    /// The config file [default: the first that exists of config/botcanary.toml, the one in your
    /// config folder, and /etc/botcanary/botcanary.toml]
    #[arg(long, global = true, env = "BOTCANARY_CONFIG", value_name = "FILE", display_order = 900)]
    config: Option<PathBuf>,
}

impl Global {
    /// The files, as they are now.
    fn load(&self) -> miette::Result<Config> {
        Ok(Config::load(&config::locate(self.config.as_deref())?)?)
    }

    /// It needs only the main file, so it works while a probe's file is broken. A folder
    /// that is another fleet's is refused.
    fn state(&self) -> miette::Result<PathBuf> {
        let file = config::locate(self.config.as_deref())?;
        let state = config::state_dir(&file)?;
        crate::daemon::owner::check(&state, &file)?;
        Ok(state)
    }
}

/// The whole program.
pub fn main() -> ExitCode {
    bug::report_with(|text| output::complain(&miette::miette!("{text}")));
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    let ran = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
        let ran = runtime.block_on(cli.command.run(&cli.global));
        // A thread that is stuck reading a terminal or a dead disk must not keep us from ending.
        runtime.shutdown_background();
        ran
    });
    ran.into_diagnostic().flatten().unwrap_or_else(|report| {
        output::complain(&report);
        ExitCode::FAILURE
    })
}

fn this_program() -> miette::Result<PathBuf> {
    std::env::current_exe().into_diagnostic().wrap_err("cannot find this program")
}

/// Prints help, the version or a usage error.
fn usage(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    let asked = Cli::command().ignore_errors(true).try_get_matches().ok();
    match asked.as_ref().and_then(|matches| matches.subcommand_name()) {
        _ if !error.use_stderr() => ExitCode::SUCCESS,
        // To a monitoring system, clap's usual 2 would mean that the bot is down.
        Some("probe") => ExitCode::from(3),
        // To an agent, it would veto the tool call that the hook ran for.
        Some("hook") => ExitCode::SUCCESS,
        _ => ExitCode::from(2),
    }
}
