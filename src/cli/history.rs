use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use miette::{IntoDiagnostic, WrapErr};

use super::looking::{self, Archive};
use super::{Global, output};
use crate::config::{self, Selection, parse_duration};
use crate::control::{self, Client, Overview};
use crate::core::{BotName, BotStatus, DAY, Time};
use crate::store;
use crate::view::{self, History, Period, Timeline, WEEK, export, terminal};

const EXAMPLES: &str = "\
Examples:
  botcanary history --chart week.png
  botcanary history ceo
  botcanary history ceo --range 30d --chart ceo.png
  botcanary history ceo --csv > ceo.csv";

/// The history is in the store, so a frozen daemon must not hold it up for long.
const DAEMON_PATIENCE: Duration = Duration::from_secs(2);

/// Show a bot's availability, latency, probes and restarts, or the fleet's with what it costs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    #[arg(default_value = config::ALL)]
    name: String,
    /// How far to look back, such as 1h or 90d [default: 24h for one bot, 7d for several; for
    /// --json and --csv, all that is kept]
    #[arg(long, value_name = "LENGTH", value_parser = parse_duration)]
    range: Option<Duration>,
    /// Print an array of the probes, oldest first
    #[arg(long)]
    json: bool,
    /// Print the probes as CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also write the chart to this PNG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let archive = Archive::open(global)?;
        let (chosen, zone) = (archive.select(&self.name)?, archive.clock.zone);
        let exports = self.json || self.csv;
        if !exports || self.chart.is_some() {
            let text = if let Selection::One(bot) = &chosen {
                let history = self.read(global, &archive, bot).await?;
                self.draw(|| view::chart(&history, zone))?;
                terminal::history(&history, archive.clock)
            } else {
                let timeline = self.read_fleet(global, &archive, &chosen).await?;
                self.draw(|| view::fleet_chart(&timeline, zone))?;
                terminal::fleet(&timeline.period)
            };
            if !exports {
                output::print(text)?;
            }
        }
        if exports {
            let ever = store::ever();
            let during = self.range.map_or(ever.start, |range| archive.clock.now - range)..ever.end;
            let (reader, bots) = (&archive.reader, chosen.bots());
            looking::export(|out| match self.csv {
                true => export::csv(reader, bots, &during, out),
                false => export::json(reader, bots, &during, out),
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn draw(&self, png: impl FnOnce() -> std::io::Result<Vec<u8>>) -> miette::Result<()> {
        let Some(file) = &self.chart else { return Ok(()) };
        let written = png().and_then(|png| std::fs::write(file, png)).into_diagnostic();
        written.wrap_err_with(|| format!("could not write the chart to {}", file.display()))
    }

    async fn read_fleet(
        &self,
        global: &Global,
        archive: &Archive,
        chosen: &Selection,
    ) -> miette::Result<Timeline> {
        let (overview, blind) = present(global, archive, &Vec::from_iter(chosen.bots())).await?;
        let watched = archive.settings.iter().flat_map(|settings| &settings.bots);
        let fleet = overview
            .map_or_else(|| watched.map(|it| BotStatus::unknown(it, "")).collect(), |it| it.bots);
        let (now, only) = (archive.clock.now, chosen.filter());
        let during = now - self.range.unwrap_or(WEEK)..now;
        let period =
            Period::read(&archive.reader, during, (only.as_deref(), &fleet), archive.clock.zone)?;
        let mut timeline = Timeline::read(&archive.reader, period)?;
        timeline.blind.extend(blind.map(|(since, _)| since..now));
        Ok(timeline)
    }

    async fn read(
        &self,
        global: &Global,
        archive: &Archive,
        bot: &BotName,
    ) -> miette::Result<History> {
        let mut watched = archive.settings.iter().flat_map(|settings| &settings.bots);
        let service = watched.find(|it| it.name == *bot).map(|it| &it.service);
        let range = self.range.unwrap_or(DAY);
        let mut history = History::read(&archive.reader, bot, service, range, archive.clock.now)?;
        let (overview, unwatched) = present(global, archive, &[bot]).await?;
        let status = overview.iter().flat_map(|it| &it.bots).find(|it| it.name == *bot);
        history.last_heard_at = status.and_then(|it| it.last_heard_at);
        if let Some((since, reason)) = unwatched {
            history.blind_since(since, &reason);
        }
        Ok(history)
    }
}

/// What a running canary sees now. Then since when nobody has watched `bots`, and why, if that is so.
async fn present(
    global: &Global,
    archive: &Archive,
    bots: &[&BotName],
) -> miette::Result<(Option<Overview>, Option<(Time, String)>)> {
    let state = global.state()?;
    let overview = async { Client::connect(&state).await?.status().await };
    let unwatched = archive.reader.saved()?.unwatched_since();
    Ok(match tokio::time::timeout(DAEMON_PATIENCE, overview).await {
        Ok(Ok(overview)) => {
            // A canary that has not yet reached its chat knows only of its own start.
            let blind = overview.condition.blind.clone();
            let blind = blind.filter(|_| archive.reader.are_on(bots, &overview.condition.lost));
            (
                Some(overview),
                blind.map(|(since, reason)| (since.min(unwatched.unwrap_or(since)), reason)),
            )
        }
        Ok(Err(control::Error::NotRunning(_))) => {
            (None, unwatched.map(|since| (since, "the canary is not running".to_owned())))
        }
        Ok(Err(_)) | Err(_) => (None, None),
    })
}
