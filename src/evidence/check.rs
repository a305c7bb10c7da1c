//! For `doctor`: what a look has seen, and the one step that would let it see more.

use super::inspector::{Sight, Subject};
use super::named_by;
use super::source::Blind;
use crate::core::words::list;
use crate::core::{Life, Report, span};
use crate::finding::Finding;

const REPORT: &str = "Have it write a `report_file`, to tell a long task from a hang.";
const SAME_USER: &str = "Run the canary as the agent's user: `botcanary unit --run-as USER`.";
const SAME_LOGIN: &str = "Log in as the agent's user: `host = \"USER@HOST\"`.";

/// What names a service's processes.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// systemd, or a `pid_file`.
    Set,
    /// Its restarter takes a `pid_file`, and has none.
    Unset,
    Impossible,
}

impl Sight {
    /// Its text follows the names of the bots. Only one that `has_model` has tasks to tell of.
    pub fn finding(&self, subject: &Subject, naming: Naming, has_model: bool) -> Finding {
        let report = self.usable_report(subject);
        let processes = self.process.as_ref().zip(self.family.as_ref()).map(|(process, family)| {
            let memory = process.memory.map(|it| format!(" with {it}")).unwrap_or_default();
            let plural = if family.size == 1 { "" } else { "es" };
            format!("{} process{plural}{memory}", family.size)
        });
        let records = self.inside.records.as_ref().map(|it| format!("{}'s records", it.source));
        let has_report = report == Ok(true);
        let parts = [processes, records, has_report.then(|| "its report".to_owned())];
        let parts = list(parts.into_iter().flatten(), 3);
        let seen = if parts.is_empty() { "nothing inside" } else { &parts };
        let seen = format!("the canary sees {seen}");

        let gap = (self.gap_in_processes(naming).or(report.err()).or(self.short_of.clone()))
            .or_else(|| self.shut_out.clone().filter(|_| subject.preset.is_some()))
            .or_else(|| self.gap_in_records(subject).filter(|_| has_model && !has_report));
        match gap {
            Some(Blind { why, step, is_denied, .. }) => {
                let usual = match (is_denied, &subject.host) {
                    (true, Some(_)) => SAME_LOGIN,
                    (true, None) => SAME_USER,
                    (false, _) => REPORT,
                };
                Finding::advice(format!("{seen}; {why}"), step.unwrap_or_else(|| usual.to_owned()))
            }
            None => Finding::Fine(seen),
        }
    }

    fn gap_in_processes(&self, naming: Naming) -> Option<Blind> {
        let (why, step) = match (self.inside.processes.as_ref().map(|it| it.life), naming) {
            (Some(Life::Running), _) | (None, Naming::Impossible) => return None,
            (Some(Life::Frozen), _) => ("it is stopped by a signal", "Send it SIGCONT."),
            (Some(Life::Gone), _) => (
                "its process is gone",
                "Start it. A `pid_file` must be written at each start, with the id that the host \
                 gives the process.",
            ),
            (None, Naming::Set) if self.short_of.is_some() || self.shut_out.is_some() => {
                return None;
            }
            (None, Naming::Set) => (
                "its processes cannot be found",
                "Start it. If it runs, mend what Supervisors lists, or run the canary as its user.",
            ),
            (None, Naming::Unset) => {
                ("nothing names its processes", "Set `pid_file` in its [restart].")
            }
        };
        Some(Blind::new(why).step(step))
    }

    /// Whether there is a report that counts, or why one that is expected does not.
    fn usable_report(&self, subject: &Subject) -> Result<bool, Blind> {
        let Some(file) = &self.report else {
            let blind = Blind::new("its report cannot be read").step("See Supervisors.");
            return subject.report_file.as_ref().map_or(Ok(false), |_| Err(blind));
        };
        let report = Report::parse(&file.text).ok_or_else(|| {
            Blind::new("its report is in an unknown format")
                .step("Start it with `working`, `idle`, `waiting` or an error's class.")
        })?;
        let limit = if report.ttl.is_some_and(|ttl| file.age >= ttl) {
            "its `ttl`"
        } else if self.family.as_ref().is_some_and(|main| file.age > main.age + super::SLACK) {
            "the service's start"
        } else {
            return Ok(true);
        };
        let why = format!("its report is stale: {} old, and older than {limit}", span(file.age));
        Err(Blind::new(why).step("Have it written at each start, and at each step of a task."))
    }

    fn gap_in_records(&self, subject: &Subject) -> Option<Blind> {
        if self.inside.records.is_some() {
            return None;
        }
        let runs = self.family.as_ref().and_then(|it| named_by(it.looks_like.as_ref()?));
        Some(match runs {
            Some(source) if subject.preset.is_none() => {
                Blind::new(format!("one of them looks like {}", source.name()))
                    .step(format!("If that is the bot, set preset = \"{}\".", source.preset()))
            }
            _ => Blind::new("nothing tells what it is doing"),
        })
    }
}
