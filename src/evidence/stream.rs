//! Tells an answer that is still streaming from a hang, by the bytes that a process receives over
//! TCP. Only Linux tells them, through `sock_diag(7)`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use socket2::{Domain, Protocol, Socket, Type};

use super::far;

/// A model's slowest stream brings more than this, in a second and in all, and its pings less.
const LEAST_RATE: f64 = 50.0;
const LEAST_BYTES: u64 = 100;
/// A stream is never still for this long, and two counts that are closer show no rate.
const PAUSE: Duration = Duration::from_secs(2);
const MOST_DESCRIPTORS: usize = 4_096;
/// Of some 80 connections each.
const MOST_DATAGRAMS: usize = 1_024;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Connection {
    pub inode: u32,
    pub received: u64,
    /// Since it last received any.
    pub stillness: Duration,
}

/// One process's connections, from look to look. Its times are those of [`steady`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Stream {
    counted: Option<(Duration, Vec<Connection>)>,
    flowed: Option<Duration>,
}

impl Stream {
    /// Returns whether it can tell by now. A connection's first bytes may be a mere handshake.
    pub(super) fn follow(&mut self, connections: Vec<Connection>) -> bool {
        self.follow_at(connections, steady())
    }

    fn follow_at(&mut self, connections: Vec<Connection>, now: Duration) -> bool {
        let (then, before) = self.counted.take().unwrap_or((now, Vec::new()));
        let span = now.saturating_sub(then);
        let gain = |new: &Connection| {
            let old = before.iter().find(|old| old.inode == new.inode)?;
            Some(new.received.saturating_sub(old.received))
        };
        let is_flow = |gain| gain >= LEAST_BYTES && gain as f64 >= LEAST_RATE * span.as_secs_f64();
        let flows = connections.iter().filter(|it| gain(it).is_some_and(is_flow));
        let stillness = flows.map(|it| it.stillness).min();
        self.flowed = self.flowed.max(stillness.and_then(|it| now.checked_sub(it)));

        let has_new = connections.iter().any(|it| gain(it).is_none());
        let is_open =
            |it: &Connection| it.stillness < PAUSE && (span < PAUSE || gain(it).is_none());
        let can_tell = stillness.is_some() || !connections.iter().any(is_open);
        let is_early = span < PAUSE && stillness.is_none() && !has_new;
        self.counted = Some(if is_early { (then, before) } else { (now, connections) });
        can_tell
    }

    /// Since it was last seen to flow.
    pub(super) fn last_flow(&self) -> Option<Duration> {
        Some(steady().saturating_sub(self.flowed?))
    }
}

/// A clock that is never set, and that all the processes of a machine share.
fn steady() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// A process's open TCP connections. It blocks, and fails where they cannot all be seen.
pub(super) fn connections(pid: u32) -> io::Result<Vec<Connection>> {
    let entered = far::entered_network().map(|name| Ok(name.to_owned()));
    let own = entered.unwrap_or_else(|| fs::read_link("/proc/self/ns/net"))?;
    if fs::read_link(format!("/proc/{pid}/ns/net"))? != own {
        return Err(ErrorKind::Unsupported.into());
    }
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))?.take(MOST_DESCRIPTORS).flatten();
    let inodes: HashSet<u32> = descriptors
        .filter_map(|entry| {
            let target = fs::read_link(entry.path()).ok()?;
            target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
        })
        .collect();

    let mut socket =
        Socket::new(Domain::from(AF_NETLINK), Type::DGRAM, Some(Protocol::from(SOCK_DIAG)))?;
    socket.set_read_timeout(Some(Duration::from_secs(1)))?;
    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    'families: for family in [AF_INET, AF_INET6] {
        socket.send(&request(family))?;
        for _ in 0..MOST_DATAGRAMS {
            let length = socket.read(&mut buffer)?;
            let (all, is_last) = parse(&buffer[..length]).ok_or(ErrorKind::Unsupported)?;
            found.extend(all.into_iter().filter(|it| inodes.contains(&it.inode)));
            if is_last {
                continue 'families;
            }
        }
        return Err(ErrorKind::TimedOut.into());
    }
    Ok(found)
}

// Linux's numbers, whatever this is built for.
const AF_NETLINK: i32 = 16;
const SOCK_DIAG: i32 = 4;
const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;
const IPPROTO_TCP: u8 = 6;
const NLMSG_DONE: u16 = 3;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_AND_DUMP: u16 = 0x301;
const INET_DIAG_INFO: u16 = 2;
const ESTABLISHED: u32 = 1 << 1;
/// The sizes of `nlmsghdr`, `inet_diag_req_v2` and `inet_diag_msg`.
const HEADER: usize = 16;
const REQUEST: usize = 56;
const ANSWER: usize = 72;
/// The places of `idiag_inode` in the last, and of two fields of `tcp_info`.
const INODE: usize = 68;
const LAST_DATA_RECV: usize = 52;
const BYTES_RECEIVED: usize = 128;

fn request(family: u8) -> Vec<u8> {
    let mut request = [
        &((HEADER + REQUEST) as u32).to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &REQUEST_AND_DUMP.to_ne_bytes(),
        &[0; 8],
        &[family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), 0],
        &ESTABLISHED.to_ne_bytes(),
    ]
    .concat();
    request.resize(HEADER + REQUEST, 0);
    request
}

/// The connections in one datagram, and whether it is the last. `None` for an error.
pub(crate) fn parse(mut datagram: &[u8]) -> Option<(Vec<Connection>, bool)> {
    let mut found = Vec::new();
    while !datagram.is_empty() {
        let length = u32::from_ne_bytes(field(datagram, 0)?) as usize;
        let body = datagram.get(HEADER..length)?;
        match u16::from_ne_bytes(field(datagram, 4)?) {
            SOCK_DIAG_BY_FAMILY => found.push(connection(body)?),
            NLMSG_DONE if field(body, 0) == Some([0; 4]) => return Some((found, true)),
            _ => return None,
        }
        datagram = datagram.get(length.next_multiple_of(4)..).unwrap_or_default();
    }
    Some((found, false))
}

fn connection(body: &[u8]) -> Option<Connection> {
    let mut attributes = body.get(ANSWER..)?;
    let info = loop {
        let length = usize::from(u16::from_ne_bytes(field(attributes, 0)?));
        let value = attributes.get(4..length)?;
        if u16::from_ne_bytes(field(attributes, 2)?) == INET_DIAG_INFO {
            break value;
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    };
    Some(Connection {
        inode: u32::from_ne_bytes(field(body, INODE)?),
        received: u64::from_ne_bytes(field(info, BYTES_RECEIVED)?),
        stillness: Duration::from_millis(u32::from_ne_bytes(field(info, LAST_DATA_RECV)?).into()),
    })
}

fn field<const N: usize>(bytes: &[u8], place: usize) -> Option<[u8; N]> {
    bytes.get(place..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Looks at these seconds, each finding one connection: its inode, its bytes and its stillness.
    /// Returns whether the last can tell, and the second of the last flow.
    fn follow(looks: &[(u64, u32, u64, u64)]) -> (bool, Option<u64>) {
        let (start, mut stream, mut can_tell) = (steady(), Stream::default(), false);
        for &(second, inode, received, still) in looks {
            let connection = Connection { inode, received, stillness: Duration::from_secs(still) };
            can_tell = stream.follow_at(vec![connection], start + Duration::from_secs(second));
        }
        (can_tell, stream.flowed.map(|at| (at - start).as_secs()))
    }

    #[test]
    fn a_stream_flows_and_pings_and_the_handshake_of_a_retry_do_not() {
        assert_eq!(follow(&[(0, 1, 900, 0)]), (false, None));
        assert_eq!(follow(&[(0, 1, 900, 30)]), (true, None));
        assert_eq!(follow(&[(0, 1, 900, 0), (60, 1, 42_000, 0)]), (true, Some(60)));
        let stalls = [(0, 1, 900, 0), (60, 1, 42_000, 10), (120, 1, 42_000, 70)];
        assert_eq!(follow(&stalls), (true, Some(50)));
        assert_eq!(follow(&[(0, 1, 900, 0), (60, 1, 1_320, 0)]), (true, None));
        assert_eq!(follow(&[(0, 1, 900, 0), (60, 2, 6_000, 20)]), (true, None));
    }

    #[test]
    fn looks_in_quick_succession_add_up() {
        assert_eq!(follow(&[(0, 1, 0, 0), (1, 1, 70, 0)]), (false, None));
        assert_eq!(follow(&[(0, 1, 0, 0), (1, 1, 70, 0), (2, 1, 140, 0)]), (true, Some(2)));
    }
}
