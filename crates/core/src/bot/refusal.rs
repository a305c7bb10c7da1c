//! The guard in an agent has turned one of the canary's texts away.

use super::Bot;
use crate::context::Context;
use crate::{Alert, AlertKind, DAY};

impl Bot {
    /// A bot whose guard keeps probes from it can answer none, so it is no longer proven. A refused
    /// `after_restart` shows in no probe, and the notice is all that tells of it.
    pub(super) fn was_refused(&mut self, cx: &mut Context) {
        if self.open.is_some() {
            self.memory.proven = None;
        }
        if self.memory.told_of_refusal.is_some_and(|at| cx.now.since(at) < DAY) {
            return;
        }
        self.memory.told_of_refusal = Some(cx.now);
        let title = format!("{} turned a text of the canary away", self.name());
        let text = "Its guard admits other texts than its file sends, and `botcanary doctor` gives \
            the command that mends that. If the canary did not send that text, reset its token.";
        cx.alert(Alert::new(AlertKind::Refused, title, text).at_home_of(&self.settings));
    }
}
