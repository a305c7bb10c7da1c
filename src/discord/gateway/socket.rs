//! The gateway's WebSocket. It is opened by the HTTP client, and so shares its TLS and its proxy.

use futures_util::{SinkExt, StreamExt};
use reqwest::Upgraded;
use serde_json::{Value, json};
use serenity::constants::Opcode;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message, Utf8Bytes};
use url::Url;

use crate::core::Bytes;
use crate::{http, mask};

/// The largest frame is `GUILD_CREATE`, which stays under 2M with 500 channels and 250 roles.
const LARGEST_FRAME: usize = 8 << 20;

pub(super) struct Socket(WebSocketStream<Upgraded>);

pub(super) enum Closed {
    Code(u16),
    Broken(String),
}

impl Socket {
    /// `url` is what the API at `api_url` named as its gateway.
    pub async fn open(url: &str, api_url: &Url) -> Result<Self, String> {
        let url = http_url(url, api_url)?;
        let client = http::client(&url).map_err(|error| error.to_string())?;
        let key = generate_key();
        let request = client
            .get(url)
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", &key);
        let explain = |error| http::Error::from(error).to_string();
        let response = request.send().await.map_err(explain)?;
        let accept = response.headers().get("sec-websocket-accept");
        if accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
            return Err(format!("it answered HTTP {}", response.status().as_u16()));
        }
        let stream = response.upgrade().await.map_err(explain)?;
        let config = WebSocketConfig::default()
            .read_buffer_size(16 << 10)
            .max_frame_size(Some(LARGEST_FRAME))
            .max_message_size(Some(LARGEST_FRAME));
        Ok(Self(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await))
    }

    /// The next text frame. It may be cancelled without losing one.
    pub async fn receive(&mut self) -> Result<Utf8Bytes, Closed> {
        loop {
            match self.0.next().await.ok_or(Closed::Code(1006))?? {
                Message::Text(text) => return Ok(text),
                Message::Close(frame) => {
                    return Err(Closed::Code(frame.map_or(1005, |frame| frame.code.into())));
                }
                _ => {}
            }
        }
    }

    pub async fn send(&mut self, op: Opcode, data: Value) -> Result<(), Closed> {
        Ok(self.0.send(Message::text(json!({"op": op, "d": data}).to_string())).await?)
    }
}

impl From<tungstenite::Error> for Closed {
    fn from(error: tungstenite::Error) -> Self {
        use tungstenite::Error::{Capacity, Io, Protocol, Utf8};
        use tungstenite::error::ProtocolError::ResetWithoutClosingHandshake;
        match error {
            Io(_) | Protocol(ResetWithoutClosingHandshake) => Self::Code(1006),
            Capacity(_) => {
                Self::Broken(format!("a frame is larger than {}", Bytes(LARGEST_FRAME as u64)))
            }
            // Its own words may quote the frame.
            Utf8(_) => Self::Broken("a frame is not UTF-8".to_owned()),
            other => Self::Broken(other.to_string()),
        }
    }
}

pub(crate) fn http_url(gateway: &str, api_url: &Url) -> Result<Url, String> {
    let refuse = |why| format!("its address, {}, {why}", mask::line(gateway, 100));
    let url = gateway.strip_prefix("ws").and_then(|rest| Url::parse(&format!("http{rest}")).ok());
    let mut url = url.ok_or_else(|| refuse("is no WebSocket URL"))?;
    if url.scheme() != "https" && api_url.scheme() == "https" {
        return Err(refuse("would carry the token without TLS"));
    }
    url.set_query(Some("v=10&encoding=json"));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_never_goes_from_tls_to_a_plain_socket() {
        let api = Url::parse("https://api.example/v10").unwrap();
        let secure = http_url("wss://gateway.example", &api).unwrap();
        assert_eq!(secure.as_str(), "https://gateway.example/?v=10&encoding=json");
        assert!(http_url("ws://gateway.example", &api).unwrap_err().contains("without TLS"));
        assert!(http_url("gateway.example", &api).unwrap_err().contains("no WebSocket URL"));
    }
}
