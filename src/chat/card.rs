//! How an incident's card reads, from its confirmation to its end.

use std::collections::BTreeMap;

use super::atlas::Atlas;
use super::button::{self, Button, During};
use super::insiders::{unname, unname_tools};
use super::ledger::{Card, Fold};
use super::outgoing::{Outgoing, Tone};
use super::text::{self, clock, dotted, moment, name, plain, relative};
use crate::core::words::{capital, count, excerpt, list};
use crate::core::{
    BotStatus, CureRecord, GuardName, IncidentRecord, Phase, RestartRecord, State, Step, Trigger,
    Verdict, span,
};
use crate::supervisor::of_service;

/// How many of the latest cures a card tells of.
const CURES: usize = 3;
/// How many of the commonest causes a shared card names.
const CAUSES: usize = 8;
const NOTHING: &str = "Nothing for now. You get a page if you are needed.";

/// `fleet` is every bot's status now.
pub fn card(card: &Card, fleet: &[BotStatus], atlas: &Atlas) -> Outgoing {
    let Card { restart, failed, .. } = card;
    let incident = card.open().next().unwrap_or(&card.incident);
    let status = fleet.iter().find(|status| status.name == incident.bot);
    let (draft, mut buttons) = match incident.ended_at {
        None => (trouble(card, incident, fleet), buttons(incident, status)),
        Some(_) => (
            ended(card),
            Vec::from_iter(
                (incident.phase != Phase::Dropped).then(|| button::history(&incident.bot)),
            ),
        ),
    };
    let missed = &Vec::from_iter(card.members().flat_map(|it| &it.missed_mentions).copied());
    let missed = (!missed.is_empty()).then(|| {
        let links = atlas.links(missed).map(|links| format!(": {links}")).unwrap_or_default();
        format!("{} missed{links}", count(missed.len(), "mention"))
    });
    let service = (!incident.restarts.is_empty()).then(|| {
        let restarts = match (incident.restarts.len().saturating_sub(failed.len()), failed.len()) {
            (0, failed) => count(failed, "failed restart"),
            (made, failed) => text::restarts(made, failed),
        };
        format!("{restarts} {}", excerpt(&of_service(&incident.service), 100))
    });
    let logs = status.and_then(|bot| {
        button::step(Step::Logs, bot, Some(incident.id), Some(During::Incident(incident.id)))
    });
    buttons.extend(logs.filter(|logs| !buttons.contains(logs)));
    let plan = incident
        .ended_at
        .is_none()
        .then(|| [text::canary(&doing(incident)), text::you(advice(incident))]);
    let numbers = list(card.members().map(|it| it.id), 5);
    let plural = if card.siblings.is_empty() { "" } else { "s" };
    draft
        .lines(missed)
        .lines(cure_notes(incident))
        .lines(restart.as_ref().and_then(restart_note))
        .lines(plan.into_iter().flatten())
        .buttons(buttons)
        .footer(dotted([format!("Incident{plural} {numbers}"), service.unwrap_or_default()]))
}

/// The card for a channel that bots read.
pub fn overheard(of: &Card, fleet: &[BotStatus], atlas: &Atlas) -> Outgoing {
    let (mut of, mut fleet) = (of.clone(), fleet.to_vec());
    unname_tools(&mut fleet);
    let members = [&mut of.incident].into_iter().chain(&mut of.siblings);
    for IncidentRecord { post_mortem, diagnosis, reason, .. } in members {
        let Some(seen) = post_mortem else { continue };
        let evidence = diagnosis.as_mut().map(|it| &mut it.evidence);
        for text in evidence.into_iter().chain([&mut seen.likely_cause, reason]) {
            unname(text, seen.tool.as_deref());
        }
    }
    card(&of, &fleet, atlas).unquoted()
}

/// `ceo is`, or `ceo and ops are`.
fn subject<'a>(incidents: impl Iterator<Item = &'a IncidentRecord> + Clone) -> String {
    let verb = if incidents.clone().count() > 1 { "are" } else { "is" };
    let most = if incidents.clone().all(|it| it.bot.as_str().len() <= 24) { 3 } else { 1 };
    format!("{} {verb}", list(incidents.map(|it| name(&it.bot)), most))
}

/// What is wrong. `incident` is the first that is open.
fn trouble(card: &Card, incident: &IncidentRecord, fleet: &[BotStatus]) -> Outgoing {
    let status = fleet.iter().find(|status| status.name == incident.bot);
    let (tone, mark, trouble) = match (incident.phase, incident.guard) {
        (Phase::Curing, _) => (Tone::Warning, "🩹", "being treated"),
        (Phase::Restarting, _) => (Tone::Warning, "🔄", "being restarted"),
        (Phase::Verifying, _) => (Tone::Warning, "🔄", "starting again"),
        (_, Some(GuardName::Unproven)) => (Tone::Warning, "🟠", "yet to give a first answer"),
        _ if status.is_some_and(|bot| bot.state == State::Down) => (Tone::Bad, "🔴", "down"),
        _ if incident.cause.is_spoken() => (Tone::Bad, "🔴", "failing"),
        _ => (Tone::Bad, "🔴", "stuck"),
    };
    let shared = (card.open().count() > 1).then(|| "They run in one service".to_owned());
    let around = [
        shared.unwrap_or_default(),
        others(card, fleet),
        status.map(text::vitals).unwrap_or_default(),
    ];
    Outgoing::embed(tone, format!("{mark} {} {trouble}", subject(card.open())))
        .line(cause(incident))
        .line(text::evidence(incident))
        .quote(incident.quote.as_deref())
        .line(dotted([format!("Since {}", moment(incident.started_at)), misses(incident)]))
        .line(dotted(around))
}

/// To follow "The canary".
fn doing(incident: &IncidentRecord) -> String {
    let reason = plain(&incident.reason, 300);
    match (incident.phase, incident.guard, incident.until.map(moment)) {
        (Phase::Restarting, ..) => "is restarting it.".to_owned(),
        (Phase::Verifying, _, Some(until)) => {
            format!("has restarted it, and waits for an answer until {until}.")
        }
        (Phase::Curing, _, Some(until)) => {
            format!("tries a smaller cure, and waits for an answer until {until}. {reason}")
        }
        (Phase::Curing, ..) => format!("tries a smaller cure first. {reason}"),
        (_, Some(GuardName::Patience | GuardName::Backoff | GuardName::Budget), Some(until)) => {
            format!("restarts it at {until}, unless it answers. {reason}")
        }
        (Phase::Held, _, Some(until)) => format!("holds off until {until}. {reason}"),
        (Phase::Held, ..) if incident.advice.is_some() => format!("does not restart it. {reason}"),
        (Phase::Held, ..) => format!("holds off. {reason}"),
        _ => format!("probes it again, and then decides. {reason}"),
    }
}

fn advice(incident: &IncidentRecord) -> &str {
    match (&incident.advice, incident.guard) {
        (Some(advice), _) => &advice.text,
        (None, Some(GuardName::Paused)) => "Resume it, once it should be watched again.",
        (None, _) => NOTHING,
    }
}

/// The first is what is advised. A restart is not offered where it is known not to help.
fn buttons(incident: &IncidentRecord, status: Option<&BotStatus>) -> Vec<Button> {
    let IncidentRecord { id, bot, phase, guard, advice, .. } = incident;
    let step = |step| button::step(step, status?, Some(*id), Some(During::Incident(*id)));
    let (why, wait) = (Some(button::why(bot)), Some(button::wait(bot, *id)));
    let buttons = match (advice.as_ref().map(|it| it.step), guard) {
        _ if matches!(phase, Phase::Restarting | Phase::Verifying) => vec![why],
        (_, Some(GuardName::Paused)) => vec![Some(button::resume(bot)), step(Step::Restart), why],
        (Some(Step::Logs), _) => vec![step(Step::Logs), step(Step::Restart), why, wait],
        (Some(advised), _) => vec![step(advised), why, wait],
        (None, _) => vec![why, step(Step::Restart), wait],
    };
    buttons.into_iter().flatten().collect()
}

fn ended(card: &Card) -> Outgoing {
    let back = || card.members().filter(|it| it.phase != Phase::Dropped);
    let incident = back().next().unwrap_or(&card.incident);
    let from = card.members().map(|it| it.started_at).min().unwrap_or_default();
    let to = card.members().filter_map(|it| it.ended_at).max().unwrap_or(from);
    let draft = match incident.phase {
        Phase::Dropped => Outgoing::embed(
            Tone::Neutral,
            format!("⚪ {} no longer watched", subject(card.members())),
        ),
        _ => Outgoing::embed(
            Tone::Good,
            format!("✅ {} back · down {}", subject(back()), span(to.since(from))),
        ),
    };
    draft
        .line(cause(incident))
        .line(text::evidence(incident))
        .quote(incident.quote.as_deref())
        .line(dotted([format!("From {} to {}", clock(from), moment(to)), misses(incident)]))
        .lines(
            (!incident.reason.is_empty()).then(|| format!("**{}**", plain(&incident.reason, 300))),
        )
}

fn cause(incident: &IncidentRecord) -> String {
    format!("**{}**", plain(&capital(incident.headline()), 180))
}

fn misses(incident: &IncidentRecord) -> String {
    count(incident.misses as usize, "miss")
}

/// Is it this bot alone? That is the first thing that a person wants to know.
fn others(card: &Card, fleet: &[BotStatus]) -> String {
    let others = || fleet.iter().filter(|other| card.open().all(|it| it.bot != other.name));
    let failing = others().filter(|other| other.incident.is_some() || other.misses > 0).count();
    match (failing, others().count()) {
        (_, 0) => String::new(),
        (0, _) if others().all(|other| other.state.is_fine()) => "Others are fine".to_owned(),
        (0, _) => "No other is known to fail".to_owned(),
        (failing, all) => format!("{failing} of {} failing too", count(all, "other")),
    }
}

/// What came of the smaller cures, unless the incident's own sentence tells just that.
fn cure_notes(IncidentRecord { cures, reason, .. }: &IncidentRecord) -> Vec<String> {
    let note = |cure: &CureRecord| {
        let detail = cure
            .detail
            .as_deref()
            .filter(|_| cures.last().is_some_and(|it| std::ptr::eq(it, cure)));
        let sentence = match detail {
            Some(it) => format!("{}: {}", cure.sentence().trim_end_matches('.'), plain(it, 80)),
            None => cure.sentence(),
        };
        let is_news = cure.ended_at.is_some() && sentence != *reason;
        is_news.then(|| format!("{} {sentence}", clock(cure.started_at)))
    };
    cures.iter().skip(cures.len().saturating_sub(CURES)).filter_map(note).collect()
}

/// What the incident's own sentence may leave out: who asked for a restart, or what went wrong.
fn restart_note(restart: &RestartRecord) -> Option<String> {
    let at = clock(restart.started_at);
    let detail = restart.detail.as_deref().map(|detail| format!(": {}", plain(detail, 200)));
    let detail = detail.unwrap_or_default();
    match restart.result {
        Verdict::Failed => Some(format!("The restart at {at} failed{detail}")),
        Verdict::DidNotHelp => Some(format!("The restart at {at} did not help{detail}")),
        _ if !detail.is_empty() => Some(format!("The restart at {at}{detail}")),
        _ if restart.trigger == Trigger::Person => {
            Some(format!("Restart at {at}: {}", plain(&restart.reason, 200)))
        }
        _ => None,
    }
}

/// The card that many incidents share.
pub fn fold(fold: &Fold) -> Outgoing {
    let mut by_cause = BTreeMap::<&str, Vec<_>>::new();
    for member in fold.open() {
        let cause =
            if member.headline.is_empty() { member.cause.phrase() } else { &member.headline };
        by_cause.entry(cause).or_default().push(&member.bot);
    }
    let mut by_cause = Vec::from_iter(by_cause);
    by_cause.sort_by_key(|(_, bots)| std::cmp::Reverse(bots.len()));
    let causes = by_cause.into_iter().take(CAUSES).map(|(cause, bots)| {
        format!("🔴 {}: {}", plain(&capital(cause), 80), list(bots.into_iter().map(name), 3))
    });
    let ends = || fold.members.values().filter_map(|member| member.end);
    let tally = [
        (Phase::Rescued, "back after a restart"),
        (Phase::Cured, "back after a smaller cure"),
        (Phase::Recovered, "back unaided"),
        (Phase::Dropped, "no longer watched"),
    ]
    .map(|(how, words)| match ends().filter(|(_, phase)| *phase == how).count() {
        0 => String::new(),
        number => format!("{number} {words}"),
    });
    let since = fold.members.values().map(|member| member.confirmed_at).min().unwrap_or_default();
    let draft = match (fold.open().count(), ends().map(|(time, _)| time).max()) {
        (0, Some(end)) => {
            let title = format!("✅ {} ended", count(fold.members.len(), "more incident"));
            Outgoing::embed(Tone::Good, title).line(format!(
                "From {} to {}",
                clock(since),
                moment(end)
            ))
        }
        (open, _) => Outgoing::embed(Tone::Bad, format!("🔴 {} failing", count(open, "more bot")))
            .line(format!("The first {}", relative(since))),
    };
    draft
        .line(dotted(tally))
        .lines(causes)
        .lines(
            fold.open()
                .next()
                .map(|_| text::canary("sees to each of them, as to those on the cards above.")),
        )
        .lines(fold.open().next().map(|_| text::you(NOTHING)))
        .footer("Incidents that open together share this card")
        .buttons([button::all_bots(), button::incidents()])
}
