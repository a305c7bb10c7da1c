//! A bot whose answers come only once the next probe is out.
//!
//! Each retry would fetch the answer before and miss in its turn, without end. So it gets none.

use super::Bot;
use crate::context::Context;
use crate::pages::Trouble;
use crate::{Alert, AlertKind};

/// After this many such answers in a row it lags, and after one more it is known to be behind.
const LAGS: u32 = 2;

impl Bot {
    /// Whether its first miss is more likely one more late answer than a failure.
    pub(super) fn lags(&self) -> bool {
        self.overtaken >= LAGS
    }

    pub(super) fn answered_in_time(&mut self, cx: &mut Context) {
        self.overtaken = 0;
        cx.pages.settle(&Trouble::Behind(self.name().clone()));
    }

    pub(super) fn answered_after_timeout(&mut self, cx: &mut Context) {
        if self.open.is_none() || self.settings.passive {
            // Nothing prompted it, so the bot is only slow.
            self.overtaken = self.overtaken.min(LAGS);
            return cx.pages.settle(&Trouble::Behind(self.name().clone()));
        }
        self.overtaken = self.overtaken.saturating_add(1);
        if self.overtaken > LAGS {
            let text = "It answers each probe only when the next one comes, and may keep people \
                        waiting in the same way. It does answer, so it is not restarted. A restart \
                        or a new conversation usually mends this.";
            let title = format!("{} is one message behind", self.name());
            let mut alert = Alert::new(AlertKind::Behind, title, text).about([self.name()]);
            alert.channel = Some(self.settings.channel);
            cx.page(Trouble::Behind(self.name().clone()), alert.page(""));
        }
    }
}
