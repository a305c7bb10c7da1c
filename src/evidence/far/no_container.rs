//! Only Linux has containers on its own kernel.

use std::path::Path;

use crate::evidence::member::Member;
use crate::evidence::source::{Blind, Source};

pub(in crate::evidence) fn contained<'a>(
    _: &'a [Member],
    _: Option<&dyn Source>,
    _: bool,
) -> Option<(&'a Member, &'a Member)> {
    None
}

pub(in crate::evidence) fn entered_network() -> Option<&'static Path> {
    None
}

pub(super) fn enter(_: &Member, _: &Member) -> Result<u32, Blind> {
    Err(none())
}

pub(super) fn own_family() -> Result<Vec<Member>, Blind> {
    Err(none())
}

pub(super) fn become_its_agent(_: &[Member], _: Option<&dyn Source>) -> Result<(), Blind> {
    Err(none())
}

fn none() -> Blind {
    Blind::new("this system has no containers")
}
