//! A serenity agent that follows docs/own-bots.md, and that a person can hang.

use std::env;
use std::sync::LazyLock;

use serenity::all::{
    ChannelId, ClientBuilder, Context, EventHandler, GatewayIntents, HttpBuilder, Message, UserId,
};
use tokio::sync::Mutex;

static CANARY: LazyLock<UserId> = LazyLock::new(|| variable("CANARY").parse().unwrap());
static PROBES: LazyLock<ChannelId> = LazyLock::new(|| variable("PROBES").parse().unwrap());

#[derive(Default)]
struct Handler {
    /// One turn at a time, so a turn that hangs holds up all later ones.
    turns: Mutex<()>,
}

impl Handler {
    async fn handle(&self, context: Context, message: Message) {
        let _ = message.channel_id.broadcast_typing(&context).await;
        let _turn = self.turns.lock().await;
        if message.content.ends_with("hang") {
            std::future::pending::<()>().await;
        }
        let _ = message.reply(&context, "pong").await;
    }
}

#[serenity::async_trait]
impl EventHandler for Handler {
    async fn message(&self, context: Context, message: Message) {
        let is_canary = message.author.id == *CANARY && message.channel_id == *PROBES;
        if is_canary && message.content.ends_with("> !alive") {
            let _ = message.react(&context, '🐤').await;
        } else if is_canary || !message.author.bot {
            self.handle(context, message).await;
        }
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} must be set"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Only without its rate limiter does serenity send its requests to the proxy.
    let http = HttpBuilder::new(variable("BOT_TOKEN"))
        .proxy(variable("API_URL").trim_end_matches("/api/v10"))
        .ratelimiter_disabled(true)
        .build();
    // If it cannot ask where the gateway is, the client would turn to Discord's own.
    assert!(http.get_gateway().await?.url.starts_with("ws://127.0.0.1:"));
    let client = ClientBuilder::new_with_http(http, GatewayIntents::GUILD_MESSAGES);
    Ok(client.event_handler(Handler::default()).await?.start().await?)
}
