//! Keeps each page that was posted as it stands now.

use std::sync::Arc;

use super::{Kept, Outbox, Parts, Retry, alerts, pace};
use crate::discord::Error;

pub async fn run(parts: Arc<Parts>, outbox: Kept<Outbox>) {
    let mut retry = Retry::new("bring a page up to date");
    loop {
        outbox.until(|outbox| outbox.stale().next().is_some()).await;
        let mut failure = None;
        for posted in outbox.read(|outbox| Vec::from_iter(outbox.stale().cloned())) {
            let draft = alerts::draft(&parts, &posted.batch).await;
            let draft = if posted.is_bare { draft.bare() } else { draft };
            match parts.rest.edit(posted.at.channel, posted.at.message, &draft.json()).await {
                Err(error)
                    if error.is_passing() || error.code() == Some(Error::TOO_MANY_OLD_EDITS) =>
                {
                    failure = Some(error);
                }
                edited => {
                    edited.iter().for_each(|()| retry.worked());
                    outbox.change(|outbox| outbox.edited(&posted));
                }
            }
        }
        match failure {
            Some(error) => retry.wait(&parts, &error).await,
            None => tokio::time::sleep(pace(0)).await,
        }
    }
}
