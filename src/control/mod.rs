//! How the running canary is asked and told: by a [`Handle`] from within its process, and from
//! without by a socket in the state folder. A connection carries one question and its answer, each
//! a line of JSON.

pub mod add;
mod client;
mod handle;
mod look;
pub mod pause;
pub mod schedule;
mod server;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

pub(crate) use self::look::look_afresh;
pub use client::{Client, Error};
pub use handle::{Handle, Overview, Reloaded, Request};
pub use server::Server;

use crate::config::Change;
use crate::core::{BotName, Command, HOUR, Time};

/// How long a page is snoozed if nobody says.
pub const USUAL_SNOOZE: Duration = HOUR;

const SOCKET: &str = "control.sock";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Ping,
    Status,
    Why(BotName),
    Failures(BotName),
    Logs(BotName, Time),
    Slow(BotName),
    Zone,
    Pages,
    Recipe(BotName),
    NextProbes(BotName),
    Command { by: String, command: Command },
    Change { by: String, change: Change },
    Reschedule { by: String, bots: Vec<BotName>, wish: schedule::Wish, is_sure: bool },
    Add { by: String, newcomer: add::Newcomer },
    Reload { by: String },
}

/// A path to the socket that fits a socket address, however long the state folder's own path is.
struct Address {
    path: PathBuf,
    /// The open folder, while `path` leads through it.
    _folder: Option<File>,
}

impl Address {
    /// An address holds 108 bytes on Linux and 104 on macOS, with its closing zero.
    const LONGEST: usize = 103;

    fn of(state: &Path) -> io::Result<Self> {
        let path = state.join(SOCKET);
        if path.as_os_str().len() <= Self::LONGEST {
            return Ok(Self { path, _folder: None });
        }
        let folder = File::open(state)?;
        let shortcut = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
        if !shortcut.exists() {
            return Err(io::Error::other(
                "its path is too long for a socket: set a shorter `state`",
            ));
        }
        Ok(Self { path: shortcut.join(SOCKET), _folder: Some(folder) })
    }
}

async fn dial(state: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(&Address::of(state)?.path).await
}

pub async fn is_listening(state: &Path) -> bool {
    dial(state).await.is_ok()
}

async fn send(stream: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    stream.write_all(&line).await
}

async fn receive<T: DeserializeOwned>(stream: &mut UnixStream, most: u64) -> io::Result<T> {
    let mut line = Vec::new();
    if BufReader::new(stream.take(most)).read_until(b'\n', &mut line).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_slice(&line).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
