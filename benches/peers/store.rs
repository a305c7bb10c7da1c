//! How long the commands that read the store take as it grows, with no daemon to ask.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::support::history;
use crate::table::Row;
use crate::testbed::Testbed;

const BOTS: usize = 100;
const QUICK: Duration = Duration::from_millis(300);

/// Filled in one round, and timed in the next.
static TESTBEDS: Mutex<Vec<Testbed>> = Mutex::new(Vec::new());

pub fn fill() -> Vec<Row> {
    let testbeds = [1_000_000, 10_000_000].map(|probes| {
        let testbed = Testbed::new(BOTS, 2, "");
        history::fill(&testbed.rig.path("state"), BOTS as u64, probes);
        testbed
    });
    TESTBEDS.lock().unwrap().extend(testbeds);
    Vec::new()
}

pub fn time() -> Vec<Row> {
    let testbeds = std::mem::take(&mut *TESTBEDS.lock().unwrap());
    let row = |figure, args: &[&str]| {
        let [small, large] = median_times(&testbeds, args);
        let ours =
            format!("{:.1} and {:.1} ms", small.as_secs_f64() * 1e3, large.as_secs_f64() * 1e3);
        let is_met = small.max(large) < QUICK && large <= small.mul_f64(1.2);
        Row::new(figure, ours, "under 300 ms; no slower (within 20%)", is_met)
    };
    let size = botcanary::store::path(&testbeds[0].rig.path("state")).metadata().unwrap().len();
    vec![
        Row::new("a million probes on disk", format!("{} MB", size / 1_000_000), "none", true),
        row("`status` at 1 and 10 million probes", &["status"]),
        row("`history --chart`, 24 hours, likewise", &["history", "bot0", "--chart=chart.png"]),
        row(
            "`history --chart`, 90 days, likewise",
            &["history", "bot0", "--chart=chart.png", "--range=90d"],
        ),
    ]
}

/// The two take turns, so that whatever else the machine does falls on both.
fn median_times(testbeds: &[Testbed], args: &[&str]) -> [Duration; 2] {
    let turns = [(); 101].map(|()| [0, 1].map(|size| time_once(&testbeds[size], args)));
    [0, 1].map(|size| {
        let mut times = turns.map(|turn| turn[size]);
        times.sort();
        times[times.len() / 2]
    })
}

/// Of the whole process, from its start to its end.
fn time_once(testbed: &Testbed, args: &[&str]) -> Duration {
    let began = Instant::now();
    let output = testbed.rig.command(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    began.elapsed()
}
