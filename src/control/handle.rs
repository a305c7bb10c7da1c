//! How chat, the control socket and the HTTP endpoints talk to the event loop.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use crate::config::{Change, Config};
use crate::core::{Alert, BotName, BotSettings, BotStatus, Command, Condition, Reply, Time, Why};
use crate::discord::{Identity, Rest};
use crate::supervisor::{Failure, Log};

const MOST_REQUESTS: usize = 64;
const STOPPING: &str = "the canary is stopping";

/// The fleet, and the canary itself, at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub at: Time,
    pub condition: Condition,
    pub bots: Vec<BotStatus>,
}

/// What came of a reload that was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reloaded {
    pub bots: usize,
    /// Among them, the keys that keep their old values until the canary is restarted.
    pub warnings: Vec<String>,
}

pub enum Request {
    Ping(oneshot::Sender<()>),
    Status(oneshot::Sender<Overview>),
    Why(BotName, oneshot::Sender<Option<Why>>),
    Failures(BotName, oneshot::Sender<Vec<Failure>>),
    Logs(BotName, Time, oneshot::Sender<Result<Log, String>>),
    Settings(BotName, oneshot::Sender<Option<Arc<BotSettings>>>),
    Pages(oneshot::Sender<Vec<Alert>>),
    Discord(oneshot::Sender<Option<(Rest, Identity)>>),
    Metrics(oneshot::Sender<String>),
    Command { by: String, command: Command, reply: oneshot::Sender<Reply> },
    Change { by: String, change: Change, reply: oneshot::Sender<Result<(), String>> },
    Reload { by: Option<String>, reply: oneshot::Sender<Result<Reloaded, String>> },
}

/// A way to ask the running daemon. Every call returns, even once the daemon has stopped.
#[derive(Clone)]
pub struct Handle {
    requests: mpsc::Sender<Request>,
    config: watch::Receiver<Arc<Config>>,
    condition: watch::Receiver<Condition>,
}

impl Handle {
    /// With the queue from which the event loop takes its requests.
    pub fn new(
        config: watch::Receiver<Arc<Config>>,
        condition: watch::Receiver<Condition>,
    ) -> (Self, mpsc::Receiver<Request>) {
        let (requests, queue) = mpsc::channel(MOST_REQUESTS);
        (Self { requests, config, condition }, queue)
    }

    /// Returns when the thing is done, and written to the store. `by` names the person.
    pub async fn command(&self, by: String, command: Command) -> Reply {
        let reply = self.ask(|reply| Request::Command { by, command, reply }).await;
        reply.unwrap_or_else(|| Reply::Refused(STOPPING.to_owned()))
    }

    pub async fn status(&self) -> Overview {
        self.ask(Request::Status).await.unwrap_or_else(|| Overview {
            at: crate::clock::wall(),
            condition: Condition { fault: Some(STOPPING.to_owned()), ..Condition::default() },
            bots: Vec::new(),
        })
    }

    /// `None` if no bot has that name.
    pub async fn why(&self, bot: BotName) -> Option<Why> {
        self.ask(|reply| Request::Why(bot, reply)).await.flatten()
    }

    /// It may hold secrets, so it is for the control socket alone.
    pub(super) async fn failures(&self, bot: BotName) -> Vec<Failure> {
        self.ask(|reply| Request::Failures(bot, reply)).await.unwrap_or_default()
    }

    /// Its service's last lines up to `until`. They are masked, and still for operators alone.
    pub async fn logs(&self, bot: BotName, until: Time) -> Result<Log, String> {
        let lines = self.ask(|reply| Request::Logs(bot, until, reply)).await;
        lines.unwrap_or_else(|| Err(STOPPING.to_owned()))
    }

    /// Those that are in force, with any override.
    pub(super) async fn settings(&self, bot: BotName) -> Option<Arc<BotSettings>> {
        self.ask(|reply| Request::Settings(bot, reply)).await.flatten()
    }

    pub async fn pages(&self) -> Vec<Alert> {
        self.ask(Request::Pages).await.unwrap_or_default()
    }

    /// `None` until Discord has said which server is ours.
    pub(super) async fn discord(&self) -> Option<(Rest, Identity)> {
        self.ask(Request::Discord).await.flatten()
    }

    /// Lays an override on top of the files, and returns when it is in force and in the store.
    pub async fn change(&self, by: String, change: Change) -> Result<(), String> {
        let changed = self.ask(|reply| Request::Change { by, change, reply }).await;
        changed.unwrap_or_else(|| Err(STOPPING.to_owned()))
    }

    /// The files, as of the last good reload.
    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// It changes with each good reload.
    pub fn reloads(&self) -> watch::Receiver<Arc<Config>> {
        self.config.clone()
    }

    /// `by` is the person who waits for the result; SIGHUP has none.
    pub async fn reload(&self, by: Option<String>) -> Result<Reloaded, String> {
        let reloaded = self.ask(|reply| Request::Reload { by, reply }).await;
        reloaded.unwrap_or_else(|| Err(STOPPING.to_owned()))
    }

    /// The canary's condition, once the loop has shown that it turns.
    pub async fn condition(&self) -> Option<Condition> {
        self.ask(Request::Ping).await.map(|()| self.condition.borrow().clone())
    }

    /// Waits until the canary can really probe. It is `false` if the daemon stops first.
    pub async fn can_probe(&self) -> bool {
        let mut changes = self.condition.clone();
        while let Some(condition) = self.condition().await {
            if condition.fault.is_none() {
                return true;
            }
            let _ = changes.changed().await;
        }
        false
    }

    pub async fn metrics(&self) -> Option<String> {
        self.ask(Request::Metrics).await
    }

    async fn ask<T>(&self, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.requests.send(request(reply)).await.ok()?;
        answer.await.ok()
    }
}
