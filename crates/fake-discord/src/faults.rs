//! The ways in which a test can make Discord fail.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::{FakeDiscord, Refusal};
use botcanary_core::UserId;

/// How a gateway socket ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disconnect {
    /// A close frame with this code.
    Close(u16),
    /// A close frame without one, which clients report as 1005.
    CloseWithoutCode,
    /// The connection drops, which clients report as 1006.
    Cut,
    /// The connection stays open, and nothing comes any more: no event, no ACK, no close.
    HalfOpen,
    /// Opcode 7: please resume.
    Reconnect,
    /// Opcode 9: the session is gone.
    InvalidSession,
}

impl Disconnect {
    pub(super) fn ends_session(self) -> bool {
        matches!(self, Self::InvalidSession | Self::Close(4004 | 4007 | 4009..=4014))
    }
}

/// What new gateway connections meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Handshake {
    #[default]
    Normal,
    NoHello,
    /// Each connection ends this way, in place of HELLO.
    TurnAway(Disconnect),
    /// HELLO and heartbeats work, but neither READY nor RESUMED ever comes.
    NoReady,
    /// READY comes this long after IDENTIFY.
    SlowReady(Duration),
    /// Each RESUME ends this way. IDENTIFY works.
    RefuseResumes(Disconnect),
    /// Each IDENTIFY and RESUME ends this way.
    RefuseAll(Disconnect),
}

#[derive(Clone, Debug, PartialEq)]
pub enum HttpFault {
    /// An HTML page with this status, as from Cloudflare. Nothing is done.
    Html(u16),
    /// This error. Nothing is done.
    Refuse(Refusal),
    /// A 429 for the route. Nothing is done.
    RateLimited(Duration),
    /// A 429 for all routes. Nothing is done.
    GloballyLimited(Duration),
    /// No response, ever. Nothing is done.
    Hang,
    /// A 200 whose body trickles for ever. Nothing is done.
    Endless,
    /// A 200 with a body of a gibibyte. Nothing is done.
    Huge,
    /// The work is done at once, and the response comes this much later.
    Slow(Duration),
    /// The work is done, and the connection drops.
    ResponseLost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventFault {
    /// It never comes, and no resume replays it.
    Lose,
    Repeat,
    /// It comes after the next event.
    Reorder,
}

/// Stands for a request to open a gateway socket, at whatever path.
pub const SOCKET_ROUTE: &str = "GET /gateway/socket";

type EventFilter = Box<dyn FnMut(&str, &Value) -> bool + Send>;

#[derive(Default)]
pub struct Faults {
    pub outage: bool,
    pub handshake: Handshake,
    pub revoked: HashSet<UserId>,
    /// A route, its fault, and how many more requests meet it.
    http: Vec<(String, HttpFault, usize)>,
    events: Vec<(EventFault, EventFilter)>,
}

impl Faults {
    pub fn for_request(&mut self, route: &str) -> Option<HttpFault> {
        let is_discord = !route.contains(" /hooks/");
        let is_rest = is_discord && route != SOCKET_ROUTE;
        if self.outage && is_discord {
            return Some(HttpFault::Html(503));
        }
        let (_, fault, left) = self
            .http
            .iter_mut()
            .find(|(wanted, _, left)| *left > 0 && (wanted == route || wanted == "*" && is_rest))?;
        *left -= 1;
        Some(fault.clone())
    }

    pub fn for_event(&mut self, event: &str, data: &Value) -> Option<EventFault> {
        self.events.iter_mut().find_map(|(fault, picks)| picks(event, data).then_some(*fault))
    }
}

impl FakeDiscord {
    /// Discord goes down until [`mend`](Self::mend): sockets drop, sessions are lost, each request
    /// gets a 503 page, and scripted bots fall silent. The hooks are not Discord, and stay up.
    pub fn begin_outage(&self) {
        self.world.write(|world| {
            world.faults.outage = true;
            world.sessions.forget_all();
        });
    }

    /// Switches every fault off.
    pub fn mend(&self) {
        self.world.write(|world| {
            world.faults = Faults::default();
            world.sessions.release_held();
        });
    }

    /// Ends the gateway sockets of one bot. What happens from then on is kept for a resume.
    pub fn disconnect(&self, bot: UserId, how: Disconnect) {
        self.world.write(|world| world.sessions.disconnect(Some(bot), how));
    }

    /// The bot's present sessions get no more events, though their heartbeats are answered.
    pub fn deafen(&self, bot: UserId) {
        self.world.write(|world| world.sessions.deafen(bot));
    }

    pub fn set_handshake(&self, handshake: Handshake) {
        self.world.write(|world| world.faults.handshake = handshake);
    }

    /// Resets a bot's token, as the developer portal can.
    pub fn revoke_token(&self, bot: UserId) {
        self.world.write(|world| world.faults.revoked.insert(bot));
        self.disconnect(bot, Disconnect::Close(4004));
    }

    /// Fails the next `times` requests on a [route](super::Request::route), such as
    /// `POST /channels/*/messages`, `GET /gateway/socket` or `POST /hooks/notify`. The route `*` is
    /// all of Discord's REST API, and one with its ids filled in is that path alone. `usize::MAX`
    /// times is for good.
    pub fn fail(&self, route: &str, fault: HttpFault, times: usize) {
        self.world.write(|world| world.faults.http.push((route.into(), fault, times)));
    }

    /// Spoils the events on their way to the canary that `picks` accepts, by name and data.
    pub fn spoil_events(
        &self,
        fault: EventFault,
        picks: impl FnMut(&str, &Value) -> bool + Send + 'static,
    ) {
        self.world.write(|world| world.faults.events.push((fault, Box::new(picks))));
    }

    /// Sends the canary any event at all, however odd.
    pub fn inject_event(&self, event: &str, data: &Value) {
        self.world.write(|world| world.tell(self.canary, event, |_| data.clone()));
    }
}
