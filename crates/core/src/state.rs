//! Each bot's state, with its reason, and the canary's own condition.

use super::guard::Case;
use super::insight::Insight;
use super::service::Service;
use super::words::count;
use super::{
    BotName, BotSettings, BotStatus, Condition, Control, Core, DAY, GuardName, Outcome, ProbeCost,
    ProcessState, Purpose, State, Time, Why, millis, span,
};

impl BotStatus {
    /// A bot of which nothing is known but its settings.
    pub fn unknown(bot: &BotSettings, reason: &str) -> Self {
        Self {
            name: bot.name.clone(),
            state: State::Unknown,
            reason: reason.to_owned(),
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
            misses: 0,
            paused_until: None,
            incident: None,
            pages: Vec::new(),
            guard: None,
            held_until: None,
            uptime_ms: None,
            memory_bytes: None,
            agent: None,
            restarts_24h: 0,
            failed_restarts_24h: 0,
            other_starts_24h: 0,
        }
    }
}

impl Core {
    /// Every bot, by name.
    pub fn status(&self, now: Time) -> Vec<BotStatus> {
        let mut all: Vec<_> = self.cases(now).map(|case| case.status()).collect();
        all.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub fn why(&self, name: &BotName, now: Time) -> Option<Why> {
        self.cases(now).find(|case| case.bot.name() == name).map(|case| case.why())
    }

    /// The bots that have never answered in their present channels.
    pub fn unproven(&self) -> Vec<BotName> {
        let bots = self.fleet.bots().map(|(_, bot)| bot);
        bots.filter(|bot| !bot.is_proven()).map(|bot| bot.name().clone()).collect()
    }

    pub fn condition(&self) -> Condition {
        let cx = &self.cx;
        let store =
            cx.store_fault.as_ref().map(|fault| format!("the store cannot be written: {fault}"));
        let lost = cx.link.loss().map(|loss| format!("no link to Discord: {}", loss.reason));
        let mut probed =
            self.fleet.bots().filter_map(|(_, bot)| Some((bot, &bot.last()?.record))).peekable();
        let all_void = probed.peek().is_some() && probed.all(|(bot, _)| bot.is_out_of_sight());
        Condition {
            blind: cx.link.loss().map(|loss| (loss.since, loss.reason.clone())),
            observing: cx.observing().map(str::to_owned).or(store.clone()),
            fault: lost.or(store).or(all_void.then(|| "every bot's probes are void".to_owned())),
        }
    }

    fn cases(&self, now: Time) -> impl Iterator<Item = Case<'_>> {
        let (fleet, cx) = (&self.fleet, &self.cx);
        fleet.bots().map(move |(service, bot)| Case { now, bot, service, fleet, cx, cure: None })
    }
}

fn is_down(service: &Service) -> Option<&'static str> {
    match service.supervision.state()? {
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
        let (state, reason) = self.state();
        let incident = bot.incident().map(|incident| &incident.record);
        let number = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        let started = service.memory.starts.latest().filter(|_| is_down(service).is_none());
        let failed = service.memory.budget.failed_today(now);
        BotStatus {
            state,
            service: (service.settings.control != Control::None).then(|| service.name().clone()),
            last_probe_at: bot.last().map(|last| last.record.sent_at),
            last_outcome: bot.last().map(|last| last.record.outcome),
            latency_ms: bot.answer.map(|answer| millis(answer.latency)),
            next_probe_at: self.next_probe().map(|(at, _)| at),
            probe_cost: bot
                .probe_tokens
                .map_or(bot.settings.estimate(), |tokens| ProbeCost { tokens, is_measured: true }),
            misses: bot.run.length(),
            paused_until: bot.pause(now).map(|(until, _)| until),
            incident: incident.map(|incident| incident.id),
            pages: self.cx.pages_of(bot.name()),
            guard: incident.and_then(|incident| incident.guard),
            held_until: incident.and_then(|incident| incident.guard.and(incident.until)),
            has_logs: service.settings.control == Control::Supervisor,
            uptime_ms: started.map(|start| millis(now.since(start))),
            memory_bytes: service.supervision.memory(),
            agent: service.agent_status(bot),
            restarts_24h: number(service.memory.budget.today(now).len().saturating_sub(failed)),
            failed_restarts_24h: number(failed),
            other_starts_24h: number(service.memory.starts.others_within(DAY, now).len()),
            ..BotStatus::unknown(&bot.settings, &reason)
        }
    }

    /// The first state that applies, and why.
    fn state(&self) -> (State, String) {
        let (bot, service, now) = (self.bot, self.service, self.now);
        if let Some((_, why)) = bot.pause(now) {
            return (State::Paused, why);
        }
        let starting = self.starting();
        if let Some(reason) = self.cannot_tell(starting.is_some()) {
            return (State::Unknown, reason);
        }
        if let Some(reason) = is_down(service) {
            return (State::Down, reason.to_owned());
        }
        if let insight @ Insight::Dead(_) = service.insight(bot)
            && starting.is_none()
        {
            return (State::Down, format!("its process is {insight}"));
        }
        if let Some(reason) = starting {
            return (State::Starting, reason);
        }
        if !bot.is_proven() {
            let reason = match bot.last().and_then(|last| last.record.phrase()) {
                _ if bot.memory.is_reworded => {
                    "has not answered since its probe's text changed".to_owned()
                }
                Some(phrase) => format!("has never answered: {phrase}"),
                None if bot.settings.passive => {
                    "has not been seen to answer a person yet".to_owned()
                }
                None => "has not answered yet".to_owned(),
            };
            return (State::Unproven, reason);
        }
        if let Some(incident) = bot.incident() {
            let record = &incident.record;
            let state = match record.cause {
                _ if incident.is_held_by(GuardName::Busy) => State::Busy,
                cause if cause.is_spoken() => State::Erroring,
                _ => State::Zombie,
            };
            let misses = count(record.misses as usize, "miss");
            return (state, format!("{} ({misses}). {}", record.phrase(), record.reason));
        }
        if service.spared_until(bot, now).is_some() {
            let since =
                service.memory.busy_since.map(|since| format!(" for {}", span(now.since(since))));
            return (State::Busy, format!("working{}", since.unwrap_or_default()));
        }
        self.health()
    }

    /// Why the canary has nothing to say, whatever it has seen before.
    fn cannot_tell(&self, starting: bool) -> Option<String> {
        let (bot, cx) = (self.bot, self.cx);
        let cut = cx.link.loss().filter(|loss| {
            cx.link.user().is_none() || self.now.since(loss.since) > bot.settings.tolerance()
        });
        if let Some(loss) = cut {
            return Some(format!("no link to Discord: {}", loss.reason));
        }
        let void =
            &bot.last().filter(|last| last.record.outcome == Outcome::Void && !starting)?.record;
        let current = bot.current_answer().is_some();
        (!current).then(|| {
            format!("the last probe was void: {}", void.detail.as_deref().unwrap_or_default())
        })
    }

    fn starting(&self) -> Option<String> {
        let (bot, service) = (self.bot, self.service);
        let answered = bot.current_answer().is_some();
        match &service.memory.restart {
            Some(restart) if restart.is_running() => Some("being restarted".to_owned()),
            Some(restart) if restart.is_cut_short() && !answered => {
                Some("its restart was cut short; waiting for an answer".to_owned())
            }
            Some(_) if !answered => Some("restarted; waiting for an answer".to_owned()),
            _ if service.supervision.state() == Some(ProcessState::Changing) => {
                Some("its supervisor is starting or stopping it".to_owned())
            }
            _ => {
                let age = self.now.since(service.memory.starts.latest()?);
                (age < service.policy().grace && !answered)
                    .then(|| format!("started {} ago", span(age)))
            }
        }
    }

    /// For a bot without an incident: only a right answer that is still current shows green.
    fn health(&self) -> (State, String) {
        let (bot, settings) = (self.bot, &self.bot.settings);
        let overdue = bot
            .plan
            .scheduled
            .is_some_and(|at| bot.open.is_none() && self.now > at + settings.timeout);
        match (bot.current_answer(), bot.last().and_then(|last| last.record.phrase())) {
            (Some(_), _) if overdue => (State::Unknown, "its probe is overdue".to_owned()),
            (Some(answer), _) if answer.latency > settings.slow => (
                State::Slow,
                format!("answered in {}; slow is {}", span(answer.latency), span(settings.slow)),
            ),
            (Some(answer), _) => (State::Healthy, format!("answered in {}", span(answer.latency))),
            (None, Some(phrase)) if !bot.run.is_empty() => (
                State::Suspect,
                format!("{phrase} (miss {} of {})", bot.run.length(), settings.failures),
            ),
            (None, _) if settings.passive => {
                (State::Unknown, "waiting for somebody to mention it".to_owned())
            }
            (None, _) => (State::Unknown, "waiting for its next probe".to_owned()),
        }
    }

    pub(crate) fn next_probe(&self) -> Option<(Time, Purpose)> {
        let (at, purpose) = self.bot.plan.next(&self.bot.settings)?;
        Some((at.max(self.bot.rests_until(self.now).unwrap_or(self.now)), purpose))
    }
}
