//! The front door: each HTTP request is read, meets the faults and the limits, and is logged.

use std::io;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{self, FromRequest, Multipart, Query, State, WebSocketUpgrade};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::faults::SOCKET_ROUTE;
use super::payload::Payload;
use super::world::{Shared, World};
use super::{HttpFault, Knock, Refusal, Request, gateway, routes};

pub const LARGEST_REQUEST: usize = 10 << 20;

type Files = Vec<(String, Bytes)>;

struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
}

impl Reply {
    fn json(status: u16, body: &Value) -> Self {
        // discord.py takes a content type with a charset for text.
        let headers = vec![("content-type", "application/json".into())];
        Self { status, headers, body: body.to_string().into() }
    }

    fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Bytes::new() }
    }

    fn html(status: u16) -> Self {
        let page = format!("<!DOCTYPE html>\n<html><title>Error {status}</title></html>\n");
        Self { status, headers: vec![("content-type", "text/html".into())], body: page.into() }
    }

    fn limited(wait: Duration, global: bool) -> Self {
        let seconds = wait.as_secs_f64();
        let message = "You are being rate limited.";
        let body = json!({"message": message, "code": 0, "retry_after": seconds, "global": global});
        let mut reply = Self::json(429, &body);
        reply.headers.push(("retry-after", seconds.ceil().to_string()));
        reply.headers.push(("x-ratelimit-scope", if global { "global" } else { "user" }.into()));
        reply.headers.extend(global.then(|| ("x-ratelimit-global", "true".into())));
        reply
    }

    /// The reply of a fault that keeps the request from being served.
    fn instead(fault: &HttpFault) -> Option<Self> {
        Some(match fault {
            HttpFault::Html(status) => Self::html(*status),
            HttpFault::Refuse(refusal) => Self::from(refusal.clone()),
            HttpFault::RateLimited(wait) => Self::limited(*wait, false),
            HttpFault::GloballyLimited(wait) => Self::limited(*wait, true),
            HttpFault::Hang => Self::empty(0),
            HttpFault::Endless | HttpFault::Huge => Self::json(200, &Value::Null),
            HttpFault::Slow(_) | HttpFault::ResponseLost => return None,
        })
    }

    async fn send(self, fault: Option<HttpFault>) -> Response {
        static SPACES: [u8; 1 << 16] = [b' '; 1 << 16];
        let spaces = |count| stream::repeat_with(move || io::Result::Ok(&SPACES[..count]));
        let body = match fault {
            Some(HttpFault::Hang) => std::future::pending().await,
            Some(HttpFault::Huge) => Body::from_stream(spaces(SPACES.len()).take(1 << 14)),
            Some(HttpFault::Endless) => Body::from_stream(spaces(1).then(|space| async {
                sleep(Duration::from_millis(50)).await;
                space
            })),
            Some(HttpFault::ResponseLost) => {
                let reset = Err::<Bytes, io::Error>(io::ErrorKind::ConnectionReset.into());
                Body::from_stream(stream::iter([reset]))
            }
            Some(HttpFault::Slow(delay)) => {
                sleep(delay).await;
                self.body.into()
            }
            _ => self.body.into(),
        };
        let mut response = Response::new(body);
        *response.status_mut() = StatusCode::from_u16(self.status).unwrap_or_default();
        // Libraries take a 429 without this header for a ban by Cloudflare.
        for (name, value) in self.headers.into_iter().chain([("via", "1.1 discord".into())]) {
            HeaderValue::try_from(value)
                .map(|value| response.headers_mut().insert(name, value))
                .ok();
        }
        response
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::json(refusal.status, &refusal.body())
    }
}

pub async fn serve(State(world): State<Shared>, incoming: extract::Request) -> Response {
    if incoming.headers().contains_key(header::UPGRADE) {
        return upgrade(world, incoming).await;
    }
    let Some((mut request, files)) = read(incoming).await else {
        return Reply::from(Refusal::new(413, 40005, "Request entity too large")).send(None).await;
    };
    let (reply, fault) = world.write(|world| {
        let hook = request.path.strip_prefix("/hooks/").map(str::to_owned);
        let token = request.header("authorization").filter(|token| token.starts_with("Bot "));
        request.bot = token.and_then(|token| world.authenticate(token));
        let exact = format!("{} {}", request.method, request.path);
        let fault = world.faults.for_request(&request.route);
        let fault = fault.or_else(|| world.faults.for_request(&exact));
        let reply = match (fault.as_ref().and_then(Reply::instead), &hook) {
            (Some(reply), _) => reply,
            (None, Some(name)) => {
                world.run_hook(name);
                Reply::json(200, &json!({"ok": true}))
            }
            (None, None) => answer(world, &request, files),
        };
        (request.status, request.response) = (reply.status, reply.body.clone());
        if hook.is_some() {
            world.log.hook(request)
        } else {
            world.log.request(request)
        }
        (reply, fault)
    });
    reply.send(fault).await
}

async fn upgrade(world: Shared, incoming: extract::Request) -> Response {
    let at_resume_url = incoming.uri().path().starts_with("/resume");
    let fault = world.write(|world| {
        world.log.knock(Knock::Connect);
        world.faults.for_request(SOCKET_ROUTE)
    });
    if let Some(reply) = fault.as_ref().and_then(Reply::instead) {
        return reply.send(fault).await;
    }
    match WebSocketUpgrade::from_request(incoming, &()).await {
        Ok(socket) => socket.on_upgrade(move |socket| gateway::serve(world, socket, at_resume_url)),
        Err(_) => Reply::html(400).send(None).await,
    }
}

async fn read(incoming: extract::Request) -> Option<(Request, Files)> {
    let (method, path) = (incoming.method().to_string(), incoming.uri().path());
    let path =
        ["/api/v10", "/api/v9"].iter().find_map(|api| path.strip_prefix(api)).unwrap_or(path);
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
    let mut request = Request {
        at: Instant::now(),
        bot: None,
        route: format!("{method} {}", routes::pattern(&path)),
        method,
        path,
        query: Query::try_from_uri(incoming.uri()).map(|Query(query)| query).unwrap_or_default(),
        headers: incoming.headers().clone(),
        body: Bytes::new(),
        status: 0,
        response: Bytes::new(),
    };
    let mut files = Files::new();
    if request.header("content-type").is_some_and(|kind| kind.starts_with("multipart/")) {
        let mut form = Multipart::from_request(incoming, &()).await.ok()?;
        while let Some(field) = form.next_field().await.ok()? {
            let is_payload = field.name() == Some("payload_json");
            let name = field.file_name().unwrap_or_default().to_owned();
            let bytes = field.bytes().await.ok()?;
            if is_payload { request.body = bytes } else { files.push((name, bytes)) }
        }
    } else {
        request.body = Bytes::from_request(incoming, &()).await.ok()?;
    }
    Some((request, files))
}

fn answer(world: &mut World, request: &Request, files: Files) -> Reply {
    let agent = request.header("user-agent").unwrap_or_default();
    if request.bot == Some(world.canary) && !agent.starts_with("DiscordBot (") {
        return Refusal::new(403, 40333, "Cloudflare is blocking your request").into();
    }
    let mut headers = Vec::new();
    // An interaction's token is its own authority, and is free of the bot's limits.
    let has_token = ["/interactions/", "/webhooks/"].iter().any(|it| request.path.starts_with(it));
    if let Some(bot) = request.bot.filter(|_| !has_token) {
        if let Some(wait) = world.buckets.take(bot, String::new(), world.limits.global).wait() {
            return Reply::limited(wait, true);
        }
        let major = request.path.split('/').nth(2).unwrap_or_default();
        let bucket = format!("{} {major}", request.route);
        let allowance = world.buckets.take(bot, bucket, world.limits.route);
        headers = allowance.headers(&request.route);
        if let Some(wait) = allowance.wait() {
            let mut reply = Reply::limited(wait, false);
            reply.headers.extend(headers);
            return reply;
        }
    }
    let body = request.json();
    let mut reply = if body.is_null() && !request.body.is_empty() {
        Refusal::new(400, 50109, "The request body contains invalid JSON.").into()
    } else {
        match routes::route(world, request, Payload { body, files }) {
            Ok(Value::Null) => Reply::empty(204),
            Ok(body) if request.route.ends_with("/threads") => Reply::json(201, &body),
            Ok(body) => Reply::json(200, &body),
            Err(refusal) => refusal.into(),
        }
    };
    reply.headers.extend(headers);
    reply
}
