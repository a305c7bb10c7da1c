//! `why`: the evidence, each guard's answer, and what happens next.

use super::{GuardAnswer, Why};
use crate::base::words::count;
use crate::base::{DAY, Instant, span};
use crate::bot::Incident;
use crate::canary::Loss;
use crate::edge::{IncidentRecord, PingState};
use crate::inside::AgentState;
use crate::rescue::{Answer, Case, Objection};
use crate::service::Wait;

impl Case<'_> {
    pub(crate) fn why(&self) -> Why {
        let time_of = |instant| self.clock.time_of(instant);
        let guards = self.answers(|_| true).map(|(guard, answer)| match answer {
            Answer::Clear(reason) => GuardAnswer { guard, objects: false, reason, until: None },
            Answer::Objects(Objection { wait: Wait { reason, until }, keys, .. }) => {
                let reason = keys.map_or(reason.clone(), |keys| format!("{reason} {keys}"));
                GuardAnswer { guard, objects: true, reason, until: until.map(time_of) }
            }
        });
        let (next, next_at) = self.next();
        Why {
            status: self.status(),
            advice: match self.bot.incident() {
                Some(incident) => incident.record.advice.clone(),
                // A page about its work says nothing of the probes that it has begun to miss.
                None if self.bot.is_failing() => None,
                None => self.canary.pages().advice_for(self.bot.name()),
            },
            probes: self.bot.past().iter().map(|past| past.record.clone()).collect(),
            facts: self.facts(),
            inside: [self.inside(), self.config_facts()].concat(),
            guards: guards.collect(),
            next,
            next_at: next_at.map(time_of),
        }
    }

    fn facts(&self) -> Vec<String> {
        let (bot, service, stored, now) = (self.bot, self.service, self.service.stored(), self.now);
        let ago = |time: Instant| span(now.since(time));
        let waiting =
            bot.traffic().unanswered().filter(|mention| now.since(mention.at) < DAY).count();
        let starts = stored.starts.others_within(DAY, now).len();
        let recycle = service.worn(now).map(|(_, worn)| {
            let waits = service.recycle_waits_for().unwrap_or_default();
            format!("{worn} It is recycled at its next idle moment. {waits}").trim_end().to_owned()
        });
        let fresh = "A restart did not help. If it reloads the conversation that hung, `fresh` can \
                     put that aside.";
        let facts = [
            bot.answer()
                .map(|answer| format!("Its last right answer came {} ago.", ago(answer.at))),
            self.ping_fact(),
            bot.traffic()
                .last_output()
                .map(|at| format!("Its last real output was {} ago.", ago(at))),
            (waiting > 0).then(|| format!("It has left {} unanswered.", count(waiting, "mention"))),
            (starts > 0)
                .then(|| format!("Others started it {} in the last day.", count(starts, "time"))),
            stored.ageing.describe(service.policy()),
            recycle,
            (stored.budget.is_fresh_due() && !service.settings().fresh).then(|| fresh.to_owned()),
        ];
        facts.into_iter().flatten().chain(self.ladder_facts()).collect()
    }

    fn ping_fact(&self) -> Option<String> {
        let pings = self.bot.pings();
        let heard = pings.heard_at().map(|at| span(self.now.since(at)));
        let heard = heard.map(|ago| format!(" It last heard {ago} ago.")).unwrap_or_default();
        let fact = match (self.bot.ping_state(), pings.missed()) {
            (PingState::Off, _) => return None,
            (PingState::Works, Some(missed)) => {
                format!("It has missed {} in a row.", count(missed as usize, "ping"))
            }
            (PingState::Works, None) => "It has a ping, which tests only whether it hears.".into(),
            (PingState::Untried | PingState::Unanswered, _) => "It has not answered a ping.".into(),
            (PingState::Unreliable, _) => {
                "Its pings count for nothing, since they failed while probes passed.".into()
            }
            (PingState::Blocked, _) => {
                format!("It cannot be pinged: {}.", pings.obstacle().unwrap_or_default())
            }
        };
        Some(fact + &heard)
    }

    fn inside(&self) -> Vec<String> {
        let (service, evidence) = (self.service, &self.service.supervision().evidence);
        let source = evidence.records().map(|records| &records.source);
        let doing = match service.agent_state(self.bot) {
            AgentState::Unknown if source.is_none() && evidence.shows_processes() => {
                Some("Its process runs. That alone does not show whether it is idle.".to_owned())
            }
            AgentState::Unknown => None,
            state => Some(format!("It is {state}.")),
        };
        let report = evidence.report().map(|report| format!("Its report says: {report}"));
        let facts = [
            doing,
            source.map(|source| format!("The canary reads the records of {source}.")),
            report.or(service.settings().reports.then(|| "It has no valid report.".to_owned())),
            evidence.context().map(|context| format!("Its context is {context}.")),
            service
                .supervision()
                .memory()
                .map(|memory| format!("{} uses {memory}.", service.label())),
            evidence.scheduler().filter(|(it, _)| !it.jobs.is_empty()).map(|(scheduler, _)| {
                format!("The canary watches its {}.", count(scheduler.jobs.len(), "scheduled job"))
            }),
        ];
        let overdue = self.status().overdue.into_iter().map(|it| it.sentence(self.clock.wall()));
        facts.into_iter().flatten().chain(overdue).collect()
    }

    /// What will happen next, and when.
    fn next(&self) -> (String, Option<Instant>) {
        let (bot, timeout) = (self.bot, self.bot.settings().timeout);
        if let Some(Loss { link, .. }) = self.canary.loss(bot.settings()) {
            return (
                format!("Nothing is judged until the canary has {link} back. Then it is probed."),
                None,
            );
        }
        if let Some(restart) = self.service.latest_restart() {
            let end = restart.grace_ends(self.service.policy().grace);
            return ("It is probed until it answers, or its grace ends.".to_owned(), end);
        }
        if let Some(attempt) = bot.rescue_attempt() {
            let text = format!("It is probed. If it still misses, {}.", self.next_step());
            return (text, attempt.due.map(|due| due + timeout));
        }
        if let Some(Incident { record: IncidentRecord { guard: Some(guard), until, .. }, .. }) =
            bot.incident()
            && bot.is_confirmed()
        {
            let Some(until) = until else {
                let text = format!(
                    "It is probed on schedule, and not restarted while the {guard} guard objects."
                );
                return (text, self.next_probe());
            };
            let text = format!(
                "The {guard} guard's wait ends. If it misses then, and no other guard objects, {}.",
                self.next_step()
            );
            return (text, Some(self.clock.instant_of(*until)));
        }
        let (step, at) = match bot.open() {
            Some(probe) => (
                "The open probe runs out of time.",
                Some(probe.waiting_since().unwrap_or(self.now) + timeout),
            ),
            None if bot.settings().passive => {
                ("The next mention by a person whom it knows is judged.", None)
            }
            None => ("It is probed.", self.next_probe()),
        };
        let left = match bot.pings().missed() {
            Some(_) => 1,
            None => bot.settings().failures.saturating_sub(bot.misses().length()).max(1),
        };
        (
            format!(
                "{step} The canary decides what to do after at most {} from now.",
                count(left as usize, "miss")
            ),
            at,
        )
    }
}
