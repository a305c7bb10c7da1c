//! Probes and incidents for other programs. Probes are written as they are read, so any number fits.

use std::io::{self, Write};
use std::ops::Range;

use super::Incident;
use crate::core::words::excerpt;
use crate::core::{BotName, ProbeRecord, Time};
use crate::store::{self, Reader};

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("could not write the output")]
    Output(#[from] io::Error),
}

/// An array with a probe on each line: bot by bot, oldest first.
pub fn json(
    reader: &Reader,
    bots: &[BotName],
    during: &Range<Time>,
    mut out: impl Write,
) -> Result<(), Error> {
    let mut is_first = true;
    for bot in bots {
        reader.each_probe(bot, during, |probe| {
            out.write_all(if std::mem::take(&mut is_first) { b"[\n" } else { b",\n" })?;
            Ok::<_, Error>(serde_json::to_writer(&mut out, &probe).map_err(io::Error::from)?)
        })?;
    }
    out.write_all(if is_first { b"[]\n" } else { b"\n]\n" })?;
    Ok(out.flush()?)
}

/// The same, with a header.
pub fn csv(
    reader: &Reader,
    bots: &[BotName],
    during: &Range<Time>,
    out: impl Write,
) -> Result<(), Error> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(COLUMNS)?;
    for bot in bots {
        reader
            .each_probe(bot, during, |probe| Ok::<_, Error>(table.write_record(cells(&probe))?))?;
    }
    Ok(table.flush()?)
}

/// With a header, oldest first.
pub fn incidents(mut incidents: Vec<Incident>, out: impl Write) -> Result<(), Error> {
    let mut table = csv::Writer::from_writer(out);
    let header = "id bot service started_at ended_at down_s cause phase misses cures restarts mentions_missed likely_cause reason";
    table.write_record(header.split(' '))?;
    incidents.sort_by_key(|it| it.record.id);
    for Incident { record: it, down, restarts, .. } in incidents {
        table.write_record([
            it.id.to_string(),
            inert(it.bot.as_str()),
            inert(it.service.as_str()),
            it.started_at.to_string(),
            optional(it.ended_at),
            down.as_secs().to_string(),
            it.cause.to_string(),
            it.phase.to_string(),
            it.misses.to_string(),
            it.cures.len().to_string(),
            restarts.len().to_string(),
            it.missed_mentions.len().to_string(),
            optional(it.post_mortem.map(|it| inert(&it.likely_cause))),
            inert(&it.reason),
        ])?;
    }
    Ok(table.flush()?)
}

impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        Self::Output(match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

const COLUMNS: [&str; 9] = [
    "sent_at",
    "bot",
    "outcome",
    "class",
    "latency_ms",
    "receipt_ms",
    "purpose",
    "message",
    "detail",
];

fn cells(probe: &ProbeRecord) -> [String; 9] {
    [
        probe.sent_at.to_string(),
        inert(probe.bot.as_str()),
        probe.outcome.to_string(),
        optional(probe.class),
        optional(probe.latency_ms),
        optional(probe.receipt_ms),
        probe.purpose.to_string(),
        // The end of the message's link. A spreadsheet would round an id that stood alone.
        optional(probe.posted.map(|posted| format!("{}/{}", posted.channel, posted.message))),
        optional(probe.detail.as_deref().map(inert)),
    ]
}

/// Text that no spreadsheet takes for a formula, even one that splits cells at semicolons.
fn inert(text: &str) -> String {
    let (mut safe, mut may_start_cell) = (String::new(), true);
    for c in excerpt(text, usize::MAX).chars() {
        if may_start_cell && "=+-@＝＋－＠".contains(c) {
            safe.push('\'');
        }
        may_start_cell = matches!(c, ';' | ',') || (may_start_cell && matches!(c, ' ' | '"'));
        safe.push(c);
    }
    safe
}
