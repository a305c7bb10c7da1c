//! The fake Discord keeps Discord's rules. The other tests are worth no more than that, so these
//! use bare clients, and none of our own link.

mod bots;
mod gateway;
mod interactions;
mod rest;

use fake_discord::{FakeDiscord, PATIENCE};
use futures_util::{SinkExt, StreamExt};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message as Frame;

/// Servers, messages, reactions and typing.
const UNPRIVILEGED: u64 = 1 | 1 << 9 | 1 << 10 | 1 << 11;
const WITH_CONTENT: u64 = UNPRIVILEGED | 1 << 15;

/// A request as the canary, for a line such as `GET /users/@me`.
pub fn request(discord: &FakeDiscord, line: &str) -> RequestBuilder {
    let (method, path) = line.split_once(' ').unwrap();
    let url = format!("{}{path}", discord.api_url()).parse().unwrap();
    let request = botcanary::http::client(&url).unwrap().request(method.parse().unwrap(), url);
    request.header("authorization", format!("Bot {}", discord.token())).timeout(PATIENCE)
}

/// Sends a request, with `body` unless that is null, and returns the status and the JSON.
pub async fn call(discord: &FakeDiscord, line: &str, body: Value) -> (u16, Value) {
    let request = request(discord, line);
    let request = if body.is_null() { request } else { request.json(&body) };
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

async fn get(discord: &FakeDiscord, path: &str) -> Value {
    call(discord, &format!("GET {path}"), Value::Null).await.1
}

/// Posts in the probe channel, and returns the message or the error.
async fn post(discord: &FakeDiscord, body: Value) -> Value {
    call(discord, &format!("POST /channels/{}/messages", discord.probes), body).await.1
}

struct Socket(WebSocketStream<TcpStream>);

impl Socket {
    async fn open(discord: &FakeDiscord, url: &str) -> Self {
        let stream = TcpStream::connect(discord.address).await.unwrap();
        Self(tokio_tungstenite::client_async(url, stream).await.unwrap().0)
    }

    /// Connects, waits for HELLO, and sends the canary's token with `data`.
    async fn greet(discord: &FakeDiscord, url: &str, op: u8, mut data: Value) -> Self {
        let mut socket = Self::open(discord, url).await;
        assert_eq!(socket.next().await["op"], 10);
        data["token"] = json!(discord.token());
        socket.send(op, data).await;
        socket
    }

    async fn identify(discord: &FakeDiscord, intents: u64) -> Self {
        Self::greet(discord, &discord.gateway_url(), 2, json!({"intents": intents})).await
    }

    /// A session that is past READY and GUILD_CREATE, and its READY.
    async fn ready(discord: &FakeDiscord, intents: u64) -> (Self, Value) {
        let mut socket = Self::identify(discord, intents).await;
        let ready = socket.event("READY").await;
        socket.event("GUILD_CREATE").await;
        (socket, ready)
    }

    async fn resume(discord: &FakeDiscord, ready: &Value, seq: u64) -> Self {
        let url = ready["resume_gateway_url"].as_str().unwrap();
        Self::greet(discord, url, 6, json!({"session_id": ready["session_id"], "seq": seq})).await
    }

    async fn send(&mut self, op: u8, data: Value) {
        self.0.send(Frame::text(json!({"op": op, "d": data}).to_string())).await.unwrap();
    }

    /// The next payload, or `{"closed": code}`.
    async fn next(&mut self) -> Value {
        match tokio::time::timeout(PATIENCE, self.0.next()).await.expect("a frame") {
            Some(Ok(Frame::Text(text))) => serde_json::from_str(&text).unwrap(),
            Some(Ok(Frame::Close(frame))) => {
                json!({"closed": frame.map_or(1005, |frame| u16::from(frame.code))})
            }
            _ => json!({"closed": 1006}),
        }
    }

    /// The data of the next payload, which must be the event `name`.
    async fn event(&mut self, name: &str) -> Value {
        let mut payload = self.next().await;
        assert_eq!(payload["t"], name, "{payload}");
        payload["d"].take()
    }
}
