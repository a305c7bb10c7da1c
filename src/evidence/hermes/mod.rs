//! Hermes: what its state file, its database and its log of errors show. It takes no cure from
//! outside, but a new message ends a hung turn in its conversation, and a retry is one.

mod conversations;
pub(crate) mod errors;
pub(crate) mod jobs;
mod profiles;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::Value;

use self::conversations::Database;
use self::errors::Errors;
use super::member::{Member, Surroundings, first_that_keeps};
use super::source::{Blind, Look, Places, Reading, Source};
use super::{file, identify};
use crate::clock;
use crate::core::{BotSettings, ContextUse, Fault, FaultKind, Records, Time};
use crate::host::steps;

const MOST_BYTES: u64 = 64 << 10;
/// Its event loop writes a heartbeat every 30 s. Without one, nothing keeps its files true.
const STALE_AFTER: Duration = Duration::from_mins(2);

pub(super) struct Hermes;

/// `gateway_state.json`.
#[derive(Deserialize)]
struct State {
    pid: u32,
    start_time: Option<u64>,
    /// While this is `draining`, it starts no jobs, on purpose.
    #[serde(default)]
    gateway_state: Value,
    /// How many turns are under way.
    active_agents: usize,
    /// The profiles under `profiles` that it runs too, and `default`.
    served_profiles: Option<Vec<String>>,
    /// Those of the other profiles have keys such as `NAME:discord`.
    #[serde(default)]
    platforms: HashMap<String, Value>,
}

impl Source for Hermes {
    fn preset(&self) -> &'static str {
        "hermes"
    }

    fn name(&self) -> &'static str {
        "Hermes"
    }

    fn recognises(&self, process: &Member) -> bool {
        process.name == "hermes"
    }

    fn has_left_its_mark(&self, process: &Member) -> bool {
        state(process).is_ok()
    }

    fn token_files(&self, process: &Member, _: &Surroundings) -> Vec<PathBuf> {
        let Ok((home, state)) = state(process) else { return Vec::new() };
        profiles::served(&home, &state).iter().map(|it| it.folder.join(".env")).collect()
    }

    fn places(&self, process: &Member, _: &Surroundings) -> Places {
        Vec::from_iter(state(process).map(|(home, _)| ("HERMES_HOME", Some(home))))
    }

    fn read<'a>(&'a self, look: &'a Look) -> BoxFuture<'a, Result<Reading, Blind>> {
        let look = look.clone();
        let work = move || {
            let (process, (home, state)) = first_that_keeps(&look.processes, state)
                .map_err(|it| Blind::unreadable("its state file", &it))?;
            let agent = Some(process.pid);
            Ok(match records(&home, &state, process, &look) {
                Ok(records) => Reading { records, agent, ..Reading::default() },
                Err(blind) => Reading { agent, short_of: Some(blind), ..Reading::default() },
            })
        };
        Box::pin(async move { file::blocking(work).await? })
    }
}

/// The environment of the gateway whose home this is, if it is running. Blocks.
pub(crate) fn environment(home: &Path) -> Option<HashMap<String, String>> {
    let (state, _) = file::json::<State>(&home.join("gateway_state.json"), MOST_BYTES).ok()?;
    identify::environment(state.pid, state.start_time)
}

/// `--profile NAME` moves its home to `profiles/NAME`, and shows in no variable.
fn state(process: &Member) -> io::Result<(PathBuf, State)> {
    let surroundings = process.surroundings()?;
    let usual =
        surroundings.path("HERMES_HOME").or_else(|| Some(surroundings.home()?.join(".hermes")));
    let usual = usual.ok_or(ErrorKind::NotFound)?;
    let mut error = ErrorKind::NotFound.into();
    for home in [usual.clone()].into_iter().chain(file::entries(&usual.join("profiles"))) {
        match file::json::<State>(&home.join("gateway_state.json"), MOST_BYTES) {
            Ok((it, _)) if it.pid == process.pid && process.may_have_started_at(it.start_time) => {
                return Ok((home, it));
            }
            Err(other) if other.kind() != ErrorKind::NotFound => error = other,
            _ => {}
        }
    }
    Err(error)
}

fn records(home: &Path, state: &State, process: &Member, look: &Look) -> Result<Records, Blind> {
    let heartbeat = file::head(&home.join("state/gateway.heartbeat"), 0);
    if heartbeat.is_ok_and(|(_, age)| age.min(process.age) > STALE_AFTER) {
        return Err(
            Blind::new("its heartbeat has stopped").step("Restart it, if it does not answer.")
        );
    }
    let now = clock::wall();
    let mut profiles = profiles::served(home, state);
    profiles::tell_bots(&mut profiles, process, &look.bots);
    let errors = profiles::errors(&profiles, now);
    let found = profiles::conversations(&profiles, steps::date(now, process.age))
        .map_err(|it| Blind::unreadable("its database", &it))?;

    let fault = |kind, at: Time| Fault { bot: None, kind, age: steps::since(now, at) };
    let lost = profiles::lost_links(&profiles, state, &look.bots).into_iter();
    let offline = lost.map(|(bot, since)| Fault { bot, ..fault(FaultKind::Offline, since) });
    Ok(Records {
        is_online: Some(profiles::are_online(&profiles, state, &look.bots, now - process.age)),
        scheduler: jobs::read(&profiles, process, now)
            .filter(|_| state.gateway_state != "draining"),
        faults: offline.collect(),
        ..work(&found, &errors, state, &look.bots, now)
    })
}

/// All but the state of its links.
fn work(
    found: &Database,
    errors: &Errors,
    state: &State,
    bots: &[Arc<BotSettings>],
    now: Time,
) -> Records {
    Records {
        source: Hermes.name().to_owned(),
        requests: found.requests(state.active_agents, errors, bots, now),
        turns: Some(found.turns(state.active_agents, errors, bots, now)),
        is_concurrent: true,
        context: found.tokens.map(|tokens| ContextUse { tokens, window: None }),
        probes: bots.iter().filter_map(|bot| found.probe(bot)).collect(),
        ..Records::default()
    }
}

/// What this state file, database and log show at `now`. The log comes with its last line's time.
pub fn replay(
    state: &Value,
    database: &rusqlite::Connection,
    (log, written): (&str, Time),
    bots: &[Arc<BotSettings>],
    now: Time,
) -> Option<Records> {
    let (state, found) =
        (State::deserialize(state).ok()?, Database::query(database, Time::default()).ok()?);
    Some(work(&found, &errors::parse(log, written), &state, bots, now))
}
