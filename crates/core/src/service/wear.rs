//! How worn a service is, against the limits in its file and the one that it has taught.

use super::Service;
use super::ageing::Wear;
use crate::base::{Instant, span};
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Trigger};

impl Service {
    /// Its age at `time`, and its memory and context as last seen.
    fn wear(&self, time: Instant) -> Wear {
        Wear {
            age: time.since(self.stored.starts.up_since().unwrap_or(time)),
            memory: self.supervision.memory(),
            context: self.supervision.evidence.context(),
        }
    }

    /// If it is due for a recycle: for what, and the sentence that says so.
    pub fn worn(&self, now: Instant) -> Option<(Trigger, String)> {
        self.past_its_limit(now).or_else(|| self.stored.ageing.worn(&self.wear(now), self.policy()))
    }

    /// The same, by the limits in its file alone.
    pub(super) fn past_its_limit(&self, now: Instant) -> Option<(Trigger, String)> {
        let (policy, Wear { age, memory, .. }) = (self.policy(), self.wear(now));
        if let Some((memory, limit)) = memory.zip(policy.max_memory).filter(|(it, max)| it > max) {
            let text = format!("It uses {memory}, past its limit of {limit}.");
            return Some((Trigger::Memory, text));
        }
        let limit = policy.max_uptime.filter(|limit| age >= *limit)?;
        let text = format!("It has run for {}, past its limit of {}.", span(age), span(limit));
        Some((Trigger::Uptime, text))
    }

    /// All its bots are well, and the last answered at `at`. Only that shows it to have lived so far.
    pub(super) fn note_life(&mut self, at: Instant, now: Instant) {
        if now.since(at) <= self.inspect_every() * 2 {
            let wear = self.wear(at);
            self.stored.ageing.lives(wear);
        }
    }

    /// It is about to be restarted, for the bot at `index`. A zombie's life ended at its first miss.
    pub(super) fn note_ending(&mut self, index: usize, trigger: Trigger, now: Instant) {
        let end = if trigger.is_failure() { self.bots[index].failing_since() } else { None };
        let (wear, gap) = (self.wear(end.unwrap_or(now)), self.gap());
        self.stored.ageing.ends(trigger, wear, gap);
    }

    /// A restart has helped.
    pub(super) fn note_rescue(&mut self, canary: &mut Canary) {
        let gap = self.gap();
        if self.stored.ageing.rescued(gap)
            && let Some(lesson) = self.stored.ageing.describe(self.policy())
        {
            let title = format!("{} turns zombie as it ages", self.label());
            let text = format!(
                "{lesson} Like any restart, that ends a conversation which it does not resume. Set \
                 max_uptime or max_memory to choose the limit yourself, or learn = false to have none."
            );
            canary.notice(Alert::new(AlertKind::Learned, title, text).about(self.bot_names()));
        }
    }
}
