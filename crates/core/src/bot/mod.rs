//! One watched bot: its open probe, its run of misses, and its incident.

mod answer;
mod chatter;
mod conclude;
mod history;
mod invalidate;
mod lag;
mod listen;
mod pause;
mod quota;
mod refusal;
mod replies;
mod run;
mod voids;
mod withdrawn;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::chatter::Chatter;
use self::history::{History, Past};
use self::lag::Lag;
pub(super) use self::pause::Pause;
use self::pause::Pauses;
use self::quota::Quota;
use self::replies::Replies;
pub(super) use self::run::{Miss, Run};
use self::voids::Voids;
use super::challenge::Code;
use super::clock::Jump;
use super::context::Context;
use super::flap::Flap;
use super::habits::Habits;
use super::incident::Incident;
use super::ladder::{Conversations, Ladder};
use super::memory::Kept;
use super::plan::Plan;
use super::probe::{Probe, Stage};
use super::shape::Shape;
use super::traffic::Traffic;
use super::transcript::Transcript;
use super::trend::LatencyTrend;
use super::words::count;
use super::{
    Action, BotName, BotSettings, Cause, ChannelId, Mention, MessageId, Purpose, Record, Renames,
    Reply, RequestId, Schedule, Time, UserId,
};

/// Why a probe is void that was open when its service started anew.
pub(super) const RESTARTED: &str = "its service was restarted while it waited";

#[derive(Debug)]
pub(super) struct Bot {
    pub settings: Arc<BotSettings>,
    pub memory: Kept<BotMemory>,
    pub plan: Plan,
    pub open: Option<Box<Probe>>,
    /// The probe that it has just answered, in case it takes the answer back.
    answered: Option<Box<Probe>>,
    /// Whether it took back its answer to the last probe. Its next answer counts once it has stood.
    takes_answers_back: bool,
    /// When the probe was sent beside whose answer its habits were last noted.
    pub habits_noted: Option<Time>,
    pub past: History,
    pub run: Run,
    /// Whether the run that was stored has been taken up, or found too old.
    resumed: bool,
    /// What it has written in its probe channel since its last answer.
    said: Transcript,
    lag: Lag,
    pub answer: Option<RightAnswer>,
    /// When the guards are to be asked, because a miss has just confirmed the failure.
    pub ask_at: Option<Time>,
    pub traffic: Traffic,
    pub conversations: Conversations,
    pub trend: LatencyTrend,
    /// People who wait for the next outcome.
    pub requests: Vec<RequestId>,
    /// What its agent has recorded of its latest probe.
    pub probe_tokens: Option<u64>,
    /// Since its probe conversation was last emptied.
    pub answers_kept: u32,
    voids: Voids,
    chatter: Chatter,
    /// Another canary's latest probe of this bot: the sender's tag, and the message.
    pub rival_probe: Option<(Box<str>, MessageId)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct BotMemory {
    /// The account that has answered, and where. Another account or channel starts unproven.
    pub proven: Option<(UserId, ChannelId)>,
    /// The shape of its probe's text, and whether that has changed since it last answered. An agent
    /// may let through only the text for which the canary was admitted.
    text: Option<Shape>,
    pub is_reworded: bool,
    pub usual_children: Habits,
    pub usual_posts: Habits,
    #[serde(flatten)]
    pub pauses: Pauses,
    pub incident: Option<Box<Incident>>,
    /// The people whom it has answered, and where, oldest first.
    familiar: Vec<(ChannelId, UserId)>,
    called_unreliable: Option<Time>,
    told_of_refusal: Option<Time>,
    run: Run,
    pub replies: Replies,
    /// The shape of its last answer, if any reply will do.
    usual: Option<Shape>,
    pub quota: Quota,
    pub flap: Flap,
    pub ladder: Ladder,
}

/// The latest right answer.
#[derive(Clone, Copy, Debug)]
pub(super) struct RightAnswer {
    pub sent_at: Time,
    pub at: Time,
    pub latency: Duration,
    /// Whether it still shows the bot to be well: no probe since has been missed, void or withheld.
    pub current: bool,
}

pub(super) fn memory_key(name: &BotName) -> String {
    format!("bot/{name}")
}

impl Bot {
    pub fn new(settings: Arc<BotSettings>, saved: &mut BTreeMap<String, String>) -> Self {
        Self {
            memory: Kept::claim(saved, &memory_key(&settings.name)),
            settings,
            plan: Plan::default(),
            open: None,
            answered: None,
            takes_answers_back: false,
            habits_noted: None,
            past: History::default(),
            run: Run::default(),
            resumed: false,
            said: Transcript::default(),
            lag: Lag::default(),
            answer: None,
            ask_at: None,
            traffic: Traffic::default(),
            conversations: Conversations::default(),
            trend: LatencyTrend::default(),
            requests: Vec::new(),
            probe_tokens: None,
            answers_kept: 0,
            voids: Voids::default(),
            chatter: Chatter::default(),
            rival_probe: None,
        }
    }

    pub fn name(&self) -> &BotName {
        &self.settings.name
    }

    pub fn incident(&self) -> Option<&Incident> {
        self.memory.incident.as_deref()
    }

    pub fn incident_mut(&mut self) -> Option<&mut Incident> {
        self.memory.incident.as_deref_mut()
    }

    pub fn is_proven(&self) -> bool {
        self.memory.proven == Some((self.settings.user, self.settings.channel))
            && (!self.memory.is_reworded || self.settings.passive)
    }

    /// Whether a probe can show how its service is.
    pub fn can_vouch(&self) -> bool {
        self.is_proven() && !self.settings.passive
    }

    /// If it is paused at `time`: until when, and why.
    pub fn pause(&self, time: Time) -> Option<(Time, String)> {
        self.memory.pauses.at(&self.settings, time)
    }

    pub fn is_really_out_of_quota(&self) -> bool {
        let cause = self.last().and_then(|past| past.record.cause());
        self.memory.quota.is_really_out() && cause == Some(Cause::Quota)
    }

    /// Whether its last reply is a canned one that it also gave before the canary restarted it.
    pub fn repeats_after_restart(&self) -> bool {
        let canned = self.incident().zip(self.past.canned());
        canned.is_some_and(|(incident, shape)| incident.restarted_for.contains(&shape))
    }

    /// Whether its last `failures` probes were all void.
    pub fn is_out_of_sight(&self) -> bool {
        self.voids.hide(&self.settings)
    }

    pub fn is_confirmed(&self) -> bool {
        self.run.confirms(self.settings.failures)
    }

    /// When the first miss of its present trouble was sent.
    pub fn failing_since(&self) -> Option<Time> {
        self.incident().map(Incident::began).or(self.run.since())
    }

    /// The latest right answer, if it still shows the bot to be well.
    pub fn current_answer(&self) -> Option<RightAnswer> {
        self.answer.filter(|answer| answer.current)
    }

    pub fn last(&self) -> Option<&Past> {
        self.past.last()
    }

    /// Whether its owner wants probes at this hour.
    pub fn is_on_duty(&self, now: Time) -> bool {
        let schedule = &self.settings.schedule;
        matches!(schedule, Schedule::Every(_))
            || self.plan.scheduled.is_some_and(|next| next.since(now) <= schedule.gap())
    }

    /// The case against it, as a sentence.
    pub fn evidence(&self) -> String {
        let noun = if self.settings.passive { "mention" } else { "probe" };
        let cause = self.incident().map(|incident| format!(": {}", incident.record.phrase()));
        let is_stale = self.incident().is_some_and(|it| it.record.cause == Cause::Quota)
            && self.memory.quota.due().is_some();
        let stale = if is_stale { ", though that should be over by now" } else { "" };
        format!(
            "{} missed {} in a row{}{stale}.",
            self.name(),
            count(self.run.length() as usize, noun),
            cause.unwrap_or_default()
        )
    }

    /// Leaves the next word to a miss that ends at `deadline` or later.
    pub fn await_new_miss(&mut self, deadline: Time) {
        self.ask_at = None;
        self.plan.add_ending_at(&self.settings, deadline);
    }

    /// Sees to it that the guards are asked again at `deadline`, on a new miss. A passive bot can be
    /// given no probe, so for it the old misses must do.
    pub fn await_deadline(&mut self, deadline: Time) {
        if !self.settings.passive {
            self.plan.add_ending_at(&self.settings, deadline);
        } else if self.is_confirmed() {
            self.ask_at = Some(deadline);
        }
    }

    /// A bot that ran out of quota at `since` answers again. Returns whether that is news to this one.
    pub fn sibling_served(&mut self, since: Time, now: Time) -> bool {
        let BotMemory { incident: Some(incident), quota, .. } = &mut *self.memory else {
            return false;
        };
        let is_news = quota.sibling_served(&self.settings, incident, since, now);
        if is_news {
            self.await_deadline(now);
        }
        is_news
    }

    /// Takes up the run of misses that the canary's last process left.
    pub fn resume_run(&mut self, first_probe: Time, cx: &Context) {
        if !std::mem::replace(&mut self.resumed, true)
            && let Some(run) = std::mem::take(&mut self.memory.run).resumed(&self.settings, cx)
        {
            self.run = run;
            self.plan.add(first_probe, Purpose::Retry);
        }
    }

    /// Real output since its last turn spares it a scheduled probe, if all was well before.
    pub fn stand_in(&self, now: Time) -> Option<Time> {
        let spared = self.plan.may_skip(&self.settings, now) && self.current_answer().is_some();
        self.traffic.last_calm.filter(|output| spared && *output > self.plan.last_turn)
    }

    /// A scheduled probe is recorded as void, so that history shows the gap. A person's waits a
    /// while first. The others wait for the link.
    pub fn probe_while_blind(&mut self, due: Time, purpose: Purpose, cx: &mut Context) -> bool {
        let Some(loss) = cx.link.loss() else { return false };
        let give_up_at = match purpose {
            Purpose::Manual => due + cx.ready_timeout,
            Purpose::Scheduled if cx.link.user().is_some() => {
                loss.since + self.settings.tolerance()
            }
            _ => return false,
        };
        let reason = format!("not sent, as the canary was without Discord: {}", loss.reason);
        let give_up = cx.reached(give_up_at);
        if give_up {
            self.withhold(purpose, reason, cx);
        }
        give_up
    }

    pub fn send(&mut self, purpose: Purpose, cx: &mut Context) {
        let (settings, id) = (&self.settings, cx.last_probe.advance());
        let mut probe = Probe::new(id, purpose, settings.channel, cx.now);
        probe.code = settings.asks_for_code().then(|| Code::fresh(&mut cx.rng));
        let mention = Mention {
            name: settings.name.clone(),
            bot: settings.user,
            channel: settings.channel,
            text: settings.probe_text(probe.code),
            nonce: cx.nonce(id),
        };
        cx.act(Action::Post { probe: id, mention });
        self.open = Some(Box::new(probe));
        self.answered = None;
        self.chatter.probed(&self.settings, cx);
    }

    /// At `timeout`, asks for the channel's history. Returns whether it did.
    pub fn audit_if_due(&mut self, cx: &mut Context) -> bool {
        let Some(probe) = &mut self.open else { return false };
        let Stage::Waiting { message, since } = probe.stage else { return false };
        // A resume may be under way, and would leave the probe as good as any.
        let resumed_by = cx.link.loss().map(|loss| loss.since + self.settings.tolerance());
        let due = cx.reached((since + self.settings.timeout).max(resumed_by.unwrap_or_default()));
        if due {
            probe.stage = Stage::Auditing { message, since };
            let (bot, channel) = (self.settings.user, probe.channel);
            cx.act(Action::Audit { probe: probe.id, bot, channel, message });
        }
        due
    }

    pub fn refuse_requests(&mut self, reason: &str, cx: &mut Context) {
        for request in self.requests.drain(..) {
            cx.reply(request, Reply::Refused(reason.to_owned()));
        }
    }

    pub fn rename(&mut self, renames: &Renames) {
        let (name, service) = (renames.bot(self.name()), renames.service(&self.settings.service));
        if name != *self.name() {
            self.past.rename(&name);
            self.memory.save_again();
        }
        let settings = Arc::make_mut(&mut self.settings);
        (settings.name, settings.service) = (name, service);
    }

    pub fn save(&mut self, cx: &mut Context) {
        if self.resumed && self.memory.run != self.run {
            self.memory.run.clone_from(&self.run);
        }
        let stored = self.memory.stored().and_then(|memory| memory.incident.as_deref());
        if let Some(incident) = self.incident()
            && stored.is_none_or(|stored| stored.record != incident.record)
        {
            cx.save(Record::Incident(incident.record.clone()));
        }
        if let Some(record) = self.memory.change(|| memory_key(&self.settings.name)) {
            cx.save(record);
        }
    }

    pub fn shift(&mut self, jump: Jump, now: Time) {
        let memory = &mut *self.memory;
        memory.pauses.shift(jump);
        jump.carry(&mut memory.called_unreliable);
        jump.carry(&mut memory.told_of_refusal);
        memory.incident.iter_mut().for_each(|incident| incident.shift(jump));
        memory.run.shift(jump);
        memory.quota.shift(jump);
        memory.flap.shift(jump);
        memory.ladder.shift(jump);
        self.conversations.shift(jump);
        self.run.shift(jump);
        self.voids.shift(jump);
        jump.carry(self.answer.iter_mut().flat_map(|answer| [&mut answer.sent_at, &mut answer.at]));
        self.past.shift(jump);
        self.answered = None;
        jump.carry(&mut self.habits_noted);
        if let Some(probe) = &mut self.open {
            jump.carry([&mut probe.sent_at]);
            if let Stage::Waiting { since, .. } = &mut probe.stage {
                jump.carry([since]);
            }
        }
        self.plan.shift(&self.settings, jump, now);
        self.traffic.shift(jump);
    }
}
