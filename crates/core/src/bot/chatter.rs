//! Two bots that keep answering each other in a probe channel.

use crate::context::Context;
use crate::pages::Trouble;
use crate::{Alert, AlertKind, BotSettings, Step};

/// This many messages in answer to other bots, beyond what probes explain, are a loop.
const LOOP: u32 = 10;
/// How many such messages one probe explains.
const PER_PROBE: u32 = 2;

/// Messages that a bot wrote after another bot's in its probe channel, less what probes explain.
#[derive(Debug, Default)]
pub(super) struct Chatter(u32);

impl Chatter {
    pub fn add(&mut self, bot: &BotSettings, cx: &mut Context) {
        self.0 = (self.0 + 1).min(2 * LOOP);
        if self.0 >= LOOP {
            let text = "It keeps answering another bot in its probe channel, and each message \
                        costs a model turn.";
            let title = format!("{} is in a loop with another bot", bot.name);
            let alert = Alert::new(AlertKind::Chatter, title, text).at_home_of(bot).needing(
                "restarts nothing, since the loop would begin again.",
                Step::Elsewhere.told("Give each bot a probe channel of its own, or let it hear no bot but the canary."),
            );
            cx.page(Trouble::Chatter(bot.name.clone()), alert.page(bot.channel));
        }
    }

    pub fn probed(&mut self, bot: &BotSettings, cx: &mut Context) {
        self.0 = self.0.saturating_sub(PER_PROBE);
        if self.0 == 0 {
            cx.settle(&Trouble::Chatter(bot.name.clone()));
        }
    }
}
