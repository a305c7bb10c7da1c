//! The far side of the door: all that `botcanary answer` does.

use std::io::{BufRead, Read};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;

use super::container;
use super::wire::{self, FORMAT, Head, MOST_BYTES, Outcome, Reply, Request, Whose};
use crate::evidence::machines::{self, Machines};
use crate::evidence::question::Question;
use crate::evidence::source::{Blind, Look, Notes};
use crate::evidence::table::Table;
use crate::evidence::{file, source_of};
use crate::host::steps::{self, Steps};
use crate::host::{Hosts, Pids};

/// What a canary on this machine would remember from look to look.
#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// The main process that the notes are about, and its start.
    main: Option<(u32, Option<u64>)>,
    notes: Value,
    steps: Steps,
}

/// Reads a request, and gives the line of its reply. It may move this process into a container for
/// good, so it must be called before any thread is started.
pub async fn answer(input: impl BufRead) -> String {
    let mut line = String::new();
    let _ = Read::take(input, 4 * MOST_BYTES as u64).read_line(&mut line);
    let is_ours = serde_json::from_str(&line).is_ok_and(|it: Head| it.botcanary == FORMAT);
    let without_notes = |outcome| Reply { outcome, kept: None };
    let reply = match serde_json::from_str::<Request>(&line).ok().filter(|_| is_ours) {
        Some(request) => match arrive(&request) {
            Ok(pids) => {
                let limit = request.limit;
                let reply = timeout(limit, reply(request, pids)).await;
                let reply = reply.unwrap_or_else(|_| Err(Blind::late(limit)));
                reply.unwrap_or_else(|blind| without_notes(Outcome::Answered(Err(blind))))
            }
            Err(blind) => without_notes(Outcome::Shut(blind)),
        },
        None => {
            let why = format!("botcanary {} there does not know that question", wire::VERSION);
            let blind = Blind::new(why).step("Install the canary's own version there.");
            without_notes(Outcome::Answered(Err(blind)))
        }
    };
    reply.line()
}

/// Goes where the service's files are, and names its processes as they are numbered there.
fn arrive(request: &Request) -> Result<Option<Pids>, Blind> {
    let alone = |main| Some(Pids { host: None, main, group: Vec::new(), written: None });
    let source = |family: &[_]| source_of(request.preset.as_deref(), family);
    match request.whose.clone() {
        Whose::Nobody => Ok(None),
        Whose::Pids { main, group, written, is_container } => {
            let family = Table::scan(&group).family(main, &group);
            let pids = Pids { host: None, main, group, written };
            match container::contained(&family, source(&family), is_container) {
                _ if family.first().is_some_and(|it| machines::is_younger(it, &pids)) => {
                    Ok(Some(pids))
                }
                Some((main, agent)) => container::enter(main, agent).map(alone),
                None if is_container => {
                    Err(Blind::new("its container's processes are out of view"))
                }
                None => Ok(Some(pids)),
            }
        }
        Whose::OwnContainer => {
            let family = container::own_family()?;
            // A container's root may signal each of its users, but read the environment of none.
            if !matches!(request.question, Question::Continue) {
                container::become_its_agent(&family, source(&family))?;
            }
            Ok(family.first().and_then(|main| alone(main.pid)))
        }
    }
}

async fn reply(request: Request, pids: Option<Pids>) -> Result<Reply, Blind> {
    let kept: Kept = request.kept.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    steps::take_up(kept.steps);
    let processes = match &pids {
        Some(pids) => Machines::new(Hosts::default()).family(pids).await?,
        None => Vec::new(),
    };
    let first = processes.first().cloned();
    let main = file::blocking(move || first.map(|it| (it.pid, it.start_ticks()))).await?;
    let look = Look {
        processes,
        bots: request.bots.into_iter().map(|bot| Arc::new(bot.settings())).collect(),
        quiet: request.quiet,
        notes: if kept.main == main { Notes::carried(kept.notes) } else { Notes::default() },
    };
    let source = source_of(request.preset.as_deref(), &look.processes);
    let answer = request.question.answer(&look, source).await;
    let kept = Kept { main, notes: look.notes.to_carry(), steps: steps::so_far() };
    Ok(Reply { outcome: Outcome::Answered(answer), kept: serde_json::to_string(&kept).ok() })
}
