//! The real OpenClaw and Hermes, each on both stand-ins, under one daemon at its default intervals,
//! with faults drawn at random.
//!
//! `cargo test --bench soak -- --help` has the options. `docs/benchmarks.md` has the method.

#[path = "../../tests/outside/agent/mod.rs"]
pub mod agent;
mod canary;
mod channels;
mod faults;
mod journal;
mod run;
mod service;
#[path = "../../tests/support/mod.rs"]
pub mod support;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Parser;

use journal::Journal;
use run::Run;

/// Soaks the daemon, and prints what it got wrong. Fails unless that is nothing.
///
/// To end it early and still get the counts, make a file named `stop` in its folder.
#[derive(Parser)]
struct Arguments {
    /// How long it runs, once the agents have answered
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(10..=1440))]
    minutes: u64,
    /// Decides the order of the faults and the gaps between them [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
    /// Another botcanary to soak [default: $BINARY, or else this build]
    #[arg(long, value_name = "PATH", env = "BINARY", hide_env = true)]
    binary: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let install = |name| Command::new(support::source(".ci/install").join(name)).status();
    if !["openclaw", "hermes"].into_iter().all(|it| install(it).is_ok_and(|it| it.success())) {
        return ExitCode::FAILURE;
    }
    let folder = tempfile::Builder::new().prefix("botcanary-soak-").tempdir().unwrap().keep();
    // A later build must not replace it in mid-run.
    let binary = folder.join("botcanary");
    let original = arguments.binary.unwrap_or_else(|| support::BINARY.into());
    if let Err(error) = fs::copy(&original, &binary) {
        eprintln!("Cannot copy {}: {error}", original.display());
        return ExitCode::FAILURE;
    }
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let journal = Journal::new(folder);
    journal.note(format!("The seed is {seed}. All is kept in {}", journal.folder.display()));

    let mut run = Run::new(&journal, binary, seed);
    run.warm_up();
    run.soak(minutes(arguments.minutes));
    run.finish();
    ExitCode::from(u8::from(!journal.print_counts()))
}
