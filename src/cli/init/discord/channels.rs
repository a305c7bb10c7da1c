//! The choice of the probe channels and the alert channel.

use std::collections::BTreeSet;

use miette::{Result, bail, miette};
use snowflake::GuildId;

use super::account::Account;
use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::init::bots::OwnChannels;
use crate::cli::output::print;
use crate::config::Config;
use crate::core::words::list;
use crate::core::{ChannelId, UserId};
use crate::discord::permissions::{Permissions, TO_ALERT, TO_PROBE};

const ADVICE: &str = "\
It needs private channels: one for alerts, with the canary and you in it, and one for probes, with
the canary and your bots. It can make them, and then gives each bot a probe channel of its own, which
costs fewer tokens. The canary can see these so far:";
/// A bot's own channel is this and its name.
const OWN: &str = "probe-";
/// A server holds 500 channels, so a larger fleet than this shares one.
const MOST_OWN: usize = 100;

/// Those that the main file names.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Channels {
    pub probes: ChannelId,
    pub alerts: Option<ChannelId>,
}

/// What an earlier run has settled. It stands unless a flag says otherwise.
pub(super) struct Known {
    pub channels: Channels,
    /// The probe channels that bots' files name.
    pub own: BTreeSet<ChannelId>,
    /// Whether any bot is probed in the main file's channel.
    pub is_shared: bool,
}

impl Known {
    pub fn of(channels: Channels, config: &Config) -> Self {
        let probed = config.bots.iter().filter(|bot| !bot.passive && !crate::telegram::is_on(bot));
        let mut own = BTreeSet::from_iter(probed.map(|bot| bot.channel));
        let is_shared = own.remove(&channels.probes);
        Self { channels, own, is_shared }
    }
}

enum Answer {
    Take(Channels),
    Make,
    Again,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// The private probe channel, by name or id
    #[arg(long)]
    channel: Option<String>,
    /// The channel for the board and the pages, by name or id [default: the probe channel]
    #[arg(long, value_name = "CHANNEL")]
    alerts: Option<String>,
    /// Make a private probe channel for each new bot, and the main ones unless they are known. The
    /// canary needs Manage Channels for that
    #[arg(long)]
    make_channels: bool,
}

impl Flags {
    pub fn are_given(&self) -> bool {
        self.channel.is_some() || self.alerts.is_some() || self.make_channels
    }
}

pub(super) struct Server<'a> {
    dialogue: &'a Dialogue,
    account: &'a Account,
    guild: GuildId,
    visible: Vec<Choice<ChannelId>>,
    has_made_one: bool,
}

impl<'a> Server<'a> {
    pub fn new(dialogue: &'a Dialogue, account: &'a Account, guild: GuildId) -> Self {
        Self { dialogue, account, guild, visible: Vec::new(), has_made_one: false }
    }

    /// `newcomers` are the bots that have no file yet, by name.
    pub async fn choose(
        mut self,
        flags: &Flags,
        known: Option<Known>,
        newcomers: &[(&str, UserId)],
    ) -> Result<(Channels, OwnChannels)> {
        self.look().await?;
        let old = known.as_ref().map(|it| it.channels);
        let probes = self.flagged("channel", &flags.channel)?.or(old.map(|it| it.probes));
        let alerts = self.flagged("alerts", &flags.alerts)?.or(old.and_then(|it| it.alerts));
        let chosen = match probes {
            Some(probes) => Some(Channels { probes, alerts }),
            None if flags.make_channels => None,
            None => self.ask(alerts).await?,
        };
        let has_room = (1..=MOST_OWN).contains(&newcomers.len());
        let is_habit =
            known.as_ref().is_some_and(|it| !it.own.is_empty()) && flags.channel.is_none();
        let makes_own = has_room
            && (chosen.is_none() || flags.make_channels || is_habit && self.agrees(newcomers)?);
        let channels = match chosen {
            Some(channels) => channels,
            None => self.make_main(alerts, if makes_own { &[] } else { newcomers }).await?,
        };
        let mut own = OwnChannels::new();
        if makes_own {
            for (name, bot) in newcomers {
                let members = [*bot, self.account.canary].map(|id| (id, TO_PROBE));
                own.insert(*bot, self.make(&format!("{OWN}{name}"), &members).await?);
            }
        }
        if self.has_made_one {
            print("Made them. The canary needs Manage Channels no more, so take that away.")?;
        }
        let mut used = BTreeSet::from_iter(own.values().copied());
        used.extend(known.iter().flat_map(|it| &it.own));
        if used.is_empty() || own.len() < newcomers.len() || known.is_some_and(|it| it.is_shared) {
            used.insert(channels.probes);
        }
        let probes = list(used.into_iter().map(|id| self.name(id)), 5);
        let alerts = self.name(channels.alerts.unwrap_or(channels.probes));
        print(format_args!("Probes go to {probes}, and alerts to {alerts}."))?;
        Ok((channels, own))
    }

    async fn look(&mut self) -> Result<()> {
        let channels = self.account.rest.channels(self.guild).await?;
        let channels = channels.into_iter().filter(|channel| channel.is_text());
        self.visible = channels.map(|it| Choice::new(&it.name, it.id.0, it.id)).collect();
        Ok(())
    }

    fn name(&self, id: ChannelId) -> String {
        let channel = self.visible.iter().find(|channel| channel.value == id);
        channel.map_or_else(|| id.to_string(), |channel| format!("#{}", channel.name))
    }

    fn flagged(&self, flag: &str, given: &Option<String>) -> Result<Option<ChannelId>> {
        let Some(given) = given else { return Ok(None) };
        let channel = pick(&self.visible, given).map_err(|why| {
            let help = "a private channel is listed only once the canary has been added to it";
            miette!(help = help, "--{flag}: {why}")
        })?;
        Ok(Some(channel.value))
    }

    /// `None` if they are to be made.
    async fn ask(&mut self, alerts: Option<ChannelId>) -> Result<Option<Channels>> {
        print(ADVICE)?;
        loop {
            numbered(self.visible.iter().map(|channel| format!("#{}", channel.name)))?;
            if !self.dialogue.is_live {
                bail!("give --make-channels, or name the channels with --channel and --alerts");
            }
            let id = |name: &str| pick(&self.visible, name).map(|channel| channel.value);
            let question =
                "The two channels, `make` to have them made, or `again` for a fresh list";
            let answer = self.dialogue.ask(question, &self.likely(), |answer| {
                match answer.split_whitespace().collect::<Vec<_>>()[..] {
                    ["make"] => Ok(Answer::Make),
                    ["again"] => Ok(Answer::Again),
                    [one] => Ok(Answer::Take(Channels { probes: id(one)?, alerts })),
                    [one, two] => {
                        let (probes, alerts) = (id(one)?, id(two)?);
                        Ok(Answer::Take(Channels { probes, alerts: Some(alerts) }))
                    }
                    _ => Err("name two channels, with a space between them".to_owned()),
                }
            })?;
            match answer {
                Answer::Take(channels) => return Ok(Some(channels)),
                Answer::Make => return Ok(None),
                Answer::Again => self.look().await?,
            }
        }
    }

    /// The answer to suggest. If a run that made channels was cut short, `make` takes them up.
    fn likely(&self) -> String {
        let named = |hint| self.visible.iter().find(|it| it.name.contains(hint));
        match (named("probe"), named("alert"), named("canary-probes")) {
            (Some(probes), Some(alerts), None) => format!("{} {}", probes.name, alerts.name),
            _ => "make".to_owned(),
        }
    }

    fn agrees(&self, newcomers: &[(&str, UserId)]) -> Result<bool> {
        let names = list(newcomers.iter().map(|(name, _)| name), 5);
        let question = format!("Make a private probe channel for each new bot ({names})?");
        Ok(self.dialogue.is_live && self.dialogue.confirm(&question, "yes")?)
    }

    /// `guests` are the bots that share the probe channel.
    async fn make_main(
        &mut self,
        alerts: Option<ChannelId>,
        guests: &[(&str, UserId)],
    ) -> Result<Channels> {
        let canary = self.account.canary;
        let members = guests.iter().map(|(_, id)| *id).chain([canary]).map(|id| (id, TO_PROBE));
        let probes = self.make("canary-probes", &Vec::from_iter(members)).await?;
        let alerts = match alerts {
            Some(alerts) => alerts,
            None => self.make("canary-alerts", &[(canary, TO_ALERT)]).await?,
        };
        Ok(Channels { probes, alerts: Some(alerts) })
    }

    /// One of that name is taken as it is, so that a second run doubles nothing. The server's owner
    /// and its administrators see every channel anyway.
    async fn make(&mut self, name: &str, members: &[(UserId, Permissions)]) -> Result<ChannelId> {
        if let Some(channel) = self.visible.iter().find(|channel| channel.name == name) {
            return Ok(channel.value);
        }
        let (rest, guild) = (&self.account.rest, self.guild);
        let attempt = async || match rest.make_private_channel(guild, name, members).await {
            Err(error) if error.status() == Some(403) => Ok(None),
            made => made.map(Some),
        };
        let id = match attempt().await? {
            Some(id) => id,
            None => {
                print(
                    "For that it needs Manage Channels. Give it to its role, under Server Settings → Roles.",
                )?;
                self.dialogue.wait_for("the right to make channels", attempt).await?
            }
        };
        self.visible.push(Choice::new(name, id.0, id));
        self.has_made_one = true;
        Ok(id)
    }
}
