//! Calls to the Bot API: each with a deadline, a bounded answer, and its turn under the rate limits.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::multipart::{Form, Part};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::pace::{Pace, Priority};
use super::{Error, chat, number};
use crate::core::{ChannelId, DAY, MINUTE};
use crate::secret::Secret;
use crate::{http, mask};

const TIMEOUT: Duration = Duration::from_secs(30);
/// How long a call waits for its turn, and for the end of a 429.
const LONGEST_WAIT: Duration = MINUTE.saturating_mul(2);
const MOST_TRIES: usize = 5;
/// In bytes. A poll brings 50 updates at most, and a rich message has 32,768 characters.
const LARGEST_ANSWER: usize = 32 << 20;
const MOST_MIGRATIONS: usize = 1_000;

/// Its clones share one connection pool and one pace.
#[derive(Clone)]
pub struct Api(Arc<Shared>);

struct Shared {
    client: reqwest::Client,
    root: Url,
    token: Secret,
    pace: Pace,
    /// The groups that have become supergroups, with their new ids.
    migrations: Mutex<BTreeMap<ChannelId, ChannelId>>,
}

pub struct Upload {
    /// The parameter that takes the file, such as `photo`.
    pub field: &'static str,
    pub name: String,
    pub bytes: Vec<u8>,
}

/// What is needed of a message that was sent.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Sent {
    pub message_id: u64,
    pub date: u64,
}

#[derive(Deserialize)]
struct Envelope {
    ok: bool,
    result: Option<Box<RawValue>>,
    error_code: Option<u16>,
    description: Option<String>,
    parameters: Option<Hints>,
}

#[derive(Default, Deserialize)]
struct Hints {
    retry_after: Option<u64>,
    migrate_to_chat_id: Option<i64>,
}

impl Api {
    /// A server on this machine is taken to have no rate limits, until it names one.
    pub fn new(root: &Url, token: &Secret) -> Result<Self, Error> {
        Ok(Self(Arc::new(Shared {
            client: http::client(root)?,
            root: root.clone(),
            token: token.clone(),
            pace: Pace::new(!http::is_loopback(root)),
            migrations: Mutex::default(),
        })))
    }

    /// It is made again only if Telegram has refused it for its pace, or for its chat's old id.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &impl Serialize,
        priority: Priority,
    ) -> Result<T, Error> {
        self.request(method, to_value(params)?, None, priority).await
    }

    pub async fn upload<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &impl Serialize,
        file: Upload,
        priority: Priority,
    ) -> Result<T, Error> {
        self.request(method, to_value(params)?, Some(&file), priority).await
    }

    /// The id that `chat` has now.
    pub fn current(&self, chat: ChannelId) -> ChannelId {
        self.migrations().get(&chat).copied().unwrap_or(chat)
    }

    /// The id that `chat` had before it became a supergroup.
    pub(super) fn former(&self, chat: ChannelId) -> Option<ChannelId> {
        self.migrations().iter().find(|(_, new)| **new == chat).map(|(old, _)| *old)
    }

    /// One `getUpdates`. It is never made again, since the poller must know of each gap.
    pub(super) async fn poll<T: DeserializeOwned>(
        &self,
        params: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, Error> {
        let answer = self.exchange("getUpdates", &to_value(params)?, None, timeout).await?;
        if let Some(seconds) = answer.parameters.as_ref().and_then(|it| it.retry_after) {
            tokio::time::sleep(Duration::from_secs(seconds).min(LONGEST_WAIT)).await;
        }
        answer.read()
    }

    pub(super) fn note_migration(&self, old: ChannelId, new: ChannelId) {
        let mut known = self.migrations();
        if known.len() < MOST_MIGRATIONS && known.insert(old, new).is_none() {
            tracing::warn!(
                "the group {old} has become the supergroup {new}. The canary follows it: write \
                 the new id in its files, and in those of the bots there"
            );
        }
    }

    fn migrations(&self) -> MutexGuard<'_, BTreeMap<ChannelId, ChannelId>> {
        self.0.migrations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        mut params: Value,
        file: Option<&Upload>,
        priority: Priority,
    ) -> Result<T, Error> {
        let is_paced = ["send", "edit", "pin"].iter().any(|verb| method.starts_with(verb));
        let (by, mut tries) = (Instant::now() + LONGEST_WAIT, 0);
        loop {
            tries += 1;
            let to = chat_in(&params).map(|chat| self.current(chat));
            if let Some(to) = to {
                params["chat_id"] = number(to).into();
            }
            let paced = to.filter(|_| is_paced).map(number);
            if let Some(chat) = paced {
                self.0.pace.turn(chat, priority, by).await?;
            }
            let mut answer = self.exchange(method, &params, file, TIMEOUT).await?;
            let Hints { retry_after, migrate_to_chat_id } =
                answer.parameters.take().unwrap_or_default();
            let until = retry_after.map(|it| Instant::now() + Duration::from_secs(it).min(DAY));
            if let Some((chat, until)) = paced.zip(until) {
                self.0.pace.bar(chat, until);
            }
            match (to.zip(migrate_to_chat_id), until) {
                _ if answer.ok || tries == MOST_TRIES => return answer.read(),
                (Some((old, new)), _) => self.note_migration(old, chat(new)),
                (_, Some(until)) if until <= by => sleep_until(until).await,
                _ => return answer.read(),
            }
        }
    }

    async fn exchange(
        &self,
        method: &str,
        params: &Value,
        file: Option<&Upload>,
        timeout: Duration,
    ) -> Result<Envelope, Error> {
        let mut url = self.0.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push(&format!("bot{}", self.0.token.expose())).push(method);
        }
        let request = self.0.client.post(url).timeout(timeout);
        let request = match file {
            Some(file) => request.multipart(form(params, file)),
            None => request.json(params),
        };
        let response = request.send().await.map_err(http::Error::from)?;
        let status = response.status();
        let body = http::body(response, LARGEST_ANSWER).await?;
        // What is no envelope comes from something in between, so it says nothing of the token.
        serde_json::from_slice(&body)
            .map_err(|_| Error::Odd(format!("HTTP {status}, and not from the Bot API")))
    }
}

impl Envelope {
    fn read<T: DeserializeOwned>(self) -> Result<T, Error> {
        match self.result.filter(|_| self.ok) {
            // serde's own words would quote the answer, which may hold what people wrote.
            Some(result) => serde_json::from_str(result.get())
                .map_err(|_| Error::Odd("its result has another form than expected".to_owned())),
            None => Err(Error::Refused {
                code: self.error_code.unwrap_or(500),
                description: mask::line(&self.description.unwrap_or_default(), 300),
            }),
        }
    }
}

fn to_value(params: &impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(params).map_err(|error| Error::Odd(error.to_string()))
}

fn chat_in(params: &Value) -> Option<ChannelId> {
    let id = params.get("chat_id")?;
    id.as_i64().or_else(|| id.as_str()?.parse().ok()).map(chat)
}

/// In a form, a text stands as it is, and any other value as JSON.
fn form(params: &Value, file: &Upload) -> Form {
    let fields = params.as_object().into_iter().flatten();
    let fields = fields.filter(|(name, value)| *name != file.field && !value.is_null());
    let form = fields.fold(Form::new(), |form, (name, value)| {
        form.text(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    form.part(file.field, Part::bytes(file.bytes.clone()).file_name(file.name.clone()))
}
