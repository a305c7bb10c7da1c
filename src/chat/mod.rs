//! What people see and do in Discord: commands, buttons, alerts, incident cards, the board and the
//! weekly digest.
//!
//! Each of those has a task of its own, so that none can hold up another, least of all a page.

mod access;
mod alert;
mod board;
mod button;
mod card;
mod commands;
mod insiders;
pub(crate) mod interaction;
mod kept;
mod ledger;
mod outbox;
mod outgoing;
mod questions;
mod respond;
#[cfg(test)]
mod samples;
mod slot;
mod tasks;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod week;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};

use self::insiders::Insiders;
use self::outgoing::Outgoing;
use self::questions::Questions;
pub(crate) use self::text::plain;
use crate::bug::vital;
use crate::control::Handle;
use crate::core::{Alert, BotStatus, ChannelId, IncidentRecord, RestartRecord};
use crate::discord::{Identity, Rest};
use crate::store::Store;

/// Nothing that reads this queue waits for Discord, so it need only hold a few steps of the core.
const QUEUE: usize = 16_384;
/// How many commands may be under way at once.
const CALLS: u16 = 256;
/// How long a clean stop waits for Discord.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Parts {
    pub rest: Rest,
    pub identity: Identity,
    pub store: Store,
    pub daemon: Handle,
}

impl Parts {
    fn channel(&self) -> ChannelId {
        self.daemon.config().discord.as_ref().map_or(ChannelId(0), |it| it.alerts_channel())
    }

    fn probes(&self) -> ChannelId {
        self.daemon.config().discord.as_ref().map_or(ChannelId(0), |it| it.channel)
    }

    fn operators(&self) -> Vec<u64> {
        self.daemon.config().discord.as_ref().map(|it| it.operators.clone()).unwrap_or_default()
    }

    /// Whether the alerts channel is one in which bots are probed, and so one that they read.
    fn is_overheard(&self, fleet: &[BotStatus]) -> bool {
        let alerts = self.channel();
        alerts == self.probes() || fleet.iter().any(|bot| bot.channel == alerts)
    }

    /// `draft` as the alerts channel may see it.
    async fn public(&self, draft: Outgoing) -> Outgoing {
        if draft.has_quote() && self.is_overheard(&self.daemon.status().await.bots) {
            return draft.unquoted();
        }
        draft
    }
}

pub enum Input {
    Interaction(Value),
    Alert(Alert),
    /// It stands otherwise now. If it `pings`, it is posted again.
    Page {
        alert: Alert,
        pings: bool,
    },
    Incident(IncidentRecord),
    Restart(RestartRecord),
    /// Some bot's status, or the canary's own condition, may differ.
    Changed,
}

pub struct Chat {
    parts: Arc<Parts>,
    news: mpsc::Sender<tasks::News>,
    changed: Arc<Notify>,
    calls: Arc<Semaphore>,
    insiders: Arc<Insiders>,
    questions: Arc<Questions>,
}

pub fn start(parts: Parts) -> Chat {
    let (parts, changed) = (Arc::new(parts), Arc::new(Notify::new()));
    let (news, inbox) = mpsc::channel(QUEUE);
    tokio::spawn(vital("chat", tasks::run(Arc::clone(&parts), inbox, Arc::clone(&changed))));
    let calls = Arc::new(Semaphore::new(CALLS.into()));
    Chat { parts, news, changed, calls, insiders: Arc::default(), questions: Arc::default() }
}

impl Chat {
    /// Never waits.
    pub fn tell(&self, input: Input) {
        let news = match input {
            Input::Interaction(raw) => return self.answer(&raw),
            Input::Changed => return self.changed.notify_one(),
            Input::Alert(alert) => tasks::News::Alert(alert),
            Input::Page { alert, pings } => tasks::News::Page { alert, pings },
            Input::Incident(incident) => tasks::News::Incident(incident),
            Input::Restart(restart) => tasks::News::Restart(restart),
        };
        if let Err(error) = self.news.try_send(news) {
            tracing::error!(%error, "an alert or an incident will not be shown in Discord");
        }
    }

    /// Marks the board as stopped, posts what it can in a moment, and saves the rest. Await it
    /// before the store is closed. It does not need the daemon to answer.
    pub async fn stop(&self) {
        let (done, stopped) = oneshot::channel();
        if self.news.send(tasks::News::Stop(done)).await.is_ok() {
            // Whoever waits for a command is told that it was cut short.
            let replied = tokio::time::timeout(FAREWELL, self.calls.acquire_many(CALLS.into()));
            let _ = tokio::join!(stopped, replied);
        }
    }

    fn answer(&self, raw: &Value) {
        let Some(interaction) = interaction::Interaction::read(raw) else {
            return tracing::debug!("ignored an interaction that is no command or button");
        };
        let Ok(turn) = Arc::clone(&self.calls).try_acquire_owned() else {
            return tracing::warn!("ignored a command from Discord: {CALLS} are under way");
        };
        let (parts, insiders) = (Arc::clone(&self.parts), Arc::clone(&self.insiders));
        let questions = Arc::clone(&self.questions);
        tokio::spawn(async move {
            respond::respond(&parts, (&insiders, &questions), interaction).await;
            drop(turn);
        });
    }
}
