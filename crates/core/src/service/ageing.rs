//! Learns the age, memory or context size at which a service turns zombie.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Bytes, millis, push_bounded, span};
use crate::edge::{ContextUse, Policy, Trigger};

/// This many deaths in a row, all alike, teach a limit.
const DEATHS: usize = 3;
/// A life of fewer gaps of the schedule than this is a relapse.
const SHORTEST_LIFE: u32 = 4;
/// After this many recycles one run is left alone, to see whether the service still ages. Each
/// time that it does, the next test waits `PATIENCE_GROWS` times as long.
const RECYCLES_BEFORE_TEST: u32 = 10;
const PATIENCE_GROWS: u32 = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ageing {
    /// The present run, as it was when it first answered.
    young: Option<Wear>,
    /// Where the run stood that was restarted for a failure, until a restart has helped.
    dying: Option<Wear>,
    /// The latest in a row, with no recycle between them.
    deaths: Vec<Wear>,
    lesson: Option<Lesson>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wear {
    pub age: Duration,
    pub memory: Option<Bytes>,
    pub context: Option<ContextUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    Memory,
    Context,
    Age,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Lesson {
    measure: Measure,
    /// The least at which it turned zombie, and where it is recycled.
    fatal: u64,
    limit: u64,
    recycles: u32,
    test_after: u32,
}

impl Measure {
    /// What grows with the decay is a surer sign than the clock.
    const BEST_FIRST: [Self; 3] = [Self::Memory, Self::Context, Self::Age];

    fn of(self, wear: &Wear) -> Option<u64> {
        match self {
            Self::Memory => wear.memory.map(|memory| memory.0),
            Self::Context => wear.context.map(|context| context.tokens),
            Self::Age => Some(millis(wear.age)),
        }
    }

    /// An age is known only to within a gap of the schedule, so ages may differ more.
    fn are_alike(self, one: u64, other: u64) -> bool {
        let least = one.min(other);
        one.abs_diff(other) <= if self == Self::Age { least / 2 } else { least / 4 }
    }

    fn show(self, amount: u64) -> String {
        match self {
            Self::Memory => format!("{} of memory", Bytes(amount)),
            Self::Context => format!("{} of context", ContextUse { tokens: amount, window: None }),
            Self::Age => format!("{} of uptime", span(Duration::from_millis(amount))),
        }
    }

    fn trigger(self) -> Trigger {
        match self {
            Self::Memory => Trigger::Memory,
            Self::Context => Trigger::Context,
            Self::Age => Trigger::Uptime,
        }
    }
}

impl Lesson {
    fn from(deaths: &[Wear], measure: Measure, gap: Duration) -> Option<Self> {
        let amounts: Option<Vec<_>> = deaths.iter().map(|death| measure.of(death)).collect();
        let amounts = amounts.filter(|amounts| amounts.len() == DEATHS)?;
        let (fatal, most) = (*amounts.iter().min()?, *amounts.iter().max()?);
        let unseen = if measure == Measure::Age { millis(gap).saturating_mul(2) } else { 0 };
        let limit = fatal.saturating_sub(unseen.max(fatal / 4));
        let lesson = Self { measure, fatal, limit, recycles: 0, test_after: RECYCLES_BEFORE_TEST };
        measure.are_alike(fatal, most).then_some(lesson)
    }

    fn is_on_test(&self) -> bool {
        self.recycles >= self.test_after
    }

    fn is_passed(&self, wear: &Wear) -> bool {
        self.measure.of(wear) >= Some(self.limit)
    }

    fn history(&self) -> String {
        format!("It turned zombie three times at {} or soon after", self.measure.show(self.fatal))
    }
}

/// A limit in the file overrides all that the canary would choose.
fn may_choose(policy: &Policy) -> bool {
    policy.learn && policy.max_uptime.is_none() && policy.max_memory.is_none()
}

impl Ageing {
    fn lesson(&self, policy: &Policy) -> Option<&Lesson> {
        if may_choose(policy) { self.lesson.as_ref() } else { None }
    }

    /// What it has learned, in sentences.
    pub fn describe(&self, policy: &Policy) -> Option<String> {
        let lesson = self.lesson(policy)?;
        let (history, limit) = (lesson.history(), lesson.measure.show(lesson.limit));
        Some(if lesson.is_on_test() {
            format!("{history}. This run is not recycled, to see whether that is still so.")
        } else {
            format!("{history}, so it is recycled at an idle moment past {limit}.")
        })
    }

    /// How many of the latest deaths came at about this age.
    pub fn deaths_near(&self, age: Duration) -> usize {
        let is_near = |death: &&Wear| Measure::Age.are_alike(millis(death.age), millis(age));
        self.deaths.iter().filter(is_near).count()
    }

    /// The uptime at which it is next to be recycled.
    pub(super) fn max_uptime(&self, policy: &Policy) -> Option<Duration> {
        let lesson = self.lesson(policy).filter(|it| it.measure == Measure::Age)?;
        Some(Duration::from_millis(lesson.limit))
    }

    /// If `wear` is past the learned limit: which, and the sentence that says so.
    pub(super) fn worn(&self, wear: &Wear, policy: &Policy) -> Option<(Trigger, String)> {
        let lesson = self.lesson(policy).filter(|it| it.is_passed(wear) && !it.is_on_test())?;
        let amount = lesson.measure.show(lesson.measure.of(wear)?);
        Some((lesson.measure.trigger(), format!("{}, and is now at {amount}.", lesson.history())))
    }

    /// Its bots answer at `wear`.
    pub(super) fn lives(&mut self, wear: Wear) {
        let young = self.young.get_or_insert(wear);
        young.memory = young.memory.or(wear.memory);
        young.context = young.context.or(wear.context);
        self.dying = None;
        self.lesson.take_if(|it| it.measure.of(&wear) > Some(it.fatal.saturating_mul(2)));
    }

    pub(super) fn begin_run(&mut self) {
        self.young = None;
    }

    /// It is restarted at `wear`. Only what has at least doubled in the run can be what kills it.
    pub(super) fn ends(&mut self, trigger: Trigger, wear: Wear, gap: Duration) {
        if trigger.is_recycle() {
            self.deaths.clear();
            // A run that is born past the limit shows that the limit no longer fits.
            self.lesson.take_if(|it| it.is_passed(&wear) && wear.age < gap);
            if let Some(lesson) = &mut self.lesson {
                lesson.recycles = lesson.recycles.saturating_add(1);
            }
        } else if trigger == Trigger::Failure && wear.age >= gap.saturating_mul(SHORTEST_LIFE) {
            let young = self.young.unwrap_or(wear);
            let has_grown = |measure: Measure| {
                measure.of(&young).zip(measure.of(&wear)).is_some_and(|(from, to)| to / 2 > from)
            };
            let memory = if has_grown(Measure::Memory) { wear.memory } else { None };
            let context = if has_grown(Measure::Context) { wear.context } else { None };
            self.dying.get_or_insert(Wear { memory, context, ..wear });
        }
    }

    /// A restart has helped, so the run before it died of itself. Returns whether that is a lesson.
    pub(super) fn rescued(&mut self, gap: Duration) -> bool {
        let Some(death) = self.dying.take() else { return false };
        if let Some(lesson) = self.lesson.as_mut().filter(|it| it.is_passed(&death)) {
            if lesson.is_on_test() {
                lesson.recycles = 0;
                lesson.test_after = lesson.test_after.saturating_mul(PATIENCE_GROWS);
            }
            self.deaths = vec![death];
            return false;
        }
        push_bounded(&mut self.deaths, death, DEATHS);
        let lesson = Measure::BEST_FIRST.iter().find_map(|it| Lesson::from(&self.deaths, *it, gap));
        self.lesson = lesson.or(self.lesson);
        lesson.is_some()
    }
}
