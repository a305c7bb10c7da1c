//! SIGHUP reloads; SIGTERM and SIGINT stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::control::Handle;

pub(super) struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

impl Signals {
    /// From now on these signals are kept until they are read, and no longer end the process.
    pub fn listen() -> io::Result<Self> {
        // Past a limit on file size, a write must fail and page, not kill us without a word.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    pub async fn until_stopped(&mut self, daemon: Handle) {
        let reloads = async {
            while self.hangup.recv().await.is_some() {
                // The loop tells the log and the operators how it went.
                let _ = daemon.reload(None).await;
            }
        };
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
            () = reloads => {}
        }
    }
}
