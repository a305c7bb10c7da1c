//! What the readers of the agents' schedulers share.

use std::time::Duration;

use chrono_tz::Tz;
use sha2::{Digest, Sha256};

use crate::core::{Cron, Job, Time};
use crate::host::steps;
use crate::mask;

/// Of one agent. Those that are due soonest are kept.
pub(super) const MOST_JOBS: usize = 200;
/// An agent names a job that was given no name by the start of its prompt, and keeps that name when
/// the prompt is changed. Such a name is at least this long, unless it is all of the first line.
const CUT_PROMPT: usize = 48;

/// A job as its agent lists it, with no run under way.
pub(super) struct Listed<'a> {
    pub id: &'a str,
    pub name: &'a str,
    /// It is only compared with the name.
    pub prompt: &'a str,
    pub next_run: Option<Time>,
    pub last_run: Option<Time>,
}

impl Listed<'_> {
    /// A scheduler goes by the wall clock, so a step of that does make a job late.
    pub fn job(&self, now: Time) -> Job {
        Job {
            id: hash(self.id),
            name: self.safe_name(),
            due_in: self.next_run.map(|at| at.since(now)),
            late_by: self.next_run.map(|at| now.since(at)).unwrap_or_default(),
            since_last_run: self.last_run.map(|at| steps::since(now, at)),
            run: None,
        }
    }

    /// Its name, or the start of its id if the name may have been made from the prompt.
    fn safe_name(&self) -> String {
        let (name, prompt) = (self.name.trim(), self.prompt.trim());
        let is_prompt = name.chars().count() >= CUT_PROMPT
            || name == prompt
            || prompt.lines().next().is_some_and(|line| line.trim() == name);
        let shown = if is_prompt { String::new() } else { mask::line(name, CUT_PROMPT) };
        if !shown.is_empty() {
            return shown;
        }
        let id = self.id.split('-').next().unwrap_or_default();
        mask::line(mask::head(id, 256), 16)
    }
}

/// It is stored, so it must be the same in each release.
fn hash(id: &str) -> u64 {
    Sha256::digest(id).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

/// The shortest time between two firings of a cron line.
pub(super) fn period_of(line: &str) -> Option<Duration> {
    Some(Cron::parse(line, Tz::UTC).ok()?.shortest_gap())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, prompt: &str) -> String {
        let id = "0b5e11aa-7c1d-4e0f-9a55-3f2b8c6d7e90";
        Listed { id, name, prompt, next_run: None, last_run: None }.safe_name()
    }

    #[test]
    fn a_name_that_was_made_from_the_prompt_gives_way_to_the_id() {
        let prompt = "Remind me to call the clinic about my test results, and be brief";
        assert_eq!(shown("Remind me", prompt), "Remind me");
        assert_eq!(shown(&prompt[..50], prompt), "0b5e11aa");
        assert_eq!(shown(&prompt[..50], "since changed"), "0b5e11aa");
        assert_eq!(shown("Call Ann", "\n Call Ann \nabout the rent"), "0b5e11aa");
        assert_eq!(shown("Call Ann\nnow", "Call Ann\nnow"), "0b5e11aa");
        assert_eq!(shown(" ", prompt), "0b5e11aa");
    }

    #[test]
    fn a_name_is_one_masked_line() {
        assert_eq!(shown("daily\x1b[2J\ndigest", ""), "daily digest");
        assert!(!shown("sync Zq7Xw2Lm9Rt4Vb8Kd3Hs6Jp1Nc5Yf0Ga", "").contains("Zq7X"));
    }
}
