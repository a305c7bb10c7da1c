//! `pages`, and `take` and `snooze`, which are the buttons I'm on it and Snooze.

use std::process::ExitCode;
use std::time::Duration;

use miette::Result;

use super::{Global, acting, output};
use crate::clock;
use crate::config::Selection;
use crate::control::{Client, USUAL_SNOOZE};
use crate::core::{Alert, Command, PageId, Reply, span};
use crate::view::sentence;
use crate::view::terminal::{self, Clock};

const WHICH: &str = "A page's number, or the pages about a bot, a group, a pattern, or all";

/// List the pages whose trouble goes on, and who has taken them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  botcanary pages")]
pub(super) struct List {}

/// Say that you see to a page, so that it pings no more
#[derive(clap::Args)]
#[command(after_help = "Example:\n  botcanary take ceo")]
pub(super) struct Take {
    #[arg(help = WHICH)]
    name: String,
}

/// Have a page ping again later, unless it is over by then
#[derive(clap::Args)]
#[command(after_help = "Example:\n  botcanary snooze ceo --for 3h")]
pub(super) struct Snooze {
    #[arg(help = WHICH)]
    name: String,
    #[arg(help = format!("For how long [default: {}]", span(USUAL_SNOOZE)))]
    #[arg(long = "for", value_name = "DURATION", value_parser = crate::config::parse_duration)]
    length: Option<Duration>,
}

impl List {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let (pages, zone) = (daemon.pages().await?, daemon.zone().await?);
        output::print(terminal::pages(&pages, Clock { zone, now: clock::wall() }))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Take {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        take(global, &self.name, None).await
    }
}

impl Snooze {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        take(global, &self.name, Some(self.length.unwrap_or(USUAL_SNOOZE))).await
    }
}

async fn take(global: &Global, name: &str, snooze: Option<Duration>) -> Result<ExitCode> {
    let daemon = acting::daemon(global).await?;
    let chosen = choose(&daemon, name).await?;
    if chosen.is_empty() {
        output::print("No such page is open.")?;
        return Ok(ExitCode::SUCCESS);
    }
    let pages = chosen.iter().filter_map(number).collect();
    let taken = match daemon.command(Command::Take { pages, snooze }).await? {
        Reply::Taken(taken) => taken,
        other => return Err(acting::refusal(other)),
    };
    for page in &chosen {
        output::print(sentence::line(&page.title))?;
    }
    output::print(sentence::taken(taken, snooze))?;
    Ok(ExitCode::SUCCESS)
}

fn number(page: &Alert) -> Option<PageId> {
    page.page.as_ref().map(|(id, _)| *id)
}

/// `all` takes in the pages about the canary itself.
async fn choose(daemon: &Client, name: &str) -> Result<Vec<Alert>> {
    let mut pages = daemon.pages().await?;
    if let Ok(id) = name.parse::<PageId>()
        && let Some(page) = pages.iter().find(|page| number(page) == Some(id))
    {
        return Ok(vec![page.clone()]);
    }
    let (chosen, _) = acting::choose(daemon, name).await?;
    if !matches!(chosen, Selection::All(_)) {
        pages.retain(|page| page.bots.iter().any(|bot| chosen.bots().contains(bot)));
    }
    Ok(pages)
}
