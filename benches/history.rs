//! How long `status`, and `history` with its chart over 90 days, take as the store grows.
//!
//! `cargo bench --bench history`. It needs 2 GB of disk and a few minutes.

#[path = "../tests/support/history.rs"]
mod history;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

fn main() {
    println!(
        "| bots | probes | on disk | `status` | `history --range 90d --chart` |\n|---|---|---|---|---|"
    );
    for bots in [1, 1_000] {
        for probes in [1_000_000, 10_000_000] {
            let folder = tempfile::tempdir().unwrap();
            let folder = folder.path();
            let config = "probes = '.'\nstate = 'state'\ndiscord.channel = 1290000000000000111";
            fs::write(folder.join("botcanary.toml"), config).unwrap();
            for bot in 0..bots {
                let id = 1_290_000_000_001_000_001_u64 + 2 * bot;
                fs::write(folder.join(format!("bot{bot}.toml")), format!("bot = {id}")).unwrap();
            }
            history::fill(&folder.join("state"), bots, probes);
            let size =
                botcanary::store::path(&folder.join("state")).metadata().unwrap().len() >> 20;
            let status = median_time(folder, &["status"]);
            let history =
                median_time(folder, &["history", "bot0", "--range=90d", "--chart=chart.png"]);
            println!("| {bots} | {probes} | {size} MiB | {status:.0?} | {history:.0?} |");
        }
    }
}

/// Of the whole process, from its start to its end.
fn median_time(folder: &Path, args: &[&str]) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_botcanary"));
    command.current_dir(folder).arg("--config=botcanary.toml").args(args);
    let mut times = [(); 11].map(|()| {
        let began = Instant::now();
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        began.elapsed()
    });
    times.sort();
    times[5]
}
