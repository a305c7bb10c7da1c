//! The core's one entrance: it hands each event to whom it concerns, then does what has come due.

mod command;
mod configure;
mod damage;
mod questions;
mod route;

use std::collections::BTreeMap;

use self::route::{Routes, deleted};
use crate::base::{LinkName, MessageRef, Now, RestartId, Time};
use crate::canary::{Canary, Lapse};
use crate::edge::{
    Action, Alert, AlertKind, Event, Kept, LinkEvent, RestartRecord, Roster, Saved, Settings, Step,
};
use crate::fleet::Fleet;
use crate::page::{Page, Topic, Trouble};
use crate::rescue::Rescue;
use crate::service::Service;

/// The judgement of one canary.
///
/// Call [`Core::handle`] with every event, and with [`Event::Tick`] when [`Core::deadline`] has come.
/// Carry out the actions that it returns, and bring each result back as an event. A deadline that is
/// met late is taken to mean that the machine slept.
#[derive(Debug)]
pub struct Core {
    canary: Canary,
    fleet: Fleet,
    routes: Routes,
    roster: Kept<Roster>,
    /// What is stored of bots and services that the present settings do not name.
    dormant: BTreeMap<String, String>,
}

impl Core {
    pub fn new(settings: Settings, mut saved: Saved, now: Now, seed: u64) -> Self {
        saved.salvage_all(now.wall);
        let mut core = Self {
            canary: Canary::new(&settings, &mut saved, now, seed),
            fleet: Fleet::new(&mut saved.memory),
            routes: Routes::default(),
            roster: Kept::claim(&mut saved.memory, Roster::KEY),
            dormant: saved.memory,
        };
        core.adopt(&settings);
        core.tell_of_damage();
        core
    }

    /// When the core next wants [`Event::Tick`].
    pub fn deadline(&self) -> Option<Time> {
        self.canary.timekeeper().deadline()
    }

    pub fn handle(&mut self, event: Event, now: Now) -> Vec<Action> {
        self.wake_up(now);
        let (fleet, canary) = (&mut self.fleet, &mut self.canary);
        match event {
            Event::Tick => {}
            Event::Link(link, event) => self.hear(&link, event),
            Event::Posted { probe, bot, result } => {
                if let Some(bot) = self.routes.waiting_for(probe, bot, fleet) {
                    bot.posted(result, canary);
                }
            }
            Event::Pinged { order, result } => match (self.routes.pinged(&order, fleet), result) {
                (Some(bot), result) => bot.pinged(result, canary.now()),
                (None, Ok(Some(stamp))) => {
                    let message = MessageRef { channel: order.mention.channel, message: stamp.id };
                    canary.act(Action::Erase { link: order.mention.link, message, is_ours: true });
                }
                (None, _) => {}
            },
            Event::Audited { probe, bot, result } => {
                if let Some(bot) = self.routes.waiting_for(probe, bot, fleet) {
                    bot.audited(result, canary);
                }
            }
            Event::Searched { order, result } => {
                if let Some((service, index)) = fleet.find(|bot| bot.awaits_search(&order)) {
                    service.touch().bots_mut()[index].searched(order.channel, result, canary);
                }
            }
            Event::Inspected { service, inspection } => {
                if let Some(service) = fleet.touch(|it| *it.name() == service) {
                    service.inspected(*inspection, canary);
                }
            }
            Event::Restarted { restart, result } => {
                if let Some(service) = fleet.touch(|it| running(it, restart).is_some()) {
                    service.restarted(result, canary);
                }
            }
            Event::Cured { order, result } => {
                if let Some((service, index)) = fleet.find(|bot| bot.attempt_for(&order).is_some())
                {
                    service.cured(index, result, canary);
                }
            }
            Event::Stored(result) => {
                if canary.stored(result) {
                    fleet.save_again();
                    self.roster.save_again();
                }
            }
            Event::ReloadRefused(faults) => {
                let alert = Alert::new(AlertKind::Reload, "A reload was refused", faults).needing(
                    "keeps its old settings, but could not start again from these files.",
                    Step::Elsewhere.told("Mend the files, and reload."),
                );
                canary.page_anew(Trouble::Reload, Page::new(alert, Topic::Any));
            }
            Event::Loaded => canary.end_trouble(&Trouble::Reload),
            Event::Command { request, by, command } => self.obey(request, &by, command),
        }
        self.finish_step()
    }

    /// Takes new settings. Incidents, budgets and pauses stay with their bots and services.
    pub fn configure(&mut self, settings: Settings, now: Now) -> Vec<Action> {
        self.wake_up(now);
        self.adopt(&settings);
        self.finish_step()
    }

    /// The last actions of a canary that is stopping: records, replies and the erasing of pings.
    pub fn stop(&mut self, now: Now) -> Vec<Action> {
        self.wake_up(now);
        self.fleet.services_mut().iter_mut().for_each(|service| service.stop(&mut self.canary));
        self.fleet.save(&mut self.canary);
        self.canary.keep(&mut self.roster);
        self.canary.stop()
    }

    /// Sets the time, and drops the evidence that a lapse of attention has spoilt.
    fn wake_up(&mut self, now: Now) {
        let lapse = self.canary.read_clocks(now);
        if let Some(step) = self.canary.take_clock_step() {
            for service in self.fleet.services_mut() {
                service.touch().bots_mut().iter_mut().for_each(|bot| bot.move_pauses(step));
            }
        }
        if let Some(Lapse { from, length, reason }) = lapse
            && (length.is_none() || self.canary.has_had_a_session())
        {
            self.fleet.interrupt(None, length, &reason, &mut self.canary);
            self.canary.record_blindness(None, from, &reason);
        }
    }

    fn hear(&mut self, link: &LinkName, event: LinkEvent) {
        let (fleet, canary) = (&mut self.fleet, &mut self.canary);
        match event {
            LinkEvent::Message(message) => {
                return self.routes.message(link, &message, fleet, canary);
            }
            LinkEvent::Receipt(receipt) => {
                return self.routes.receipt(link, &receipt, fleet, canary);
            }
            LinkEvent::Deleted { channel, message } => {
                return deleted(link, channel, message, fleet, canary);
            }
            LinkEvent::Lost { reason } => canary.lose(link, reason),
            LinkEvent::Refused { reason } => canary.lose_to_refusal(link, reason),
            LinkEvent::Overflow => {
                fleet.interrupt(
                    Some(link),
                    None,
                    "the canary fell behind, and dropped events",
                    canary,
                );
            }
            LinkEvent::Ready { canary: account } if canary.begin_session(link, account) => {
                canary.regain(link);
                fleet.begin(canary);
                for (_, bot) in fleet.bots().filter(|(_, bot)| bot.settings().link.name == *link) {
                    bot.page_if_stranded(canary);
                }
            }
            LinkEvent::Ready { .. } | LinkEvent::Resumed => {
                if let Some(loss) = canary.regain(link) {
                    // Only a session that is resumed makes up for what it missed.
                    let gap = (event == LinkEvent::Resumed).then(|| canary.now().since(loss.since));
                    fleet.interrupt(Some(link), gap, &loss.clause(), canary);
                }
            }
        }
        fleet.services_mut().iter_mut().for_each(|service| _ = service.touch());
    }

    /// Attends to each service that an event touched or whose time has come, until none is left.
    fn finish_step(&mut self) -> Vec<Action> {
        let (fleet, canary) = (&mut self.fleet, &mut self.canary);
        let (now, mut at) = (canary.now(), 0);
        let soonest = loop {
            fleet.spread_news(canary);
            let (behind, ahead) = fleet.services().split_at(at);
            let mut soonest = None;
            let due = ahead.iter().chain(behind).position(|service| {
                soonest = service.wake().map(|wake| wake.min(soonest.unwrap_or(wake))).or(soonest);
                service.wake().is_some_and(|wake| wake <= now)
            });
            let Some(due) = due else { break soonest };
            at = (at + due) % fleet.services().len();
            canary.take_alarm();
            fleet.services_mut()[at].advance(canary);
            if canary.draws_conclusions() {
                // Witnesses are called before the guards are asked, so that the guards know of them.
                fleet.spread_news(canary);
                Rescue { fleet, canary, at }.decide();
            }
            fleet.services_mut()[at].finish(canary);
        };
        canary.take_alarm();
        canary.watch_twin();
        canary.watch_links();
        let clock = canary.clock();
        canary.ping_pages(|name| {
            Some(fleet.bots().find(|(_, it)| it.name() == name)?.1.pause(clock)?.0)
        });
        fleet.save(canary);
        canary.keep(&mut self.roster);
        let deadline = soonest.into_iter().chain(canary.take_alarm()).min();
        canary.finish_step(deadline)
    }
}

/// The record of the restart with this `id`, if that is running in `service`.
fn running(service: &Service, id: RestartId) -> Option<&RestartRecord> {
    let restart = service.latest_restart()?;
    (restart.is_running() && restart.record.id == id).then_some(&restart.record)
}
