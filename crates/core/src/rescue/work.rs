//! Tells people of real work that fails or hangs while probes pass. Nothing here leads to a restart.

use super::Rescue;
use super::guard::Case;
use crate::bot::RightAnswer;
use crate::diagnosis::{Ailment, Remedy};
use crate::edge::{Alert, AlertKind, Cure, Step};
use crate::page::BotTrouble;

impl Rescue<'_> {
    pub(super) fn tell_of_work(&mut self, index: usize) {
        self.tell_of_failed_work(index);
        self.tell_of_hung_work(index);
    }

    fn tell_of_failed_work(&mut self, index: usize) {
        let case = self.case(index);
        let trouble = case.bot.trouble(BotTrouble::FailedWork);
        let Some(work) = &case.bot.stored().failed_work else {
            return self.canary.end_trouble(&trouble);
        };
        if work.is_told || !case.probes_pass() {
            return;
        }
        let Some(ailment) = case.examination().failed_work().filter(|it| it.is_lasting) else {
            return;
        };
        // Its replies may come before a look has read their cause.
        let (last, (service, canary)) = (work.last, self.parts());
        if !service.inspected_since(last, canary) {
            return;
        }
        let case = self.case(index);
        let Remedy { because, advice } = ailment.diagnosis.remedy_for_work();
        let title =
            format!("{} fails its real work: {}", case.bot.name(), ailment.diagnosis.headline);
        let doing = format!("restarts nothing for this: {because}.");
        let page = case.bot.own_page(case.alert(title, &ailment).needing(doing, advice));
        self.canary.page(trouble, page);
        self.parts().0.bots_mut()[index].mark_failed_work_told();
    }

    /// A turn that the agent lets us abort is left to that cure. Any other gets a notice, and then a page.
    fn tell_of_hung_work(&mut self, index: usize) {
        let case = self.case(index);
        let trouble = case.bot.trouble(BotTrouble::HungWork);
        let has_turns = case.service.work_turns(case.bot).next().is_some();
        let Some(ailment) = has_turns.then(|| case.examination().hung_work()).flatten() else {
            return self.canary.end_trouble(&trouble);
        };
        if !case.probes_pass() || case.service.offers(Cure::Abort) {
            return;
        }
        // Only a prompt answer beside that turn shows that the rest of the bot is well.
        let timeout = case.bot.settings().timeout;
        let is_beside = |it: RightAnswer| it.sent_at > ailment.since && it.latency <= timeout;
        if !case.bot.current_answer().is_some_and(is_beside) {
            let (now, is_free) =
                (case.now, case.bot.open().is_none() && case.bot.plan().extra().is_none());
            if is_free {
                self.parts().0.bots_mut()[index].recheck(now);
            }
            return;
        }
        let title =
            format!("{} answers probes, but {}", case.bot.name(), ailment.diagnosis.headline);
        let mut alert = case.alert(title, &ailment);
        if ailment.is_lasting {
            let advice = Step::Elsewhere.told("Write to it there again, or stop that turn.");
            alert = alert.needing("restarts nothing, since its other conversations work.", advice);
        }
        let page = case.bot.own_page(alert);
        self.canary.page(trouble, page);
    }
}

impl Case<'_> {
    fn probes_pass(&self) -> bool {
        let bot = self.bot;
        bot.current_answer().is_some() && !bot.is_failing() && bot.pause(self.clock).is_none()
    }

    fn alert(&self, title: String, Ailment { diagnosis, channel, .. }: &Ailment) -> Alert {
        let text = format!("{} Its probes pass.", diagnosis.evidence);
        let alert = match channel {
            Some(channel) => self.bot.alert_in(*channel, AlertKind::Work, title, &text),
            None => Alert::new(AlertKind::Work, title, text),
        };
        alert.quoting(diagnosis.quote.as_deref())
    }
}
