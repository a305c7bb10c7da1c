//! Faults that need libfaketime.

use std::env::consts::ARCH;
use std::fs;

use botcanary::core::Time;
use fake_discord::Behaviour;

use crate::support::{Rig, installed, wait_until};

#[test]
fn a_clock_that_jumps_either_way_restarts_nothing_ends_no_pause_and_refills_no_budget() {
    let rig = Rig::new();
    let steady = rig.add_bot("steady", "failures = 1\ntimeout = '30s'\nslow = '29s'");
    let spent = rig.add_bot("spent", "restart = { budget = 1, grace = '500ms', backoff = '0s' }");
    rig.add_bot("resting", "");
    let set_clock =
        |offset: &str| fs::rename(rig.write("clock.new", offset), rig.path("clock")).unwrap();
    set_clock("+0");
    let library =
        installed(&format!("libfaketime/usr/lib/{ARCH}-linux-gnu/faketime/libfaketimeMT.so.1"));
    let mut command = rig.command(&["run"]);
    command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", rig.path("clock"));
    command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let _daemon = rig.start_with(&mut command);
    rig.wait_for_state("spent", "healthy");
    spent.set_after_restart(Behaviour::Deaf).set(Behaviour::Deaf);
    rig.wait_for_listed(&["status"], "the budget", |bot| bot["guard"] == "budget");
    rig.run(&["pause", "resting", "--for", "1h"]).success();

    let probes = |bot| rig.discord.pings(rig.discord.probes, bot).len();
    for days in [3, -3, 0] {
        let offset = format!("{days:+}d");
        let before = [probes(steady.id), probes(spent.id)];
        set_clock(&offset);
        wait_until("probing to go on", || {
            probes(steady.id) > before[0] + 2 && probes(spent.id) > before[1] + 5
        });
        let status = rig.wait_for_state("steady", "healthy");
        let probed_at: Time = serde_json::from_value(status["last_probe_at"].clone()).unwrap();
        let ahead = probed_at.utc() - chrono::Utc::now() + chrono::TimeDelta::minutes(30);
        assert_eq!(ahead.num_minutes().div_euclid(60), days * 24, "the canary's clock has moved");
        assert!(status["latency_ms"].as_u64() < Some(29_000), "Discord's has not");
        assert_eq!(rig.status("resting")["state"], "paused", "at {offset}");
        assert_eq!((steady.restarts(), spent.restarts()), (0, 1), "at {offset}");
    }
}
