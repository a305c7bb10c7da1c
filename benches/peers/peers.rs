//! The two peers, each checking its own HTTP targets.

use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, thread};

use axum::extract::Path;
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::support::{self, Process};

pub const TARGETS: usize = 1_000;
const BLACKBOX: &str = "prometheus-blackbox-exporter";
const MONIT: &str = "monit";

pub fn require() -> Result<(), String> {
    let is_missing = |program: &&str| Command::new(program).arg("--version").output().is_err();
    match [BLACKBOX, MONIT].into_iter().filter(is_missing).collect::<Vec<_>>().join(" ").as_str() {
        "" => Ok(()),
        missing => Err(format!(
            "a peer is missing. On Debian or Ubuntu:\n    sudo apt-get install {missing}\n\
             The benchmark starts its own copies, so their services are not needed:\n    \
             sudo systemctl disable --now {missing}"
        )),
    }
}

pub struct Peer {
    pub process: Process,
    site: Site,
    _folder: TempDir,
}

impl Peer {
    pub fn monit(targets: usize, every: Duration) -> Self {
        let (site, folder) = (Site::start(), tempfile::tempdir().unwrap());
        let mut config = format!("set daemon {}\n", every.as_secs());
        for file in ["log", "pidfile", "idfile", "statefile"] {
            config += &format!("set {file} {}\n", folder.path().join(file).display());
        }
        for target in 0..targets {
            config += &format!(
                "check host target{target} with address 127.0.0.1\n  if failed port {} \
                 protocol http request \"/{target}\" with timeout 15 seconds then alert\n",
                site.address.port()
            );
        }
        let path = folder.path().join("monitrc");
        fs::write(&path, config).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        let process = Process::spawn(Command::new(MONIT).env_clear().arg("-Ic").arg(path));
        Self { process, site, _folder: folder }
    }

    /// It keeps no schedule itself, so it is scraped as Prometheus would: evenly, over
    /// connections that stay open, and with gzip.
    pub fn blackbox(targets: usize, every: Duration) -> Self {
        let (site, folder) = (Site::start(), tempfile::tempdir().unwrap());
        let path = folder.path().join("blackbox.yml");
        let config = "modules: {http_2xx: {prober: http, http: {preferred_ip_protocol: ip4}}}";
        fs::write(&path, config).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(BLACKBOX);
        command.env_clear().arg("--config.file").arg(path);
        let process = Process::spawn(command.arg(format!("--web.listen-address={address}")));
        support::wait_for("blackbox to listen", || support::get(&address.to_string(), "/"));

        let url = format!("http://{address}/probe?module=http_2xx&target=http://{}", site.address);
        let client = botcanary::http::client(&url.parse().unwrap()).unwrap();
        site.runtime.spawn(async move {
            let mut turns = tokio::time::interval(every / targets as u32);
            for target in (0..targets).cycle() {
                turns.tick().await;
                let scrape =
                    client.get(format!("{url}/{target}")).header("accept-encoding", "gzip");
                let scrape = scrape.header("x-prometheus-scrape-timeout-seconds", "5");
                // A scrape that fails is no check, and the site does not count one.
                tokio::spawn(async move {
                    if let Ok(response) = scrape.send().await {
                        drop(response.bytes().await);
                    }
                });
            }
        });
        Self { process, site, _folder: folder }
    }

    /// How many checks have reached its targets.
    pub fn checks(&self) -> usize {
        self.site.state.requests.load(Ordering::Relaxed)
    }

    /// Every tenth target takes its request, and never responds.
    pub fn hang_a_tenth(&self) {
        self.site.state.is_tenth_hung.store(true, Ordering::Relaxed);
    }
}

/// Serves `/0`, `/1` and so on, until it is dropped.
struct Site {
    address: SocketAddr,
    state: Arc<SiteState>,
    runtime: tokio::runtime::Handle,
    _stop: oneshot::Sender<()>,
}

#[derive(Default)]
struct SiteState {
    requests: AtomicUsize,
    is_tenth_hung: AtomicBool,
}

impl Site {
    fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, state) = (listener.local_addr().unwrap(), Arc::<SiteState>::default());
        let shared = Arc::clone(&state);
        let respond = move |Path(target): Path<usize>| async move {
            shared.requests.fetch_add(1, Ordering::Relaxed);
            if target % 10 == 0 && shared.is_tenth_hung.load(Ordering::Relaxed) {
                std::future::pending::<()>().await;
            }
            "ok"
        };
        let app = axum::Router::new().route("/{target}", axum::routing::get(respond));
        runtime.spawn(axum::serve(listener, app).into_future());
        let (handle, (_stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        thread::spawn(move || runtime.block_on(stopped));
        Self { address, state, runtime: handle, _stop }
    }
}
