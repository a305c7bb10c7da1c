//! How the latest request of each conversation has ended, by its state and the gateway's log.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::log::{Failed, Log};
use super::records::Session;
use super::references::References;
use crate::core::{Failure, Provider, Time};
use crate::evidence::provider;

/// Providers that need no entry in its config, and have only one address.
const BUILT_IN: [(&str, &str); 7] = [
    ("anthropic", "api.anthropic.com"),
    ("deepseek", "api.deepseek.com"),
    ("google", "generativelanguage.googleapis.com"),
    ("groq", "api.groq.com"),
    ("mistral", "api.mistral.ai"),
    ("openrouter", "openrouter.ai"),
    ("xai", "api.x.ai"),
];

/// The error of a run is a request's if it holds one of these. Its log may be switched off.
const OF_A_REQUEST: [&str; 6] =
    ["provider", "LLM request", "API ", "AI service", "configured model", "Context overflow"];

/// The host of each provider in its config, if it can be told.
#[derive(Default)]
pub(crate) struct Hosts(HashMap<String, Option<String>>);

impl Hosts {
    pub(super) fn of(config: &Value, references: &References) -> Self {
        Self::by(config, |written| references.secret(written))
    }

    pub(super) fn by(config: &Value, expand: impl Fn(&Value) -> Option<String>) -> Self {
        let providers = config["models"]["providers"].as_object().into_iter().flatten();
        let placed = providers.filter(|(_, it)| !it["baseUrl"].is_null());
        let host = |it: &Value| provider::named(expand(&it["baseUrl"]).as_deref(), None).host;
        Self(placed.map(|(name, it)| (name.clone(), host(it))).collect())
    }

    /// Where the host is unknown, the model is named with its provider, as in the config.
    pub(super) fn provider(&self, name: &str, model: &str) -> Provider {
        let built_in = || BUILT_IN.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        let host = self.0.get(name).cloned().unwrap_or_else(built_in);
        let whole = format!("{name}/{model}");
        let model = if host.is_some() || name.is_empty() { model } else { &whole };
        Provider { host, ..provider::named(None, Some(model)) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ended {
    pub at: Time,
    pub provider: Provider,
    pub failure: Option<Failure>,
}

impl Ended {
    /// Of a run under way, which last got anywhere at `progress`.
    pub fn in_run(
        session: &Session,
        failed: Option<&Failed>,
        progress: Option<Time>,
        hosts: &Hosts,
    ) -> Option<Self> {
        match failed.filter(|it| progress <= Some(it.at)) {
            // A run that has given up stays active until its reply is delivered.
            Some(failed) => {
                Some(Self::failed(failed, session.ended_at < session.started_at, hosts))
            }
            None => Some(Self { at: progress?, provider: session.provider(hosts), failure: None }),
        }
    }

    /// Of a conversation at rest. `None` if its last run was stopped, or failed for another reason.
    pub fn last_of(session: &Session, log: &Log, hosts: &Hosts) -> Option<Self> {
        let (at, provider) = (Time::from_millis(session.ended_at?), session.provider(hosts));
        if session.is_done() {
            return Some(Self { at, provider, failure: None });
        }
        // Each try sets the start anew, so an earlier failure was got over.
        let logged = session.last_run_id.as_deref().and_then(|id| log.of_run(id));
        if let Some(failed) = logged.filter(|it| Some(it.at.millis()) >= session.started_at) {
            return Some(Self::failed(failed, false, hosts));
        }
        let error = session.last_run_error.as_deref();
        let error = error.filter(|error| OF_A_REQUEST.iter().any(|it| error.contains(it)))?;
        let mut failure = provider::failure(error, at);
        let named = error.split_once("HTTP ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
        failure.status = failure.status.or(named);
        if let Some((name, _)) = session.names() {
            failure = log.explained(failure, name, at);
        }
        Some(Self { at, provider, failure: Some(failure) })
    }

    fn failed(failed: &Failed, is_retried: bool, hosts: &Hosts) -> Self {
        Self {
            at: failed.at,
            provider: hosts.provider(&failed.provider, &failed.model),
            failure: Some(Failure { is_retried, ..failed.failure.clone() }),
        }
    }
}
