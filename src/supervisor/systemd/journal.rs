//! A unit's own lines, from the journal.

use super::{Scope, Unit};
use crate::core::Time;
use crate::host::Hosts;
use crate::supervisor::LOG_LINES;

const CURE: &str = "A system unit's are open only to the group systemd-journal, so add the \
    canary's user to that";

pub(super) async fn lines(hosts: &Hosts, unit: &Unit, until: Time) -> Result<Vec<String>, String> {
    let option = if unit.scope == Scope::User { "user-unit" } else { "unit" };
    let words = [
        "journalctl",
        "--quiet",
        "--no-pager",
        "--no-hostname",
        "--output=short-iso",
        // Otherwise some versions count the lines back from now, not from `--until`.
        "--reverse",
        &format!("--lines={LOG_LINES}"),
        &format!("--until=@{}.{:03}", until.millis() / 1_000, until.millis() % 1_000),
        &format!("--{option}={}", unit.name),
    ];
    match hosts.printed(unit.host.as_ref(), words[0], &words, unit.to_string()).await {
        Ok(printed) if printed.trim().is_empty() => {
            Err(format!("the journal shows no lines of {unit} from that time. {CURE}"))
        }
        Ok(printed) => Ok(oldest_first(&printed)),
        Err(why) => Err(format!("{why}. {CURE}")),
    }
}

/// An entry's further lines are indented, and keep their order.
fn oldest_first(printed: &str) -> Vec<String> {
    let lines: Vec<_> = printed.lines().map(str::to_owned).collect();
    lines.chunk_by(|_, next| next.starts_with(' ')).rev().flatten().cloned().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn entries_are_turned_round_and_their_lines_are_not() {
        assert_eq!(super::oldest_first("c\nb\n  b2\n  b3\na\n"), ["a", "b", "  b2", "  b3", "c"]);
    }
}
