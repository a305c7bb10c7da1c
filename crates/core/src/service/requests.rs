//! Follows the bots' requests to their models from look to look.

use super::Service;
use crate::base::{HOUR, Instant};
use crate::canary::Canary;
use crate::edge::Request;

impl Service {
    /// Notes what the latest look shows of requests that hang, and of real work that fails.
    pub(super) fn note_requests(&mut self, now: Instant) {
        for index in 0..self.bots.len() {
            self.note_hung_requests(index);
            self.note_failed_work(index, now);
        }
    }

    fn note_hung_requests(&mut self, index: usize) {
        let bot = &self.bots[index];
        let Some(beside) = bot.last_miss().map(|miss| miss.sent_at) else { return };
        let answered = bot.answer().map(|answer| answer.sent_at);
        let hung = self.view(bot).hung_requests().filter(|(_, began)| Some(*began) > answered);
        let mut hung: Vec<_> = hung.map(|(provider, began)| (provider.clone(), began)).collect();
        hung.sort_by_key(|(_, began)| *began);
        for (provider, began) in hung {
            self.bots[index].note_hung_request(&provider, began, beside);
        }
    }

    /// A probe tells whether a new failure is the whole bot's, or only its work's.
    fn note_failed_work(&mut self, index: usize, now: Instant) {
        let (bot, worked) = (&self.bots[index], self.last_worked(index));
        let view = self.view(bot);
        let since = worked.max(bot.recovered_at()).max(Some(now - HOUR));
        let failed = view.requests().filter(|(it, at)| view.is_work(it) && Some(*at) > since);
        let mut failed: Vec<_> = failed.map(|(request, at)| (request.clone(), at)).collect();
        failed.sort_by_key(|(_, at)| *at);
        let bot = &mut self.bots[index];
        let has_ended = |it: &Request| it.failure.as_ref().is_some_and(|it| !it.is_retried);
        let conversations = failed.iter().filter(|(it, _)| has_ended(it)).count();
        for (request, at) in failed {
            if let Some(failure) = request.failure.as_ref().filter(|it| !it.is_retried)
                && bot.note_failed_request((&request.provider, failure), request.channel, at)
                && bot.is_proven()
                && !bot.is_failing()
                && bot.open().is_none()
            {
                bot.recheck(now);
            }
        }
        bot.note_failed_conversations(conversations);
    }

    /// When a person's turn last worked. Records know better than a reply, which may be an error in
    /// unknown words.
    fn last_worked(&self, index: usize) -> Option<Instant> {
        let (bot, view) = (&self.bots[index], self.view(&self.bots[index]));
        let mut work = view.requests().filter(|(it, _)| view.is_work(it)).peekable();
        if work.peek().is_none() {
            return bot.last_sound_reply();
        }
        work.filter(|(it, _)| it.failure.is_none()).map(|(_, at)| at).max()
    }

    /// Forgets failed work once a turn has worked, and tells people of the mentions that were lost.
    pub(super) fn follow_work(&mut self, canary: &mut Canary) {
        for index in 0..self.bots.len() {
            let failed = self.bots[index].stored().failed_work.as_ref().map(|it| it.last);
            if failed.is_some() && self.last_worked(index) > failed {
                self.bots[index].forget_failed_work();
            }
            if self.bots[index].has_lost_mentions() {
                let at_work = self.agent_state(&self.bots[index]).work().is_some();
                self.bots[index].tell_of_lost_mentions(at_work, canary);
            }
        }
    }
}
