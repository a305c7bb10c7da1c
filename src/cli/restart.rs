use std::io::{IsTerminal, stderr, stdin};
use std::process::ExitCode;

use miette::{Severity, bail, ensure, miette};

use super::{Global, acting, dialogue, output, progress};
use crate::core::words::list;
use crate::core::{Command, Reply, Verdict};
use crate::view::{RestartPlan, sentence};

const EXAMPLES: &str = "\
It asks no guard and spends no budget. Ctrl-C ends the wait, but not the restart. It warns of
work and of healthy bots that it would hit. At a terminal it then asks first, as it does for several
services, which are restarted one after another. A script goes on, but into a broken config only
with --yes.

Exit status:
  0  restarted, and it answered a new probe
  1  refused, failed, did not help, or could not be verified

Example, a fire drill:
  botcanary restart ceo";

/// Restart a bot's service, and wait for it to answer
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: String,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let (chosen, fleet) = acting::choose_afresh(&daemon, &self.name).await?;
        let plan = RestartPlan::new(chosen.bots(), &fleet);
        let skipped = format!(
            "{} cannot be restarted, for want of a [restart] section",
            list(&plan.beyond_reach, 5)
        );
        ensure!(!plan.leads.is_empty(), help = "add one to its file", "{skipped}");
        for warning in
            plan.warnings().into_iter().chain((!plan.beyond_reach.is_empty()).then_some(skipped))
        {
            output::complain(&miette!(severity = Severity::Warning, "{warning}"));
        }
        let can_ask = stdin().is_terminal() && stderr().is_terminal();
        if !self.yes && (plan.needs_consent() && can_ask || plan.meets_a_broken_config()) {
            dialogue::insist(&format!("Restart {}?", list(&plan.leads, 20)))?;
        }
        let mut status = ExitCode::SUCCESS;
        for (done, bot) in (1..).zip(&plan.leads) {
            let what = format!("Restarting {bot}, and waiting for an answer");
            let restart =
                match progress::show(&what, daemon.command(Command::Restart { bot: bot.clone() }))
                    .await?
                {
                    Reply::Restarted(restart) => restart,
                    other => return Err(acting::refusal(other)),
                };
            output::print(format_args!("{bot}: {}", sentence::verdict(&restart)))?;
            if restart.result != Verdict::Helped {
                status = ExitCode::FAILURE;
            }
            if plan.halts_after(bot, &restart) && done < plan.leads.len() {
                bail!(
                    "{bot} was healthy before, so the rest were left alone: {}",
                    list(&plan.leads[done..], 5)
                );
            }
        }
        Ok(status)
    }
}
