//! Posts the week's digest on Monday mornings.

use std::sync::Arc;

use super::{Kept, Parts, Retry};
use crate::chat::outgoing::{Outgoing, fingerprint};
use crate::chat::week;
use crate::clock;
use crate::core::{Cron, HOUR, Time};
use crate::store::Reader;
use crate::telegram::Priority;
use crate::view::{self, Period, Timeline, WEEK};

/// In the configured time zone.
const WHEN: &str = "0 9 * * MON";

/// `last` is when the latest digest was posted, or when the canary first ran. One that fell due
/// while the canary was away is posted when it is back.
pub async fn run(parts: Arc<Parts>, last: Kept<Option<Time>>) {
    let mut retry = Retry::new("post the weekly digest");
    loop {
        crate::bug::trip("digest");
        let (now, zone) = (clock::wall(), parts.daemon.config().timezone);
        let since = last.read(|last| last.map_or(now, |last| last.min(now)));
        last.change(|last| *last = Some(since));
        let Some(due) = Cron::parse(WHEN, zone).ok().and_then(|when| when.next_after(since)) else {
            return tracing::error!("cannot tell when the weekly digest is due");
        };
        if now < due {
            // Timers know nothing of a machine's sleep, a clock that is set, or a new time zone.
            tokio::time::sleep(due.since(now).min(HOUR)).await;
            continue;
        }
        let (fleet, only) = (parts.survey().await.0.bots, parts.scope().filter());
        let read = move |reader: &Reader| {
            let timeline = Timeline::read(
                reader,
                Period::read(reader, now - WEEK..now, (only.as_deref(), &fleet), zone)?,
            )?;
            Ok((week::digest(&timeline.period), view::fleet_chart(&timeline, zone).ok()))
        };
        match parts.store.read(read).await {
            Ok((words, mut png)) => {
                let nonce = fingerprint(&format!("digest {due}"));
                loop {
                    let draft = png.iter().cloned().fold(words.clone(), Outgoing::chart);
                    match parts.desk.post(parts.channel(), (&draft, &nonce), Priority::Normal).await
                    {
                        Ok(_) => break,
                        // Without Attach Files, the words still get through.
                        Err(error) if !error.is_passing() && png.take().is_some() => {}
                        Err(error) => retry.wait(&parts, &error).await,
                    }
                }
                retry.worked();
                last.change(|last| *last = Some(now));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot read the week for its digest; trying in an hour");
                tokio::time::sleep(HOUR).await;
            }
        }
    }
}
