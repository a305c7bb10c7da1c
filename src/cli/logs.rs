use std::process::ExitCode;

use miette::{ensure, miette};

use super::looking::Archive;
use super::{Global, acting, output};
use crate::config::Selection;
use crate::core::IncidentId;
use crate::view::{LogsMoment, one_of_each_service, sentence, terminal};

const EXAMPLES: &str = "\
Under systemd and Docker they end just before the rescue of its latest incident, or now if it has had
none for a day. The other supervisors give only the latest lines. What looks like a secret is masked,
and nothing is stored.

Examples:
  botcanary logs ceo
  botcanary logs ceo --incident 12";

/// Fetch a service's own last lines from around a failure
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: String,
    /// The incident's number [default: its latest]
    #[arg(long, value_name = "NUMBER")]
    incident: Option<u64>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let (chosen, fleet) = acting::choose(&daemon, &self.name).await?;
        let Archive { reader, clock, .. } = Archive::open(global)?;
        let mut bots = chosen.bots().to_vec();
        if !matches!(chosen, Selection::One(_)) {
            let logged = Vec::from_iter(fleet.into_iter().filter(|it| it.has_logs));
            bots =
                one_of_each_service(&bots, &logged).into_iter().map(|it| it.name.clone()).collect();
            ensure!(!bots.is_empty(), "none of them has a supervisor that keeps a log");
        }
        for bot in bots {
            let moment = LogsMoment::read(&reader, &bot, self.incident.map(IncidentId), clock.now)?;
            let moment = moment.ok_or_else(|| {
                miette!(
                    help = format!("see `botcanary incidents {bot}`"),
                    "{bot} has no such incident"
                )
            })?;
            let log = daemon.logs(bot.clone(), moment.until).await?;
            let log = log.map_err(|why| miette!("no logs of {bot}: {}", sentence::line(&why)))?;
            output::print(terminal::logs(&bot, &moment, &log, clock))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
