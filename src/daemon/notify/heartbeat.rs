//! `notify.heartbeat`: a dead man's switch. It beats only while the canary can really probe.

use reqwest::Method;
use tokio::time::sleep;

use super::Caller;
use crate::control::Handle;

pub(in crate::daemon) async fn beat(daemon: Handle) {
    let mut config = daemon.reloads();
    loop {
        tokio::select! {
            () = beat_until_reloaded(&daemon) => return,
            reloaded = config.changed() => if reloaded.is_err() {
                return;
            },
        }
    }
}

async fn beat_until_reloaded(daemon: &Handle) {
    let notify = daemon.config().notify.clone();
    let Some(url) = &notify.heartbeat else { return std::future::pending().await };
    let (mut caller, mut is_failing) = (Caller::default(), false);
    while daemon.can_probe().await {
        let rest = sleep(notify.heartbeat_every);
        let result = caller.call(Method::GET, url, |_, request| request).await;
        match &result {
            Err(failure) if !is_failing => tracing::warn!("notify.heartbeat failed: {failure}"),
            Ok(()) if is_failing => tracing::info!("notify.heartbeat works again"),
            _ => {}
        }
        is_failing = result.is_err();
        rest.await;
    }
}
