//! Fits the fleet to its settings, at the start and at each reload.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Core;
use super::route::Routes;
use crate::base::{BotId, ServiceId, ServiceName};
use crate::bot::{BOT_KEYS, Bot, StoredBot};
use crate::edge::{BotSettings, Kept, Settings};
use crate::page::Trouble;
use crate::service::Service;

impl Core {
    pub(super) fn adopt(&mut self, settings: &Settings) {
        let roster = self.roster.following(settings);
        let new_names = self.roster.new_names(&roster);
        *self.roster = roster;
        self.canary.keep(&mut self.roster);
        self.canary.configure(settings, &new_names);

        let (mut old_bots, mut old_services) = (BTreeMap::new(), BTreeMap::new());
        for mut service in self.fleet.take_services() {
            for bot in service.take_bots() {
                old_bots.insert(bot.id().clone(), (bot, service.id().clone()));
            }
            old_services.insert(service.id().clone(), service);
        }
        let mut members = BTreeMap::<&ServiceName, Vec<_>>::new();
        for bot in &settings.bots {
            members.entry(&bot.service).or_default().push(bot);
        }

        let mut services = Vec::with_capacity(settings.services.len());
        for settings in &settings.services {
            let Some(members) = members.remove(&settings.name) else { continue };
            let id = self.roster.service_id(&settings.name);
            let bots =
                members.into_iter().map(|it| self.adopt_bot(it, &id, &mut old_bots)).collect();
            let old = old_services.remove(&id);
            let is_new = old.is_none();
            let mut service =
                old.unwrap_or_else(|| Service::new(id, settings.clone(), &mut self.dormant));
            service.configure(settings.clone(), bots, &new_names);
            if is_new && self.canary.draws_conclusions() {
                service.resume_restart(&mut self.canary);
            }
            services.push(service);
        }
        self.fleet.configure(services, settings);
        old_bots.into_values().for_each(|(bot, _)| self.retire(bot));
        for mut service in old_services.into_values() {
            service.configure(Arc::new(service.settings().clone()), Vec::new(), &new_names);
            service.retire(&mut self.dormant, &mut self.canary);
        }
        self.routes = Routes::of(&self.fleet);
        if self.canary.draws_conclusions() {
            self.forget_strangers();
        }
        self.fleet.begin(&self.canary);
    }

    fn adopt_bot(
        &mut self,
        settings: &Arc<BotSettings>,
        service: &ServiceId,
        old_bots: &mut BTreeMap<BotId, (Bot, ServiceId)>,
    ) -> Bot {
        let id = self.roster.bot_id(&settings.name);
        let (mut bot, has_moved) = match old_bots.remove(&id) {
            Some((bot, was_in)) if bot.fits(settings) => (bot, was_in != *service),
            old => {
                if let Some((bot, _)) = old {
                    self.retire(bot);
                }
                (Bot::new(id, settings.clone(), &mut self.dormant), false)
            }
        };
        bot.configure(settings.clone(), has_moved, &mut self.canary);
        bot
    }

    fn retire(&mut self, bot: Bot) {
        let name = self.roster.bot_name(bot.id().as_str());
        bot.retire(name, &mut self.dormant, &mut self.canary);
    }

    /// Ends the incidents and pages of what was taken out of the files while the canary was away.
    fn forget_strangers(&mut self) {
        let ids = self.dormant.keys().filter_map(|key| key.strip_prefix(BOT_KEYS));
        for id in ids.map(str::to_owned).collect::<Vec<_>>() {
            let mut stored =
                Kept::<StoredBot>::claim(&mut self.dormant, &format!("{BOT_KEYS}{id}"));
            stored.drop_incident(&id.as_str().into(), self.roster.bot_name(&id), &mut self.canary);
            self.canary.keep(&mut stored);
            stored.release(&mut self.dormant);
        }

        let bots = || self.fleet.bots().map(|(_, bot)| bot);
        let goes_on = |trouble: &&Trouble| match trouble {
            Trouble::Incident(id) => bots().filter_map(Bot::incident).any(|it| it.record.id == *id),
            Trouble::Bot(id, _) => bots().any(|bot| bot.id() == id),
            Trouble::Service(id, _) => self.fleet.services().iter().any(|it| it.id() == id),
            Trouble::Blind(link) => self.canary.has_link(link),
            Trouble::Store => self.canary.store_fault().is_some(),
            Trouble::Twin => self.canary.has_twin(),
            Trouble::Fleet | Trouble::Reload | Trouble::Damage => true,
        };
        let over: Vec<_> =
            self.canary.pages().troubles().filter(|it| !goes_on(it)).cloned().collect();
        self.canary.end_troubles(|trouble| over.contains(trouble));
    }
}
