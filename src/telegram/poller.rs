//! The one poller of the canary's token.
//!
//! Telegram keeps updates for a day. Those that waited through more than a short break teach the
//! canary what to reply to, and are neither judged nor obeyed.

use std::time::Duration;

use frankenstein::methods::GetUpdatesParams;
use frankenstein::types::AllowedUpdate;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::courier::Taken;
use super::update::Update;
use super::{Courier, Error, Identity, identify, is_group, user};
use crate::core::{LinkEvent, UserId, backoff};
use crate::{bug, clock};

/// The most updates in one answer.
const BATCH: u32 = 50;
const QUEUE: usize = 256;
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// Against a server that does not hold a poll open.
const LEAST_IDLE_POLL: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub enum Incoming {
    /// It comes before each `Ready` that follows a start or a `Fatal`.
    Identity(Identity),
    Link(LinkEvent),
    /// A person's command, or a press of a button, as Telegram sent it.
    ForChat(Value),
    /// A watched bot's number has been learnt.
    Account {
        bot: UserId,
        account: UserId,
    },
    /// Everything that was written before this has been passed on.
    Complete(Instant),
    /// What only a person can mend. The poller tries again after a long rest.
    Fatal(String),
}

/// Polls until the receiver is dropped. `rest` is the wait after a [`Incoming::Fatal`].
pub fn listen(
    courier: Courier,
    ready_timeout: Duration,
    rest: Duration,
) -> mpsc::Receiver<Incoming> {
    let (out, incoming) = mpsc::channel(QUEUE);
    let mut poller = Poller {
        courier,
        out: out.clone(),
        ready_timeout,
        offset: None,
        expected: None,
        failures: 0,
        errands: JoinSet::new(),
    };
    let run = async move {
        loop {
            match bug::catch(poller.run()).await {
                Some(fatal) => {
                    poller.tell(Incoming::Fatal(fatal)).await;
                    sleep(rest).await;
                }
                None => {
                    let reason = "a bug in botcanary ended the polling".to_owned();
                    poller.fail(LinkEvent::Lost { reason }).await;
                }
            }
        }
    };
    tokio::spawn(async move {
        tokio::select! {
            () = out.closed() => {}
            () = run => {}
        }
    });
    incoming
}

struct Poller {
    courier: Courier,
    out: mpsc::Sender<Incoming>,
    ready_timeout: Duration,
    /// Confirms the updates before it. It is dropped once it has, since after a quiet week the next
    /// id may be a lower one.
    offset: Option<i64>,
    /// The id that the next update should have.
    expected: Option<i64>,
    failures: u32,
    errands: JoinSet<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// What comes now may be old.
    CatchingUp,
    /// Another program has polled. Only a poll that lasts shows that it has stopped.
    Contested,
    Live,
    /// A poll has failed, and the next may yet make up for it.
    Broken,
}

#[derive(Deserialize)]
struct Numbered {
    update_id: i64,
}

impl Poller {
    /// Returns only with a fault that a person must mend.
    async fn run(&mut self) -> String {
        let me = loop {
            match identify(&self.courier.api).await {
                Ok(me) => break me,
                Err(error) if error.is_about_the_token() => return refusal(&error),
                Err(error) => self.fail(loss(&error)).await,
            }
        };
        // A poll with an agent's token would take its messages away from it.
        if self.courier.state().bots.contains_key(&user(&me.username)) {
            return format!(
                "the canary's Telegram token is that of @{}, a bot that it watches. Give the \
                 canary a bot and a token of its own, from @BotFather",
                me.username
            );
        }
        self.courier.state().me = Some(me.clone());
        self.tell(Incoming::Identity(me.clone())).await;
        refusal(&self.poll(&me).await)
    }

    async fn poll(&mut self, me: &Identity) -> Error {
        // A miss waits for the poll that is open, so a poll is kept short.
        let hold = Duration::from_secs((self.ready_timeout / 6).as_secs().clamp(1, 25));
        let limit = hold + (self.ready_timeout / 2).max(Duration::from_secs(3));
        let (mut stage, mut heard_at) = (Stage::CatchingUp, clock::now().since_boot);
        let mut retried = Instant::now();
        // Messages name the canary as they name any bot.
        let canary = user(&me.username);
        loop {
            let waits = matches!(stage, Stage::Live | Stage::Contested);
            let began = Instant::now();
            let batch = match self.fetch(if waits { hold } else { Duration::ZERO }, limit).await {
                Ok(batch) => batch,
                Err(error) if error.is_about_the_token() => return error,
                Err(error) => {
                    stage = match (&error, stage) {
                        (Error::Refused { code: 409, .. }, _) => Stage::Contested,
                        (_, Stage::Live) => Stage::Broken,
                        _ => stage,
                    };
                    self.fail(loss(&error)).await;
                    retried = Instant::now();
                    continue;
                }
            };
            let (at, now) = (Instant::now(), clock::now().since_boot);
            let waited = now.saturating_sub(std::mem::replace(&mut heard_at, now));
            if matches!(stage, Stage::Live | Stage::Broken) && waited > limit {
                if stage == Stage::Live {
                    self.lose("the canary did not poll for a while".to_owned()).await;
                }
                stage = Stage::CatchingUp;
            }
            let is_fresh = matches!(stage, Stage::Live | Stage::Broken);
            let ready = Incoming::Link(LinkEvent::Ready { canary });
            if self.has_gap(&batch) && is_fresh {
                self.lose("some updates never came: another program may poll".to_owned()).await;
                self.tell(Incoming::Link(LinkEvent::Ready { canary })).await;
                stage = Stage::Live;
            }
            for (_, update) in &batch {
                self.pass_on(update, is_fresh, me).await;
            }
            if waits && batch.is_empty() {
                sleep_until(began + LEAST_IDLE_POLL).await;
            }
            if batch.len() >= BATCH as usize || stage == Stage::Contested && at < retried + hold / 2
            {
                continue;
            }
            match std::mem::replace(&mut stage, Stage::Live) {
                Stage::CatchingUp | Stage::Contested => self.tell(ready).await,
                Stage::Broken => self.tell(Incoming::Link(LinkEvent::Resumed)).await,
                Stage::Live => self.failures = 0,
            }
            self.tell(Incoming::Complete(at)).await;
        }
    }

    async fn fetch(
        &mut self,
        hold: Duration,
        limit: Duration,
    ) -> Result<Vec<(i64, Box<RawValue>)>, Error> {
        // The choice sticks to the token, and another program may have made another.
        let kinds =
            [AllowedUpdate::Message, AllowedUpdate::EditedMessage, AllowedUpdate::CallbackQuery];
        let params = GetUpdatesParams::builder()
            .maybe_offset(self.offset)
            .limit(BATCH)
            .timeout(hold.as_secs().try_into().unwrap_or_default())
            .allowed_updates(kinds.to_vec())
            .build();
        let updates: Vec<Box<RawValue>> = self.courier.api.poll(&params, limit).await?;
        let (count, id) =
            (updates.len(), |it: &RawValue| serde_json::from_str::<Numbered>(it.get()));
        let batch = updates.into_iter().filter_map(|it| Some((id(&it).ok()?.update_id, it)));
        let batch = Vec::from_iter(batch);
        if batch.is_empty() && count > 0 {
            return Err(Error::Odd("its updates have no ids".to_owned()));
        }
        self.offset = batch.last().map(|(id, _)| id.saturating_add(1));
        Ok(batch)
    }

    /// Whether updates before these have gone to somebody else.
    fn has_gap(&mut self, batch: &[(i64, Box<RawValue>)]) -> bool {
        let Some((first, _)) = batch.first() else { return false };
        std::mem::replace(&mut self.expected, self.offset).is_some_and(|id| id < *first)
    }

    async fn pass_on(&mut self, update: &RawValue, is_fresh: bool, me: &Identity) {
        let Ok(json) = serde_json::from_str::<Value>(update.get()) else { return };
        let written = match Update::read(&json, &me.username) {
            Some(Update::Written(written)) => written,
            Some(Update::Press) if is_fresh => return self.tell(Incoming::ForChat(json)).await,
            Some(Update::Migration { old, new }) => {
                self.courier.api.note_migration(old, new);
                return self.courier.migrated(old);
            }
            Some(Update::Press) | None => return,
        };
        if let Some(account) = self.courier.learn(&written) {
            self.tell(Incoming::Account { bot: written.message.author, account }).await;
        }
        if is_fresh && written.is_command {
            self.tell(Incoming::ForChat(json)).await;
        }
        if !is_fresh || !is_group(written.message.channel) {
            return;
        }
        match self.courier.take(written.message, clock::wall()) {
            Taken::Message(message) => self.tell(Incoming::Link(LinkEvent::Message(message))).await,
            Taken::Again(probe) => {
                while self.errands.try_join_next().is_some() {}
                let courier = self.courier.clone();
                // If this fails, the probe is void all the same.
                self.errands.spawn(async move { drop(courier.say(&probe).await) });
            }
        }
    }

    /// A send fails only when the daemon has stopped listening, which ends the poller.
    async fn tell(&self, incoming: Incoming) {
        let _ = self.out.send(incoming).await;
    }

    async fn lose(&self, reason: String) {
        self.tell(Incoming::Link(LinkEvent::Lost { reason })).await;
    }

    async fn fail(&mut self, loss: LinkEvent) {
        self.tell(Incoming::Link(loss)).await;
        let first = FIRST_WAIT.min(self.ready_timeout / 4);
        let wait = backoff(first, self.failures, self.ready_timeout);
        self.failures = self.failures.saturating_add(1);
        sleep(wait.mul_f64(1.0 - fastrand::f64() / 2.0)).await;
    }
}

fn loss(error: &Error) -> LinkEvent {
    let reason = match error {
        Error::Refused { code: 409, .. } if error.says("webhook") => {
            "the canary's token has a webhook, so Telegram will not be polled. Stop the program \
             that set it, and see `botcanary doctor`"
        }
        Error::Refused { code: 409, .. } => {
            "another program polls with the canary's token. Stop it, or give the canary a bot of \
             its own"
        }
        _ => return LinkEvent::Lost { reason: error.to_string() },
    };
    LinkEvent::Refused { reason: reason.to_owned() }
}

fn refusal(error: &Error) -> String {
    format!(
        "the canary's token is refused ({error}). Copy it from @BotFather into TELEGRAM_TOKEN or \
         `token_file`, check `telegram.api_url`, and start the canary again"
    )
}
