//! Memory with 1,000 bots over 100,000 probes, and then over 1,000 charts.
//!
//! At Discord's usual limits that would take 40 minutes, so they are lifted on both sides.

use std::time::Duration;

use botcanary::core::{MINUTE, Outcome};
use fake_discord::{Limits, Rate};
use serde_json::json;

use crate::support::{history, wait_within};
use crate::table::Row;
use crate::testbed::Testbed;
use crate::usage::{Usage, growth};

/// The first probes are spread over 25 s, and each bot then fills its memory of recent ones.
const WARM: u64 = 30_000;
const PROBES: u64 = 100_000;
const LIFTED: Rate = Rate { requests: 10_000, per: Duration::from_secs(1) };

pub fn run() -> Vec<Row> {
    let toml = format!("discord.requests_per_second = {}\ndefaults.every = '1s'", LIFTED.requests);
    let testbed = Testbed::new(1_000, 50, &toml);
    let discord = &testbed.rig.discord;
    discord.set_limits(Limits { global: LIFTED, route: LIFTED, ..Limits::DISCORD });
    let daemon = testbed.rig.start();
    // Each bot may have a probe open at the stop, and a few responses are not to probes.
    let [warm, soaked] = [WARM, WARM + PROBES + 1_100].map(|wanted| {
        wait_within(10 * MINUTE, "the probes", || {
            let served = testbed.responses(200);
            (served >= wanted).then(|| Usage::of(&daemon)).ok_or(format!("{served} so far"))
        })
    });
    let probes = testbed.stop(daemon).into_iter().flatten();
    let answered = probes.filter(|probe| probe.outcome == Outcome::Answered).count();
    assert!(answered as u64 >= WARM + PROBES, "only {answered} probes were answered");
    let mut rows = vec![growth("memory over 100,000 probes", warm, soaked)];
    rows.extend(charts());
    rows
}

/// A chart has the most to draw for a bot with 90 days of history.
fn charts() -> [Row; 2] {
    let testbed = Testbed::new(1_000, 50, "");
    history::fill(&testbed.rig.path("state"), 1, 130_000);
    let (discord, daemon) = (&testbed.rig.discord, testbed.rig.start());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(discord.wait_until("the probes", |_| testbed.responses(200) > 1_000));
    let [none, few, many] = [0, 100, 900].map(|charts| {
        for range in ["1h", "24h", "7d", "30d", "90d"].iter().cycle().take(charts) {
            let options = json!({"bot": "bot0", "range": range});
            let asked = discord.slash(discord.owner, "canary history", options).send();
            assert_eq!(runtime.block_on(asked.reply()).attachments.len(), 1, "it has a chart");
        }
        Usage::of(&daemon)
    });
    [
        growth("memory over the first 100 charts", none, few),
        growth("memory over 900 more charts", few, many),
    ]
}
