//! What a webhook or a program is told about the restart.

use crate::core::RestartRecord;
use crate::core::words::excerpt;

pub(super) const NAMES: [&str; 7] =
    ["bot", "bots", "service", "reason", "trigger", "restart_id", "time"];

/// Each name with its value, which is one line.
pub(super) fn values(record: &RestartRecord) -> impl Iterator<Item = (&'static str, String)> {
    let bots: Vec<_> = record.bots.iter().map(|bot| bot.as_str()).collect();
    NAMES.into_iter().zip([
        bots.first().copied().unwrap_or_default().to_owned(),
        bots.join(","),
        record.service.to_string(),
        excerpt(&record.reason, 500),
        record.trigger.to_string(),
        record.id.to_string(),
        record.started_at.to_string(),
    ])
}

/// The same as environment variables, such as `BOTCANARY_BOT`.
pub(super) fn variables(record: &RestartRecord) -> Vec<(String, String)> {
    values(record)
        .map(|(name, value)| (format!("BOTCANARY_{}", name.to_uppercase()), value))
        .collect()
}

/// Fills `template` in one pass, so that a value is never read as a placeholder.
pub(super) fn fill(template: &str, record: &RestartRecord, escape: fn(&str) -> String) -> String {
    let values: Vec<_> = values(record).collect();
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = values.iter().find_map(|(name, value)| {
            Some((escape(value), piece.strip_prefix(name)?.strip_prefix('}')?))
        });
        let (start, rest) = known.unwrap_or_else(|| ("{".to_owned(), piece));
        filled.extend([&start, rest]);
    }
    filled
}
