//! What each frame from the gateway means, and what it makes of the session. It does no I/O.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serenity::constants::Opcode;

use super::Incoming;
use super::decode::Decoder;
use crate::core::{HOUR, LinkEvent};
use crate::discord::model::User;

const SHORTEST_HEARTBEAT: Duration = Duration::from_millis(50);

pub(crate) enum Frame {
    /// With the time between heartbeats.
    Hello(Duration),
    /// READY or RESUMED.
    Opened(LinkEvent),
    Event(Incoming),
    Deletions(Vec<LinkEvent>),
    /// Discord wants a heartbeat now.
    Heartbeat,
    Reconnect,
    InvalidSession,
}

#[derive(Clone)]
pub(crate) struct Session {
    pub id: String,
    pub sequence: u64,
    pub url: String,
}

pub(crate) struct Frames {
    decoder: Decoder,
    /// What the next connection resumes.
    pub session: Option<Session>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    op: Opcode,
    s: Option<u64>,
    t: Option<&'a str>,
    #[serde(borrow)]
    d: Option<&'a RawValue>,
}

impl<'a> Envelope<'a> {
    fn data<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.d?.get()).ok()
    }

    fn greeting(&self) -> Option<Frame> {
        match self.op {
            Opcode::Hello => {
                let Hello { heartbeat_interval } = self.data()?;
                let interval = Duration::from_millis(heartbeat_interval as u64);
                Some(Frame::Hello(interval.clamp(SHORTEST_HEARTBEAT, HOUR)))
            }
            Opcode::Reconnect => Some(Frame::Reconnect),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
struct Hello {
    /// In milliseconds.
    heartbeat_interval: f64,
}

#[derive(Deserialize)]
struct Ready {
    user: User,
    session_id: Option<String>,
    resume_gateway_url: Option<String>,
}

/// Reads what may open a connection: HELLO, or RECONNECT in its place.
pub(super) fn greeting(text: &str) -> Option<Frame> {
    serde_json::from_str::<Envelope>(text).ok()?.greeting()
}

impl Frames {
    pub fn new(decoder: Decoder) -> Self {
        Self { decoder, session: None }
    }

    /// `None` for a frame that is unreadable, or asks for nothing. It has come from `url`.
    pub fn read(&mut self, text: &str, url: &str) -> Option<Frame> {
        let envelope: Envelope = serde_json::from_str(text).ok()?;
        match envelope.op {
            Opcode::Dispatch => self.dispatch(&envelope, url),
            Opcode::InvalidSession => {
                let is_resumable = envelope.data() == Some(true);
                self.session.take_if(|_| !is_resumable);
                Some(Frame::InvalidSession)
            }
            Opcode::Heartbeat => Some(Frame::Heartbeat),
            _ => envelope.greeting(),
        }
    }

    fn dispatch(&mut self, envelope: &Envelope, url: &str) -> Option<Frame> {
        if let (Some(session), Some(sequence)) = (&mut self.session, envelope.s) {
            session.sequence = session.sequence.max(sequence);
        }
        match envelope.t? {
            "READY" => {
                let ready: Ready = envelope.data()?;
                let url = ready.resume_gateway_url.unwrap_or_else(|| url.to_owned());
                let sequence = envelope.s.unwrap_or_default();
                self.session = ready.session_id.map(|id| Session { id, sequence, url });
                Some(Frame::Opened(LinkEvent::Ready { canary: ready.user.id }))
            }
            "RESUMED" => Some(Frame::Opened(LinkEvent::Resumed)),
            name @ ("MESSAGE_DELETE" | "MESSAGE_DELETE_BULK") => {
                self.decoder.deletions(name, envelope.d?.get()).map(Frame::Deletions)
            }
            name => self.decoder.decode(name, envelope.d?.get()).map(Frame::Event),
        }
    }
}
