//! The core decides, and does no I/O.
//!
//! It takes an [`Event`] and the time, and returns [`Action`]s and its next deadline. It reads no
//! clock, and its only randomness comes from a seed, so a year of a fleet's life can be replayed.

mod action;
mod event;
mod ids;
mod outcome;
mod record;
mod schedule;
mod settings;
mod status;
mod time;
pub mod words;

pub use action::*;
pub use event::*;
pub use ids::*;
pub use outcome::*;
pub use record::*;
pub use schedule::*;
pub use settings::*;
pub use status::*;
pub use time::*;
