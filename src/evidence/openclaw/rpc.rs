//! Calls a gateway on loopback, as its own command line does, but without starting Node.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::door::Door;
use crate::evidence::source::Blind;

const PROTOCOL: u32 = 4;
const LARGEST_FRAME: usize = 4 << 20;
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
const LISTEN_FOR: Duration = Duration::from_secs(3);
const MOST_WRITING: usize = 256;

/// None of these quotes the gateway.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("its gateway takes no plain connection on 127.0.0.1:{0}")]
    Closed(u16),
    #[error("its gateway does not answer")]
    Silent,
    #[error("its gateway does not let the canary in")]
    ShutOut,
    #[error("its gateway has refused `{0}`")]
    Refused(&'static str),
    #[error("its gateway's answer to `{0}` is in an unknown format")]
    Unknown(&'static str),
    #[error("its gateway {0}")]
    Other(&'static str),
}

impl From<Error> for Blind {
    fn from(error: Error) -> Self {
        let step = match error {
            Error::Closed(_) => "Let it listen on loopback too, without TLS.",
            Error::ShutOut => {
                "Keep its token in `gateway.auth.token`, or in OPENCLAW_GATEWAY_TOKEN in its `.env`."
            }
            Error::Silent => "If it is starting, try again in a minute.",
            _ => "A newer botcanary may know this version.",
        };
        Self::new(error.to_string()).step(step)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rights {
    Read,
    /// A call may then take as long as its caller waits: a compaction needs the model.
    Act,
}

pub(super) struct Rpc {
    socket: WebSocketStream<TcpStream>,
    rights: Rights,
    calls: u32,
    /// The conversations in which the model has been heard to write.
    writing: HashSet<String>,
}

#[derive(Deserialize)]
struct Frame {
    id: Option<String>,
    #[serde(default)]
    ok: bool,
    payload: Option<Box<RawValue>>,
}

/// The payload of an event of a conversation.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Delta {
    session_key: String,
    state: Option<String>,
    stream: Option<String>,
}

impl Rpc {
    pub async fn open(door: &Door, rights: Rights) -> Result<Self, Error> {
        timeout(ANSWER_LIMIT, Self::connect(door, rights)).await.map_err(|_| Error::Silent)?
    }

    async fn connect(door: &Door, rights: Rights) -> Result<Self, Error> {
        let (url, closed) = (format!("ws://127.0.0.1:{}", door.port), || Error::Closed(door.port));
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, door.port)).await;
        let config = WebSocketConfig::default()
            .read_buffer_size(16 << 10)
            .max_frame_size(Some(LARGEST_FRAME))
            .max_message_size(Some(LARGEST_FRAME));
        let opened = client_async_with_config(url, stream.map_err(|_| closed())?, Some(config));
        let mut rpc = Self {
            socket: opened.await.map_err(|_| closed())?.0,
            rights,
            calls: 0,
            writing: HashSet::new(),
        };
        // It speaks first, with a challenge that only a paired device needs.
        rpc.receive().await?;
        let keys = door.keys.iter().map(|(kind, key)| ((*kind).to_owned(), key.expose().into()));
        let hello = json!({
            "minProtocol": PROTOCOL,
            "maxProtocol": PROTOCOL + 8,
            "client": {
                "id": "gateway-client",
                "displayName": "botcanary",
                "version": env!("CARGO_PKG_VERSION"),
                "platform": std::env::consts::OS,
                "mode": "backend",
            },
            "role": "operator",
            "scopes": [if rights == Rights::Act { "operator.admin" } else { "operator.read" }],
            "auth": keys.collect::<Map<_, _>>(),
        });
        rpc.call::<IgnoredAny>("connect", hello).await.map_err(|_| Error::ShutOut)?;
        Ok(rpc)
    }

    pub async fn call<T: DeserializeOwned>(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<T, Error> {
        self.calls += 1;
        let id = self.calls.to_string();
        let request = json!({ "type": "req", "id": id, "method": method, "params": params });
        let limit = if self.rights == Rights::Act { Duration::MAX } else { ANSWER_LIMIT };
        let exchange = async {
            self.socket
                .send(Message::text(request.to_string()))
                .await
                .map_err(|_| Error::Silent)?;
            loop {
                if let Some(frame) = self.receive().await?.filter(|it| it.id.as_ref() == Some(&id))
                {
                    return Ok(frame);
                }
            }
        };
        let frame: Frame = timeout(limit, exchange).await.unwrap_or(Err(Error::Silent))?;
        let payload = frame.payload.filter(|_| frame.ok).ok_or(Error::Refused(method))?;
        serde_json::from_str(payload.get()).map_err(|_| Error::Unknown(method))
    }

    /// Which of `keys` the model writes in. Only a subscriber is told, so this listens for a moment.
    pub async fn listen(&mut self, keys: &[&str]) -> Result<HashSet<String>, Error> {
        for key in keys {
            self.call::<IgnoredAny>("sessions.messages.subscribe", json!({ "key": key })).await?;
        }
        let hear_all = async {
            while !keys.iter().all(|key| self.writing.contains(*key)) {
                self.receive().await?;
            }
            Ok(())
        };
        timeout(LISTEN_FOR, hear_all).await.unwrap_or(Ok(()))?;
        Ok(std::mem::take(&mut self.writing))
    }

    async fn receive(&mut self) -> Result<Option<Frame>, Error> {
        let message = self.socket.next().await.and_then(Result::ok).ok_or(Error::Silent)?;
        let frame: Option<Frame> = serde_json::from_slice(&message.into_data()).ok();
        let event = frame.as_ref().filter(|it| it.id.is_none()).and_then(|it| it.payload.as_ref());
        if let Some(Ok(Delta { session_key, state, stream })) =
            event.map(|it| serde_json::from_str(it.get()))
            && matches!(state.or(stream).as_deref(), Some("delta" | "assistant" | "thinking"))
            && self.writing.len() < MOST_WRITING
        {
            self.writing.insert(session_key);
        }
        Ok(frame)
    }
}
