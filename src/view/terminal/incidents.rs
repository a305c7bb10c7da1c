//! `incidents`: each one as a short timeline.

use super::table::{Cell, aligned, plain, styled};
use super::{
    BAD, Clock, GOOD, HEADING, NEUTRAL, attempt, operator_action, paragraphs, remarked, restart,
};
use crate::core::words::{capital, count};
use crate::core::{Phase, Time, span};
use crate::view::{Incident, Incidents, sentence};

/// The open and the newest come last, nearest to the prompt.
pub fn incidents(page: &Incidents, clock: Clock) -> String {
    let note = match page.total.saturating_sub(page.incidents.len() as u64) {
        _ if page.total == 0 => "No incidents.".to_owned(),
        0 => String::new(),
        more => format!("{} not shown: add --all.", count(more as usize, "older incident")),
    };
    paragraphs([note].into_iter().chain(page.incidents.iter().rev().map(|it| incident(it, clock))))
}

fn incident(incident: &Incident, clock: Clock) -> String {
    let record = &incident.record;
    let (style, ending) = match record.phase {
        Phase::Rescued | Phase::Cured | Phase::Recovered => (GOOD, record.phase.word()),
        Phase::Dropped => (NEUTRAL, record.phase.word()),
        _ => (BAD, "open"),
    };
    let mut heading = format!(
        "{} · {} · down {}",
        styled(HEADING, format!("#{} {}", record.id, record.bot)),
        styled(style, ending),
        span(incident.down)
    );
    if !record.missed_mentions.is_empty() {
        heading += &format!(" · {} missed", count(record.missed_mentions.len(), "mention"));
    }
    let cause = format!("{}. {}", capital(record.headline()), record.evidence());
    heading += &format!("\n  {}", plain(cause.trim_end()));

    let quote = record.quote.as_ref().map(|quote| format!("“{quote}”")).unwrap_or_default();
    let mut steps: Vec<(Time, [Cell; 2])> = vec![
        (record.started_at, [plain("first miss"), Cell::default()]),
        (record.confirmed_at, [plain("confirmed"), plain(quote)]),
    ];
    steps.extend(incident.actions.iter().map(|it| (it.at, operator_action(it))));
    steps.extend(record.post_mortem.iter().filter_map(|seen| {
        let findings = sentence::findings(seen).join(" · ");
        (!findings.is_empty()).then(|| (seen.taken_at, [plain("post-mortem"), plain(findings)]))
    }));
    steps.extend(record.cures.iter().map(|it| {
        (it.started_at, attempt(it.cure.phrase(), it.result, &it.reason, it.detail.as_deref()))
    }));
    steps.extend(incident.restarts.iter().map(|it| (it.started_at, restart(it))));
    steps.sort_by_key(|(at, _)| *at);

    let guard = record.guard.map(|guard| format!(" by {guard}")).unwrap_or_default();

    let last = [
        plain(record.ended_at.map_or_else(|| "now".to_owned(), |at| clock.date(at))),
        plain(format!("{}{guard}", record.phase)),
        remarked(&record.reason, clock.until(record.until)),
    ];
    let rows = steps.into_iter().map(|(at, [what, why])| [plain(clock.date(at)), what, why]);
    format!("{heading}\n{}", aligned("  ", rows.chain([last])))
}
