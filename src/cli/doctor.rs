use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use super::{Global, output, progress};
use crate::core::words::{count, list};
use crate::setup::doctor::{self, Examination, Section};
use crate::supervisor::Finding;

const EXAMPLES: &str = "\
It changes nothing, and posts only with --post. Run it as the user that the canary runs as.

Exit status:
  0  nothing is known to need mending, though there may be advice; or the report was printed
  1  something would not work, or a bot has been probed and has never answered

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
    /// Also post a silent message in the probe channel or group, follow it on Discord, and delete it
    #[arg(long)]
    post: bool,
    /// Print what a bug report needs, with no secret, id or message text
    #[arg(long, conflicts_with = "quiet")]
    report: bool,
    /// Print the verdict and the findings as one JSON object
    #[arg(long, conflicts_with = "report")]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let config = global.load()?;
        let examined = progress::show("Checking", doctor::examine(&config, self.post));
        let Examination { mut sections, unproven } = examined.await;
        if self.report {
            doctor::report(&config, &sections).lines().try_for_each(output::print)?;
            return Ok(ExitCode::SUCCESS);
        }
        for section in &mut sections {
            section.findings.retain(|finding| !self.quiet || !matches!(finding, Finding::Fine(_)));
        }
        sections.retain(|section| !section.findings.is_empty());
        let findings = sections.iter().flat_map(|section| &section.findings);
        let faults = findings.filter(|finding| matches!(finding, Finding::Fault { .. })).count();
        let (verdict, summary) = match faults {
            1.. => ("faults", format!("{} to mend.", count(faults, "fault"))),
            0 if unproven.is_empty() => ("sound", "No faults in the set-up.".to_owned()),
            0 => {
                let names = list(&unproven, 5);
                ("unproven", format!("Not proven yet: the canary has had no answer from {names}."))
            }
        };
        if self.json {
            let findings = Vec::from_iter(sections.iter().flat_map(as_json));
            output::print_json(
                &json!({ "verdict": verdict, "unproven": unproven, "findings": findings }),
            )?;
        } else {
            for Section { title, findings } in &sections {
                let bold = Style::new().bold();
                output::print(format_args!("{bold}{title}{bold:#}"))?;
                findings.iter().try_for_each(|finding| output::print(show(finding)))?;
            }
            if !self.quiet || faults > 0 {
                output::print(format_args!("\n{summary}"))?;
            }
        }
        Ok(if faults > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn as_json(section: &Section) -> impl Iterator<Item = Value> {
    section.findings.iter().map(|finding| {
        let (level, what, cure) = match finding {
            Finding::Fine(what) => ("ok", what, None),
            Finding::Advice { what, cure } => ("advice", what, Some(cure)),
            Finding::Fault { what, cure } => ("fault", what, Some(cure)),
        };
        json!({ "section": section.title, "level": level, "what": what, "cure": cure })
    })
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
