//! HTTP: `/botTOKEN/METHOD`, with its parameters as a query, a form, JSON or multipart.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::methods::Call;
use crate::world::{Shared, token};
use crate::{Refusal, polling};

pub const LARGEST_REQUEST: usize = 50 << 20;

/// The parameters that stay text though they look like JSON.
const TEXTS: [&str; 4] = ["text", "caption", "callback_query_id", "description"];

pub async fn serve(State(world): State<Shared>, request: Request) -> Response {
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy().into_owned();
    if let Some(name) = path.strip_prefix("/hooks/restart/") {
        world.write(|world| world.restart(name));
        return StatusCode::NO_CONTENT.into_response();
    }
    let result = match read(&world, &path, request).await {
        Ok(call) => {
            let result = answer(&world, &call).await;
            world.write(|world| world.note(call, &result));
            result
        }
        Err(refusal) => Err(refusal),
    };
    match result {
        Ok(result) => Json(json!({"ok": true, "result": result})).into_response(),
        Err(refusal) => {
            let status = StatusCode::from_u16(refusal.status).unwrap_or(StatusCode::BAD_REQUEST);
            let mut response = (status, Json(refusal.body())).into_response();
            if let Some(("retry_after", seconds)) = refusal.parameter {
                response.headers_mut().insert(RETRY_AFTER, seconds.into());
            }
            response
        }
    }
}

async fn answer(world: &Shared, call: &Call) -> Result<Value, Refusal> {
    world.write(|world| world.faults.strike(call))?;
    if call.method.eq_ignore_ascii_case("getUpdates") {
        return polling::poll(world, call).await;
    }
    world.write(|world| world.call(call))
}

async fn read(world: &Shared, path: &str, request: Request) -> Result<Call, Refusal> {
    let parts = path.strip_prefix("/bot").and_then(|rest| rest.split_once('/'));
    let (given, method) = parts.ok_or(Refusal::new(404, "Not Found"))?;
    let bot = world.read(|world| world.bots.keys().copied().find(|bot| token(*bot) == given));
    let bot = bot.ok_or(Refusal::new(401, "Unauthorized"))?;

    let (mut params, mut files) =
        (form(request.uri().query().unwrap_or_default()), BTreeMap::new());
    let kind = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let kind = kind.unwrap_or_default().to_lowercase();
    let broken = || Refusal::bad("the body can't be read");
    if kind.starts_with("multipart/form-data") {
        let mut parts = Multipart::from_request(request, &()).await.map_err(|_| broken())?;
        while let Some(part) = parts.next_field().await.map_err(|_| broken())? {
            let (name, is_file) =
                (part.name().unwrap_or_default().into(), part.file_name().is_some());
            let bytes = part.bytes().await.map_err(|_| broken())?;
            if is_file {
                files.insert(name, bytes);
            } else {
                params.insert(name, String::from_utf8_lossy(&bytes).into());
            }
        }
    } else {
        let body = Bytes::from_request(request, &()).await;
        let body = body.map_err(|_| Refusal::new(413, "Request Entity Too Large"))?;
        if kind.starts_with("application/x-www-form-urlencoded") {
            params.extend(form(&String::from_utf8_lossy(&body)));
        } else if kind.starts_with("application/json") && !body.is_empty() {
            params.extend(serde_json::from_slice::<Map<_, _>>(&body).map_err(|_| broken())?);
        }
    }
    for (_, value) in params.iter_mut().filter(|(name, _)| !TEXTS.contains(&name.as_str())) {
        if let Some(inner) = value.as_str().and_then(|it| serde_json::from_str(it).ok()) {
            *value = inner;
        }
    }
    Ok(Call { bot, method: method.into(), params: params.into(), files })
}

fn form(encoded: &str) -> Map<String, Value> {
    let decode =
        |it: &str| percent_decode_str(&it.replace('+', " ")).decode_utf8_lossy().into_owned();
    let pairs = encoded.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value).into())).collect()
}
