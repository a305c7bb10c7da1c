//! What a supervisor, or a look at the process, says outright.

use std::time::Duration;

use super::Examination;
use crate::base::span;
use crate::edge::{Basis, Diagnosis, Life, PostMortem, Problem, ProcessState};
use crate::inside::AgentState;

impl Examination<'_> {
    pub(super) fn process_is_down(&self, seen: &PostMortem) -> Option<Diagnosis> {
        let found = |problem, headline| {
            Some(Diagnosis::new(problem, Basis::Records, headline, self.age_of_run(seen)))
        };
        match (self.service.supervision().state(), &self.state) {
            (Some(ProcessState::Stopped), _) => found(Problem::Dead, "its service was stopped"),
            (_, AgentState::Dead(Life::Frozen)) => {
                found(Problem::Frozen, "its process was stopped by a signal")
            }
            (_, AgentState::Dead(_))
            | (
                Some(
                    ProcessState::Misconfigured
                    | ProcessState::StartLimit
                    | ProcessState::CrashLoop,
                ),
                _,
            ) => self
                .process_has_ended(seen)
                .or_else(|| found(Problem::Dead, "its process has ended")),
            _ => None,
        }
    }

    /// Its supervisor may have started it again since.
    pub(super) fn process_has_ended(&self, seen: &PostMortem) -> Option<Diagnosis> {
        let headline = match seen.exit.as_ref()? {
            _ if seen.out_of_memory => "its process was killed for lack of memory".to_owned(),
            exit => format!("its process has ended ({exit})"),
        };
        Some(Diagnosis::new(Problem::Dead, Basis::Records, headline, self.age_of_run(seen)))
    }

    /// Sentences on how long its service had run, if that is known, and on earlier deaths near that age.
    pub(super) fn age_of_run(&self, seen: &PostMortem) -> String {
        // That age is of the first miss, which then had another cause.
        if let Some(earlier) = self.bot.diagnosis().filter(|it| it.cause.is_error()) {
            return format!("The incident began with another cause: {}.", earlier.headline);
        }
        let Some(age) = seen.uptime_ms.map(Duration::from_millis) else { return String::new() };
        let nth = match self.service.stored().ageing.deaths_near(age) {
            0 => "",
            1 => " This is the second time near that age.",
            2 => " This is the third time near that age.",
            _ => " It has failed near that age again and again.",
        };
        format!("It had been up for {}.{nth}", span(age))
    }
}
