//! A fleet's figures over a range of time: for the board, the digest and `history`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use chrono_tz::Tz;

use crate::core::words::count;
use crate::core::{
    BotName, BotStatus, Cost, DAY, HOUR, IncidentRecord, Phase, RestartRecord, Time, Verdict, span,
};
use crate::store::{Counts, Error, Reader, Tally};

pub const WEEK: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub incidents: usize,
    /// Incidents that ended after a restart of ours.
    pub rescued: usize,
    /// Those that ended after a smaller cure.
    pub cured: usize,
    /// The part of the incidents that fell in the range, summed over bots.
    pub down: Duration,
    /// Without recycles, and without those that failed.
    pub restarts: usize,
    pub failed_restarts: usize,
    /// These are no outages: one that goes wrong becomes an incident, and counts as that.
    pub recycles: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BotPeriod {
    pub name: BotName,
    pub totals: Totals,
    pub counts: Counts,
    /// From hourly sums, so within about 3%.
    pub p95_ms: Option<u64>,
    /// Of the probes that it got, in an average day on which it was watched.
    pub cost: Cost,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    pub during: Range<Time>,
    pub totals: Totals,
    /// Probes posted since midnight.
    pub probes_today: u64,
    /// The sum of `bots`.
    pub counts: Counts,
    /// Those that were down longest come first, then those that missed most.
    pub bots: Vec<BotPeriod>,
}

impl Period {
    /// The last week without `counts` and `bots`, and cheap enough for every refresh of the board.
    pub fn brief(reader: &Reader, now: Time, zone: Tz) -> Result<Self, Error> {
        Ok(Self::outline(reader, now - WEEK..now, None, zone)?.0)
    }

    /// Of `only` these bots, or of all. `fleet` tells what one probe costs.
    pub fn read(
        reader: &Reader,
        during: Range<Time>,
        (only, fleet): (Option<&[BotName]>, &[BotStatus]),
        zone: Tz,
    ) -> Result<Self, Error> {
        let (mut period, mut totals) = Self::outline(reader, during.clone(), only, zone)?;
        let prices: BTreeMap<_, _> = fleet.iter().map(|bot| (&bot.name, bot.probe_cost)).collect();
        for name in only.map_or_else(|| reader.bots(), |bots| Ok(bots.to_vec()))? {
            let (mut tally, mut first) = (Tally::default(), during.end);
            reader.each_hour(&name, &during, |at, hour| {
                tally += &hour;
                first = first.min(at);
            })?;
            let totals = totals.remove(&name).unwrap_or_default();
            if tally.counts.total() > 0 || totals != Totals::default() {
                let since =
                    reader.first_probe_at(&name)?.unwrap_or(first).max(first.min(during.start));
                let days = during.end.since(since).max(HOUR).div_duration_f64(DAY);
                let price = prices.get(&name).copied().unwrap_or_default();
                let cost = price.times(tally.counts.sent as f64 / days);
                let p95_ms = tally.latencies.percentile(95);
                period.counts += tally.counts;
                period.bots.push(BotPeriod { name, totals, counts: tally.counts, p95_ms, cost });
            }
        }
        period.bots.sort_by_key(|bot| Reverse((bot.totals.down, bot.counts.missed)));
        Ok(period)
    }

    pub fn cost(&self) -> Cost {
        self.bots.iter().map(|bot| bot.cost).sum()
    }

    fn outline(
        reader: &Reader,
        during: Range<Time>,
        only: Option<&[BotName]>,
        zone: Tz,
    ) -> Result<(Self, BTreeMap<BotName, Totals>), Error> {
        let (mut totals, mut by_bot) = (Totals::default(), BTreeMap::<_, Totals>::new());
        let (now, counts) = (during.end, |bot: &BotName| only.is_none_or(|it| it.contains(bot)));
        for incident in reader.incidents_since(during.start)? {
            if incident.started_at <= now && counts(&incident.bot) {
                totals.add_incident(&incident, &during);
                by_bot.entry(incident.bot.clone()).or_default().add_incident(&incident, &during);
            }
        }
        for restart in
            reader.restarts(None, &during)?.iter().filter(|it| it.bots.iter().any(counts))
        {
            totals.add_restart(restart);
            for bot in &restart.bots {
                by_bot.entry(bot.clone()).or_default().add_restart(restart);
            }
        }
        let probes_today = reader.sent_during(&(midnight(now, zone)..now))?;
        Ok((
            Self { during, totals, probes_today, counts: Counts::default(), bots: Vec::new() },
            by_bot,
        ))
    }
}

impl Totals {
    /// `3 incidents, 2 rescued, 41 min down`.
    pub fn trouble(&self) -> String {
        let Self { incidents, rescued, cured, down, .. } = *self;
        if incidents == 0 {
            return "no incidents".to_owned();
        }
        let gently =
            if cured > 0 { format!(" ({cured} without a restart)") } else { String::new() };
        let incidents = count(incidents, "incident");
        format!("{incidents}, {} rescued{gently}, {} down", rescued + cured, span(down))
    }

    fn add_incident(&mut self, incident: &IncidentRecord, during: &Range<Time>) {
        let end = incident.ended_at.map_or(during.end, |end| end.min(during.end));
        self.incidents += 1;
        self.rescued += usize::from(incident.phase == Phase::Rescued);
        self.cured += usize::from(incident.phase == Phase::Cured);
        self.down += end.since(incident.started_at.max(during.start));
    }

    pub fn add_restart(&mut self, restart: &RestartRecord) {
        *match restart.result {
            Verdict::Failed => &mut self.failed_restarts,
            _ if restart.trigger.is_recycle() => &mut self.recycles,
            _ => &mut self.restarts,
        } += 1;
    }
}

/// In some zones daylight saving skips midnight, and the day begins at one.
fn midnight(now: Time, zone: Tz) -> Time {
    let today = now.utc().with_timezone(&zone).date_naive();
    let at = |hour| today.and_hms_opt(hour, 0, 0)?.and_local_timezone(zone).earliest();
    at(0).or_else(|| at(1)).map_or(now, Time::from)
}
