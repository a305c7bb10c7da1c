//! What must hold in every story, checked against what really happened rather than what the core
//! believes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use botcanary::core::{
    Action, BotName, BotSettings, Cause, Cure, CureOrder, DAY, Life, Mode, Outcome, ProbeId,
    ProbeRecord, Problem, ProcessState, Purpose, Record, RestartRecord, ServiceId, ServiceName,
    ServiceSettings, State, Time, Trigger, UserId,
};

use super::{PROBES, Shows, Sight, World, time};

#[derive(Default)]
pub(super) struct Truth {
    pub skew_at_last_event: i64,
    /// Whether the event in hand is a person's command.
    pub is_obeying: bool,
    /// When the canary was cut off, asleep or dead. The last stretch may not have ended.
    blind: Vec<(Time, Option<Time>)>,
    /// The stretches that began with the canary's death, by their start.
    deaths: Vec<Time>,
    /// Each bot's latest probes, with the true times at which they were posted and judged.
    probes: BTreeMap<BotName, Vec<(ProbeRecord, Time, Time)>>,
    posted: BTreeMap<ProbeId, Time>,
    /// The probes of each bot in each of the canary's processes and days.
    sent: BTreeMap<(UserId, u32, i64), u32>,
    restarts: BTreeMap<ServiceId, Vec<(Time, Trigger)>>,
    restarting_until: BTreeMap<ServiceName, (u32, Time)>,
}

impl Truth {
    pub fn blinded(&mut self, now: Time) {
        if self.blind.iter().all(|(_, to)| to.is_some()) {
            self.blind.push((now, None));
        }
    }

    pub fn follow_names(&mut self, new_names: &BTreeMap<BotName, BotName>) {
        let probes = std::mem::take(&mut self.probes).into_iter();
        self.probes =
            probes.map(|(bot, it)| (new_names.get(&bot).cloned().unwrap_or(bot), it)).collect();
    }

    pub fn died(&mut self, now: Time) {
        self.deaths.push(now);
    }

    /// Whether all that it missed since `time` was a few minutes between two of its processes.
    fn saw_all_since(&self, time: Time, now: Time) -> bool {
        self.blind.iter().all(|(from, to)| {
            let to = to.unwrap_or(now);
            let by_death = self.deaths.iter().any(|death| (*from..=to).contains(death));
            to <= time || by_death && to.since(*from) < Duration::from_mins(10)
        })
    }

    pub fn sighted(&mut self, now: Time) {
        self.blind.iter_mut().for_each(|(_, to)| *to = to.or(Some(now)));
    }

    pub fn blind(&mut self, from: Time, to: Time) {
        self.blind.push((from, Some(to)));
    }

    /// When the canary last could not see.
    fn last_blind(&self, now: Time) -> Option<Time> {
        self.blind.iter().map(|(_, to)| to.unwrap_or(now)).max()
    }
}

impl World {
    fn bot_settings(
        &self,
        is_it: impl Fn(&BotSettings) -> bool,
    ) -> (&BotSettings, &ServiceSettings) {
        let bot = self.settings.bots.iter().find(|bot| is_it(bot)).unwrap();
        (bot, self.settings.services.iter().find(|service| service.name == bot.service).unwrap())
    }

    fn service_id(&self, restart: &RestartRecord) -> ServiceId {
        self.store.saved.roster().service_id(&restart.service)
    }

    pub fn last_blind(&self) -> Option<Time> {
        self.truth.last_blind(self.now)
    }

    pub(super) fn check(&mut self, action: &Action) {
        match action {
            Action::Post { probe, mention } => {
                self.truth.posted.insert(*probe, self.now);
                self.probes_per_day_are_bounded(mention.bot);
            }
            Action::Save(Record::Probe(record)) => {
                let probes = self.truth.probes.entry(record.bot.clone()).or_default();
                match probes
                    .iter_mut()
                    .find(|(known, ..)| known.id == record.id && known.sent_at == record.sent_at)
                {
                    Some((known, ..)) => *known = record.clone(),
                    None => {
                        let posted = self.truth.posted.remove(&record.id);
                        let sent = posted.unwrap_or(self.now - self.settings.bots[0].timeout);
                        probes.push((record.clone(), sent, self.now));
                    }
                }
                probes.drain(..probes.len().saturating_sub(40));
            }
            Action::Restart(record) if !self.store.full => {
                self.restarts_are_recorded_first_and_one_at_a_time(record);
                match record.trigger {
                    Trigger::Person => {}
                    Trigger::Uptime | Trigger::Memory | Trigger::Context => {
                        self.a_recycle_is_past_its_limit(record)
                    }
                    Trigger::Failure | Trigger::Trial => {
                        self.a_restart_rests_on_fresh_misses_seen_in_full(record);
                        self.the_budget_holds(record);
                        self.a_restart_fits_the_diagnosis(record);
                    }
                }
                let service = self.service_id(record);
                self.truth.restarts.entry(service).or_default().push((self.now, record.trigger));
            }
            Action::Cure(order) if !self.store.full => {
                self.a_cure_is_recorded_guarded_and_rare(order)
            }
            Action::Alert(alert) => self.check_page(alert, true),
            Action::Page { alert, pings } => self.check_page(alert, *pings),
            Action::Save(Record::Incident(record)) => {
                super::paging::card_speaks_plainly(record);
                let automatic =
                    record.cures.iter().filter(|it| !it.reason.ends_with("asked for it."));
                let automatic = automatic.filter(|it| {
                    !matches!(it.cure, Cure::Continue | Cure::Reconnect)
                        || it.result != botcanary::core::Verdict::Unverified
                });
                let kinds: BTreeSet<_> = automatic.clone().map(|it| it.cure).collect();
                assert_eq!(kinds.len(), automatic.count(), "a rung twice in one incident");
            }
            _ => {}
        }
    }

    fn a_cure_is_recorded_guarded_and_rare(&mut self, order: &CureOrder) {
        let (key, word) = (
            format!("bot/{}", self.store.saved.roster().bot_id(&order.name)),
            format!("\"cure\":\"{}\"", order.cure),
        );
        self.after(Duration::ZERO, move |world| {
            assert!(world.store.saved.memory[&key].contains(&word), "a cure is not in the store");
        });
        if order.cure == Cure::NewConversation {
            return assert!(self.truth.is_obeying, "a conversation is discarded unasked");
        }
        if order.cure == Cure::Rollback && self.truth.is_obeying {
            return;
        }
        assert_eq!(self.settings.mode, Mode::Watch, "a cure under --observe");
        let agent = &self.agents[self.index(order.name.as_str())];
        let is_alike = |it: &CureOrder| (it.bot, it.cure) == (order.bot, order.cure);
        let today = self
            .store
            .orders
            .iter()
            .filter(|(at, it)| is_alike(it) && self.now.since(*at) < DAY - time("1s"));
        assert!(today.count() < 3, "{} loops on {}", order.name, order.cure);
        if order.channel == PROBES {
            let last =
                self.truth.probes[&order.name].iter().rfind(|(it, ..)| it.outcome != Outcome::Void);
            assert!(last.is_some_and(|(it, ..)| it.outcome.is_miss()), "a cure without a miss");
        } else if order.cure == Cure::Abort && agent.inner.hung_in.is_none() {
            let max_busy = self.bot_settings(|it| it.name == order.name).1.policy.max_busy;
            let is_overdue = self.now.since(agent.inner.task_began) >= max_busy;
            let works = agent.is_working() && agent.zombie_since.is_none();
            assert!(!works || is_overdue && agent.inner.shows == Shows::Nothing, "work is aborted");
        }
    }

    fn probes_per_day_are_bounded(&mut self, user: UserId) {
        let (bot, service) = self.bot_settings(|bot| bot.user == user);
        let most = bot.most_probes_per_day(service) + self.last_request.0 as f64;
        let key = (user, self.process, self.clocks().wall.millis() / 86_400_000);
        let sent = self.truth.sent.entry(key).or_default();
        *sent += 1;
        assert!(f64::from(*sent) <= most, "{sent} probes in one day");
    }

    fn restarts_are_recorded_first_and_one_at_a_time(&mut self, record: &RestartRecord) {
        assert!(self.store.restarts.contains_key(&record.id), "a restart is not in the store");
        let unit = &self.units[self.unit_of(record.bots[0].as_str())];
        let until = if unit.refuses_restarts || unit.unreachable {
            self.now
        } else {
            self.now + unit.stop_takes
        };
        if let Some((process, until)) =
            self.truth.restarting_until.insert(record.service.clone(), (self.process, until))
        {
            let persons_own = record.trigger == Trigger::Person && process != self.process;
            assert!(until <= self.now || persons_own, "two restarts of {} at once", record.service);
        }
    }

    fn a_recycle_is_past_its_limit(&mut self, record: &RestartRecord) {
        let policy = self.bot_settings(|bot| bot.name == record.bots[0]).1.policy.clone();
        let index = self.unit_of(record.bots[0].as_str());
        let unit = &mut self.units[index];
        // A command or a webhook tells only when it was called, not when the start came.
        let uptime = self.now.since(unit.started_at) + unit.stop_takes;
        let old = policy.max_uptime.is_some_and(|limit| uptime >= limit);
        let big = policy.max_memory.is_some_and(|limit| (unit.memory)(uptime) > limit);
        let earlier = self.truth.restarts.get(&self.service_id(record)).into_iter().flatten();
        let deaths = earlier.filter(|(_, trigger)| *trigger == Trigger::Failure).count();
        let has_limit = policy.max_uptime.is_some() || policy.max_memory.is_some();
        let learned = policy.learn && deaths >= 3 && !has_limit;
        assert!(old || big || learned, "{} is recycled within its limits", record.service);
    }

    /// Fewer than `failures` will do only where the canary could see that it was not at work.
    fn misses_needed(&self, bot: &BotSettings) -> u32 {
        let agent = &self.agents[self.index(bot.name.as_str())];
        let (unit, service) =
            (&self.units[agent.unit], self.bot_settings(|it| it.name == bot.name).1);
        let is_dead = unit.state != ProcessState::Running || unit.life != Life::Running;
        let is_read = unit.sight == Sight::Records;
        bot.failures.min(match (is_dead, agent.zombie_since.is_some()) {
            (true, _) => 1,
            _ if bot.pings().is_some() && agent.pongs != super::Pongs::Never => 1,
            (_, true) if is_read => 1,
            _ if is_read || service.reports => 2,
            _ => bot.failures,
        })
    }

    fn a_restart_rests_on_fresh_misses_seen_in_full(&self, record: &RestartRecord) {
        let (bot, _) = self.bot_settings(|bot| bot.name == record.bots[0]);
        let judged = self.truth.probes[&bot.name]
            .iter()
            .rev()
            .filter(|(it, ..)| it.outcome != Outcome::Void);
        let needed = self.misses_needed(bot) as usize;
        let run: Vec<_> = judged.take(needed).collect();
        let counts =
            |probe: &ProbeRecord| probe.outcome.is_miss() && probe.purpose != Purpose::Verify;
        assert!(run.len() == needed && run.iter().all(|(it, ..)| counts(it)), "not confirmed");

        let (first_sent, last_judged) = (run[run.len() - 1].1, run[0].2);
        assert!(
            self.truth.saw_all_since(first_sent, self.now),
            "a restart on evidence from while we were blind"
        );
        assert!(
            bot.passive || self.now.since(last_judged) <= bot.timeout + time("1m"),
            "a restart on old evidence"
        );
        assert!(
            self.agents[self.index(bot.name.as_str())].last_right_answer.is_some() || bot.passive,
            "unproven"
        );
    }

    /// The incident is stored after the order, in the same step.
    fn a_restart_fits_the_diagnosis(&mut self, record: &RestartRecord) {
        let (name, id) = (record.bots[0].clone(), record.id);
        let on = self.bot_settings(|bot| bot.name == name).1.policy.on.clone();
        self.after(Duration::ZERO, move |world| {
            let mut incidents = world.store.incidents.values();
            let incident =
                incidents.rfind(|it| it.bot == name && it.restarts.contains(&id)).unwrap();
            let found = incident.diagnosis.as_ref().expect("a restart without a diagnosis");
            let is_lapsed_or_canned =
                found.cause == Cause::Quota || found.problem == Problem::Canned;
            assert!(on.contains(&found.cause) || is_lapsed_or_canned, "a restart for {found:?}");
        });
    }

    fn the_budget_holds(&self, record: &RestartRecord) {
        let budget = self.bot_settings(|bot| bot.name == record.bots[0]).1.policy.budget;
        let earlier = self.truth.restarts.get(&self.service_id(record)).into_iter().flatten();
        let automatic =
            earlier.filter(|(_, trigger)| matches!(trigger, Trigger::Failure | Trigger::Trial));
        let today =
            automatic.filter(|(at, _)| self.now.since(*at) < DAY - Duration::from_secs(1)).count();
        assert!(today < budget as usize, "{} is past its budget", record.service);
    }

    /// A bot is green only if it really gave a right answer, no probe has failed since, and that
    /// was no longer ago than skipped probes can explain.
    pub fn green_rests_on_a_right_answer(&self) {
        for status in
            self.statuses().iter().filter(|it| matches!(it.state, State::Healthy | State::Slow))
        {
            let (bot, service) = self.bot_settings(|bot| bot.name == status.name);
            let is_failing = status.agent.as_ref().is_some_and(|it| it.class.is_some());
            assert!(!is_failing && status.diagnosis.is_none(), "green and failing: {status:?}");
            let answer = self.agents[self.index(bot.name.as_str())].last_right_answer;
            let limit = bot.schedule.gap() * 5 + service.policy.max_busy;
            assert!(
                bot.passive || answer.is_some_and(|at| self.now.since(at) < limit),
                "at {}, it is green for nothing: {:#?}",
                self.now,
                self.why(bot.name.as_str())
            );
            let mut probes = self.truth.probes[&bot.name].iter();
            let contradicted =
                probes.any(|(it, sent, _)| !it.outcome.is_answer() && Some(*sent) > answer);
            assert!(
                bot.passive || !contradicted,
                "{} is green after a probe that it did not answer",
                bot.name
            );
        }
    }
}
