//! CPU and memory with healthy targets, at about 30 checks a second.

use std::time::Duration;

use botcanary::clock;
use botcanary::core::Outcome;

use crate::peers::{Peer, TARGETS};
use crate::table::Row;
use crate::testbed::Testbed;
use crate::usage::{Usage, around_window};

pub fn run() -> Vec<Row> {
    measure(TARGETS, Duration::from_secs(30), ["CPU per probe, 1,000 bots", "memory, 1,000 bots"])
}

pub fn run_fewer() -> Vec<Row> {
    measure(300, Duration::from_secs(10), ["CPU per probe, 300 bots", "memory, 300 bots"])
}

fn measure(targets: usize, every: Duration, [cpu, memory]: [&'static str; 2]) -> Vec<Row> {
    let testbed = Testbed::new(targets, 50, &format!("defaults.every = '{every:?}'"));
    let daemon = testbed.rig.start();
    let peers = [Peer::blackbox(targets, every), Peer::monit(targets, every)];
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
    let [blackbox_mib, monit_mib] = peers_after.map(|(usage, _)| usage.memory());
    vec![
        Row::new(cpu, format!("{ours:.2} ms"), "a third of blackbox's", ours <= blackbox / 3.0)
            .beside(format!("blackbox {blackbox:.2} ms, monit {monit:.2} ms")),
        Row::new(memory, after.memory(), "15 MiB", after.mib <= 15.0)
            .beside(format!("blackbox {blackbox_mib}, monit {monit_mib}")),
    ]
}

pub fn ms_each(before: Usage, after: Usage, checks: usize) -> f64 {
    assert!(checks >= 500, "only {checks} checks were made");
    (after.cpu - before.cpu).as_secs_f64() * 1e3 / checks as f64
}
