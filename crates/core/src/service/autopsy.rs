//! Takes an incident's post-mortem, and names the cause that it points to.

use std::time::Duration;

use super::Service;
use super::decay::WARM_UP;
use crate::bot::Bot;
use crate::incident::Incident;
use crate::insight::Insight;
use crate::words::list;
use crate::{Cause, DAY, ErrorClass, PostMortem, ProcessState, Time, millis, span};

/// A context that is this many percent full is a suspect.
const NEARLY_FULL: u64 = 90;
/// How systemd's and Kubernetes' exits tell of a kill for lack of memory.
const OUT_OF_MEMORY: [&str; 2] = ["out of memory", "OOMKilled"];

impl Service {
    /// Each look replaces the last, until something has been done that changes the evidence.
    /// `is_widespread`: much of the fleet fails with it.
    pub fn take_post_mortem(&mut self, index: usize, is_widespread: bool, now: Time) {
        let bot = &self.bots[index];
        let Some(incident) = bot.incident() else { return };
        let record = &incident.record;
        let is_treated = !record.cures.is_empty() || !record.restarts.is_empty();
        let has_started = self.memory.starts.latest() > Some(incident.began());
        if is_treated || has_started && record.post_mortem.is_some() {
            return;
        }
        let mut found = self.findings(bot, incident, now);
        let keeps_dying = self.view(bot).keeps_dying();
        let case =
            Findings { found: &found, bot, insight: self.insight(bot), is_widespread, keeps_dying };
        (found.likely_cause, found.is_guess) = match case.proven(incident, self) {
            Some(cause) => (cause, false),
            None => (case.guess(incident.record.cause), true),
        };
        let age = found.uptime_ms.map(Duration::from_millis);
        let nth = match age.map_or(0, |age| self.memory.ageing.deaths_near(age)) {
            0 => "",
            1 => " This is the second time near that age.",
            2 => " This is the third time near that age.",
            _ => " It has failed near that age again and again.",
        };
        // Only a cause that names the age can be one of age.
        if age.is_some_and(|age| found.likely_cause.contains(&span(age))) {
            found.likely_cause += nth;
        }
        if let Some(incident) = self.bots[index].incident_mut() {
            incident.record.post_mortem = Some(Box::new(found));
        }
    }

    fn findings(&self, bot: &Bot, incident: &Incident, now: Time) -> PostMortem {
        let (supervision, starts) = (&self.supervision, &self.memory.starts);
        let insight = self.insight(bot);
        // The run that failed may have been replaced by its supervisor already.
        let lived_until = bot.answer.map_or(incident.began(), |answer| answer.at);
        let crash = starts.others_within(DAY, now).iter().find(|start| start.at > lived_until);
        let ended = supervision.process().filter(|it| it.state != ProcessState::Running);
        let exit =
            crash.and_then(|it| it.previous_exit.clone()).or_else(|| ended?.last_exit.clone());
        let started = starts.latest().filter(|start| *start <= incident.began());
        let uptime_ms = match crash {
            Some(crash) => crash.previous_run_ms,
            None => started.map(|start| millis(incident.began().since(start))),
        };
        let climb = supervision.memory_trend.climb(self.gap().saturating_mul(WARM_UP));
        let (siblings_well, siblings_failing) = self.siblings(bot, now);
        let said = ErrorClass::from_word(incident.record.cause.word());
        PostMortem {
            taken_at: now,
            uptime_ms,
            memory_bytes: supervision.memory().filter(|_| crash.is_none()),
            memory_growth_per_hour: climb.map(|climb| climb.per_hour()),
            context: supervision.evidence.context().filter(|_| crash.is_none()),
            doing: insight.doing(),
            tool: self.last_tool(bot),
            class: insight.class().or(said),
            out_of_memory: exit.iter().any(|exit| OUT_OF_MEMORY.iter().any(|it| exit.contains(it))),
            exit,
            siblings_well,
            siblings_failing,
            ..PostMortem::default()
        }
    }

    fn last_tool(&self, bot: &Bot) -> Option<String> {
        let turns = self.view(bot).tasks().filter(|it| it.turn.tool.is_some());
        turns.max_by_key(|it| it.began)?.turn.tool.clone()
    }
}

struct Findings<'a> {
    found: &'a PostMortem,
    bot: &'a Bot,
    insight: Insight,
    is_widespread: bool,
    keeps_dying: bool,
}

impl Findings<'_> {
    /// ` after 21 h`, if its age is known.
    fn after(&self) -> String {
        let age = self.found.uptime_ms.map(Duration::from_millis);
        age.map(|age| format!(" after {}", span(age))).unwrap_or_default()
    }

    /// What the supervisor, the agent or its replies have said outright.
    fn proven(&self, incident: &Incident, service: &Service) -> Option<String> {
        let (found, after) = (self.found, self.after());
        Some(match (&self.insight, &found.exit, found.class) {
            _ if found.out_of_memory => format!("It was killed for lack of memory{after}."),
            _ if service.supervision.state() == Some(ProcessState::Stopped) => {
                "Its service was stopped.".to_owned()
            }
            (_, Some(exit), _) => format!("Its process ended{after}: {exit}."),
            (Insight::Dead(_), ..) => format!("It was {}{after}.", self.insight),
            (Insight::Waiting, ..) => "It was waiting for a person.".to_owned(),
            (Insight::Offline, ..) => "Its account had lost Discord.".to_owned(),
            (.., Some(ErrorClass::Context)) => format!("Its context was full{after}."),
            (.., Some(ErrorClass::Quota)) => "It was out of quota.".to_owned(),
            (.., Some(ErrorClass::Auth)) => "Its login was not accepted.".to_owned(),
            (.., Some(ErrorClass::Stuck)) => format!("It said that it could take no work{after}."),
            _ if incident.served.is_some() => "It answered people, but not the canary.".to_owned(),
            _ => return None,
        })
    }

    /// The first suspect that the findings point to.
    fn guess(&self, cause: Cause) -> String {
        let (found, after) = (self.found, self.after());
        let tool = found.tool.as_ref().map(|tool| format!(" in {tool}")).unwrap_or_default();
        let full = found.context.filter(|it| it.percent() >= Some(NEARLY_FULL));
        let leak = found.memory_bytes.zip(found.memory_growth_per_hour);
        let (well, failing) = (list(&found.siblings_well, 3), list(&found.siblings_failing, 3));
        let wear = full.map(|context| format!("Its context was {context}{after}.")).or_else(|| {
            let (memory, growth) = leak?;
            Some(format!("Its memory had climbed to {memory}{after}, lately by {growth} an hour."))
        });
        match (cause, &self.insight) {
            _ if !self.bot.is_proven() => "It ignores other bots, as most do.".to_owned(),
            _ if self.is_widespread => {
                "Other services failed with it, which points to a provider or the network."
                    .to_owned()
            }
            (Cause::Other, _) => {
                "It answered with an error, so its provider may be down.".to_owned()
            }
            (Cause::Wrong, _) => "It spoke, but did not do what the probe asks.".to_owned(),
            (_, Insight::Working(_)) => format!("It was deep in a task{tool}."),
            (Cause::Deaf, Insight::Unknown) if self.keeps_dying => {
                "The processes that ran while it answered have ended, and none has come back to \
                 stay. That looks like a crash loop inside a wrapper script."
                    .to_owned()
            }
            _ if wear.is_some() => wear.unwrap_or_default(),
            _ if well.is_empty() && !failing.is_empty() => {
                format!("Its whole service hung{after}: {failing} missed too.")
            }
            (_, Insight::Hung { .. } | Insight::Stalled { .. } | Insight::Lapsed(_)) => {
                format!("A turn hung{tool}{after}.")
            }
            (Cause::Deaf, _) if !well.is_empty() => {
                format!("Its own link to Discord was lost: {well}, in the same service, was well.")
            }
            (Cause::Deaf, Insight::Idle) => {
                format!("Its link to Discord was lost{after}: it was idle, and heard nothing.")
            }
            (Cause::Deaf, _) => format!("It hung, or lost its link to Discord{after}."),
            _ => format!("It heard the probes, so its turn hung{after}, or is very long."),
        }
    }
}
