//! Fits the fleet to its settings, at the start and at each reload, whatever they rename.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bot::{self, Bot, BotMemory};
use super::identity::ROLL;
use super::memory::Kept;
use super::pages::Trouble;
use super::plan::stagger;
use super::route::Routes;
use super::service::{self, Service};
use super::{BotName, BotSettings, Core, Purpose, Record, Renames, ServiceName, Settings, Verdict};

impl Core {
    pub(crate) fn adopt(&mut self, settings: &Settings) {
        (self.cx.mode, self.cx.ready_timeout) = (settings.mode, settings.ready_timeout);
        self.cx.quiet_hours.clone_from(&settings.quiet_hours);
        self.cx.urgent =
            settings.bots.iter().filter(|it| it.urgent).map(|it| it.name.clone()).collect();
        (self.fleet.first_hold, self.fleet.spacing) = (settings.hold, settings.spacing);
        let renames = self.follow_names(settings);
        let (mut old_bots, mut old_services) = (BTreeMap::new(), BTreeMap::new());
        for mut service in std::mem::take(&mut self.fleet.services) {
            old_bots.extend(service.bots.drain(..).map(|bot| (bot.name().clone(), bot)));
            old_services.insert(service.name().clone(), service);
        }
        let mut members = BTreeMap::<&ServiceName, Vec<_>>::new();
        for bot in &settings.bots {
            members.entry(&bot.service).or_default().push(bot);
        }

        self.fleet.services.reserve_exact(settings.services.len());
        for settings in &settings.services {
            let Some(members) = members.remove(&settings.name) else { continue };
            let old = old_services.remove(&settings.name);
            let is_new = old.is_none();
            let mut service =
                old.unwrap_or_else(|| Service::new(settings.clone(), &mut self.dormant));
            service.settings = settings.clone();
            service.bots = members
                .into_iter()
                .map(|bot| self.adopt_bot(bot, old_bots.remove(&bot.name)))
                .collect();
            if is_new {
                service.rename_records(&renames);
            }
            if is_new && self.cx.draws_conclusions() {
                service.resume_restart(&mut self.cx);
            }
            service.touch();
            self.fleet.services.push(service);
        }
        old_bots.into_values().for_each(|bot| self.retire_bot(bot));
        old_services.into_values().for_each(|service| self.retire_service(service));
        self.routes = Routes::of(&self.fleet);
        if self.cx.draws_conclusions() {
            self.forget_strangers();
        }
        if self.cx.link.user().is_some() {
            self.begin();
        }
    }

    fn adopt_bot(&mut self, settings: &Arc<BotSettings>, old: Option<Bot>) -> Bot {
        let identity = |bot: &BotSettings| (bot.user, bot.channel, bot.passive);
        let mut bot = match old {
            Some(old) if identity(&old.settings) == identity(settings) => old,
            old => {
                old.into_iter().for_each(|old| self.retire_bot(old));
                Bot::new(settings.clone(), &mut self.dormant)
            }
        };
        if bot.settings.schedule != settings.schedule {
            bot.plan.scheduled = None;
        }
        if bot.settings.failures != settings.failures || bot.settings.service != settings.service {
            bot.forget_misses();
        }
        if let Some(incident) = bot.incident_mut() {
            incident.record.bot = settings.name.clone();
            incident.record.service = settings.service.clone();
        }
        bot.follow_text(settings, &mut self.cx);
        bot.settings = settings.clone();
        bot
    }

    /// Gives each bot that has no schedule running its first probe.
    pub(crate) fn begin(&mut self) {
        if !self.cx.draws_conclusions() {
            return;
        }
        let now = self.cx.now;
        let waiting =
            self.fleet.bots().map(|(_, bot)| bot).filter(|bot| bot.plan.scheduled.is_none());
        let mut delays =
            stagger(&waiting.map(|bot| &*bot.settings).collect::<Vec<_>>()).into_iter();
        let bots = self.fleet.services.iter_mut().flat_map(|service| &mut service.touch().bots);
        for bot in bots.filter(|bot| bot.plan.scheduled.is_none()) {
            let first = now + delays.next().unwrap_or_default();
            bot.plan.start(&bot.settings, now, first);
            bot.resume_run(first, &self.cx);
            if bot.incident().is_some() {
                bot.plan.add(first, Purpose::Recheck);
            }
        }
    }

    fn retire_bot(&mut self, mut bot: Bot) {
        bot.refuse_requests("the bot is no longer watched", &mut self.cx);
        bot.end_cure(Verdict::Unverified, Some("it is no longer watched".to_owned()), &mut self.cx);
        bot.close(Some("its settings changed while it waited".to_owned()), &mut self.cx);
        if let Some(mut incident) = bot.memory.incident.take() {
            incident.record.bot = bot.name().clone();
            incident.dropped(&mut self.cx);
        }
        bot.save(&mut self.cx);
        self.dormant.insert(bot::memory_key(bot.name()), bot.memory.json());
    }

    /// Its budget is kept, in case it comes back.
    fn retire_service(&mut self, mut service: Service) {
        let detail = "the service is no longer watched".to_owned();
        service.end_restart(Verdict::Unverified, Some(detail), &mut self.cx);
        service.save(&mut self.cx);
        self.dormant.insert(service::memory_key(service.name()), service.memory.json());
    }

    /// Ends the incidents and pages of what was taken out of the files while the canary was away.
    fn forget_strangers(&mut self) {
        let keys: Vec<_> =
            self.dormant.keys().filter(|key| key.starts_with("bot/")).cloned().collect();
        for key in keys {
            let mut memory = Kept::<BotMemory>::claim(&mut self.dormant, &key);
            if let Some(mut incident) = memory.incident.take() {
                incident.record.bot = key["bot/".len()..].into();
                incident.dropped(&mut self.cx);
            }
            self.dormant.insert(key.clone(), memory.json());
            memory.change(|| key).into_iter().for_each(|record| self.cx.save(record));
        }

        let (fleet, has_twin) = (&self.fleet, self.cx.link.has_twin());
        let store_fails = self.cx.store_fault.is_some();
        let has_bot = |name: &BotName| fleet.bots().any(|(_, bot)| bot.name() == name);
        self.cx.settle_all(|trouble| !match trouble {
            Trouble::Voids(name) | Trouble::Chatter(name) | Trouble::Behind(name) => has_bot(name),
            Trouble::Restarts(name)
            | Trouble::Relapse(name)
            | Trouble::Recycle(name)
            | Trouble::CrashLoop(name)
            | Trouble::Unrecognised(name)
            | Trouble::OutOfReach(name) => {
                fleet.services.iter().any(|service| service.name() == name)
            }
            Trouble::Conversation(user, _) => fleet.bots().any(|(_, it)| it.settings.user == *user),
            Trouble::Incident(_) | Trouble::Fleet | Trouble::Blind | Trouble::Reload => true,
            Trouble::Store => store_fails,
            Trouble::Twin => has_twin,
        });
    }

    /// What [`Core::configure`] would rename.
    pub fn renames(&self, settings: &Settings) -> Renames {
        self.roll.renames(settings)
    }

    /// Gives each bot and service the name that it has in `settings`.
    fn follow_names(&mut self, settings: &Settings) -> Renames {
        let renames = self.renames(settings);
        self.roll.update(&renames, settings);
        if let Some(record) = self.roll.change(|| ROLL.to_owned()) {
            self.cx.save(record);
        }
        if !renames.is_empty() {
            self.cx.save(Record::Renamed(renames.clone()));
            self.move_memory(&renames);
            self.fleet.services.iter_mut().for_each(|service| service.rename(&renames));
            self.cx.pages.rename(&renames);
            self.cx.pager.rename(&renames);
        }
        renames
    }

    /// Empties the old keys, and moves what is dormant. The rest saves itself under its new key.
    fn move_memory(&mut self, renames: &Renames) {
        let bots = renames.bots.iter().map(|(old, new)| [old, new].map(bot::memory_key));
        let services =
            renames.services.iter().map(|(old, new)| [old, new].map(service::memory_key));
        let mut moved = Vec::new();
        for [old, new] in bots.chain(services) {
            moved.extend(self.dormant.remove(&old).map(|value| (new, value)));
            self.cx.save(Record::Memory { key: old, value: "{}".to_owned() });
        }
        for (key, value) in moved {
            self.dormant.insert(key.clone(), value.clone());
            self.cx.save(Record::Memory { key, value });
        }
    }
}
