//! A stand-in for Telegram's Bot API on loopback, with scripted bots. `demo` and the tests share it,
//! and the daemon reaches it through `api_url` alone.
//!
//! It serves from a thread of its own, so it works whatever its caller is busy with. It starts with
//! an owner, the canary and two groups, and stops when the last [`FakeTelegram`] is dropped.
//!
//! It shares no code and no model with our Telegram link, so that a mistake there is not repeated
//! here.

mod admin;
mod delivery;
mod faults;
mod html;
mod limits;
mod log;
mod markdown;
mod message;
mod methods;
mod polling;
mod posting;
mod refusal;
mod script;
mod serve;
mod text;
mod wire;
mod world;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};

pub use admin::Press;
pub use limits::{Limits, Rate};
pub use log::Request;
pub use message::{Button, Message};
pub use refusal::Refusal;
pub use script::{Behaviour, Bot, Commands, Shape, solve};

use world::{OWNER, Shared, Status, World};

/// How long a wait lasts before it fails. It is generous, because only a broken test reaches it.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct FakeTelegram {
    pub address: SocketAddr,
    /// The person who made every group.
    pub owner: i64,
    /// `@canary_bot`, which has the bot-to-bot mode on, and is an admin of both groups.
    pub canary: i64,
    pub probes: i64,
    pub alerts: i64,
    world: Shared,
    _stop: Arc<oneshot::Sender<()>>,
}

impl FakeTelegram {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;

        let (cues, cued) = mpsc::unbounded_channel();
        let mut world = World::new(cues);
        let canary = world.add_bot("canary_bot");
        world.bot(canary).bot_to_bot = true;
        let [probes, alerts] = ["probes", "alerts"].map(|title| {
            let group = world.add_group(title, true);
            world.set_status(group, canary, Status::Admin);
            group
        });
        world.bot(canary).updates.clear();
        let world = Shared::new(world);

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let app = axum::Router::new()
            .fallback(serve::serve)
            .layer(DefaultBodyLimit::max(serve::LARGEST_REQUEST))
            .with_state(world.clone());
        runtime.spawn(axum::serve(listener, app).into_future());
        runtime.spawn(script::direct(world.clone(), cued));
        let (stop, stopped) = oneshot::channel::<()>();
        std::thread::Builder::new().name("telegram".into()).spawn(move || {
            let _ = runtime.block_on(stopped);
        })?;

        Ok(Self { address, owner: OWNER, canary, probes, alerts, world, _stop: Arc::new(stop) })
    }

    /// The value for `telegram.api_url`.
    pub fn api_url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The canary's token.
    pub fn token(&self) -> String {
        self.token_of(self.canary)
    }

    pub fn token_of(&self, bot: i64) -> String {
        world::token(bot)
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
        self.wait_for(what, |telegram| holds(telegram).then_some(())).await;
    }

    /// Waits for a message in `chat` whose text holds `fragment`.
    pub async fn wait_for_message(&self, chat: i64, fragment: &str) -> Message {
        self.wait_for(&format!("a message with {fragment:?}"), |telegram| {
            telegram.messages(chat).into_iter().find(|message| message.text.contains(fragment))
        })
        .await
    }
}
