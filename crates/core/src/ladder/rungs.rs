//! Which cure fits an incident, and which guards have a say in it.

use super::{LATELY, MOST_A_DAY};
use crate::bot::Bot;
use crate::guard::Case;
use crate::insight::Insight;
use crate::pages::Page;
use crate::words::capital;
use crate::{Alert, AlertKind, Cause, ChannelId, Cure, GuardName, ProcessState, Step, Verdict};

/// A cure is skipped once this many tries in a row were in vain. One may have met another fault.
const IN_VAIN: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rung {
    pub cure: Cure,
    pub channel: ChannelId,
    pub in_incident: bool,
}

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
            // A turn that hangs or has overflowed is no work.
            GuardName::Busy | GuardName::Patience => !matches!(self, Self::Abort | Self::Compact),
            GuardName::Cause => self != Self::Compact,
            _ => true,
        }
    }
}

impl Case<'_> {
    /// The cure to try next. `None` leaves the restart.
    pub fn rung(&self) -> Option<Rung> {
        self.untried().into_iter().find(|rung| self.skip(rung.cure).is_none())
    }

    /// The cures that fit the incident and have not been tried in it, smallest first.
    fn untried(&self) -> Vec<Rung> {
        let (bot, service) = (self.bot, self.service);
        let incident = bot.incident().map(|it| &it.record);
        // Only a probe can verify a cure, and what a restart has not mended is beyond them all.
        let Some(incident) = incident.filter(|it| {
            !service.settings.cures.is_empty() && !bot.settings.passive && it.restarts.is_empty()
        }) else {
            return Vec::new();
        };
        let insight = service.insight(bot);
        let runs = service.supervision.state().is_none_or(|it| it == ProcessState::Running);
        // In a fleet-wide failure, the trial restart decides.
        let is_fleets = service.memory.waived_at.is_some() || self.census().is_widespread();
        if !runs || matches!(insight, Insight::Dead(_)) || is_fleets {
            return Vec::new();
        }
        let (well, failing) = service.siblings(bot, self.now);
        let is_alone = failing.is_empty() || !well.is_empty();
        let is_mute = !incident.cause.is_spoken() && incident.quote.is_none();
        let (home, hung) = (bot.settings.channel, self.hung_in(&insight));
        let can_abort = hung.is_some() && service.offers(Cure::Abort);
        let fitting = [
            (Cure::Compact, (incident.cause == Cause::Context).then_some(home)),
            (Cure::Abort, hung.filter(|_| is_alone)),
            (Cure::Reconnect, (is_mute && is_alone && !can_abort).then_some(home)),
            (Cure::First, Some(home)),
            (Cure::Drain, self.can_drain().then_some(home)),
        ];
        let is_new = |cure: &Cure| incident.cures.iter().all(|tried| tried.cure != *cure);
        let left = fitting.into_iter().filter(|(cure, _)| service.offers(*cure) && is_new(cure));
        left.filter_map(|(cure, channel)| Some(Rung { cure, channel: channel?, in_incident: true }))
            .collect()
    }

    /// The conversation whose turn hangs: a task's, which probes queue behind, or else the probe's.
    fn hung_in(&self, insight: &Insight) -> Option<ChannelId> {
        let Insight::Hung { for_quiet } = *insight else { return None };
        let tasks = self.service.view(self.bot).tasks();
        match for_quiet {
            true => tasks.min_by_key(|it| it.began)?.turn.channel,
            false => Some(self.bot.settings.channel),
        }
    }

    /// Whether only its siblings' work holds the restart, and no hung turn would keep a drain waiting.
    fn can_drain(&self) -> bool {
        let hangs = |bot: &Bot| matches!(self.service.insight(bot), Insight::Hung { .. });
        self.service.offers(Cure::Drain)
            && self.is_held_by_work(None)
            && !self.is_held_by_work(Some(Cure::Drain))
            && !self.service.bots.iter().any(hangs)
    }

    pub(super) fn is_held_by_work(&self, cure: Option<Cure>) -> bool {
        Case { cure, ..*self }.objection(|guard| guard == GuardName::Busy).is_some()
    }

    fn skip(&self, cure: Cure) -> Option<Skip> {
        let tries = self.service.bots.iter().flat_map(|bot| &bot.memory.ladder.tries);
        let mut tries: Vec<_> = tries
            .filter(|it| it.cure == cure && it.in_incident && self.now.since(it.at) < LATELY)
            .filter(|it| it.result != Verdict::Unverified)
            .collect();
        tries.sort_by_key(|it| it.at);
        if tries.iter().rev().take_while(|it| it.result.is_bad()).count() >= IN_VAIN {
            Some(Skip::InVain)
        } else {
            self.bot.memory.ladder.is_used_up(cure, self.now).then_some(Skip::UsedUp)
        }
    }

    /// The cures before the next step that the bot has had too often.
    pub(super) fn used_up(&self) -> Vec<Cure> {
        let skips = self.untried().into_iter().map_while(|it| Some((it.cure, self.skip(it.cure)?)));
        skips.filter(|(_, skip)| *skip == Skip::UsedUp).map(|(cure, _)| cure).collect()
    }

    /// What has been tried and what is passed over, a sentence each.
    pub fn ladder_facts(&self) -> Vec<String> {
        let tried = self.bot.incident().into_iter().flat_map(|it| &it.record.cures);
        let elsewhere = self.bot.attempt().filter(|it| !it.in_incident).map(|it| &it.record);
        let tried = tried.chain(elsewhere).map(|it| match &it.detail {
            Some(detail) => format!("{}: {detail}", it.sentence().trim_end_matches('.')),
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
    pub fn needs_a_new_conversation(&self) -> bool {
        let service = self.service;
        let may_discard = service.settings.fresh && service.policy().on.contains(&Cause::Context);
        self.bot.incident().is_some_and(|it| it.record.cause == Cause::Context)
            && (service.offers(Cure::Compact) || service.offers(Cure::NewConversation))
            && !may_discard
    }
}

pub(super) fn recurring(bot: &Bot, cure: Cure) -> Page {
    let text = format!(
        "{} was tried {MOST_A_DAY} times in a day, and the same fault is back.",
        capital(cure.phrase())
    );
    let title = format!("{} needs the same cure again and again", bot.name());
    let alert = Alert::new(AlertKind::Recurring, title, text).about([bot.name()]).needing(
        "takes the next step instead, and does not page for this again.",
        Step::Logs.told("Look in its log for why that keeps happening."),
    );
    Alert { incident: bot.incident().map(|it| it.record.id), ..alert }.page(bot.name())
}
