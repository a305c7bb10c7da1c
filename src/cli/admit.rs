use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::AnsiColor;
use miette::{Result, Severity, bail, miette};

use super::{Global, output};
use crate::admit::{Agent, Gateway, Goal, Guest, Hints, Pass, Plan};
use crate::config::{self, Config};
use crate::core::words::list;
use crate::core::{BotSettings, ChannelId, UserId};
use crate::discord::{self, Identity, Rest};

/// An agent's start may be waiting for this command.
const DISCORD_WITHIN: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  botcanary admit claude-code ceo --dry-run    Show the changes for a bot of the config
  botcanary admit claude-code --canary 111111111111111111 --channel 222222222222222222
                                               On a machine that runs no canary
  botcanary admit claude-code --undo           Take it all back
  botcanary admit openclaw support             Apply OpenClaw's recipe to its config

An update of Claude Code's plugin drops the edit. Running this again is safe, so put it in the agent's unit:
  ExecStartPre=-/usr/local/bin/botcanary admit claude-code --canary ID --channel ID";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Framework {
    /// Claude Code, with its Discord plugin
    ClaudeCode,
    /// Edits OPENCLAW_CONFIG_PATH, else ~/.openclaw/openclaw.json
    Openclaw,
    /// Edits the files in HERMES_HOME, else in ~/.hermes
    Hermes,
}

impl Framework {
    pub(super) fn opens(self) -> &'static str {
        match self {
            Self::ClaudeCode => {
                "the canary's token can prompt it, with its tools, in the probe channel"
            }
            Self::Openclaw => {
                "the canary's token can prompt it, with no tools, in the probe channel"
            }
            Self::Hermes => "EVERY bot on the server can prompt it, with its tools",
        }
    }

    fn gateway(self) -> Option<Gateway> {
        let place = |name, usual: &str| {
            variable(name).unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(usual))
        };
        match self {
            Self::ClaudeCode => None,
            Self::Openclaw => {
                let usual = place("OPENCLAW_STATE_DIR", ".openclaw").join("openclaw.json");
                Some(Gateway::OpenClaw {
                    config: variable("OPENCLAW_CONFIG_PATH").unwrap_or(usual),
                })
            }
            Self::Hermes => Some(Gateway::Hermes { home: place("HERMES_HOME", ".hermes") }),
        }
    }
}

/// Let the canary through an agent's bot filter, and have the agent report what it is doing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    framework: Framework,
    /// A bot of the config, which gives the ids and the report file
    name: Option<String>,
    /// The canary's user id
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    canary: Option<u64>,
    /// The probe channel's id
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    channel: Option<u64>,
    /// If the probe channel is a thread, its parent's id [default: with a config, asks Discord]
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    parent: Option<u64>,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Change nothing, and fail unless all is in place
    #[arg(long, conflicts_with_all = ["dry_run", "undo"])]
    check: bool,
    /// Take the changes back
    #[arg(long)]
    undo: bool,

    #[command(flatten)]
    places: Places,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where Claude Code's files are")]
struct Places {
    /// Claude Code's config folder; repeat it for several agents [default: CLAUDE_CONFIG_DIR, else
    /// ~/.claude]
    #[arg(long, value_name = "DIR")]
    claude_dir: Vec<PathBuf>,
    /// The plugin's server.ts [default: each installed copy]
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// The folder of access.json [default: DISCORD_STATE_DIR, else channels/discord in the config
    /// folder]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// The settings that get the hooks [default: settings.json in the config folder]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// The file that the hooks write [default: the bot's report_file, else botcanary.report in the
    /// config folder]
    #[arg(long, value_name = "FILE")]
    report_file: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let plan = match self.framework.gateway() {
            Some(gateway) => Plan::for_gateway(&gateway, &self.guest(global).await?, self.undo)?,
            None => Plan::new(&self.agents()?, &self.goal(global).await?)?,
        };
        let writes = !self.dry_run && !self.check;
        if writes {
            plan.apply()?;
        }
        show(&plan, if writes { "changed" } else { "to change" })?;

        let restart = match self.framework {
            Framework::Openclaw => "OpenClaw takes that up by itself.",
            _ => "Restart the agent.",
        };
        let admitted = format!("Admitted. Now {}.\n{restart}", self.framework.opens());
        let undone = format!("Undone. {restart}");
        output::print(match (plan.changes(), self.undo) {
            (true, _) if self.check => "Not all is in place. Run this again without --check.",
            (true, _) if self.dry_run => "This was a dry run: nothing was changed.",
            (true, true) => &undone,
            (true, false) => &admitted,
            (false, true) => "There is nothing to undo.",
            (false, false) => "All is in place.",
        })?;
        Ok(if self.check && plan.changes() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    async fn guest(&self, global: &Global) -> Result<Guest> {
        let Places { claude_dir, plugin, state_dir, settings, report_file } = &self.places;
        let paths = [plugin, state_dir, settings, report_file].into_iter().flatten();
        if paths.chain(claude_dir).next().is_some() || self.canary.or(self.parent).is_some() {
            bail!("of the ids and the places, only --channel applies to a gateway");
        }
        let config = global.load()?;
        let bot = self.name.as_deref().map(|name| find(&config, name)).transpose()?;
        let usual = bot.map_or(config.discord.channel, |bot| bot.channel);
        let channel = self.channel.map_or(usual, ChannelId);
        let rest = Rest::new(&config.discord.api_url, &config.token()?)?;
        let Identity { canary, guild, owner, .. } = discord::identify(&rest, channel).await?;
        Ok(Guest { canary, guild, channel, owner, bot: bot.cloned() })
    }

    fn agents(&self) -> Result<Vec<Agent>> {
        let Places { claude_dir, plugin, state_dir, settings, report_file } = &self.places;
        if claude_dir.len() < 2 {
            let folder = claude_dir.first().cloned().or_else(|| variable("CLAUDE_CONFIG_DIR"));
            let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".claude")));
            return Ok(vec![Agent::locate(Hints {
                folder: folder
                    .ok_or_else(|| miette!("there is no home folder: give --claude-dir"))?,
                plugin: plugin.clone(),
                state_dir: state_dir.clone().or_else(|| variable("DISCORD_STATE_DIR")),
                settings: settings.clone(),
            })?]);
        }
        let paths = [plugin, state_dir, settings, report_file];
        if self.name.is_some() || paths.iter().any(|path| path.is_some()) {
            bail!(
                help = "Run this once for each agent.",
                "a bot's name, --plugin, --state-dir, --settings and --report-file each describe \
                 one agent, but several config folders were given"
            );
        }
        let hints = |folder| Hints { folder, plugin: None, state_dir: None, settings: None };
        claude_dir.iter().cloned().map(hints).map(Agent::locate).collect()
    }

    async fn goal(&self, global: &Global) -> Result<Goal> {
        let (pass, configured) = match (&self.name, self.canary, self.channel) {
            (None, None, None) if self.undo => return Ok(Goal::Undo(None)),
            (None, Some(canary), Some(channel)) => {
                let (channels, parent) = ([ChannelId(channel)].into(), self.parent.map(ChannelId));
                (Pass { canary: UserId(canary), channels, parent }, None)
            }
            _ => self.consult_config(global).await?,
        };
        if self.undo {
            return Ok(Goal::Undo(Some(pass)));
        }
        let report_file = self.places.report_file.clone().or(configured).map(std::path::absolute);
        let report_file = report_file.transpose().map_err(|error| {
            miette!(help = "Give its whole path.", "cannot tell where --report-file is: {error}")
        })?;
        let has_own_report = variable("BOTCANARY_REPORT_FILE").is_some();
        Ok(Goal::Admit { pass, program: program()?, report_file, has_own_report })
    }

    /// The pass and the report file, with the config filling in what the flags leave out.
    async fn consult_config(&self, global: &Global) -> Result<(Pass, Option<PathBuf>)> {
        let path = config::locate(global.config.as_deref()).map_err(|faults| {
            miette!(help = "Without one, give both --canary and --channel.", "{faults}")
        })?;
        let config = Config::load(&path)?;
        let canary = self.canary.map(UserId).or(config.canary).ok_or_else(|| {
            miette!(
                help = "Give --canary: the Application ID in Discord's developer portal.",
                "there is no token here to tell the canary's id"
            )
        })?;
        let bot = self.name.as_deref().map(|name| find(&config, name)).transpose()?;
        if bot.is_some_and(|bot| !self.undo && !starts_with_mention(&bot.message)) {
            bail!(
                help = "Take {mention} out of it, or put that first.",
                "this bot's `message` does not start with its mention, so the plugin would drop it"
            );
        }
        let usual = bot.map_or(config.discord.channel, |bot| bot.channel);
        let channel = self.channel.map_or(usual, ChannelId);
        let spec = bot.and_then(|bot| config.services.get(&bot.service));
        // A report on another host may be relative to the home there, which is where this runs.
        let home = std::env::home_dir().unwrap_or_default();
        let report_file = spec.and_then(|spec| Some(home.join(spec.report_file.as_ref()?)));
        let parent = match self.parent {
            Some(parent) => Some(ChannelId(parent)),
            None => parent_of(&config, channel).await.unwrap_or_else(|why| {
                output::complain(&miette!(
                    severity = Severity::Warning,
                    help = "If it is one, give --parent.",
                    "cannot tell whether the probe channel is a thread: {why}"
                ));
                None
            }),
        };
        Ok((Pass { canary, channels: [channel].into(), parent }, report_file))
    }
}

/// `None` unless `channel` is a thread.
async fn parent_of(config: &Config, channel: ChannelId) -> Result<Option<ChannelId>> {
    let rest = Rest::new(&config.discord.api_url, &config.token()?)?;
    let found = tokio::time::timeout(DISCORD_WITHIN, rest.channel(channel)).await;
    Ok(found.map_err(|_| miette!("Discord does not answer"))??.thread_of())
}

fn find<'a>(config: &'a Config, name: &str) -> Result<&'a BotSettings> {
    let found = config.bots.iter().find(|bot| bot.name.as_str() == name);
    found.map(|bot| &**bot).ok_or_else(|| {
        let names = list(config.bots.iter().map(|bot| &bot.name), 10);
        miette!(help = format!("The bots with a file are: {names}."), "no bot is named {name:?}")
    })
}

fn starts_with_mention(message: &str) -> bool {
    message.find("{mention}").is_none_or(|place| place == 0)
}

fn show(plan: &Plan, verb: &str) -> Result<()> {
    for step in &plan.steps {
        let (word, colour) =
            if step.changes() { (verb, AnsiColor::Yellow) } else { ("kept", AnsiColor::Green) };
        let (style, path) = (colour.on_default(), step.path.display());
        output::print(format_args!("{style}{word:>9}{style:#}  {path}"))?;
        for line in step.summary.lines() {
            output::print(format_args!("{:11}{line}", ""))?;
        }
        if let Some(warning) = &step.warning {
            output::complain(&miette!(severity = Severity::Warning, "{path}: {warning}"));
        }
    }
    Ok(())
}

/// This program's path. A link to it on `PATH` outlasts an upgrade better than its real place does.
fn program() -> Result<PathBuf> {
    let real = super::this_program()?;
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let is_us = |path: &Path| path.is_absolute() && path.canonicalize().is_ok_and(|to| to == real);
    let mut candidates = std::env::split_paths(&folders).map(|folder| folder.join("botcanary"));
    Ok(candidates.find(|path| is_us(path)).unwrap_or(real))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
