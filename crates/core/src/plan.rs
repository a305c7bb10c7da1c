//! When a bot's next probe goes out, and how many may.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clock::Jump;
use super::{BotSettings, DAY, ProbeCost, Purpose, Schedule, ServiceSettings, Time};

/// Real output stands in for at most this many scheduled probes in a row.
pub(crate) const MOST_SKIPPED: u32 = 3;
/// Discord takes 50 requests a second in all, and about one message a second in a channel.
const APART: Duration = Duration::from_millis(25);
const APART_IN_A_CHANNEL: Duration = Duration::from_millis(1_100);

impl BotSettings {
    /// Its schedule without the fleet's cap, which holds back no probe that follows a suspicion.
    pub fn wanted(&self) -> &Schedule {
        self.uncapped.as_ref().unwrap_or(&self.schedule)
    }

    pub fn schedule_in_words(&self) -> String {
        match &self.uncapped {
            _ if self.passive => "passive".to_owned(),
            Some(_) => format!("{}, under the fleet's cap", self.schedule),
            None => self.schedule.to_string(),
        }
    }

    pub fn estimate(&self) -> ProbeCost {
        ProbeCost { tokens: self.probe_tokens, is_measured: false }
    }

    /// Scheduled probes in an average day.
    pub fn probes_per_day(&self) -> f64 {
        if self.passive { 0.0 } else { self.schedule.per_day() }
    }

    /// Probes beside the schedule that the bot may get in a UTC day. Each costs a model turn, so
    /// whatever goes wrong, the bill has a ceiling.
    fn allowance(&self) -> f64 {
        (2.0 * self.wanted().per_day() + 100.0).floor()
    }

    /// The ceiling on a day's probes, apart from those that people ask for.
    pub fn most_probes_per_day(&self, service: &ServiceSettings) -> f64 {
        if self.passive {
            return 0.0;
        }
        // The probe that judges a restart goes out even when the allowance is spent.
        self.schedule.per_day().ceil() + self.allowance() + f64::from(service.policy.budget)
    }

    /// From the moment that an idle bot turns zombie to its restart, if nobody mentions it and no
    /// guard but `patience` objects. For a cron line, within the hours that it covers.
    pub fn worst_time_to_restart(&self, service: &ServiceSettings) -> Duration {
        let probes = self.timeout.saturating_mul(self.failures);
        let gaps = self.retry.saturating_mul(self.failures.saturating_sub(1));
        let confirmed = probes.saturating_add(gaps).max(service.policy.patience);
        self.schedule.gap().saturating_add(confirmed)
    }
}

fn day(time: Time) -> u64 {
    time.since(Time::default()).as_secs() / DAY.as_secs()
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub scheduled: Option<Time>,
    /// A probe beside the schedule. Any probe serves every purpose, so one is enough.
    pub extra: Option<(Time, Purpose)>,
    /// When a probe last went out, or was skipped.
    pub last_turn: Time,
    /// Scheduled probes in a row that real output stood in for.
    skipped: u32,
    last_sent: Time,
    last_recheck: Option<Time>,
    last_for_mention: Option<Time>,
    /// The day, and how much of its allowance is spent.
    spent: (u64, u32),
}

impl Plan {
    /// Starts the schedule anew. An `every` schedule starts at `first`.
    pub fn start(&mut self, bot: &BotSettings, now: Time, first: Time) {
        self.scheduled = match &bot.schedule {
            _ if bot.passive => None,
            Schedule::Every(_) => Some(first),
            Schedule::Cron(cron) => cron.next_after(now),
        };
    }

    pub fn next(&self, bot: &BotSettings) -> Option<(Time, Purpose)> {
        let scheduled = self.scheduled.map(|at| (at, Purpose::Scheduled));
        let (Some((extra, purpose)), Some((at, _))) = (self.extra, scheduled) else {
            return self.extra.or(scheduled).filter(|_| !bot.passive);
        };
        let extra_wins = match purpose {
            Purpose::Retry | Purpose::Verify | Purpose::Idle | Purpose::Manual => true,
            // A scheduled probe that was still open by then would make it miss its deadline.
            Purpose::Deadline => extra < at + bot.timeout,
            _ => extra < at,
        };
        if extra_wins { self.extra } else { scheduled }
    }

    /// Plans a probe at `at`, unless one is planned sooner.
    pub fn add(&mut self, at: Time, purpose: Purpose) {
        if self.extra.is_none_or(|(planned, _)| at < planned) {
            self.extra = Some((at, purpose));
        }
    }

    /// Like [`Self::add`], but at most once in each gap of the schedule.
    pub fn add_sparingly(&mut self, bot: &BotSettings, at: Time, purpose: Purpose) {
        let last =
            if purpose == Purpose::Recheck { self.last_recheck } else { self.last_for_mention };
        self.add(last.map_or(at, |last| at.max(last + bot.wanted().gap())), purpose);
    }

    /// Plans a probe that ends at `deadline`, if it misses.
    pub fn add_ending_at(&mut self, bot: &BotSettings, deadline: Time) {
        self.add(deadline - bot.timeout, Purpose::Deadline);
    }

    fn spent_today(&self, now: Time) -> u32 {
        if self.spent.0 == day(now) { self.spent.1 } else { 0 }
    }

    /// Whether any of today's allowance is left.
    pub fn can_afford(&self, bot: &BotSettings, now: Time) -> bool {
        f64::from(self.spent_today(now)) < bot.allowance()
    }

    /// A probe went out, so the schedule counts from it.
    pub fn sent(&mut self, bot: &BotSettings, purpose: Purpose, now: Time) {
        if purpose == Purpose::Recheck {
            self.last_recheck = Some(now);
        }
        // An agent that talks of errors all day is probed on schedule, and no more.
        if purpose == Purpose::Mention || matches!(self.extra, Some((_, Purpose::Symptom))) {
            self.last_for_mention = Some(now);
        }
        if !matches!(purpose, Purpose::Scheduled | Purpose::Manual) {
            self.spent = (day(now), self.spent_today(now).saturating_add(1));
        }
        (self.skipped, self.last_sent) = (0, now);
        self.pass(bot, purpose, now);
        self.extra = None;
    }

    /// Real output at `output` stands in for the probe that is due. An `every` schedule counts on
    /// from the output, so that no bot goes longer than `every` without a sign of work.
    pub fn stand_in(&mut self, bot: &BotSettings, output: Time, now: Time) {
        self.pass(bot, Purpose::Scheduled, now);
        self.skipped += 1;
        if let Schedule::Every(gap) = bot.schedule {
            self.scheduled =
                Some((output + gap).min(self.last_sent + gap.saturating_mul(MOST_SKIPPED + 1)));
        }
    }

    /// Whether real output may stand in once more.
    pub fn may_skip(&self, bot: &BotSettings, now: Time) -> bool {
        match bot.schedule {
            Schedule::Every(gap) => now < self.last_sent + gap.saturating_mul(MOST_SKIPPED + 1),
            Schedule::Cron(_) => self.skipped < MOST_SKIPPED,
        }
    }

    /// The probe that was due is dealt with, whether it went out or not.
    pub fn pass(&mut self, bot: &BotSettings, purpose: Purpose, now: Time) {
        self.last_turn = now;
        if purpose != Purpose::Scheduled {
            self.extra = None;
        }
        if let Some(planned) = self.scheduled {
            // Counting from the plan keeps small delays from adding up, but is no way to catch up.
            let on_time = planned <= now && now.since(planned) < bot.schedule.gap() / 4;
            self.scheduled = bot.schedule.next_after(if on_time { planned } else { now });
        }
    }

    pub fn shift(&mut self, bot: &BotSettings, jump: Jump, now: Time) {
        jump.carry(
            [&mut self.scheduled, &mut self.last_recheck, &mut self.last_for_mention]
                .into_iter()
                .flatten(),
        );
        jump.carry(
            self.extra
                .as_mut()
                .map(|(at, _)| at)
                .into_iter()
                .chain([&mut self.last_turn, &mut self.last_sent]),
        );
        if let Some(first) = self.scheduled {
            self.start(bot, now, first);
        }
    }
}

/// Delays for probing all of `bots` at once, in their order, within Discord's limits.
pub(crate) fn stagger(bots: &[&BotSettings]) -> Vec<Duration> {
    let mut channels = BTreeMap::<_, Vec<usize>>::new();
    for (index, bot) in bots.iter().enumerate() {
        channels.entry(bot.channel).or_default().push(index);
    }
    let mut wishes = Vec::new();
    for members in channels.values() {
        for (&index, rank) in members.iter().zip(0_u32..) {
            let share = bots[index].schedule.gap().div_f64(members.len() as f64);
            wishes.push((rank, index, share.min(APART_IN_A_CHANNEL)));
        }
    }
    wishes.sort_unstable();

    let mut delays = vec![Duration::ZERO; bots.len()];
    let (mut free, mut free_in) = (Duration::ZERO, BTreeMap::new());
    for (_, index, apart) in wishes {
        let free_here = free_in.entry(bots[index].channel).or_insert(Duration::ZERO);
        delays[index] = free.max(*free_here);
        (free, *free_here) = (delays[index] + APART, delays[index] + apart);
    }
    delays
}
