//! What a restart by hand would hit, for the terminal and Discord alike.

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
    /// Those of `leads` whose service had nothing wrong with it.
    sound: Vec<BotName>,
}

/// Those that fail are preferred, and come first.
pub fn one_of_each_service<'a>(chosen: &[BotName], fleet: &'a [BotStatus]) -> Vec<&'a BotStatus> {
    let mut bots: Vec<_> =
        fleet.iter().filter(|it| chosen.contains(&it.name) && it.service.is_some()).collect();
    bots.sort_by_key(|it| (&it.service, it.state.is_fine()));
    bots.dedup_by_key(|it| &it.service);
    bots.sort_by_key(|it| (it.state.is_fine(), &it.name));
    bots
}

impl RestartPlan {
    pub fn new(chosen: &[BotName], fleet: &[BotStatus]) -> Self {
        let is_chosen = |bot: &BotStatus| chosen.contains(&bot.name);
        let bots = one_of_each_service(chosen, fleet);
        let beyond = fleet.iter().filter(|it| is_chosen(it) && it.service.is_none());
        let hit = || fleet.iter().filter(|it| bots.iter().any(|lead| lead.service == it.service));
        let works = |it: &BotStatus| {
            it.state == State::Busy
                || it.agent.as_ref().is_some_and(|it| it.doing == Some(Doing::Working))
        };
        let is_sound =
            |lead: &&BotStatus| hit().all(|it| it.service != lead.service || it.state.is_fine());
        let name = |bot: &BotStatus| bot.name.clone();
        Self {
            leads: bots.iter().copied().map(name).collect(),
            beyond_reach: beyond.map(name).collect(),
            at_work: hit().filter(|it| works(it)).map(name).collect(),
            siblings: hit()
                .filter(|it| it.state.is_fine() && !works(it) && !is_chosen(it))
                .map(name)
                .collect(),
            sound: bots.iter().copied().filter(is_sound).map(name).collect(),
        }
    }

    /// A sentence for each kind of harm.
    pub fn warnings(&self) -> Vec<String> {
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
        ];
        warnings.into_iter().flatten().collect()
    }

    /// Whether the rest should be spared: what broke a healthy bot, such as a bad update, would
    /// break them too.
    pub fn halts_after(&self, lead: &BotName, restart: &RestartRecord) -> bool {
        restart.result.is_bad() && self.sound.contains(lead)
    }
}
