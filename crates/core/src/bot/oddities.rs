//! Troubles that no incident shows: probes that are void, answers that lag, a loop with another bot,
//! dropped messages, and a text that the agent's guard turns away.

use super::Bot;
use crate::base::words::count;
use crate::base::{DAY, Instant, backoff};
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Purpose, Step};
use crate::page::{BotTrouble, Page, Topic};

/// After this many late answers in a row a bot lags, and after one more it is known to be behind.
const LAGS: u32 = 2;
/// This many messages in answer to other bots are a loop, beyond those that probes explain.
const LOOP: u32 = 10;
const CHATTER_PER_PROBE: u32 = 2;
/// A bot is unreliable when it has dropped this many of its latest probes.
const UNRELIABLE: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Oddities {
    /// The void probes since the last answer or confirmation. Misses between them do not reset the
    /// count: they confirm nothing while voids and cuts keep breaking their row.
    voids: u32,
    first_void: Instant,
    /// The late answers in a row that came only once the next probe was out.
    pub late_answers: u32,
    /// The messages that it wrote after another bot's in its probe channel.
    chatter: u32,
}

impl Bot {
    /// Whether its last `failures` probes were all void.
    pub fn is_out_of_sight(&self) -> bool {
        self.oddities.voids >= self.settings.failures
    }

    /// Nobody says when the cause of a void has ended, so it is tried again soon, then less often.
    pub(super) fn note_void(&mut self, reason: &str, canary: &mut Canary) {
        let (now, bot, gap) = (canary.now(), &self.settings, self.usual_gap());
        if self.oddities.voids == 0 {
            self.oddities.first_void = self.past.last().map_or(now, |past| past.sent_at);
        }
        self.oddities.voids = self.oddities.voids.saturating_add(1);
        if self.is_out_of_sight() && (bot.passive || now.since(self.oddities.first_void) >= gap) {
            let probes = count(self.oddities.voids as usize, "probe");
            let text = format!("{probes} could not be judged. The last time, {reason}.");
            let title = format!("The canary cannot tell how {} is", bot.name);
            let alert = Alert::new(AlertKind::Voids, title, text).at_home_of(bot).needing(
                "goes on trying, and does not restart it meanwhile.",
                Step::Check.told("Mend that, then check it. `botcanary doctor` names the cure."),
            );
            let page = Page::new(alert, Topic::Named(reason.to_owned()));
            canary.page(self.trouble(BotTrouble::Voids), page);
        }
        let wait = backoff(bot.retry, self.oddities.voids.saturating_sub(bot.failures), gap);
        if wait < gap && !bot.passive && !self.is_confirmed() {
            self.plan.add(now + wait, Purpose::Retry);
        }
    }

    pub(super) fn forget_voids(&mut self, canary: &mut Canary) {
        self.oddities.voids = 0;
        canary.end_trouble(&self.trouble(BotTrouble::Voids));
    }

    /// Whether a first miss is more likely one more late answer than a failure. Each retry would
    /// fetch the answer before and miss in its turn, without end, so such a bot gets none.
    pub(super) fn lags(&self) -> bool {
        self.oddities.late_answers >= LAGS
    }

    pub(super) fn note_answer_in_time(&mut self, canary: &mut Canary) {
        self.oddities.late_answers = 0;
        canary.end_trouble(&self.trouble(BotTrouble::Behind));
    }

    pub(super) fn note_late_answer(&mut self, canary: &mut Canary) {
        let (trouble, late) = (self.trouble(BotTrouble::Behind), &mut self.oddities.late_answers);
        // If the next probe is not out yet, the bot is only slow.
        if self.open.is_none() || self.settings.passive {
            *late = LAGS.min(*late);
            return canary.end_trouble(&trouble);
        }
        *late = late.saturating_add(1);
        if *late > LAGS {
            let text = "It answers each probe only when the next one comes, and may keep people \
                        waiting in the same way.";
            let title = format!("{} is one message behind", self.name());
            let alert =
                Alert::new(AlertKind::Behind, title, text).at_home_of(&self.settings).needing(
                    "does not restart it, since it does answer.",
                    Step::Restart.told("Restart it when it is idle. That usually mends this."),
                );
            canary.page(trouble, Page::new(alert, Topic::Any));
        }
    }

    pub(super) fn note_chatter(&mut self, canary: &mut Canary) {
        self.oddities.chatter = (self.oddities.chatter + 1).min(2 * LOOP);
        if self.oddities.chatter >= LOOP {
            let text = "It keeps answering another bot in its probe channel, and each message \
                        costs a model turn.";
            let title = format!("{} is in a loop with another bot", self.name());
            let advice =
                "Give each bot a probe channel of its own, or let it hear no bot but the canary.";
            let alert =
                Alert::new(AlertKind::Chatter, title, text).at_home_of(&self.settings).needing(
                    "restarts nothing, since the loop would begin again.",
                    Step::Elsewhere.told(advice),
                );
            let page = Page::new(alert, Topic::Channel(self.settings.channel));
            canary.page(self.trouble(BotTrouble::Chatter), page);
        }
    }

    pub(super) fn note_probe_for_chatter(&mut self, canary: &mut Canary) {
        self.oddities.chatter = self.oddities.chatter.saturating_sub(CHATTER_PER_PROBE);
        if self.oddities.chatter == 0 {
            canary.end_trouble(&self.trouble(BotTrouble::Chatter));
        }
    }

    pub(super) fn tell_if_unreliable(&self, canary: &mut Canary) {
        let dropped = self.past.dropped().count();
        if dropped >= UNRELIABLE {
            let text = format!(
                "It missed {dropped} of its last {}, but never {} in a row, so it is not restarted. \
                 Its log may say why it drops messages.",
                count(self.past.len(), "probe"),
                self.settings.failures,
            );
            let alert =
                Alert::new(AlertKind::Unreliable, format!("{} is unreliable", self.name()), text);
            let links = self.past.dropped().filter_map(|past| past.record.posted).collect();
            self.tell_once_a_day(BotTrouble::Unreliable, Alert { links, ..alert }, canary);
        }
    }

    /// A bot whose guard keeps probes from it can answer none, so it is no longer proven. A refused
    /// `after_restart` shows in no probe, and the notice is all that tells of it.
    pub(super) fn was_refused(&mut self, canary: &mut Canary) {
        if self.open.is_some() {
            self.stored.proven = None;
            self.stored.refuses_probes = true;
        }
        let title = format!("{} turned a text of the canary away", self.name());
        let text = "Its guard admits other texts than its file sends, and `botcanary doctor` gives \
            the command that mends that. If the canary did not send that text, reset its token.";
        let alert = Alert::new(AlertKind::Refused, title, text).at_home_of(&self.settings);
        self.tell_once_a_day(BotTrouble::Refused, alert, canary);
    }

    fn tell_once_a_day(&self, trouble: BotTrouble, alert: Alert, canary: &mut Canary) {
        canary.page(self.trouble(trouble), Page { lasts: Some(DAY), ..self.own_page(alert) });
    }
}
