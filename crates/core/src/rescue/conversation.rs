//! The one rule for a conversation that is stuck while probes pass. Nothing here leads to a restart.

use super::Rescue;
use super::guard::Case;
use crate::base::words::count;
use crate::base::{ChannelId, span};
use crate::bot::{MOST_A_DAY, Rung};
use crate::edge::{Cure, GuardName};
use crate::inside::Sign;
use crate::page::BotTrouble;

struct Stuck {
    channel: ChannelId,
    /// The cure that fits, if the agent has shown why it is stuck and offers one.
    cure: Option<Cure>,
    /// What was seen, as a sentence.
    evidence: String,
}

impl Case<'_> {
    /// A conversation of a bot whose probes pass, if there is sound evidence that it is stuck.
    fn stuck_conversation(&self) -> Option<Stuck> {
        let (bot, service) = (self.bot, self.service);
        let answer = bot.current_answer()?;
        if bot.is_failing() || bot.attempt().is_some() || self.canary.loss(bot.settings()).is_some()
        {
            return None;
        }
        if let Some(channel) = bot.overflowed()
            && service.offers(Cure::Compact)
        {
            let evidence =
                "It answered a mention there by saying that its context is full.".to_owned();
            return Some(Stuck { channel, cure: Some(Cure::Compact), evidence });
        }
        if let Some(stuck) = self.hung_turn() {
            return Some(stuck);
        }
        // Mentions that got an error were heard, and that has a page of its own.
        if bot.stored().failed_work.is_some() {
            return None;
        }
        // Only a probe that passed after the first mention shows that the rest of the bot works.
        let mut ignored = bot.ignored_channels();
        let (channel, _) = ignored.find(|(channel, first)| {
            *first <= answer.sent_at
                && !bot.settings().passive
                && self.is_untold(*channel)
                && !self.works_in(*channel)
        })?;
        let evidence = format!(
            "It answers probes, but {} in a row there got nothing within {}.",
            count(bot.traffic().ignored_in(channel).count(), "mention"),
            span(bot.settings().timeout),
        );
        Some(Stuck { channel, cure: None, evidence })
    }

    fn hung_turn(&self) -> Option<Stuck> {
        let (bot, service, policy) = (self.bot, self.service, self.service.policy());
        if !service.offers(Cure::Abort) || !service.supervision().evidence.has_fresh_turns() {
            return None;
        }
        service.work_turns(bot).find_map(|(channel, seen)| {
            let is_given_up =
                bot.stored().ladder.treated.contains(&channel) && !self.is_untold(channel);
            let works = bot.has_spoken_in(channel, self.now - policy.quiet)
                || seen.still_for < policy.quiet
                || service.view(bot).gets_somewhere(seen);
            let evidence = match seen.turn.age {
                _ if works || is_given_up => return None,
                _ if seen.turn.is_in_full_view => {
                    format!("A turn there had got nowhere for {}.", span(seen.still_for))
                }
                age if age >= policy.max_busy => {
                    format!("A turn there had run for {}, with no sign of progress.", span(age))
                }
                _ => return None,
            };
            Some(Stuck { channel, cure: Some(Cure::Abort), evidence })
        })
    }

    /// Whether the agent may be at work for that conversation, so that its mentions only queue.
    fn works_in(&self, channel: ChannelId) -> bool {
        let view = self.service.view(self.bot);
        let mut turns = view.tasks().filter(|it| it.turn.channel.is_none_or(|it| it == channel));
        let state = self.service.agent_state(self.bot);
        turns.any(|it| view.gets_somewhere(it))
            || state.work().is_some_and(|it| it.sign != Sign::Records)
    }

    fn is_untold(&self, channel: ChannelId) -> bool {
        !self.canary.pages().covers(&self.bot.trouble(BotTrouble::Conversation(channel)))
    }
}

impl Rescue<'_> {
    /// Frees a conversation of the bot at `index` that is stuck, or pages for it.
    pub(super) fn free_conversation(&mut self, index: usize) {
        let case = self.case(index);
        let Some(Stuck { channel, cure, evidence }) = case.stuck_conversation() else { return };
        let Some(cure) = cure else {
            let page = case.service.conversation_page(case.bot, channel, &evidence);
            return self.canary.page(case.bot.trouble(BotTrouble::Conversation(channel)), page);
        };
        let ladder = &case.bot.stored().ladder;
        let obstacle =
            match (Case { cure: Some(cure), ..case }).objection(|it| it != GuardName::Fleet) {
                _ if self.canary.store_fault().is_some() => return,
                Some((GuardName::Observe, objection)) => Some(objection.wait.reason),
                Some(_) => return,
                None if ladder.treated.contains(&channel) => {
                    Some("It has given no sound reply there since the last cure.".to_owned())
                }
                None => (ladder.today(cure, case.now) >= MOST_A_DAY).then(|| {
                    format!("The canary has tried {} {MOST_A_DAY} times in a day.", cure.phrase())
                }),
            };
        let (service, canary) = self.parts();
        match obstacle {
            Some(obstacle) => {
                service.give_up(index, channel, &format!("{evidence} {obstacle}"), canary)
            }
            None => {
                let rung = Rung { cure, channel, in_incident: false };
                service.bots_mut()[index].begin_cure(rung, evidence, None, canary);
            }
        }
    }
}
