//! OpenClaw: what its gateway tells over its own WebSocket, and the cures that it takes there.

pub(crate) mod config;
mod cures;
pub(crate) mod door;
pub(crate) mod jobs;
mod log;
mod opinion;
pub(crate) mod records;
pub(crate) mod references;
pub(crate) mod requests;
mod rpc;
pub(crate) mod rules;
#[cfg(test)]
mod tests;
pub(crate) mod tokens;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::opinion::opinion;
use self::records::{Account, Accounts, MOST_TURNS, Memory, Run, Sessions};
use self::rpc::{Rights, Rpc};
use super::member::{Member, Surroundings};
use super::source::{Blind, Look, Places, Reading, Source};
use super::{claims, file};
use crate::clock;
use crate::core::{BotSettings, Cure, CureOrder, Life, Records, Time};
use crate::platform::Platform;

/// How many of the latest conversations tell of context and errors.
const RECENT: usize = 16;

pub(super) struct OpenClaw;

impl Source for OpenClaw {
    fn preset(&self) -> &'static str {
        "openclaw"
    }

    fn name(&self) -> &'static str {
        "OpenClaw"
    }

    fn recognises(&self, process: &Member) -> bool {
        process.name.starts_with("openclaw-gatewa")
    }

    fn has_left_its_mark(&self, process: &Member) -> bool {
        door::lock(process).is_ok()
    }

    fn token_files(&self, process: &Member, _: &Surroundings) -> Vec<PathBuf> {
        door::files(process).unwrap_or_default()
    }

    fn places(&self, process: &Member, _: &Surroundings) -> Places {
        let Ok((_, folder, lock)) = door::lock(process) else { return Places::new() };
        vec![("OPENCLAW_CONFIG_PATH", Some(lock.config_path)), ("OPENCLAW_STATE_DIR", Some(folder))]
    }

    fn read<'a>(&'a self, look: &'a Look) -> BoxFuture<'a, Result<Reading, Blind>> {
        Box::pin(async move {
            let door = door(look).await?;
            let agent = Some(door.process.pid);
            if door.process.life != Life::Running {
                return Ok(Reading { agent, ..Reading::default() });
            }
            Ok(match read(&door, look).await {
                Ok(records) => Reading { records, agent, ..Reading::default() },
                Err(error) => Reading { agent, short_of: Some(error.into()), ..Reading::default() },
            })
        })
    }

    fn cures(&self) -> &'static [Cure] {
        &[Cure::Compact, Cure::Abort, Cure::Reconnect, Cure::Drain, Cure::NewConversation]
    }

    fn cure<'a>(
        &'a self,
        look: &'a Look,
        order: &'a CureOrder,
    ) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            let door = door(look).await.map_err(|blind| blind.why)?;
            let cure = async {
                cures::apply(&mut Rpc::open(&door, Rights::Act).await?, (&door, look), order).await
            };
            cure.await.map_err(|error| error.to_string())
        })
    }
}

async fn door(look: &Look) -> Result<door::Door, Blind> {
    let processes = look.processes.clone();
    file::blocking(move || door::find(&processes)).await?
}

/// Those of both platforms, each with its bot.
async fn accounts(
    rpc: &mut Rpc,
    door: &door::Door,
    look: &Look,
) -> Result<Vec<Account>, rpc::Error> {
    let all = rpc.call::<Accounts>("channels.status", json!({})).await?.channel_accounts;
    let tokens = Vec::from_iter(door.on_telegram.iter().map(|(name, it)| (name.as_str(), *it)));
    let bots = claims::tell(&tokens, Platform::Telegram, &look.bots);
    let with_bot = |account: Account| {
        // The gateway writes its accounts' names in lower case.
        let at = tokens.iter().position(|it| it.0.eq_ignore_ascii_case(&account.account_id));
        account.on_telegram(at.and_then(|at| *bots.get(at)?))
    };
    let on_discord = all.discord.into_iter().map(|it| it.or_by_token(&door.on_discord));
    Ok(on_discord.chain(all.telegram.into_iter().map(with_bot)).collect())
}

async fn read(door: &door::Door, look: &Look) -> Result<Records, rpc::Error> {
    let rpc = &mut Rpc::open(door, Rights::Read).await?;
    let accounts = accounts(rpc, door, look).await?;
    let recent: Sessions = rpc.call("sessions.list", json!({ "limit": RECENT })).await?;
    let active = json!({ "activeOnly": true, "limit": MOST_TURNS });
    let mut runs = Vec::new();
    for session in rpc.call::<Sessions>("sessions.list", active).await?.running() {
        // Its audit may be switched off, which only leaves the turn out of full view.
        let latest = json!({ "sessionKey": session.key, "limit": 32 });
        runs.push(Run { events: rpc.call("audit.activity.list", latest).await.ok(), session });
    }
    let at_the_model = runs.iter().filter(|run| run.tool().is_none());
    let writing = rpc.listen(&Vec::from_iter(at_the_model.map(|run| &*run.session.key))).await.ok();
    let mut memory: Memory = look.notes.get().unwrap_or_default();
    let mut log = None;
    if !runs.is_empty() || recent.sessions.iter().any(|it| !it.is_done()) {
        log = rpc.call("logs.tail", memory.log.question()).await.ok();
    }
    let told = records::Told { accounts, recent: recent.sessions, runs, writing, log };
    let mut records = told.records(&look.bots, look.quiet, &door.hosts, &mut memory, clock::wall());
    for probe in &mut records.probes {
        probe.is_disposable = door.private_channels.contains(&probe.channel);
    }
    records.scheduler = jobs::read(rpc).await;
    let probes = records.probes.iter_mut();
    let probes = probes.filter_map(|it| told.at_rest(it.bot, it.channel).map(|turn| (it, turn)));
    memory.costs.refine(rpc, probes.collect()).await;
    look.notes.put(memory);
    Ok(records)
}

/// What a gateway with this config shows at `now`, if `told` holds its answers to one look.
pub fn replay(
    told: &Value,
    config: &Value,
    (bots, quiet): (&[Arc<BotSettings>], Duration),
    memory: &mut Memory,
    now: Time,
) -> Option<Records> {
    let hosts = requests::Hosts::by(config, |url| url.as_str().map(str::to_owned));
    Some(records::Told::deserialize(told).ok()?.records(bots, quiet, &hosts, memory, now))
}
