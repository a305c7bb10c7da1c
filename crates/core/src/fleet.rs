//! All the services together: witnesses, the hold on a fleet-wide failure, and spacing.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bot::Bot;
use super::clock::Jump;
use super::context::Context;
use super::memory::Kept;
use super::pages::Trouble;
use super::plan::stagger;
use super::service::Service;
use super::words::{count, list};
use super::{
    Alert, AlertKind, BotName, GuardName, HOUR, Phase, Purpose, RestartRecord, ServiceName, Step,
    Time, Trigger, Verdict, span,
};

/// A failure is fleet-wide when this many services fail, and they are this share of those probed.
const MANY: usize = 3;
const SHARE_PERCENT: usize = 55;
/// How many other services are asked when one turns suspect.
const WITNESSES: usize = 2;
/// `fleet.hold` may be zero, but a hold that is renewed at once would be renewed without end.
const SHORTEST_HOLD: Duration = Duration::from_millis(100);

/// Why a bot still waits once a trial has helped.
pub(crate) const WAIVED: &str = "A trial restart helped. It is next, if it misses once more.";

pub(crate) const HOLD: &str = "fleet";

#[derive(Debug, Default)]
pub(crate) struct Fleet {
    pub services: Vec<Service>,
    pub hold: Kept<Option<Hold>>,
    pub first_hold: Duration,
    pub spacing: Duration,
}

/// A wait before a trial restart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub until: Time,
    length: Duration,
}

/// How the services have fared since some moment.
pub(crate) struct Census {
    failing: usize,
    probed: usize,
    /// When the witnesses that could still make the failure fleet-wide will have been heard.
    pub witnesses_due: Option<Time>,
}

impl Census {
    pub fn is_widespread(&self) -> bool {
        self.failing >= MANY && self.failing * 100 >= self.probed * SHARE_PERCENT
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.failing == 1 { "is" } else { "are" };
        write!(f, "{} of {} probed {verb} failing", self.failing, count(self.probed, "service"))
    }
}

impl Fleet {
    pub fn bots(&self) -> impl Iterator<Item = (&Service, &Bot)> {
        self.services.iter().flat_map(|service| service.bots.iter().map(move |bot| (service, bot)))
    }

    /// The service of the first bot that `is_it` picks, marked for attention, and the bot's place in it.
    pub fn find(&mut self, is_it: impl Fn(&Bot) -> bool) -> Option<(&mut Service, usize)> {
        self.services.iter_mut().find_map(|service| {
            let index = service.bots.iter().position(&is_it)?;
            Some((service.touch(), index))
        })
    }

    pub fn bot_mut(&mut self, is_it: impl Fn(&Bot) -> bool) -> Option<&mut Bot> {
        self.find(is_it).map(|(service, index)| &mut service.bots[index])
    }

    pub fn census(&self, since: Time, now: Time) -> Census {
        let mut census = Census { failing: 0, probed: 0, witnesses_due: None };
        let mut unheard = Vec::new();
        for service in &self.services {
            let failing = service.jurors(now).any(|bot| bot.failing_since().is_some());
            let probed = service.jurors(now).any(|bot| bot.past.was_judged_since(since));
            census.probed += usize::from(probed);
            census.failing += usize::from(probed && failing);
            let due = service.jurors(now).filter(|_| !failing).find_map(|bot| {
                let sent = bot.open.as_ref().map(|probe| (probe.sent_at, probe.purpose));
                let (at, purpose) = sent.or(bot.plan.extra)?;
                (purpose != Purpose::Verify && at <= now && !probed)
                    .then_some(at + bot.settings.timeout)
            });
            unheard.extend(due);
        }
        let at_worst = Census {
            failing: census.failing + unheard.len(),
            probed: census.probed + unheard.len(),
            witnesses_due: None,
        };
        census.witnesses_due = unheard.into_iter().max().filter(|_| at_worst.is_widespread());
        census
    }

    /// With long gaps between probes, one bot would be confirmed before its neighbours were asked.
    /// Those that have answered since the miss at `since` have already testified.
    pub fn call_witnesses(&mut self, suspect: &ServiceName, since: Time, now: Time) {
        let mut testified = 0;
        let mut free = Vec::new();
        for service in self.services.iter().filter(|it| it.name() != suspect && !it.is_failing()) {
            if service
                .jurors(now)
                .any(|bot| bot.answer.is_some_and(|answer| answer.sent_at >= since))
            {
                testified += 1;
            } else if service.memory.restart.is_none()
                && !service.work().is_some_and(|(_, work)| work.takes_it_all)
            {
                let busy = service.bots.iter().any(|bot| {
                    bot.open.is_some() || bot.plan.extra.is_some_and(|(at, _)| at <= now)
                });
                let witness = service.jurors(now).find(|bot| !bot.settings.passive && !busy);
                free.extend(witness.map(|bot| (bot.plan.last_turn, bot.name().clone())));
            }
        }
        free.sort_unstable();
        for (_, name) in free.into_iter().take(WITNESSES.saturating_sub(testified)) {
            self.probe_now(&name, Purpose::Witness, now);
        }
    }

    pub fn probe_now(&mut self, name: &BotName, purpose: Purpose, now: Time) {
        if let Some(bot) = self.bot_mut(|bot| bot.name() == name && bot.open.is_none()) {
            bot.plan.add(now, purpose);
        }
    }

    pub fn quota_is_back(&mut self, since: Time, now: Time) {
        for service in &mut self.services {
            for index in 0..service.bots.len() {
                if service.bots[index].sibling_served(since, now) {
                    service.touch();
                }
            }
        }
    }

    pub fn trial(&self) -> Option<&Service> {
        self.services.iter().find(|service| service.trigger() == Some(Trigger::Trial))
    }

    fn failing_bots(&self, now: Time) -> Vec<&BotName> {
        let jurors = self.services.iter().flat_map(|service| service.jurors(now));
        jurors.filter(|bot| bot.failing_since().is_some()).map(Bot::name).collect()
    }

    /// The fleet guard has objected for the first time.
    pub fn begin_hold(&mut self, census: &Census, cx: &mut Context) {
        *self.hold = Some(Hold { until: cx.now + self.first_hold, length: self.first_hold });
        let bots = self.failing_bots(cx.now);
        let text = format!(
            "{} stopped answering together, so the cause is probably outside them: a model \
             provider, or their network. In {} one service is restarted as a trial, and the rest \
             only if that helps.",
            list(&bots, 8),
            span(self.first_hold),
        );
        cx.alert(Alert::new(AlertKind::Fleet, census.to_string(), text).about(bots));
    }

    /// No trial has helped, so a longer hold begins. `why` is a sentence.
    pub fn hold_longer(&mut self, why: &str, cx: &mut Context) {
        let before = self.hold.map_or(self.first_hold, |hold| hold.length);
        let length = before.saturating_mul(2).clamp(SHORTEST_HOLD, HOUR.max(self.first_hold));
        let until = cx.now + length;
        *self.hold = Some(Hold { until, length });
        self.replan_held(
            &format!("{why} The cause is probably outside the fleet."),
            Some(until),
            cx.now,
        );

        let bots = self.failing_bots(cx.now);
        let title = format!("{} are down together", count(bots.len(), "bot"));
        let text = format!("{why} Failing: {}.", list(&bots, 8));
        let alert = Alert::new(AlertKind::Fleet, title, text).needing(
            format!("tries one restart again in {}, then less often.", span(length)),
            Step::Elsewhere
                .told("Look at what they share: a model provider, a login, or their network."),
        );
        cx.page(Trouble::Fleet, alert.about(bots).page(""));
    }

    /// A trial restart has its verdict.
    pub fn judge_trial(&mut self, trial: &RestartRecord, cx: &mut Context) {
        if trial.result == Verdict::Helped {
            return self.waive(cx);
        }
        self.review_hold(cx);
        let Some(service) = self.services.iter().find(|it| *it.name() == trial.service) else {
            return;
        };
        let outcome = match trial.result {
            // A person has cut in, so this trial tells nothing.
            _ if service.is_restarting() => return,
            // The others are back, so the trouble is this service's own.
            Verdict::DidNotHelp if self.hold.is_none() => {
                return service.page_verdict(trial, cx);
            }
            _ if self.hold.is_none() => return,
            Verdict::DidNotHelp => "did not help",
            Verdict::Failed => "failed",
            _ => "could not be verified",
        };
        self.hold_longer(&format!("A trial restart of {} {outcome}.", service.label()), cx);
    }

    /// The trial helped, so each of the others is restarted once it has missed a newer probe.
    fn waive(&mut self, cx: &mut Context) {
        self.end_hold(cx);
        for service in self.services.iter_mut().filter(|service| service.is_failing()) {
            service.touch().memory.waived_at = Some(cx.now);
        }
        self.replan_held(WAIVED, None, cx.now);
    }

    /// Tells the held bots of a new deadline, or without one, asks each for a new miss now.
    fn replan_held(&mut self, reason: &str, until: Option<Time>, now: Time) {
        for service in &mut self.services {
            for bot in &mut service.touch().bots {
                if let Some(incident) =
                    bot.incident_mut().filter(|it| it.is_held_by(GuardName::Fleet))
                {
                    incident.hold(GuardName::Fleet, reason, until);
                    bot.plan.extra.take_if(|(_, purpose)| *purpose == Purpose::Deadline);
                    match until {
                        Some(until) => bot.await_deadline(until),
                        None => bot.await_new_miss(now),
                    }
                }
            }
        }
    }

    /// Ends the hold once it holds nobody, or too few are failing for it to.
    pub fn review_hold(&mut self, cx: &mut Context) {
        if self.hold.is_none() {
            return;
        }
        let failing = self
            .services
            .iter()
            .filter(|it| it.jurors(cx.now).any(|bot| bot.failing_since().is_some()));
        let incidents = || self.bots().filter_map(|(_, bot)| bot.incident());
        let in_play =
            incidents().any(|it| it.is_held_by(GuardName::Fleet) || it.record.phase != Phase::Held);
        if failing.count() < MANY || !in_play {
            self.end_hold(cx);
            self.replan_held(
                "The others are back. It is restarted if it misses once more.",
                None,
                cx.now,
            );
        }
    }

    fn end_hold(&mut self, cx: &mut Context) {
        *self.hold = None;
        cx.settle(&Trouble::Fleet);
    }

    /// Whether a recycle is under way. They go one by one, so a broken start takes down one service.
    pub fn is_recycling(&self) -> bool {
        self.services.iter().any(|service| service.trigger().is_some_and(Trigger::is_recycle))
    }

    /// When `service` may expect its turn, if the last automatic restart is too recent for one now.
    pub fn turn(&self, service: &Service, now: Time) -> Option<Time> {
        let last = self.services.iter().filter_map(|service| service.memory.budget.last()).max()?;
        let since = service.queued_since.unwrap_or(now);
        let ahead = self.services.iter().filter(|it| {
            it.name() != service.name() && it.queued_since.is_some_and(|at| at <= since)
        });
        let places = u32::try_from(ahead.count() + 1).unwrap_or(u32::MAX);
        (now < last + self.spacing).then(|| last + self.spacing.saturating_mul(places))
    }

    /// Drops the evidence against each bot for which `gap` is more than a blink.
    pub fn interrupt(&mut self, gap: Duration, reason: &str, cx: &mut Context) {
        let now = cx.now;
        let affected =
            self.bots().map(|(_, bot)| &*bot.settings).filter(|bot| gap > bot.tolerance());
        let mut delays = stagger(&affected.collect::<Vec<_>>()).into_iter();
        for service in &mut self.services {
            let mut interrupted = false;
            for bot in service.bots.iter_mut().filter(|bot| gap > bot.settings.tolerance()) {
                // The bots may have been cut off too, and need a moment to come back.
                let at = now + bot.settings.retry + delays.next().unwrap_or_default();
                bot.page_if_stranded(cx);
                bot.interrupt(reason, cx.draws_conclusions().then_some(at));
                interrupted = true;
            }
            if interrupted {
                service.touch().queued_since = None;
                service.memory.restart.iter_mut().for_each(|restart| restart.look_again(now));
            }
        }
    }

    pub fn shift(&mut self, jump: Jump, now: Time) {
        jump.carry(self.hold.iter_mut().map(|hold| &mut hold.until));
        self.services.iter_mut().for_each(|service| service.touch().shift(jump, now));
    }
}
