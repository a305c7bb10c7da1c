//! `history`: the figures, the latest probes, and what else happened.

use super::table::{Cell, aligned, maybe, plain, styled};
use super::{
    Clock, DOUBTFUL, HEADING, NEUTRAL, operator_action, paragraphs, probes, restart, section,
};
use crate::core::words::count;
use crate::core::{Change, Overdue, OverdueRecord, Start, span};
use crate::view::{History, millis, percent};

/// How many events are listed.
const EVENTS: usize = 20;

pub fn history(history: &History, clock: Clock) -> String {
    let heading = styled(HEADING, format!("{}, the last {}", history.bot, span(history.range)));
    let figures = match history.counts.total() {
        0 => "  No probes in this range.".to_owned(),
        _ => figures(history, clock),
    };
    paragraphs([
        format!("{heading}\n{figures}"),
        section("Latest probes", probes(history.latest.iter().rev(), clock)),
        events(history, clock),
    ])
}

fn figures(history: &History, clock: Clock) -> String {
    let counts = history.counts;
    let some = |number: u64, what| (number > 0).then(|| format!("{number} {what}"));
    let blind = Some(history.time_blind()).filter(|time| !time.is_zero());
    let uncounted = [
        blind.map(|time| format!("could not tell for {}", span(time))),
        some(counts.void, "void"),
        some(counts.excused, "missed while starting"),
    ];
    let about = if history.approximate { "about " } else { "" };
    let latency = |value: Option<u64>| value.map(|value| format!("{about}{}", millis(value)));
    let sample = history.sample.as_ref();
    let read = sample.map(|sample| clock.relative(sample.at));
    let rows = [
        (
            "availability",
            history.availability.map(percent),
            Some(format!("{} answered, {} missed", counts.answered, counts.missed)),
        ),
        (
            "coverage",
            history.coverage.map(percent),
            Some(uncounted.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        ),
        ("median", latency(history.median_ms), None),
        ("p95", latency(history.p95_ms), None),
        ("uptime", sample.and_then(|sample| sample.uptime_ms).map(millis), read.clone()),
        (
            "memory",
            sample.and_then(|sample| sample.memory_bytes).map(|bytes| bytes.to_string()),
            read,
        ),
    ];
    aligned(
        "  ",
        rows.into_iter()
            .filter_map(|(name, figure, note)| Some([plain(name), plain(figure?), maybe(note)])),
    )
}

fn events(history: &History, clock: Clock) -> String {
    let restarts = history.restarts.iter().map(|it| (it.started_at, restart(it)));
    let starts = history
        .starts
        .iter()
        .map(|it| (it.at, [styled(DOUBTFUL, "started, not by us"), plain(run_before(it))]));
    let blind = history.blind.iter().map(|it| {
        (
            it.from,
            [
                styled(NEUTRAL, format!("blind for {}", span(it.to.since(it.from)))),
                plain(&it.reason),
            ],
        )
    });
    let starts = starts.chain(history.config_changes.iter().map(|it| {
        let refusal = it.refusal.as_ref().map(|it| format!("; it would be refused: {}", it.why));
        let what = Change::clause(&it.changes) + &refusal.unwrap_or_default();
        (it.at, [styled(DOUBTFUL, "config changed"), plain(what)])
    }));
    let actions = history.actions.iter().map(|it| (it.at, operator_action(it)));
    let mut events: Vec<_> = actions.chain(restarts).chain(starts).chain(blind).collect();
    events.extend(history.overdue.iter().map(|it| (it.at, overdue(it, clock))));
    events.sort_by_key(|(at, _)| *at);
    let earlier = events.len().saturating_sub(EVENTS);
    let heading = match earlier {
        0 => "Events".to_owned(),
        _ => format!("The latest {EVENTS} of {}", count(events.len(), "event")),
    };
    let rows = events
        .into_iter()
        .skip(earlier)
        .map(|(at, [what, why])| [plain(clock.date(at)), what, why]);
    section(&heading, aligned("", rows))
}

fn overdue(record: &OverdueRecord, clock: Clock) -> [Cell; 2] {
    let Overdue { duty, since } = &record.overdue;
    if record.is_over {
        [styled(NEUTRAL, "no longer overdue"), plain(duty)]
    } else {
        [styled(DOUBTFUL, "overdue"), plain(format!("{duty}, since {}", clock.date(*since)))]
    }
}

fn run_before(start: &Start) -> String {
    match (start.previous_run_ms.map(millis), &start.previous_exit) {
        (Some(run), Some(exit)) => format!("the run before lasted {run}: {exit}"),
        (Some(run), None) => format!("the run before lasted {run}"),
        (None, Some(exit)) => format!("the run before: {exit}"),
        (None, None) => String::new(),
    }
}
