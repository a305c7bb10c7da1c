//! The core decides, and does no I/O.
//!
//! It takes an [`Event`] and the time, and returns [`Action`]s and its next deadline. It reads no
//! clock, and its only randomness comes from a seed, so a year of a fleet's life can be replayed.

mod action;
mod bot;
mod challenge;
mod clock;
mod command;
mod configure;
mod context;
mod cure;
mod damage;
mod decide;
mod engine;
mod event;
mod evidence;
mod explain;
mod flap;
mod fleet;
mod guard;
mod identity;
mod ids;
mod incident;
mod inside;
mod insight;
mod ladder;
mod link;
mod memory;
mod outcome;
mod pages;
mod plan;
mod post_mortem;
mod probe;
mod record;
mod report;
mod reset_time;
mod route;
mod schedule;
mod service;
mod settings;
mod shape;
mod state;
mod status;
mod time;
mod traffic;
mod transcript;
mod trend;
mod wording;
pub mod words;

pub use action::*;
pub use cure::*;
pub use engine::Core;
pub use event::*;
pub use guard::GuardName;
pub use identity::Renames;
pub use ids::*;
pub use inside::*;
pub use outcome::*;
pub use post_mortem::PostMortem;
pub use record::*;
pub use report::{Activity, Report};
pub use reset_time::reset_time;
pub use schedule::*;
pub use settings::*;
pub use status::*;
pub use time::*;
