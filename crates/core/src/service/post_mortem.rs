//! Takes an incident's post-mortem, and names the cause that it points to.

use std::time::Duration;

use super::Service;
use crate::base::words::list;
use crate::base::{Clock, DAY, millis, span};
use crate::bot::{Bot, Incident};
use crate::edge::{Cause, ErrorClass, PostMortem, ProcessState};
use crate::inside::AgentState;

/// A context that is this many percent full is a suspect.
const NEARLY_FULL: u64 = 90;
/// How systemd's and Kubernetes' exits tell of a kill for lack of memory.
const OUT_OF_MEMORY: [&str; 2] = ["out of memory", "OOMKilled"];

impl Service {
    /// Each look replaces the last, until something has been done that changes the evidence.
    /// `is_widespread`: much of the fleet fails with it.
    pub fn take_post_mortem(&mut self, index: usize, is_widespread: bool, clock: Clock) {
        let bot = &self.bots[index];
        let Some(incident @ Incident { record, .. }) = bot.incident() else { return };
        let is_treated = !record.cures.is_empty() || !record.restarts.is_empty();
        let has_started = self.stored.starts.latest() > Some(incident.began);
        if is_treated || has_started && record.post_mortem.is_some() {
            return;
        }
        let mut found = self.findings(bot, incident, clock);
        let suspects = Suspects { found: &found, service: self, bot, incident, is_widespread };
        let proven = suspects.proven();
        let is_guess = proven.is_none();
        found.likely_cause = proven.unwrap_or_else(|| suspects.guess());
        found.is_guess = is_guess;
        self.bots[index].note_post_mortem(found);
    }

    fn findings(&self, bot: &Bot, incident: &Incident, clock: Clock) -> PostMortem {
        let (supervision, starts, state) =
            (&self.supervision, &self.stored.starts, self.agent_state(bot));
        // The run that failed may have been replaced by its supervisor already.
        let lived_until = bot.answer().map_or(incident.began, |answer| answer.at);
        let crash =
            starts.others_within(DAY, clock.now).iter().find(|start| start.at > lived_until);
        let ended = supervision.process().filter(|it| it.state != ProcessState::Running);
        let exit =
            crash.and_then(|it| it.previous_exit.clone()).or_else(|| ended?.last_exit.clone());
        let started = starts.latest().filter(|start| *start <= incident.began);
        let (uptime_ms, memory_bytes, context) = match crash {
            Some(crash) => (crash.previous_run_ms, None, None),
            None => {
                let uptime = started.map(|start| millis(incident.began.since(start)));
                (uptime, supervision.memory(), supervision.evidence.context())
            }
        };
        let (siblings_well, siblings_failing) = self.siblings(bot, clock.now);
        let in_a_tool = self.view(bot).tasks().filter(|it| it.turn.tool.is_some());
        PostMortem {
            taken_at: clock.wall(),
            uptime_ms,
            memory_bytes,
            memory_growth_per_hour: self.memory_climb().map(|climb| climb.per_hour()),
            context,
            doing: state.doing(),
            tool: in_a_tool.max_by_key(|it| it.began).and_then(|it| it.turn.tool.clone()),
            class: state.class().or(ErrorClass::from_word(incident.record.cause.word())),
            out_of_memory: exit
                .as_ref()
                .is_some_and(|exit| OUT_OF_MEMORY.iter().any(|it| exit.contains(it))),
            exit,
            siblings_well,
            siblings_failing,
            ..PostMortem::default()
        }
    }
}

struct Suspects<'a> {
    found: &'a PostMortem,
    service: &'a Service,
    bot: &'a Bot,
    incident: &'a Incident,
    is_widespread: bool,
}

impl Suspects<'_> {
    /// A sentence with the age of the run between its parts, if that is known. Only a cause that
    /// names the age can be one of age, so it also tells of earlier deaths near it.
    fn aged(&self, start: &str, end: &str) -> String {
        let Some(age) = self.found.uptime_ms.map(Duration::from_millis) else {
            return format!("{start}{end}.");
        };
        let nth = match self.service.stored.ageing.deaths_near(age) {
            0 => "",
            1 => " This is the second time near that age.",
            2 => " This is the third time near that age.",
            _ => " It has failed near that age again and again.",
        };
        format!("{start} after {}{end}.{nth}", span(age))
    }

    /// What the supervisor, the agent or its replies have said outright.
    fn proven(&self) -> Option<String> {
        let found = self.found;
        Some(match (self.service.agent_state(self.bot), &found.exit, found.class) {
            _ if found.out_of_memory => self.aged("It was killed for lack of memory", ""),
            _ if self.service.supervision.state() == Some(ProcessState::Stopped) => {
                "Its service was stopped.".to_owned()
            }
            (_, Some(exit), _) => self.aged("Its process ended", &format!(": {exit}")),
            (dead @ AgentState::Dead(_), ..) => self.aged(&format!("It was {dead}"), ""),
            (AgentState::Waiting, ..) => "It was waiting for a person.".to_owned(),
            (AgentState::Offline(link), ..) => format!("Its account had lost {link}."),
            (.., Some(ErrorClass::Context)) => self.aged("Its context was full", ""),
            (.., Some(ErrorClass::Quota)) => "It was out of quota.".to_owned(),
            (.., Some(ErrorClass::Auth)) => "Its login was not accepted.".to_owned(),
            (.., Some(ErrorClass::Stuck)) => self.aged("It said that it could take no work", ""),
            _ if self.incident.served.is_some() => {
                "It answered people, but not the canary.".to_owned()
            }
            _ => return None,
        })
    }

    /// The first suspect that the findings point to.
    fn guess(&self) -> String {
        use AgentState::{Hung, Idle, Lapsed, Stalled, Unknown, Working};
        let (found, link) = (self.found, &self.bot.settings().link.name);
        let tool = found.tool.as_ref().map(|tool| format!(" in {tool}")).unwrap_or_default();
        let full = found.context.filter(|it| it.percent() >= Some(NEARLY_FULL));
        let leak = found.memory_bytes.zip(found.memory_growth_per_hour);
        let (well, failing) = (list(&found.siblings_well, 3), list(&found.siblings_failing, 3));
        match (self.incident.record.cause, self.service.agent_state(self.bot)) {
            _ if !self.bot.is_proven() => "It ignores other bots, as most do.".to_owned(),
            _ if self.is_widespread => {
                "Other services failed with it, which points to a provider or the network."
                    .to_owned()
            }
            (Cause::Other, _) => {
                "It answered with an error, so its provider may be down.".to_owned()
            }
            (Cause::Wrong, _) => "It spoke, but did not do what the probe asks.".to_owned(),
            (_, Working(_)) => format!("It was deep in a task{tool}."),
            (Cause::Deaf, Unknown) if self.service.view(self.bot).keeps_dying() => {
                "The processes that ran while it answered have ended, and none has come back to \
                 stay. That looks like a crash loop inside a wrapper script."
                    .to_owned()
            }
            _ if let Some(context) = full => self.aged(&format!("Its context was {context}"), ""),
            _ if let Some((memory, growth)) = leak => self.aged(
                &format!("Its memory had climbed to {memory}"),
                &format!(", lately by {growth} an hour"),
            ),
            _ if well.is_empty() && !failing.is_empty() => {
                self.aged("Its whole service hung", &format!(": {failing} missed too"))
            }
            (_, Hung { .. } | Stalled { .. } | Lapsed(_)) => {
                self.aged(&format!("A turn hung{tool}"), "")
            }
            (Cause::Deaf, _) if !well.is_empty() => {
                format!("Its own link to {link} was lost: {well}, in the same service, was well.")
            }
            (Cause::Deaf, Idle) => self
                .aged(&format!("Its link to {link} was lost"), ": it was idle, and heard nothing"),
            (Cause::Deaf, _) => self.aged(&format!("It hung, or lost its link to {link}"), ""),
            _ => self.aged("It heard the probes, so its turn hung", ", or is very long"),
        }
    }
}
