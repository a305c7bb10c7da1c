//! How an incident's card reads, from its confirmation to its end.

use std::collections::BTreeMap;

use super::board::is_fine;
use super::button;
use super::ledger::{Card, Fold};
use super::outgoing::{Outgoing, Tone};
use super::text::{self, clock, dotted, moment, name, plain, relative};
use crate::core::words::{count, excerpt, list};
use crate::core::{
    BotStatus, Cause, CureRecord, GuardName, GuildId, IncidentRecord, Phase, RestartRecord, State,
    Trigger, Verdict, span,
};
use crate::supervisor::of_service;

/// How many of the latest cures a card tells of.
const CURES: usize = 3;

/// `fleet` is every bot's status now.
pub fn card(card: &Card, fleet: &[BotStatus], guild: GuildId) -> Outgoing {
    let Card { incident, restart, failed, .. } = card;
    let draft = match incident.ended_at {
        None => open(incident, fleet),
        Some(_) => ended(incident),
    };
    let missed = &incident.missed_mentions;
    let missed = (!missed.is_empty()).then(|| {
        format!("{} missed: {}", count(missed.len(), "mention"), text::links(guild, missed))
    });
    let service = (!incident.restarts.is_empty()).then(|| {
        let restarts = match (incident.restarts.len().saturating_sub(failed.len()), failed.len()) {
            (0, failed) => count(failed, "failed restart"),
            (made, failed) => text::restarts(made, failed),
        };
        format!("{restarts} {}", excerpt(&of_service(&incident.service), 100))
    });
    let has_logs = fleet.iter().any(|bot| bot.name == incident.bot && bot.has_logs);
    draft
        .lines(cure_notes(incident))
        .lines(restart.as_ref().and_then(restart_note))
        .lines(missed)
        .buttons(has_logs.then(|| button::logs(&incident.bot, incident.id)))
        .footer(dotted([format!("Incident {}", incident.id), service.unwrap_or_default()]))
}

/// The card for a channel that bots read. An agent can make up a tool's name, so that is withheld
/// like the rest of what it says.
pub fn overheard(of: &Card, fleet: &[BotStatus], guild: GuildId) -> Outgoing {
    let (mut of, mut fleet) = (of.clone(), fleet.to_vec());
    let unname = |text: &mut String, tool: &Option<String>| {
        tool.iter().for_each(|tool| *text = text.replace(tool, "a tool"));
    };
    for agent in fleet.iter_mut().flat_map(|bot| &mut bot.agent) {
        agent.summary.iter_mut().for_each(|summary| unname(summary, &agent.tool));
    }
    of.incident.post_mortem.iter_mut().for_each(|it| unname(&mut it.likely_cause, &it.tool));
    card(&of, &fleet, guild).unquoted()
}

fn open(incident: &IncidentRecord, fleet: &[BotStatus]) -> Outgoing {
    let IncidentRecord { id, bot, phase, guard, cause, .. } = incident;
    let status = fleet.iter().find(|status| status.name == *bot);
    let (tone, mark, trouble) = match (phase, guard) {
        (Phase::Curing, _) => (Tone::Warning, "🩹", "is being treated"),
        (Phase::Restarting, _) => (Tone::Warning, "🔄", "is being restarted"),
        (Phase::Verifying, _) => (Tone::Warning, "🔄", "was restarted"),
        (_, Some(GuardName::Unproven)) => (Tone::Warning, "🟠", "has never answered"),
        _ if status.is_some_and(|bot| bot.state == State::Down) => (Tone::Bad, "🔴", "is down"),
        _ if cause.is_spoken() => (Tone::Bad, "🔴", "is failing"),
        _ => (Tone::Bad, "🔴", "is stuck"),
    };
    let is_in_hand = matches!(phase, Phase::Restarting | Phase::Verifying);
    let can_restart = !is_in_hand && status.is_none_or(|bot| bot.service.is_some());
    let until = incident.until.map(|time| match (phase, guard) {
        (Phase::Restarting, _) => format!("The restart has until {}", moment(time)),
        (Phase::Verifying | Phase::Curing, _) => format!("It has until {} to answer", moment(time)),
        (_, Some(GuardName::Patience | GuardName::Backoff)) if can_restart => {
            format!("Restart due at {}", moment(time))
        }
        _ => format!("Waiting until {}", moment(time)),
    });
    let wait = match guard {
        Some(GuardName::Paused) => button::resume(bot),
        _ => button::wait(bot, *id),
    };
    Outgoing::embed(tone, format!("{mark} {} {trouble}", name(bot)))
        .line(format!("Since {}", moment(incident.started_at)))
        .line(symptom(incident))
        .quote(incident.quote.as_deref())
        .lines(incident.post_mortem.as_deref().map(text::cause))
        .line(dotted([others(incident, fleet), status.map(text::vitals).unwrap_or_default()]))
        .line(strong(&incident.reason))
        .lines(until)
        .buttons(can_restart.then(|| button::restart_now(bot, *id)))
        .buttons((!is_in_hand).then_some(wait))
        .buttons([button::why(bot)])
}

fn ended(incident: &IncidentRecord) -> Outgoing {
    let (bot, from) = (name(&incident.bot), incident.started_at);
    let to = incident.ended_at.unwrap_or(from);
    let draft = match incident.phase {
        Phase::Dropped => Outgoing::embed(Tone::Neutral, format!("⚪ {bot} is no longer watched")),
        _ => {
            Outgoing::embed(Tone::Good, format!("✅ {bot} is back · down {}", span(to.since(from))))
        }
    };
    draft
        .line(format!("From {} to {}", clock(from), moment(to)))
        .line(symptom(incident))
        .quote(incident.quote.as_deref())
        .lines(incident.post_mortem.as_deref().map(text::cause))
        .line(strong(&incident.reason))
        .buttons((incident.phase != Phase::Dropped).then(|| button::history(&incident.bot)))
}

fn strong(reason: &str) -> String {
    let reason = plain(reason, 300);
    if reason.is_empty() { reason } else { format!("**{reason}**") }
}

fn symptom(incident: &IncidentRecord) -> String {
    let misses = count(incident.misses as usize, "miss");
    format!("{} ({misses})", text::capital(incident.phrase()))
}

/// Is it this bot alone? That is the first thing that a person wants to know.
fn others(incident: &IncidentRecord, fleet: &[BotStatus]) -> String {
    let others = || fleet.iter().filter(|other| other.name != incident.bot);
    let failing = others().filter(|other| other.incident.is_some() || other.misses > 0).count();
    match (failing, others().count()) {
        (_, 0) => String::new(),
        (0, _) if others().all(|other| is_fine(other.state)) => "Others are fine".to_owned(),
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
    let mut by_cause = BTreeMap::<Cause, Vec<_>>::new();
    for member in fold.open() {
        by_cause.entry(member.cause).or_default().push(&member.bot);
    }
    let causes = by_cause.into_iter().map(|(cause, bots)| {
        let names = list(bots.into_iter().map(name), 3);
        format!("🔴 {}: {names}", text::capital(cause.phrase()))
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
        .footer("Incidents that open together share this card")
        .buttons([button::all_bots(), button::incidents()])
}
