//! Each bot's state, with its reason, and the canary's own condition.

use super::{AgentStatus, BotStatus, Condition, PingStatus, State};
use crate::base::words::count;
use crate::base::{DAY, Instant, millis, span};
use crate::bot::Incident;
use crate::canary::{Canary, Loss};
use crate::edge::{BotSettings, Control, Diagnosis, GuardName, Outcome, PingState, ProcessState};
use crate::fleet::Fleet;
use crate::inside::AgentState;
use crate::rescue::Case;
use crate::service::Service;

impl BotStatus {
    /// A bot of which nothing is known but its settings.
    pub fn unknown(bot: &BotSettings, reason: &str) -> Self {
        Self {
            name: bot.name.clone(),
            state: State::Unknown,
            reason: reason.to_owned(),
            diagnosis: None,
            bot: bot.user,
            channel: bot.channel,
            service: None,
            has_logs: false,
            preset: bot.preset.to_string(),
            schedule: bot.schedule_in_words(),
            origin: bot.origin,
            probes_per_day: bot.probes_per_day(),
            probe_cost: bot.estimate(),
            groups: bot.groups.to_vec(),
            last_probe_at: None,
            last_outcome: None,
            latency_ms: None,
            next_probe_at: None,
            last_heard_at: None,
            ping: bot.pings().map_or_else(PingStatus::default, |ping| PingStatus {
                state: PingState::Untried,
                every_ms: Some(millis(ping.gap)),
                obstacle: None,
            }),
            misses: 0,
            paused_until: None,
            incident: None,
            pages: Vec::new(),
            guard: None,
            held_until: None,
            config: None,
            uptime_ms: None,
            memory_bytes: None,
            agent: None,
            overdue: Vec::new(),
            restarts_24h: 0,
            failed_restarts_24h: 0,
            other_starts_24h: 0,
        }
    }
}

impl Condition {
    /// What it is without, to follow that word.
    pub fn without(&self) -> String {
        if self.lost.is_empty() {
            "its chat".to_owned()
        } else {
            crate::base::words::list(&self.lost, 3)
        }
    }

    pub(crate) fn of(fleet: &Fleet, canary: &Canary) -> Self {
        let store =
            canary.store_fault().map(|fault| format!("the store cannot be written: {fault}"));
        let loss = canary.losses().next();
        // A platform that only takes alerts hides no bot.
        let hides_bots = |loss: &&Loss| {
            canary.is_wholly_blind()
                || fleet.bots().any(|(_, it)| it.settings().link.name == loss.link)
        };
        let mut probed = fleet.bots().filter(|(_, bot)| !bot.past().is_empty()).peekable();
        let all_void = probed.peek().is_some() && probed.all(|(_, bot)| bot.is_out_of_sight());
        Self {
            blind: loss.map(|loss| (loss.from, loss.reason.clone())),
            lost: canary.losses().map(|loss| loss.link.clone()).collect(),
            observing: canary.observing().map(str::to_owned).or(store.clone()),
            fault: (canary.losses().find(hides_bots))
                .map(no_link)
                .or(store)
                .or(all_void.then(|| "every bot's probes are void".to_owned())),
        }
    }
}

fn no_link(loss: &Loss) -> String {
    format!("no link to {}: {}", loss.link, loss.reason)
}

fn is_down(service: &Service) -> Option<&'static str> {
    match service.supervision().state()? {
        ProcessState::Running | ProcessState::Changing => None,
        ProcessState::Stopped => Some("its service is stopped"),
        ProcessState::Crashed => Some("its service has ended by itself"),
        ProcessState::Misconfigured => Some("its service refuses to run: see its config"),
        ProcessState::StartLimit => Some("its service hit its start limit"),
        ProcessState::CrashLoop => Some("its service is in a crash loop"),
    }
}

impl Case<'_> {
    pub(crate) fn status(&self) -> BotStatus {
        let (bot, service, now) = (self.bot, self.service, self.now);
        let (diagnosis, is_lasting) = self.trouble().unzip();
        let (state, reason) = self.state(diagnosis.as_ref().zip(is_lasting));
        let (incident, stored) =
            (bot.incident().map(|incident| &incident.record), service.stored());
        let number = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        let started = if is_down(service).is_none() { stored.starts.latest() } else { None };
        let failed = stored.budget.failed_today(now);
        BotStatus {
            state,
            diagnosis: diagnosis.map(Box::new),
            service: (service.settings().control != Control::None).then(|| service.name().clone()),
            last_probe_at: bot.past().last().map(|last| last.record.sent_at),
            last_outcome: bot.past().last().map(|last| last.record.outcome),
            latency_ms: bot.answer().map(|answer| millis(answer.latency)),
            next_probe_at: self.next_probe().map(|at| self.clock.time_of(at)),
            last_heard_at: bot.pings().heard_at().map(|at| self.clock.time_of(at)),
            ping: PingStatus {
                state: bot.ping_state(),
                every_ms: bot.settings().pings().map(|ping| millis(ping.gap)),
                obstacle: bot.pings().obstacle().map(str::to_owned),
            },
            probe_cost: bot.probe_cost(),
            misses: bot.misses().length(),
            paused_until: bot.pause(self.clock).map(|(until, _)| self.clock.time_of(until)),
            incident: incident.map(|incident| incident.id),
            pages: self.canary.pages().naming(bot.name()),
            guard: incident.and_then(|incident| incident.guard),
            held_until: incident.and_then(|incident| incident.guard.and(incident.until)),
            has_logs: service.settings().control == Control::Supervisor,
            config: self.config(),
            uptime_ms: started.map(|start| millis(now.since(start))),
            memory_bytes: service.supervision().memory(),
            agent: self.agent(),
            overdue: service.overdue().cloned().chain(bot.overdue()).collect(),
            restarts_24h: number(stored.budget.today(now).len().saturating_sub(failed)),
            failed_restarts_24h: number(failed),
            other_starts_24h: number(stored.starts.others_within(DAY, now).len()),
            ..BotStatus::unknown(bot.settings(), &reason)
        }
    }

    /// What is wrong with it, and whether that is confirmed. One miss without a word shows nothing yet.
    fn trouble(&self) -> Option<(Diagnosis, bool)> {
        if let Some(diagnosis) = self.bot.diagnosis() {
            return Some((diagnosis.clone(), true));
        }
        let examination = self.examination();
        let error = examination.diagnosis().filter(|it| it.sure);
        let error = error.or_else(|| examination.error_so_far()).map(|it| (it, false));
        error.or_else(|| examination.ailment().map(|it| (it.diagnosis, it.is_lasting)))
    }

    fn agent(&self) -> Option<AgentStatus> {
        let (state, context) =
            (self.service.agent_state(self.bot), self.service.supervision().evidence.context());
        let error = self.examination().recorded_error();
        let summary = (state != AgentState::Unknown).then(|| state.to_string());
        (summary.is_some() || context.is_some()).then(|| AgentStatus {
            doing: state.doing(),
            summary,
            class: error.and_then(|it| it.problem.class()),
            tool: state.tool().map(str::to_owned),
            context,
        })
    }

    /// The first state that applies, and why.
    fn state(&self, trouble: Option<(&Diagnosis, bool)>) -> (State, String) {
        let (bot, service, now) = (self.bot, self.service, self.now);
        if let Some((_, why)) = bot.pause(self.clock) {
            return (State::Paused, why);
        }
        let starting = self.starting();
        if let Some(reason) = self.cannot_tell(starting.is_some()) {
            return (State::Unknown, reason);
        }
        if let Some(reason) = is_down(service) {
            return (State::Down, reason.to_owned());
        }
        if let Some(reason) = starting {
            let error = trouble.filter(|(it, _)| it.cause.is_error());
            let error = error.map(|(it, _)| format!("; {}", it.headline)).unwrap_or_default();
            return (State::Starting, reason + &error);
        }
        if let dead @ AgentState::Dead(_) = service.agent_state(bot) {
            return (State::Down, format!("its process is {dead}"));
        }
        if !bot.is_proven() {
            let reason = match bot.past().last().and_then(|last| last.record.phrase()) {
                _ if bot.stored().refuses_probes => "turns its probes away".to_owned(),
                _ if bot.stored().is_reworded => {
                    "has not answered since its probe's text changed".to_owned()
                }
                Some(phrase) => format!("has never answered: {phrase}"),
                None if bot.settings().passive => {
                    "has not been seen to answer a person yet".to_owned()
                }
                None => "has not answered yet".to_owned(),
            };
            return (State::Unproven, reason);
        }
        if let Some(Incident { record, .. }) = bot.incident() {
            let state = match record.cause {
                _ if bot.is_held_by(GuardName::Busy) => State::Busy,
                cause if cause.is_spoken() => State::Erroring,
                _ => State::Zombie,
            };
            let misses = count(record.misses as usize, "miss");
            return (state, format!("{}; {misses}. {}", record.headline(), record.reason));
        }
        if let Some((diagnosis, is_confirmed)) = trouble {
            let state = if is_confirmed { State::Erroring } else { State::Suspect };
            return match bot.misses().length() {
                0 => (state, diagnosis.headline.clone()),
                misses => (
                    state,
                    format!("{}; miss {misses} of {}", diagnosis.headline, bot.settings().failures),
                ),
            };
        }
        if service.spared_until(bot, now).is_some() {
            let since =
                service.stored().busy_since.map(|since| format!(" for {}", span(now.since(since))));
            return (State::Busy, format!("working{}", since.unwrap_or_default()));
        }
        self.health()
    }

    /// Why the canary has nothing to say, whatever it has seen before.
    fn cannot_tell(&self, is_starting: bool) -> Option<String> {
        let (bot, canary) = (self.bot, self.canary);
        if let Some(loss) = canary.loss(bot.settings())
            && (canary.account(&loss.link).is_none()
                || self.now.since(loss.since) > bot.settings().tolerance())
        {
            return Some(no_link(loss));
        }
        let last = &bot.past().last()?.record;
        (last.outcome == Outcome::Void && !is_starting && bot.current_answer().is_none()).then(
            || format!("the last probe was void: {}", last.detail.as_deref().unwrap_or_default()),
        )
    }

    fn starting(&self) -> Option<String> {
        let (service, answered) = (self.service, self.bot.current_answer().is_some());
        let reason = match service.latest_restart() {
            Some(restart) if restart.is_running() => "being restarted",
            Some(restart) if restart.cut_short && !answered => {
                "its restart was cut short; waiting for an answer"
            }
            Some(_) if !answered => "restarted; waiting for an answer",
            _ if service.supervision().state() == Some(ProcessState::Changing) => {
                "its supervisor is starting or stopping it"
            }
            _ => {
                let age = self.now.since(service.stored().starts.latest()?);
                return (age < service.policy().grace && !answered)
                    .then(|| format!("started {} ago", span(age)));
            }
        };
        Some(reason.to_owned())
    }

    /// For a bot without an incident, only a right answer that is still current shows green.
    fn health(&self) -> (State, String) {
        let (bot, settings) = (self.bot, self.bot.settings());
        if let Some(missed) = bot.pings().missed()
            && bot.misses().is_empty()
        {
            let missed = count(missed as usize, "ping");
            return (State::Suspect, format!("has missed {missed}; a probe will decide"));
        }
        let is_overdue = bot.open().is_none()
            && bot.plan().scheduled().is_some_and(|at| self.now > at + settings.timeout);
        match (bot.current_answer(), bot.past().last().and_then(|last| last.record.phrase())) {
            (Some(_), _) if is_overdue => (State::Unknown, "its probe is overdue".to_owned()),
            (Some(answer), _) if answer.latency > settings.slow => (
                State::Slow,
                format!("answered in {}; slow is {}", span(answer.latency), span(settings.slow)),
            ),
            (Some(answer), _) => (State::Healthy, format!("answered in {}", span(answer.latency))),
            (None, Some(phrase)) if !bot.misses().is_empty() => (
                State::Suspect,
                format!("{phrase} (miss {} of {})", bot.misses().length(), settings.failures),
            ),
            (None, _) if settings.passive => {
                (State::Unknown, "waiting for somebody to mention it".to_owned())
            }
            (None, _) => (State::Unknown, "waiting for its next probe".to_owned()),
        }
    }

    pub(super) fn next_probe(&self) -> Option<Instant> {
        let (at, _) = self.bot.plan().next(self.bot.settings())?;
        Some(at.max(self.bot.rests_until(self.clock).unwrap_or(self.now)))
    }
}
