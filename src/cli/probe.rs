//! `probe`, which is also a monitoring plugin for Nagios, Icinga and their kin.

use std::process::ExitCode;
use std::time::Duration;

use futures_util::future::try_join_all;
use miette::miette;

use super::{Global, acting, output, progress};
use crate::config::Selection;
use crate::core::{BotName, BotStatus, Command, Outcome, ProbeRecord, Reply};
use crate::daemon;
use crate::view::sentence;

const EXAMPLES: &str = "\
Exit status, which for several bots is the worst:
  0  answered
  1  answered, but slowly or late
  2  missed
  3  cannot tell: the probe was void, or could not be sent

Examples:
  botcanary probe ceo
  botcanary probe ceo --json | jq .latency_ms";

/// Probe a bot now, with or without a running canary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: String,
    /// Print the probe's record as JSON; for a group or a pattern, an array of them
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Ok = 0,
    Warning = 1,
    Critical = 2,
    Unknown = 3,
}

const WORST_FIRST: [Status; 4] = [Status::Critical, Status::Unknown, Status::Warning, Status::Ok];

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let status = self.probe(global).await.unwrap_or_else(|report| {
            // A monitoring system reads standard output alone.
            let reason = sentence::line(&report.to_string());
            let _ = if self.json {
                output::print_json(&serde_json::json!({ "bot": self.name, "error": reason }))
            } else {
                output::print(headline(Status::Unknown, &reason))
            };
            if report.help().is_some() || report.to_string() != reason {
                output::complain(&report);
            }
            Status::Unknown
        });
        Ok(ExitCode::from(status as u8))
    }

    async fn probe(&self, global: &Global) -> miette::Result<Status> {
        let what = format!("Waiting for {} to answer", sentence::line(&self.name));
        let (is_one, replies) = progress::show(&what, send(global, &self.name)).await?;
        let mut probes = Vec::new();
        for (reply, slow) in replies {
            let Reply::Probed(probe) = reply else { return Err(acting::refusal(reply)) };
            probes.push((judge(&probe, slow), probe));
        }
        // A monitoring system shows the first line.
        probes.sort_by_key(|((status, _), _)| WORST_FIRST.iter().position(|it| it == status));
        let (lines, records): (Vec<_>, Vec<_>) = probes.into_iter().unzip();
        match &records[..] {
            [record] if self.json && is_one => output::print_json(record)?,
            _ if self.json => output::print_json(&records)?,
            _ => lines.iter().try_for_each(|(_, line)| output::print(line))?,
        }
        Ok(lines.first().ok_or_else(|| miette!("none of them gets probes"))?.0)
    }
}

/// Whether `name` is one bot's. Then each reply, with its bot's `slow`.
async fn send(
    global: &Global,
    name: &str,
) -> miette::Result<(bool, Vec<(Reply, Option<Duration>)>)> {
    // One that only the running canary still knows is asked for by its name.
    let choose =
        |fleet: &[BotStatus]| match Selection::of(name, fleet.iter().map(BotStatus::labels)) {
            Some(Selection::One(bot)) => (true, vec![bot]),
            None => (true, vec![name.into()]),
            Some(several) => {
                let probed =
                    fleet.iter().filter(|it| it.probes_per_day > 0.0).map(|it| it.name.clone());
                (false, probed.filter(|it| several.bots().contains(it)).collect())
            }
        };
    match global.load() {
        Ok(config) => {
            let known = daemon::bots_of(&config);
            let (is_one, bots) =
                choose(&Vec::from_iter(known.iter().map(|it| BotStatus::unknown(it, ""))));
            let slow = |bot: &BotName| known.iter().find(|it| it.name == *bot).map(|it| it.slow);
            Ok((
                is_one,
                daemon::probe(config, &bots)
                    .await?
                    .into_iter()
                    .zip(bots.iter().map(slow))
                    .collect(),
            ))
        }
        // A running canary keeps its old settings, so a typo must not blind every bot's check.
        Err(faults) => {
            let daemon = acting::daemon(global).await.map_err(|_| faults)?;
            let (is_one, bots) = choose(&daemon.status().await?.bots);
            let probe = async |bot: BotName| {
                let slow = daemon.slow(bot.clone()).await.ok().flatten();
                daemon.command(Command::Probe { bot }).await.map(|reply| (reply, slow))
            };
            Ok((is_one, try_join_all(bots.into_iter().map(probe)).await?))
        }
    }
}

fn judge(probe: &ProbeRecord, slow: Option<Duration>) -> (Status, String) {
    let latency = probe.latency_ms.map(Duration::from_millis);
    let status = match probe.outcome {
        Outcome::Answered if latency.zip(slow).is_none_or(|(took, slow)| took <= slow) => {
            Status::Ok
        }
        Outcome::Answered | Outcome::Late => Status::Warning,
        Outcome::Error | Outcome::Wrong | Outcome::Silent | Outcome::Deaf => Status::Critical,
        Outcome::Void => Status::Unknown,
    };
    let mut text = format!("{}: {}", probe.bot, sentence::outcome(probe));
    if let Some(said) = probe.detail.as_ref().filter(|_| probe.outcome.is_miss()) {
        text += &format!(". It said: {}", sentence::line(said));
    }
    let mut line = headline(status, &text);
    if let Some(latency) = latency {
        let warn_at = slow.map(|slow| format!("{:.3}", slow.as_secs_f64())).unwrap_or_default();
        line += &format!(" | latency={:.3}s;{warn_at};;0", latency.as_secs_f64());
    }
    (status, line)
}

/// A `|` would begin the performance data, so the text may hold none.
fn headline(status: Status, text: &str) -> String {
    format!("{} - {}", format!("{status:?}").to_uppercase(), text.replace('|', "¦"))
}
