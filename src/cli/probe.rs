//! `probe`, which is also a monitoring plugin for Nagios, Icinga and their kin.

use std::process::ExitCode;
use std::time::Duration;

use miette::miette;

use super::{Global, acting, output, progress};
use crate::core::{BotName, Command, Outcome, ProbeRecord, Reply};
use crate::daemon;
use crate::view::sentence;

const EXAMPLES: &str = "\
Exit status:
  0  answered
  1  answered, but slowly or late
  2  missed
  3  cannot tell: the probe was void, or could not be sent

Examples:
  botcanary probe ceo
  botcanary probe ceo --json | jq .latency_ms";

/// Probe one bot now, with or without a running canary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The bot's name: its file's, without .toml
    name: String,
    /// Print the probe's record as JSON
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
        let name = BotName::from(self.name.as_str());
        let what = format!("Waiting for {} to answer", sentence::line(&self.name));
        let (probe, slow) = match progress::show(&what, send(global, name)).await? {
            (Reply::Probed(probe), slow) => (probe, slow),
            (other, _) => return Err(acting::refusal(other)),
        };
        let (status, line) = judge(&probe, slow);
        if self.json { output::print_json(&probe) } else { output::print(line) }?;
        Ok(status)
    }
}

/// The reply to a probe, and the bot's `slow`.
async fn send(global: &Global, bot: BotName) -> miette::Result<(Reply, Option<Duration>)> {
    match global.load() {
        Ok(config) => {
            let slow = daemon::slow_of(&config, &bot);
            let reply = daemon::probe(config, &[bot]).await?.pop();
            Ok((reply.ok_or_else(|| miette!("the probe got no reply"))?, slow))
        }
        // A running canary keeps its old settings, so a typo must not blind every bot's check.
        Err(faults) => {
            let daemon = acting::daemon(global).await.map_err(|_| faults)?;
            let slow = daemon.slow(bot.clone()).await.ok().flatten();
            Ok((daemon.command(Command::Probe { bot }).await?, slow))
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
