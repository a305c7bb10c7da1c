//! The turns that have failed, which only its log of errors tells from those under way.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use chrono::NaiveDateTime;

use crate::core::Time;
use crate::evidence::file;

const MOST_BYTES: u64 = 64 << 10;

/// It has no `Debug`, since a provider's words may quote a prompt.
pub(crate) struct Failure {
    pub(super) session: String,
    pub(crate) at: Time,
    pub(super) text: String,
}

/// Oldest first. Blocks.
pub(super) fn read(path: &Path, now: Time) -> Vec<Failure> {
    let read = || {
        let (mut log, mut bytes) = (file::open(path)?, Vec::new());
        let metadata = log.metadata()?;
        log.seek(SeekFrom::Start(metadata.len().saturating_sub(MOST_BYTES)))?;
        log.take(MOST_BYTES).read_to_end(&mut bytes)?;
        let written = now.min(file::date(metadata.modified()?));
        std::io::Result::Ok(parse(&String::from_utf8_lossy(&bytes), written))
    };
    read().unwrap_or_default()
}

/// Its times have no zone, so they are counted back from the last line, which was `written` then.
pub(crate) fn parse(log: &str, written: Time) -> Vec<Failure> {
    let lines = log
        .lines()
        .filter_map(|line| NaiveDateTime::parse_and_remainder(line, "%Y-%m-%d %H:%M:%S,%3f ").ok());
    let Some((last, _)) = lines.clone().next_back() else { return Vec::new() };
    let failure = |(time, rest): (NaiveDateTime, &str)| {
        let (session, text) =
            rest.strip_prefix("ERROR [")?.split_once("] agent.conversation_loop: ")?;
        let at = written - (last - time).to_std().ok()?;
        Some(Failure { session: session.to_owned(), at, text: text.to_owned() })
    };
    lines.filter_map(failure).collect()
}
