//! One connection, from HELLO to its end. Nothing in it is waited for without a deadline.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};
use serenity::all::GatewayIntents;
use serenity::constants::Opcode;
use serenity::constants::close_codes::{INVALID_SEQUENCE, NOT_AUTHENTICATED, SESSION_TIMEOUT};
use tokio::time::{Instant, sleep_until, timeout};

use super::frame::{Frame, Session, greeting};
use super::socket::{Closed, Socket};
use super::{End, Gateway, Incoming};
use crate::bug;
use crate::core::{LinkEvent, span};
use crate::discord::Fatal;

const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::GUILD_MESSAGE_REACTIONS)
    .union(GatewayIntents::GUILD_MESSAGE_TYPING)
    .union(GatewayIntents::MESSAGE_CONTENT);
/// How many more times `ready_timeout` a late READY is waited for. Its login is spent either way,
/// and a Discord that is slow for everyone would be as slow for the next.
const OVERTIME: u32 = 3;
const ASKED_TO_RECONNECT: &str = "Discord asked us to reconnect";

impl Gateway {
    pub(super) async fn converse(&mut self, url: &str) -> Result<Infallible, End> {
        let greeting = timeout(self.ready_timeout, self.greet(url)).await;
        let (mut socket, interval) = greeting.map_err(|_| End::Lost(self.overdue("HELLO")))??;
        let mut has_overtime = self.frames.session.is_none();
        let awaited = self.log_in(&mut socket).await?;

        let mut ready_due = Some(Instant::now() + self.ready_timeout);
        let mut beat_due = Instant::now() + interval.mul_f64(fastrand::f64());
        let mut ack_due = None;
        loop {
            // A frame that has arrived is read before a deadline is held against it.
            let text = tokio::select! {
                biased;
                () = self.outbox.report_overflow() => continue,
                () = sleep_until(beat_due), if ack_due.is_none() => {
                    self.beat(&mut socket).await?;
                    beat_due = Instant::now() + interval;
                    ack_due = Some(Instant::now() + interval.min(self.ready_timeout));
                    continue;
                }
                text = socket.receive() => text.map_err(|closed| self.closed(closed))?,
                () = reach(ready_due) => {
                    let reason = self.overdue(awaited);
                    if !std::mem::take(&mut has_overtime) {
                        return Err(End::Lost(reason));
                    }
                    self.tell(LinkEvent::Lost { reason }).await;
                    ready_due = Some(Instant::now() + self.ready_timeout * OVERTIME);
                    continue;
                }
                () = reach(ack_due) => return Err(lost("the gateway stopped answering heartbeats")),
            };
            // An ACK may be stuck behind a flood of events, which show life just as well.
            ack_due = None;
            bug::trip("gateway");
            match self.frames.read(&text, url) {
                Some(Frame::Opened(news)) => {
                    ready_due = None;
                    self.pace.established(Instant::now());
                    self.tell(news).await;
                }
                Some(Frame::Event(incoming)) => self.outbox.offer(incoming).await,
                Some(Frame::Deletions(events)) => {
                    for event in events {
                        self.outbox.offer(Incoming::Link(event)).await;
                    }
                }
                Some(Frame::Heartbeat) => self.beat(&mut socket).await?,
                Some(Frame::Reconnect) => return Err(lost(ASKED_TO_RECONNECT)),
                Some(Frame::InvalidSession) => {
                    return Err(lost("Discord called the session invalid"));
                }
                Some(Frame::Hello(_)) | None => {}
            }
        }
    }

    /// Opens the socket, and returns it with the heartbeat interval from HELLO.
    async fn greet(&mut self, url: &str) -> Result<(Socket, Duration), End> {
        let socket = Socket::open(url, &self.rest.transport.base).await;
        let mut socket = socket.map_err(|why| lost(&format!("cannot open the gateway: {why}")))?;
        loop {
            let text = socket.receive().await.map_err(|closed| self.closed(closed))?;
            match greeting(&text) {
                Some(Frame::Hello(interval)) => return Ok((socket, interval)),
                Some(Frame::Reconnect) => return Err(lost(ASKED_TO_RECONNECT)),
                _ => {}
            }
        }
    }

    /// Resumes or identifies, and returns the name of the event that must follow.
    async fn log_in(&mut self, socket: &mut Socket) -> Result<&'static str, End> {
        let token = self.rest.transport.token.expose();
        if let Some(Session { id, sequence, .. }) = &self.frames.session {
            let resume = json!({"token": token, "session_id": id, "seq": sequence});
            self.send(socket, Opcode::Resume, resume).await?;
            return Ok("RESUMED");
        }
        let name = env!("CARGO_PKG_NAME");
        let properties = json!({"os": std::env::consts::OS, "browser": name, "device": name});
        let identify = json!({"token": token, "intents": INTENTS, "properties": properties});
        self.pace.identified(Instant::now());
        self.send(socket, Opcode::Identify, identify).await?;
        Ok("READY")
    }

    async fn beat(&mut self, socket: &mut Socket) -> Result<(), End> {
        let sequence = self.frames.session.as_ref().map(|session| session.sequence);
        self.send(socket, Opcode::Heartbeat, json!(sequence)).await
    }

    async fn send(&mut self, socket: &mut Socket, op: Opcode, data: Value) -> Result<(), End> {
        let sent = timeout(self.ready_timeout, socket.send(op, data)).await;
        sent.map_err(|_| lost("the gateway stopped reading"))?.map_err(|why| self.closed(why))
    }

    fn closed(&mut self, closed: Closed) -> End {
        match closed {
            Closed::Code(code) => {
                if matches!(code, NOT_AUTHENTICATED | INVALID_SEQUENCE | SESSION_TIMEOUT) {
                    self.frames.session = None;
                }
                let lost = || lost(&format!("the gateway closed with code {code}"));
                Fatal::from_close(code).map_or_else(lost, End::Fatal)
            }
            Closed::Broken(why) => lost(&format!("the gateway connection broke: {why}")),
        }
    }

    fn overdue(&self, event: &str) -> String {
        format!("the gateway sent no {event} in {}", span(self.ready_timeout))
    }
}

fn lost(reason: &str) -> End {
    End::Lost(reason.to_owned())
}

async fn reach(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
