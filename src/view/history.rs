//! One bot over a range of time.

use std::ops::Range;
use std::time::Duration;

use super::series::{Point, Series};
use crate::core::{
    Blind, BotName, ConfigChange, OperatorAction, OverdueRecord, ProbeRecord, RestartRecord,
    Sample, ServiceName, Start, Time,
};
use crate::store::{Counts, Error, Peak, Reader};

/// How many of the latest probes are listed.
const LATEST: u16 = 10;

/// With more readings of memory and uptime than this, the chart shows each hour's highest.
const READINGS: u16 = 3_000;

#[derive(Clone, Debug)]
pub struct History {
    pub bot: BotName,
    /// The length that was asked for.
    pub range: Duration,
    pub during: Range<Time>,
    pub counts: Counts,
    /// Answered, of the probes that count. `None` if none does.
    pub availability: Option<f64>,
    /// How much the canary can vouch for: the share of the time in which it could see, or the share
    /// of probes that were not void, whichever is less. `None` if it had not probed this bot yet.
    pub coverage: Option<f64>,
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    /// Whether the percentiles come from hourly sums, and so may be off by about 3%.
    pub approximate: bool,
    /// Newest first.
    pub latest: Vec<ProbeRecord>,
    /// Ours, recycles included. Oldest first, as are the lists below.
    pub restarts: Vec<RestartRecord>,
    pub config_changes: Vec<ConfigChange>,
    /// Starts that were not ours.
    pub starts: Vec<Start>,
    /// What people did to this bot, or to all.
    pub actions: Vec<OperatorAction>,
    pub overdue: Vec<OverdueRecord>,
    /// Cut to the range.
    pub blind: Vec<Blind>,
    /// The latest reading of uptime and memory.
    pub sample: Option<Sample>,
    /// When it last showed that it hears. The store keeps no pings, so a running canary fills this in.
    pub last_heard_at: Option<Time>,
    pub(super) first_probe_at: Option<Time>,
    pub(super) points: Vec<Point>,
    pub(super) peaks: Vec<(Time, Peak)>,
}

impl History {
    /// The `range` that ends `now`. Without a `service` there are no starts, memory or uptime.
    pub fn read(
        reader: &Reader,
        bot: &BotName,
        service: Option<&ServiceName>,
        range: Duration,
        now: Time,
    ) -> Result<Self, Error> {
        let Series { during, approximate, whole, points } =
            Series::read(reader, bot, now - range..now + Duration::from_millis(1))?;
        let mut history = Self {
            bot: bot.clone(),
            range,
            counts: whole.counts,
            availability: whole.counts.availability(),
            coverage: None,
            median_ms: whole.median_ms,
            p95_ms: whole.p95_ms,
            approximate,
            latest: reader.latest_probes(bot, &during, LATEST)?,
            restarts: reader.restarts(Some(bot), &during)?,
            config_changes: Vec::new(),
            starts: Vec::new(),
            actions: reader.operator_actions(Some(bot), &during)?,
            overdue: reader.overdue(bot, &during)?,
            blind: Vec::new(),
            sample: None,
            last_heard_at: None,
            first_probe_at: reader.first_probe_at(bot)?,
            points,
            peaks: Vec::new(),
            during: during.start..now,
        };
        if let Some(service) = service {
            history.config_changes = reader.config_changes(service, &during)?;
            history.starts = reader.starts(service, &during)?;
            history.sample = reader.latest_sample(service, &during)?;
            history.peaks = reader.peaks(service, &during, READINGS)?;
        }
        history.add_blind(reader.blinds_of(&[bot], &during)?);
        Ok(history)
    }

    /// The store learns that the canary was away only when it comes back. This adds the stretch
    /// that is still going on.
    pub fn blind_since(&mut self, from: Time, reason: &str) {
        self.add_blind(vec![Blind {
            from,
            to: self.during.end,
            link: None,
            reason: reason.to_owned(),
        }]);
    }

    pub fn forget_memory(&mut self) {
        self.sample.iter_mut().for_each(|sample| sample.memory_bytes = None);
        self.peaks.iter_mut().for_each(|(_, peak)| peak.memory_bytes = None);
    }

    /// The time in which the canary could not tell.
    pub fn time_blind(&self) -> Duration {
        length(self.blind.iter().map(|blind| blind.from..blind.to), &self.during)
    }

    fn add_blind(&mut self, stretches: Vec<Blind>) {
        let Range { start, end } = self.during;
        let cut =
            |blind: Blind| Blind { from: blind.from.max(start), to: blind.to.min(end), ..blind };
        self.blind.extend(stretches.into_iter().map(cut).filter(|blind| blind.from < blind.to));
        self.blind.sort_by_key(|blind| blind.from);
        self.coverage = self.first_probe_at.filter(|first| *first <= end).map(|first| {
            let watched = first.max(start)..end;
            let blind = length(self.blind.iter().map(|blind| blind.from..blind.to), &watched);
            // `max` passes over a share of nothing, which is not a number.
            let blind = blind.div_duration_f64(end.since(watched.start)).max(0.0);
            1.0 - blind.max(self.counts.void as f64 / self.counts.total() as f64)
        });
    }
}

/// How much of `within` the stretches cover. They come in order of their starts, and may overlap.
fn length(stretches: impl Iterator<Item = Range<Time>>, within: &Range<Time>) -> Duration {
    let mut reached = within.start;
    let new_part = |stretch: Range<Time>| {
        let (from, to) = (stretch.start.max(reached), stretch.end.min(within.end));
        reached = reached.max(to);
        to.since(from)
    };
    stretches.map(new_part).sum()
}
