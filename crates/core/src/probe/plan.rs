//! When a bot's next probe goes out, and how many may.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::{Clock, DAY, Instant, MINUTE, Time};
use crate::edge::{BotSettings, ProbeCost, Purpose, Schedule, ServiceSettings, rounded};

/// Real output stands in for at most this many scheduled probes in a row.
const MOST_SKIPPED: u32 = 3;

impl BotSettings {
    /// Its schedule without the fleet's cap and its budget, which hold back no probe that follows a suspicion.
    pub fn wanted(&self) -> &Schedule {
        self.uncapped.as_ref().unwrap_or(&self.schedule)
    }

    pub fn schedule_in_words(&self) -> String {
        match &self.uncapped {
            _ if self.passive => "passive".to_owned(),
            Some(_) if self.is_spaced => {
                let budget = rounded(self.token_budget.unwrap_or_default() as f64);
                format!("{}, to stay under {budget} tokens a day", self.schedule)
            }
            Some(_) => format!("{}, under the fleet's cap", self.schedule),
            None => self.schedule.to_string(),
        }
    }

    pub fn estimate(&self) -> ProbeCost {
        ProbeCost { tokens: self.probe_tokens, cached: 0, is_measured: false }
    }

    /// The gap at which probes of this `cost` stay within its budget, if its own is too short for
    /// that. It is a day at most, and in whole steps, so that it does not change with each probe.
    pub fn gap_for(&self, cost: ProbeCost) -> Option<Duration> {
        const STEP: Duration = MINUTE.saturating_mul(5);
        let share = (cost.weighed() / self.token_budget?.max(1) as f64).min(1.0);
        let gap = STEP.mul_f64((DAY.mul_f64(share).div_duration_f64(STEP)).ceil());
        (gap > self.schedule.gap() && !self.passive).then_some(gap)
    }

    /// The same bot, with this `gap` between its probes for the sake of its budget.
    pub fn spaced(&self, gap: Duration) -> Self {
        let (schedule, uncapped) = (Schedule::Every(gap), Some(self.wanted().clone()));
        Self { schedule, uncapped, is_spaced: true, ..self.clone() }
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

    /// The longest that it goes without a probe while its real output stands in for them.
    pub(crate) fn longest_gap(&self) -> Duration {
        self.schedule.gap().saturating_mul(MOST_SKIPPED + 1)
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

#[derive(Debug, Default)]
pub(crate) struct Plan {
    scheduled: Option<Instant>,
    /// A probe beside the schedule. Any probe serves every purpose, so one is enough.
    extra: Option<(Instant, Purpose)>,
    /// When a probe last went out, or was skipped.
    last_turn: Instant,
    /// How many scheduled probes in a row real output has stood in for.
    skipped: u32,
    last_sent: Instant,
    last_recheck: Option<Instant>,
    last_for_mention: Option<Instant>,
    /// The day, and how much of its allowance is spent.
    spent: (u64, u32),
}

impl Plan {
    pub fn scheduled(&self) -> Option<Instant> {
        self.scheduled
    }

    pub fn extra(&self) -> Option<(Instant, Purpose)> {
        self.extra
    }

    pub fn last_turn(&self) -> Instant {
        self.last_turn
    }

    pub fn next(&self, bot: &BotSettings) -> Option<(Instant, Purpose)> {
        if bot.passive {
            return None;
        }
        let scheduled = self.scheduled.map(|at| (at, Purpose::Scheduled));
        let (Some((extra, purpose)), Some(at)) = (self.extra, self.scheduled) else {
            return self.extra.or(scheduled);
        };
        let extra_wins = match purpose {
            Purpose::Retry | Purpose::Verify | Purpose::Idle | Purpose::Manual => true,
            // A scheduled probe that was still open by then would make it miss its deadline.
            Purpose::Deadline => extra < at + bot.timeout,
            _ => extra < at,
        };
        if extra_wins { self.extra } else { scheduled }
    }

    /// Starts the schedule anew. An `every` schedule starts at `first`.
    pub fn start(&mut self, bot: &BotSettings, first: Instant, clock: Clock) {
        self.scheduled = match bot.schedule {
            _ if bot.passive => None,
            Schedule::Every(_) => Some(first),
            Schedule::Cron(_) => next_after(bot, clock),
        };
    }

    /// The gap of its `every` schedule has changed, and counts from the latest probe.
    pub fn follow_gap(&mut self, bot: &BotSettings, now: Instant) {
        if let Some(scheduled) = &mut self.scheduled
            && *scheduled > now
            && self.last_sent != Instant::default()
        {
            *scheduled = now.max(self.last_turn + bot.schedule.gap());
        }
    }

    pub fn stop(&mut self) {
        self.scheduled = None;
    }

    /// Plans a probe at `at`, unless one is planned sooner.
    pub fn add(&mut self, at: Instant, purpose: Purpose) {
        if self.extra.is_none_or(|(planned, _)| at < planned) {
            self.extra = Some((at, purpose));
        }
    }

    /// Like [`Self::add`], but at most once in each gap of the schedule.
    pub fn add_sparingly(&mut self, bot: &BotSettings, at: Instant, purpose: Purpose) {
        let last =
            if purpose == Purpose::Recheck { self.last_recheck } else { self.last_for_mention };
        self.add(last.map_or(at, |last| at.max(last + bot.wanted().gap())), purpose);
    }

    /// Plans a probe at `at`, in the place of any other beside the schedule.
    pub fn replace(&mut self, at: Instant, purpose: Purpose) {
        self.extra = Some((at, purpose));
    }

    /// Drops the probe beside the schedule, if it has one of these `purposes`.
    pub fn cancel(&mut self, purposes: &[Purpose]) {
        self.extra.take_if(|(_, purpose)| purposes.contains(purpose));
    }

    /// Drops the probe beside the schedule, unless it has one of these `purposes`.
    pub fn cancel_all_but(&mut self, purposes: &[Purpose]) {
        self.extra.take_if(|(_, purpose)| !purposes.contains(purpose));
    }

    fn spent_today(&self, clock: Clock) -> u32 {
        if self.spent.0 == day(clock) { self.spent.1 } else { 0 }
    }

    /// Whether any of today's allowance is left.
    pub fn can_afford(&self, bot: &BotSettings, clock: Clock) -> bool {
        f64::from(self.spent_today(clock)) < bot.allowance()
    }

    /// A probe went out, so the schedule counts from it.
    pub fn sent(&mut self, bot: &BotSettings, purpose: Purpose, clock: Clock) {
        if purpose == Purpose::Recheck {
            self.last_recheck = Some(clock.now);
        }
        // An agent that talks of errors all day is probed on schedule, and no more.
        if purpose == Purpose::Mention || matches!(self.extra, Some((_, Purpose::Symptom))) {
            self.last_for_mention = Some(clock.now);
        }
        if !matches!(purpose, Purpose::Scheduled | Purpose::Manual) {
            self.spent = (day(clock), self.spent_today(clock).saturating_add(1));
        }
        self.skipped = 0;
        self.last_sent = clock.now;
        self.pass(bot, purpose, clock);
        self.extra = None;
    }

    /// Lets real output at `output` stand in for the scheduled probe, if it may once more. An `every`
    /// schedule counts on from the output, so that no bot goes longer without a sign of work.
    pub fn stand_in(&mut self, bot: &BotSettings, output: Instant, clock: Clock) -> bool {
        let latest = self.last_sent + bot.longest_gap();
        let may_skip = match bot.schedule {
            Schedule::Every(_) => clock.now < latest,
            Schedule::Cron(_) => self.skipped < MOST_SKIPPED,
        };
        if !may_skip || output <= self.last_turn {
            return false;
        }
        self.pass(bot, Purpose::Scheduled, clock);
        self.skipped += 1;
        if let Schedule::Every(gap) = bot.schedule {
            self.scheduled = Some((output + gap).min(latest));
        }
        true
    }

    /// The probe that is due waits for `until` at the latest. It is not skipped, since work that
    /// keeps time with the schedule would then hide it all.
    pub fn put_off(&mut self, bot: &BotSettings, purpose: Purpose, until: Instant, clock: Clock) {
        self.pass(bot, purpose, clock);
        self.scheduled = self.scheduled.map(|next| next.min(until));
    }

    /// The probe that was due is dealt with, whether it went out or not.
    pub fn pass(&mut self, bot: &BotSettings, purpose: Purpose, clock: Clock) {
        self.last_turn = clock.now;
        if purpose != Purpose::Scheduled {
            self.extra = None;
        }
        if let Some(planned) = self.scheduled {
            // Counting from the plan keeps small delays from adding up, but is no way to catch up.
            let on_time = planned <= clock.now && clock.now.since(planned) < bot.schedule.gap() / 4;
            self.scheduled = next_after(bot, if on_time { clock.at(planned) } else { clock });
        }
    }
}

fn day(clock: Clock) -> u64 {
    clock.wall().since(Time::default()).as_secs() / DAY.as_secs()
}

fn next_after(bot: &BotSettings, clock: Clock) -> Option<Instant> {
    bot.schedule.next_after(clock.wall()).map(|time| clock.instant_of(time))
}

/// Delays for probing all of `bots` at once, in their order, at the pace that their links allow.
pub(crate) fn stagger(bots: &[&BotSettings]) -> Vec<Duration> {
    let mut channels = BTreeMap::<_, Vec<usize>>::new();
    for (index, bot) in bots.iter().enumerate() {
        channels.entry(bot.channel).or_default().push(index);
    }
    let mut wishes = Vec::new();
    for members in channels.values() {
        for (&index, rank) in members.iter().zip(0_u32..) {
            let share = bots[index].schedule.gap().div_f64(members.len() as f64);
            wishes.push((rank, index, share.min(bots[index].link.apart_in_a_channel)));
        }
    }
    wishes.sort_unstable();

    let mut delays = vec![Duration::ZERO; bots.len()];
    let (mut free, mut free_in) = (Duration::ZERO, BTreeMap::new());
    for (_, index, apart) in wishes {
        let free_here = free_in.entry(bots[index].channel).or_insert(Duration::ZERO);
        delays[index] = free.max(*free_here);
        free = delays[index] + bots[index].link.apart;
        *free_here = delays[index] + apart;
    }
    delays
}
