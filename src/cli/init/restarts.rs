//! The restarts that a person has agreed to, with or without a running canary.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use crate::clock;
use crate::config::{Config, Overrides};
use crate::control::Client;
use crate::core::{
    BotSettings, Command, Mode, Reply, RestartId, RestartRecord, RestartResult, ServiceName,
    Trigger, Verdict,
};
use crate::evidence::{Inspector, Subject};
use crate::supervisor::{Spec, Supervisors};
use crate::view::sentence;

/// Restarts each of their services once. Each bot comes with the processes that it was found in.
/// An error says why one was not restarted.
pub(super) async fn restart(
    config: &Config,
    canary: Option<&Client>,
    bots: &[(&BotSettings, &[u32])],
) -> BTreeMap<ServiceName, Result<(), String>> {
    let leads = BTreeMap::from_iter(bots.iter().map(|lead| (lead.0.service.clone(), *lead)));
    let supervisors = Supervisors::new(config.secret_variables());
    let results = join_all(leads.values().map(async |(bot, found_in)| {
        let spec = config.services.get(&bot.service).ok_or("its file has no [restart]")?;
        // A name in an older file may have passed to a neighbour.
        let pids = supervisors.inspect(spec).await.pids;
        if pids.is_some_and(|pids| !found_in.contains(&pids.main)) {
            return Err(format!("{} is not the process that it was found in", bot.service));
        }
        match canary {
            Some(canary) => by_the_canary(canary, bot).await,
            None => by_ourselves(&supervisors, spec, bot).await,
        }
    }));
    let results = results.await.into_iter().map(|it| it.map_err(|why| sentence::line(&why)));
    leads.into_keys().zip(results).collect()
}

/// A canary that runs must know that the new start is its own.
async fn by_the_canary(canary: &Client, bot: &BotSettings) -> Result<(), String> {
    let reply = canary.command(Command::Restart { bot: bot.name.clone() }).await;
    match reply.map_err(|error| error.to_string())? {
        Reply::Restarted(restart) if restart.result == Verdict::Failed => {
            Err(sentence::verdict(&restart))
        }
        Reply::Refused(why) => Err(why),
        _ => Ok(()),
    }
}

async fn by_ourselves(
    supervisors: &Supervisors,
    spec: &Spec,
    bot: &BotSettings,
) -> Result<(), String> {
    let record = RestartRecord {
        id: RestartId::default(),
        service: bot.service.clone(),
        bots: vec![bot.name.clone()],
        incidents: Vec::new(),
        started_at: clock::wall(),
        trigger: Trigger::Person,
        reason: "The canary was admitted.".to_owned(),
        fresh: false,
        result: Verdict::Running,
        detail: None,
        ended_at: None,
    };
    match supervisors.restart(spec, &record).await {
        RestartResult::Failed(why) => Err(why),
        // The probe will tell.
        _ => Ok(()),
    }
}

/// Whether the agent's own records show a turn or a job under way.
pub(super) async fn is_at_work(config: &Config, service: &ServiceName) -> bool {
    let Some(spec) = config.services.get(service) else { return false };
    let supervisors = Supervisors::new(config.secret_variables());
    let subject = Subject::new(service, &config.settings(&Overrides::default(), Mode::Watch));
    let place = supervisors.inspect(spec).await.whereabouts();
    let sight = Inspector::new(supervisors.hosts().clone()).look(&subject, &place).await;
    sight.inside.records.is_some_and(|records| {
        records.has_background_work || records.turns.is_some_and(|turns| !turns.is_empty())
    })
}
