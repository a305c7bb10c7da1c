//! `/metrics`, `/health` and `/live`, on `metrics.listen`. They only read.

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use tokio::net::TcpListener;

use super::connection_limit::ConnectionLimit;
use crate::control::Handle;
use crate::view::sentence::line;

pub(super) async fn serve(listener: TcpListener, daemon: Handle) {
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/health", get(health))
        .route("/live", get(live))
        .fallback(async || (StatusCode::NOT_FOUND, "try /metrics, /health or /live\n"))
        // One request to a connection, so that its time limit cuts none short.
        .layer(map_response(async |response: Response| ([(header::CONNECTION, "close")], response)))
        .with_state(daemon);
    let _ = axum::serve(ConnectionLimit::new(listener), routes).await;
}

async fn metrics(State(daemon): State<Handle>) -> Response {
    match daemon.metrics().await {
        Some(text) => ([(header::CONTENT_TYPE, CONTENT_TYPE)], text).into_response(),
        None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

/// Whether the canary can really probe.
async fn health(State(daemon): State<Handle>) -> (StatusCode, String) {
    answer(
        daemon.condition().await.map_or(Some("stopping".to_owned()), |condition| condition.fault),
    )
}

/// Whether the loop turns. An outage of a platform leaves this alone, since a restart would not end
/// it.
async fn live(State(daemon): State<Handle>) -> (StatusCode, String) {
    answer(daemon.condition().await.is_none().then(|| "stopping".to_owned()))
}

fn answer(fault: Option<String>) -> (StatusCode, String) {
    match fault {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, line(&fault) + "\n"),
    }
}
