//! Sees the smaller cures through: their results, what cuts one short, and who is told.

use super::Service;
use crate::base::Instant;
use crate::bot::{Bot, Rung};
use crate::canary::Canary;
use crate::edge::{Cure, CureResult, MISSED, Verdict};

impl Service {
    pub fn offers(&self, cure: Cure) -> bool {
        self.settings.cures.contains(&cure)
    }

    /// Whether its gateway has been told to restart itself, and is not known to be done.
    pub fn is_draining(&self) -> bool {
        self.bots.iter().filter_map(Bot::attempt).any(|it| it.record.cure == Cure::Drain)
    }

    /// Orders a cure for the incident of the bot at `index`.
    pub fn begin_cure(&mut self, index: usize, rung: Rung, reason: String, canary: &mut Canary) {
        self.bots[index].begin_cure(rung, reason, None, canary);
        if rung.cure == Cure::Continue {
            let siblings = self.bots.iter_mut().enumerate().filter(|(other, _)| *other != index);
            siblings.for_each(|(_, bot)| bot.await_thaw(canary));
        }
    }

    /// The order for the bot at `index` has returned.
    pub fn cured(&mut self, index: usize, result: CureResult, canary: &mut Canary) {
        if self.rolling_back().is_some_and(|(it, _)| it == index) {
            return self.rolled_back(index, result, canary);
        }
        let (bot, grace) = (&mut self.bots[index], self.settings.policy.grace);
        match result {
            CureResult::Done | CureResult::Replaced(_) => {
                bot.await_effect(None, grace, canary.clock())
            }
            CureResult::Uncertain(why) => bot.await_effect(Some(why), grace, canary.clock()),
            CureResult::Failed(why) if bot.rescue_attempt().is_some() => {
                self.end_cure(index, Verdict::Failed, Some(&why), canary);
                self.bots[index].ask_again(canary.now());
            }
            CureResult::Failed(why) => {
                self.judge_in_channel(index, Verdict::Failed, Some(&why), canary)
            }
            CureResult::Unrecorded(why) => bot.withdraw_cure(&why, canary),
        }
    }

    /// The bot at `index` has missed again. Returns whether its cure still has time, and ends it if
    /// not. `is_held`: work keeps a drain waiting.
    pub fn cure_has_time(&mut self, index: usize, is_held: bool, canary: &mut Canary) -> bool {
        let has_time =
            self.bots[index].cure_has_time(is_held, &self.settings.policy, canary.clock());
        // No cure can show while the provider fails, so that is not held against it.
        if self.bots[index].blames_provider() && !has_time {
            self.end_cure(index, Verdict::Unverified, Some("its provider failed it"), canary);
        } else if !has_time {
            self.end_cure(index, Verdict::DidNotHelp, None, canary);
        }
        has_time
    }

    fn end_cure(&mut self, index: usize, result: Verdict, why: Option<&str>, canary: &mut Canary) {
        if self.bots[index].end_cure(result, why, canary).is_some_and(|it| it.cure == Cure::Drain) {
            self.release_siblings(index, canary.now());
        }
    }

    /// Those that missed during a drain have been waiting for its end.
    fn release_siblings(&mut self, index: usize, now: Instant) {
        for (other, bot) in self.bots.iter_mut().enumerate() {
            if other != index && bot.incident().is_some() {
                bot.await_new_miss(now);
            }
        }
    }

    pub(super) fn tend_cures(&mut self, canary: &mut Canary) {
        for index in 0..self.bots.len() {
            self.review_attempt(index, canary);
            let bot = &mut self.bots[index];
            let Some(cure) = bot.take_cured_by() else { continue };
            // Only a drain is a restart. After another cure, the text only passes on what was missed.
            let text = self.settings.policy.after_restart.as_deref();
            let passes_on = text.is_some_and(|it| it.contains(MISSED))
                && !bot.stored().ladder.missed.is_empty();
            // The restart that a rollback has needed sends it.
            if cure == Cure::Drain || passes_on && self.stored.restart.is_none() {
                let probe = bot.past().last().map(|last| last.record.id).unwrap_or_default();
                bot.say_after_restart(text, format_args!("c{probe}"), canary);
            }
            if cure == Cure::Drain {
                self.release_siblings(index, canary.now());
            }
        }
    }

    fn review_attempt(&mut self, index: usize, canary: &mut Canary) {
        let bot = &self.bots[index];
        let Some(attempt) = bot.attempt() else { return };
        let may_start_it =
            matches!(attempt.record.cure, Cure::First | Cure::Drain | Cure::Rollback);
        if self.stored.starts.latest() > Some(attempt.began) && !may_start_it {
            self.end_cure(index, Verdict::Unverified, Some("its service started anew"), canary);
        } else if attempt.in_incident && bot.incident().is_none() {
            self.end_cure(index, Verdict::Unverified, Some("it was not watched"), canary);
        } else if attempt.is_running() && !attempt.is_ours {
            let why = "the canary stopped while it ran, so it may not have finished";
            if attempt.record.cure.is_repeatable() {
                self.end_cure(index, Verdict::Unverified, Some(why), canary);
                self.bots[index].ask_again(canary.now());
            } else {
                self.cured(index, CureResult::Uncertain(why.to_owned()), canary);
            }
        }
        self.verify_in_channel(index, canary);
    }
}
