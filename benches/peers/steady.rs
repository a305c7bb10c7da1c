//! CPU and memory with 1,000 healthy targets, each checked every 30 s.

use std::time::Duration;

use botcanary::clock;
use botcanary::core::Outcome;

use crate::peers::{Peer, TARGETS};
use crate::table::Row;
use crate::testbed::Testbed;
use crate::usage::{Usage, around_window};

const EVERY: Duration = Duration::from_secs(30);

pub fn run() -> Vec<Row> {
    let testbed = Testbed::new(TARGETS, 50, &format!("defaults.every = '{EVERY:?}'"));
    let daemon = testbed.rig.start();
    let peers = [Peer::blackbox(EVERY), Peer::monit(EVERY)];
    let [(began, before, peers_before), (ended, after, peers_after)] = around_window(|| {
        let peers = peers.each_ref().map(|peer| (Usage::of(&peer.process), peer.checks()));
        (clock::wall(), Usage::of(&daemon), peers)
    });

    let probes = testbed.stop(daemon).into_iter().flatten();
    let answered =
        probes.filter(|it| it.outcome == Outcome::Answered && (began..ended).contains(&it.sent_at));
    let ours = ms_each(before, after, answered.count());
    let [blackbox, monit] = [0, 1].map(|peer| {
        let ((before, earlier), (after, checks)) = (peers_before[peer], peers_after[peer]);
        ms_each(before, after, checks - earlier)
    });
    let [blackbox_mib, monit_mib] = peers_after.map(|(usage, _)| usage.mib);
    vec![
        Row::new(
            "CPU per probe, store included",
            format!("{ours:.2} ms"),
            "at most half of blackbox's",
            ours <= blackbox / 2.0,
        )
        .beside(format!("blackbox {blackbox:.2} ms, monit {monit:.2} ms")),
        Row::new(
            "memory with 1,000 bots",
            format!("{:.1} MiB", after.mib),
            "below blackbox's",
            after.mib < blackbox_mib,
        )
        .beside(format!("blackbox {blackbox_mib:.1} MiB, monit {monit_mib:.1} MiB")),
    ]
}

fn ms_each(before: Usage, after: Usage, checks: usize) -> f64 {
    assert!(checks >= TARGETS, "only {checks} checks were made");
    (after.cpu - before.cpu).as_secs_f64() * 1e3 / checks as f64
}
