//! A service that exits as it starts. No wait and no probe would tell more, so that pages at once.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use crate::base::words::list;
use crate::base::{Instant, MINUTE};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Ending, ProcessState, Step};
use crate::page::{ServiceTrouble, read_its_log};

/// A run that is seen to have ended this soon, and has not answered, has failed to start.
const STARTING: Duration = MINUTE.saturating_mul(2);
/// A launcher may name itself in the `pid_file` before it names the bot.
const HANDS_OVER_IN: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Exit {
    pub started: Instant,
    pub status: Option<String>,
    pub line: Option<String>,
    /// Whether the page about a crash loop has told of it.
    is_told: bool,
}

/// A run that has ended by itself.
#[derive(Debug)]
pub(crate) struct Ended {
    seen: Instant,
    pid_written: Option<Instant>,
    pub line: Option<String>,
}

impl Exit {
    /// `exits as it starts (exit 78)`.
    pub fn clause(&self) -> String {
        let status = self.status.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        format!("exits as it starts{status}")
    }
}

impl Service {
    /// How its latest start has failed, while it is down for that.
    pub fn exit(&self) -> Option<&Exit> {
        self.stored.exit.as_ref().filter(|_| self.supervision.ending.is_some() && !self.is_up())
    }

    fn is_up(&self) -> bool {
        self.supervision.state() == Some(ProcessState::Running)
    }

    /// Whether its config has changed since it failed to start, so that a start may now work.
    pub fn is_mended(&self) -> bool {
        let written = self.config().present.as_ref().map(|it| it.written);
        self.exit().is_some_and(|exit| written > Some(exit.started)) && self.refusal().is_none()
    }

    pub(super) fn see_ending(&mut self, ending: Option<Ending>, now: Instant) {
        let before = self.supervision.ending.take();
        self.supervision.ending = ending.map(|Ending { line, age_of_pid_file }| {
            let pid_written = age_of_pid_file.map(|age| now - age);
            let is_same_run = |it: &Ended| {
                it.pid_written.zip(pid_written).is_none_or(|(a, b)| a.apart_from(b) < HANDS_OVER_IN)
            };
            Ended { seen: before.filter(is_same_run).map_or(now, |it| it.seen), pid_written, line }
        });
    }

    /// When the run began that has failed to start, if one has.
    fn failed_start(&mut self, canary: &mut Canary) -> Option<Instant> {
        let &Ended { seen, pid_written, .. } = self.supervision.ending.as_ref()?;
        let starts = &self.stored.starts;
        let others = starts.others_within(STARTING * 2, canary.now());
        let latest =
            starts.latest().max(others.last().map(|it| it.at)).filter(|_| !starts.is_awaited());
        let (started, unanswered_since) = match self.supervision.state() {
            None => {
                let at = pid_written? + HANDS_OVER_IN;
                (canary.reached(at) && self.inspected_since(at, canary))
                    .then_some((pid_written?, pid_written?))?
            }
            Some(ProcessState::Running | ProcessState::Stopped) => return None,
            // Its supervisor tries again, and one bad start may be chance.
            Some(ProcessState::Changing) => (latest?, others.iter().rev().nth(1)?.at),
            Some(_) => (latest?, latest?),
        };
        let was_short = seen.since(started) < STARTING
            || self.supervision.state() == Some(ProcessState::Misconfigured);
        (was_short && !self.has_answered_after(unanswered_since)).then_some(started)
    }

    fn has_answered_after(&self, time: Instant) -> bool {
        self.bots.iter().filter_map(Bot::answer).any(|answer| answer.at > time)
    }

    pub(super) fn follow_exit(&mut self, canary: &mut Canary) {
        let (now, trouble) = (canary.now(), self.trouble(ServiceTrouble::Exit));
        if let Some(started) = self.failed_start(canary).filter(|_| !self.is_restarting()) {
            let known = self
                .stored
                .exit
                .as_ref()
                .filter(|it| it.started.apart_from(started) < HANDS_OVER_IN);
            let line = self.supervision.ending.as_ref().and_then(|it| it.line.clone());
            let exit = Exit {
                started: known.map_or(started, |it| it.started),
                status: self.supervision.process().and_then(|it| it.last_exit.clone()),
                is_told: known.is_some_and(|it| it.is_told)
                    || canary.pages().covers(&self.trouble(ServiceTrouble::CrashLoop)),
                line: line.or_else(|| known?.line.clone()),
            };
            if self.stored.exit.as_ref() != Some(&exit) {
                self.stored.exit = Some(exit);
            }
        }
        let Some(exit) = &self.stored.exit else { return };
        let has_lasted =
            self.is_up() && self.stored.starts.latest().is_some_and(|at| now.since(at) >= STARTING);
        if self.has_answered_after(exit.started) || has_lasted {
            self.stored.exit = None;
            return canary.end_trouble(&trouble);
        }
        if self.exit().is_some() && !exit.is_told && !self.is_paused(canary.clock()) {
            canary.page(trouble, self.own_page(self.exit_alert(exit, now)));
        }
    }

    fn exit_alert(&self, exit: &Exit, now: Instant) -> Alert {
        let bots = Vec::from_iter(self.bot_names());
        let (is, it) = if bots.len() == 1 { ("is", "it") } else { ("are", "their service") };
        let title = format!("{} {is} down: {it} {}", list(&bots, 3), exit.clause());
        let refusal = self.refusal().map(|it| format!("Its config is broken: {it}."));
        let text = Vec::from_iter(refusal.iter().cloned().chain(self.config_change(now))).join(" ");
        let (doing, advice) = match self.supervision.state() {
            _ if refusal.is_some() => ("starts it once that is mended.", self.config_advice()),
            state => (
                match state {
                    Some(ProcessState::Misconfigured) => {
                        "does not start it again until its config changes."
                    }
                    Some(ProcessState::Changing | ProcessState::CrashLoop) => {
                        "leaves the next start to its supervisor."
                    }
                    _ => "may try again later, in case the cause passes.",
                },
                match &exit.line {
                    _ if !text.is_empty() => self.config_advice(),
                    Some(_) => Step::Restart.told("Mend what that line names, then restart it."),
                    None => read_its_log(),
                },
            ),
        };
        let kind = match self.supervision.state() {
            Some(ProcessState::Misconfigured) => AlertKind::Misconfigured,
            _ => AlertKind::Exits,
        };
        let alert = Alert::new(kind, title, text).about(bots);
        alert.quoting(exit.line.as_deref()).needing(doing, advice)
    }
}
