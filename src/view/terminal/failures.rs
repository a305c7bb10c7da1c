//! What programs wrote when they failed.

use super::{Clock, HEADING};
use crate::core::BotName;
use crate::core::words::excerpt;
use crate::supervisor::{Failure, Log};
use crate::view::LogsMoment;

pub fn failures(failures: &[Failure], clock: Clock) -> String {
    if failures.is_empty() {
        return "No program that restarts it has failed since the canary started.".to_owned();
    }
    let one = |Failure { at, program, ending, output }: &Failure| {
        let lines = output.lines().map(|line| format!("\n  {}", excerpt(line, usize::MAX)));
        let (program, ago) = (excerpt(program, 100), clock.relative(*at));
        format!("`{program}` failed {ago} ({ending}){}", lines.collect::<String>())
    };
    failures.iter().map(one).collect::<Vec<_>>().join("\n\n")
}

pub fn logs(bot: &BotName, moment: &LogsMoment, log: &Log, clock: Clock) -> String {
    let heading = if log.is_latest {
        format!("{bot}: its log now, since its supervisor cannot go back in time")
    } else {
        let incident = moment.incident.map(|id| format!(", incident {id}")).unwrap_or_default();
        format!("{bot}{incident}: its log at {}", clock.deadline(moment.until))
    };
    format!("{HEADING}{heading}{HEADING:#}\n{}", log.lines.join("\n"))
}
