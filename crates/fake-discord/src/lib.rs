//! A stand-in for Discord on loopback, with scripted bots. `demo` and the tests share it, and the
//! daemon reaches it through `api_url` alone.
//!
//! It serves REST, the gateway and a few webhooks on one port, from a thread of its own, so it
//! works whatever its caller is busy with. It starts as one server with an owner, the canary and
//! three channels, and stops when the last [`FakeDiscord`] is dropped.
//!
//! It shares no code with our Discord link, so that a mistake there is not repeated here.

mod admin;
mod faults;
mod gateway;
mod guild;
mod interactions;
mod invocation;
mod limits;
mod log;
mod message;
mod payload;
pub mod permission;
mod posting;
mod refusal;
mod rest;
mod routes;
mod script;
mod sessions;
mod wire;
mod world;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use snowflake::GuildId;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};

pub use faults::{Disconnect, EventFault, Handshake, HttpFault};
pub use invocation::{Interaction, Invocation};
pub use limits::{Limits, Rate};
pub use log::{Knock, Request};
pub use message::{Attachment, Mentions, Message};
pub use refusal::Refusal;
pub use script::{Behaviour, Bot, Pong, Shape, solve};

use botcanary_core::{ChannelId, UserId};
use world::{Shared, World};

/// How long a wait lasts before it fails. It is generous, because only a broken test reaches it.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct FakeDiscord {
    pub address: SocketAddr,
    pub guild: GuildId,
    pub owner: UserId,
    /// A bot account with Message Content switched on, and the right to pin.
    pub canary: UserId,
    pub probes: ChannelId,
    pub alerts: ChannelId,
    pub general: ChannelId,
    world: Shared,
    _stop: Arc<oneshot::Sender<()>>,
}

impl FakeDiscord {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;

        let (cues, cued) = mpsc::unbounded_channel();
        let mut world = World::new(address, cues);
        let [probes, alerts, general] = world.add_usual_channels();
        let (guild, owner, canary) = (world.guild.id, world.guild.owner, world.canary);
        let world = Shared::new(world);

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        // Nagle's algorithm would add 40 ms to events, which spoils a rehearsal.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let app = axum::Router::new()
            .fallback(rest::serve)
            .layer(DefaultBodyLimit::max(rest::LARGEST_REQUEST))
            .with_state(world.clone());
        runtime.spawn(axum::serve(listener, app).into_future());
        runtime.spawn(script::direct(world.clone(), cued));
        let (stop, stopped) = oneshot::channel::<()>();
        std::thread::Builder::new().name("discord".into()).spawn(move || {
            let _ = runtime.block_on(stopped);
        })?;

        let _stop = Arc::new(stop);
        Ok(Self { address, guild, owner, canary, probes, alerts, general, world, _stop })
    }

    /// Makes another server, like the first, which the canary joins. What is called on the result
    /// happens in that server.
    pub fn add_server(&self) -> Self {
        let ([probes, alerts, general], guild, owner) = self.world.write(|world| {
            world.add_server();
            (world.add_usual_channels(), world.guild.id, world.guild.owner)
        });
        let world = self.world.within(guild);
        Self { guild, owner, probes, alerts, general, world, ..self.clone() }
    }

    /// Begins or ends an outage of this server alone.
    pub fn set_available(&self, is_available: bool) {
        self.world.write(|world| world.set_available(is_available));
    }

    /// The value for `discord.api_url`.
    pub fn api_url(&self) -> String {
        format!("http://{}/api/v10", self.address)
    }

    pub fn gateway_url(&self) -> String {
        self.world.read(|world| world.gateway_url.clone())
    }

    /// The canary's token.
    pub fn token(&self) -> String {
        self.token_of(self.canary)
    }

    pub fn token_of(&self, bot: UserId) -> String {
        guild::token(bot)
    }

    /// Waits until `look` finds something. It looks after each change here, and a few times a
    /// second for what happens elsewhere.
    ///
    /// # Panics
    /// After [`PATIENCE`], naming `what`: this is for tests.
    pub async fn wait_for<T>(&self, what: &str, mut look: impl FnMut(&Self) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        let mut changes = self.world.changes();
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {what}\n{}", self.recap());
            let _ = timeout(Duration::from_millis(100), changes.changed()).await;
        }
    }

    /// Like [`wait_for`](Self::wait_for), for a plain condition.
    pub async fn wait_until(&self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        self.wait_for(what, |discord| holds(discord).then_some(())).await;
    }

    /// Waits for a message in `channel` or its threads whose [text](Message::text) holds `fragment`.
    pub async fn wait_for_message(&self, channel: ChannelId, fragment: &str) -> Message {
        self.wait_for(&format!("a message with {fragment:?}"), |discord| {
            discord
                .messages_and_threads(channel)
                .into_iter()
                .find(|message| message.text().contains(fragment))
        })
        .await
    }
}
