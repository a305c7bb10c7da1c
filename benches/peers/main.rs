//! The `dist` binary beside `prometheus-blackbox-exporter` and `monit`, on loopback, on Linux.
//!
//! `cargo bench --bench peers` takes about 13 minutes and 2 GB of disk, once built. A scenario's
//! name after `--` runs that one alone, and `BINARY=PATH` measures another build.
//! `docs/benchmarks.md` has the method.

mod failing;
mod flood;
mod hung;
mod idle;
mod inside;
mod peers;
mod soak;
mod steady;
mod store;
#[path = "../../tests/support/mod.rs"]
pub mod support;
mod table;
mod testbed;
mod usage;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::thread;
use std::time::Duration;

use table::Row;

/// Long enough for the first probe of each of 1,000 bots to go out.
const WARM_UP: Duration = Duration::from_secs(30);
const WINDOW: Duration = Duration::from_secs(120);

type Scenario = (&'static str, fn() -> Vec<Row>);

/// The scenarios of a round run side by side. Those of the first three use a small part of one core
/// between them, and the soak measures only memory. The store's commands are timed alone.
const ROUNDS: [&[Scenario]; 5] = [
    &[("steady", steady::run), ("hung", hung::run), ("idle", idle::run), ("flood", flood::run)],
    &[("steady", steady::run_fewer), ("inside", inside::run)],
    &[("failing", failing::with_probes), ("failing", failing::with_pings)],
    &[("soak", soak::run), ("store", store::fill)],
    &[("store", store::time)],
];

fn main() -> ExitCode {
    let filters: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let mut names: Vec<_> = ROUNDS.concat().into_iter().map(|(name, _)| name).collect();
    names.sort_unstable();
    names.dedup();
    if let Some(unknown) = filters.iter().find(|filter| !names.contains(&filter.as_str())) {
        eprintln!("there is no scenario named {unknown}: choose from {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| filter == name);
    if ["steady", "hung", "failing"].into_iter().any(is_wanted)
        && let Err(advice) = peers::require()
    {
        eprintln!("{advice}");
        return ExitCode::FAILURE;
    }

    let Some(binary) = std::env::var_os("BINARY").map(PathBuf::from).or_else(build_release) else {
        return ExitCode::FAILURE;
    };
    // The rig runs the binary that `cargo bench` has built, so this one takes its place.
    let _ = fs::remove_file(support::BINARY);
    fs::copy(binary, support::BINARY).expect("the binary to measure");

    println!("{}", table::HEAD);
    for round in ROUNDS {
        let start =
            |&(name, run): &Scenario| thread::Builder::new().name(name.into()).spawn(run).unwrap();
        let running: Vec<_> = round.iter().filter(|(name, _)| is_wanted(name)).map(start).collect();
        // All are joined before a panic is passed on, so that each ends the processes it started.
        let ended: Vec<_> = running.into_iter().map(thread::JoinHandle::join).collect();
        ended.into_iter().flat_map(Result::unwrap).for_each(|row| println!("{row}"));
    }
    ExitCode::SUCCESS
}

/// The binary that `cargo bench` has built has another profile, and the features that the tests
/// need of each crate. This builds the one that the packages hold.
fn build_release() -> Option<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--profile=dist", "--locked"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    // ring's build script watches these, so it would be built anew, now and at the next build.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
        {
            cargo.env_remove(name);
        }
    }
    let built = Path::new(support::BINARY).with_file_name("../dist/botcanary");
    cargo.status().is_ok_and(|status| status.success()).then_some(built)
}
