//! Decides what is done about a failure: asks the guards, and turns their answers into a cure, a
//! restart, a wait or a page. It keeps no state of its own.

mod conversation;
mod guard;
mod ladder;
mod work;

pub(crate) use self::guard::{Answer, Case, Objection};
use crate::base::Instant;
use crate::canary::Canary;
use crate::edge::{Cure, GuardName, Trigger};
use crate::fleet::Fleet;
use crate::inside::AgentState;
use crate::page::{Page, ServiceTrouble, Topic, Trouble};
use crate::service::{Hindrances, Service, Wait};

/// The decisions about the service at `at`, in one step.
pub(crate) struct Rescue<'a> {
    pub fleet: &'a mut Fleet,
    pub canary: &'a mut Canary,
    pub at: usize,
}

impl Rescue<'_> {
    pub fn decide(&mut self) {
        for index in 0..self.service().bots().len() {
            self.diagnose(index, false);
            self.decide_for(index);
            self.tell_of_work(index);
            self.free_conversation(index);
        }
        self.recycle();
    }

    fn service(&self) -> &Service {
        &self.fleet.services()[self.at]
    }

    fn parts(&mut self) -> (&mut Service, &mut Canary) {
        (&mut self.fleet.services_mut()[self.at], self.canary)
    }

    fn case(&self, index: usize) -> Case<'_> {
        Case::new(
            self.service(),
            &self.service().bots()[index],
            self.fleet,
            self.canary,
            self.canary.clock(),
        )
    }

    /// Brings the diagnosis of an open incident up to date. `is_due`: the guards are about to be asked.
    fn diagnose(&mut self, index: usize, is_due: bool) {
        let case = self.case(index);
        let Some(found) = case.bot.incident().and_then(|_| case.examination().revision(is_due))
        else {
            return;
        };
        let blames_provider = found.blames_provider();
        self.parts().0.bots_mut()[index].adopt(found);
        // No guard is asked in a restart's grace, but a provider's fault need not wait for its end.
        if blames_provider
            && self.service().latest_restart().is_some()
            && let Some((guard, objection)) =
                self.case(index).objection(|it| it == GuardName::Cause)
        {
            self.hold(index, guard, objection);
        }
    }

    /// Asks the guards, if the bot at `index` has just been confirmed and a look has followed.
    fn decide_for(&mut self, index: usize) {
        let (service, canary) = self.parts();
        let bot = &service.bots()[index];
        let Some(due) = bot.ask_at() else { return };
        if canary.loss(bot.settings()).is_some()
            || !canary.reached(due)
            || !service.inspected_since(due, canary)
        {
            return;
        }
        service.touch().bots_mut()[index].ask_guards_at(None);
        self.diagnose(index, true);
        let (service, canary) = self.parts();
        service.settle_doubt(index, canary);

        if self.service().rolling_back().is_some() {
            return self.restart_after_rollback(index);
        }
        let case = self.case(index);
        if let Some(attempt) = case.bot.rescue_attempt() {
            let is_held = attempt.record.cure == Cure::Drain && case.is_held_by_work(None);
            let (service, canary) = self.parts();
            if service.cure_has_time(index, is_held, canary) {
                return;
            }
        }
        let (service, canary) = self.parts();
        service.take_post_mortem(index, canary.clock());
        self.ask_guards(index);
    }

    fn ask_guards(&mut self, index: usize) {
        let case = self.case(index);
        let (rung, turn) = (case.rung(), case.fleet.turn(case.service, case.now));
        let objection = Case { cure: rung.map(|rung| rung.cure), ..case }.objection(|_| true);
        if objection
            .as_ref()
            .is_none_or(|(guard, _)| matches!(guard, GuardName::Backoff | GuardName::Budget))
        {
            for (trouble, page) in case.recurring_pages() {
                self.canary.page(trouble, page);
            }
        }
        if let Some((guard, objection)) = objection {
            self.hold(index, guard, objection);
            if guard == GuardName::Fleet {
                self.see_to_trial(index);
            } else if guard == GuardName::Cause {
                self.free_probes(index);
            }
        } else if let Some(rung) = rung {
            let (service, canary) = self.parts();
            if rung.cure == Cure::Drain {
                service.note_busy(canary.now());
            }
            let reason = service.bots()[index].case();
            match rung.cure {
                Cure::Rollback => service.roll_back(index, reason, None, canary),
                _ => service.begin_cure(index, rung, reason, canary),
            }
        } else if let Some(turn) = turn {
            self.queue(index, turn);
        } else {
            self.restart(index);
        }
    }

    /// A probe that hangs at the provider would keep the next from showing that it is back.
    fn free_probes(&mut self, index: usize) {
        let (service, canary) = self.parts();
        let bot = &service.bots()[index];
        if bot.blames_provider()
            && service.agent_state(bot) == (AgentState::Hung { for_quiet: false })
            && service.offers(Cure::Abort)
            && canary.observing().is_none()
        {
            bot.end_probes_turn(canary);
        }
    }

    /// The restart is part of the cure. What the bot says was said under the version that has gone.
    fn restart_after_rollback(&mut self, index: usize) {
        use GuardName::{Backoff, Cause, Fleet, Ladder};
        let service = self.service();
        if service.rolling_back().is_none_or(|(it, _)| it != index)
            || !service.rollback_needs_a_restart()
        {
            return;
        }
        match self.case(index).objection(|guard| !matches!(guard, Ladder | Cause | Fleet | Backoff))
        {
            Some((guard, objection)) => self.hold(index, guard, objection),
            None => {
                let (service, canary) = self.parts();
                service.restart_after_rollback(Trigger::Failure, canary);
            }
        }
    }

    fn restart(&mut self, index: usize) {
        let case = self.case(index);
        let (census, mut reason) = (case.census(), case.bot.case());
        for cure in case.cures_tried() {
            reason += &format!(" {}", cure.sentence());
        }
        let is_trial = census.is_widespread() && case.service.stored().waived_at.is_none();
        if is_trial {
            reason += &format!(" {census}, and this restart is the trial.");
        }
        let (service, canary) = self.parts();
        service.restart(
            index,
            if is_trial { Trigger::Trial } else { Trigger::Failure },
            reason,
            canary,
        );
    }

    fn hold(&mut self, index: usize, guard: GuardName, objection: Objection) {
        let (service, canary) = self.parts();
        let (clock, Wait { reason, until }) = (canary.clock(), objection.wait);
        service.queue(None);
        if guard == GuardName::Busy {
            service.note_busy(clock.now);
        }
        let bot = &mut service.bots_mut()[index];
        match until {
            // Somebody may have mended it during a pause, and work shows that it lives.
            Some(until)
                if until <= clock.now || matches!(guard, GuardName::Paused | GuardName::Busy) =>
            {
                bot.await_new_miss(until);
            }
            Some(until) => bot.await_deadline(until),
            None => {}
        }
        bot.hold(guard, &reason, until.map(|it| clock.time_of(it)), objection.advice);
        if let (Some(mut page), Some(spell)) = (objection.page, bot.spell()) {
            page.alert.incident = Some(spell.incident);
            canary.page(Trouble::Incident(spell.incident), Page { spell: Some(spell), ..*page });
        }
    }

    /// The fleet guard holds this bot, so the hold starts, or, if that has run out, the trial.
    fn see_to_trial(&mut self, index: usize) {
        let case = self.case(index);
        let (census, now) = (case.census(), case.now);
        if !census.is_widespread()
            || case.service.stored().waived_at.is_some()
            || self.fleet.trial(self.canary).is_some()
        {
            return;
        }
        if !self.fleet.is_held() {
            return self.fleet.begin_hold(&census, self.canary);
        }
        if now < self.fleet.hold_ends(now) {
            return;
        }
        let Some(id) = case.candidate().map(|(_, bot)| bot.id().clone()) else {
            let why = "None of them may be restarted as a trial, each for a reason of its own.";
            return self.fleet.hold_longer(why, self.canary);
        };
        if let Some(bot) = self.fleet.unprobed(&id) {
            bot.await_deadline(now);
        }
    }

    /// A miss stays good evidence for one `timeout`. A later turn takes a new probe.
    fn queue(&mut self, index: usize, turn: Instant) {
        let (service, canary) = self.parts();
        service.queue(Some(canary.now()));
        let bot = &mut service.bots_mut()[index];
        let missed_at = bot.past().last().map_or(canary.now(), |past| past.ended_at);
        if turn <= missed_at + bot.settings().timeout {
            bot.ask_guards_at(Some(turn));
        } else {
            bot.await_deadline(turn);
        }
        let reason = "It is waiting its turn: restarts are spaced apart.";
        bot.hold(GuardName::Fleet, reason, Some(canary.clock().time_of(turn)), None);
    }

    /// Restarts a worn service, if it is idle.
    fn recycle(&mut self) {
        use GuardName::{Backoff, Busy, Config, Observe, Paused, Supervisor};
        let (service, canary) = self.parts();
        let Some((trigger, worn)) = service.recycle_is_due(canary) else { return };
        let objection = |heeds: &[GuardName]| {
            let mut cases = (0..self.service().bots().len()).map(|index| self.case(index));
            cases.find_map(|case| case.objection(|guard| heeds.contains(&guard)))
        };
        let mut forbidden = objection(&[Paused, Supervisor, Config, Backoff, Observe]);
        let busy = objection(&[Busy]).map(|(_, objection)| objection.wait);
        let turn = self.fleet.turn(self.service(), self.canary.now());
        let queue = (turn.is_some() || self.fleet.is_recycling())
            .then(|| Wait::new("It is waiting its turn: services are recycled one by one.", turn));
        let (service, canary) = self.parts();
        if let Some((Observe, objection)) = &mut forbidden
            && let Some(page) = objection.page.take()
        {
            let page = Page::new(page.alert, Topic::Worn(service.id().clone()));
            canary.page(service.trouble(ServiceTrouble::Recycle), page);
        }
        let forbidden = forbidden.map(|(_, objection)| objection.wait);
        service.touch().recycle(trigger, &worn, Hindrances { forbidden, busy, queue }, canary);
    }
}
