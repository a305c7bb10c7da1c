//! Looks inside a service: at its processes, and at what its agent records of itself. It decides
//! nothing.
//!
//! The records of a new program are a file that implements [`Source`], and a line in [`SOURCES`]. A
//! new thing to ask about a service, wherever that runs, is a variant in `question.rs`.

mod check;
mod claims;
pub(crate) mod claude;
pub(crate) mod configs;
pub(crate) mod dotenv;
pub(crate) mod far;
mod frozen;
pub(crate) mod hermes;
mod identify;
mod inspector;
mod jobs;
mod machines;
mod member;
pub(crate) mod openclaw;
mod processes;
pub(crate) mod provider;
mod question;
pub mod replay;
pub mod report;
mod scans;
mod seen;
mod source;
pub(crate) mod stream;
pub(crate) mod table;

use std::time::Duration;

pub use self::check::Naming;
pub use self::configs::{Configs, Watched};
pub use self::far::answer;
pub(crate) use self::identify::{Occupant, identify};
pub use self::inspector::{Inspector, Sight, Subject};
use self::member::Member;
use self::source::Source;
pub(crate) use self::source::tool_name;
use crate::core::Cure;
use crate::host::file;

/// How much older than a process a file that it has written may seem. Ages come in whole seconds,
/// and some file systems' times in twos.
const SLACK: Duration = Duration::from_secs(3);

const SOURCES: &[&dyn Source] = &[&claude::ClaudeCode, &openclaw::OpenClaw, &hermes::Hermes];

/// What the program that `preset` names offers.
pub(crate) fn cures(preset: &str) -> &'static [Cure] {
    named_by(preset).map(Source::cures).unwrap_or_default()
}

fn named_by(preset: &str) -> Option<&'static dyn Source> {
    SOURCES.iter().copied().find(|source| source.preset() == preset)
}

/// Without a preset's word, a program further down may be only a tool of the bot's.
fn source_of(preset: Option<&str>, members: &[Member]) -> Option<&'static dyn Source> {
    preset.and_then(named_by).or_else(|| {
        let main = members.first()?;
        let programs = [main, processes::launched(main, members)];
        SOURCES.iter().copied().find(|source| programs.iter().any(|it| source.recognises(it)))
    })
}
