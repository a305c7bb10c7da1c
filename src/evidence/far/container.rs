//! Lets this process see a container as its agent does. All of it blocks.
//!
//! It takes the container's root as its own, so the kernel keeps each link and each `..` inside, for
//! SQLite too. It takes the agent's network, user and capabilities. It stays out of the container's
//! processes, so nothing in there can see or signal it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::process::{Gid, Uid, chroot, fchdir, geteuid};
use rustix::thread::LinkNameSpaceType::{Network, User};
use rustix::thread::{self, CapabilitySet, CapabilitySets, move_into_link_name_space};

use crate::evidence::member::Member;
use crate::evidence::processes::launched;
use crate::evidence::source::{Blind, Source};
use crate::evidence::table::Table;

static ENTERED_NETWORK: OnceLock<PathBuf> = OnceLock::new();

/// The name of our network, once we have entered a container. From then on `/proc` has no `self`,
/// and its ids are not those that a system call takes.
pub(in crate::evidence) fn entered_network() -> Option<&'static Path> {
    ENTERED_NETWORK.get().map(PathBuf::as_path)
}

/// If the service's agent runs in a container: that container's main process, and the agent.
pub(in crate::evidence) fn contained<'a>(
    family: &'a [Member],
    source: Option<&dyn Source>,
    is_container: bool,
) -> Option<(&'a Member, &'a Member)> {
    let agent = agent(family, source)?;
    if is_container {
        return Some((family.first()?, agent));
    }
    // A unit or a `pid_file` may name what starts a container, as a Quadlet does.
    let depth = |it: &Member| Status::of(it.pid).map_or(0, |status| status.numbers("NSpid").len());
    let own = Some(depth(agent)).filter(|depth| *depth > 1)?;
    let parent = |child: &&Member| {
        family.iter().find(|it| Some(it.pid) == child.parent).filter(|it| depth(it) == own)
    };
    Some((std::iter::successors(Some(agent), parent).take(family.len()).last()?, agent))
}

fn agent<'a>(family: &'a [Member], source: Option<&dyn Source>) -> Option<&'a Member> {
    let known = family.iter().find(|it| source.is_some_and(|source| source.recognises(it)));
    known.or_else(|| Some(launched(family.first()?, family)))
}

/// Returns the id that `main` has in there. It takes root, or the owner of a rootless container.
pub(super) fn enter(main: &Member, agent: &Member) -> Result<u32, Blind> {
    try_to_enter(main, agent).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => Blind::new("the canary's user may not enter its container")
            .step(
                "For a rootless container, run the canary as its owner: `botcanary unit --user`. \
                 Name any other by `docker` in its [restart].",
            ),
        _ => Blind::new(format!("its container cannot be entered: {error}")),
    })
}

fn try_to_enter(main: &Member, agent: &Member) -> io::Result<u32> {
    // A user would otherwise be looked up with the container's libraries.
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        return Err(io::Error::other("HOME is not set"));
    }
    let inner = Status::of(main.pid)?.numbers("NSpid").pop().ok_or(ErrorKind::Unsupported)?;
    let (start, root) = (main.start_ticks(), File::open(format!("/proc/{}/root", main.pid))?);
    let name = |kind: &str| fs::read_link(format!("/proc/{}/ns/{kind}", main.pid));
    let other = |kind: &str| -> io::Result<Option<File>> {
        let is_ours = name(kind)? == fs::read_link(format!("/proc/self/ns/{kind}"))?;
        (!is_ours).then(|| File::open(format!("/proc/{}/ns/{kind}", main.pid))).transpose()
    };
    let (network_name, network, users) = (name("net")?, other("net")?, other("user")?);
    let join = |space: &Option<File>, kind| {
        space.iter().try_for_each(|it| move_into_link_name_space(it.as_fd(), Some(kind)))
    };
    // Root must do these two first. The owner gets the right to its network from its users.
    let _ = thread::set_thread_groups(&[]);
    let has_joined = join(&network, Network).is_ok();
    join(&users, User)?;
    if !has_joined {
        join(&network, Network)?;
    }
    // By now its ids are given as the container knows them.
    let status = Status::of(agent.pid)?;
    fchdir(&root)?;
    chroot(".")?;
    ENTERED_NETWORK.get_or_init(|| network_name);
    take_rights(&status)?;
    if start.is_none() || (Member { pid: inner, ..main.clone() }).start_ticks() != start {
        return Err(io::Error::other("it has no /proc of its own"));
    }
    Ok(inner)
}

/// The processes of the container that this runs in. Its main one is the oldest with our mounts: not
/// process 1, where a pod or the host shares its processes.
pub(super) fn own_family() -> Result<Vec<Member>, Blind> {
    let mounts = |process: &str| fs::read(format!("/proc/{process}/mountinfo")).ok();
    let (table, own) = (Table::scan(&[]), mounts("self"));
    let beside_us = table.all().filter(|it| own.is_some() && mounts(&it.pid.to_string()) == own);
    let main = beside_us.min_by_key(|it| (it.start_ticks().unwrap_or(u64::MAX), it.pid));
    let family = main.map(|main| table.family(main.pid, &[])).filter(|it| !it.is_empty());
    family.ok_or_else(|| Blind::new("its container's processes are out of view"))
}

/// Only root can, and no other user needs to.
pub(super) fn become_its_agent(
    family: &[Member],
    source: Option<&dyn Source>,
) -> Result<(), Blind> {
    let Some(agent) = agent(family, source).filter(|_| geteuid().is_root()) else { return Ok(()) };
    let taken = Status::of(agent.pid).and_then(|status| take_rights(&status));
    taken.map_err(|error| Blind::new(format!("the agent's user cannot be taken on: {error}")))
}

/// They pass to each thread that starts later.
fn take_rights(of: &Status) -> io::Result<()> {
    let effective = |name| of.numbers(name).get(1).copied().ok_or(ErrorKind::InvalidData);
    let (user, group) = (Uid::from_raw(effective("Uid")?), Gid::from_raw(effective("Gid")?));
    // A container may forbid this.
    let _ = thread::set_thread_groups(&Vec::from_iter(
        of.numbers("Groups").into_iter().map(Gid::from_raw),
    ));
    thread::set_thread_res_gid(group, group, group)?;
    thread::set_thread_res_uid(user, user, user)?;
    let its = u64::from_str_radix(of.field("CapPrm"), 16).map_err(|_| ErrorKind::InvalidData)?;
    let kept = thread::capabilities(None)?.permitted & CapabilitySet::from_bits_retain(its);
    let inheritable = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable },
    )?;
    Ok(thread::set_no_new_privs(true)?)
}

/// `/proc/PID/status`.
struct Status(String);

impl Status {
    fn of(pid: u32) -> io::Result<Self> {
        Ok(Self(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/status"))?).into_owned()))
    }

    fn field(&self, name: &str) -> &str {
        let value = self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap_or_default().trim()
    }

    fn numbers(&self, name: &str) -> Vec<u32> {
        self.field(name).split_whitespace().filter_map(|it| it.parse().ok()).collect()
    }
}
