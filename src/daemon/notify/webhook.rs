//! `notify.webhook`: every page, and the news that the canary is blind or sees again.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::{Caller, Failure, payload};
use crate::core::{Alert, AlertKind, HOUR, Level, MINUTE};
use crate::daemon::Handle;

const MOST_WAITING: usize = 64;
const GIVE_UP_AFTER: Duration = HOUR.saturating_mul(6);
const LAST_CHANCE: Duration = Duration::from_secs(2);

/// Sends alerts one at a time, in order, each until it arrives.
pub(in crate::daemon) struct Webhook {
    alerts: mpsc::Sender<Alert>,
    sender: JoinSet<()>,
}

impl Webhook {
    pub fn start(daemon: Handle) -> Self {
        let (alerts, mut waiting) = mpsc::channel(MOST_WAITING);
        let mut sender = JoinSet::new();
        sender.spawn(crate::bug::vital("notifications", async move {
            let mut caller = Caller::default();
            while let Some(alert) = waiting.recv().await {
                deliver(&daemon, &mut caller, &alert).await;
            }
        }));
        Self { alerts, sender }
    }

    pub fn tell(&self, alert: &Alert) {
        let is_about_sight = matches!(alert.kind, AlertKind::Blind | AlertKind::Sighted);
        let is_wanted = alert.level == Level::Page || is_about_sight;
        if is_wanted && self.alerts.try_send(alert.clone()).is_err() {
            tracing::warn!(kind = %alert.kind, "notify.webhook is too far behind to take an alert");
        }
    }

    /// Gives the alerts that are still waiting a last chance.
    pub async fn finish(mut self) {
        drop(self.alerts);
        if timeout(LAST_CHANCE, self.sender.join_next()).await.is_err() {
            tracing::warn!("notify.webhook has not taken the last alerts");
        }
    }
}

async fn deliver(daemon: &Handle, caller: &mut Caller, alert: &Alert) {
    crate::bug::trip("notification");
    let began = Instant::now();
    let mut rest = daemon.config().discord.ready_timeout.min(Duration::from_secs(2));
    // Read at each try, so that a reload can mend a wrong URL.
    while let Some(url) = daemon.config().notify.webhook.clone() {
        let fill = |url: &_, request| payload::fill(alert, url, request);
        let Err(failure) = caller.call(Method::POST, &url, fill).await else { return };
        let Some(asked) = wait_for_retry(&failure).filter(|_| began.elapsed() < GIVE_UP_AFTER)
        else {
            return tracing::error!(kind = %alert.kind, "notify.webhook lost an alert: {failure}");
        };
        tracing::warn!(kind = %alert.kind, "notify.webhook failed, and will be retried: {failure}");
        sleep(rest.max(asked)).await;
        rest = (rest * 2).min(MINUTE);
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
