//! The schedule of 1,000 targets, each due once a minute, after a tenth of them have hung.

use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use botcanary::clock;
use botcanary::core::{MINUTE, ProbeRecord, Time};
use snowflake::Snowflake;

use crate::peers::{Peer, TARGETS};
use crate::table::Row;
use crate::testbed::{Testbed, voids};
use crate::{WARM_UP, WINDOW};

const ON_TIME: Duration = Duration::from_secs(1);

pub fn run() -> Vec<Row> {
    let testbed = Testbed::new(TARGETS, 50, "defaults = { every = '1m', timeout = '15s' }");
    let daemon = testbed.rig.start();
    let monit = Peer::monit(TARGETS, MINUTE);
    sleep(WARM_UP);
    testbed.hang_a_tenth();
    monit.hang_a_tenth();
    let (began, earlier) = (clock::wall(), monit.checks());
    sleep(WINDOW);
    let (window, made) = (began..clock::wall(), monit.checks() - earlier);
    let due = WINDOW.div_duration_f64(MINUTE) * TARGETS as f64;

    let (probes, refused) = (testbed.stop(daemon), testbed.responses(429));
    let mut delays: Vec<_> = probes.iter().flat_map(|probes| delays(probes, &window)).collect();
    delays.sort();
    let (all, voids) = (delays.len(), voids(&probes));
    let on_time = delays.partition_point(|delay| *delay <= ON_TIME) as f64 * 100.0 / all as f64;
    let ours = format!(
        "{on_time:.1}% of {all} probes within 1 s, 99% within {} ms; {refused} × 429; {voids} void",
        delays[all * 99 / 100].as_millis()
    );
    let is_met = on_time >= 99.0 && refused == 0;
    let row =
        Row::new("schedule with a tenth hung", ours, "99% within 1 s of plan; no 429", is_met);
    vec![row.beside(format!("monit made {made} of {due:.0} checks"))]
}

/// From each probe's plan to the fake Discord's timestamp on its message. A probe was due when the
/// canary chose to send it, or a minute after the one before, whichever came first. One that is
/// overdue at the end counts as late, whether or not the canary has begun it.
fn delays(probes: &[ProbeRecord], window: &Range<Time>) -> Vec<Duration> {
    let mut due = probes.first().expect("each bot is probed").sent_at;
    let mut turns = Vec::new();
    for probe in probes {
        turns.push((due.min(probe.sent_at), probe.posted.map(|it| it.message.created())));
        due = probe.sent_at + MINUTE;
    }
    turns.push((due, None));
    turns.retain(|(planned, _)| (window.start..window.end - ON_TIME).contains(planned));
    turns.iter().map(|(planned, posted)| posted.unwrap_or(window.end).since(*planned)).collect()
}
