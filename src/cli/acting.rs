//! What the commands that act through the running daemon have in common.

use std::process::ExitCode;

use miette::{Report, ensure, miette};

use super::{Global, looking, output};
use crate::config::{Change, Selection};
use crate::control::{Client, look_afresh};
use crate::core::{BotName, BotStatus, Reply, Whom};
use crate::view::sentence;

pub(super) async fn daemon(global: &Global) -> miette::Result<Client> {
    Ok(Client::connect(&global.state()?).await?)
}

/// With the status of every bot. For a name that none has, the error offers the nearest.
pub(super) async fn choose(
    daemon: &Client,
    name: &str,
) -> miette::Result<(Selection, Vec<BotStatus>)> {
    let fleet = daemon.status().await?.bots;
    Ok((looking::select(name, fleet.iter().map(BotStatus::labels))?, fleet))
}

/// The same, once the configs of the chosen bots have been read afresh.
pub(super) async fn choose_afresh(
    daemon: &Client,
    name: &str,
) -> miette::Result<(Selection, Vec<BotStatus>)> {
    let (chosen, fleet) = choose(daemon, name).await?;
    look_afresh(chosen.bots(), &fleet, |look| async move { _ = daemon.command(look).await }).await;
    choose(daemon, name).await
}

/// Leaves out of several those that the command does not suit. `none` says why there are none.
pub(super) fn keep(
    (chosen, fleet): (Selection, Vec<BotStatus>),
    suits: impl Fn(&BotStatus) -> bool,
    none: &str,
) -> miette::Result<Vec<BotName>> {
    if let Selection::One(bot) = chosen {
        return Ok(vec![bot]);
    }
    let kept = fleet.into_iter().filter(|bot| chosen.bots().contains(&bot.name) && suits(bot));
    let kept = Vec::from_iter(kept.map(|bot| bot.name));
    ensure!(!kept.is_empty(), "{none}");
    Ok(kept)
}

/// For a pause or its end, which without a name is that of all.
pub(super) async fn whom(daemon: &Client, name: Option<&str>) -> miette::Result<Whom> {
    let Some(name) = name else { return Ok(Whom::All) };
    Ok(choose(daemon, name).await?.0.whom(name))
}

/// An override that a change of the files has set aside belongs to no watched bot, so it is undone
/// by its name as typed. If there is none, `unknown` stands.
pub(super) async fn forget(
    daemon: &Client,
    name: &str,
    undo: Change,
    unknown: Report,
) -> miette::Result<ExitCode> {
    daemon.change(undo).await?.map_err(|_| unknown)?;
    output::print(format_args!("What was set aside for {} is forgotten.", sentence::line(name)))?;
    Ok(ExitCode::SUCCESS)
}

/// The daemon's reason may repeat words from outside.
pub(super) fn refused(reason: String) -> Report {
    miette!("{}", sentence::line(&reason))
}

/// The error for a reply that is not the one that was asked for.
pub(super) fn refusal(reply: Reply) -> Report {
    match reply {
        Reply::Refused(reason) => refused(reason),
        other => miette!(
            help = "its log tells what it did. Please report this",
            "the canary replied to another question: {other:?}"
        ),
    }
}
