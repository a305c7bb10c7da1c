//! One conversation that is stuck while probes pass. No probe goes to a work channel, so the agent's
//! own records and replies must tell, and nothing here leads to a restart.

use super::{MOST_A_DAY, Rung};
use crate::bot::Bot;
use crate::clock::Jump;
use crate::context::Context;
use crate::evidence::SeenTurn;
use crate::guard::Case;
use crate::pages::{Page, Trouble};
use crate::service::Service;
use crate::{
    Alert, AlertKind, ChannelId, Core, Cure, CureRecord, GuardName, RequestId, Step, Time, Verdict,
    span,
};

/// The most channels of one bot that are kept track of.
const MOST_CHANNELS: usize = 16;

/// What a bot's replies show of its work channels.
#[derive(Debug, Default)]
pub(crate) struct Conversations {
    /// Where it has answered a mention by saying that its context is full.
    overflowed: Option<ChannelId>,
    /// Its latest sound reply in each.
    heard: Vec<(ChannelId, Time)>,
}

/// A conversation in need of a cure.
struct Snag {
    cure: Cure,
    channel: ChannelId,
    /// What was seen, as a sentence.
    evidence: String,
}

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(MOST_CHANNELS));
}

impl Bot {
    pub fn overflowed_in(&mut self, channel: ChannelId) {
        self.conversations.overflowed = Some(channel);
    }

    /// It has written something in a work channel that is neither an error nor a notice.
    pub fn sound_in(&mut self, channel: ChannelId, cx: &mut Context) {
        self.conversations.overflowed.take_if(|it| *it == channel);
        self.conversations.heard.retain(|(it, _)| *it != channel);
        push_bounded(&mut self.conversations.heard, (channel, cx.now));
        self.forget_treatment(channel, cx);
    }

    fn forget_treatment(&mut self, channel: ChannelId, cx: &mut Context) {
        self.memory.ladder.treated.retain(|it| *it != channel);
        cx.settle(&Trouble::Conversation(self.settings.user, channel));
    }

    fn mark_treated(&mut self, channel: ChannelId) {
        if !self.memory.ladder.treated.contains(&channel) {
            push_bounded(&mut self.memory.ladder.treated, channel);
        }
    }

    /// An alert about one of its conversations, with the mentions that wait there.
    fn alert_in(&self, channel: ChannelId, kind: AlertKind, title: String, text: String) -> Alert {
        let waiting = self.traffic.unanswered().map(|mention| mention.place);
        let links = waiting.filter(|place| place.channel == channel).collect();
        Alert {
            channel: Some(channel),
            links,
            ..Alert::new(kind, title, text).about([self.name()])
        }
    }
}

impl Conversations {
    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.heard.iter_mut().map(|(_, at)| at));
    }
}

impl Service {
    /// The page about a conversation that is beyond the automatic cures. `facts` are sentences.
    pub fn conversation_page(&self, bot: &Bot, channel: ChannelId, facts: &str) -> Page {
        let (kind, advice) = match self.offers(Cure::NewConversation) {
            true => (
                AlertKind::Conversation,
                Step::NewConversation
                    .told("Start a new conversation there. That discards the old one."),
            ),
            false => (AlertKind::Wedged, Step::Elsewhere.told("Reset that conversation.")),
        };
        let title = format!("{} is stuck in one conversation", bot.name());
        let alert = bot.alert_in(channel, kind, title, facts.to_owned());
        let doing = "restarts nothing, and discards no conversation by itself.";
        alert.needing(doing, advice).page(format!("{} {channel}", bot.settings.user))
    }

    /// Pages once, until the bot next gives a sound reply there.
    fn give_up(&mut self, index: usize, channel: ChannelId, facts: &str, cx: &mut Context) {
        let page = self.conversation_page(&self.bots[index], channel, facts);
        let bot = &mut self.bots[index];
        bot.mark_treated(channel);
        bot.traffic.mark_wedged(channel);
        cx.page(Trouble::Conversation(bot.settings.user, channel), page);
    }

    /// The turns that are surely this bot's, in a work channel that is known.
    fn work_turns<'a>(&'a self, bot: &'a Bot) -> impl Iterator<Item = (ChannelId, SeenTurn<'a>)> {
        let own = self.view(bot).tasks().filter(|it| it.turn.bot.is_some() || self.bots.len() == 1);
        own.filter_map(|it| Some((it.turn.channel?, it)))
    }

    /// Judges the cures that no probe can verify: an abort by a look at the turns.
    pub(super) fn watch_conversations(&mut self, cx: &mut Context) {
        for index in 0..self.bots.len() {
            let returned =
                self.bots[index].attempt().filter(|it| !it.in_incident && !it.is_running());
            if returned.is_some_and(|it| it.record.cure != Cure::Abort) {
                self.judge_in_channel(index, Verdict::Unverified, None, cx);
            }
        }
        let aborts = self.bots.iter().filter_map(Bot::attempt).filter(|it| !it.in_incident);
        let Some(due) = aborts.filter_map(|it| it.due).min() else { return };
        if cx.reached(due) && self.inspected_since(due, cx) {
            (0..self.bots.len()).for_each(|index| self.judge_abort(index, due, cx));
            self.touch();
        }
    }

    fn judge_abort(&mut self, index: usize, looked_at: Time, cx: &mut Context) {
        let bot = &self.bots[index];
        let is_due = |due: Option<Time>| due.is_some_and(|due| due <= looked_at);
        let Some(attempt) = bot.attempt().filter(|it| !it.in_incident && is_due(it.due)) else {
            return;
        };
        let is_there = self
            .work_turns(bot)
            .any(|(channel, seen)| channel == attempt.record.channel && seen.began < attempt.began);
        let (verdict, detail) = match self.supervision.evidence.has_fresh_turns() {
            false => (Verdict::Unverified, Some("its turns could not be read afterwards")),
            true if is_there => (Verdict::DidNotHelp, None),
            true => (Verdict::Helped, None),
        };
        self.judge_in_channel(index, verdict, detail.map(str::to_owned), cx);
    }

    /// Ends an attempt that has no incident, and tells people, since no card does.
    pub(super) fn judge_in_channel(
        &mut self,
        index: usize,
        verdict: Verdict,
        detail: Option<String>,
        cx: &mut Context,
    ) {
        let bot = &mut self.bots[index];
        let Some(record) = bot.end_cure(verdict, detail, cx) else { return };
        let CureRecord { cure, channel, ref reason, .. } = record;
        match (cure, verdict.is_bad()) {
            // The person has the verdict.
            (Cure::NewConversation, true) => {}
            (Cure::NewConversation, false) => bot.forget_treatment(channel, cx),
            (_, true) => {
                let detail =
                    record.detail.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
                let sentence = record.sentence();
                let facts = format!("{reason} {}{detail}.", sentence.trim_end_matches('.'));
                self.give_up(index, channel, &facts, cx);
            }
            (_, false) => {
                let done = if cure == Cure::Abort {
                    "aborted a hung turn"
                } else {
                    "compacted a conversation"
                };
                let title = format!("The canary {done} of {}", bot.name());
                let text = format!("{reason} Nothing was restarted. Ask it again there.");
                let alert = bot.alert_in(channel, AlertKind::Cure, title, text);
                cx.alert(alert.quoting(record.detail.as_deref()));
                bot.mark_treated(channel);
                bot.traffic.excuse();
            }
        }
    }

    /// A person has asked for it.
    pub fn new_conversation(
        &mut self,
        index: usize,
        channel: Option<ChannelId>,
        (request, by): (RequestId, &str),
        cx: &mut Context,
    ) -> Result<(), String> {
        let (bot, cure) = (&self.bots[index], Cure::NewConversation);
        let name = bot.name();
        if !self.offers(cure) {
            return Err(format!("The canary knows no way to give {name} a new conversation."));
        }
        if self.is_restarting() || bot.attempt().is_some_and(|it| it.is_running()) {
            return Err(format!("A cure or a restart of {name} is under way. Try again after it."));
        }
        let channel = channel.unwrap_or(bot.settings.channel);
        let is_probed = channel == bot.settings.channel && !bot.settings.passive;
        let in_incident = is_probed && bot.incident().is_some() && self.memory.restart.is_none();
        if bot.rescue_attempt().is_some() && !in_incident {
            return Err(format!("A cure of {name} waits for its answer. Try again after it."));
        }
        let (rung, reason) = (Rung { cure, channel, in_incident }, format!("{by} asked for it."));
        self.bots[index].begin_cure(rung, reason, Some(request), cx);
        Ok(())
    }
}

impl Case<'_> {
    /// A conversation of a bot whose probes pass, if there is sound evidence that it is stuck.
    fn snag(&self) -> Option<Snag> {
        let (bot, service) = (self.bot, self.service);
        if bot.current_answer().is_none()
            || bot.failing_since().is_some()
            || bot.attempt().is_some()
        {
            return None;
        }
        if let Some(channel) =
            bot.conversations.overflowed.filter(|_| service.offers(Cure::Compact))
        {
            let evidence =
                "It answered a mention there by saying that its context is full.".to_owned();
            return Some(Snag { cure: Cure::Compact, channel, evidence });
        }
        if !service.offers(Cure::Abort) || !service.supervision.evidence.has_fresh_turns() {
            return None;
        }
        let policy = service.policy();
        let is_told =
            |channel| self.cx.pages.covers(&Trouble::Conversation(bot.settings.user, channel));
        service.work_turns(bot).find_map(|(channel, seen)| {
            let mut heard = bot.conversations.heard.iter();
            let spoke = heard.any(|(it, at)| *it == channel && self.now < *at + policy.quiet);
            let works =
                spoke || seen.still_for < policy.quiet || service.view(bot).gets_somewhere(&seen);
            let evidence = match seen.turn.age {
                _ if works || is_told(channel) => return None,
                _ if seen.turn.is_in_full_view => {
                    format!("A turn there had got nowhere for {}.", span(seen.still_for))
                }
                age if age >= policy.max_busy => {
                    format!("A turn there had run for {}, with no sign of progress.", span(age))
                }
                _ => return None,
            };
            Some(Snag { cure: Cure::Abort, channel, evidence })
        })
    }
}

impl Core {
    /// Frees each conversation of the service that is stuck, or pages for it.
    pub(crate) fn free_conversations(&mut self, at: usize) {
        let (service, now) = (&self.fleet.services[at], self.cx.now);
        if service.settings.cures.is_empty()
            || self.cx.link.loss().is_some()
            || self.cx.store_fault.is_some()
        {
            return;
        }
        for index in 0..service.bots.len() {
            let case = self.case(at, index, now);
            let Some(Snag { cure, channel, evidence }) = case.snag() else { continue };
            let guard = Case { cure: Some(cure), ..case }.objection(|it| it != GuardName::Fleet);
            if guard.as_ref().is_some_and(|(guard, _)| *guard != GuardName::Observe) {
                continue;
            }
            let (service, cx) = (&mut self.fleet.services[at], &mut self.cx);
            let bot = &mut service.bots[index];
            bot.conversations.overflowed = None;
            let ladder = &bot.memory.ladder;
            let obstacle = if let Some((_, objection)) = guard {
                objection.reason
            } else if ladder.treated.contains(&channel) {
                "It has given no sound reply there since the last cure.".to_owned()
            } else if !ladder.is_used_up(cure, now) {
                bot.begin_cure(Rung { cure, channel, in_incident: false }, evidence, None, cx);
                continue;
            } else {
                format!("The canary has tried {} {MOST_A_DAY} times in a day.", cure.phrase())
            };
            service.give_up(index, channel, &format!("{evidence} {obstacle}"), cx);
        }
    }
}
