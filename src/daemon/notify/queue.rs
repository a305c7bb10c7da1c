//! Gives each notifier its alerts one at a time, in order, each until it arrives.

use std::time::Duration;

use reqwest::StatusCode;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::{ALL, Failure, Notifier};
use crate::control::Handle;
use crate::core::{Alert, AlertKind, HOUR, MINUTE};

const MOST_WAITING: usize = 64;
const GIVE_UP_AFTER: Duration = HOUR.saturating_mul(6);
const LAST_CHANCE: Duration = Duration::from_secs(2);

pub(in crate::daemon) struct Notifiers {
    queues: Vec<(&'static str, mpsc::Sender<Alert>)>,
    senders: JoinSet<()>,
}

impl Notifiers {
    pub fn start(daemon: &Handle) -> Self {
        let (mut queues, mut senders) = (Vec::new(), JoinSet::new());
        for notifier in ALL {
            let ((queue, mut waiting), daemon) = (mpsc::channel(MOST_WAITING), daemon.clone());
            queues.push((notifier.key, queue));
            senders.spawn(crate::bug::vital("notifications", async move {
                while let Some(alert) = waiting.recv().await {
                    deliver(notifier, &daemon, &alert).await;
                }
            }));
        }
        Self { queues, senders }
    }

    pub fn tell(&self, alert: &Alert) {
        let is_about_outage = matches!(alert.kind, AlertKind::Blind | AlertKind::Sighted);
        let is_wanted = alert.pings() || is_about_outage;
        for (key, queue) in &self.queues {
            if is_wanted && queue.try_send(alert.clone()).is_err() {
                tracing::warn!(kind = %alert.kind, "{key} is too far behind to take an alert");
            }
        }
    }

    /// Gives the alerts that are still waiting a last chance.
    pub async fn finish(mut self) {
        drop(self.queues);
        let sent = async { while self.senders.join_next().await.is_some() {} };
        if timeout(LAST_CHANCE, sent).await.is_err() {
            tracing::warn!("a route of [notify] has not taken the last alerts");
        }
    }
}

async fn deliver(Notifier { key, send }: &Notifier, daemon: &Handle, alert: &Alert) {
    crate::bug::trip("notification");
    let began = Instant::now();
    let mut rest = daemon.config().discord.ready_timeout.min(Duration::from_secs(2));
    // The config is read at each try, so that a reload can mend a wrong URL.
    while let Err(failure) = send(&daemon.config(), alert).await {
        let Some(asked) = wait_for_retry(&failure).filter(|_| began.elapsed() < GIVE_UP_AFTER)
        else {
            return tracing::error!(kind = %alert.kind, "{key} lost an alert: {failure}");
        };
        tracing::warn!(kind = %alert.kind, "{key} failed, and will be retried: {failure}");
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
