//! Names the processes of a service whose supervisor does not.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::Status;
use crate::core::{Pin, Recognition};
use crate::finding::Finding;
use crate::host::{Host, Hosts, Pids, on, ssh};

const MOST_BYTES: u64 = 4_096;

/// A process is known by its id and its start since the boot, which no step of the clock changes.
/// Until it is pinned, only the file's date can show that the id has not passed to a stranger.
pub(super) async fn inspect(
    hosts: &Hosts,
    host: Option<&Host>,
    path: &Path,
    pinned: Option<&Pin>,
) -> Status {
    let Ok(mut pids) = read(hosts, host, path).await else { return Status::default() };
    let recognition = match pin_of(hosts, host, pids.main).await {
        Some(pin) if pinned == Some(&pin) => {
            pids.written = None;
            Recognition::Known(pin)
        }
        Some(pin) => Recognition::Candidate(pin),
        None => Recognition::Unchanged,
    };
    Status { pids: Some(pids), recognition, ..Status::default() }
}

/// `None` on macOS, which dates a process by the wall clock, as it does the file.
async fn pin_of(hosts: &Hosts, host: Option<&Host>, pid: u32) -> Option<Pin> {
    let path = format!("/proc/{pid}/stat");
    let (stat, _) = hosts.read(host, Path::new(&path), MOST_BYTES).await.ok()?;
    let start = stat.rsplit_once(") ")?.1.split(' ').nth(19)?;
    Some(Pin(format!("{pid} {start}")))
}

async fn read(hosts: &Hosts, host: Option<&Host>, path: &Path) -> io::Result<Pids> {
    let (text, age) = hosts.read(host, path, MOST_BYTES).await?;
    let main = parse(&text).ok_or_else(|| io::Error::other("it holds no process id"))?;
    Ok(Pids { host: host.cloned(), main, group: Vec::new(), written: Some(age) })
}

/// The number on its first line, or the `pid` of a JSON object. Process 1 is everybody's parent, and
/// in a file it is a container's, which has another number here.
fn parse(text: &str) -> Option<u32> {
    let in_json = || serde_json::from_str::<serde_json::Value>(text).ok()?["pid"].as_i64();
    let pid = text.split_whitespace().next()?.parse().ok().or_else(in_json)?;
    u32::try_from(i32::try_from(pid).ok()?).ok().filter(|&pid| pid > 1)
}

pub(super) async fn check(hosts: &Hosts, host: Option<&Host>, path: &Path) -> Finding {
    let file = on(path.display(), host);
    match read(hosts, host, path).await {
        Ok(pids) => Finding::Fine(format!("{file} names process {}", pids.main)),
        Err(error) if error.kind() == ErrorKind::NotFound => Finding::advice(
            format!("the pid file {file} is not there"),
            "Start the service, or mend `pid_file`. With PrivateTmp=, a unit's /tmp is not ours.",
        ),
        Err(error) => Finding::fault(
            format!("the pid file {file} cannot be read: {error}"),
            if error.kind() == ErrorKind::HostUnreachable {
                ssh::CURE
            } else {
                "Have the service write its main process's id, as its host numbers it, to a regular \
                 file that the canary's user may read."
            },
        ),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pid_is_a_number_that_can_name_one_process_and_no_group() {
        for text in ["4242", " 4242\r\nmore", r#"{"pid": 4242, "kind": "hermes-gateway"}"#] {
            assert_eq!(super::parse(text), Some(4242), "{text}");
        }
        for text in ["", "0", "1", "-1", "4294967295", "42x", r#"{"pid": -5}"#, "[]"] {
            assert_eq!(super::parse(text), None, "{text}");
        }
    }
}
