//! Who is who. Memory and history are filed by name, but belong to an account and to a service, so
//! they follow it when its name changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{BotName, BotSettings, ChannelId, RestartRecord, Saved, ServiceName, Settings, UserId};

/// The key under which the store keeps the [`Roll`].
pub(crate) const ROLL: &str = "roll";

/// Whom each name stands for, of all the bots that were ever watched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roll(BTreeMap<BotName, Entry>);

/// A store of the first format does not tell all of this for every bot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    user: Option<UserId>,
    channel: Option<ChannelId>,
    service: Option<ServiceName>,
}

/// Old names and their new ones. All apply at once, since two may swap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Renames {
    pub bots: BTreeMap<BotName, BotName>,
    pub services: BTreeMap<ServiceName, ServiceName>,
}

impl Renames {
    pub fn is_empty(&self) -> bool {
        self.bots.is_empty() && self.services.is_empty()
    }

    pub fn bot(&self, name: &BotName) -> BotName {
        self.bots.get(name).unwrap_or(name).clone()
    }

    pub fn service(&self, name: &ServiceName) -> ServiceName {
        self.services.get(name).unwrap_or(name).clone()
    }

    /// A page's topic may be the name of either.
    pub(crate) fn topic(&self, topic: &str) -> String {
        match self.services.get(&topic.into()) {
            Some(service) => service.to_string(),
            None => self.bot(&topic.into()).to_string(),
        }
    }

    pub fn restart(&self, record: &mut RestartRecord) {
        record.service = self.service(&record.service);
        record.bots.iter_mut().for_each(|bot| *bot = self.bot(bot));
    }
}

impl Saved {
    /// What a core that starts from this with `settings` will rename.
    pub fn renames(&self, settings: &Settings) -> Renames {
        self.recall::<Roll>(ROLL).renames(settings)
    }
}

impl Roll {
    pub fn renames(&self, settings: &Settings) -> Renames {
        let found = self.recognise(settings);
        Renames { bots: self.bots(&found, settings), services: self.services(&found, settings) }
    }

    /// The bots that are known already, by the names that they had.
    fn recognise<'a>(&self, settings: &'a Settings) -> BTreeMap<&BotName, &'a BotSettings> {
        let mut found = BTreeMap::new();
        let mut strangers: Vec<_> = settings.bots.iter().map(|bot| &**bot).collect();
        // The surest first, since one account may be watched in several channels.
        for (by_name, by_channel) in [(true, true), (false, true), (true, false), (false, false)] {
            strangers.retain(|bot| {
                let is_it = |(name, entry): &(&BotName, &Entry)| {
                    entry.user.map_or(by_name, |user| user == bot.user)
                        && (!by_channel || entry.channel.is_none_or(|it| it == bot.channel))
                        && !found.contains_key(name)
                };
                let known = match by_name {
                    true => self.0.get_key_value(&bot.name).filter(is_it),
                    false => self.0.iter().find(is_it),
                };
                known.map(|(name, _)| found.insert(name, *bot)).is_none()
            });
        }
        found
    }

    /// A bot whose name has gone to another account steps aside, as `NAME~1`.
    fn bots(
        &self,
        found: &BTreeMap<&BotName, &BotSettings>,
        settings: &Settings,
    ) -> BTreeMap<BotName, BotName> {
        let taken: BTreeSet<_> = settings.bots.iter().map(|bot| &bot.name).collect();
        let aside = |name: &BotName| {
            let mut spares = (1..).map(|n: u64| BotName::from(format!("{name}~{n}").as_str()));
            spares.find(|spare| !taken.contains(spare) && !self.0.contains_key(spare))
        };
        let renames = self.0.keys().filter_map(|old| match found.get(old) {
            Some(bot) => Some((old.clone(), bot.name.clone())),
            None if taken.contains(old) => Some((old.clone(), aside(old)?)),
            None => None,
        });
        renames.filter(|(old, new)| old != new).collect()
    }

    /// A service that is new to us, and has a bot of one that is gone, is that service.
    fn services(
        &self,
        found: &BTreeMap<&BotName, &BotSettings>,
        settings: &Settings,
    ) -> BTreeMap<ServiceName, ServiceName> {
        let present: BTreeSet<_> = settings.bots.iter().map(|bot| &bot.service).collect();
        let mut known: BTreeSet<_> = self.0.values().flat_map(|entry| &entry.service).collect();
        let mut renames = BTreeMap::new();
        for (name, bot) in found {
            let Some(old) = self.service_of(name) else { continue };
            if !present.contains(old) && !renames.contains_key(old) && known.insert(&bot.service) {
                renames.insert(old.clone(), bot.service.clone());
            }
        }
        renames
    }

    pub fn service_of(&self, bot: &BotName) -> Option<&ServiceName> {
        self.0.get(bot)?.service.as_ref()
    }

    pub fn update(&mut self, renames: &Renames, settings: &Settings) {
        let earlier = std::mem::take(&mut self.0).into_iter().map(|(name, entry)| {
            let service = entry.service.as_ref().map(|service| renames.service(service));
            (renames.bot(&name), Entry { service, ..entry })
        });
        self.0.extend(earlier);
        self.0.extend(settings.bots.iter().map(|bot| {
            let (user, channel) = (Some(bot.user), Some(bot.channel));
            (bot.name.clone(), Entry { user, channel, service: Some(bot.service.clone()) })
        }));
    }
}
