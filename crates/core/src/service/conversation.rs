//! The cures for a conversation in a work channel. No probe goes there, so the agent's own records
//! must tell whether they helped.

use super::Service;
use crate::base::{ChannelId, RequestId};
use crate::bot::{Attempt, Bot, Rung};
use crate::canary::Canary;
use crate::edge::{AlertKind, Cure, CureRecord, Step, Verdict};
use crate::inside::SeenTurn;
use crate::page::{BotTrouble, Page, Topic};

impl Service {
    /// The page about a conversation that is beyond the automatic cures. `facts` are sentences.
    pub fn conversation_page(&self, bot: &Bot, channel: ChannelId, facts: &str) -> Page {
        let (kind, advice) = if self.offers(Cure::NewConversation) {
            let text = "Start a new conversation there. That discards the old one.";
            (AlertKind::Conversation, Step::NewConversation.told(text))
        } else {
            (AlertKind::Wedged, Step::Elsewhere.told("Reset that conversation."))
        };
        let title = format!("{} is stuck in one conversation", bot.name());
        let doing = "restarts nothing, and discards no conversation by itself.";
        let alert = bot.alert_in(channel, kind, title, facts).needing(doing, advice);
        Page::new(alert, Topic::Conversation(bot.id().clone(), channel))
    }

    /// Pages, and tries nothing more there until the bot next gives a sound reply.
    pub fn give_up(&mut self, index: usize, channel: ChannelId, facts: &str, canary: &mut Canary) {
        let bot = &self.bots[index];
        canary.page(
            bot.trouble(BotTrouble::Conversation(channel)),
            self.conversation_page(bot, channel, facts),
        );
        self.bots[index].mark_treated(channel);
    }

    /// The turns that are surely this bot's, in a work channel that is known.
    pub fn work_turns<'a>(
        &'a self,
        bot: &'a Bot,
    ) -> impl Iterator<Item = (ChannelId, &'a SeenTurn)> {
        let own = self.view(bot).tasks().filter(|it| it.turn.bot.is_some() || self.bots.len() == 1);
        own.filter_map(|it| Some((it.turn.channel?, it)))
    }

    /// Judges a cure that has returned. Only an abort can be verified, by a look at the turns.
    pub(super) fn verify_in_channel(&mut self, index: usize, canary: &mut Canary) {
        let Some(attempt) = self.bots[index].attempt().filter(|it| !it.in_incident) else { return };
        let Some(due) = attempt.due.filter(|_| attempt.record.cure != Cure::Rollback) else {
            return;
        };
        let (channel, began) = (attempt.record.channel, attempt.began);
        if attempt.record.cure != Cure::Abort {
            return self.judge_in_channel(index, Verdict::Unverified, None, canary);
        }
        if !canary.reached(due) || !self.inspected_since(due, canary) {
            return;
        }
        let is_there = self
            .work_turns(&self.bots[index])
            .any(|(it, seen)| it == channel && seen.began < began);
        let (verdict, detail) = match self.supervision.evidence.has_fresh_turns() {
            false => (Verdict::Unverified, Some("its turns could not be read afterwards")),
            true if is_there => (Verdict::DidNotHelp, None),
            true => (Verdict::Helped, None),
        };
        self.touch().judge_in_channel(index, verdict, detail, canary);
    }

    /// Ends an attempt that has no incident, and tells people, since no card does.
    pub(super) fn judge_in_channel(
        &mut self,
        index: usize,
        verdict: Verdict,
        detail: Option<&str>,
        canary: &mut Canary,
    ) {
        let bot = &mut self.bots[index];
        let Some(record) = bot.end_cure(verdict, detail, canary) else { return };
        let CureRecord { cure, channel, ref reason, .. } = record;
        match (cure, verdict.is_bad()) {
            // The person who asked for it has the verdict.
            (Cure::NewConversation, true) => {}
            (Cure::NewConversation, false) => bot.forget_treatment(channel, canary),
            (_, true) => {
                let detail =
                    record.detail.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
                let facts = format!("{reason} {}{detail}.", record.clause());
                self.give_up(index, channel, &facts, canary);
            }
            (_, false) => {
                let done = if cure == Cure::Abort {
                    "aborted a hung turn"
                } else {
                    "compacted a conversation"
                };
                let title = format!("The canary {done} of {}", bot.name());
                let text = format!("{reason} Nothing was restarted. Ask it again there.");
                let alert = bot.alert_in(channel, AlertKind::Cure, title, &text);
                canary.notice(alert.quoting(record.detail.as_deref()));
                bot.mark_treated(channel);
            }
        }
    }

    /// A person has asked for a new conversation, in `channel` or else in the probe channel.
    pub fn new_conversation(
        &mut self,
        index: usize,
        channel: Option<ChannelId>,
        request: RequestId,
        by: &str,
        canary: &mut Canary,
    ) -> Result<(), String> {
        let (bot, cure) = (&self.bots[index], Cure::NewConversation);
        let (name, home) = (bot.name(), bot.settings().channel);
        if !self.offers(cure) {
            return Err(format!("The canary knows no way to give {name} a new conversation."));
        }
        if self.is_restarting() || bot.attempt().is_some_and(Attempt::is_running) {
            return Err(format!("A cure or a restart of {name} is under way. Try again after it."));
        }
        let channel = channel.unwrap_or(home);
        let is_probed = channel == home && !bot.settings().passive;
        let in_incident = is_probed && bot.incident().is_some() && self.stored.restart.is_none();
        if bot.rescue_attempt().is_some() && !in_incident {
            return Err(format!("A cure of {name} waits for its answer. Try again after it."));
        }
        let (rung, reason) = (Rung { cure, channel, in_incident }, format!("{by} asked for it."));
        self.bots[index].begin_cure(rung, reason, Some(request), canary);
        Ok(())
    }
}
