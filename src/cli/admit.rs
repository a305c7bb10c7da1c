use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::AnsiColor;
use miette::{Result, Severity, bail, miette};

use super::{Global, output};
use crate::admit::{Agent, Bot, Goal, Guest, Hints, Pass, Plan, Server, Texts, hermes};
use crate::config::{self, Config, Overrides};
use crate::core::words::list;
use crate::core::{BotSettings, ChannelId, Mode, UserId};
use crate::discord::{self, Identity, Rest};
use crate::platform::{self, Platform};

/// An agent's start may be waiting for this command.
const DISCORD_WITHIN: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  botcanary admit claude-code ceo --dry-run    Show the changes for a bot of the config
  botcanary admit claude-code --canary 111111111111111111 --channel 222222222222222222
                                               On a machine that runs no canary
  botcanary admit hermes --canary 1111111111 --channel -1002222222222
                                               The same for a group on Telegram
  botcanary admit claude-code --undo           Take it all back
  botcanary admit openclaw support             Apply OpenClaw's recipe to its config

An update of Claude Code's plugin drops the edit. Running this again keeps the texts that were
admitted, so put it in the agent's unit:
  ExecStartPre=-/usr/local/bin/botcanary admit claude-code --canary ID --channel ID";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Framework {
    /// Claude Code, with its Discord or Telegram plugin
    ClaudeCode,
    /// Edits OPENCLAW_CONFIG_PATH, else ~/.openclaw/openclaw.json
    Openclaw,
    /// Edits the files in HERMES_HOME, else in ~/.hermes
    Hermes,
}

impl Framework {
    pub(super) fn opens(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Hermes => {
                "the canary's token can send it its probe and `after_restart`, in the probe channel"
            }
            Self::Openclaw => {
                "the canary's token can prompt it, with no tools, in the probe channel"
            }
        }
    }

    fn preset(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Openclaw => "openclaw",
            Self::Hermes => "hermes",
        }
    }
}

/// Let the canary through an agent's bot filter, and have the agent report what it is doing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    framework: Framework,
    /// A bot of the config, which gives the ids, the texts and the report file
    name: Option<String>,
    /// The canary's user id
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    canary: Option<u64>,
    /// The probe channel's id. One below zero is a group on Telegram
    #[arg(long, value_name = "ID", value_parser = channel, allow_negative_numbers = true)]
    channel: Option<ChannelId>,
    /// The bot's user id, which tells its profile in Hermes or its account in OpenClaw. On Telegram,
    /// its token begins with it
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    bot: Option<u64>,
    /// If the probe channel is a thread, its parent's id [default: with a config, asks Discord]
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    parent: Option<u64>,
    /// The bot's `message` and `after_restart`, as `doctor` prints them [default: those of its file,
    /// else those that are admitted already, else the default probe]
    #[arg(long, value_name = "JSON", value_parser = texts, conflicts_with_all = ["name", "undo"])]
    texts: Option<Texts>,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Change nothing, and fail unless all is in place
    #[arg(long, conflicts_with_all = ["dry_run", "undo"])]
    check: bool,
    /// For `init`: pass even if the agent has yet to take its files up
    #[arg(long, requires = "check", hide = true)]
    files_only: bool,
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
    /// The folder of access.json [default: DISCORD_STATE_DIR or TELEGRAM_STATE_DIR, else
    /// channels/discord or channels/telegram in the config folder]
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
        let plan = match self.framework {
            Framework::ClaudeCode => {
                let goal = self.goal(global).await?;
                Plan::new(&self.agents_for(&goal)?, &goal)?
            }
            Framework::Openclaw => {
                let usual = place("OPENCLAW_STATE_DIR", ".openclaw").join("openclaw.json");
                let config = variable("OPENCLAW_CONFIG_PATH").unwrap_or(usual);
                Plan::for_openclaw(&config, &self.guest_of_openclaw(global).await?, self.undo)?
            }
            Framework::Hermes => {
                let home = place("HERMES_HOME", ".hermes");
                Plan::for_hermes(&home, &self.guest_of_hermes(global)?, self.undo)?
            }
        };
        let writes = !self.dry_run && !self.check;
        if writes {
            plan.apply()?;
        }
        show(&plan, if writes { "changed" } else { "to change" })?;

        let restart = match self.framework {
            Framework::Openclaw => "OpenClaw takes that up by itself.",
            _ if plan.changes_only_rules() => "The guard takes that up by itself.",
            _ => "Restart the agent.",
        };
        let admitted = match plan.shortfall {
            Some(shortfall) => format!("Admitted. {restart}\n{shortfall}"),
            None => format!("Admitted. Now {}.\n{restart}", self.framework.opens()),
        };
        let undone = format!("Undone. {restart}");
        output::print(match (plan.changes(), plan.shortfall) {
            (true, _) if self.check => "Not all is in place. Run this again without --check.",
            (true, _) if self.dry_run => "This was a dry run: nothing was changed.",
            (true, _) if self.undo => &undone,
            (false, _) if self.undo => "There is nothing to undo.",
            (true, _) => &admitted,
            (false, Some(shortfall)) => shortfall,
            (false, None) => "All is in place.",
        })?;
        let is_lacking = plan.changes() || plan.shortfall.is_some() && !self.files_only;
        Ok(if self.check && is_lacking { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// The texts of `bot`, or else those on which this agent's bots in `channel` agree.
    fn texts(
        &self,
        config: &Config,
        bot: Option<&BotSettings>,
        channel: ChannelId,
    ) -> Result<Option<Texts>> {
        if self.texts.is_some() || self.undo {
            return Ok(self.texts.clone());
        }
        let settings = config.settings(&Overrides::default(), Mode::Watch);
        if let Some(bot) = bot {
            return Ok(Some(Texts::of(bot, &settings)));
        }
        let preset = self.framework.preset();
        let bots = config.bots.iter().filter(|it| *it.preset == *preset && it.channel == channel);
        let mut all: Vec<_> = bots.map(|bot| Texts::of(bot, &settings)).collect();
        all.dedup();
        if all.len() > 1 {
            bail!(
                help = format!("Name the bot: `botcanary admit {preset} NAME`."),
                "the bots of that preset in the probe channel have different texts"
            );
        }
        Ok(all.pop())
    }

    fn has_flags_for_claude(&self) -> bool {
        let Places { claude_dir, plugin, state_dir, settings, report_file } = &self.places;
        let paths = [plugin, state_dir, settings, report_file];
        paths.iter().any(|it| it.is_some()) || !claude_dir.is_empty() || self.parent.is_some()
    }

    fn guest_of_hermes(&self, global: &Global) -> Result<hermes::Guest> {
        if self.has_flags_for_claude() {
            bail!("--parent and the places apply only to Claude Code");
        }
        if let (None, Some(canary), Some(channel)) = (&self.name, self.canary, self.channel) {
            let (canary, bot) = (UserId(canary), self.bot(None));
            return Ok(hermes::Guest { canary, channel, bot, texts: self.texts.clone() });
        }
        let config = self.config(global)?;
        let (bot, channel) = self.bot_and_channel(&config)?;
        let canary = self.canary(&config, channel)?;
        let texts = self.texts(&config, bot, channel)?;
        Ok(hermes::Guest { canary, channel, bot: self.bot(bot), texts })
    }

    /// The bot that was `named`, or else that of `--bot`.
    fn bot(&self, named: Option<&BotSettings>) -> Option<Bot> {
        let given = self.bot.map(UserId);
        let Some(BotSettings { user, account, name, .. }) = named else {
            return given.map(|user| Bot { user, account: given, name: user.to_string() });
        };
        Some(Bot { user: *user, account: account.or(given), name: name.to_string() })
    }

    async fn guest_of_openclaw(&self, global: &Global) -> Result<Guest> {
        if self.has_flags_for_claude() || self.texts.is_some() {
            bail!("--parent, the texts and the places do not apply to OpenClaw");
        }
        let group = self.channel.filter(|it| Platform::of(*it) == Platform::Telegram);
        if let (None, Some(canary), Some(channel)) = (&self.name, self.canary, group) {
            return Ok(Guest {
                canary: UserId(canary),
                channel,
                server: None,
                bot: self.bot(None),
            });
        }
        let config = global.load()?;
        let (bot, channel) = self.bot_and_channel(&config)?;
        let bot = self.bot(bot);
        if Platform::of(channel) == Platform::Telegram {
            return Ok(Guest {
                canary: self.canary(&config, channel)?,
                channel,
                server: None,
                bot,
            });
        } else if self.canary.is_some() {
            bail!("on Discord, --canary does not apply to OpenClaw, whose recipe needs the token");
        }
        let rest = Rest::new(&config.discord()?.api_url, &config.token()?)?;
        let Identity { canary, guild, owner, .. } = discord::identify(&rest, channel).await?;
        Ok(Guest { canary, channel, server: Some(Server { id: guild, owner }), bot })
    }

    /// An undo that names no channel is for both plugins.
    fn agents_for(&self, goal: &Goal) -> Result<Vec<Agent>> {
        let (Goal::Admit { pass, .. } | Goal::Undo(Some(pass))) = goal else {
            let is_placed = self.places.plugin.is_some() || self.places.state_dir.is_some();
            let mut others = self.agents(Platform::Telegram).unwrap_or_default();
            others.retain(|agent| agent.has_plugin() && !is_placed);
            return match self.agents(Platform::Discord) {
                Ok(agents) => Ok(agents.into_iter().chain(others).collect()),
                Err(error) if others.is_empty() => Err(error),
                Err(_) => Ok(others),
            };
        };
        self.agents(pass.platform())
    }

    fn agents(&self, platform: Platform) -> Result<Vec<Agent>> {
        let Places { claude_dir, plugin, state_dir, settings, report_file } = &self.places;
        if claude_dir.len() < 2 {
            let folder = claude_dir.first().cloned().or_else(|| variable("CLAUDE_CONFIG_DIR"));
            let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".claude")));
            return Ok(vec![Agent::locate(Hints {
                platform,
                folder: folder
                    .ok_or_else(|| miette!("there is no home folder: give --claude-dir"))?,
                plugin: plugin.clone(),
                state_dir: state_dir.clone().or_else(|| variable(platform.state_variable())),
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
        let hints =
            |folder| Hints { platform, folder, plugin: None, state_dir: None, settings: None };
        claude_dir.iter().cloned().map(hints).map(Agent::locate).collect()
    }

    async fn goal(&self, global: &Global) -> Result<Goal> {
        let (pass, texts, configured) = match (&self.name, self.canary, self.channel) {
            (None, None, None) if self.undo => return Ok(Goal::Undo(None)),
            (None, Some(canary), Some(channel)) => {
                let (channels, parent) = ([channel].into(), self.parent(channel)?);
                (Pass { canary: UserId(canary), channels, parent }, self.texts.clone(), None)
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
        Ok(Goal::Admit { pass, texts, program: program()?, report_file, has_own_report })
    }

    fn config(&self, global: &Global) -> Result<Config> {
        let path = config::locate(global.config.as_deref()).map_err(|faults| {
            miette!(help = "Without one, give both --canary and --channel.", "{faults}")
        })?;
        Ok(Config::load(&path)?)
    }

    /// Its id on the platform of `channel`.
    fn canary(&self, config: &Config, channel: ChannelId) -> Result<UserId> {
        let (known, help) = match Platform::of(channel) {
            Platform::Discord => {
                (config.canary, "Give --canary: the Application ID in Discord's developer portal.")
            }
            Platform::Telegram => {
                (config.telegram_canary, "Give --canary: the number that its token begins with.")
            }
        };
        let canary = self.canary.map(UserId).or(known);
        canary.ok_or_else(|| miette!(help = help, "there is no token here to tell the canary's id"))
    }

    fn parent(&self, channel: ChannelId) -> Result<Option<ChannelId>> {
        if self.parent.is_some() && Platform::of(channel) == Platform::Telegram {
            bail!("--parent applies only to a thread on Discord");
        }
        Ok(self.parent.map(ChannelId))
    }

    fn bot_and_channel<'a>(
        &self,
        config: &'a Config,
    ) -> Result<(Option<&'a BotSettings>, ChannelId)> {
        let bot = self.name.as_deref().map(|name| find(config, name)).transpose()?;
        let usual = match bot {
            Some(bot) => bot.channel,
            None => match (&config.discord, &config.telegram) {
                (None, Some(telegram)) => telegram.chat,
                _ => config.discord()?.channel,
            },
        };
        let channel = self.channel.unwrap_or(usual);
        if let Some(bot) = bot.filter(|bot| !Platform::of(channel).has(bot)) {
            bail!("{} is on {}, and --channel is not", bot.name, Platform::of(bot.channel));
        }
        Ok((bot, channel))
    }

    /// The pass, the texts and the report file, with the config filling in what the flags leave out.
    async fn consult_config(
        &self,
        global: &Global,
    ) -> Result<(Pass, Option<Texts>, Option<PathBuf>)> {
        let config = self.config(global)?;
        let (bot, channel) = self.bot_and_channel(&config)?;
        let canary = self.canary(&config, channel)?;
        let spec = bot.and_then(|bot| config.services.get(&bot.service));
        // A report on another host may be relative to the home there, which is where this runs.
        let home = std::env::home_dir().unwrap_or_default();
        let report_file = spec.and_then(|spec| Some(home.join(spec.report_file.as_ref()?)));
        let parent = match self.parent(channel)? {
            Some(parent) => Some(parent),
            None if Platform::of(channel) == Platform::Telegram => None,
            None => parent_of(&config, channel).await.unwrap_or_else(|why| {
                output::complain(&miette!(
                    severity = Severity::Warning,
                    help = "If it is one, give --parent.",
                    "cannot tell whether the probe channel is a thread: {why}"
                ));
                None
            }),
        };
        let texts = self.texts(&config, bot, channel)?;
        Ok((Pass { canary, channels: [channel].into(), parent }, texts, report_file))
    }
}

/// `None` unless `channel` is a thread.
async fn parent_of(config: &Config, channel: ChannelId) -> Result<Option<ChannelId>> {
    let rest = Rest::new(&config.discord()?.api_url, &config.token()?)?;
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

fn channel(text: &str) -> Result<ChannelId, &'static str> {
    platform::channel(text)
        .filter(|it| it.0 != 0)
        .ok_or("it should be the id of a channel or a group")
}

fn texts(json: &str) -> Result<Texts, String> {
    let example = r#"{"message": "Say {code}", "after_restart": "Carry on."}"#;
    serde_json::from_str(json).map_err(|error| format!("{error}. It should be like {example}"))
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

fn place(name: &str, usual: &str) -> PathBuf {
    variable(name).unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(usual))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
