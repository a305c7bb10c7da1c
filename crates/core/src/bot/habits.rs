//! What a bot does anyway while it answers: the processes that it runs, and the posts that it makes
//! unasked. A player starts a process for each song whether it hears or not, so only what differs
//! from its habits is a sign of a task.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Bot, RightAnswer};
use crate::base::{Instant, Shape};

/// A habit is what went on beside at least half of this many answers.
const ANSWERS: usize = 4;
/// The most kinds that are noted beside one answer.
const MOST_KINDS: usize = 16;

/// What went on beside each of the latest answers, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Habits(Vec<Vec<(Shape, Habit)>>);

/// How much there is of one kind of process or post.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Habit {
    pub count: usize,
    /// The age of the oldest in seconds, rounded up so that it seldom changes. `u64::MAX` stands for
    /// a process that stays.
    oldest: u64,
}

impl Habit {
    /// Whether one of this age has run for far longer than such processes do.
    pub fn is_outlasted_by(self, age: Duration) -> bool {
        age.as_secs() > self.oldest.saturating_mul(2)
    }
}

impl Habits {
    /// Notes what goes on beside an answer: each thing's kind, and its age, which is
    /// [`Duration::MAX`] for one that stays.
    pub fn note(&mut self, seen: impl IntoIterator<Item = (Shape, Duration)>) {
        let mut kinds = BTreeMap::<Shape, Habit>::new();
        for (kind, age) in seen {
            let habit = kinds.entry(kind).or_default();
            let seconds = age.as_secs().saturating_add(1).checked_next_power_of_two();
            habit.count += 1;
            habit.oldest = habit.oldest.max(seconds.unwrap_or(u64::MAX));
        }
        let latest: Vec<_> = kinds.into_iter().take(MOST_KINDS).collect();
        // The first answer stands in for those that are still to come.
        self.0.resize(ANSWERS, latest.clone());
        self.0.remove(0);
        self.0.push(latest);
    }

    /// The usual amount of `kind`, if it is a habit.
    pub fn of(&self, kind: Shape) -> Option<Habit> {
        let beside = |answer: &Vec<(Shape, Habit)>| Some(answer.iter().find(|it| it.0 == kind)?.1);
        let seen: Vec<_> = self.0.iter().filter_map(beside).collect();
        if seen.len() < ANSWERS / 2 {
            return None;
        }
        let mut counts: Vec<_> = seen.iter().map(|habit| habit.count).collect();
        counts.sort_unstable();
        let oldest = seen.iter().map(|habit| habit.oldest).max()?;
        Some(Habit { count: counts[counts.len() - ANSWERS / 2], oldest })
    }

    /// The kinds of the processes that stay, and have run beside each of the latest answers. Under a
    /// wrapper, the bot itself is one.
    pub fn constant(&self) -> impl Iterator<Item = Shape> {
        let staying = self.0.last().into_iter().flatten().filter(|(_, it)| it.oldest == u64::MAX);
        staying
            .map(|(kind, _)| *kind)
            .filter(|kind| self.0.iter().all(|answer| answer.iter().any(|it| it.0 == *kind)))
    }
}

impl Bot {
    /// Its latest answer, if its habits have yet to be noted beside that. A slow answer may have
    /// waited for a task to end.
    pub fn answer_to_learn_from(&self) -> Option<RightAnswer> {
        let is_telling = |it: &RightAnswer| it.latency <= self.settings.slow;
        self.current_answer().filter(|it| is_telling(it) && Some(it.sent_at) > self.habits_noted)
    }

    /// Whether a process that `started` then has run since its habits were last noted.
    pub fn has_answered_beside(&self, started: Instant) -> bool {
        Some(started) < self.habits_noted
    }

    /// Notes its latest posts, and its `children` if those can be seen.
    pub fn note_habits(
        &mut self,
        answer: RightAnswer,
        children: Option<Vec<(Shape, Duration)>>,
        quiet: Duration,
    ) {
        self.habits_noted = Some(answer.sent_at);
        let posts = self.traffic.unasked_since(answer.sent_at - quiet);
        self.stored.usual_posts.note(posts.map(|kind| (kind, Duration::ZERO)));
        if let Some(children) = children {
            self.stored.usual_children.note(children);
        }
    }
}
