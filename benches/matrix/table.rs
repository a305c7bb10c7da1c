//! The result, as Markdown.

use std::collections::BTreeSet;

use crate::matrix::faults::{Fault, Right};
use crate::matrix::score::{Naming, Score};
use crate::matrix::subject::Subject;

pub fn cells(subjects: &[Subject], faults: &[&Fault], scores: &[Score]) -> String {
    let titles: String = subjects.iter().map(|it| format!(" {} |", it.title())).collect();
    let mut table = format!("| fault |{titles}\n|---|{}\n", "---|".repeat(subjects.len()));
    let mut notes = BTreeSet::new();
    for fault in faults {
        table += &format!("| {} |", fault.title);
        for &subject in subjects {
            let score =
                scores.iter().find(|it| it.subject == subject && it.fault.name == fault.name);
            let cell = if let Right::Impossible(why) = fault.right(subject) {
                notes.insert(format!("\nCannot occur in {}: {why}\n", subject.title()));
                "cannot occur".to_owned()
            } else {
                score.map_or_else(|| "**not played**".to_owned(), Score::to_string)
            };
            table += &format!(" {cell} |");
        }
        table += "\n";
    }
    table + &String::from_iter(notes)
}

pub fn totals(cells: usize, scores: &[Score]) -> String {
    let count = |holds: fn(&Score) -> bool| scores.iter().filter(|it| holds(it)).count();
    let restarts: usize = scores.iter().map(|it| it.seen.restarts.len()).sum();
    let pages: Vec<_> = scores.iter().flat_map(Score::pages).collect();
    let pages_that = |naming| pages.iter().filter(|it| ***it == naming).count();
    let rows = [
        ("cells with the right action", count(|it| it.flaw.is_none()), cells),
        ("cells with the right action, and the cause named", count(Score::is_right), cells),
        ("restarts that mended something", count(Score::a_restart_mended), restarts),
        ("pages that named the true cause", pages_that(Naming::Named), pages.len()),
        ("pages that named a wrong one as sure", pages_that(Naming::WrongAndSure), pages.len()),
    ];
    let rows = rows.map(|(what, some, all)| format!("| {what} | {some} of {all} |\n"));
    format!("| | |\n|---|--:|\n{}", rows.concat())
}
