use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use super::{Global, output, progress};
use crate::core::words::count;
use crate::setup::doctor;
use crate::supervisor::Finding;

const EXAMPLES: &str = "\
It changes nothing, and posts only with --post. Run it as the user that the canary runs as.

Exit status:
  0  no faults, though there may be advice; or the report was printed
  1  something would not work

Examples:
  botcanary doctor
  botcanary doctor --quiet && botcanary reload
  botcanary doctor --post --report > report.md";

/// Check the live set-up, and say how to mend each fault
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Print only faults and advice
    #[arg(long, short)]
    quiet: bool,
    /// Also post a silent message in the probe channel, follow it through Discord, and delete it
    #[arg(long)]
    post: bool,
    /// Print what a bug report needs, with no secret, id or message text
    #[arg(long, conflicts_with = "quiet")]
    report: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let config = global.load()?;
        let mut sections = progress::show("Checking", doctor::examine(&config, self.post)).await;
        if self.report {
            doctor::report(&config, &sections).lines().try_for_each(output::print)?;
            return Ok(ExitCode::SUCCESS);
        }
        for section in &mut sections {
            section.findings.retain(|finding| !self.quiet || !matches!(finding, Finding::Fine(_)));
            if !section.findings.is_empty() {
                let bold = Style::new().bold();
                output::print(format_args!("{bold}{}{bold:#}", section.title))?;
                section.findings.iter().try_for_each(|finding| output::print(show(finding)))?;
            }
        }
        let findings = sections.iter().flat_map(|section| &section.findings);
        let faults = findings.filter(|finding| matches!(finding, Finding::Fault { .. })).count();
        if faults > 0 {
            output::print(format_args!("\n{} to mend.", count(faults, "fault")))?;
            return Ok(ExitCode::FAILURE);
        }
        if !self.quiet {
            output::print(
                "\nNo faults. `botcanary probe NAME` shows whether a bot hears the canary.",
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A finding, with its cure below it. A word tells its kind, so that the colour need not.
pub(super) fn show(finding: &Finding) -> String {
    let (word, colour, what, cure) = match finding {
        Finding::Fine(what) => ("ok", AnsiColor::Green, what, ""),
        Finding::Advice { what, cure } => ("advice", AnsiColor::Yellow, what, cure.as_str()),
        Finding::Fault { what, cure } => ("FAULT", AnsiColor::Red, what, cure.as_str()),
    };
    let style = colour.on_default();
    let lines = what.lines().chain(cure.lines()).map(|line| line.replace(char::is_control, " "));
    format!("  {style}{word:6}{style:#}  {}", lines.collect::<Vec<_>>().join("\n          "))
}
