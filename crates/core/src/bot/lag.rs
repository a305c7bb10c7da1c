//! A bot whose answers come only once the next probe is out.
//!
//! Each retry would fetch the answer before and miss in its turn, without end. So it gets none.

use crate::context::Context;
use crate::pages::Trouble;
use crate::{Alert, AlertKind, BotSettings, Step};

/// After this many such answers in a row it lags, and after one more it is known to be behind.
const LAGS: u32 = 2;

/// Late answers in a row that came only once the next probe was out.
#[derive(Debug, Default)]
pub(super) struct Lag(u32);

impl Lag {
    /// Whether a first miss is more likely one more late answer than a failure.
    pub fn explains_a_miss(&self) -> bool {
        self.0 >= LAGS
    }

    pub fn answered_in_time(&mut self, bot: &BotSettings, cx: &mut Context) {
        self.0 = 0;
        cx.settle(&Trouble::Behind(bot.name.clone()));
    }

    /// `prompted`: the next probe was out by then. If not, the bot is only slow.
    pub fn answered_late(&mut self, bot: &BotSettings, prompted: bool, cx: &mut Context) {
        let trouble = Trouble::Behind(bot.name.clone());
        if !prompted || bot.passive {
            self.0 = self.0.min(LAGS);
            return cx.settle(&trouble);
        }
        self.0 = self.0.saturating_add(1);
        if self.0 > LAGS {
            let text = "It answers each probe only when the next one comes, and may keep people \
                        waiting in the same way.";
            let title = format!("{} is one message behind", bot.name);
            let alert = Alert::new(AlertKind::Behind, title, text).at_home_of(bot).needing(
                "does not restart it, since it does answer.",
                Step::Restart.told("Restart it when it is idle. That usually mends this."),
            );
            cx.page(trouble, alert.page(""));
        }
    }
}
