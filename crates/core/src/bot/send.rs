//! When a bot is probed: the verbs by which the rooms above ask for a probe, and the sending.

use std::fmt;

use super::Bot;
use super::ladder::Attempt;
use crate::base::{Clock, Instant, ProbeId, RequestId};
use crate::canary::Canary;
use crate::edge::{Action, BotSettings, Mention, Message, Purpose, Schedule, Stamp};
use crate::probe::{Code, Probe, Void, addressed};

impl Bot {
    /// Plans a probe at `at`, unless one is planned sooner.
    pub fn plan_probe(&mut self, at: Instant, purpose: Purpose) {
        self.plan.add(at, purpose);
    }

    /// Plans a probe at `at`, in the place of any other beside its schedule.
    pub fn replan_probe(&mut self, at: Instant, purpose: Purpose) {
        self.plan.replace(at, purpose);
    }

    /// Plans a probe because something has changed, but at most once in each gap of its schedule.
    pub fn recheck(&mut self, at: Instant) {
        self.plan.add_sparingly(&self.settings, at, Purpose::Recheck);
    }

    /// A person wants a probe. One that is open serves as well, unless it has met an error already,
    /// which may have been mended since. `is_failing`: its agent has recorded one.
    pub fn probe_for(&mut self, request: RequestId, is_failing: bool, canary: &mut Canary) {
        if self.requests.is_empty() && self.open().is_some_and(|it| it.error().is_some()) {
            self.close(None, canary);
        } else if self.requests.is_empty() && is_failing {
            self.close(Some("a person asked for a fresh probe".into()), canary);
        }
        if self.open.is_none() && self.requests.is_empty() {
            self.plan.replace(canary.now(), Purpose::Manual);
        }
        self.stored.ping_trust.give_a_try();
        self.requests.push(request);
    }

    pub fn is_asked_for(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Whether its owner wants probes at this hour.
    pub fn is_on_duty(&self, now: Instant) -> bool {
        let schedule = &self.settings.schedule;
        matches!(schedule, Schedule::Every(_))
            || self.plan.scheduled().is_some_and(|next| next.since(now) <= schedule.gap())
    }

    /// Whether no probe may go out until a cure has returned, or the guards have been asked.
    pub fn holds_probes_back(&self) -> bool {
        self.rescue_attempt().is_some_and(Attempt::is_running)
            || self.ask_at.is_some() && self.requests.is_empty()
    }

    /// While its link is lost, a scheduled probe is recorded as void, so that history shows the gap.
    /// A person's waits a while first. The others wait for the link. Returns whether it gave up.
    pub fn probe_while_blind(
        &mut self,
        due: Instant,
        purpose: Purpose,
        canary: &mut Canary,
    ) -> bool {
        let Some(loss) = canary.loss(&self.settings) else { return false };
        let give_up_at = match purpose {
            Purpose::Manual => due + canary.ready_timeout(),
            Purpose::Scheduled if canary.account(&loss.link).is_some() => {
                loss.since + self.settings.tolerance()
            }
            _ => return false,
        };
        let reason = format!("not sent, as the canary was without {}: {}", loss.link, loss.reason);
        if !canary.reached(give_up_at) {
            return false;
        }
        self.open_probe(purpose, None, canary);
        self.plan.pass(&self.settings, purpose, canary.clock());
        self.close(Some(Void::Because(reason)), canary);
        true
    }

    /// Skips the probe that is due, if the bot is paused. Returns whether it is.
    pub fn skip_if_resting(&mut self, purpose: Purpose, clock: Clock) -> bool {
        let rest = if purpose.is_optional() { self.rests_until(clock) } else { None };
        let Some(until) = rest else {
            return false;
        };
        self.plan.pass(&self.settings, purpose, clock);
        self.rest(until);
        true
    }

    pub fn put_off_probe(&mut self, purpose: Purpose, until: Instant, clock: Clock) {
        self.plan.put_off(&self.settings, purpose, until, clock);
    }

    /// Sends the probe that is due, unless real output stands in for it or the day's probes are
    /// spent. `in_grace`: it verifies a restart, whatever it was planned for.
    pub fn send(&mut self, purpose: Purpose, in_grace: bool, canary: &mut Canary) -> bool {
        let (settings, clock) = (self.settings.clone(), canary.clock());
        if purpose == Purpose::Scheduled {
            let output = self.current_answer().and(self.traffic.last_calm());
            if output.is_some_and(|output| self.plan.stand_in(&settings, output, clock)) {
                return false;
            }
        } else if purpose.is_optional() && !self.plan.can_afford(&settings, clock) {
            self.plan.cancel_all_but(&[]);
            return false;
        }
        self.plan.sent(&settings, purpose, clock);
        let code = settings.asks_for_code().then(|| Code::fresh(canary.rng()));
        let probe = self.open_probe(if in_grace { Purpose::Verify } else { purpose }, code, canary);
        let mention = self.mention(settings.probe_text(code), canary.nonce(probe));
        canary.act(Action::Post { probe, mention });
        self.note_probe_for_chatter(canary);
        true
    }

    fn open_probe(&mut self, purpose: Purpose, code: Option<Code>, canary: &mut Canary) -> ProbeId {
        let id = canary.next_probe();
        let probe = Probe::new(id, purpose, code, self.settings.channel, canary.clock());
        self.open = Some(Box::new(probe));
        self.answered = None;
        id
    }

    pub(super) fn mention(&self, text: String, nonce: String) -> Mention {
        let BotSettings { name, user, channel, link, .. } = &*self.settings;
        Mention {
            name: name.clone(),
            link: link.name.clone(),
            bot: *user,
            channel: *channel,
            text,
            nonce,
        }
    }

    /// Sends `text`, if there is one, with the mentions that the bot has left hanging.
    pub fn say_after_restart(
        &mut self,
        text: Option<&str>,
        serial: impl fmt::Display,
        canary: &mut Canary,
    ) {
        let missed = std::mem::take(&mut self.stored.ladder.missed);
        if let Some(text) = text
            && !self.settings.passive
            && self.current_answer().is_some()
        {
            let mention =
                self.mention(addressed(text, &self.settings.mention), canary.nonce(serial));
            canary.act(Action::Say { mention, missed });
        }
    }

    /// The platform has taken the open probe, or refused it.
    pub fn posted(&mut self, result: Result<Stamp, String>, canary: &mut Canary) {
        let Some(probe) = self.open.as_mut().filter(|probe| probe.stamp().is_none()) else {
            return;
        };
        match result {
            Ok(stamp) => {
                probe.mark_posted(stamp, canary.now());
                self.close_if_answered(canary);
            }
            Err(reason) => {
                let void = Void::Because(format!("the probe could not be posted: {reason}"));
                self.conclude(Some(void), canary);
            }
        }
    }

    /// One of the canary's own messages has come back. `sender` may tell which probe it is.
    /// The echo may outrun the response to the post, or be all that we get of it.
    pub fn echoed(
        &mut self,
        message: &Message,
        sender: Option<ProbeId>,
        canary: &mut Canary,
    ) -> bool {
        self.echo_ping(message);
        let Some(probe) = &mut self.open else { return false };
        if sender.is_none_or(|id| id == probe.id) {
            probe.echo(message.id);
        }
        let is_it = sender == Some(probe.id);
        if is_it {
            self.posted(Ok(message.stamp()), canary);
        }
        is_it
    }

    /// One stray probe may be the last of our own previous process. Two for one bot are a twin's.
    pub fn probed_by_rival(&mut self, tag: &str, message: &Message, canary: &mut Canary) {
        let earlier = self.rival_probe.replace((tag.into(), message.id));
        if earlier.is_some_and(|(earlier, id)| *earlier == *tag && id != message.id) {
            let it = &self.settings;
            let quiet = it.longest_gap().saturating_add(it.timeout).saturating_add(it.retry);
            canary.hear_twin(quiet, message.channel);
        }
    }

    pub fn audit_if_due(&mut self, canary: &mut Canary) -> bool {
        self.open.as_mut().is_some_and(|probe| probe.audit_if_due(&self.settings, canary))
    }
}
