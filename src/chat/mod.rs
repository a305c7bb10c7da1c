//! What people see and do in Discord and Telegram: commands, buttons, alerts, incident cards, the
//! board and the weekly digest.
//!
//! Each of those has a task of its own, so that none can hold up another, least of all a page. They
//! are written once, and make an [`Outgoing`] of a [`request::Request`] or of news. Only the folders
//! `discord` and `telegram` know how a platform reads and writes those.

mod alert;
mod atlas;
mod board;
mod button;
mod card;
pub(crate) mod commands;
mod desk;
pub(crate) mod discord;
mod insiders;
mod kept;
mod ledger;
mod outbox;
mod outgoing;
mod questions;
mod request;
#[cfg(test)]
mod samples;
mod scope;
mod slot;
mod tasks;
pub(crate) mod telegram;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod week;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};

pub use self::atlas::Atlas;
use self::desk::{Desk, Rooms};
use self::discord::interaction::Interaction;
use self::outgoing::Outgoing;
use self::questions::Questions;
use self::scope::Scope;
pub(crate) use self::text::plain;
use crate::bug::vital;
use crate::control::{Handle, Overview};
use crate::core::{Alert, BotName, BotStatus, ChannelId, IncidentRecord, RestartRecord};
use crate::discord::{Identity, Rest};
use crate::store::Store;

/// Once it has started, nothing that reads this queue waits for a platform, so it need only hold a
/// few steps of the core.
const QUEUE: usize = 16_384;
/// How many commands may be under way at once.
const CALLS: u16 = 256;
/// How long a clean stop waits for a platform.
const FAREWELL: Duration = Duration::from_secs(2);
/// How long a page may wait for a recipe.
const RECIPE_WITHIN: Duration = Duration::from_secs(3);

/// What the chats of all platforms share.
pub struct Common {
    pub store: Store,
    pub daemon: Handle,
    pub atlas: Atlas,
}

pub(crate) struct Parts {
    desk: Desk,
    store: Store,
    daemon: Handle,
    atlas: Atlas,
    questions: Questions,
    /// Of the alerts channel, as it was last surveyed.
    scope: Mutex<Arc<Scope>>,
    /// Asks for a new survey.
    unsettled: Notify,
}

impl Parts {
    fn rooms(&self) -> Rooms {
        self.desk.rooms(&self.daemon.config())
    }

    fn channel(&self) -> ChannelId {
        self.desk.current(self.rooms().alerts())
    }

    /// Whether bots are probed in `channel`, and so read it.
    fn is_overheard(&self, channel: ChannelId, fleet: &[BotStatus]) -> bool {
        let mut read = fleet.iter().map(|bot| bot.channel).chain([self.rooms().probes]);
        read.any(|it| self.desk.current(it) == self.desk.current(channel))
    }

    /// `draft` as the alerts channel may see it.
    async fn public(&self, draft: Outgoing) -> Outgoing {
        if draft.has_quote() && self.is_overheard(self.channel(), &self.daemon.status().await.bots)
        {
            return draft.unquoted();
        }
        draft
    }

    fn scope(&self) -> Arc<Scope> {
        Arc::clone(&self.scope.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A platform without `alerts` tells only of its own bots.
    fn confine(&self, scope: Scope, fleet: &[BotStatus]) -> Scope {
        match self.rooms().alerts {
            Some(_) => scope,
            None => scope.on_platform(matches!(self.desk, Desk::Telegram(_)), fleet),
        }
    }

    /// The fleet as the alerts channel is told of it, and whether bots read that channel.
    async fn survey(&self) -> (Overview, bool) {
        let (mut fleet, rooms) = (self.daemon.status().await, self.rooms());
        let is_overheard = self.is_overheard(rooms.alerts(), &fleet.bots);
        let scope = self.confine(self.desk.scope(&rooms, &fleet.bots).await, &fleet.bots);
        let scope = scope.following(&self.scope(), &fleet.bots);
        scope.narrow(&mut fleet.bots);
        *self.scope.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(scope);
        (fleet, is_overheard)
    }

    /// How to make `bot` hear the canary, with the real ids.
    async fn recipe(&self, bot: &BotName) -> Option<String> {
        tokio::time::timeout(RECIPE_WITHIN, self.daemon.recipe(bot.clone())).await.ok().flatten()
    }
}

#[derive(Clone)]
pub enum Input {
    Interaction(Value),
    /// An update with a command or with the press of a button.
    Telegram(Value),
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

/// All of it, on one platform.
pub struct Chat {
    parts: Arc<Parts>,
    news: mpsc::Sender<tasks::News>,
    changed: Arc<Notify>,
    calls: Arc<Semaphore>,
}

impl Chat {
    pub fn in_discord(rest: Rest, identity: Identity, common: Common) -> Self {
        common.atlas.learn(rest.servers.clone(), identity.guild);
        let desk = discord::Desk::new(rest, identity, common.store.clone());
        Self::start(Desk::Discord(Box::new(desk)), common)
    }

    pub fn in_telegram(api: crate::telegram::Api, username: String, common: Common) -> Self {
        let desk = telegram::Desk::new(api, username, common.daemon.clone(), common.atlas.clone());
        Self::start(Desk::Telegram(desk), common)
    }

    fn start(desk: Desk, Common { store, daemon, atlas }: Common) -> Self {
        let (questions, scope, unsettled) = Default::default();
        let parts = Arc::new(Parts { desk, store, daemon, atlas, questions, scope, unsettled });
        let ((news, inbox), changed) = (mpsc::channel(QUEUE), Arc::new(Notify::new()));
        tokio::spawn(vital("chat", tasks::run(Arc::clone(&parts), inbox, Arc::clone(&changed))));
        Self { parts, news, changed, calls: Arc::new(Semaphore::new(CALLS.into())) }
    }

    /// Never waits.
    pub fn tell(&self, input: Input) {
        let news = match input {
            Input::Interaction(raw) | Input::Telegram(raw) => return self.answer(raw),
            Input::Changed => return self.changed.notify_one(),
            Input::Alert(alert) => tasks::News::Alert(alert),
            Input::Page { alert, pings } => tasks::News::Page { alert, pings },
            Input::Incident(incident) => tasks::News::Incident(incident),
            Input::Restart(restart) => tasks::News::Restart(restart),
        };
        if let Err(error) = self.news.try_send(news) {
            let platform = self.parts.desk.name();
            tracing::error!(%error, "an alert or an incident will not be shown in {platform}");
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

    fn answer(&self, raw: Value) {
        let Ok(turn) = Arc::clone(&self.calls).try_acquire_owned() else {
            let platform = self.parts.desk.name();
            return tracing::warn!("ignored a command from {platform}: {CALLS} are under way");
        };
        let parts = Arc::clone(&self.parts);
        tokio::spawn(async move {
            match &parts.desk {
                Desk::Discord(desk) if let Some(interaction) = Interaction::read(&raw) => {
                    discord::respond(&parts, desk, interaction).await;
                }
                Desk::Telegram(desk) if let Some(update) = desk.read(&raw) => {
                    telegram::respond(&parts, desk, update).await;
                }
                _ => tracing::debug!("ignored what is no person's command or button"),
            }
            drop(turn);
        });
    }
}
