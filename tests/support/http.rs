//! A plain GET, for what the programs under test serve on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;

use fake_discord::PATIENCE;

use super::{Process, Rig};

/// The status and the body; `None` if nothing listens yet.
pub fn get(address: &str, path: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(address).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    Some((head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned()))
}

impl Rig {
    /// Starts the daemon with `metrics.listen` on a free port, and gives a way to GET a path there.
    pub fn start_with_metrics(&self) -> (Process, impl Fn(&str) -> (u16, String) + use<>) {
        self.configure("metrics.listen = '127.0.0.1:0'");
        let daemon = self.start();
        let log = daemon.log();
        let address =
            log.lines().find_map(|line| line.split_once("/live on ")).unwrap().1.to_owned();
        (daemon, move |path| get(&address, path).unwrap())
    }
}
