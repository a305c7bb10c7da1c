//! What programs wrote when they failed.

use super::Clock;
use crate::core::words::excerpt;
use crate::host::Failure;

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
