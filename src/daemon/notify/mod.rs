//! Who watches the watcher: alerts and a heartbeat, by routes that do not need Discord.
//!
//! To add a notifier, write its file and list it in [`ALL`].

mod heartbeat;
mod ledger;
mod queue;
mod webhook;

use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use url::Url;

pub(super) use heartbeat::beat;
pub(super) use queue::Notifiers;

use self::ledger::Post;
use crate::config::Config;
use crate::http;
use crate::secret::Secret;

const ALL: &[Notifier] = &[webhook::NOTIFIER];
const TIMEOUT: Duration = Duration::from_secs(10);

/// A route for every page, and for its end.
struct Notifier {
    /// Its key in the config, by which the log names it.
    key: &'static str,
    /// Where it sends, if its key is set.
    address: fn(&Config) -> Option<&Secret>,
    /// Makes one try.
    send: for<'a> fn(&'a Secret, &'a Post) -> BoxFuture<'a, Result<(), Failure>>,
}

/// Why a request did not arrive. It never holds the URL, which is a secret.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it is not a URL")]
    Url,
    #[error(transparent)]
    Http(#[from] http::Error),
    #[error("the server answered {status}")]
    Status { status: StatusCode, retry_after: Option<Duration> },
}

/// A client for a URL that a reload may change.
#[derive(Default)]
struct Caller(Option<(Url, Client)>);

impl Caller {
    async fn call(
        &mut self,
        method: Method,
        url: &Secret,
        fill: impl FnOnce(&Url, RequestBuilder) -> RequestBuilder,
    ) -> Result<(), Failure> {
        let url = Url::parse(url.expose()).map_err(|_| Failure::Url)?;
        let (url, client) = match self.0.take().filter(|(known, _)| *known == url) {
            Some(known) => self.0.insert(known),
            None => self.0.insert((url.clone(), http::client(&url)?)),
        };
        let request = fill(url, client.request(method, url.clone()).timeout(TIMEOUT));
        let response = request.send().await.map_err(http::Error::from)?;
        if response.status().is_success() {
            return Ok(());
        }
        let header = response.headers().get(reqwest::header::RETRY_AFTER);
        let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Err(Failure::Status { status: response.status(), retry_after })
    }
}
