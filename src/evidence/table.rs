//! The table of a machine's processes, and the part of it that is one service's.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::far;
use super::member::{Member, stat};
use crate::core::Life;

/// Of one service. Beyond these, the youngest are left out.
const MOST_MEMBERS: usize = 4_096;

#[derive(Debug, Default)]
pub(crate) struct Table(HashMap<u32, Member>);

impl Table {
    /// This machine's, or the rows of `only` if that is not empty. It blocks.
    pub(super) fn scan(only: &[u32]) -> Self {
        let Ok(mut system) = System::new() else { return Self::default() };
        let only: Vec<_> = only.iter().copied().map(Pid::from_u32).collect();
        let which =
            if only.is_empty() { ProcessesToUpdate::All } else { ProcessesToUpdate::Some(&only) };
        let kind = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(which, false, kind);
        let has_entered = far::entered_network().is_some();
        // macOS tells no start of another user's process. And our own children are nobody's work.
        let members = system.processes().values().filter(|it| {
            it.thread_kind().is_none()
                && it.start_time() > 0
                && (has_entered || it.pid().as_u32() != std::process::id())
        });
        let members = members.map(|process| Member {
            pid: process.pid().as_u32(),
            parent: process.parent().map(|pid| pid.as_u32()),
            session: match has_entered {
                true => stat(process.pid().as_u32(), 3),
                false => process.session_id().map(|pid| pid.as_u32()),
            },
            name: process.name().to_string_lossy().into_owned(),
            life: match process.status() {
                ProcessStatus::Stop => Life::Frozen,
                // Not `Dead`, which on macOS means a wait for the disk.
                ProcessStatus::Zombie => Life::Gone,
                _ => Life::Running,
            },
            age: Duration::from_secs(process.run_time()),
            memory: process.memory(),
        });
        members.collect()
    }

    /// Another machine's, from `ps -o pid= -o ppid= -o stat= -o etime= -o rss= -o comm=`.
    pub(crate) fn parse(printed: &str) -> Self {
        printed.lines().filter_map(row).collect()
    }

    #[cfg(target_os = "linux")]
    pub(super) fn all(&self) -> impl Iterator<Item = &Member> {
        self.0.values()
    }

    pub(super) fn get(&self, pid: u32) -> Option<&Member> {
        self.0.get(&pid)
    }

    /// `main`, then the live ones of `others` and of all their descendants, oldest first. Empty
    /// unless `main` lives.
    pub(crate) fn family(&self, main: u32, others: &[u32]) -> Vec<Member> {
        if self.get(main).is_none_or(|main| main.life == Life::Gone) {
            return Vec::new();
        }
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for member in self.0.values() {
            children.entry(member.parent).or_default().push(member.pid);
        }
        let (mut next, mut found) = ([&[main], others].concat(), HashSet::new());
        while let Some(pid) = next.pop() {
            if found.insert(pid) {
                next.extend(children.get(&Some(pid)).into_iter().flatten());
            }
        }
        let members = found.into_iter().filter_map(|pid| self.get(pid));
        let mut members: Vec<_> = members.filter(|it| it.life != Life::Gone).cloned().collect();
        members.sort_by_key(|it| (it.pid != main, std::cmp::Reverse(it.age), it.pid));
        members.truncate(MOST_MEMBERS);
        members
    }
}

impl FromIterator<Member> for Table {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        Self(members.into_iter().map(|member| (member.pid, member)).collect())
    }
}

fn row(line: &str) -> Option<Member> {
    let mut words = line.split_whitespace();
    let (pid, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok());
    let state = words.next()?;
    let life = match state.chars().next()? {
        // A debugger's hold is `t` on Linux, and has an `X` on macOS.
        'T' if !state.contains('X') => Life::Frozen,
        'Z' | 'X' => Life::Gone,
        _ => Life::Running,
    };
    let (age, kibibytes) = (elapsed(words.next()?)?, words.next()?.parse::<u64>().ok()?);
    // macOS gives the program's path.
    let name = words.collect::<Vec<_>>().join(" ").rsplit('/').next()?.to_owned();
    let memory = kibibytes.saturating_mul(1_024);
    Some(Member { pid, parent, session: None, name, life, age, memory })
}

/// `[[DAYS-]HOURS:]MINUTES:SECONDS`.
fn elapsed(text: &str) -> Option<Duration> {
    let parts = text.rsplit([':', '-']).zip([1, 60, 3_600, 86_400]);
    let seconds = parts.map(|(part, unit)| Some(u64::from(part.parse::<u32>().ok()?) * unit));
    seconds.sum::<Option<u64>>().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRINTED: &str = "\
    1     0 Ss   40-02:03:04  9000 systemd
   70     1 Ssl     01:00:00  2048 /Applications/My Bot.app/Contents/MacOS/My Bot
   71    70 T+         00:09     1 sleep
   72    70 Z          00:08     0 sh <defunct>
   73    71 R          59:00     1 cc
   80     1 S          00:30     1 strayed
   81     1 S          00:30     1 stranger
   90    91 S          00:01     1 loop
   91    90 S          00:01     1 loop
Welcome to box2
";

    #[test]
    fn a_family_is_the_main_process_and_what_lives_below_it_or_in_its_group() {
        let table = Table::parse(PRINTED);
        let pids = |main, others: &[u32]| -> Vec<_> {
            table.family(main, others).iter().map(|it| it.pid).collect()
        };
        assert_eq!(pids(70, &[80, 999]), [70, 73, 80, 71]);
        assert_eq!(pids(90, &[]), [90, 91]);
        assert!(pids(72, &[80]).is_empty(), "it only waits to be reaped");

        let main = table.get(70).unwrap();
        assert_eq!((&*main.name, main.age.as_secs(), main.memory), ("My Bot", 3_600, 2 << 20));
        assert_eq!(table.get(71).unwrap().life, Life::Frozen);
        assert_eq!(table.get(1).unwrap().age.as_secs(), 40 * 86_400 + 7_384);
    }
}
