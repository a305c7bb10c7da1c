//! Who is who. Each bot and each service has an id for life, under which its state and its history
//! are filed. The roster says which id a name stands for today.
//!
//! An id is the first name that its owner had. So a name that the roster lacks is its own id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::config::ConfigChange;
use super::record::{OperatorAction, Record, Sample, Start};
use super::settings::{BotSettings, Settings};
use crate::base::{BotId, BotName, ChannelId, LinkName, ServiceId, ServiceName, UserId};

/// Every bot and service that was ever watched, by its latest name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roster {
    bots: BTreeMap<BotName, Entry>,
    services: BTreeMap<ServiceName, ServiceId>,
}

/// The stores of earlier releases do not tell all of this for every bot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    id: BotId,
    link: Option<LinkName>,
    user: Option<UserId>,
    channel: Option<ChannelId>,
    service: Option<ServiceId>,
}

impl Roster {
    /// The key under which the store keeps it.
    pub const KEY: &str = "roster";

    pub fn bot_id(&self, name: &BotName) -> BotId {
        let is_taken = |id: &str| self.bots.values().any(|entry| entry.id.as_str() == id);
        match self.bots.get(name) {
            Some(entry) => entry.id.clone(),
            None => unused(name.as_str(), is_taken).as_str().into(),
        }
    }

    pub fn service_id(&self, name: &ServiceName) -> ServiceId {
        let is_taken = |id: &str| self.services.values().any(|known| known.as_str() == id);
        match self.services.get(name) {
            Some(id) => id.clone(),
            None => unused(name.as_str(), is_taken).as_str().into(),
        }
    }

    pub fn bot_name(&self, id: &str) -> BotName {
        let unchanged = self.bots.get_key_value(&BotName::from(id));
        let mut entries = unchanged.into_iter().chain(&self.bots);
        entries.find(|(_, it)| it.id.as_str() == id).map_or(id.into(), |(name, _)| name.clone())
    }

    pub fn link_of(&self, bot: &BotName) -> Option<&LinkName> {
        self.bots.get(bot)?.link.as_ref()
    }

    pub(crate) fn service_of(&self, bot: &str) -> Option<&ServiceId> {
        self.bots.values().find(|entry| entry.id.as_str() == bot)?.service.as_ref()
    }

    /// Puts ids in the place of the names by which `record` is looked up. A record of a restart or
    /// an incident goes on telling what its service was called then.
    pub fn file(&self, record: &mut Record) {
        let bot = |name: &mut BotName| *name = self.bot_id(name).as_str().into();
        match record {
            Record::Probe(it) => bot(&mut it.bot),
            Record::Incident(it) => bot(&mut it.bot),
            Record::Restart(it) => it.bots.iter_mut().for_each(bot),
            Record::Overdue(it) => it.bots.iter_mut().for_each(bot),
            Record::OperatorAction(OperatorAction { bot: Some(name), .. }) => bot(name),
            Record::Sample(Sample { service, .. })
            | Record::Start(Start { service, .. })
            | Record::Config(ConfigChange { service, .. }) => {
                *service = self.service_id(service).as_str().into();
            }
            _ => {}
        }
    }

    /// The names that bots have in `later`, by the other names that they have here.
    pub fn new_names(&self, later: &Self) -> BTreeMap<BotName, BotName> {
        let names = self.bots.iter().map(|(old, it)| (old.clone(), later.bot_name(it.id.as_str())));
        names.filter(|(old, new)| old != new).collect()
    }

    /// The roster once `settings` are in force. A bot keeps its id for as long as it keeps its
    /// account. One whose name has gone to another account steps aside, as `NAME~1`.
    pub fn following(&self, settings: &Settings) -> Self {
        let known = self.recognise(settings);
        let mut next = Self { bots: BTreeMap::new(), services: self.services.clone() };
        let is_watched = |name: &str| settings.bots.iter().any(|bot| bot.name.as_str() == name);
        let is_taken = |name: &str| is_watched(name) || self.bots.contains_key(&name.into());
        for (old, entry) in &self.bots {
            let name = match known.get(old) {
                Some(bot) => bot.name.clone(),
                None if is_watched(old.as_str()) => unused(old.as_str(), is_taken).as_str().into(),
                None => old.clone(),
            };
            next.bots.insert(name, entry.clone());
        }
        for bot in &settings.bots {
            let earlier = next.bots.get(&bot.name).and_then(|entry| entry.service.clone());
            let entry = Entry {
                id: next.bot_id(&bot.name),
                link: Some(bot.link.name.clone()),
                user: Some(bot.user),
                channel: Some(bot.channel),
                service: earlier.clone(),
            };
            next.bots.insert(bot.name.clone(), entry);
            if let Some(id) = earlier {
                next.pass_on(id, &bot.service, settings);
            }
        }
        for bot in &settings.bots {
            let id = next.service_id(&bot.service);
            next.services.insert(bot.service.clone(), id.clone());
            next.bots.entry(bot.name.clone()).and_modify(|entry| entry.service = Some(id));
        }
        next
    }

    /// A service whose `name` is new, and that has a bot of one that is gone, is that service.
    fn pass_on(&mut self, id: ServiceId, name: &ServiceName, settings: &Settings) {
        let is_watched = |it: &ServiceName| settings.services.iter().any(|other| other.name == *it);
        if !self.services.contains_key(name)
            && !self.services.iter().any(|(old, known)| *known == id && is_watched(old))
        {
            self.services.retain(|_, known| *known != id);
            self.services.insert(name.clone(), id);
        }
    }

    /// The bots of `settings` that are known already, by the names that they had.
    fn recognise<'a>(&self, settings: &'a Settings) -> BTreeMap<&BotName, &'a BotSettings> {
        let mut found = BTreeMap::new();
        let mut strangers: Vec<_> = settings.bots.iter().map(|bot| &**bot).collect();
        // The surest match comes first, since one account may be watched in several channels.
        for (by_name, by_channel) in [(true, true), (false, true), (true, false), (false, false)] {
            strangers.retain(|bot| {
                let is_it = |(name, entry): &(&BotName, &Entry)| {
                    entry.user.map_or(by_name, |user| user == bot.user)
                        && entry.link.as_ref().is_none_or(|link| *link == bot.link.name)
                        && (!by_channel || entry.channel.is_none_or(|it| it == bot.channel))
                        && !found.contains_key(name)
                };
                let known = match by_name {
                    true => self.bots.get_key_value(&bot.name).filter(is_it),
                    false => self.bots.iter().find(is_it),
                };
                let Some((name, _)) = known else { return true };
                found.insert(name, *bot);
                false
            });
        }
        found
    }
}

/// `name`, or the first of `name~1`, `name~2` and so on that is not taken.
fn unused(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let spares = (1_u64..).map(|number| format!("{name}~{number}"));
    std::iter::once(name.to_owned()).chain(spares).find(|it| !is_taken(it)).unwrap_or_default()
}
