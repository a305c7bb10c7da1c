//! What a service's processes show by themselves.

use super::member::Member;
use super::source::Reading;
use crate::core::{Child, Life, Processes};

const MOST_CHILDREN: usize = 64;
/// Programs that only start another, and wait for it.
const LAUNCHERS: [&str; 13] = [
    "sh",
    "bash",
    "dash",
    "zsh",
    "sudo",
    "tini",
    "dumb-init",
    "docker-init",
    "podman-init",
    "conmon",
    "unshare",
    "npm",
    "uv",
];

/// `members` starts with the main process.
pub(super) fn describe(members: &[Member], reading: &Reading) -> Processes {
    let life = match (members.first(), reading.agent) {
        (None, _) => Life::Gone,
        (Some(_), Some(agent)) => {
            members.iter().find(|it| it.pid == agent).map_or(Life::Gone, |it| it.life)
        }
        (Some(main), None) => launched(main, members).life,
    };
    let others = members.iter().skip(1).rev().filter(|it| {
        it.life == Life::Running
            && Some(it.pid) != reading.agent
            && !reading.helpers.contains(&it.pid)
    });
    let children =
        others.take(MOST_CHILDREN).map(|it| Child { name: it.name.clone(), age: it.age });
    Processes { life, children: children.collect() }
}

/// The program that `main` stands for.
pub(super) fn launched<'a>(main: &'a Member, members: &'a [Member]) -> &'a Member {
    let only_child = |parent: &&Member| {
        let program = parent.name.split(' ').next()?;
        let mut children = members.iter().filter(|it| it.parent == Some(parent.pid));
        let waits = parent.life == Life::Running && LAUNCHERS.contains(&program);
        children.next().filter(|_| waits && children.next().is_none())
    };
    std::iter::successors(Some(main), only_child).take(LAUNCHERS.len()).last().unwrap_or(main)
}
