use std::process::ExitCode;
use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, Offset, TimeZone, Utc};

use super::looking::{self, Archive};
use super::{Global, output};
use crate::config::parse_duration;
use crate::core::Time;
use crate::store::Which;
use crate::view::terminal::{self, Clock};
use crate::view::{Incidents, export};

const EXAMPLES: &str = "\
Examples:
  botcanary incidents
  botcanary incidents ceo --all
  botcanary incidents support --since 7d --csv
  botcanary incidents --json | jq '[.[].restarts[] | select(.helped)] | length'";

/// About two screens.
const SHOWN: u32 = 15;

/// Show incidents, with their restarts, whether each helped, and what people did
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Only those of a bot, a group, or a pattern such as 'support-*'
    name: Option<String>,
    /// Show all that are kept, not only the latest
    #[arg(long)]
    all: bool,
    /// Print an array of all that are kept, oldest first
    #[arg(long)]
    json: bool,
    /// Print all that are kept as CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// All that went on after this: 7d, 2026-03-02, or "2026-03-02 22:00" in the config's timezone
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    since: Option<Since>,
}

#[derive(Clone, Copy)]
enum Since {
    Ago(Duration),
    Local(NaiveDateTime),
    Exactly(Time),
}

impl Since {
    fn parse(text: &str) -> Result<Self, String> {
        let spaced = text.trim().replace('T', " ");
        let local = ["", ":00", " 00:00:00"].iter().find_map(|rest| {
            NaiveDateTime::parse_from_str(&format!("{spaced}{rest}"), "%F %T").ok()
        });
        let exact = || text.parse::<DateTime<Utc>>().ok().map(|it| Self::Exactly(it.into()));
        local.map(Self::Local).or_else(exact).map_or_else(
            || {
                parse_duration(text)
                    .map(Self::Ago)
                    .map_err(|why| format!("it is no date like 2026-03-02, and as a length: {why}"))
            },
            Ok,
        )
    }

    fn time(self, Clock { now, zone }: Clock) -> Time {
        match self {
            Self::Ago(length) => now - length,
            Self::Exactly(time) => time,
            // In an hour that the clocks skip, the offset of that day will do.
            Self::Local(local) => match local.and_local_timezone(zone).earliest() {
                Some(time) => time.into(),
                None => (local - zone.offset_from_utc_datetime(&local).fix()).and_utc().into(),
            },
        }
    }
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let archive = Archive::open(global)?;
        let chosen = self.name.map(|name| archive.select(&name)).transpose()?;
        let which = Which {
            bots: chosen.and_then(|it| it.filter()),
            since: self.since.map(|it| it.time(archive.clock)),
        };
        let most = if self.all || self.json || self.csv || which.since.is_some() {
            u32::MAX
        } else {
            SHOWN
        };
        let mut page = Incidents::read(&archive.reader, &which, 0, most, archive.clock.now)?;
        if self.csv {
            looking::export(|out| export::incidents(page.incidents, out))?;
        } else if self.json {
            page.incidents.sort_by_key(|incident| incident.record.id);
            output::print_json(&page.incidents)?;
        } else {
            output::print(terminal::incidents(&page, archive.clock))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
