//! A bot's probes for other programs. They are written as they are read, so any number fits.

use std::io::{self, Write};
use std::ops::Range;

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

/// An array, oldest first, with a probe on each line.
pub fn json(
    reader: &Reader,
    bot: &BotName,
    during: &Range<Time>,
    mut out: impl Write,
) -> Result<(), Error> {
    let mut is_first = true;
    reader.each_probe(bot, during, |probe| {
        out.write_all(if std::mem::take(&mut is_first) { b"[\n" } else { b",\n" })?;
        Ok::<_, Error>(serde_json::to_writer(&mut out, &probe).map_err(io::Error::from)?)
    })?;
    out.write_all(if is_first { b"[]\n" } else { b"\n]\n" })?;
    Ok(out.flush()?)
}

/// With a header, oldest first.
pub fn csv(
    reader: &Reader,
    bot: &BotName,
    during: &Range<Time>,
    out: impl Write,
) -> Result<(), Error> {
    let mut table = csv::Writer::from_writer(out);
    let mut write = |cells: [String; 9]| {
        table.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => Error::Output(error),
            other => Error::Output(io::Error::other(format!("{other:?}"))),
        })
    };
    write(COLUMNS.map(str::to_owned))?;
    reader.each_probe(bot, during, |probe| write(cells(&probe)))?;
    Ok(table.flush()?)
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
    fn optional(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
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
