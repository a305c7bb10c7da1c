//! The daemon joins the core to the edges, in one event loop that decides nothing.
//!
//! `event_loop` waits for whatever happens next and gives it to the core, and `act` does what the
//! core asks for. The rest serves those two.

mod act;
mod audience;
mod bugs;
mod connection_limit;
mod endpoints;
mod error;
mod event_loop;
mod hear;
mod inspect;
mod journal;
mod link;
mod links;
mod lock;
mod log;
mod logging;
mod metrics;
mod notify;
mod once;
pub(crate) mod owner;
mod reconfigure;
mod signals;
mod systemd;
mod tasks;
mod turns;
mod way;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub use error::Error;
pub use logging::{LogFormat, start_log};
pub(crate) use once::bots_of;
pub use once::probe;
pub(crate) use reconfigure::{overrides, overrides_for};

use self::event_loop::Daemon;
use self::links::Tokens;
use self::lock::Lock;
use self::signals::Signals;
use crate::bug::vital;
use crate::config::Config;
use crate::control;
use crate::core::Mode;
use crate::store::{Fault, Store};

/// Watches the fleet until SIGTERM or SIGINT, or a fault that only a person can mend.
pub async fn run(mut config: Config, mode: Mode) -> miette::Result<()> {
    let mut signals = Signals::listen().map_err(Error::Signals)?;
    let tokens = Tokens::read(&config, |_| true)?;
    config.require_secrets()?;
    owner::check(&config.state, &config.path)?;
    let _lock = lock(&config.state).await?;
    while let End::StoreIsBack(latest) = serve(config, tokens.clone(), mode, &mut signals).await? {
        tracing::info!("the store can be read now: starting again from it");
        config = Arc::unwrap_or_clone(latest);
    }
    Ok(())
}

enum End {
    Stopped,
    /// The daemon began without its store, so it must begin again to use it.
    StoreIsBack(Arc<Config>),
}

async fn serve(
    config: Config,
    tokens: Tokens,
    mode: Mode,
    signals: &mut Signals,
) -> Result<End, Error> {
    let listener = match config.metrics {
        Some(address) => {
            Some(TcpListener::bind(address).await.map_err(|error| Error::Listen(address, error))?)
        }
        None => None,
    };
    let socket = control::Server::bind(&config.state);
    let daemon = Daemon::start(config, tokens, mode).await?;

    let mut servants = JoinSet::new();
    servants.spawn(vital("heartbeat", notify::beat(daemon.handle.clone())));
    match socket {
        Ok(socket) => {
            drop(servants.spawn(vital("control socket", socket.serve(daemon.handle.clone()))))
        }
        // As on a read-only disk, where the page about the store must still go out.
        Err(error) => tracing::error!("no control socket, so commands cannot reach us: {error}"),
    }
    if let Some(listener) = listener {
        if let Ok(address) = listener.local_addr() {
            tracing::info!("serving /metrics, /health and /live on {address}");
        }
        servants.spawn(vital("metrics", endpoints::serve(listener, daemon.handle.clone())));
    }
    systemd::ready();
    daemon.tell_systemd();
    let (handle, store) = (daemon.handle.clone(), daemon.store.clone());
    let (is_faulty, pace) = (daemon.journal.fault().is_some(), handle.config().ready_timeout());
    let end = async {
        tokio::select! {
            () = signals.until_stopped(handle.clone()) => {
                systemd::stopping();
                End::Stopped
            }
            true = comes_back(&store, pace), if is_faulty => End::StoreIsBack(handle.config()),
        }
    };
    let ended = daemon.run_until(end).await;
    servants.shutdown().await;
    ended
}

/// Waits until a store that could not be read is in order, and tells whether it holds anything.
async fn comes_back(store: &Store, pace: Duration) -> bool {
    loop {
        tokio::time::sleep(pace).await;
        match store.write(Vec::new()).await {
            Ok(()) => return false,
            Err(error) if error.fault == Fault::Unread => return true,
            Err(_) => {}
        }
    }
}

/// A holder that does not answer on the socket is a lone `probe`, or a daemon that is just ending.
async fn lock(state: &Path) -> Result<Lock, Error> {
    for _ in 0..30 {
        match Lock::take(state) {
            Err(Error::Locked(_)) if !control::is_listening(state).await => {}
            taken => return taken,
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Lock::take(state)
}
