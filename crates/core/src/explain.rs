//! `why`: the evidence, each guard's answer, and what happens next.

use super::bot::Bot;
use super::guard::{Answer, Case};
use super::insight::Insight;
use super::words::count;
use super::{DAY, GuardAnswer, Time, Why, span};

impl Case<'_> {
    pub(crate) fn why(&self) -> Why {
        let guards = self.answers(|_| true).map(|(guard, answer)| match answer {
            Answer::Clear(reason) => GuardAnswer { guard, objects: false, reason, until: None },
            Answer::Objects(it) => {
                let reason =
                    it.keys.iter().fold(it.reason, |reason, keys| format!("{reason} {keys}"));
                GuardAnswer { guard, objects: true, reason, until: it.until }
            }
        });
        let (next, next_at) = self.next();
        Why {
            status: self.status(),
            probes: self.bot.past.iter().map(|past| past.record.clone()).collect(),
            facts: self.facts(),
            inside: self.inside(),
            guards: guards.collect(),
            next,
            next_at,
        }
    }

    fn facts(&self) -> Vec<String> {
        let (bot, service, now) = (self.bot, self.service, self.now);
        let ago = |time: Time| span(now.since(time));
        let waiting =
            bot.traffic.unanswered().filter(|mention| now.since(mention.at) < DAY).count();
        let starts = service.memory.starts.others_within(DAY, now).len();
        let recycle = service.worn(now).map(|(_, worn)| {
            let waits = service.recycling.waits_for().unwrap_or_default();
            format!("{worn} It is recycled at its next idle moment. {waits}").trim_end().to_owned()
        });
        let facts = [
            bot.answer.map(|answer| format!("Its last right answer came {} ago.", ago(answer.at))),
            bot.traffic.last_output.map(|at| format!("Its last real output was {} ago.", ago(at))),
            (waiting > 0).then(|| format!("It has left {} unanswered.", count(waiting, "mention"))),
            (starts > 0)
                .then(|| format!("Others started it {} in the last day.", count(starts, "time"))),
            service.memory.ageing.describe(service.policy()),
            recycle,
            (service.memory.budget.is_fresh_due() && !service.settings.fresh).then(|| {
                "A restart did not help. If it reloads the conversation that hung, `fresh` can put that aside.".to_owned()
            }),
        ];
        facts.into_iter().flatten().chain(self.ladder_facts()).collect()
    }

    fn inside(&self) -> Vec<String> {
        let (service, evidence) = (self.service, &self.service.supervision.evidence);
        let source = evidence.records().map(|records| records.source);
        let doing = match service.insight(self.bot) {
            Insight::Unknown if source.is_none() && evidence.life.is_some() => {
                Some("Its process runs. That alone does not show whether it is idle.".to_owned())
            }
            Insight::Unknown => None,
            insight => Some(format!("It is {insight}.")),
        };
        let report = evidence.report.as_ref().map(|(it, _)| format!("Its report says: {it}"));
        let facts = [
            doing,
            source.map(|source| format!("The canary reads the records of {source}.")),
            report.or(service.settings.reports.then(|| "It has no valid report.".to_owned())),
            evidence.context().map(|context| format!("Its context is {context}.")),
            service
                .supervision
                .memory()
                .map(|memory| format!("{} uses {memory}.", service.label())),
        ];
        facts.into_iter().flatten().collect()
    }

    /// What will happen next, and when.
    fn next(&self) -> (String, Option<Time>) {
        let (bot, service) = (self.bot, self.service);
        let probe_at = self.next_probe().map(|(at, _)| at);
        let held = bot.incident().map(|it| &it.record).filter(|_| bot.is_confirmed());
        if self.cx.link.loss().is_some() {
            let text = "Nothing is judged until the canary has Discord back. Then it is probed.";
            return (text.to_owned(), None);
        }
        if let Some(restart) = &service.memory.restart {
            let end = restart.grace_ends(service.policy().grace);
            return ("It is probed until it answers, or its grace ends.".to_owned(), end);
        }
        if let Some(attempt) = bot.rescue_attempt() {
            let text = format!("It is probed. If it still misses, {}.", self.next_step());
            return (text, attempt.due.map(|due| due + bot.settings.timeout));
        }
        if let Some((guard, until)) = held.and_then(|it| Some((it.guard?, it.until))) {
            let text = match until {
                Some(_) => format!(
                    "The {guard} guard's wait ends. If it misses then, and no other guard \
                     objects, {}.",
                    self.next_step()
                ),
                None => format!(
                    "It is probed on schedule, and not restarted while the {guard} guard objects."
                ),
            };
            return (text, until.or(probe_at));
        }
        let (step, at) = match &bot.open {
            Some(probe) => {
                let since = probe.posted().map_or(self.now, |(_, since)| since);
                ("The open probe runs out of time.", Some(since + bot.settings.timeout))
            }
            None if bot.settings.passive => {
                ("The next mention by a person whom it knows is judged.", None)
            }
            None => ("It is probed.", probe_at),
        };
        (format!("{step} {}", outlook(bot)), at)
    }
}

fn outlook(bot: &Bot) -> String {
    let left = bot.settings.failures.saturating_sub(bot.run.length()).max(1);
    format!("After {} in a row from now, the guards are asked.", count(left as usize, "miss"))
}
