//! Which cure fits an incident. The smallest is tried first, and a restart only if none has helped.

use super::guard::Case;
use crate::base::ChannelId;
use crate::base::words::capital;
use crate::bot::{Bot, Incident, MOST_A_DAY, Rung};
use crate::edge::{
    Alert, AlertKind, Cause, Cure, CureRecord, GuardName, Problem, ProcessState, Step, Verdict,
};
use crate::inside::AgentState;
use crate::page::{BotTrouble, Page, Topic, Trouble};

/// A cure is skipped once this many tries in a row were in vain. One may have met another fault.
const IN_VAIN: usize = 2;

/// Why a cure that fits is passed over.
#[derive(Clone, Copy, PartialEq)]
enum Skip {
    UsedUp,
    InVain,
}

impl Cure {
    /// Whether `guard` can hold it back. A new guard can, unless it is named here.
    pub(crate) fn heeds(self, guard: GuardName) -> bool {
        match guard {
            // These two ration restarts.
            GuardName::Backoff | GuardName::Budget => self == Self::Drain,
            // A turn that hangs or has overflowed is no work, and SIGCONT ends none.
            GuardName::Busy | GuardName::Patience => {
                !matches!(self, Self::Abort | Self::Compact | Self::Continue)
            }
            // A process that runs on keeps the config that it has.
            GuardName::Config => matches!(self, Self::First | Self::Drain),
            GuardName::Cause => !matches!(self, Self::Compact | Self::Rollback),
            _ => true,
        }
    }
}

impl Case<'_> {
    /// The cure to try next. `None` leaves the restart.
    pub(super) fn rung(&self) -> Option<Rung> {
        self.untried().into_iter().find(|rung| self.skip(rung.cure).is_none())
    }

    /// The cures that have been tried in its incident.
    pub(super) fn cures_tried(&self) -> &[CureRecord] {
        self.bot.incident().map_or(&[], |incident| &incident.record.cures)
    }

    /// The cures that fit the incident and have not been tried in it, smallest first.
    fn untried(&self) -> Vec<Rung> {
        let mut rungs = self.inside_the_process();
        if self.rollback_fits() {
            // Only what frees one turn is tried first.
            let is_smaller =
                |it: &&Rung| matches!(it.cure, Cure::Continue | Cure::Abort | Cure::Compact);
            let place = rungs.iter().take_while(is_smaller).count();
            rungs.insert(
                place,
                Rung {
                    cure: Cure::Rollback,
                    channel: self.bot.settings().channel,
                    in_incident: true,
                },
            );
        }
        rungs
    }

    fn rollback_fits(&self) -> bool {
        let Some(Incident { record, .. }) = self.bot.incident() else { return false };
        self.bot.diagnosis().is_some_and(|it| it.suspects_config)
            && self.service.may_roll_back(self.bot, self.clock.instant_of(record.confirmed_at))
            && record.cures.iter().all(|tried| tried.cure != Cure::Rollback)
    }

    fn inside_the_process(&self) -> Vec<Rung> {
        let (bot, service) = (self.bot, self.service);
        let (Some(Incident { record, .. }), Some(diagnosis)) = (bot.incident(), bot.diagnosis())
        else {
            return Vec::new();
        };
        let (problem, state) = (diagnosis.problem, service.agent_state(bot));
        let runs = service.supervision().state().is_none_or(|it| it == ProcessState::Running);
        let is_the_fleets =
            || service.stored().waived_at.is_some() || self.census().is_widespread();
        // Only a probe can verify a cure, and what a restart has not mended is beyond them all. In a
        // fleet-wide failure, the trial restart decides.
        if service.settings().cures.is_empty()
            || bot.settings().passive
            || !record.restarts.is_empty()
            || !runs
            || problem != Problem::Frozen && (state.is_dead() || is_the_fleets())
        {
            return Vec::new();
        }
        let (well, failing) = service.siblings(bot, self.now);
        let is_alone = failing.is_empty() || !well.is_empty();
        let is_mute = !diagnosis.cause.is_spoken() && problem != Problem::Canned;
        let is_running = !state.is_dead();
        let (home, hung) = (bot.settings().channel, self.hung_in(&state));
        let can_abort = hung.is_some() && service.offers(Cure::Abort);
        let fitting = [
            (Cure::Continue, home, problem == Problem::Frozen),
            (Cure::Compact, home, problem == Problem::ContextFull),
            (Cure::Abort, hung.unwrap_or(home), can_abort && is_alone),
            (Cure::Reconnect, home, is_running && is_mute && is_alone && !can_abort),
            (Cure::First, home, is_running),
            (Cure::Drain, home, is_running && self.can_drain()),
        ];
        let is_new = |cure: Cure| {
            let mut tries = record.cures.iter().filter(|tried| tried.cure == cure);
            tries.all(|tried| cure.is_repeatable() && tried.result == Verdict::Unverified)
        };
        let left = fitting
            .into_iter()
            .filter(|&(cure, _, fits)| fits && service.offers(cure) && is_new(cure));
        left.map(|(cure, channel, _)| Rung { cure, channel, in_incident: true }).collect()
    }

    /// The conversation whose turn hangs: a task's, which probes queue behind, or else the probe's.
    fn hung_in(&self, state: &AgentState) -> Option<ChannelId> {
        match state {
            AgentState::Hung { for_quiet: true } => {
                self.service.view(self.bot).tasks().min_by_key(|it| it.began)?.turn.channel
            }
            AgentState::Hung { for_quiet: false } => Some(self.bot.settings().channel),
            _ => None,
        }
    }

    /// Whether only its siblings' work holds the restart, and no hung turn would keep a drain waiting.
    fn can_drain(&self) -> bool {
        let hangs = |bot: &Bot| matches!(self.service.agent_state(bot), AgentState::Hung { .. });
        self.service.offers(Cure::Drain)
            && self.is_held_by_work(None)
            && !self.is_held_by_work(Some(Cure::Drain))
            && !self.service.bots().iter().any(hangs)
    }

    pub(super) fn is_held_by_work(&self, cure: Option<Cure>) -> bool {
        Case { cure, ..*self }.objection(|guard| guard == GuardName::Busy).is_some()
    }

    fn skip(&self, cure: Cure) -> Option<Skip> {
        let tries =
            self.service.bots().iter().flat_map(|bot| bot.stored().ladder.tries(cure, self.now));
        let mut tries: Vec<_> =
            tries.filter(|it| it.in_incident && it.result != Verdict::Unverified).collect();
        tries.sort_by_key(|it| it.at);
        if tries.iter().rev().take_while(|it| it.result.is_bad()).count() >= IN_VAIN {
            Some(Skip::InVain)
        } else {
            (self.bot.stored().ladder.today(cure, self.now) >= MOST_A_DAY).then_some(Skip::UsedUp)
        }
    }

    /// A page for each cure before the next step that the bot has had too often.
    pub(super) fn recurring_pages(&self) -> Vec<(Trouble, Page)> {
        let skips = self.untried().into_iter().map_while(|it| Some((it.cure, self.skip(it.cure)?)));
        let pages = skips.filter(|(_, skip)| *skip == Skip::UsedUp).map(|(cure, _)| {
            let (bot, tried) = (self.bot, capital(cure.phrase()));
            let text = format!(
                "{tried} was tried {MOST_A_DAY} times in a day, and the same fault is back."
            );
            let title = format!("{} needs the same cure again and again", bot.name());
            let alert = Alert::new(AlertKind::Recurring, title, text).about([bot.name()]).needing(
                "takes the next step instead, and does not page for this again.",
                Step::Logs.told("Look in its log for why that keeps happening."),
            );
            let alert = Alert { incident: bot.incident().map(|it| it.record.id), ..alert };
            (
                bot.trouble(BotTrouble::Recurring(cure)),
                Page::new(alert, Topic::Cure(bot.id().clone(), cure)),
            )
        });
        pages.collect()
    }

    /// What has been tried and what is passed over, a sentence each.
    pub fn ladder_facts(&self) -> Vec<String> {
        let elsewhere = self.bot.attempt().filter(|it| !it.in_incident).map(|it| &it.record);
        let tried = self.cures_tried().iter().chain(elsewhere).map(|it| match &it.detail {
            Some(detail) => format!("{}: {detail}", it.clause()),
            None => it.sentence(),
        });
        let skipped = self.untried().into_iter().filter_map(|Rung { cure, .. }| {
            let why = match self.skip(cure)? {
                Skip::UsedUp => format!("it has had that {MOST_A_DAY} times in a day"),
                Skip::InVain => format!("that has not helped the last {IN_VAIN} times"),
            };
            Some(format!("The canary skips {}: {why}.", cure.phrase()))
        });
        tried.chain(skipped).collect()
    }

    /// What follows if no guard objects, to end a sentence.
    pub fn next_step(&self) -> String {
        match self.rung() {
            Some(rung) => format!("the canary tries {}", rung.cure.phrase()),
            None if self.needs_a_new_conversation() => "a person is paged".to_owned(),
            None => "it is restarted".to_owned(),
        }
    }

    /// Whether its context is full, and a restart would only load it again at its siblings' cost.
    pub(super) fn needs_a_new_conversation(&self) -> bool {
        let service = self.service;
        let may_discard = service.settings().fresh && service.policy().on.contains(&Cause::Context);
        self.bot.diagnosis().is_some_and(|it| it.problem == Problem::ContextFull)
            && (service.offers(Cure::Compact) || service.offers(Cure::NewConversation))
            && !may_discard
    }
}
