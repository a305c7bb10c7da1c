//! Which of a service's other processes are a sign of a task.

use std::collections::BTreeSet;
use std::time::Duration;

use super::evidence::{SLACK, SeenChild};
use super::view::View;
use crate::base::{Instant, Shape};

impl<'a> View<'a> {
    /// Its processes that are no helpers, and run or ran within `quiet`.
    pub fn late_children(self) -> impl Iterator<Item = &'a SeenChild> {
        let ended = self.evidence.ended_children.iter().map(|(child, _)| child);
        self.evidence.children.iter().chain(ended).filter(move |it| self.is_late(it))
    }

    fn is_late(self, child: &SeenChild) -> bool {
        self.settled_at.is_some_and(|settled| child.started > settled)
    }

    /// The kind and age of each process, as its habits take them, if they can be seen.
    pub fn children_to_note(self) -> Option<Vec<(Shape, Duration)>> {
        let children = self.evidence.children.iter().map(|child| {
            let stays = !self.is_late(child) || self.bot.has_answered_beside(child.started);
            (
                child.kind,
                if stays { Duration::MAX } else { self.evidence.looked_at.since(child.started) },
            )
        });
        self.evidence.shows_processes().then(|| children.collect())
    }

    /// Whether `child` differs from what the bot runs while it answers: by its program, by their
    /// number, or by running for far longer.
    fn is_unusual(self, child: &SeenChild) -> bool {
        let Some(habit) = self.bot.stored().usual_children.of(child.kind) else { return true };
        let alike = || self.evidence.children.iter().filter(|it| it.kind == child.kind);
        let age = self.evidence.looked_at.since(child.started + SLACK);
        let runs = alike().any(|it| it.started == child.started);
        alike().count() > habit.count || runs && habit.is_outlasted_by(age)
    }

    /// Whether all the processes that ran beside each of its answers have ended, and none has come
    /// back to stay. That is how a bot looks that keeps dying inside a wrapper, and then the
    /// wrapper's other processes are no work of the bot's.
    pub fn keeps_dying(self) -> bool {
        let constant: Vec<_> = self.bot.stored().usual_children.constant().collect();
        let stays = |child: &SeenChild| {
            let has_lasted = self.evidence.looked_at.since(child.started) >= self.quiet;
            constant.contains(&child.kind) && (has_lasted || !self.is_late(child))
        };
        !constant.is_empty()
            && self.evidence.shows_processes()
            && !self.evidence.children.iter().any(stays)
    }

    /// Whether a process runs, or ran within `quiet`, that could be why it does not answer. One that
    /// it has long answered beside is not, nor are those that probe after probe leaves behind.
    pub(super) fn has_task_children(self) -> bool {
        let is_news = |start: &Instant| {
            self.bot.answer().is_none_or(|answer| {
                *start > answer.at || (answer.sent_at - self.quiet..answer.sent_at).contains(start)
            })
        };
        let starts = self.late_children().filter(|it| self.is_unusual(it)).map(|it| it.started);
        let probes: BTreeSet<_> =
            starts.filter(is_news).map(|it| self.probe_that_began(it)).collect();
        (probes.len() == 1 || probes.contains(&None)) && !self.keeps_dying()
    }
}
