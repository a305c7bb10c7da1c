//! The gateway's log, which alone has a provider's own error, and tells of a run that retries.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::core::{DAY, Failure, Time};
use crate::evidence::provider;

const MOST_BYTES: u64 = 256 << 10;
const MOST_LINES: usize = 1_000;
const MOST_RUNS: usize = 32;
/// In bytes, of an id or a name that is kept.
const LONGEST_NAME: usize = 200;

/// Its words for a request that it has not made, because earlier ones have failed. A conversation's
/// error has lost its middle, and with it the first of these.
const BARRED: [&str; 3] = ["is temporarily disabled after", "auth/billing failure", " in cooldown"];

/// The answer to `logs.tail`.
#[derive(Deserialize)]
pub(super) struct Tail {
    cursor: Option<u64>,
    lines: Vec<String>,
}

/// What has been read so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Log {
    cursor: Option<u64>,
    /// The latest request to fail in each run, newest first.
    failed: VecDeque<Failed>,
    /// The system's code for the latest connection to fail, after the id of its trace.
    cause: Option<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Failed {
    run: String,
    trace: String,
    pub at: Time,
    /// As its config names them.
    pub provider: String,
    pub model: String,
    pub failure: Failure,
    /// When it means to try again.
    pub sleeps_until: Time,
}

#[derive(Deserialize)]
struct Line {
    time: DateTime<FixedOffset>,
    #[serde(default, rename = "traceId")]
    trace: String,
    /// A sentence, or the fields of an event.
    #[serde(rename = "1")]
    said: Value,
}

impl Log {
    /// The parameters of the call that gets what is new.
    pub fn question(&self) -> Value {
        let mut question = json!({ "limit": MOST_LINES, "maxBytes": MOST_BYTES });
        if let Some(cursor) = self.cursor {
            question["cursor"] = cursor.into();
        }
        question
    }

    pub fn follow(&mut self, tail: &Tail) {
        self.cursor = tail.cursor;
        for line in tail.lines.iter().filter_map(|it| serde_json::from_str::<Line>(it).ok()) {
            let (at, trace) = (Time::from(line.time.to_utc()), short(&line.trace));
            match line.said.as_str() {
                Some(sentence) => self.sentence(sentence, trace, at),
                None => self.event(&line.said, trace, at),
            }
        }
    }

    pub fn of_run(&self, id: &str) -> Option<&Failed> {
        self.failed.iter().find(|it| it.run == id)
    }

    /// For some minutes after a failed login or payment, it makes no request to that provider. If
    /// `failure` says only that, this gives the failure that led to it.
    pub fn explained(&self, failure: Failure, provider: &str, at: Time) -> Failure {
        let is_real = |it: &&Failed| it.provider == provider && it.failure.status.is_some();
        let Some(real) = self.failed.iter().find(is_real).filter(|_| is_barred(&failure)) else {
            return failure;
        };
        let lasts = real.failure.lasts.and_then(|it| it.checked_sub(at.since(real.at)));
        Failure { lasts, ..real.failure.clone() }
    }

    fn sentence(&mut self, text: &str, trace: String, at: Time) {
        let value = |key: &str| text.split_once(key)?.1.split(' ').next();
        if text.starts_with("[model-fetch] error ") {
            let codes = [value(" causeCode="), value(" code=")];
            let code = provider::code(codes.map(|it| it.filter(|it| *it != "undefined")));
            self.cause = code.map(|code| (trace, code));
        } else if text.starts_with("transient same-model retry ")
            && let Some(failed) = self.failed.iter_mut().find(|it| it.trace == trace)
            && let Some(millis) = value(" delayMs=").and_then(|it| it.parse().ok())
        {
            failed.sleeps_until = at + Duration::from_millis(millis).min(32 * DAY);
        }
    }

    fn event(&mut self, event: &Value, trace: String, at: Time) {
        let field = |name: &str| event[name].as_str();
        let Some(run) = field("runId").map(short) else { return };
        let [provider, model, mut reason, error] = match field("event") {
            Some("embedded_run_agent_end") => {
                ["provider", "model", "failoverReason", "rawErrorPreview"].map(field)
            }
            Some("model_fallback_decision") => {
                ["candidateProvider", "candidateModel", "reason", "errorPreview"].map(field)
            }
            _ => return,
        };
        let [provider, model] = [provider, model].map(|it| short(it.unwrap_or_default()));
        let mut failure = provider::failure(error.or(field("error")).unwrap_or_default(), at);
        if let Some(decision) = field("decision") {
            // It gives up on a model for faults of its own too, and repeats what a request has told.
            // Its `status` is made up from its reason.
            let is_told = self
                .of_run(&run)
                .is_some_and(|it| (&it.provider, &it.model) == (&provider, &model));
            let is_barred = is_barred(&failure);
            let is_the_models = is_barred || provider::code([reason]).is_some();
            if is_told
                || !is_the_models
                || !matches!(decision, "candidate_failed" | "skip_candidate")
            {
                return;
            }
            failure = self.explained(failure, &provider, at);
            // Its reason for that is read from its own words, which name both.
            reason = reason.filter(|_| !is_barred);
        }
        let cause = self.cause.take_if(|(it, _)| *it == trace).map(|(_, code)| code);
        // It calls any broken connection a timeout, and an empty answer a fault of format.
        let reason = reason.filter(|it| *it != "timeout").map(|it| match it {
            "format" if failure.line.contains("generate a response") => "empty_response",
            other => other,
        });
        let codes = [cause.as_deref(), failure.code.as_deref(), field("providerErrorType"), reason];
        failure.code = provider::code(codes);
        // Its log hides a message that holds broken JSON, and cuts a long one.
        if failure.line.is_empty() || failure.line.ends_with("redacted]") {
            let other = field("providerErrorMessagePreview").or(field("error"));
            failure.line = other.map_or(failure.line, |it| provider::failure(it, at).line);
        }
        self.failed.retain(|it| it.run != run);
        self.failed.push_front(Failed {
            run,
            trace,
            at,
            provider,
            model,
            failure,
            sleeps_until: at,
        });
        self.failed.truncate(MOST_RUNS);
    }
}

fn is_barred(failure: &Failure) -> bool {
    BARRED.iter().any(|words| failure.line.contains(words))
}

fn short(name: &str) -> String {
    crate::mask::head(name, LONGEST_NAME).to_owned()
}
