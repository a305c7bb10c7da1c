//! Keeps each page that was posted as it stands now.

use std::sync::Arc;

use super::{Kept, Outbox, Parts, Retry, alerts, pace};
use crate::chat::desk::Fate;
use crate::telegram::Priority;

pub async fn run(parts: Arc<Parts>, outbox: Kept<Outbox>) {
    let mut retry = Retry::new("bring a page up to date");
    loop {
        outbox.until(|outbox| outbox.stale().next().is_some()).await;
        let mut failure = None;
        for posted in outbox.read(|outbox| Vec::from_iter(outbox.stale().cloned())) {
            let draft = alerts::draft(&parts, &posted.batch).await;
            let draft = if posted.is_bare {
                alerts::bare(&parts, &draft, posted.at.channel)
            } else {
                draft
            };
            match parts.desk.edit(posted.at, &draft, Priority::Normal).await {
                Err(error) if matches!(error.fate(), Fate::Passing | Fate::Aged) => {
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
