//! `getUpdates`: long polling, for one poller at a time.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::methods::Call;
use crate::world::{Shared, World};
use crate::{FakeTelegram, Refusal};

const LONGEST_POLL: u64 = 50;
const MOST_UPDATES: u64 = 100;

/// Counts a poll as waiting, until it is answered or its client hangs up.
struct Waiting<'a>(&'a Shared, i64);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.write(|world| world.bot(self.1).waiting_polls -= 1);
    }
}

pub async fn poll(world: &Shared, call: &Call) -> Result<Value, Refusal> {
    let Call { bot, params, .. } = call;
    let wait = params["timeout"].as_u64().unwrap_or(0).min(LONGEST_POLL);
    let deadline = Instant::now() + Duration::from_secs(wait);
    let limit = params["limit"].as_u64().unwrap_or(MOST_UPDATES).clamp(1, MOST_UPDATES) as usize;
    let mut changes = world.changes();
    let turn = world.write(|world| world.begin_poll(call))?;
    let _waiting = Waiting(world, *bot);
    loop {
        let is_over = Instant::now() >= deadline;
        let answer = world.read(|world| {
            let account = &world.bots[bot];
            if world.faults.outage {
                Some(Err(Refusal::new(502, "Bad Gateway")))
            } else if world.faults.half_dead.contains(bot) {
                None
            } else if !account.webhook.is_empty() {
                Some(Err(Refusal::conflict("terminated by setWebhook request")))
            } else if account.polls != turn {
                Some(Err(Refusal::conflict(
                    "terminated by other getUpdates request; make sure that only one bot instance is running",
                )))
            } else {
                let updates = account.updates.iter().take(limit).cloned();
                (is_over || !account.updates.is_empty()).then(|| Ok(updates.collect()))
            }
        });
        match answer {
            Some(answer) => return answer,
            None if is_over => drop(changes.changed().await),
            None => drop(timeout_at(deadline, changes.changed()).await),
        }
    }
}

impl World {
    /// Forgets the updates that the offset confirms, and gives the number of this poll.
    fn begin_poll(&mut self, Call { bot, params, .. }: &Call) -> Result<u64, Refusal> {
        let account = self.bot(*bot);
        if !account.webhook.is_empty() {
            return Err(Refusal::conflict(
                "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
            ));
        }
        if let Some(kinds) = params["allowed_updates"].as_array() {
            account.allowed_updates =
                kinds.iter().filter_map(Value::as_str).map(String::from).collect();
        }
        let offset = params["offset"].as_i64().unwrap_or(0);
        let first = if offset < 0 { account.last_update + 1 + offset } else { offset };
        account.updates.retain(|update| update["update_id"].as_i64() >= Some(first));
        account.polls += 1;
        account.waiting_polls += 1;
        Ok(account.polls)
    }
}

impl FakeTelegram {
    /// Whether a poll with this bot's token is waiting now.
    pub fn is_polling(&self, bot: i64) -> bool {
        self.world.read(|world| world.bots[&bot].waiting_polls > 0)
    }

    /// How many polls have begun with this bot's token.
    pub fn polls(&self, bot: i64) -> u64 {
        self.world.read(|world| world.bots[&bot].polls)
    }

    /// The updates that this bot has not confirmed.
    pub fn updates(&self, bot: i64) -> Vec<Value> {
        self.world.read(|world| world.bots[&bot].updates.iter().cloned().collect())
    }
}
