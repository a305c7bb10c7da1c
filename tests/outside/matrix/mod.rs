//! The matrix of real faults. A cell is one real agent under one fault, watched by the real daemon,
//! and scored from what its operator sees. `benches/matrix` plays all the cells, and the tests a few.
//!
//! To add a fault, add a row to [`faults::ALL`].

mod edit;
pub mod faults;
mod record;
pub mod score;
pub mod stage;
pub mod subject;
mod watcher;

/// Plays these faults on one agent, and fails unless each cell is right.
pub fn plays_right(subject: subject::Subject, names: &[&str]) {
    let options = stage::Options { every: 3, aftermath: 0, ..stage::Options::default() };
    let mut stage = stage::Stage::new(subject, options);
    for name in names {
        let score = stage.play(faults::named(name).unwrap());
        assert!(score.is_right(), "{name}: {score}\n{}", score.story());
    }
}
