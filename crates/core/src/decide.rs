//! Turns the guards' answers into a cure, a restart, a wait or a page.

use super::guard::{Case, Objection};
use super::pages::Trouble;
use super::service::Hindrances;
use super::{Core, GuardName, Time, Trigger};

impl Core {
    pub(crate) fn case(&self, service: usize, bot: usize, now: Time) -> Case<'_> {
        let service = &self.fleet.services[service];
        Case { now, bot: &service.bots[bot], service, fleet: &self.fleet, cx: &self.cx, cure: None }
    }

    /// Asks the guards for each of the service's bots that has just been confirmed.
    pub(crate) fn decide(&mut self, at: usize) {
        for index in 0..self.fleet.services[at].bots.len() {
            let (service, cx) = (&mut self.fleet.services[at], &mut self.cx);
            let Some(due) = service.bots[index].ask_at else { continue };
            if cx.link.loss().is_none() && cx.reached(due) && service.inspected_since(due, cx) {
                service.touch().explain_from_inside(index);
                let bot = &mut service.bots[index];
                bot.ask_at = None;
                if let Some(incident) = bot.incident().map(|incident| incident.record.id) {
                    service.settle_doubt(incident, cx);
                }
                if !self.awaits_cure(at, index) {
                    let is_widespread = self.case(at, index, self.cx.now).census().is_widespread();
                    self.fleet.services[at].take_post_mortem(index, is_widespread, self.cx.now);
                    self.ask_guards(at, index);
                }
            }
        }
    }

    fn ask_guards(&mut self, at: usize, index: usize) {
        let now = self.cx.now;
        let case = self.case(at, index, now);
        let rung = case.rung();
        let objection = Case { cure: rung.map(|rung| rung.cure), ..case }.objection(|_| true);
        let turn = self.fleet.turn(case.service, now);
        let rations = |guard: &GuardName| matches!(guard, GuardName::Backoff | GuardName::Budget);
        if objection.as_ref().is_none_or(|(guard, _)| rations(guard)) {
            self.page_if_recurring(at, index);
        }
        if let Some((guard, objection)) = objection {
            self.fleet.services[at].queued_since = None;
            self.hold(at, index, guard, objection);
            if guard == GuardName::Fleet {
                self.see_to_trial(at, index);
            }
        } else if let Some(rung) = rung {
            self.try_rung(at, index, rung);
        } else if let Some(turn) = turn {
            self.queue(at, index, turn);
        } else {
            self.rescue(at, index);
        }
    }

    fn rescue(&mut self, at: usize, index: usize) {
        let case = self.case(at, index, self.cx.now);
        let (census, mut reason) = (case.census(), case.service.case_against(case.bot));
        for cure in case.bot.incident().into_iter().flat_map(|incident| &incident.record.cures) {
            reason += &format!(" {}", cure.sentence());
        }
        let is_trial = census.is_widespread() && case.service.memory.waived_at.is_none();
        let (trigger, reason) = match is_trial {
            true => (Trigger::Trial, format!("{reason} {census}, and this restart is the trial.")),
            false => (Trigger::Failure, reason),
        };
        self.fleet.services[at].restart(index, trigger, reason, &mut self.cx);
    }

    fn hold(&mut self, at: usize, index: usize, guard: GuardName, objection: Objection) {
        let (service, now) = (&mut self.fleet.services[at], self.cx.now);
        if guard == GuardName::Busy {
            service.memory.busy_since.get_or_insert(now);
        }
        let bot = &mut service.bots[index];
        match objection.until {
            // Somebody may have mended it during a pause, and work shows that it lives.
            Some(until) if until <= now || matches!(guard, GuardName::Paused | GuardName::Busy) => {
                bot.await_new_miss(until);
            }
            Some(until) => bot.await_deadline(until),
            None => {}
        }
        let memory = &mut *bot.memory;
        let Some(incident) = &mut memory.incident else { return };
        incident.hold(guard, objection.reason, objection.until);
        incident.record.advice = objection.advice;
        if let Some(mut page) = objection.page.and_then(|it| memory.flap.damp(*it, incident, now)) {
            page.alert.incident = Some(incident.record.id);
            self.cx.page(Trouble::Incident(incident.record.id), page);
        }
    }

    /// The fleet guard holds this bot: starts the hold, or, if that has run out, the trial.
    fn see_to_trial(&mut self, at: usize, index: usize) {
        let now = self.cx.now;
        let case = self.case(at, index, now);
        let census = case.census();
        if !census.is_widespread()
            || case.service.memory.waived_at.is_some()
            || self.fleet.trial().is_some()
        {
            return;
        }
        match *self.fleet.hold {
            None => self.fleet.begin_hold(&census, &mut self.cx),
            Some(hold) if now < hold.until => {}
            Some(_) => match case.candidate().map(|(_, bot)| bot.name().clone()) {
                Some(name) => {
                    if let Some(bot) =
                        self.fleet.bot_mut(|bot| *bot.name() == name && bot.open.is_none())
                    {
                        bot.await_deadline(now);
                    }
                }
                None => self.fleet.hold_longer(
                    "None of them may be restarted as a trial, each for a reason of its own.",
                    &mut self.cx,
                ),
            },
        }
    }

    /// A miss stays good evidence for one `timeout`. A later turn takes a new probe.
    fn queue(&mut self, at: usize, index: usize, turn: Time) {
        let service = &mut self.fleet.services[at];
        service.queued_since.get_or_insert(self.cx.now);
        let bot = &mut service.bots[index];
        let missed_at = bot.last().map_or(self.cx.now, |past| past.ended_at);
        if turn <= missed_at + bot.settings.timeout {
            bot.ask_at = Some(turn);
        } else {
            bot.await_deadline(turn);
        }
        if let Some(incident) = bot.incident_mut() {
            incident.hold(
                GuardName::Fleet,
                "It is waiting its turn: restarts are spaced apart.",
                Some(turn),
            );
        }
    }

    /// Restarts a worn service, if it is idle.
    pub(crate) fn recycle(&mut self, at: usize) {
        use GuardName::{Backoff, Busy, Observe, Paused, Supervisor};
        let now = self.cx.now;
        let Some(worn) = self.fleet.services[at].recycle_is_due(&mut self.cx) else {
            return;
        };
        let objection = |heeds: &[GuardName]| {
            let mut cases =
                (0..self.fleet.services[at].bots.len()).map(|bot| self.case(at, bot, now));
            cases.find_map(|case| case.objection(|guard| heeds.contains(&guard)))
        };
        let mut forbidden = objection(&[Paused, Supervisor, Backoff, Observe]);
        let busy = objection(&[Busy]).map(|(_, objection)| objection);
        let turn = self.fleet.turn(&self.fleet.services[at], now);
        let queue = (turn.is_some() || self.fleet.is_recycling()).then(|| {
            Objection::new("It is waiting its turn: services are recycled one by one.", turn)
        });
        let service = self.fleet.services[at].touch();
        if let Some((Observe, objection)) = &mut forbidden
            && let Some(mut page) = objection.page.take()
        {
            // Under its own topic, so that it covers no page about a zombie.
            page.topic += " recycle";
            self.cx.page(Trouble::Recycle(service.name().clone()), *page);
        }
        let forbidden = forbidden.map(|(_, objection)| objection);
        service.recycle(worn, Hindrances { forbidden, busy, queue }, &mut self.cx);
    }
}
