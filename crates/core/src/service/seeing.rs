//! What follows from a look inside: a probe at once, a failure confirmed sooner, or a hold.

use std::mem::discriminant;
use std::time::Duration;

use super::Service;
use crate::bot::Bot;
use crate::context::Context;
use crate::evidence::{SeenChild, SeenTurn};
use crate::insight::{Insight, View, Work};
use crate::{AgentStatus, ErrorClass, Life, ProcessState, Purpose, Time};

impl Service {
    pub fn view<'a>(&'a self, bot: &'a Bot) -> View<'a> {
        let (evidence, policy) = (&self.supervision.evidence, self.policy());
        let grace_ends = self.memory.starts.latest().map(|start| start + policy.grace);
        let settled_at = grace_ends.into_iter().chain(self.supervision.first_answer).min();
        View { evidence, bot, quiet: policy.quiet, settled_at }
    }

    /// What the agent behind `bot` is doing. A service that is meant to be down has no insides.
    pub fn insight(&self, bot: &Bot) -> Insight {
        match self.supervision.state() {
            None | Some(ProcessState::Running) => self.view(bot).insight(),
            Some(ProcessState::Crashed) if bot.current_answer().is_none() => {
                let view = self.view(bot);
                let has_lived = view.has_lived_since(self.supervision.state_since);
                if has_lived { view.insight() } else { Insight::Dead(Life::Gone) }
            }
            Some(_) => Insight::Unknown,
        }
    }

    pub fn agent_status(&self, bot: &Bot) -> Option<AgentStatus> {
        let (insight, context) = (self.insight(bot), self.supervision.evidence.context());
        let summary = (insight != Insight::Unknown).then(|| insight.to_string());
        (summary.is_some() || context.is_some()).then(|| AgentStatus {
            doing: insight.doing(),
            summary,
            class: insight.class(),
            tool: insight.tool().map(str::to_owned),
            context,
        })
    }

    /// A bot that is at work, and the work.
    pub fn work(&self) -> Option<(&Bot, Work)> {
        self.bots.iter().find_map(|bot| Some((bot, self.insight(bot).work()?.clone())))
    }

    /// The turns of those agents of its gateway that the canary does not watch.
    fn strangers_turns(&self) -> impl Iterator<Item = SeenTurn<'_>> {
        let is_stranger = |user| self.bots.iter().all(|bot| bot.settings.user != user);
        self.supervision.evidence.turns().filter(move |it| it.turn.bot.is_some_and(is_stranger))
    }

    pub fn a_stranger_works(&self) -> bool {
        let view = self.bots.first().map(|bot| self.view(bot));
        view.is_some_and(|view| self.strangers_turns().any(|it| view.gets_somewhere(&it)))
    }

    /// When work stops being an excuse, unless it has.
    pub fn busy_until(&self, now: Time) -> Option<Time> {
        Some(self.memory.busy_since.unwrap_or(now) + self.policy().max_busy).filter(|it| now < *it)
    }

    /// While a probe would land in the middle of the work of `bot`: when it goes out all the same.
    pub fn spared_until(&self, bot: &Bot, now: Time) -> Option<Time> {
        self.busy_until(now).filter(|_| self.insight(bot).work().is_some_and(|it| it.takes_it_all))
    }

    /// Work that explains no miss, but that a recycle can wait for. A limit in the file waits only
    /// for `max_busy`, which it would spend in vain on a process that is a helper after all.
    pub(super) fn may_be_at_work(&self, is_set: bool, now: Time) -> Option<&'static str> {
        let views = || self.bots.iter().map(|bot| self.view(bot));
        let has_report = self.supervision.evidence.report.is_some();
        let counts = |child: &SeenChild| {
            !is_set || !has_report && now.since(child.started) < self.policy().max_busy
        };
        if views().any(|view| view.tasks().chain(self.strangers_turns()).next().is_some()) {
            Some("It is in the middle of a turn.")
        } else if self.supervision.evidence.records().is_some_and(|it| it.has_background_work) {
            Some("It has work running in the background.")
        } else if views().any(|view| view.late_children().any(counts)) {
            Some("A process that it has started is still running, or has only just ended.")
        } else {
            None
        }
    }

    /// Notes what goes on beside each new answer. A slow answer may have waited for a task to end.
    pub(super) fn note_habits(&mut self) {
        for index in 0..self.bots.len() {
            let bot = &self.bots[index];
            let Some(answer) = bot.current_answer() else { continue };
            let is_seen = !self.has_process() || self.supervision.is_known_since(answer.sent_at);
            if Some(answer.sent_at) <= bot.habits_noted
                || answer.latency > bot.settings.slow
                || !is_seen
            {
                continue;
            }
            let (view, evidence) = (self.view(bot), &self.supervision.evidence);
            let children = evidence.children.iter().map(|child| {
                let stays = !view.is_late(child.started) || Some(child.started) < bot.habits_noted;
                (
                    child.kind,
                    if stays { Duration::MAX } else { evidence.looked_at.since(child.started) },
                )
            });
            let children: Option<Vec<_>> = evidence.life.is_some().then(|| children.collect());
            let posts = bot.traffic.unasked_since(answer.sent_at - self.policy().quiet);
            let posts: Vec<_> = posts.map(|kind| (kind, Duration::ZERO)).collect();
            let bot = &mut self.bots[index];
            bot.habits_noted = Some(answer.sent_at);
            bot.memory.usual_posts.note(posts);
            if let Some(children) = children {
                bot.memory.usual_children.note(children);
            }
        }
    }

    pub(super) fn insights(&self) -> Vec<Insight> {
        self.bots.iter().map(|bot| self.insight(bot)).collect()
    }

    /// Looking costs no model turn, so a change for the worse is worth a probe. So is the end of
    /// what held a restart back, since decisions need a new miss.
    pub(super) fn probe_after_change(&mut self, before: &[Insight], now: Time) {
        let after = self.insights();
        let holds = |it: &Insight| {
            matches!(it, Insight::Working(_) | Insight::Waiting | Insight::Failing(_))
        };
        let is_freed = before.iter().any(holds) && !after.iter().any(holds);
        for ((bot, before), after) in self.bots.iter_mut().zip(before).zip(&after) {
            let has_changed = discriminant(before) != discriminant(after);
            let is_worse = has_changed && after.bodes_ill() && bot.run.is_empty();
            if is_worse && matches!(after, Insight::Dead(_)) && bot.is_proven() {
                bot.plan.add(now, Purpose::Recheck);
            } else if is_worse && bot.is_proven()
                || bot.is_confirmed() && (is_freed || has_changed && holds(before))
            {
                bot.plan.add_sparingly(&bot.settings, now, Purpose::Recheck);
            }
        }
        // Time spent waiting for a person or a quota is not work, and uses up none of `max_busy`.
        let works = after.iter().any(|it| it.work().is_some());
        if !works && (after.iter().any(holds) || !self.is_failing()) {
            self.memory.busy_since = None;
        }
    }

    /// Looks inside after each miss without a word, in case that confirms the failure.
    pub(super) fn confirm_by_looking(&mut self, cx: &mut Context) {
        for index in 0..self.bots.len() {
            let Some(missed_at) = self.bots[index].fresh_mute_miss(cx.now) else { continue };
            if !self.inspected_since(missed_at, cx) {
                continue;
            }
            let (bot, insight) = (&self.bots[index], self.insight(&self.bots[index]));
            // An agent may well leave a person's mention unanswered, and be idle after it.
            let counts = !bot.settings.passive || matches!(insight, Insight::Dead(_));
            if counts && bot.run.length() >= insight.misses_needed(bot.settings.failures) {
                self.bots[index].corroborate(cx);
            }
        }
    }

    /// Puts the incident of the bot at `index` down to the error that its agent has recorded.
    pub fn explain_from_inside(&mut self, index: usize) {
        let Insight::Failing(failure) = self.insight(&self.bots[index]) else { return };
        let bot = &mut self.bots[index];
        let Some(incident) = bot.incident_mut() else { return };
        let quote = failure.detail.as_ref().map(crate::Said::quote);
        incident.explain(failure.class.into(), quote.as_deref());
        if failure.class == ErrorClass::Quota {
            failure.until.into_iter().for_each(|until| bot.memory.quota.resets_at(until));
            if let Some(detail) = &failure.detail {
                let line = crate::words::excerpt(detail.unmasked(), usize::MAX);
                bot.memory.quota.note(&line, failure.at, bot.settings.timezone);
            }
        }
    }

    /// The case against `bot`, in sentences.
    pub fn case_against(&self, bot: &Bot) -> String {
        match self.insight(bot) {
            it @ (Insight::Dead(_) | Insight::Hung { .. } | Insight::Idle | Insight::Offline) => {
                format!("{} A look inside shows that it is {it}.", bot.evidence())
            }
            _ => bot.evidence(),
        }
    }
}
