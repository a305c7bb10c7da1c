//! More crashes than `cargo test` has time for.

use crate::support::survive_crashes;

#[test]
fn two_hundred_rounds_of_kill_9_lose_nothing_and_never_exceed_the_budget() {
    survive_crashes(200);
}
