//! Which bots have ever answered the canary. The store tells, whether or not the canary runs.

use std::sync::Arc;

use crate::clock;
use crate::config::Config;
use crate::core::{BotSettings, Core, Mode, ProbeRecord};
use crate::daemon;
use crate::store::{self, Reader};

/// Void probes say nothing of a bot, so a few more than the last are looked at.
const PROBES_READ: u16 = 20;

/// A bot that has never answered in its present channel.
pub(crate) struct Unproven {
    pub bot: Arc<BotSettings>,
    /// Its latest miss there. `None` if it has yet to be tried.
    pub miss: Option<ProbeRecord>,
}

/// It blocks on the store.
pub(crate) fn unproven(config: &Config) -> Result<Vec<Unproven>, store::Error> {
    let reader = Reader::open(&config.state)?;
    let saved = reader.saved()?;
    let settings = config.settings(&daemon::overrides_for(config, &saved), Mode::OnRequest);
    let names = Core::new(settings.clone(), saved, clock::now(), 0).unproven();
    let mut unproven = Vec::new();
    for bot in settings.bots.into_iter().filter(|bot| names.contains(&bot.name)) {
        let probes = reader.latest_probes(&bot.name, &store::ever(), PROBES_READ)?;
        let misses = probes.into_iter().filter(|probe| {
            probe.outcome.is_miss() && probe.posted.is_some_and(|it| it.channel == bot.channel)
        });
        let miss = misses.max_by_key(|probe| probe.sent_at);
        unproven.push(Unproven { bot, miss });
    }
    Ok(unproven)
}
