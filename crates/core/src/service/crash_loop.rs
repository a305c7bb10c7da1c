//! A service that its supervisor starts again and again: the page, and the wait.

use std::time::Duration;

use super::Service;
use crate::bot::Bot;
use crate::context::Context;
use crate::pages::Trouble;
use crate::words::{count, list};
use crate::{Alert, AlertKind, GuardName, HOUR, ProcessState, Start, Time, span};

/// This many starts in an hour, neither ours nor in a pause, are a crash loop.
const CRASH_LOOP: usize = 4;

impl Service {
    /// The first and the last of the latest starts, if they make a crash loop.
    fn looping_starts(&self, now: Time) -> Option<(&Start, &Start)> {
        let starts = self.memory.starts.others_within(HOUR, now);
        starts.iter().rev().nth(CRASH_LOOP - 1).zip(starts.last())
    }

    /// If a crash loop makes a restart useless: until when, where that is known. A run that has
    /// outlasted its grace, and the runs of the loop put together, is no longer part of it.
    pub fn crash_loop_holds(&self, now: Time) -> Option<Option<Time>> {
        let state = self.supervision.state();
        if state == Some(ProcessState::CrashLoop) {
            return Some(self.looping_starts(now).map(|(first, _)| first.at + HOUR));
        }
        let (first, last) = self.looping_starts(now)?;
        let mut until = first.at + HOUR;
        if state == Some(ProcessState::Running) {
            until = until.min(last.at + last.at.since(first.at).max(self.policy().grace));
        }
        (now < until).then_some(Some(until))
    }

    /// A crash loop pages even while probes pass, and is over after an hour without a start.
    pub(super) fn page_if_crash_looping(&mut self, cx: &mut Context) {
        let (now, name) = (cx.now, self.name().clone());
        let trouble = Trouble::CrashLoop(name.clone());
        let Some(text) = self.describe_crash_loop(now) else {
            if self.memory.starts.others_within(HOUR, now).is_empty() {
                cx.pages.settle(&trouble);
                self.memory.starts.looping_since = None;
            }
            return;
        };
        if self.is_paused(now) {
            return;
        }
        let since = *self.memory.starts.looping_since.get_or_insert(now);
        // People who saw it answer after the first page have no reason to think that it is down.
        let has_fallen = |bot: &Bot| {
            bot.answer.is_some_and(|answer| answer.sent_at > since)
                && bot.incident().is_some_and(|it| it.is_held_by(GuardName::Supervisor))
        };
        let is_worse = self.crash_loop_holds(now).is_some() && self.bots.iter().any(has_fallen);
        let more = if is_worse { ", and no longer answers" } else { "" };
        let title = format!("{name} is in a crash loop{more}");
        let alert = Alert::new(AlertKind::CrashLoop, title, text).about(self.bot_names());
        cx.page(trouble, alert.page(format!("{name}{more}")));
    }

    fn describe_crash_loop(&self, now: Time) -> Option<String> {
        let starts = self.memory.starts.others_within(HOUR, now);
        let mut text = if self.looping_starts(now).is_some() {
            let times = count(starts.len(), "time");
            format!("It was started {times} in the last hour, and not by the canary.")
        } else if self.supervision.state() == Some(ProcessState::CrashLoop) {
            "Its supervisor keeps starting it, and it keeps ending.".to_owned()
        } else {
            return None;
        };
        let runs = starts.iter().filter_map(|start| start.previous_run_ms);
        let runs = list(runs.map(|millis| span(Duration::from_millis(millis))), 8);
        if !runs.is_empty() {
            text += &format!(" The runs before those starts lasted {runs}.");
        }
        let latest_exit = self.supervision.process().and_then(|process| process.last_exit.as_ref());
        let exits = starts.iter().rev().filter_map(|start| start.previous_exit.as_ref());
        if let Some(exit) = latest_exit.into_iter().chain(exits).next() {
            text += &format!(" The last one ended with {exit}.");
        }
        text += " Another restart would not help: its log should say why it ends.";
        Some(text)
    }
}
