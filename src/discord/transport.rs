//! Carries one REST request: waits for its turn, sends it, and tries again where that is safe.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::multipart::{Form, Part};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use twilight_http_ratelimiting::{Endpoint, Method, Permit, RateLimitHeaders, RateLimiter};
use url::Url;

use super::Error;
use super::brake::{Brake, Line};
use super::model::lenient;
use crate::core::HOUR;
use crate::secret::Secret;
use crate::{http, mask};

const TIMEOUT: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 3;
const RETRY_GAP: Duration = Duration::from_millis(100);
/// A page of 100 messages, each with all the embeds that it may have, is under half of this.
const LARGEST_BODY: usize = 8 << 20;

/// A file to attach to a message.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub name: String,
    pub content_type: &'static str,
    pub bytes: Vec<u8>,
}

pub(super) struct Request<'a> {
    pub method: Method,
    pub path: String,
    pub lane: Lane<'a>,
    pub body: Option<&'a Value>,
    pub file: Option<&'a File>,
    /// The longest that it waits for rate limits.
    pub patience: Duration,
}

pub(super) enum Lane<'a> {
    /// Waits its turn on this route: the path, without the ids that do not choose a bucket.
    Bot(String),
    /// Authorised by this token, which is in the path. Discord exempts it from the bot's limits.
    Interaction(&'a str),
}

impl<'a> Request<'a> {
    pub fn new(method: Method, path: String) -> Self {
        let route = path.split('?').next().unwrap_or_default().to_owned();
        Self { method, path, lane: Lane::Bot(route), body: None, file: None, patience: PATIENCE }
    }

    pub fn route(self, route: String) -> Self {
        Self { lane: Lane::Bot(route), ..self }
    }

    pub fn body(self, body: &'a Value) -> Self {
        Self { body: Some(body), ..self }
    }

    /// Whether it does no harm to send it twice.
    fn is_repeatable(&self) -> bool {
        self.method != Method::Post || self.body.is_some_and(|body| body["enforce_nonce"] == true)
    }

    /// Its name in the log and in the brake, which holds no token.
    fn name(&self) -> String {
        let route = if let Lane::Bot(route) = &self.lane { route } else { "an interaction" };
        format!("{} {route}", self.method.name())
    }
}

pub(super) struct Transport {
    pub base: Url,
    pub token: Secret,
    client: Client,
    /// Made at the first request, because it needs a runtime.
    buckets: OnceLock<RateLimiter>,
    brake: Mutex<Brake>,
    line: Line,
    has_seen_limits: AtomicBool,
}

/// Discord's JSON for an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    #[serde(deserialize_with = "lenient")]
    code: Option<u32>,
    message: Option<String>,
    retry_after: Option<f64>,
    global: bool,
}

impl Transport {
    pub fn new(base: &Url, token: &Secret, per_second: u32) -> Result<Self, Error> {
        Ok(Self {
            base: base.clone(),
            token: token.clone(),
            client: http::client(base)?,
            buckets: OnceLock::new(),
            brake: Mutex::new(Brake::new(per_second)),
            line: Line::default(),
            has_seen_limits: AtomicBool::new(false),
        })
    }

    /// Whether any reply has had the headers of a rate limit.
    pub fn has_seen_limits(&self) -> bool {
        self.has_seen_limits.load(Ordering::Relaxed)
    }

    pub async fn send(&self, request: Request<'_>) -> Result<Vec<u8>, Error> {
        let deadline = Instant::now() + request.patience;
        let mut attempts = 0;
        loop {
            let permit = timeout_at(deadline, self.wait_for_turn(&request)).await;
            let permit = permit.map_err(|_| Error::RateLimited(request.patience))??;
            let error = match self.attempt(&request, permit).await {
                Ok(body) => return Ok(body),
                Err(error) => error,
            };
            attempts += 1;
            tracing::debug!(request = request.name(), attempts, %error, "a request failed");
            let gap = RETRY_GAP * attempts;
            let wait = match &error {
                Error::RateLimited(wait) => Some(gap.max(*wait)),
                _ if attempts >= ATTEMPTS => None,
                Error::Http(http::Error::Connect(_)) => Some(gap),
                Error::Http(http::Error::Timeout | http::Error::Broken(_))
                | Error::Status { status: 500.., .. } => request.is_repeatable().then_some(gap),
                _ => None,
            };
            match wait.filter(|wait| Instant::now() + *wait < deadline) {
                Some(wait) => sleep(wait).await,
                None => return Err(error),
            }
        }
    }

    async fn wait_for_turn(&self, request: &Request<'_>) -> Result<Option<Permit>, Error> {
        let mut permit = None;
        if let Lane::Bot(route) = &request.lane {
            // The global limit is the brake's: the limiter's own lets two bursts meet.
            let buckets = self.buckets.get_or_init(|| RateLimiter::new(u16::MAX));
            let endpoint = Endpoint { method: request.method, path: route.clone() };
            permit = Some(buckets.acquire(endpoint).await);
            let _first = self.line.reach_front(request.method == Method::Get).await;
            while let Err(later) = { self.brake().take_turn(Instant::now()) } {
                sleep_until(later).await;
            }
        }
        let is_allowed = self.brake().allows(&request.name(), Instant::now());
        if is_allowed { Ok(permit) } else { Err(Error::Braked) }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        permit: Option<Permit>,
    ) -> Result<Vec<u8>, Error> {
        let mut response = self.build(request)?.send().await.map_err(http::Error::from)?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let mut limits = bucket(&headers);
        self.has_seen_limits.fetch_or(limits.is_some(), Ordering::Relaxed);
        let result = if status.is_success() {
            http::body(response, LARGEST_BODY).await.map_err(Error::from)
        } else {
            if matches!(status.as_u16(), 401 | 403 | 429) {
                self.brake().refused(&request.name(), Instant::now());
            }
            let text = http::start_of_body(response, 16 << 10).await;
            let refusal: Refusal = serde_json::from_str(&text).unwrap_or_default();
            // The cap on old edits is a 429 too, but the caller has a better way out than waiting.
            if status == 429 && refusal.code != Some(Error::TOO_MANY_OLD_EDITS) {
                Err(self.slow_down(request, &refusal, &headers, &mut limits))
            } else {
                Err(self.explain(request, status, refusal))
            }
        };
        if let Some(permit) = permit {
            permit.complete(limits);
        }
        result
    }

    fn build(&self, request: &Request<'_>) -> Result<RequestBuilder, http::Error> {
        let url = format!("{}/{}", self.base.as_str().trim_end_matches('/'), request.path);
        let mut builder = match request.method {
            Method::Post => self.client.post(url),
            Method::Put => self.client.put(url),
            Method::Patch => self.client.patch(url),
            Method::Delete => self.client.delete(url),
            _ => self.client.get(url),
        };
        if let Lane::Bot(_) = request.lane {
            builder = builder.header("authorization", format!("Bot {}", self.token.expose()));
        }
        let builder = match (request.body, request.file) {
            (Some(body), Some(file)) => {
                let json = Part::text(body.to_string()).mime_str("application/json")?;
                let part = Part::bytes(file.bytes.clone()).file_name(file.name.clone());
                let form = Form::new().part("payload_json", json);
                builder.multipart(form.part("files[0]", part.mime_str(file.content_type)?))
            }
            (Some(body), None) => builder.json(body),
            // Discord's edge answers 411 to a PUT without a length.
            (None, _) if request.method == Method::Put => builder.header("content-length", 0),
            (None, _) => builder,
        };
        Ok(builder.timeout(TIMEOUT))
    }

    /// Makes the requests that share the limit wait too.
    fn slow_down(
        &self,
        request: &Request<'_>,
        refusal: &Refusal,
        headers: &HeaderMap,
        limits: &mut Option<RateLimitHeaders>,
    ) -> Error {
        let wait = refusal.retry_after.or_else(|| header(headers, "retry-after"));
        let wait = seconds(wait.unwrap_or(1.0));
        let until = Instant::now() + wait;
        // One without Discord's JSON is Cloudflare's, and is meant for the whole address.
        if refusal.global || refusal.retry_after.is_none() {
            self.brake().hold(until);
        } else {
            let bucket = limits.take().map_or_else(|| request.name().into(), |known| known.bucket);
            let reset_at = until.into_std();
            *limits = Some(RateLimitHeaders { bucket, limit: 1, remaining: 0, reset_at });
        }
        Error::RateLimited(wait)
    }

    fn explain(&self, request: &Request<'_>, status: StatusCode, refusal: Refusal) -> Error {
        let reason = status.canonical_reason().unwrap_or("an error page");
        // A proxy may quote the request that it refuses.
        let secret = match request.lane {
            Lane::Bot(_) => self.token.expose(),
            Lane::Interaction(token) => token,
        };
        let message = refusal.message.as_deref().unwrap_or(reason).replace(secret, "<token>");
        let message = mask::line(&message, 200);
        Error::Status { status: status.as_u16(), code: refusal.code, message }
    }

    fn brake(&self) -> MutexGuard<'_, Brake> {
        self.brake.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn bucket(headers: &HeaderMap) -> Option<RateLimitHeaders> {
    let reset_after = seconds(header(headers, RateLimitHeaders::RESET_AFTER)?);
    Some(RateLimitHeaders {
        bucket: headers.get(RateLimitHeaders::BUCKET)?.as_bytes().to_vec(),
        limit: header(headers, RateLimitHeaders::LIMIT)?,
        remaining: header(headers, RateLimitHeaders::REMAINING)?,
        reset_at: (Instant::now() + reset_after).into_std(),
    })
}

fn header<T: std::str::FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// A wait that a server asks for. No number, however wild, silences us for more than an hour.
fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.clamp(0.0, HOUR.as_secs_f64())).unwrap_or_default()
}
