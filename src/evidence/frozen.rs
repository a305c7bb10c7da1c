//! The cure `continue`. A process that a debugger holds is not `Frozen`, and gets no signal.

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::member::Member;
use super::source::Blind;
use crate::core::Life;

/// The stopped ones of a service's processes. It is an error if there are none.
pub(super) fn stopped(family: &[Member]) -> Result<Vec<u32>, Blind> {
    let pids = Vec::from_iter(family.iter().filter(|it| it.life == Life::Frozen).map(|it| it.pid));
    match (family.is_empty(), pids.is_empty()) {
        (true, _) => Err(Blind::new("it is no longer running")),
        (_, true) => Err(Blind::new("none of its processes is stopped by a signal")),
        _ => Ok(pids),
    }
}

pub(super) fn continue_here(family: &[Member]) -> Result<(), Blind> {
    let pids = stopped(family)?.into_iter().filter_map(|pid| Pid::from_raw(pid.try_into().ok()?));
    // A shell that wakes before its child would find that stopped, so the youngest go first.
    let results = Vec::from_iter(pids.rev().map(|pid| kill_process(pid, Signal::CONT)));
    if results.contains(&Err(Errno::PERM)) { Err(denied()) } else { Ok(()) }
}

pub(super) fn denied() -> Blind {
    Blind { is_denied: true, ..Blind::new("the canary's user may not signal its processes") }
}
