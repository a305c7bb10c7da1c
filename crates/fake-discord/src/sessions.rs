//! Gateway sessions: who gets which event, and what a resume replays.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Instant;

use axum::extract::ws::Utf8Bytes;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::guild::Guild;
use super::world::World;
use super::{Disconnect, EventFault, wire};
use botcanary_core::UserId;

pub mod intent {
    pub const GUILDS: u64 = 1;
    pub const MEMBERS: u64 = 1 << 1;
    pub const PRESENCES: u64 = 1 << 8;
    pub const MESSAGES: u64 = 1 << 9;
    pub const REACTIONS: u64 = 1 << 10;
    pub const TYPING: u64 = 1 << 11;
    pub const MESSAGE_CONTENT: u64 = 1 << 15;
    pub const PRIVILEGED: u64 = MEMBERS | PRESENCES | MESSAGE_CONTENT;
}

/// How many events a resume can replay.
const BACKLOG: usize = 2_000;
/// How many events a socket may fall behind before it is dropped.
pub const QUEUE: usize = 20_000;

/// What a socket's task is told to do.
pub enum Order {
    Send(Utf8Bytes),
    End(Disconnect),
}

#[derive(Clone, Copy)]
pub struct Viewer {
    pub user: UserId,
    pub intents: u64,
}

pub struct Session {
    viewer: Viewer,
    sequence: u64,
    backlog: VecDeque<Utf8Bytes>,
    socket: Option<mpsc::Sender<Order>>,
    /// An event that waits to be overtaken.
    held: Option<(String, Value)>,
    is_deaf: bool,
}

impl Session {
    fn is_online(&self) -> bool {
        self.socket.as_ref().is_some_and(|socket| !socket.is_closed())
    }

    fn order(&mut self, order: Order) {
        self.socket.take_if(|socket| socket.try_send(order).is_err());
    }

    pub fn dispatch(&mut self, event: &str, data: &Value) {
        self.sequence += 1;
        let frame = format!(r#"{{"t":"{event}","s":{},"op":0,"d":{data}}}"#, self.sequence);
        let frame = Utf8Bytes::from(frame);
        if self.backlog.len() == BACKLOG {
            self.backlog.pop_front();
        }
        self.backlog.push_back(frame.clone());
        self.order(Order::Send(frame));
    }

    fn release(&mut self) {
        if let Some((event, data)) = self.held.take() {
            self.dispatch(&event, &data);
        }
    }

    fn deliver(&mut self, event: &str, data: Value, fault: Option<EventFault>) {
        match fault {
            _ if self.is_deaf => return,
            Some(EventFault::Lose) => return,
            Some(EventFault::Reorder) if self.held.is_none() => {
                self.held = Some((event.into(), data));
                return;
            }
            Some(EventFault::Repeat) => self.dispatch(event, &data),
            _ => {}
        }
        self.dispatch(event, &data);
        self.release();
    }
}

#[derive(Default)]
pub struct Sessions {
    all: BTreeMap<u64, Session>,
    /// How often each bot has identified, and when it last did.
    identified: HashMap<UserId, (u32, Instant)>,
}

impl Sessions {
    pub fn is_online(&self, user: UserId) -> bool {
        self.all.values().any(|session| session.viewer.user == user && session.is_online())
    }

    pub fn identifies(&self, bot: UserId) -> u32 {
        self.identified.get(&bot).map_or(0, |(count, _)| *count)
    }

    pub fn get_mut(&mut self, id: u64) -> Option<&mut Session> {
        self.all.get_mut(&id)
    }

    pub fn forget(&mut self, id: u64) {
        self.all.remove(&id);
    }

    pub fn forget_all(&mut self) {
        self.disconnect(None, Disconnect::Cut);
        self.all.clear();
    }

    /// Ends the sockets of `user`, or everybody's.
    pub fn disconnect(&mut self, user: Option<UserId>, how: Disconnect) {
        self.all.retain(|_, session| {
            let is_meant = user.is_none_or(|user| user == session.viewer.user);
            if is_meant {
                session.order(Order::End(how));
                session.socket = None;
            }
            !(is_meant && how.ends_session())
        });
    }

    pub fn deafen(&mut self, user: UserId) {
        self.all.values_mut().for_each(|session| session.is_deaf |= session.viewer.user == user);
    }

    pub fn release_held(&mut self) {
        self.all.values_mut().for_each(Session::release);
    }
}

impl World {
    /// Sends an event to each member's session that has `intent`, as `data` renders it for them.
    pub fn broadcast(
        &mut self,
        event: &str,
        intent: u64,
        data: impl Fn(&Guild, Viewer) -> Option<Value>,
    ) {
        self.send(event, |guild, viewer| {
            let listens = viewer.intents & intent != 0 && guild.members.contains_key(&viewer.user);
            if listens && guild.is_available { data(guild, viewer) } else { None }
        });
    }

    /// Sends an event to the sessions of one bot.
    pub fn tell(&mut self, bot: UserId, event: &str, data: impl Fn(&Guild) -> Value) {
        self.send(event, |guild, viewer| (viewer.user == bot).then(|| data(guild)));
    }

    pub fn send(&mut self, event: &str, data: impl Fn(&Guild, Viewer) -> Option<Value>) {
        for session in self.sessions.all.values_mut() {
            if let Some(data) = data(&self.guild, session.viewer) {
                let is_canary = session.viewer.user == self.canary;
                let fault = if is_canary { self.faults.for_event(event, &data) } else { None };
                session.deliver(event, data, fault);
            }
        }
    }

    pub fn identifies_left(&self, bot: UserId) -> u32 {
        self.limits.identifies.saturating_sub(self.sessions.identifies(bot))
    }

    /// The bot that `token` belongs to, unless Discord has reset it.
    pub fn authenticate(&self, token: &str) -> Option<UserId> {
        let bot = self.guild.bearer(token.strip_prefix("Bot ").unwrap_or(token))?;
        (!self.faults.revoked.contains(&bot)).then_some(bot)
    }

    /// Checks an IDENTIFY, and counts it. One too many resets the token.
    pub fn admit(&mut self, identify: &Value) -> Result<Viewer, Disconnect> {
        let token = identify["token"].as_str().unwrap_or_default();
        let user = self.authenticate(token).ok_or(Disconnect::Close(4004))?;
        let intents = identify["intents"].as_u64().ok_or(Disconnect::Close(4013))?;
        if self.identifies_left(user) == 0 {
            self.faults.revoked.insert(user);
            return Err(Disconnect::Close(4004));
        }
        let earlier = self.sessions.identified.get(&user).copied();
        let count = earlier.map_or(1, |(count, _)| count + 1);
        self.sessions.identified.insert(user, (count, Instant::now()));
        if earlier.is_some_and(|(_, at)| at.elapsed() < self.limits.identify_gap) {
            Err(Disconnect::InvalidSession)
        } else if !self.guild.has_intent(user, intents & intent::PRIVILEGED) {
            Err(Disconnect::Close(4014))
        } else {
            Ok(Viewer { user, intents })
        }
    }

    /// Begins a session with READY and the servers, and returns its id.
    pub fn open_session(&mut self, viewer: Viewer, socket: mpsc::Sender<Order>) -> u64 {
        let (id, guild, user) = (self.clock.id(), &self.guild, viewer.user);
        // Sessions that nobody resumed would pile up.
        self.sessions.all.retain(|_, old| old.viewer.user != user || old.is_online());
        let (backlog, socket) = (VecDeque::new(), Some(socket));
        let mut session =
            Session { viewer, sequence: 0, backlog, socket, held: None, is_deaf: false };
        let joined: Vec<_> = self.guilds_of(user).iter().map(|guild| guild.id).collect();
        let guilds: Value =
            joined.iter().map(|id| json!({"id": id, "unavailable": true})).collect();
        let ready = json!({
            "v": 10, "user": wire::own_user(guild, user), "guilds": guilds,
            "session_id": id.to_string(), "session_type": "normal", "shard": [0, 1],
            "resume_gateway_url": format!("{}/resume", self.gateway_url),
            "application": {"id": user, "flags": wire::application(guild, user)["flags"]},
            "private_channels": [], "relationships": [], "presences": [],
        });
        session.dispatch("READY", &ready);
        for id in joined.into_iter().filter(|_| viewer.intents & intent::GUILDS != 0) {
            self.enter(|guild| guild.id == id);
            if self.guild.is_available {
                session.dispatch("GUILD_CREATE", &wire::guild_create(&self.guild, user));
            }
        }
        self.sessions.all.insert(id, session);
        id
    }

    /// Replays what the session missed, then sends RESUMED. Returns the session's id.
    pub fn resume(
        &mut self,
        resume: &Value,
        socket: mpsc::Sender<Order>,
    ) -> Result<u64, Disconnect> {
        let token = resume["token"].as_str().unwrap_or_default();
        let user = self.authenticate(token).ok_or(Disconnect::Close(4004))?;
        let id = super::payload::snowflake(&resume["session_id"]).unwrap_or(0);
        let session = self.sessions.get_mut(id).filter(|session| session.viewer.user == user);
        let session = session.ok_or(Disconnect::InvalidSession)?;
        let missed = session.sequence.checked_sub(resume["seq"].as_u64().unwrap_or(0));
        let missed = missed.and_then(|missed| usize::try_from(missed).ok());
        let missed = missed.ok_or(Disconnect::Close(4007))?;
        let seen = session.backlog.len().checked_sub(missed).ok_or(Disconnect::InvalidSession)?;
        for frame in session.backlog.iter().skip(seen) {
            socket.try_send(Order::Send(frame.clone())).map_err(|_| Disconnect::Cut)?;
        }
        session.socket = Some(socket);
        session.dispatch("RESUMED", &json!({}));
        Ok(id)
    }
}
