//! What a restart by hand would hit, for the terminal and Discord alike.

use std::collections::BTreeSet;

use crate::core::words::list;
use crate::core::{BotName, BotStatus, Doing, RestartRecord, State};

pub struct RestartPlan {
    /// One bot of each service, in the order of their restarts: those that fail go first.
    pub leads: Vec<BotName>,
    /// Those that have no service.
    pub beyond_reach: Vec<BotName>,
    at_work: Vec<BotName>,
    /// Healthy, and not asked for.
    siblings: Vec<BotName>,
    /// Not running, perhaps on purpose, and asked for among others.
    down: Vec<BotName>,
    /// A sentence for each service whose config would be refused.
    refused: Vec<String>,
    /// Those of `leads` whose service had nothing wrong with it.
    sound: Vec<BotName>,
}

/// A pause hides the state, as before an update.
fn is_well(bot: &BotStatus) -> bool {
    bot.state.is_fine() || bot.state == State::Paused && bot.incident.is_none()
}

/// Those that fail are preferred, and come first.
pub fn one_of_each_service<'a>(chosen: &[BotName], fleet: &'a [BotStatus]) -> Vec<&'a BotStatus> {
    let chosen = BTreeSet::from_iter(chosen);
    let mut bots: Vec<_> =
        fleet.iter().filter(|it| chosen.contains(&it.name) && it.service.is_some()).collect();
    bots.sort_by_key(|it| (&it.service, is_well(it)));
    bots.dedup_by_key(|it| &it.service);
    bots.sort_by_key(|it| (is_well(it), &it.name));
    bots
}

impl RestartPlan {
    pub fn new(chosen: &[BotName], fleet: &[BotStatus]) -> Self {
        let (bots, chosen) = (one_of_each_service(chosen, fleet), BTreeSet::from_iter(chosen));
        let is_chosen = |bot: &BotStatus| chosen.contains(&bot.name);
        let services = BTreeSet::from_iter(bots.iter().map(|lead| &lead.service));
        let beyond = fleet.iter().filter(|it| is_chosen(it) && it.service.is_none());
        let hit = || fleet.iter().filter(|it| services.contains(&it.service));
        let works = |it: &BotStatus| {
            it.state == State::Busy
                || it.agent.as_ref().is_some_and(|it| it.doing == Some(Doing::Working))
        };
        let ailing = BTreeSet::from_iter(hit().filter(|it| !is_well(it)).map(|it| &it.service));
        let is_sound = |lead: &&BotStatus| !ailing.contains(&lead.service);
        let name = |bot: &BotStatus| bot.name.clone();
        let refused = bots.iter().filter_map(|bot| {
            let refusal = bot.config.as_ref()?.refusal.as_ref()?;
            Some(format!(
                "{} may not come up again, since its config is broken: {refusal}.",
                bot.name
            ))
        });
        Self {
            refused: refused.collect(),
            leads: bots.iter().copied().map(name).collect(),
            beyond_reach: beyond.map(name).collect(),
            at_work: hit().filter(|it| works(it)).map(name).collect(),
            siblings: hit()
                .filter(|it| it.state.is_fine() && !works(it) && !is_chosen(it))
                .map(name)
                .collect(),
            down: hit().filter(|it| bots.len() > 1 && it.state == State::Down).map(name).collect(),
            sound: bots.iter().copied().filter(is_sound).map(name).collect(),
        }
    }

    /// Whether a person is asked before it is carried out.
    pub fn needs_consent(&self) -> bool {
        self.leads.len() > 1 || !self.warnings().is_empty()
    }

    /// Whether even a script must say that it means it.
    pub fn meets_a_broken_config(&self) -> bool {
        !self.refused.is_empty()
    }

    /// A sentence for each kind of harm.
    pub fn warnings(&self) -> Vec<String> {
        [self.refused.clone(), self.harms()].concat()
    }

    /// Those that do not come from a config.
    pub fn harms(&self) -> Vec<String> {
        let of = |bots: &[BotName], [one, many]: [&str; 2]| match bots {
            [] => None,
            [bot] => Some(format!("{bot} {one}")),
            bots => Some(format!("{} {many}", list(bots, 8))),
        };
        let warnings = [
            of(
                &self.at_work,
                ["is at work, and would lose it.", "are at work, and would lose it."],
            ),
            of(
                &self.siblings,
                [
                    "is healthy, and would be restarted too.",
                    "are healthy, and would be restarted too.",
                ],
            ),
            of(
                &self.down,
                ["is not running, and would be started.", "are not running, and would be started."],
            ),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// Whether the rest should be spared: what broke a healthy bot, such as a bad update, would
    /// break them too.
    pub fn halts_after(&self, lead: &BotName, restart: &RestartRecord) -> bool {
        restart.result.is_bad() && self.sound.contains(lead)
    }
}
