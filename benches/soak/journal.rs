//! The timeline, the counts, and the folder that keeps them.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use botcanary::clock;

/// What must not happen.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    LateCure,
    NotBack,
    UselessRestart,
    KilledTask,
    WrongPage,
    MissingPage,
    Litter,
    Leak,
    Growth,
    Crash,
    FailedStep,
}

const TITLES: [&str; 11] = [
    "cures later than promised",
    "faults after which a bot stayed unwell",
    "useless restarts",
    "killed tasks",
    "wrong pages",
    "missing pages",
    "pings or their replies left behind",
    "leaks of secrets or of what people wrote",
    "runs of the daemon whose memory or open files grew",
    "crashes of the daemon",
    "failed steps of the soak",
];

pub struct Journal {
    pub folder: PathBuf,
    flaws: RefCell<Vec<Flaw>>,
    results: RefCell<Vec<String>>,
}

impl Journal {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, flaws: RefCell::default(), results: RefCell::default() }
    }

    /// Adds to a file in the folder.
    pub fn keep(&self, name: &str, text: &str) {
        let file = OpenOptions::new().create(true).append(true).open(self.folder.join(name));
        if let Err(error) = file.and_then(|mut it| it.write_all(text.as_bytes())) {
            eprintln!("Cannot write {name}: {error}");
        }
    }

    pub fn note(&self, what: impl Display) {
        let line = stamped(what);
        print!("{line}");
        self.keep("timeline.txt", &line);
    }

    /// Notes it now, and again beside the counts.
    pub fn result(&self, what: String) {
        self.note(&what);
        self.results.borrow_mut().push(what);
    }

    pub fn flaw(&self, flaw: Flaw, what: impl Display) {
        self.note(format!("BAD, {}: {what}", TITLES[flaw as usize]));
        self.flaws.borrow_mut().push(flaw);
    }

    /// A step that panics is counted, and the run goes on.
    pub fn attempt<T>(&self, what: &str, step: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(step)).map_err(|_| self.flaw(Flaw::FailedStep, what)).ok()
    }

    /// Returns whether all are zero.
    pub fn print_counts(&self) -> bool {
        let flaws = self.flaws.borrow();
        let mut text = self.results.borrow().join("\n") + "\n\n| what | count |\n|---|--:|\n";
        for (index, title) in TITLES.iter().enumerate() {
            let count = flaws.iter().filter(|it| **it as usize == index).count();
            text += &format!("| {title} | {count} |\n");
        }
        println!("\n{text}\nAll is kept in {}", self.folder.display());
        self.keep("counts.md", &text);
        flaws.is_empty()
    }
}

pub fn stamped(what: impl Display) -> String {
    let what = what.to_string().replace('\n', "\n           | ");
    format!("{} {what}\n", clock::wall().utc().format("%H:%M:%S"))
}
