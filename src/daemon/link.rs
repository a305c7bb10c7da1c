//! The way to Discord as one stream of news: first who we are, however long that takes, and then
//! what the gateway hears.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use super::tasks::contain;
use crate::config;
use crate::core::{ChannelId, LinkEvent, MINUTE, backoff};
use crate::discord::{self, IdentifyError, Identity, Incoming, Rest};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const IDENTIFY_DEADLINE: Duration = MINUTE.saturating_mul(5);

/// How long a link rests after a fault that a person must mend, while the other link goes on.
pub(super) fn rest_after_refusal(ready_timeout: Duration) -> Duration {
    ready_timeout.saturating_mul(20)
}

pub(super) enum Heard {
    Identity(Identity),
    Gateway(Incoming),
}

pub(super) struct Link {
    rest: Rest,
    channel: ChannelId,
    ready_timeout: Duration,
    failures: u32,
    stage: Stage,
}

enum Stage {
    Identifying(BoxFuture<'static, Result<Result<Identity, IdentifyError>, String>>),
    Listening(mpsc::Receiver<Incoming>),
}

impl Link {
    pub fn start(rest: Rest, section: &config::Discord) -> Self {
        let (channel, ready_timeout) = (section.channel, section.ready_timeout);
        let mut link = Self {
            rest,
            channel,
            ready_timeout,
            failures: 0,
            stage: Stage::Identifying(std::future::pending().boxed()),
        };
        link.identify_after(Duration::ZERO);
        link
    }

    /// It may be cancelled at any point.
    pub async fn next(&mut self) -> Heard {
        let reason = match &mut self.stage {
            Stage::Identifying(attempt) => match attempt.await {
                Ok(Ok(identity)) => {
                    let gateway =
                        discord::listen(self.rest.clone(), identity.guild, self.ready_timeout);
                    self.stage = Stage::Listening(gateway);
                    return Heard::Identity(identity);
                }
                Ok(Err(IdentifyError::Fatal(fatal))) => return self.note(Incoming::Fatal(fatal)),
                Ok(Err(IdentifyError::Passing(error))) => error.to_string(),
                Err(reason) => format!("asking Discord who we are: {reason}"),
            },
            Stage::Listening(gateway) => match gateway.recv().await {
                Some(incoming) => return self.note(incoming),
                None => "a bug in botcanary ended the connection".to_owned(),
            },
        };
        let first = FIRST_WAIT.min(self.ready_timeout / 4);
        let wait = backoff(first, self.failures, self.ready_timeout.saturating_mul(2));
        self.identify_after(wait.mul_f64(1.0 - fastrand::f64() / 2.0));
        self.failures = self.failures.saturating_add(1);
        Heard::Gateway(Incoming::Link(LinkEvent::Lost { reason }))
    }

    /// What has arrived already.
    pub fn waiting(&mut self) -> Option<Heard> {
        let Stage::Listening(gateway) = &mut self.stage else { return None };
        gateway.try_recv().ok().map(|incoming| self.note(incoming))
    }

    fn note(&mut self, incoming: Incoming) -> Heard {
        if matches!(incoming, Incoming::Fatal(_)) {
            self.identify_after(rest_after_refusal(self.ready_timeout));
        }
        Heard::Gateway(incoming)
    }

    fn identify_after(&mut self, wait: Duration) {
        let (rest, channel) = (self.rest.clone(), self.channel);
        let attempt = async move {
            tokio::time::sleep(wait).await;
            contain(IDENTIFY_DEADLINE, discord::identify(&rest, channel)).await
        };
        self.stage = Stage::Identifying(attempt.boxed());
    }
}
