//! Looks inside a service: at its processes, and at what its agent records of itself. It decides
//! nothing.
//!
//! The records of a new program are a file that implements [`Source`], and a line in [`SOURCES`].
#![allow(dead_code)]

pub(crate) mod claude;
mod member;
pub mod report;
mod source;
pub(crate) mod stream;

use self::source::Source;
use crate::host::file;

const SOURCES: &[&dyn Source] = &[
    &claude::ClaudeCode, //
];
