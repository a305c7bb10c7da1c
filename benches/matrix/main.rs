//! The real OpenClaw, Hermes and Claude Code, each under each fault, watched by the real daemon.
//!
//! `cargo bench --bench matrix -- --help` has the options, and `cargo test --bench matrix` uses the
//! debug build. `docs/benchmarks.md` has the method.

#[path = "../../tests/outside/agent/mod.rs"]
pub mod agent;
#[path = "../../tests/outside/matrix/mod.rs"]
pub mod matrix;
#[path = "../../tests/support/mod.rs"]
pub mod support;
mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use matrix::faults::{self, Fault, Right};
use matrix::score::Score;
use matrix::stage::{Options, Stage};
use matrix::subject::Subject;

/// Plays each fault on each agent, and prints a table. Fails unless each cell is right.
#[derive(Parser)]
struct Arguments {
    /// The agents and faults to play [default: all]
    #[arg(value_parser = names())]
    names: Vec<String>,
    /// Another botcanary to measure
    #[arg(long, value_name = "PATH", default_value = support::BINARY, hide_default_value = true)]
    binary: PathBuf,
    /// Save what each agent wrote in DIR/AGENT/FAULT, and make the fixtures of the replay from it
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Print each page and card
    #[arg(long, short)]
    verbose: bool,
    /// How many copies of each agent share its cells
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=20))]
    copies: u32,
    /// Multiply the canary's waits, for a slow machine. 12 brings them near the defaults
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    pace: u32,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn names() -> PossibleValuesParser {
    let faults = faults::ALL.iter().map(|fault| fault.name);
    PossibleValuesParser::new(Subject::ALL.map(Subject::name).into_iter().chain(faults))
}

impl Arguments {
    /// Those of `all` that are named, or all if none is.
    fn choose<T: Copy>(&self, all: Vec<T>, name: fn(T) -> &'static str) -> Vec<T> {
        let is_named = |one: &T| self.names.iter().any(|it| it == name(*one));
        if all.iter().any(is_named) { all.into_iter().filter(is_named).collect() } else { all }
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let subjects = arguments.choose(Subject::ALL.to_vec(), Subject::name);
    let faults = arguments.choose(faults::ALL.iter().collect(), |fault| fault.name);
    if !subjects.iter().all(|subject| install(*subject)) {
        return ExitCode::FAILURE;
    }

    let began = Instant::now();
    let queues = Vec::from_iter(subjects.iter().map(|&subject| {
        let can_exist = |it: &&Fault| !matches!(it.right(subject), Right::Impossible(_));
        (subject, Mutex::new(Vec::from_iter(faults.iter().copied().filter(can_exist).rev())))
    }));
    let cells: usize = queues.iter().map(|(_, queue)| queue.lock().unwrap().len()).sum();
    let scores: Vec<_> = std::thread::scope(|scope| {
        let copies = (0..arguments.copies).flat_map(|_| &queues);
        let running =
            copies.map(|(subject, queue)| scope.spawn(|| play(*subject, queue, &arguments)));
        Vec::from_iter(running).into_iter().flat_map(|copy| copy.join().unwrap()).collect()
    });
    println!("\n{}\n{}", table::cells(&subjects, &faults, &scores), table::totals(cells, &scores));
    if let Some(folder) = &arguments.record {
        let mut trim = Command::new("python3");
        let trimmed = trim.arg(support::source("tests/core/matrix/trim.py")).arg(folder).status();
        assert!(trimmed.is_ok_and(|status| status.success()), "the fixtures could not be written");
    }
    println!("It took {} minutes.", began.elapsed().as_secs().div_ceil(60));
    ExitCode::from(u8::from(scores.iter().filter(|it| it.is_right()).count() < cells))
}

fn install(subject: Subject) -> bool {
    let script = format!(".ci/install/{}", subject.name().trim_end_matches("-code"));
    Command::new(support::source(&script)).status().is_ok_and(|status| status.success())
}

/// Plays cells from the end of `queue` on one copy of the agent. One that breaks gets no score.
fn play(subject: Subject, queue: &Mutex<Vec<&'static Fault>>, arguments: &Arguments) -> Vec<Score> {
    let Arguments { binary, record, pace, verbose, .. } = arguments;
    let binary = std::path::absolute(binary).unwrap();
    let options = Options { binary, record: record.clone(), pace: *pace, ..Options::default() };
    let (mut kept, mut scores) = (None, Vec::new());
    for fault in std::iter::from_fn(|| queue.lock().unwrap().pop()) {
        let Ok(score) = catch_unwind(AssertUnwindSafe(|| {
            let mut stage = kept.take().unwrap_or_else(|| Stage::new(subject, options.clone()));
            let score = stage.play(fault);
            kept = Some(stage);
            score
        })) else {
            println!("== {} {}: not played", subject.name(), fault.name);
            continue;
        };
        let story = if *verbose { format!("\n{}", score.story()) } else { String::new() };
        println!("== {} {}: {score}{story}", subject.name(), fault.name);
        scores.push(score);
    }
    scores
}
