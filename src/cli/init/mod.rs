//! `init`: from nothing to bots that have answered. Each step skips what an earlier run has done.

mod account;
mod agents;
mod bots;
mod channels;
mod first_probes;
mod left;
mod offers;
mod restarts;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use miette::{Result, bail, miette};
use snowflake::GuildId;
use url::Url;

use self::account::Account;
use self::channels::{Channels, Known, Server};
use self::left::Left;
use super::Global;
use super::dialogue::{self, Dialogue, heading};
use super::output::print;
use crate::config::{self, Config, Discord, Environment};
use crate::control::Client;
use crate::discord::{self, IdentifyError};
use crate::secret::Secret;
use crate::setup::init::{Answers, Layout};
use crate::setup::unit;
use crate::view::sentence;

const EXAMPLES: &str = "\
It writes to the config file that the other commands would read, or else to your config folder.
It can be run again, to go on or to add bots. Without a terminal it asks nothing.

Examples:
  botcanary init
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

/// Set the canary up for your server, step by step
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Read the token from this file [default: DISCORD_TOKEN, the stored one, or ask]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The server, by name or id, if the canary is in several
    #[arg(long)]
    server: Option<String>,
    #[command(flatten)]
    channels: channels::Flags,
    #[command(flatten)]
    bots: bots::Flags,
    /// Send no first probes
    #[arg(long)]
    no_probe: bool,
    /// Change files that exist without asking. A copy of each is kept
    #[arg(long)]
    force: bool,
    /// How long to wait for the intent to be switched on, and for the canary to join
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = config::parse_duration)]
    wait: Duration,
    /// Discord's API, or a stand-in for it [default: the config's, else Discord's own]
    #[arg(long, value_name = "URL", value_parser = Discord::parse_api_url)]
    api_url: Option<Url>,
}

/// The config file, and what is in it if it exists.
struct Home {
    path: PathBuf,
    old: Option<Config>,
    layout: Layout,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let dialogue = Dialogue::new(self.force, self.wait);
        let home = Home::find(global)?;
        let api_url = match self.api_url.as_ref().or(home.discord().map(|old| &old.api_url)) {
            Some(url) => url.clone(),
            None => Discord::parse_api_url(Discord::API_URL).map_err(|why| miette!("{why}"))?,
        };

        heading("1. The canary's account")?;
        let account = account::log_in(&dialogue, &api_url, self.token_at_hand(&home)?).await?;
        // Discord shows a token once, so it is stored before anything else can go wrong.
        let token_file = home.store_token(&dialogue, &account)?;
        account.require_intent(&dialogue).await?;

        heading("2. Your server")?;
        let known = home.known(&account).await?;
        let guild = account.join(&dialogue, self.server.as_deref(), known.map(|it| it.0)).await?;
        let known = known.filter(|(server, _)| *server == guild.id).map(|(_, channels)| channels);

        heading("3. Bots")?;
        let mut old = None;
        if let Some(config) = &home.old {
            bots::set_examples_aside(&dialogue, config)?;
            old = Some(Config::load(&home.path)?);
        }
        let server = (&account.rest, &guild, account.canary);
        let plan = bots::Plan::make(&dialogue, &self.bots, server, old.as_ref()).await?;

        heading("4. Channels")?;
        let settled = known.zip(old.as_ref()).map(|(channels, old)| Known::of(channels, old));
        let server = Server::new(&dialogue, &account, guild.id);
        let (channels, own) = server.choose(&self.channels, settled, &plan.newcomers()).await?;
        let Channels { probes: channel, alerts } = channels;
        let answers = Answers { channel, alerts, api_url: &api_url, token_file };
        let is_same_api = home.discord().is_some_and(|old| old.api_url == api_url);
        if known != Some(channels) || token_file.is_some() || !is_same_api {
            home.write(&dialogue, &answers)?;
        }

        plan.write(&dialogue, &Config::load(&home.path)?, &own)?;

        heading("5. A first look")?;
        let config = Config::load(&home.path)?;
        let identity = discord::identify(&account.rest, channel).await?;
        let mut left = Left::default();
        let canary = running_canary(&config, &mut left).await?;
        first_probes::report_faults((&account.rest, identity), &config, &mut left).await?;
        let admitted =
            agents::prepare(&dialogue, &plan, (&config, canary.as_ref()), &mut left).await?;
        if self.no_probe {
            first_probes::skip(&config, &admitted, &mut left);
        } else {
            first_probes::send(identity, &config, &admitted, &mut left).await?;
        }
        let is_installed = offers::install(&dialogue, &config, &mut left)?;
        left.show()?;
        show_next(&config, is_installed || canary.is_some())?;
        Ok(ExitCode::SUCCESS)
    }

    fn token_at_hand(&self, home: &Home) -> Result<Option<Secret>> {
        if let Some(path) = &self.token_file {
            return account::read_token(path).map(Some);
        }
        let variable = Environment::of_process().token().transpose()?;
        Ok(variable.or_else(|| account::read_token(&home.token_path()).ok()))
    }
}

/// A canary that runs already is told of the new files.
async fn running_canary(config: &Config, left: &mut Left) -> Result<Option<Client>> {
    if crate::daemon::owner::check(&config.state, &config.path).is_err() {
        return Ok(None);
    }
    let Ok(canary) = Client::connect(&config.state).await else { return Ok(None) };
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

impl Home {
    fn find(global: &Global) -> Result<Self> {
        let path = config::locate(global.config.as_deref()).ok();
        let Some(path) = path.or_else(|| Environment::of_process().user_config()) else {
            bail!("this user has no config folder: name the file to write with --config");
        };
        let old = path.exists().then(|| Config::load(&path)).transpose().map_err(|faults| {
            miette!(help = "mend that, or give --config a new file to write", "{faults}")
        })?;
        Ok(Self { layout: Layout::of(&path), path, old })
    }

    fn discord(&self) -> Option<&Discord> {
        self.old.as_ref()?.discord.as_ref()
    }

    fn token_path(&self) -> PathBuf {
        let named = self.discord().and_then(|old| old.token_file.clone());
        named.unwrap_or_else(|| self.path.with_file_name(&self.layout.token_file))
    }

    /// Returns the `token_file` that the config must gain, if any.
    fn store_token(&self, dialogue: &Dialogue, account: &Account) -> Result<Option<&str>> {
        let is_ours = |token: Option<Secret>| token.as_ref() == Some(&account.token);
        if is_ours(self.old.as_ref().and_then(|old| old.token().ok())) {
            return Ok(None);
        }
        let (path, line) = (self.token_path(), format!("{}\n", account.token.expose()));
        if !is_ours(account::read_token(&path).ok()) && !dialogue.put(&path, &line, 0o600)? {
            bail!("{} holds another token than the one that was given", path.display());
        }
        Ok(self
            .discord()
            .is_none_or(|old| old.token_file.is_none())
            .then_some(&self.layout.token_file))
    }

    /// The server and the channels of an earlier run, if the canary can still see them.
    async fn known(&self, account: &Account) -> Result<Option<(GuildId, Channels)>> {
        let Some(old) = self.discord() else { return Ok(None) };
        match discord::identify(&account.rest, old.channel).await {
            Ok(found) => {
                Ok(Some((found.guild, Channels { probes: old.channel, alerts: old.alerts })))
            }
            Err(IdentifyError::Fatal(_)) => Ok(None),
            Err(passing) => Err(passing.into()),
        }
    }

    fn write(&self, dialogue: &Dialogue, answers: &Answers) -> Result<()> {
        let Self { path, old, layout } = self;
        let text = match old {
            Some(_) => std::fs::read_to_string(path).ok(),
            None => Some(layout.blank_config()),
        };
        let edited = text.and_then(|text| answers.put_in(&text));
        if edited.map(|text| dialogue.put(path, &text, 0o644)).transpose()? != Some(true) {
            let (path, lines) = (path.display(), answers.lines());
            bail!("put these under [discord] in {path}, and run this again:{lines}");
        }
        if old.is_none() {
            let folder = path.with_file_name(&layout.probes);
            std::fs::create_dir_all(&folder)
                .map_err(|error| miette!("cannot make {}: {error}", folder.display()))?;
        }
        Ok(())
    }
}
