//! A bot whose answers come only once the next probe is out.
//!
//! Each retry would fetch the answer before and miss in its turn, without end. So it gets none.

use crate::context::Context;
use crate::pages::Trouble;
use crate::{Alert, AlertKind, BotSettings};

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
        cx.pages.settle(&Trouble::Behind(bot.name.clone()));
    }

    /// `prompted`: the next probe was out by then. If not, the bot is only slow.
    pub fn answered_late(&mut self, bot: &BotSettings, prompted: bool, cx: &mut Context) {
        let trouble = Trouble::Behind(bot.name.clone());
        if !prompted || bot.passive {
            self.0 = self.0.min(LAGS);
            return cx.pages.settle(&trouble);
        }
        self.0 = self.0.saturating_add(1);
        if self.0 > LAGS {
            let text = "It answers each probe only when the next one comes, and may keep people \
                        waiting in the same way. It does answer, so it is not restarted. A restart \
                        or a new conversation usually mends this.";
            let title = format!("{} is one message behind", bot.name);
            cx.page(trouble, Alert::new(AlertKind::Behind, title, text).at_home_of(bot).page(""));
        }
    }
}
