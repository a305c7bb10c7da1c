//! The updates that wait for the canary. A token has one poller at a time, and a new poll ends the
//! one that waits, so each poll here needs a reason to believe that it ends none of ours.
//!
//! It confirms no update that it reads, and leaves `allowed_updates` as it is.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Chat, User, ask, delivery};
use crate::config::Config;
use crate::setup::unit::OWN_FOLDER;
use crate::telegram::{Api, Error};

/// A poller takes an update at once, so one that lies this long has none.
const UNTOUCHED: Duration = Duration::from_secs(1);
/// The most that one poll brings.
const PAGE: u64 = 100;

/// A message, or a change of the canary's place in a group.
#[derive(Deserialize)]
pub(crate) struct Sighting {
    pub chat: Chat,
    pub from: User,
    #[serde(default)]
    text: String,
    #[serde(default)]
    new_chat_members: Vec<User>,
    reply_to_message: Option<Box<Sighting>>,
}

impl Sighting {
    /// Whether it came by a link that ends in `code`.
    pub fn bears(&self, code: &str) -> bool {
        self.text.starts_with("/start") && self.text.split_whitespace().nth(1) == Some(code)
    }

    /// Each account that it shows to be in its chat.
    pub fn accounts(&self) -> impl Iterator<Item = &User> {
        let replied_to = self.reply_to_message.iter().map(|earlier| &earlier.from);
        [&self.from].into_iter().chain(&self.new_chat_members).chain(replied_to)
    }
}

/// Whether a canary holds this config's state folder, or the system service's. A folder that cannot
/// be opened counts as held.
pub(crate) fn may_be_running(config: &Config) -> bool {
    let is_held = |state: &Path| match File::open(state) {
        Ok(folder) => folder.try_lock().is_err(),
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    is_held(&config.state) || is_held(OWN_FOLDER.as_ref())
}

/// How many updates lie untouched. If any do, nothing polls with this token.
pub(crate) async fn untouched(api: &Api) -> Result<u64, Error> {
    let before = delivery(api).await?.waiting;
    if before == 0 {
        return Ok(0);
    }
    tokio::time::sleep(UNTOUCHED).await;
    Ok(Some(delivery(api).await?.waiting).filter(|now| *now >= before).unwrap_or(0))
}

/// The latest of the updates that lie untouched, oldest first. Telegram forgets any before those.
pub(crate) async fn peek(api: &Api) -> Result<Vec<Sighting>, Error> {
    let params = match untouched(api).await? {
        0 => return Ok(Vec::new()),
        1..=PAGE => json!({}),
        _ => json!({"offset": -PAGE.cast_signed()}),
    };
    let updates: Vec<Value> = ask(api, "getUpdates", params).await?;
    let sightings = updates.iter().filter_map(|it| it.get("message").or(it.get("my_chat_member")));
    Ok(sightings.filter_map(|it| Sighting::deserialize(it).ok()).collect())
}

/// Polls for `seconds`, to see whether another poller ends that. It ends the other's poll too, so the
/// caller has made sure that the token is the canary's own, and that no canary of ours runs.
pub(crate) async fn has_rival(api: &Api, seconds: u64) -> Result<bool, Error> {
    if untouched(api).await? > 0 {
        return Ok(false);
    }
    match ask::<Value>(api, "getUpdates", json!({"timeout": seconds, "limit": 1})).await {
        Err(Error::Refused { code: 409, .. }) => Ok(true),
        polled => polled.map(|_| false),
    }
}
