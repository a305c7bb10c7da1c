//! The one place that builds HTTP clients and reads what servers send back.
//!
//! A URL may itself be a secret (a webhook's, or an interaction's), so no error here holds one.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::time::Duration;

use reqwest::{Client, Response, redirect};
use url::{Host, Url};

use crate::core::Bytes;
use crate::mask;

/// Discord refuses requests whose `User-Agent` does not have this shape.
const USER_AGENT: &str =
    concat!("DiscordBot (https://crates.io/crates/botcanary, ", env!("CARGO_PKG_VERSION"), ")");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("cannot set up TLS: {0}. Install the system's CA certificates, or set SSL_CERT_FILE")]
    Tls(String),
    /// The request was never sent, so it is safe to send it again.
    #[error("cannot connect: {0}")]
    Connect(String),
    #[error("no response in time")]
    Timeout,
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the response is larger than {0}")]
    TooLarge(Bytes),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            Self::Connect(root_cause(error))
        } else if error.is_timeout() {
            Self::Timeout
        } else {
            Self::Broken(root_cause(error))
        }
    }
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let text = mask::line(&cause.map_or_else(|| error.to_string(), ToString::to_string), 200);
    match cause.and_then(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind) {
        Some(ErrorKind::HostUnreachable) => without_route(text, std::env::consts::OS),
        _ => text,
    }
}

/// macOS tells a launch agent that there is no route, when it keeps it off the local network.
pub(crate) fn without_route(failure: String, system: &str) -> String {
    if system == "macos" {
        format!("{failure}. macOS may be denying it the local network: see `botcanary doctor`")
    } else {
        failure
    }
}

/// A client for `url` and its like. It follows no redirects and repeats no request. Give each
/// request its own `timeout`, and keep the client: building one for HTTPS reads the CA store.
///
/// Only HTTPS to another machine goes through a proxy, HTTP or SOCKS, since it could read the rest.
pub fn client(url: &Url) -> Result<Client, Error> {
    // An error means that a provider is installed already.
    #[expect(
        deprecated,
        reason = "only for want of post-quantum key exchange; ring builds anywhere"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        // The gateway's handshake is an upgrade, which HTTP/2 does not have.
        .http1_only()
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT);
    let is_plain = url.scheme() != "https";
    if is_plain {
        // An empty list of roots, so that a machine without a CA store can do this much.
        builder = builder.tls_certs_only([]);
    }
    if is_plain || is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| Error::Tls(root_cause(error)))
}

/// For a webhook's URL, which the error does not repeat.
pub(crate) fn check_url(url: &str) -> Result<(), String> {
    match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        Ok(_) => Err("a webhook's URL must start with https:// or http://".to_owned()),
        Err(error) => Err(format!("this is not a whole URL, as in https://host/path: {error}")),
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The whole body, unless it is longer than `most` bytes.
pub async fn body(mut response: Response, most: usize) -> Result<Vec<u8>, Error> {
    let too_large = Error::TooLarge(Bytes(most as u64));
    if response.content_length().is_some_and(|length| length > most as u64) {
        return Err(too_large);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most {
            return Err(too_large);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// What came of the body's first `most` bytes, as text, to explain a status.
pub async fn start_of_body(mut response: Response, most: usize) -> String {
    let mut start = Vec::new();
    while start.len() < most
        && let Ok(Some(chunk)) = response.chunk().await
    {
        start.extend(chunk.iter().take(most - start.len()));
    }
    String::from_utf8_lossy(&start).into_owned()
}
