//! One watched bot: its open probe, its run of misses, and its incident.

mod answer;
mod canned;
mod conclude;
mod invalidate;
mod lag;
mod listen;
mod pause;
mod quota;
mod run;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::canned::Replies;
use self::pause::Pause;
pub(super) use self::pause::Scope;
use self::quota::Quota;
pub(super) use self::run::{Miss, Run};
use super::challenge::Code;
use super::context::Context;
use super::flap::Flap;
use super::incident::Incident;
use super::link::Jump;
use super::memory::Kept;
use super::plan::Plan;
use super::probe::{Probe, Stage};
use super::shape::Shape;
use super::traffic::Traffic;
use super::transcript::Transcript;
use super::trend::LatencyTrend;
use super::{
    Action, BotName, BotSettings, ChannelId, Mention, MessageId, ProbeRecord, Purpose, Record,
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
    /// The latest probes, oldest first.
    pub past: VecDeque<Past>,
    pub run: Run,
    /// Whether the run that was stored has been taken up, or found too old.
    resumed: bool,
    /// What it has written in its probe channel since its last answer.
    said: Transcript,
    /// Late answers in a row that came only once the next probe was out.
    overtaken: u32,
    pub answer: Option<RightAnswer>,
    /// When the guards are to be asked, because a miss has just confirmed the failure.
    pub ask_at: Option<Time>,
    pub traffic: Traffic,
    pub trend: LatencyTrend,
    /// People who wait for the next outcome.
    pub requests: Vec<RequestId>,
    /// Voids since the last answer or confirmation.
    voids: u32,
    first_void: Time,
    /// Messages that it wrote after another bot's in its probe channel, less what probes explain.
    chatter: u32,
    /// Another canary's latest probe of this bot: the sender's tag, and the message.
    pub rival_probe: Option<(Box<str>, MessageId)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct BotMemory {
    /// The account that has answered, and where. Another account or channel starts unproven.
    pub proven: Option<(UserId, ChannelId)>,
    /// Its latest pause by name, and the latest pause of all. Either may have ended.
    pause: Option<Pause>,
    pause_of_all: Option<Pause>,
    pub incident: Option<Box<Incident>>,
    /// The people whom it has answered, and where, oldest first.
    familiar: Vec<(ChannelId, UserId)>,
    called_unreliable: Option<Time>,
    run: Run,
    pub replies: Replies,
    /// The shape of its last answer, if any reply will do.
    usual: Option<Shape>,
    pub quota: Quota,
    pub flap: Flap,
}

#[derive(Debug)]
pub(super) struct Past {
    pub record: ProbeRecord,
    code: Option<Code>,
    /// Of what the bot said, if that could be canned.
    shape: Option<Shape>,
    /// These two move with a jump of the clock. The record keeps what the clock said.
    pub sent_at: Time,
    pub ended_at: Time,
    /// The service has started anew since, so an answer would come from another process.
    outdated: bool,
    /// A miss that is no sign of unreliability: it belongs to an incident, a grace or a pause.
    excused: bool,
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
            past: VecDeque::new(),
            run: Run::default(),
            resumed: false,
            said: Transcript::default(),
            overtaken: 0,
            answer: None,
            ask_at: None,
            traffic: Traffic::default(),
            trend: LatencyTrend::default(),
            requests: Vec::new(),
            voids: 0,
            first_void: Time::default(),
            chatter: 0,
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
    }

    /// Whether its last `failures` probes were all void.
    pub fn is_out_of_sight(&self) -> bool {
        self.voids >= self.settings.failures
    }

    pub fn is_confirmed(&self) -> bool {
        self.run.length >= self.settings.failures
    }

    /// When the first miss of its present trouble was sent.
    pub fn failing_since(&self) -> Option<Time> {
        self.incident().map(Incident::began).or(self.run.since)
    }

    /// The latest right answer, if it still shows the bot to be well.
    pub fn current_answer(&self) -> Option<RightAnswer> {
        self.answer.filter(|answer| answer.current)
    }

    pub fn last(&self) -> Option<&Past> {
        self.past.back()
    }

    /// Whether its owner wants probes at this hour.
    pub fn is_on_duty(&self, now: Time) -> bool {
        let schedule = &self.settings.schedule;
        matches!(schedule, Schedule::Every(_))
            || self.plan.scheduled.is_some_and(|next| next.since(now) <= schedule.gap())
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
        self.forgive_chatter(cx);
    }

    /// At `timeout`, asks for the channel's history. Returns whether it did.
    pub fn audit_if_due(&mut self, cx: &mut Context) -> bool {
        let Some(probe) = &mut self.open else { return false };
        let Stage::Waiting { message, since } = probe.stage else { return false };
        // A resume may be under way, and would leave the probe as good as any.
        let resumed_by = cx.loss.as_ref().map(|loss| loss.since + self.settings.tolerance());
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

    pub fn save(&mut self, cx: &mut Context) {
        if self.resumed {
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
        memory.shift_pauses(jump);
        jump.carry(&mut memory.called_unreliable);
        memory.incident.iter_mut().for_each(|incident| incident.shift(jump));
        memory.run.shift(jump);
        memory.quota.shift(jump);
        memory.flap.shift(jump);
        self.run.shift(jump);
        jump.carry([&mut self.first_void]);
        jump.carry(self.answer.iter_mut().flat_map(|answer| [&mut answer.sent_at, &mut answer.at]));
        jump.carry(self.past.iter_mut().flat_map(|past| [&mut past.sent_at, &mut past.ended_at]));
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
