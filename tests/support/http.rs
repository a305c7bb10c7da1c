//! A plain GET, for what the programs under test serve on loopback, and a server for their mocks.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use fake_discord::PATIENCE;
use tokio::sync::oneshot;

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

/// Serves on a thread of its own, until it is dropped.
pub struct Server {
    pub url: String,
    _stop: oneshot::Sender<()>,
}

impl Server {
    pub fn start(app: axum::Router) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), app)
    }

    pub fn on(listener: TcpListener, app: axum::Router) -> Self {
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (_stop, stopped) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || {
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, app).into_future());
                let _ = stopped.await;
            });
        });
        Self { url, _stop }
    }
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
