//! Twelve bots on the default schedule, between two probes.

use crate::WINDOW;
use crate::table::Row;
use crate::testbed::Testbed;
use crate::usage::{Usage, around_window};

/// Discord wants a heartbeat every 41 s. Each takes about four wake-ups: one for its ACK, and the
/// rest as tokio's timer closes in on the moment. A poll every 10 s would go past this.
const MOST_WAKE_UPS_A_MINUTE: f64 = 10.0;

pub fn run() -> Vec<Row> {
    let testbed = Testbed::new(12, 1, "");
    let daemon = testbed.rig.start();
    let [before, after] = around_window(|| Usage::of(&daemon));
    let cpu = after.cpu - before.cpu;
    let wake_ups = after.sleeps.saturating_sub(before.sleeps) as f64 * 60.0 / WINDOW.as_secs_f64();
    // The kernel counts in steps, so the next step is what can be vouched for.
    let percent = (cpu.as_secs_f64() + 0.02) / WINDOW.as_secs_f64() * 100.0;
    vec![Row::new(
        "idle, 12 bots",
        format!(
            "under {percent:.2}% of a core, {wake_ups:.1} wake-ups a minute, {}",
            after.memory()
        ),
        "no polling; under 0.1% of a core",
        percent < 0.1 && wake_ups <= MOST_WAKE_UPS_A_MINUTE,
    )]
}
