//! An order may wait for its turn, and what it was given for may be over by then.

use crate::{Core, CureOrder, Time};

impl Core {
    /// Why `order` should no longer be carried out, if it should not.
    pub fn withdrawal(&self, order: &CureOrder, now: Time) -> Option<&'static str> {
        let ordered = self.fleet.bots().find_map(|(_, bot)| {
            let attempt = bot.attempt().filter(|attempt| attempt.is_running())?;
            let is_it = bot.settings.user == order.bot
                && (attempt.record.cure, attempt.record.channel) == (order.cure, order.channel);
            is_it.then_some((bot, attempt))
        });
        let Some((bot, attempt)) = ordered else {
            return Some("it was no longer needed when its turn came");
        };
        let is_paused = bot.pause(now).is_some() && attempt.request.is_none();
        is_paused.then_some("the bot was paused before its turn came")
    }
}
