//! Picks from a service's last lines the one that says why it ended.

use std::sync::LazyLock;

use regex::Regex;

use crate::core::words::excerpt;

const LONGEST: usize = 300;
/// An error further up than this is more likely an old one.
const NEAR_THE_END: usize = 20;

/// What `journalctl` puts before a line, and the time that a program or an engine does.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(\d{4}-\d\d-\d\d[T ][\d:.,]+\S*\s+)?(?<program>[\w.()@-]+\[\d+\]: )?(\d{4}-\d\d-\d\d[T ][\d:.,]+\S*\s+)?",
    )
});
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)error|exception|fatal|panic|invalid|unrecogni|unknown|cannot|can't|could not|unable|fail|denied|not found|no such|missing|refus|in use|blocked",
    )
});
/// A stack, advice, or the word of a wrapper or a terminal that something has ended.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)^(at |file "|traceback|raise |throw |run[ :]|if |fix[ :]|note:|hint:|inspect:|npm (err|error)|node\.js v|pane is dead)|^\W*$"#,
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the tests compile each pattern")
}

/// `lines` are masked, and oldest first.
pub(super) fn pick(lines: &[String]) -> Option<String> {
    let mut own = Vec::new();
    for line in lines {
        let prefix = PREFIX.captures(line)?;
        let words = line[prefix.get(0)?.end()..].trim();
        match prefix.name("program") {
            Some(it) if it.as_str().starts_with("systemd[") && words.starts_with("Start") => {
                // "Start request repeated too quickly" begins no run.
                if !words.starts_with("Start request") {
                    own.clear();
                }
            }
            Some(it) if it.as_str().starts_with("systemd[") => {}
            _ if NOISE.is_match(words) => {}
            _ => own.push(words),
        }
    }
    let near = &own[own.len().saturating_sub(NEAR_THE_END)..];
    let line = match near.iter().rposition(|it| FAULT.is_match(it)) {
        Some(at) if near[at].ends_with(':') => {
            near[at..].iter().take(2).copied().collect::<Vec<_>>().join(" ")
        }
        Some(at) => near[at].to_owned(),
        None => (*near.last()?).to_owned(),
    };
    Some(excerpt(&line, LONGEST))
}

#[cfg(test)]
mod tests {
    fn pick(log: &str) -> Option<String> {
        super::pick(&Vec::from_iter(log.lines().map(str::to_owned)))
    }

    #[test]
    fn the_line_is_the_latest_runs_own_error_and_no_stack_or_advice() {
        let journal = "2026-01-05T10:00:00+00:00 bot[7]: Error: an old one\n\
            2026-01-05T10:01:00+00:00 systemd[1]: Started bot.service.\n\
            2026-01-05T10:01:01+00:00 bot[8]: port is set twice\n\
            2026-01-05T10:01:01+00:00 systemd[1]: bot.service: Failed with result 'exit-code'.\n\
            2026-01-05T10:01:02+00:00 systemd[1]: Start request repeated too quickly.";
        let python = "Traceback (most recent call last):\n  File \"bot.py\", line 3\n    \
            raise KeyError(name)\nKeyError: 'prefix'\nbye";
        let node = "Error: Cannot find module 'x'\n    at onError (node:internal)\n}\nNode.js v24";
        let listed = "Invalid config at bot.json:\n- port: too large\nRun `bot doctor` if it fails";
        let openclaw = "2026-01-05T10:01:01.484+00:00 Gateway failed to start: Invalid config:\n\
            openclaw.json:1 — gateway.port: Invalid input\n\
            Run \"openclaw doctor --fix\" to repair, then retry.\n\
            If startup is still blocked, inspect the adjacent .bak backup.";
        for (log, line) in [
            (openclaw, "openclaw.json:1 — gateway.port: Invalid input"),
            (journal, "port is set twice"),
            (python, "KeyError: 'prefix'"),
            (node, "Error: Cannot find module 'x'"),
            (listed, "Invalid config at bot.json: - port: too large"),
        ] {
            assert_eq!(pick(log).as_deref(), Some(line));
        }
        assert_eq!(pick("\nPane is dead (status 1)"), None);
    }
}
