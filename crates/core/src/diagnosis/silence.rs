//! A bot that misses without a word, and of which nothing says why. The first suspect that the
//! findings point to is named, and marked as a guess.

use super::Examination;
use crate::base::words::list;
use crate::base::{LinkName, span};
use crate::edge::{Basis, Cause, Diagnosis, PingWay, PostMortem, Problem};
use crate::inside::AgentState::{Hung, Idle, Lapsed, Stalled, Unknown, Working};

/// A context that is this many percent full is a suspect.
const NEARLY_FULL: u64 = 90;

impl Examination<'_> {
    pub(super) fn guess(&self, seen: &PostMortem) -> Diagnosis {
        let last = self.bot.misses().latest().last();
        let is_canned = last.is_some_and(|miss| miss.is_canned());
        let problem = match self.state {
            _ if is_canned => Problem::Canned,
            Hung { .. } | Stalled { .. } | Lapsed(_) => Problem::HungTurn,
            _ if last.is_some_and(|miss| miss.cause == Cause::Silent) => Problem::Silent,
            _ => Problem::Deaf,
        };
        let (basis, headline, evidence) = self.suspect(problem, seen);
        let evidence = [evidence, self.wear(seen), self.age_of_run(seen)];
        let evidence = Vec::from_iter(evidence.into_iter().filter(|it| !it.is_empty())).join(" ");
        let quote =
            self.bot.last_miss().and_then(|it| it.record.detail.clone()).filter(|_| is_canned);
        Diagnosis { quote, ..Diagnosis::new(problem, basis, headline, evidence) }
    }

    fn suspect(&self, problem: Problem, seen: &PostMortem) -> (Basis, String, String) {
        let guess =
            |headline: &str, evidence: &str| (Basis::Guess, headline.into(), evidence.into());
        let link = &self.bot.settings().link.name;
        let lost = format!("it no longer hears {link}");
        let tool = seen.tool.as_ref().map(|tool| format!(" in {tool}")).unwrap_or_default();
        let (well, failing) = (list(&seen.siblings_well, 3), list(&seen.siblings_failing, 3));
        let stored = self.bot.stored();
        match (problem, &self.state) {
            _ if stored.is_reworded => guess("it ignores its probe's new text", ""),
            (Problem::Deaf, _) if !self.bot.is_proven() => {
                guess("it ignores other bots, as most do", "")
            }
            _ if self.bot.incident().is_some_and(|it| it.served.is_some()) => {
                (Basis::Reply, "it answers people, but not the canary".into(), String::new())
            }
            (Problem::Canned, _) => {
                (Basis::Reply, "it gives the same canned reply each time".into(), String::new())
            }
            _ if let Some(outage) = self.outage() => {
                guess(&outage, "Other services stopped answering together with it.")
            }
            (_, Working(_)) if !self.is_deaf_even_at_work() => {
                guess("it is deep in a task", &format!("It is at work{tool}."))
            }
            (Problem::Deaf, Unknown) if self.service.view(self.bot).keeps_dying() => guess(
                "it is in a crash loop inside a wrapper script",
                "The processes that ran while it answered have ended, and none has come back to stay.",
            ),
            (Problem::HungTurn, Hung { .. }) => {
                (Basis::Records, "a turn hangs".into(), self.hung_turn(&tool))
            }
            _ if well.is_empty() && !failing.is_empty() => guess(
                "its whole service hangs",
                &format!("{failing}, in the same service, missed too."),
            ),
            (Problem::HungTurn, _) => guess("a turn hangs", &self.hung_turn(&tool)),
            (Problem::Deaf, _)
                if !self.passes_pings()
                    && let Some((other, sentence)) = self.well_elsewhere(seen) =>
            {
                let headline = format!("it is deaf on {link}, and well on {other}");
                match self.bot.is_deaf() {
                    true => (Basis::Reply, headline, format!("{} {sentence}", self.missed_pings())),
                    false => {
                        (Basis::Guess, headline, format!("It gives no sign of life. {sentence}"))
                    }
                }
            }
            (Problem::Deaf, _) if self.bot.is_deaf() => (Basis::Reply, lost, self.missed_pings()),
            (Problem::Deaf, _) if self.passes_pings() => guess(
                "it hears, but no longer answers",
                "It answers pings, which need no model, and no probe.",
            ),
            (Problem::Deaf, _) if !well.is_empty() => guess(
                &lost,
                &format!("It gives no sign of life, while {well}, in the same service, is well."),
            ),
            (Problem::Deaf, Idle) if !self.bot.settings().link.tells.typing => guess(
                &format!("it drops what it hears, or no longer hears {link}"),
                &format!("It is idle, and {link} does not show whether it has seen a probe."),
            ),
            (Problem::Deaf, Idle) => guess(&lost, "It is idle, and its records show no probe."),
            (Problem::Deaf, _) => {
                guess(&format!("it hangs, or no longer hears {link}"), "It gives no sign of life.")
            }
            (_, Idle) => {
                guess("it drops what it hears", "It takes each probe, and is idle after it.")
            }
            _ => {
                guess("its turn hangs, or is very long", "It hears the probes, and never answers.")
            }
        }
    }

    /// What is down, if the fleet is held for a failure that this bot has a part in.
    fn outage(&self) -> Option<String> {
        let (link, since) = (&self.bot.settings().link.name, self.bot.failing_since());
        let since = since.unwrap_or(self.clock.now);
        let census = self.fleet.is_held().then(|| self.fleet.census(link, since, self.clock));
        Some(match census.filter(|it| !it.is_elsewhere())?.link {
            Some(link) => format!("{link}, or the way to it, is down"),
            None => "a provider or the network is down".to_owned(),
        })
    }

    /// If its service is well on another link and not on its own: that link, and a sentence on it.
    pub(super) fn well_elsewhere(&self, seen: &PostMortem) -> Option<(&LinkName, String)> {
        let well = self.service.bots().iter().filter(|it| seen.siblings_well.contains(it.name()));
        let links = Vec::from_iter(well.map(|it| &it.settings().link.name));
        let other = *links.first().filter(|_| !links.contains(&&self.bot.settings().link.name))?;
        let names = list(&seen.siblings_well, 3);
        Some((other, format!("Its service still works on {other}, as {names}.")))
    }

    fn missed_pings(&self) -> String {
        let pings = self.bot.pings();
        let since = pings.heard_at().map(|at| span(self.clock.now.since(at)));
        let since = since.map(|it| format!(" It had heard nothing for {it}.")).unwrap_or_default();
        format!("It missed its pings, which need no model, and a probe too.{since}")
    }

    /// A guard answers a ping in the middle of a turn, and so do an agent's records.
    fn is_deaf_even_at_work(&self) -> bool {
        let way = self.bot.settings().pings().map(|ping| &ping.way);
        self.bot.is_deaf() && matches!(way, Some(PingWay::Guard | PingWay::Recorded))
    }

    fn passes_pings(&self) -> bool {
        self.bot.failing_since().is_some_and(|since| self.bot.pings().pass_since(since))
    }

    /// The age is the turn's own.
    fn hung_turn(&self, tool: &str) -> String {
        let oldest = self.service.view(self.bot).tasks().map(|it| it.still_for).max();
        match (oldest, &self.state) {
            (Some(still), _) => format!("It had got nowhere{tool} for {}.", span(still)),
            (None, Lapsed(at)) => {
                format!("It last reported work {} before.", span(self.clock.now.since(*at)))
            }
            (None, _) => "Its records show the turn of a probe, which never ends.".to_owned(),
        }
    }

    /// A sentence on what had worn in its service, if anything had.
    fn wear(&self, seen: &PostMortem) -> String {
        let full = seen.context.filter(|it| it.percent() >= Some(NEARLY_FULL));
        match (full, seen.memory_bytes.zip(seen.memory_growth_per_hour)) {
            (Some(context), _) => format!("Its context was {context}."),
            (_, Some((memory, growth))) => {
                format!("Its memory had climbed to {memory}, lately by {growth} an hour.")
            }
            _ => String::new(),
        }
    }
}
