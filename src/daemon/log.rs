//! The log: what the core asks for and records, told as it happens.
//!
//! Text from outside passes through [`line`], so it cannot forge a line or steer a terminal. What
//! people write never gets here.

use tracing::{debug, error, info, warn};

use crate::core::words::list;
use crate::core::{
    Action, Alert, Event, IncidentRecord, Level, LinkEvent, Phase, ProbeRecord, Record,
    RestartRecord, Verdict, span,
};
use crate::view::sentence::{line, outcome, verdict};

pub(super) fn warnings(warnings: &[String]) {
    for warning in warnings {
        warn!("{}", line(warning));
    }
}

pub(super) fn event(event: &Event) {
    match event {
        Event::Link(link, LinkEvent::Ready { canary }) => info!(%canary, "connected to {link}"),
        Event::Link(link, LinkEvent::Resumed) => {
            info!("connected to {link} again, with nothing lost")
        }
        Event::Link(link, LinkEvent::Lost { reason } | LinkEvent::Refused { reason }) => {
            warn!("no link to {link}: {}", line(reason))
        }
        Event::Link(_, LinkEvent::Overflow) => warn!("events came faster than they could be read"),
        Event::Stored(Ok(())) => info!("the store can be written again"),
        Event::Stored(Err(reason)) => error!("the store cannot be written: {}", line(reason)),
        Event::Pinged { order, result: Err(reason) } => {
            info!(bot = %order.mention.name, "a ping could not be sent: {}", line(reason));
        }
        Event::Posted { probe, result: Ok(stamp), .. } => debug!(%probe, id = %stamp.id, "posted"),
        _ => {}
    }
}

pub(super) fn action(action: &Action) {
    match action {
        Action::Post { probe, mention } => info!(bot = %mention.name, %probe, "probing"),
        Action::Ping(order) => debug!(bot = %order.mention.name, "pinging"),
        Action::Say { mention, .. } => info!(bot = %mention.name, "sending after_restart"),
        Action::TellLost { .. } => info!("telling a person of a lost mention"),
        Action::Audit { probe, .. } => debug!(%probe, "no answer seen: checking the miss"),
        Action::Search(order) => debug!(channel = %order.channel, "searching for a post"),
        Action::Inspect { service, .. } => debug!(%service, "inspecting"),
        Action::Cure(order) => {
            warn!(bot = %order.name, cure = %order.cure, "trying {}", order.cure.phrase());
        }
        Action::Judged { bot, cure } => {
            let detail = cure.detail.as_deref().map(line);
            info!(%bot, cure = %cure.cure, result = %cure.result, detail, "{}", cure.sentence());
        }
        Action::Save(saved) => record(saved),
        Action::Alert(raised) => alert(raised),
        Action::Page { alert, pings: true } => {
            warn!(kind = %alert.kind, "pinging for: {}", line(&alert.title))
        }
        Action::Tidy(order) => {
            debug!(bot = %order.name, cure = %order.cure, "tidying the conversation of its probes");
        }
        Action::Page { .. } | Action::Erase { .. } | Action::Restart(_) | Action::Reply { .. } => {}
    }
}

fn record(record: &Record) {
    match record {
        Record::Probe(record) => probe(record),
        Record::Incident(record) => incident(record),
        Record::Restart(record) => restart(record),
        Record::Config(it) => {
            let refusal = it.refusal.as_ref().map(|it| line(&it.to_string()));
            info!(service = %it.service, refusal, "{}", line(&crate::core::Change::clause(&it.changes)));
        }
        Record::Start(start) => {
            let previous_exit = start.previous_exit.as_deref().map(line);
            info!(service = %start.service, previous_exit, "started, and not by us");
        }
        Record::Blind(blind) => {
            info!(
                "could not tell for {}: {}",
                span(blind.to.since(blind.from)),
                line(&blind.reason)
            );
        }
        Record::Overdue(it) => {
            let what = if it.is_over { "no longer overdue" } else { "overdue" };
            info!(bots = list(&it.bots, 5), "{what}: {}", line(&it.overdue.duty.to_string()));
        }
        Record::OperatorAction(action) => {
            let bot = action.bot.as_ref().map(tracing::field::display);
            info!(bot, by = line(&action.by), "{}", line(&action.what));
        }
        Record::Sample(sample) => {
            let memory = sample.memory_bytes.map(tracing::field::display);
            debug!(service = %sample.service, uptime_ms = sample.uptime_ms, memory, "inspected");
        }
        Record::Memory { .. } | Record::Forget { .. } => {}
    }
}

fn probe(record: &ProbeRecord) {
    let ProbeRecord { bot, id: probe, purpose, outcome: word, latency_ms, .. } = record;
    if word.is_answer() {
        info!(%bot, %probe, %purpose, outcome = %word, latency_ms, "{}", outcome(record));
    } else {
        let said = record.detail.as_deref().filter(|_| word.is_miss()).map(line);
        warn!(%bot, %probe, %purpose, outcome = %word, said, "{}", outcome(record));
    }
}

fn incident(record: &IncidentRecord) {
    let IncidentRecord { bot, id: incident, phase, .. } = record;
    let reason = line(&record.reason);
    if record.ended_at.is_some() {
        return info!(%bot, %incident, %phase, "incident over: {reason}");
    }
    let what = if *phase == Phase::Held { "not restarting" } else { "incident" };
    let guard = record.guard.map(tracing::field::display);
    let until = record.until.map(tracing::field::display);
    let cause = line(record.headline());
    warn!(%bot, %incident, %phase, cause, guard, until, "{what}: {reason}");
}

fn restart(record: &RestartRecord) {
    let RestartRecord { service, id: restart, result, trigger, .. } = record;
    let text = match result {
        Verdict::Running => format!("restarting: {}", line(&record.reason)),
        _ => verdict(record),
    };
    if matches!(result, Verdict::Running | Verdict::Verifying | Verdict::Helped) {
        info!(%service, %restart, %trigger, %result, "{text}");
    } else {
        warn!(%service, %restart, %trigger, %result, "{text}");
    }
}

fn alert(alert: &Alert) {
    let (kind, title, text) = (alert.kind, line(&alert.title), line(&alert.body()));
    match alert.level {
        Level::Page => error!(%kind, "page: {title}. {text}"),
        Level::Notice => warn!(%kind, "notice: {title}. {text}"),
    }
}
