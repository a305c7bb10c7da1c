//! `init`: from nothing to bots that have answered. Each step skips what an earlier run has done.

mod agents;
mod bots;
mod discord;
mod first_probes;
mod home;
mod left;
mod offers;
mod platforms;
mod restarts;
mod telegram;

use std::process::ExitCode;
use std::time::Duration;

use miette::Result;

use self::first_probes::Links;
use self::home::Home;
use self::left::Left;
use self::platforms::Platforms;
use super::Global;
use super::dialogue::{self, Dialogue, heading};
use super::output::print;
use crate::config::{self, Config, Environment};
use crate::control::Client;
use crate::setup::unit;
use crate::view::sentence;

const EXAMPLES: &str = "\
It writes to the config file that the other commands would read, or else to your config folder.
It can be run again, to go on or to add bots. Without a terminal it asks nothing.

Examples:
  botcanary init
  botcanary init --platform telegram                         Add Telegram, or its bots
  botcanary init --config ~/.config/botcanary/work.toml      A second fleet
  botcanary init --token-file token.txt --make-channels \\
      --bot ceo:claude-code:claude-discord.service --bot dice:plain";

const NEXT: &str = "  botcanary doctor                 Check the whole set-up, supervisors too
  botcanary run --observe          Watch and page, but restart nothing yet";
const AS_A_SERVICE: &str = "  botcanary unit --help            Install it as a service";
const BY_HAND: &str =
    "  botcanary run                    Watch and restart. No service manager runs here, so keep
                                   it running as you do your bots, such as in tmux or PM2";
const WATCHING: &str = "  botcanary status                 See how the bots are
  botcanary restart NAME           Hold a fire drill";

/// Set the canary up for Discord or Telegram, step by step
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Where your bots are [default: what the other flags or the config tell, or ask]
    #[arg(long)]
    platform: Option<Platforms>,
    #[command(flatten)]
    bots: bots::Flags,
    /// Send no first probes
    #[arg(long)]
    no_probe: bool,
    /// Change files that exist without asking. A copy of each is kept
    #[arg(long)]
    force: bool,
    /// How long to wait for each step that you take in Discord or Telegram
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = config::parse_duration)]
    wait: Duration,
    #[command(flatten)]
    discord: discord::Flags,
    #[command(flatten)]
    telegram: telegram::Flags,
}

/// Numbers the headings.
#[derive(Default)]
struct Steps(u32);

impl Steps {
    fn begin(&mut self, title: &str) -> Result<()> {
        self.0 += 1;
        heading(&format!("{}. {title}", self.0))
    }
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let (dialogue, mut steps) = (Dialogue::new(self.force, self.wait), Steps::default());
        let mut home = Home::find(global)?;
        let had = home.old.as_ref().and_then(platforms_of);
        let platforms = self.platforms(&dialogue, had)?;

        let (mut links, mut plans) = (Links::default(), Vec::new());
        if platforms.has_discord() {
            let wishes = self.bots.wishes(&dialogue, platforms, false);
            let (link, plan) =
                discord::set_up((&dialogue, &mut steps), &mut home, &self.discord, &wishes).await?;
            links.discord = Some(link);
            plans.push(plan);
            home.reload()?;
        }
        if platforms.has_telegram() {
            let wishes = self.bots.wishes(&dialogue, platforms, true);
            let (link, plan) =
                telegram::set_up((&dialogue, &mut steps), &home, &self.telegram, &wishes).await?;
            links.telegram = Some(link);
            plans.push(plan);
        }

        steps.begin("A first look")?;
        let config = home.reload()?;
        let mut left = Left::default();
        let has_new_link = had.is_some_and(|had| Some(had) != platforms_of(config));
        let canary = running_canary(config, has_new_link, &mut left).await?;
        first_probes::report_faults(&links, config, &mut left).await?;
        let admitted =
            agents::prepare(&dialogue, &plans, (config, canary.as_ref()), &mut left).await?;
        if self.no_probe || has_new_link && canary.is_some() {
            first_probes::skip(config, &admitted, &mut left);
        } else {
            first_probes::send(&links, config, &admitted, &mut left).await?;
        }
        let is_installed = offers::install(&dialogue, config, &mut left)?;
        left.show()?;
        show_next(config, is_installed || canary.is_some())?;
        Ok(ExitCode::SUCCESS)
    }

    /// `had` are those of the config. A flag for one platform leaves the other out of this run.
    fn platforms(&self, dialogue: &Dialogue, had: Option<Platforms>) -> Result<Platforms> {
        let flagged = Platforms::of(self.discord.are_given(), self.telegram.are_given());
        if let Some(platforms) = self.platform.or(flagged).or(had) {
            return Ok(platforms);
        }
        let ours = Environment::of_process();
        let usual = Platforms::of(ours.token().is_some(), ours.telegram_token().is_some());
        Platforms::ask(dialogue, usual.unwrap_or_default())
    }
}

fn platforms_of(config: &Config) -> Option<Platforms> {
    Platforms::of(config.discord.is_some(), config.telegram.is_some())
}

/// A canary that runs already is told of the new files.
async fn running_canary(
    config: &Config,
    has_new_link: bool,
    left: &mut Left,
) -> Result<Option<Client>> {
    if crate::daemon::owner::check(&config.state, &config.path).is_err() {
        return Ok(None);
    }
    let Ok(canary) = Client::connect(&config.state).await else { return Ok(None) };
    if has_new_link {
        left.add(
            "the running canary takes up a new platform only when it starts",
            "Restart it. If it is a service, do that with `botcanary unit --install` and the flags of \
             last time, which also hands it the new token.",
        );
        return Ok(Some(canary));
    }
    match canary.reload().await? {
        Ok(_) => print("The canary that is running has read the files again.")?,
        Err(faults) => left.add(
            format!("the running canary keeps its old settings: {}", sentence::line(&faults)),
            "Mend that, and then: botcanary reload",
        ),
    }
    Ok(Some(canary))
}

fn show_next(config: &Config, is_watching: bool) -> Result<()> {
    heading("Next")?;
    let usual = config::locate(None).ok().and_then(|usual| usual.canonicalize().ok());
    if usual.as_ref() != Some(&config.path) {
        print(format_args!("  Give each of these --config {}", config.path.display()))?;
    }
    if is_watching {
        return print(WATCHING);
    }
    print(NEXT)?;
    print(if unit::has_manager() { AS_A_SERVICE } else { BY_HAND })
}
