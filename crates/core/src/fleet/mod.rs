//! All the services together: who else fails, the hold on a fleet-wide failure, and spacing.

mod census;
mod hold;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use self::census::Census;
pub(crate) use self::hold::{FleetHold, HOLD, WAIVED};
use crate::base::{BotId, Instant, LinkName, ServiceName};
use crate::bot::Bot;
use crate::canary::{Canary, News};
use crate::edge::{Kept, Settings, Trigger};
use crate::probe::stagger;
use crate::service::Service;

#[derive(Debug)]
pub(crate) struct Fleet {
    services: Vec<Service>,
    hold: Kept<Option<FleetHold>>,
    first_hold: Duration,
    spacing: Duration,
}

impl Fleet {
    pub fn new(saved: &mut BTreeMap<String, String>) -> Self {
        let hold = Kept::claim(saved, HOLD);
        Self { services: Vec::new(), hold, first_hold: Duration::ZERO, spacing: Duration::ZERO }
    }

    pub fn take_services(&mut self) -> Vec<Service> {
        std::mem::take(&mut self.services)
    }

    pub fn configure(&mut self, services: Vec<Service>, settings: &Settings) {
        self.services = services;
        self.first_hold = settings.hold;
        self.spacing = settings.spacing;
    }

    pub fn services(&self) -> &[Service] {
        &self.services
    }

    pub fn services_mut(&mut self) -> &mut [Service] {
        &mut self.services
    }

    pub fn service(&self, name: &ServiceName) -> Option<&Service> {
        self.services.iter().find(|service| service.name() == name)
    }

    /// The service that `is_it` picks, marked for attention.
    pub fn touch(&mut self, is_it: impl Fn(&Service) -> bool) -> Option<&mut Service> {
        self.services.iter_mut().find(|service| is_it(service)).map(Service::touch)
    }

    pub fn bots(&self) -> impl Iterator<Item = (&Service, &Bot)> {
        self.services
            .iter()
            .flat_map(|service| service.bots().iter().map(move |bot| (service, bot)))
    }

    /// All the bots, with their services marked for attention.
    pub fn bots_mut(&mut self) -> impl Iterator<Item = &mut Bot> {
        self.services.iter_mut().flat_map(|service| service.touch().bots_mut())
    }

    /// The service of the first bot that `is_it` picks, marked for attention, and the bot's place in it.
    pub fn find(&mut self, is_it: impl Fn(&Bot) -> bool) -> Option<(&mut Service, usize)> {
        self.services.iter_mut().find_map(|service| {
            let index = service.bots().iter().position(&is_it)?;
            Some((service.touch(), index))
        })
    }

    /// The bot with this id, unless a probe of it is open.
    pub fn unprobed(&mut self, id: &BotId) -> Option<&mut Bot> {
        let (service, index) = self.find(|bot| bot.id() == id && bot.open().is_none())?;
        Some(&mut service.bots_mut()[index])
    }

    /// Whether a recycle is under way. They go one by one, so a broken start takes down one service.
    pub fn is_recycling(&self) -> bool {
        self.services.iter().any(|service| service.trigger().is_some_and(Trigger::is_recycle))
    }

    /// When `service` may expect its turn, if the last automatic restart is too recent for one now.
    pub fn turn(&self, service: &Service, now: Instant) -> Option<Instant> {
        let last =
            self.services.iter().filter_map(|service| service.stored().budget.last()).max()?;
        let since = service.queued_since().unwrap_or(now);
        let ahead = self.services.iter().filter(|it| {
            it.id() != service.id() && it.queued_since().is_some_and(|at| at <= since)
        });
        let places = u32::try_from(ahead.count() + 1).unwrap_or(u32::MAX);
        (now < last + self.spacing).then(|| last + self.spacing.saturating_mul(places))
    }

    /// Gives a first probe to each bot that has none, once its link has had a session.
    pub fn begin(&mut self, canary: &Canary) {
        let waits = |bot: &Bot| {
            bot.plan().scheduled().is_none() && canary.account(&bot.settings().link.name).is_some()
        };
        if canary.draws_conclusions() {
            let mut delays = self.stagger(waits);
            for bot in self.bots_mut().filter(|bot| waits(bot)) {
                bot.begin(canary.now() + delays.next().unwrap_or_default(), canary);
            }
        }
    }

    /// The canary has missed what happened on `link`, or on all links, for `gap` or for an unknown
    /// time. That spoils the evidence against each bot there for which it is more than a blink.
    pub fn interrupt(
        &mut self,
        link: Option<&LinkName>,
        gap: Option<Duration>,
        reason: &str,
        canary: &mut Canary,
    ) {
        let is_hit = |bot: &Bot| {
            link.is_none_or(|link| *link == bot.settings().link.name)
                && gap.is_none_or(|gap| gap > bot.settings().tolerance())
        };
        let mut delays = self.stagger(is_hit);
        for service in self.services.iter_mut().filter(|it| it.bots().iter().any(is_hit)) {
            for bot in service.bots_mut().iter_mut().filter(|bot| is_hit(bot)) {
                // The bots may have been cut off too, and need a moment to come back.
                let recheck =
                    canary.now() + bot.settings().retry + delays.next().unwrap_or_default();
                bot.interrupt(reason, recheck, canary);
            }
            service.interrupt(canary.now());
        }
    }

    fn stagger<F: Fn(&Bot) -> bool>(&self, is_it: F) -> std::vec::IntoIter<Duration> {
        let bots = self.bots().map(|(_, bot)| bot).filter(|bot| is_it(bot));
        stagger(&bots.map(Bot::settings).collect::<Vec<_>>()).into_iter()
    }

    /// Acts on what has happened in one service, and concerns the others.
    pub fn spread_news(&mut self, canary: &mut Canary) {
        let clock = canary.clock();
        for news in canary.take_news() {
            match news {
                News::Suspect { service, link, since } => {
                    self.call_witnesses(&service, &link, since, canary);
                    if let Some(own) = self.services.iter_mut().find(|it| *it.name() == service) {
                        own.ask_a_sibling(&link, since, canary);
                    }
                }
                News::IncidentEnded if self.trial(canary).is_none() => self.review_hold(canary),
                News::IncidentEnded => {}
                News::QuotaBack(since) => {
                    for service in &mut self.services {
                        let bots = service.bots_mut().iter_mut();
                        if bots.fold(false, |any, bot| bot.sibling_served(since, clock) | any) {
                            service.touch();
                        }
                    }
                }
                News::TrialEnded(trial) => self.judge_trial(&trial, canary),
            }
        }
    }

    pub fn save(&mut self, canary: &mut Canary) {
        canary.keep(&mut self.hold);
    }

    pub fn save_again(&mut self) {
        self.hold.save_again();
        self.services.iter_mut().for_each(Service::save_again);
    }
}
