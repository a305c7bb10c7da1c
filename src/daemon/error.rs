//! Why a daemon could not start, or had to end.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum Error {
    #[error("another botcanary is already running on the state folder {}", .0.display())]
    #[diagnostic(help("stop that one first: two canaries would double every restart"))]
    Locked(PathBuf),
    #[error("cannot use the state folder {}: {}", .0.display(), .1)]
    #[diagnostic(help("set `state` to a folder that this user may write to"))]
    StateFolder(PathBuf, io::Error),
    #[error("cannot listen on {0} for metrics: {1}")]
    #[diagnostic(help("set `metrics.listen` to a free address of this machine, or remove it"))]
    Listen(SocketAddr, io::Error),
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
    #[error("a bug broke the canary's {0}")]
    #[diagnostic(help("start it again, and please report the bug with the lines above"))]
    Bug(&'static str),
    #[error(transparent)]
    Store(#[from] crate::store::Error),
    #[error(transparent)]
    Refused(#[from] crate::discord::Fatal),
    #[error(transparent)]
    Client(#[from] crate::discord::Error),
    #[error("{0}")]
    Unpolled(String),
    #[error(transparent)]
    Telegram(#[from] crate::telegram::Error),
    #[error(transparent)]
    Settings(#[from] crate::config::Faults),
}
