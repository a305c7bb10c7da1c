//! What a process has used, from `/proc`.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use crate::support::Process;
use crate::table::Row;
use crate::{WARM_UP, WINDOW};

/// Memory is flat if it grows by less than this many MiB.
const FLAT: f64 = 1.0;

#[derive(Clone, Copy)]
pub struct Usage {
    /// User and system time of all threads, in steps of 10 ms.
    pub cpu: Duration,
    /// How often the threads that are still alive have gone to sleep.
    pub sleeps: u64,
    /// The resident set, the program's own pages included.
    pub mib: f64,
    /// The part of it that no file backs, and that the kernel therefore cannot take back.
    pub own_mib: f64,
}

impl Usage {
    pub fn of(process: &Process) -> Self {
        let folder = format!("/proc/{}", process.id());
        let stat = fs::read_to_string(format!("{folder}/stat")).unwrap();
        let after_name = stat.rsplit_once(") ").unwrap().1.split(' ');
        let ticks: u32 = after_name.skip(11).take(2).map(|it| it.parse::<u32>().unwrap()).sum();
        let threads = fs::read_dir(format!("{folder}/task")).unwrap().flatten();
        let threads = threads.flat_map(|thread| fs::read_to_string(thread.path().join("status")));
        let status = fs::read_to_string(format!("{folder}/status")).unwrap();
        let mib = |name| {
            let kib =
                field(&status, name).unwrap_or_else(|| panic!("it ended:\n{}", process.log()));
            kib as f64 / 1024.0
        };
        Self {
            cpu: Duration::from_secs(ticks.into()) / rustix::param::clock_ticks_per_second() as u32,
            sleeps: threads.filter_map(|status| field(&status, "voluntary_ctxt_switches:")).sum(),
            mib: mib("VmRSS:"),
            own_mib: mib("RssAnon:"),
        }
    }

    pub fn memory(self) -> String {
        format!("{:.1} MiB ({:.1} its own)", self.mib, self.own_mib)
    }
}

fn field(status: &str, name: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// Looks after the warm-up, and again at the end of the window.
pub fn around_window<T>(look: impl Fn() -> T) -> [T; 2] {
    [WARM_UP, WINDOW].map(|wait| {
        sleep(wait);
        look()
    })
}

pub fn growth(figure: &'static str, before: Usage, after: Usage) -> Row {
    let ours = format!("{:.1} to {:.1} MiB", before.mib, after.mib);
    Row::new(figure, ours, "flat (under 1 MiB more)", after.mib - before.mib < FLAT)
}
