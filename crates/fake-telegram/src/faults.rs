//! What can be made to go wrong.

use std::collections::BTreeSet;

use crate::methods::Call;
use crate::{FakeTelegram, Refusal};

#[derive(Default)]
pub struct Faults {
    pub outage: bool,
    pub half_dead: BTreeSet<i64>,
    /// One for each call that is to fail, with its method.
    planned: Vec<(String, Refusal)>,
}

impl Faults {
    pub fn strike(&mut self, call: &Call) -> Result<(), Refusal> {
        if self.outage {
            return Err(Refusal::new(502, "Bad Gateway"));
        }
        match self.planned.iter().position(|(method, _)| *method == call.method) {
            Some(index) => Err(self.planned.remove(index).1),
            None => Ok(()),
        }
    }
}

impl FakeTelegram {
    /// In an outage each call gets 502, and scripted bots hear nothing.
    pub fn set_outage(&self, on: bool) {
        self.world.write(|world| world.faults.outage = on);
    }

    /// The polls of this token hang, even past their timeout, while its other calls work. Its
    /// updates wait.
    pub fn set_half_dead(&self, bot: i64, on: bool) {
        self.world.write(|world| {
            let bots = &mut world.faults.half_dead;
            if on { bots.insert(bot) } else { bots.remove(&bot) }
        });
    }

    /// Refuses the next `times` calls of `method`, whoever makes them.
    pub fn fail_next(&self, method: &str, times: usize, refusal: Refusal) {
        let planned = std::iter::repeat_n((method.to_owned(), refusal), times);
        self.world.write(|world| world.faults.planned.extend(planned));
    }

    /// Forgets the updates that wait for this bot, as Telegram does after a day. The next id has
    /// nothing to do with the last, as after a quiet week.
    pub fn lose_updates(&self, bot: i64) {
        self.world.write(|world| {
            let account = world.bot(bot);
            account.updates.clear();
            account.last_update += 54_321;
        });
    }

    /// Makes every message in `chat` older by so many seconds.
    pub fn age(&self, chat: i64, seconds: u64) {
        self.world.write(|world| {
            let messages = world.chat(self.key(chat)).messages.values_mut();
            messages.for_each(|message| message.date = message.date.saturating_sub(seconds));
        });
    }
}
