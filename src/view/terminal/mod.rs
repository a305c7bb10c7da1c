//! The views as text. It always carries colours: `anstream` drops them when it is not a terminal.

mod check;
mod failures;
mod fleet;
mod history;
mod incidents;
mod pages;
mod status;
mod table;

use anstyle::{AnsiColor, Style};
use chrono::Datelike;
use chrono_tz::Tz;

pub use self::check::check;
pub use self::failures::{failures, logs};
pub use self::fleet::fleet;
pub use self::history::history;
pub use self::incidents::incidents;
pub use self::pages::pages;
pub use self::status::{schedules, status, why};
use self::table::{Cell, maybe, plain, styled, table};
use super::{millis, verdict};
use crate::core::{
    OperatorAction, Outcome, ProbeRecord, Purpose, RestartRecord, Time, Verdict, span,
};

const GOOD: Style = AnsiColor::Green.on_default();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();
const NEUTRAL: Style = AnsiColor::Cyan.on_default();
const HEADING: Style = Style::new().bold();

/// How times are told.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Time,
    pub zone: Tz,
}

impl Clock {
    /// `2 Mar 03:12:40`, with the year if it is another.
    fn date(self, time: Time) -> String {
        let [time, now] = [time, self.now].map(|time| time.utc().with_timezone(&self.zone));
        time.format(if time.year() == now.year() { "%-d %b %T" } else { "%-d %b %Y %T" })
            .to_string()
    }

    /// `4 min ago` or `in 25 s`.
    fn relative(self, time: Time) -> String {
        if time > self.now {
            format!("in {}", span(time.since(self.now)))
        } else {
            format!("{} ago", span(self.now.since(time)))
        }
    }

    /// `2 Mar 03:32:00 (in 20 min)`.
    fn deadline(self, time: Time) -> String {
        format!("{} ({})", self.date(time), self.relative(time))
    }

    fn until(self, time: Option<Time>) -> Option<String> {
        time.map(|time| format!("until {}", self.deadline(time)))
    }

    /// `2026-03-02 03:12:40 CET`.
    pub fn moment(self, time: Time) -> String {
        time.utc().with_timezone(&self.zone).format("%F %T %Z").to_string()
    }

    /// The heading of a column of dates.
    fn heading(self, word: &str) -> String {
        format!("{word} ({})", self.now.utc().with_timezone(&self.zone).format("%Z"))
    }
}

/// Parts with an empty line between them. Empty parts are left out.
fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// A sentence, with remarks after it on the same line.
fn remarked(sentence: &str, remarks: impl IntoIterator<Item = String>) -> Cell {
    let add = |line: String, remark| format!("{} · {remark}", line.trim_end_matches('.'));
    plain(remarks.into_iter().fold(sentence.to_owned(), add))
}

/// Nothing, if `body` is empty.
fn section(heading: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("{}\n{body}", styled(HEADING, heading)) }
}

fn probes<'a>(probes: impl Iterator<Item = &'a ProbeRecord>, clock: Clock) -> String {
    let row = |probe: &ProbeRecord| {
        let style = match probe.outcome {
            Outcome::Answered => GOOD,
            Outcome::Late => DOUBTFUL,
            Outcome::Void => NEUTRAL,
            _ if probe.purpose == Purpose::Verify => NEUTRAL,
            _ => BAD,
        };
        let class = probe.class.map(|class| format!(" ({class})")).unwrap_or_default();
        [
            plain(clock.date(probe.sent_at)),
            styled(style, format!("{}{class}", probe.outcome)),
            maybe(probe.latency_ms.map(millis)),
            maybe(probe.receipt_ms.map(millis)),
            plain(probe.purpose),
            maybe(probe.detail.as_ref()),
        ]
    };
    table(
        [&clock.heading("SENT"), "OUTCOME", "ANSWER", "RECEIPT", "PURPOSE", "DETAIL"],
        probes.map(row),
    )
}

fn operator_action(action: &OperatorAction) -> [Cell; 2] {
    [plain(format!("by {}", action.by)), plain(&action.what)]
}

fn restart(restart: &RestartRecord) -> [Cell; 2] {
    let what = match restart.trigger.is_recycle() {
        true => "recycle",
        false if restart.fresh => "fresh restart",
        false => "restart",
    };
    attempt(what, restart.result, &restart.reason, restart.detail.as_deref())
}

/// What was done and what came of it, then why.
fn attempt(what: &str, result: Verdict, reason: &str, detail: Option<&str>) -> [Cell; 2] {
    let style = match result {
        Verdict::Helped => GOOD,
        Verdict::DidNotHelp | Verdict::Failed => BAD,
        Verdict::Running | Verdict::Verifying | Verdict::Unverified => NEUTRAL,
    };
    let detail = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
    [styled(style, format!("{what}: {}", verdict(result))), plain(format!("{reason}{detail}"))]
}
