//! What follows from a look inside: a probe at once, a failure confirmed sooner, or a hold.

use std::mem::discriminant;

use super::Service;
use crate::base::{BotName, Instant};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Life, ProcessState, Purpose};
use crate::inside::{AgentState, SeenTurn, View, Work};

impl Service {
    pub fn view<'a>(&'a self, bot: &'a Bot) -> View<'a> {
        let (evidence, policy) = (&self.supervision.evidence, self.policy());
        let grace_ends = self.stored.starts.latest().map(|start| start + policy.grace);
        let settled_at = grace_ends.into_iter().chain(self.supervision.first_answer).min();
        View { evidence, bot, quiet: policy.quiet, settled_at }
    }

    /// What the agent behind `bot` is doing. A service that is meant to be down has no insides.
    pub fn agent_state(&self, bot: &Bot) -> AgentState {
        let view = self.view(bot);
        match self.supervision.state() {
            None | Some(ProcessState::Running) => view.agent_state(),
            Some(ProcessState::Crashed) if bot.current_answer().is_none() => {
                let has_lived = view.has_lived_since(self.supervision.state_since);
                if has_lived { view.agent_state() } else { AgentState::Dead(Life::Gone) }
            }
            Some(_) => AgentState::Unknown,
        }
    }

    pub(super) fn agent_states(&self) -> Vec<AgentState> {
        self.bots.iter().map(|bot| self.agent_state(bot)).collect()
    }

    /// A bot that is at work, and the work.
    pub fn work(&self) -> Option<(&Bot, Work)> {
        self.bots.iter().find_map(|bot| Some((bot, self.agent_state(bot).work()?.clone())))
    }

    /// The turns of those agents of its gateway that the canary does not watch.
    pub(super) fn strangers_turns(&self) -> impl Iterator<Item = &SeenTurn> {
        let is_stranger = |user| self.bots.iter().all(|bot| bot.settings().user != user);
        self.supervision.evidence.turns().filter(move |it| it.turn.bot.is_some_and(is_stranger))
    }

    pub fn a_stranger_works(&self) -> bool {
        let view = self.bots.first().map(|bot| self.view(bot));
        view.is_some_and(|view| self.strangers_turns().any(|it| view.gets_somewhere(it)))
    }

    /// When work stops being an excuse, unless it has.
    pub fn busy_until(&self, now: Instant) -> Option<Instant> {
        Some(self.stored.busy_since.unwrap_or(now) + self.policy().max_busy).filter(|it| now < *it)
    }

    /// While a probe would land in the middle of the work of `bot`: when it goes out all the same.
    pub fn spared_until(&self, bot: &Bot, now: Instant) -> Option<Instant> {
        if self.agent_state(bot).work()?.takes_it_all { self.busy_until(now) } else { None }
    }

    /// The other bots that have shown life since `bot` first missed, and those that miss too.
    pub fn siblings(&self, bot: &Bot, now: Instant) -> (Vec<BotName>, Vec<BotName>) {
        let since = bot.failing_since().unwrap_or(now);
        let (mut well, mut failing) = (Vec::new(), Vec::new());
        for other in self.proven().filter(|other| other.id() != bot.id()) {
            // One that its provider fails does hear, and does send its requests.
            if self.shows_life(other, since) || other.blames_provider() {
                well.push(other.name().clone());
            } else if other.is_failing() {
                failing.push(other.name().clone());
            }
        }
        (well, failing)
    }

    pub(super) fn shows_life(&self, bot: &Bot, since: Instant) -> bool {
        let lived = bot.answer().map(|answer| answer.at).max(bot.traffic().last_calm());
        self.agent_state(bot).work().is_some() || !bot.is_failing() && lived >= Some(since)
    }

    /// Notes what goes on beside each new answer, once a look has shown that.
    pub(super) fn note_habits(&mut self) {
        for index in 0..self.bots.len() {
            let Some(answer) = self.bots[index].answer_to_learn_from() else { continue };
            if !self.has_process() || self.supervision.is_known_since(answer.sent_at) {
                let children = self.view(&self.bots[index]).children_to_note();
                self.bots[index].note_habits(answer, children, self.settings.policy.quiet);
            }
        }
    }

    /// Looking costs no model turn, so a change for the worse is worth a probe. So is the end of
    /// what held a restart back, since decisions need a new miss.
    pub(super) fn probe_after_change(&mut self, before: &[AgentState], now: Instant) {
        let after = self.agent_states();
        let holds = |it: &AgentState| {
            matches!(it, AgentState::Working(_) | AgentState::Waiting | AgentState::Failing(_))
        };
        let is_freed = before.iter().any(holds) && !after.iter().any(holds);
        for ((bot, before), after) in self.bots.iter_mut().zip(before).zip(&after) {
            let has_changed = discriminant(before) != discriminant(after);
            let is_worse =
                has_changed && after.bodes_ill() && bot.misses().is_empty() && bot.is_proven();
            if is_worse && after.is_dead() {
                bot.plan_probe(now, Purpose::Recheck);
            } else if is_worse || bot.is_confirmed() && (is_freed || has_changed && holds(before)) {
                bot.recheck(now);
            }
        }
        // Time spent waiting for a person or a quota is not work, and uses up none of `max_busy`.
        let works = after.iter().any(|it| it.work().is_some());
        if !works && (after.iter().any(holds) || !self.is_failing()) {
            self.stored.busy_since = None;
        }
    }

    /// Looks inside after each miss, in case that confirms the failure.
    pub(super) fn confirm_by_looking(&mut self, canary: &mut Canary) {
        for index in 0..self.bots.len() {
            let Some(missed_at) = self.bots[index].fresh_miss(canary.now()) else { continue };
            if !self.inspected_since(missed_at, canary) {
                continue;
            }
            let (bot, state) = (&self.bots[index], self.agent_state(&self.bots[index]));
            // An agent may well leave a person's mention unanswered, and be idle after it.
            let counts = !bot.settings().passive || state.is_dead();
            // Only a recorded error explains a reply. Any agent is idle after one.
            let counts = counts && (bot.misses().are_mute() || state.error().is_some());
            if counts && bot.misses().length() >= state.misses_needed(bot.settings().failures) {
                self.bots[index].corroborate(canary);
            }
        }
    }
}
