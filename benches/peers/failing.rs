//! CPU and memory for 300 targets every 10 s, a tenth of which are deaf for good.

use std::time::Duration;

use botcanary::clock;

use crate::peers::Peer;
use crate::steady::ms_each;
use crate::table::Row;
use crate::testbed::Testbed;
use crate::usage::{Usage, around_window};

const TARGETS: usize = 300;
const EVERY: Duration = Duration::from_secs(10);

/// Each check is a probe, as no ping is sent between probes that are so frequent.
pub fn with_probes() -> Vec<Row> {
    let names = ["CPU per check, a tenth deaf", "memory, a tenth deaf"];
    measure("every = '10s'", names)
}

/// Most checks are pings. Discord's rate limit lets each bot have one in 45 s.
pub fn with_pings() -> Vec<Row> {
    let names = ["CPU per check, a tenth deaf, pings on", "memory, a tenth deaf, pings on"];
    measure("every = '2m', ping = '!alive', ping_every = '10s'", names)
}

fn measure(schedule: &str, [cpu, memory]: [&'static str; 2]) -> Vec<Row> {
    let toml = format!("defaults = {{ {schedule}, timeout = '5s', retry = '5s' }}");
    let testbed = Testbed::new(TARGETS, 100, &toml);
    let daemon = testbed.rig.start();
    let blackbox = Peer::blackbox(TARGETS, EVERY);
    testbed.wait_until_all_have_answered();
    testbed.deafen_a_tenth();
    blackbox.hang_a_tenth();
    let [(began, ours, theirs), (ended, ours_after, theirs_after)] = around_window(|| {
        let ours = (Usage::of(&daemon), testbed.pings());
        (clock::wall(), ours, (Usage::of(&blackbox.process), blackbox.checks()))
    });

    let probes = testbed.stop(daemon).into_iter().flatten();
    let (probes, pings) =
        (probes.filter(|it| (began..ended).contains(&it.sent_at)).count(), ours_after.1 - ours.1);
    let each = ms_each(ours.0, ours_after.0, probes + pings);
    let peer = ms_each(theirs.0, theirs_after.0, theirs_after.1 - theirs.1);
    let share =
        format!("{each:.2} ms, {:.0}% ({probes} probes, {pings} pings)", 100.0 * each / peer);
    vec![
        Row::new(cpu, share, "a third of blackbox's", each <= peer / 3.0)
            .beside(format!("blackbox {peer:.2} ms")),
        Row::new(memory, ours_after.0.memory(), "15 MiB", ours_after.0.mib <= 15.0)
            .beside(format!("blackbox {}", theirs_after.0.memory())),
    ]
}
