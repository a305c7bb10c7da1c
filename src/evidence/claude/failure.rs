//! What shows that a request has failed: the record of a retry, or that of a turn that gives up.

use std::time::Duration;

use serde_json::Value;

use crate::core::{DAY, Failure, Time};
use crate::evidence::provider;

/// Its own waits between tries are shorter, so a longer one is what the provider has asked for.
const LONGEST_BACKOFF: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failed {
    pub failure: Failure,
    /// How long it sleeps before it tries again.
    pub sleeps: Duration,
}

/// In a terminal it records no retry's error. A request that is sent again and again has failed all
/// the same, and the turn will say why when it gives up.
pub(super) fn repeated() -> Failed {
    Failed { failure: Failure { is_retried: true, ..Failure::default() }, sleeps: LONGEST_BACKOFF }
}

/// From a record of the subtype `api_error`.
pub(super) fn retried(record: &Value, at: Time) -> Failed {
    let error = &record["error"];
    // Older versions keep the body as an object, and the system's code under `cause`.
    let body = Some(&error["error"]).filter(|it| it.is_object()).map(Value::to_string);
    let said = provider::failure(error["message"].as_str().or(body.as_deref()).unwrap_or(""), at);
    let system = [&error["connection"], &error["cause"]].map(|it| it["code"].as_str());
    let formatted = error["formatted"].as_str().filter(|_| error["connection"].is_object());
    let sleeps =
        record["retryInMs"].as_f64().and_then(|it| Duration::try_from_secs_f64(it / 1e3).ok());
    let sleeps = sleeps.unwrap_or_default().min(32 * DAY);
    let resets = error["rateLimits"]["resetsAt"]
        .as_u64()
        .map(|it| Time::default() + Duration::from_secs(it));
    let lasts = resets.map(|end| end.since(at)).filter(|it| !it.is_zero() && *it <= 32 * DAY);
    let failure = Failure {
        status: status(&error["status"]).or(said.status),
        code: provider::code(system).or(said.code),
        line: formatted.map_or(said.line, |text| provider::failure(text, at).line),
        lasts: lasts.or(said.lasts).or(Some(sleeps).filter(|it| *it > LONGEST_BACKOFF)),
        is_retried: true,
    };
    Failed { failure, sleeps }
}

/// From the message that Claude Code writes in the model's place, whose words are `text`.
pub(super) fn given_up(record: &Value, text: &str, at: Time) -> Failed {
    let (details, own) = (&record["apiErrorParams"], record["error"].as_str());
    let whole = provider::failure(text, at);
    let message = details["server_message"].as_str().map(|it| provider::failure(it, at));
    let codes = [
        details["connection_code"].as_str(),
        // The provider's type for these two is that of any bad request, or any missing thing.
        own.filter(|it| matches!(*it, "billing_error" | "model_not_found")),
        record["apiErrorType"].as_str(),
        whole.code.as_deref(),
        record["apiError"].as_str(),
        own,
    ];
    let failure = Failure {
        status: status(&record["apiErrorStatus"]).or(whole.status),
        code: provider::code(codes),
        line: message
            .map_or_else(|| whole.line.trim_start_matches("API Error: ").to_owned(), |it| it.line),
        lasts: whole.lasts,
        is_retried: false,
    };
    Failed { failure, sleeps: Duration::ZERO }
}

fn status(number: &Value) -> Option<u16> {
    number.as_u64().filter(|it| (400..600).contains(it))?.try_into().ok()
}
