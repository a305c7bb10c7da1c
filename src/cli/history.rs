use std::io::{BufWriter, ErrorKind, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use miette::{IntoDiagnostic, WrapErr};

use super::looking::Archive;
use super::{Global, output};
use crate::config::parse_duration;
use crate::control::{self, Client};
use crate::core::{BotName, DAY};
use crate::store;
use crate::view::{self, History, export, terminal};

const EXAMPLES: &str = "\
Examples:
  botcanary history ceo
  botcanary history ceo --range 30d --chart ceo.png
  botcanary history ceo --csv > ceo.csv";

/// The history is in the store, so a frozen daemon must not hold it up for long.
const DAEMON_PATIENCE: Duration = Duration::from_secs(2);

/// Show one bot's availability, latency, probes and restarts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The bot's name: its file's, without .toml
    name: String,
    /// How far to look back, such as 1h or 90d [default: 24h; for --json and --csv, all that is
    /// kept]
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
        let bot = archive.bot(&self.name)?;
        let exports = self.json || self.csv;
        if !exports || self.chart.is_some() {
            let history = self.read(global, &archive, &bot).await?;
            if let Some(file) = &self.chart {
                let written = view::chart(&history, archive.clock.zone)
                    .and_then(|png| std::fs::write(file, png));
                written
                    .into_diagnostic()
                    .wrap_err_with(|| format!("could not write the chart to {}", file.display()))?;
            }
            if !exports {
                output::print(terminal::history(&history, archive.clock))?;
            }
        }
        if exports {
            self.export(&archive, &bot)?;
        }
        Ok(ExitCode::SUCCESS)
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

        let state = global.state()?;
        let overview = async { Client::connect(&state).await?.status().await };
        let unwatched = archive.reader.saved()?.unwatched_since();
        let blind = match tokio::time::timeout(DAEMON_PATIENCE, overview).await {
            // A canary that has not yet reached Discord knows only of its own start.
            Ok(Ok(overview)) => (overview.condition.blind)
                .map(|(since, reason)| (since.min(unwatched.unwrap_or(since)), reason)),
            Ok(Err(control::Error::NotRunning(_))) => {
                unwatched.map(|since| (since, "the canary is not running".to_owned()))
            }
            Ok(Err(_)) | Err(_) => None,
        };
        if let Some((since, reason)) = blind {
            history.blind_since(since, &reason);
        }
        Ok(history)
    }

    fn export(&self, archive: &Archive, bot: &BotName) -> Result<(), export::Error> {
        let ever = store::ever();
        let during = self.range.map_or(ever.start, |range| archive.clock.now - range)..ever.end;
        let write = if self.csv { export::csv } else { export::json };
        match write(&archive.reader, bot, &during, BufWriter::new(stdout().lock())) {
            // The reader, such as `head`, has had enough.
            Err(export::Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }
}
