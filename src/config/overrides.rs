//! What `schedule` and `add` have changed, and what the canary has learnt, on top of the files.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::draft::{Account, Who};
use super::{Config, Preset, cap, limits, parse_duration, parse_name, value};
use crate::core::words::{excerpt, list};
use crate::core::{
    BotName, BotSettings, ChannelId, Origin, Schedule, ServiceSettings, UserId, span,
};
use crate::telegram;

/// Kept in the store. It holds what was typed, so that it follows later changes to the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    schedules: BTreeMap<BotName, Typed>,
    added: BTreeMap<BotName, Added>,
    /// The numbers of the bots that the files name by username, as far as they have been heard.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    accounts: BTreeMap<UserId, UserId>,
}

/// A schedule as it was typed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Typed {
    Every(String),
    Cron(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Added {
    user: UserId,
    preset: Option<String>,
    channel: Option<ChannelId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Schedule { bots: Vec<BotName>, to: Typed },
    ResetSchedule { bots: Vec<BotName> },
    Add { name: BotName, user: UserId, preset: Option<String>, channel: Option<ChannelId> },
    Remove { bot: BotName },
}

/// The files and the overrides together.
pub(super) struct Merged {
    pub(super) bots: Vec<Arc<BotSettings>>,
    pub(super) services: Vec<Arc<ServiceSettings>>,
    set_aside: Vec<String>,
}

impl Overrides {
    /// Makes the change, or changes nothing and says why not. The text may hold words that were
    /// typed: escape it.
    pub fn apply(&mut self, config: &Config, change: Change) -> Result<(), String> {
        let merged = self.merge(config);
        match change {
            Change::Schedule { bots, to } => {
                let unscheduled = Self { schedules: BTreeMap::new(), ..self.clone() }.merge(config);
                let refusal = |why| format!("That schedule will not do: {why}.");
                let schedule = to.parse().map_err(refusal)?;
                for bot in &bots {
                    let original = unscheduled.bots.iter().find(|other| other.name == *bot);
                    fit(&schedule, original.ok_or_else(|| unknown(bot))?).map_err(refusal)?;
                }
                self.schedules.extend(bots.into_iter().map(|bot| (bot, to.clone())));
            }
            Change::ResetSchedule { bots } => {
                if bots.iter().filter_map(|bot| self.schedules.remove(bot)).count() == 0 {
                    for bot in &bots {
                        merged
                            .bots
                            .iter()
                            .find(|it| it.name == *bot)
                            .ok_or_else(|| unknown(bot))?;
                    }
                    return Err(format!(
                        "The schedule of {} was not set by a command, so there is nothing to reset.",
                        list(&bots, 3)
                    ));
                }
            }
            Change::Add { name, user, preset, channel } => {
                let added = Added { user, preset, channel };
                added
                    .bot(&name, config, &merged.bots)
                    .map_err(|why| format!("It cannot be added: {why}."))?;
                // A schedule may be left from an earlier bot of this name.
                self.schedules.remove(&name);
                self.added.insert(name, added);
            }
            Change::Remove { bot } => {
                let in_file = config.bots.iter().any(|other| other.name == bot);
                match self.added.remove(&bot) {
                    // It was added before its file was written, and the file's bot stays.
                    Some(_) if in_file => {}
                    Some(_) => drop(self.schedules.remove(&bot)),
                    None if in_file => {
                        return Err(format!(
                            "{bot} comes from a file, so no command removes it. Delete \
                             {bot}.toml and reload, or pause it."
                        ));
                    }
                    None => return Err(unknown(&bot)),
                }
            }
        }
        Ok(())
    }

    /// Returns whether it is news.
    pub fn learn_account(&mut self, bot: UserId, account: UserId) -> bool {
        self.accounts.insert(bot, account) != Some(account)
    }

    /// A schedule follows its bot.
    pub fn rename(&mut self, new_names: &BTreeMap<BotName, BotName>) {
        let moves = new_names
            .iter()
            .filter_map(|(old, new)| Some((new.clone(), self.schedules.remove(old)?)));
        let moved: Vec<_> = moves.collect();
        self.schedules.extend(moved);
    }

    /// A warning for each override that does not fit these files. It is kept, and applies again
    /// once it fits, so that a file that is gone for one reload loses nothing.
    pub fn set_aside(&self, config: &Config) -> Vec<String> {
        self.merge(config).set_aside
    }

    pub(super) fn merge(&self, config: &Config) -> Merged {
        let (mut bots, mut services) = (config.bots.clone(), config.policies.clone());
        let mut set_aside = Vec::new();
        for (name, added) in &self.added {
            match added.bot(name, config, &bots) {
                Ok((bot, service)) => {
                    bots.push(Arc::new(bot));
                    services.push(Arc::new(service));
                }
                Err(why) => set_aside.push(format!(
                    "the bot {name} that was added by a command is set aside: {why}. To forget \
                     it: botcanary remove {name}"
                )),
            }
        }
        for bot in &mut bots {
            if let Some(account) = self.accounts.get(&bot.user) {
                Arc::make_mut(bot).account = Some(*account);
            }
        }
        bots.sort_by(|a, b| a.name.cmp(&b.name));
        let mut parsed = BTreeMap::new();
        for (name, typed) in &self.schedules {
            let bot = bots.iter_mut().find(|bot| bot.name == *name);
            let rescheduled =
                bot.ok_or_else(|| "no bot has that name now".to_owned()).and_then(|bot| {
                    let schedule = parsed.entry(typed).or_insert_with(|| typed.parse()).clone()?;
                    let schedule = fit(&schedule, bot)?;
                    let origin =
                        if bot.origin == Origin::File { Origin::Rescheduled } else { bot.origin };
                    *bot = Arc::new(BotSettings {
                        schedule,
                        uncapped: None,
                        token_budget: None,
                        origin,
                        ..BotSettings::clone(bot)
                    });
                    Ok(())
                });
            if let Err(why) = rescheduled {
                set_aside.push(format!(
                    "the schedule that a command gave {name} is set aside: {why}. To forget it: \
                     botcanary schedule {name} --reset"
                ));
            }
        }
        cap::apply(&mut bots, config.fleet.probes_per_day);
        super::ping::make_room_for_probes(&mut bots);
        Merged { bots, services, set_aside }
    }
}

fn unknown(name: &BotName) -> String {
    format!("No bot is called {}.", excerpt(name.as_str(), limits::NAME))
}

impl Typed {
    /// In UTC, until it is given to a bot.
    pub fn parse(&self) -> Result<Schedule, String> {
        match self {
            Self::Every(every) => parse_duration(every).map(Schedule::Every),
            Self::Cron(line) => value::cron(line, Tz::UTC).map(Schedule::Cron),
        }
    }
}

/// `schedule` for `bot`, which has the one that the files give it.
pub fn fit(schedule: &Schedule, bot: &BotSettings) -> Result<Schedule, String> {
    // A rehearsal may go faster, but only its files can say that it is one.
    let pace = if telegram::is_on(bot) { limits::GROUP_PACE } else { limits::CHANNEL_PACE };
    let fastest = pace.min(bot.wanted().gap());
    if bot.passive {
        Err(format!("{} is passive, so it gets no probes", bot.name))
    } else if schedule.gap() < fastest {
        Err(format!(
            "it is faster than {} lets us post in one channel, so leave {} or more between probes",
            bot.link.name,
            span(fastest)
        ))
    } else {
        Ok(schedule.in_zone(bot.timezone))
    }
}

impl Added {
    fn bot(
        &self,
        name: &BotName,
        config: &Config,
        others: &[Arc<BotSettings>],
    ) -> Result<(BotSettings, ServiceSettings), String> {
        let name = parse_name(name.as_str())?;
        let preset = match &self.preset {
            Some(preset) => Preset::find(preset).map_err(|error| {
                format!("there is no such preset; {}", error.trim_end_matches('?'))
            })?,
            None => config.defaults.preset,
        };
        let draft = config.defaults.over(preset);
        let discord = config.discord.as_ref();
        let discord = discord.ok_or("only a bot on Discord can be added by a command")?;
        let account = Account::Discord(self.user);
        let channel = self.channel.or(draft.channel_for(&account)).unwrap_or(discord.channel);
        if config.canary == Some(self.user) {
            return Err("that is the canary itself, which cannot answer its own probes".to_owned());
        }
        if let Some(other) =
            others.iter().find(|other| (other.user, other.channel) == (self.user, channel))
        {
            return Err(format!("that bot is already probed in that channel, as {}", other.name));
        }
        if let Some(other) = others.iter().find(|other| same_name(&other.name, &name)) {
            return Err(format!("another bot is already called {}", other.name));
        }
        if others.len() >= limits::BOTS {
            return Err(format!("the limit is {} bots", limits::BOTS));
        }
        let service = draft.restart.unrestartable(&name, preset);
        let who = Who { name, account, channel, origin: Origin::Added, timezone: config.timezone };
        Ok((draft.bot(who, preset, service.name.clone()), service))
    }
}

fn same_name(a: &BotName, b: &BotName) -> bool {
    let folded = |name| BotName::as_str(name).chars().flat_map(char::to_lowercase);
    folded(a).eq(folded(b))
}
