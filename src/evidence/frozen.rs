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

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::evidence::table::Table;

    #[test]
    fn only_the_stopped_processes_of_the_family_continue() {
        let mut children =
            [(); 2].map(|()| Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
        let [own, stranger] = [0, 1].map(|index| children[index].id());
        let family = |pid| Table::scan(&[pid]).family(pid, &[]);
        let comes_to = |pid, life| (0..100_000).any(|_| family(pid)[0].life == life);
        let unstopped = continue_here(&family(own));
        for child in &children {
            kill_process(Pid::from_child(child), Signal::STOP).unwrap();
            assert!(comes_to(child.id(), Life::Frozen));
        }
        let outcome =
            (continue_here(&family(own)), comes_to(own, Life::Running), family(stranger)[0].life);
        for child in &mut children {
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert!(unstopped.is_err());
        assert_eq!(outcome, (Ok(()), true, Life::Frozen));
    }

    #[test]
    fn a_process_that_a_debugger_holds_is_not_stopped_by_a_signal() {
        let table =
            Table::parse("5 1 S 9:00 1 sh\n6 5 t 8:00 1 a\n7 5 TX 7:00 1 b\n8 5 Tl 6:00 1 c");
        assert_eq!(stopped(&table.family(5, &[])), Ok(vec![8]));
    }
}
