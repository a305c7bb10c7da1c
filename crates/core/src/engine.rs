//! The core's one entrance: it hands each event to whom it concerns, then does what has come due.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clock::{Clock, Jump};
use super::context::{Context, News, PAGES};
use super::damage::tell_of_damage;
use super::fleet::{Fleet, HOLD};
use super::identity::{ROLL, Roll};
use super::link::{Link, record_blindness};
use super::memory::Kept;
use super::pager::PAGER;
use super::pages::Trouble;
use super::probe::{Probe, Stage};
use super::route::Routes;
use super::{
    Action, Alert, AlertKind, Event, LinkEvent, MessageId, Now, ProbeId, Reply, Saved, Settings,
    Step, Time, UserId,
};

/// The judgement of one canary.
///
/// Call [`Core::handle`] with every event, and with [`Event::Tick`] when [`Core::deadline`] has come.
/// Carry out the actions that it returns, and bring each result back as an event. A deadline that is
/// met late is taken to mean that the machine slept.
#[derive(Debug)]
pub struct Core {
    pub(crate) cx: Context,
    pub(crate) fleet: Fleet,
    pub(crate) routes: Routes,
    /// What is remembered of bots and services that the present settings do not name.
    pub(crate) dormant: BTreeMap<String, String>,
    pub(crate) roll: Kept<Roll>,
    clock: Clock,
}

impl Core {
    pub fn new(settings: Settings, mut saved: Saved, now: Now, seed: u64) -> Self {
        saved.salvage_all();
        let mut core = Self {
            roll: Kept::claim(&mut saved.memory, ROLL),
            cx: Context::new(&settings, &mut saved, now.wall, seed),
            fleet: Fleet { hold: Kept::claim(&mut saved.memory, HOLD), ..Fleet::default() },
            routes: Routes::default(),
            dormant: saved.memory,
            clock: Clock::new(now),
        };
        saved.mended.into_iter().for_each(|record| core.cx.save(record));
        tell_of_damage(&mut core.dormant, &mut core.cx);
        core.adopt(&settings);
        // Nothing can have happened in the future, so the clock was set back while we were away.
        if let Some(written) = saved.last_written.filter(|written| *written > now.wall) {
            core.shift(Jump::from_to(written, now.wall));
        }
        core
    }

    /// When the core next wants [`Event::Tick`].
    pub fn deadline(&self) -> Option<Time> {
        self.clock.deadline()
    }

    pub fn handle(&mut self, event: Event, now: Now) -> Vec<Action> {
        self.wake_up(now);
        let (fleet, cx) = (&mut self.fleet, &mut self.cx);
        match event {
            Event::Tick => {}
            Event::Deleted { channel, message } => self.routes.deleted(channel, message, fleet, cx),
            Event::Link(event) => self.link_changed(event),
            Event::Message(message) => self.routes.message(&message, fleet, cx),
            Event::Receipt(receipt) => self.routes.receipt(&receipt, fleet, cx),
            Event::Posted { probe, bot, result } => self.posted(probe, bot, result),
            Event::Audited { probe, bot, result } => {
                if let Some(bot) = self.routes.waiting(fleet, bot, |open| open.id == probe) {
                    bot.audited(result, cx);
                }
            }
            Event::Inspected { service, inspection } => {
                if let Some(service) = fleet.services.iter_mut().find(|it| *it.name() == service) {
                    service.touch().inspected(*inspection, cx);
                }
            }
            Event::Restarted { restart, result } => {
                let running = fleet.services.iter_mut().find(|service| {
                    let running = service.memory.restart.as_ref().filter(|it| it.is_running());
                    running.is_some_and(|it| it.record().id == restart)
                });
                if let Some(service) = running {
                    service.touch().restarted(result, cx);
                }
            }
            Event::Cured { order, result } => self.cured(&order, result),
            Event::Stored(result) => self.stored(result),
            Event::ReloadRefused(faults) => self.reload_refused(faults),
            Event::Loaded => self.cx.settle(&Trouble::Reload),
            Event::Command { request, by, command } => self.obey(request, &by, command),
        }
        self.settle()
    }

    /// Takes new settings. Incidents, budgets and pauses stay with their bots and services.
    pub fn configure(&mut self, settings: Settings, now: Now) -> Vec<Action> {
        self.wake_up(now);
        self.adopt(&settings);
        self.settle()
    }

    /// The last actions of a canary that is stopping: records and replies, nothing more.
    pub fn stop(&mut self, now: Now) -> Vec<Action> {
        self.wake_up(now);
        let refusal = Reply::Refused("the canary stopped before it knew".to_owned());
        for service in &mut self.fleet.services {
            service.memory.restart.iter_mut().for_each(|it| it.reply(&refusal, &mut self.cx));
            for bot in &mut service.bots {
                let request = bot.memory.ladder.attempt.as_mut().and_then(|it| it.request.take());
                request.into_iter().for_each(|request| self.cx.reply(request, refusal.clone()));
                bot.close(Some("the canary stopped while it waited".to_owned()), &mut self.cx);
            }
            service.save(&mut self.cx);
        }
        // The time of this write tells the next process since when nobody was watching.
        self.cx.pages.save_again();
        self.save_shared();
        self.clock.set_deadline(None);
        std::mem::take(&mut self.cx.actions)
    }

    /// Sets the time, and drops the evidence that a lapse of attention has spoilt.
    fn wake_up(&mut self, now: Now) {
        let lapse = self.clock.read(now);
        let jump = lapse.as_ref().and_then(|lapse| lapse.jump);
        // A step back within the clocks' noise must not undo what was already due.
        self.cx.now = if jump.is_some() { now.wall } else { now.wall.max(self.cx.now) };
        jump.into_iter().for_each(|jump| self.shift(jump));
        if let Some(lapse) = lapse.filter(|_| jump.is_some() || self.cx.link.user().is_some()) {
            self.fleet.interrupt(lapse.gap, &lapse.reason, &mut self.cx);
            record_blindness(lapse.from, &lapse.reason, &mut self.cx);
        }
    }

    fn shift(&mut self, jump: Jump) {
        self.cx.link.shift(jump, self.cx.now);
        self.cx.pages.shift(jump);
        self.cx.pager.shift(jump);
        self.fleet.shift(jump, self.cx.now);
    }

    fn link_changed(&mut self, event: LinkEvent) {
        let (fleet, cx) = (&mut self.fleet, &mut self.cx);
        match event {
            LinkEvent::Lost { reason } => cx.link.lose(reason, cx.now),
            LinkEvent::Overflow => {
                fleet.interrupt(Duration::MAX, "the canary fell behind, and dropped events", cx);
            }
            LinkEvent::Ready { canary } if cx.link.begin_session(canary, cx.now) => {
                Link::regain(cx);
                self.begin();
                self.fleet.bots().for_each(|(_, bot)| bot.page_if_stranded(&mut self.cx));
            }
            LinkEvent::Ready { .. } | LinkEvent::Resumed => {
                if let Some((length, reason)) = Link::regain(cx) {
                    // Only a session that is resumed makes up for what it missed.
                    let gap = if event == LinkEvent::Resumed { length } else { Duration::MAX };
                    fleet.interrupt(gap, &reason, cx);
                }
            }
        }
        self.fleet.services.iter_mut().for_each(|service| _ = service.touch());
    }

    fn posted(&mut self, id: ProbeId, bot: UserId, result: Result<MessageId, String>) {
        let posting = |probe: &Probe| probe.id == id && probe.stage == Stage::Posting;
        let Some(bot) = self.routes.waiting(&mut self.fleet, bot, posting) else {
            return;
        };
        match (result, &mut bot.open) {
            (Ok(message), Some(probe)) => {
                probe.mark_posted(message, self.cx.now);
                bot.close_if_answered(&mut self.cx);
            }
            (result, _) => {
                let reason =
                    result.err().map(|reason| format!("the probe could not be posted: {reason}"));
                bot.conclude(reason, &mut self.cx);
            }
        }
    }

    fn stored(&mut self, result: Result<(), String>) {
        let failed_before = self.cx.store_fault.is_some();
        self.cx.store_fault = result.err();
        if let Some(fault) = self.cx.store_fault.clone() {
            let title = "The canary cannot write to its store";
            let alert = Alert::new(AlertKind::Store, title, crate::words::capital(&fault))
                .needing(
                    "goes on probing and paging. It restarts nothing until it can write, since it could not count the restarts.",
                    Step::Elsewhere.told("Mend that on the canary's machine. It takes up its work by itself."),
                );
            self.cx.page(Trouble::Store, alert.page(""));
        } else if failed_before {
            self.cx.settle(&Trouble::Store);
            self.fleet.hold.save_again();
            self.cx.pager.save_again();
            for service in &mut self.fleet.services {
                service.touch().memory.save_again();
                service.bots.iter_mut().for_each(|bot| bot.memory.save_again());
            }
        }
    }

    fn reload_refused(&mut self, faults: String) {
        let alert = Alert::new(AlertKind::Reload, "A reload was refused", faults).needing(
            "keeps its old settings, but could not start again from these files.",
            Step::Elsewhere.told("Mend the files, and reload."),
        );
        self.cx.call(Some(Trouble::Reload), alert.page(""));
    }

    /// Attends to each service that an event touched or whose time has come, until none is left.
    fn settle(&mut self) -> Vec<Action> {
        let now = self.cx.now;
        let mut from = 0;
        let soonest = loop {
            self.spread_news();
            let (behind, ahead) = self.fleet.services.split_at(from);
            let mut soonest = None;
            let due = ahead.iter().chain(behind).position(|service| {
                soonest = service.wake.map(|wake| wake.min(soonest.unwrap_or(wake))).or(soonest);
                service.wake.is_some_and(|wake| wake <= now)
            });
            let Some(due) = due else { break soonest };
            from = (from + due) % self.fleet.services.len();
            self.attend(from);
        };
        self.cx.alarm = None;
        Link::watch(&mut self.cx);
        let fleet = &self.fleet;
        self.cx.ping_those_due(|name| {
            let (_, bot) = fleet.bots().find(|(_, bot)| bot.name() == name)?;
            bot.pause(now).map(|(until, _)| until)
        });
        self.save_shared();
        self.clock.set_deadline(soonest.into_iter().chain(self.cx.alarm).min());
        std::mem::take(&mut self.cx.actions)
    }

    fn attend(&mut self, at: usize) {
        (self.cx.alarm, self.fleet.services[at].wake) = (None, None);
        self.fleet.services[at].advance(&mut self.cx);
        if self.cx.draws_conclusions() {
            // Witnesses are called before the guards are asked, so that the guards know of them.
            self.spread_news();
            self.decide(at);
            self.free_conversations(at);
            self.recycle(at);
        }
        let service = &mut self.fleet.services[at];
        service.save(&mut self.cx);
        service.wake = service.wake.or(self.cx.alarm);
    }

    fn spread_news(&mut self) {
        let (fleet, cx) = (&mut self.fleet, &mut self.cx);
        for news in std::mem::take(&mut cx.news) {
            match news {
                News::Suspect { service, since } => {
                    fleet.call_witnesses(&service, since, cx.now);
                    let own = fleet.services.iter_mut().find(|it| *it.name() == service);
                    own.into_iter().for_each(|own| own.ask_a_sibling(since, cx.now));
                }
                News::IncidentEnded if fleet.trial().is_none() => fleet.review_hold(cx),
                News::IncidentEnded => {}
                News::QuotaBack(since) => fleet.quota_is_back(since, cx.now),
                News::TrialEnded(trial) => fleet.judge_trial(&trial, cx),
            }
        }
    }

    fn save_shared(&mut self) {
        let is_watching = self.cx.draws_conclusions();
        let changes = [
            self.cx.link.change(is_watching),
            self.cx.pages.change(|| PAGES.to_owned()),
            self.cx.pager.change(|| PAGER.to_owned()),
            self.fleet.hold.change(|| HOLD.to_owned()),
        ];
        self.cx.actions.extend(changes.into_iter().flatten().map(Action::Save));
    }
}
