//! The fleet's last seven days: a line for the board, and the weekly digest.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use chrono_tz::Tz;

use crate::core::{BotName, IncidentRecord, Phase, RestartRecord, Time, Verdict};
use crate::store::{Counts, Error, Reader, Tally};

const WEEK: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub incidents: usize,
    /// Incidents that ended after a restart of ours.
    pub rescued: usize,
    /// Those that ended after a smaller cure.
    pub cured: usize,
    /// The part of the incidents that fell in the week, summed over bots.
    pub down: Duration,
    /// Without recycles, and without those that failed.
    pub restarts: usize,
    pub failed_restarts: usize,
    /// These are no outages: one that goes wrong becomes an incident, and counts as that.
    pub recycles: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BotWeek {
    pub name: BotName,
    pub totals: Totals,
    pub counts: Counts,
    /// From hourly sums, so within about 3%.
    pub p95_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Week {
    pub during: Range<Time>,
    pub totals: Totals,
    /// Probes posted since midnight.
    pub probes_today: u64,
    /// The sum of `bots`.
    pub counts: Counts,
    /// Those that were down longest come first, then those that missed most.
    pub bots: Vec<BotWeek>,
}

impl Week {
    /// Without `counts` and `bots`, and cheap enough for every refresh of the board.
    pub fn brief(reader: &Reader, now: Time, zone: Tz) -> Result<Self, Error> {
        Ok(Self::outline(reader, now, zone)?.0)
    }

    pub fn read(reader: &Reader, now: Time, zone: Tz) -> Result<Self, Error> {
        let (mut week, mut totals) = Self::outline(reader, now, zone)?;
        for name in reader.bots()? {
            let mut tally = Tally::default();
            reader.each_hour(&name, &week.during, |_, hour| tally += &hour)?;
            let totals = totals.remove(&name).unwrap_or_default();
            if tally.counts.total() > 0 || totals != Totals::default() {
                let p95_ms = tally.latencies.percentile(95);
                week.counts += tally.counts;
                week.bots.push(BotWeek { name, totals, counts: tally.counts, p95_ms });
            }
        }
        week.bots.sort_by_key(|bot| Reverse((bot.totals.down, bot.counts.missed)));
        Ok(week)
    }

    fn outline(
        reader: &Reader,
        now: Time,
        zone: Tz,
    ) -> Result<(Self, BTreeMap<BotName, Totals>), Error> {
        let during = now - WEEK..now;
        let (mut totals, mut by_bot) = (Totals::default(), BTreeMap::<_, Totals>::new());
        for incident in
            reader.incidents_since(during.start)?.iter().filter(|it| it.started_at <= now)
        {
            totals.add_incident(incident, &during);
            by_bot.entry(incident.bot.clone()).or_default().add_incident(incident, &during);
        }
        for restart in reader.restarts(None, &during)? {
            totals.add_restart(&restart);
            for bot in &restart.bots {
                by_bot.entry(bot.clone()).or_default().add_restart(&restart);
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
    fn add_incident(&mut self, incident: &IncidentRecord, week: &Range<Time>) {
        let end = incident.ended_at.map_or(week.end, |end| end.min(week.end));
        self.incidents += 1;
        self.rescued += usize::from(incident.phase == Phase::Rescued);
        self.cured += usize::from(incident.phase == Phase::Cured);
        self.down += end.since(incident.started_at.max(week.start));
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
