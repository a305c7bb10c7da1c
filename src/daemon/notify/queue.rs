//! Gives each notifier its posts one at a time, in order, each until it arrives.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::StatusCode;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::ledger::{Ledger, Post};
use super::{ALL, Failure, Notifier};
use crate::control::Handle;
use crate::core::{Alert, AlertKind, HOUR, MINUTE, backoff};
use crate::encode::digest;
use crate::{bug, clock, replace};

const GIVE_UP_AFTER: Duration = HOUR.saturating_mul(6);
const LAST_CHANCE: Duration = Duration::from_secs(2);
const LAST_SAVE: Duration = Duration::from_secs(1);
/// A bug may end every start, so its alarm is over only once the canary has worked for this long.
const SOUND_AFTER: Duration = MINUTE.saturating_mul(2);

pub(in crate::daemon) struct Notifiers {
    routes: Vec<Route>,
    tasks: JoinSet<()>,
}

#[derive(Clone)]
struct Route {
    notifier: &'static Notifier,
    daemon: Handle,
    ledger: watch::Sender<Ledger>,
    /// The ledger is not in the store, since it must outlive a page about the store.
    file: PathBuf,
}

impl Notifiers {
    pub fn start(daemon: &Handle) -> Self {
        let routes: Vec<_> = ALL.iter().map(|notifier| Route::load(notifier, daemon)).collect();
        let mut tasks = JoinSet::new();
        for route in &routes {
            let (route, changes) = (route.clone(), route.ledger.subscribe());
            let inherited = changes.borrow().last();
            tasks.spawn(bug::vital("notifications", async move {
                tokio::join!(route.send_all(), route.keep(changes), route.end_inherited(inherited));
            }));
        }
        Self { routes, tasks }
    }

    /// Takes the news of a page, whether it `pings` or not.
    pub fn tell(&self, page: &Alert, pings: bool) {
        for Route { notifier, daemon, ledger, .. } in &self.routes {
            let pings = pings && (notifier.address)(&daemon.config()).is_some();
            ledger.send_if_modified(|ledger| {
                let has_room = ledger.follow(page, pings, clock::wall());
                if !has_room {
                    let key = notifier.key;
                    tracing::warn!(kind = %page.kind, "{key} is too far behind to take an alert");
                }
                ledger.last() > 0
            });
        }
    }

    /// Gives the posts that are still waiting a last chance, and keeps the rest for the next start.
    pub async fn finish(mut self) {
        let sent = async {
            for route in &self.routes {
                let _ = route.ledger.subscribe().wait_for(|it| it.next().is_none()).await;
            }
        };
        if timeout(LAST_CHANCE, sent).await.is_err() {
            tracing::warn!("a route of [notify] has not taken the last alerts");
        }
        self.tasks.shutdown().await;
        for route in &self.routes {
            let _ = timeout(LAST_SAVE, route.save()).await;
        }
    }
}

impl Route {
    fn load(notifier: &'static Notifier, daemon: &Handle) -> Self {
        let file = daemon.config().state.join(format!("{}.json", notifier.key));
        let ledger = match std::fs::read(&file).map(|json| serde_json::from_slice(&json)) {
            Ok(Ok(ledger)) => ledger,
            Ok(Err(_)) => {
                tracing::warn!("{} is damaged, so earlier pages get no all-clear", file.display());
                Ledger::default()
            }
            Err(_) => Ledger::default(),
        };
        Self { notifier, daemon: daemon.clone(), ledger: watch::Sender::new(ledger), file }
    }

    async fn keep(&self, mut changes: watch::Receiver<Ledger>) {
        while changes.changed().await.is_ok() {
            self.save().await;
        }
    }

    async fn save(&self) {
        /// A save that a stop has cut short must not land after the last one.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let (file, ledger) = (self.file.clone(), self.ledger.clone());
        let save = move || {
            let _turn = TURN.lock();
            let ledger = ledger.borrow().clone();
            if ledger.last() == 0 {
                return;
            }
            // The ledger lives on in memory, and a disk that refuses it is paged for as the store's.
            if let Err(error) = replace::file(&file, &serde_json::json!(ledger).to_string(), 0o600)
            {
                tracing::debug!("{} was not saved: {error}", file.display());
            }
        };
        let _ = tokio::task::spawn_blocking(save).await;
    }

    /// What an earlier process said of its own trouble ends when this one works. The core cannot
    /// tell of that: such a page came after its last step, or could not be stored.
    async fn end_inherited(&self, last: u64) {
        let end = |kinds| self.ledger.send_modify(|ledger| ledger.end(kinds, last, clock::wall()));
        if last > 0 && self.daemon.can_probe().await {
            end(&[AlertKind::Blind, AlertKind::Store]);
            sleep(SOUND_AFTER).await;
            end(&[AlertKind::Bug]);
        }
    }

    async fn send_all(&self) {
        let mut changes = self.ledger.subscribe();
        loop {
            let next = changes.borrow_and_update().next().cloned();
            match next {
                Some(post) => {
                    let taken_at = self.deliver(&post).await;
                    self.ledger.send_modify(|ledger| ledger.done(taken_at));
                }
                // It cannot fail while `self` holds the sender.
                None => drop(changes.changed().await),
            }
        }
    }

    /// Returns a digest of the address that has taken it, if one has.
    async fn deliver(&self, post: &Post) -> Option<String> {
        bug::trip("notification");
        let (Notifier { key, address, send }, kind) = (self.notifier, post.alert.kind);
        let is_stale = || clock::wall().since(post.queued_at) >= GIVE_UP_AFTER;
        // An all-clear is true however late it comes, but a ping from before a long stop is not.
        if is_stale() && !post.is_all_clear() {
            tracing::error!(%kind, "{key} lost an alert: it has waited too long");
            return None;
        }
        let first = self.daemon.config().ready_timeout().min(Duration::from_secs(2));
        let mut failures = 0;
        loop {
            // The config is read at each try, so that a reload can mend a wrong URL.
            let config = self.daemon.config();
            let address = address(&config)?;
            let receiver = digest(address.expose());
            if !self.ledger.borrow().is_for(post, &receiver) {
                return None;
            }
            let Err(failure) = send(address, post).await else { return Some(receiver) };
            let Some(asked) = wait_for_retry(&failure) else {
                tracing::error!(%kind, "{key} lost an alert: {failure}");
                return None;
            };
            if is_stale() {
                tracing::error!(%kind, "{key} lost an alert, after hours of tries: {failure}");
                return None;
            }
            tracing::warn!(%kind, "{key} failed, and will be retried: {failure}");
            sleep(backoff(first, failures, MINUTE).max(asked)).await;
            failures += 1;
        }
    }
}

/// The least wait before another try, if one can help.
fn wait_for_retry(failure: &Failure) -> Option<Duration> {
    match *failure {
        Failure::Url => None,
        Failure::Http(_) => Some(Duration::ZERO),
        Failure::Status { status, retry_after } => {
            let passing = [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT];
            let is_passing = status.is_server_error() || passing.contains(&status);
            is_passing.then(|| retry_after.unwrap_or_default().min(HOUR))
        }
    }
}
