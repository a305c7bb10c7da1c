//! Keeps a gateway session open, whatever ends it, and passes on what the core needs to hear.

mod connection;
pub(super) mod decode;
pub(crate) mod frame;
mod outbox;
mod pace;
pub(super) mod socket;

use std::time::Duration;

use snowflake::GuildId;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use self::decode::Decoder;
use self::frame::Frames;
use self::outbox::Outbox;
use self::pace::Pace;
use super::{Error, Fatal, Rest};
use crate::bug;
use crate::core::{DAY, LinkEvent, span};

#[derive(Debug)]
pub enum Incoming {
    Link(LinkEvent),
    /// The data of an `INTERACTION_CREATE`. It holds a token, so it must not be logged.
    Interaction(serde_json::Value),
    /// Nothing follows this.
    Fatal(Fatal),
}

/// Starts a task that listens to `home` and the other served servers, until
/// the receiver is dropped or a fault is fatal.
pub fn listen(rest: Rest, home: GuildId, ready_timeout: Duration) -> mpsc::Receiver<Incoming> {
    let (outbox, receiver) = Outbox::new();
    let closed = outbox.closed();
    let ready_timeout = ready_timeout.min(DAY);
    let pace = Pace::new(ready_timeout);
    let frames = Frames::new(Decoder::new(home).telling(&rest));
    let gateway = Gateway { rest, ready_timeout, outbox, frames, pace };
    tokio::spawn(async {
        tokio::select! {
            () = closed => {}
            () = gateway.run() => {}
        }
    });
    receiver
}

struct Gateway {
    rest: Rest,
    ready_timeout: Duration,
    outbox: Outbox,
    frames: Frames,
    pace: Pace,
}

/// Why a connection ended, or never began.
enum End {
    Lost(String),
    Fatal(Fatal),
}

impl From<Error> for End {
    fn from(error: Error) -> Self {
        Fatal::from_rest(&error).map_or_else(|| Self::Lost(error.to_string()), Self::Fatal)
    }
}

impl Gateway {
    async fn run(mut self) {
        loop {
            let reason = match bug::catch(self.connect()).await {
                Some(End::Lost(reason)) => reason,
                Some(End::Fatal(fatal)) => return self.outbox.send(Incoming::Fatal(fatal)).await,
                None => {
                    // A resume would replay the event that caused it.
                    self.frames.session = None;
                    "a bug in botcanary broke the connection".to_owned()
                }
            };
            let wait = self.pace.lost(Instant::now(), fastrand::f64());
            if self.pace.should_start_afresh() {
                self.frames.session = None;
            }
            tracing::debug!(reason, wait = span(wait), "reconnecting to the gateway");
            self.tell(LinkEvent::Lost { reason }).await;
            sleep(wait).await;
        }
    }

    async fn connect(&mut self) -> End {
        let url = match &self.frames.session {
            Some(session) => Ok(session.url.clone()),
            None => self.wait_to_identify().await,
        };
        let Err(end) = match url {
            Ok(url) => self.converse(&url).await,
            Err(error) => Err(error.into()),
        };
        end
    }

    /// Returns the gateway's URL once a new session may start.
    async fn wait_to_identify(&mut self) -> Result<String, Error> {
        let gateway = self.rest.gateway().await?;
        if let Some(starts) = gateway.session_start_limit
            && let Some(wait) = pace::ration(starts)
        {
            let reason = format!(
                "only {} of the day's {} logins are left, and Discord resets the token when they \
                 run out: waiting {}",
                starts.remaining,
                starts.total,
                span(wait)
            );
            self.tell(LinkEvent::Lost { reason }).await;
            sleep(wait).await;
        }
        sleep(self.pace.until_identify(Instant::now())).await;
        Ok(gateway.url)
    }

    async fn tell(&mut self, event: LinkEvent) {
        self.outbox.send(Incoming::Link(event)).await;
    }
}
