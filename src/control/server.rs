//! The daemon's end of the control socket.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use super::{Address, Handle, Question, SOCKET, receive, send};
use crate::core::words::excerpt;

/// A question may name every bot of the largest fleet.
const LONGEST_QUESTION: u64 = 4 << 20;
const LONGEST_NAME: usize = 64;
const TIME_TO_ASK: Duration = Duration::from_secs(10);
/// Further callers wait in the socket's backlog, so they cannot use up our file descriptors.
const MOST_CALLERS: usize = 256;

/// The listening socket. It is removed when this is dropped.
pub struct Server {
    listener: UnixListener,
    path: PathBuf,
}

impl Server {
    /// The caller holds the state folder's lock, so any socket in it is stale.
    pub fn bind(state: &Path) -> io::Result<Self> {
        let path = state.join(SOCKET);
        let _ = fs::remove_file(&path);
        let server = Self { listener: UnixListener::bind(&Address::of(state)?.path)?, path };
        fs::set_permissions(&server.path, Permissions::from_mode(0o600))?;
        Ok(server)
    }

    pub async fn serve(self, daemon: Handle) {
        let mut callers = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = callers.join_next() => {}
                caller = self.listener.accept(), if callers.len() < MOST_CALLERS => match caller {
                    Ok((stream, _)) => drop(callers.spawn(answer(stream, daemon.clone()))),
                    Err(error) => {
                        tracing::warn!("cannot accept a call on the control socket: {error}");
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                },
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// An answer travels as a list of one, and `null` says that the question was not understood.
async fn answer(mut stream: UnixStream, daemon: Handle) -> io::Result<()> {
    // The socket's mode says the same, but is set only a moment after the socket is made.
    let caller = stream.peer_cred()?.uid();
    if caller != 0 && caller != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let stream = &mut stream;
    let name = |by: String| excerpt(&by, LONGEST_NAME);
    match tokio::time::timeout(TIME_TO_ASK, receive(stream, LONGEST_QUESTION)).await? {
        Ok(Question::Ping) => match daemon.condition().await {
            Some(_) => send(stream, &[()]).await,
            None => Ok(()),
        },
        Ok(Question::Status) => send(stream, &[daemon.status().await]).await,
        Ok(Question::Why(bot)) => send(stream, &[daemon.why(bot).await]).await,
        Ok(Question::Failures(bot)) => send(stream, &[daemon.failures(bot).await]).await,
        Ok(Question::Logs(bot, until)) => send(stream, &[daemon.logs(bot, until).await]).await,
        Ok(Question::Slow(bot)) => {
            send(stream, &[daemon.settings(bot).await.map(|bot| bot.slow)]).await
        }
        Ok(Question::Pages) => send(stream, &[daemon.pages().await]).await,
        Ok(Question::Recipe(bot)) => send(stream, &[daemon.recipe(bot).await]).await,
        Ok(Question::NextProbes(bot)) => send(stream, &[daemon.next_probes(bot).await]).await,
        Ok(Question::Zone) => send(stream, &[daemon.config().timezone.name()]).await,
        Ok(Question::Command { by, command }) => {
            send(stream, &[daemon.command(name(by), command).await]).await
        }
        Ok(Question::Change { by, change }) => {
            send(stream, &[daemon.change(name(by), change).await]).await
        }
        Ok(Question::Reschedule { by, bots, wish, is_sure }) => {
            send(stream, &[daemon.reschedule(name(by), bots, wish, is_sure).await]).await
        }
        Ok(Question::Add { by, newcomer }) => {
            send(stream, &[daemon.add(name(by), newcomer).await]).await
        }
        Ok(Question::Reload { by }) => send(stream, &[daemon.reload(Some(name(by))).await]).await,
        Err(_) => send(stream, &()).await,
    }
}
