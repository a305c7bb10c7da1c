//! How commands write to the terminal. Nothing here panics when a pipe closes, as `println!` does.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::iter::once;

use anstyle::AnsiColor;
use miette::{IntoDiagnostic, Report, Severity, WrapErr};

/// Prints `text` and a newline. Its colours are dropped unless the output is a terminal.
pub(super) fn print(text: impl Display) -> miette::Result<()> {
    match writeln!(anstream::stdout().lock(), "{text}") {
        // The reader, such as `head`, has had enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.into_diagnostic().wrap_err("could not write the output"),
    }
}

pub(super) fn print_json(value: &impl serde::Serialize) -> miette::Result<()> {
    print(serde_json::to_string_pretty(value).into_diagnostic()?)
}

/// Prints an error or a warning, with its place and its cure, to standard error.
pub(super) fn complain(report: &Report) {
    let _ = write!(anstream::stderr().lock(), "{}", complaint(report));
}

/// No line is wrapped, which would split a path and spoil a search of a log.
fn complaint(report: &Report) -> String {
    let (label, colour) = match report.severity() {
        Some(Severity::Warning) => ("warning", AnsiColor::Yellow),
        _ => ("error", AnsiColor::Red),
    };
    let part = |label: &str, colour: AnsiColor, text: &dyn Display| {
        let (style, text) = (colour.on_default().bold(), text.to_string().replace('\n', "\n  "));
        format!("{style}{label}:{style:#} {text}\n")
    };
    let causes = report.chain().skip(1).map(|cause| part("  cause", colour, &cause));
    let help = report.help().map(|help| part("  help", AnsiColor::Cyan, &help));
    once(part(label, colour, report)).chain(causes).chain(help).collect()
}

#[test]
fn a_complaint_has_its_causes_and_then_its_cure() {
    let plain = |report| anstream::adapter::strip_str(&complaint(&report)).to_string();
    let error = miette::miette!(help = "free some", "no space\non /a").wrap_err("cannot write");
    assert_eq!(
        plain(error),
        "error: cannot write\n  cause: no space\n  on /a\n  help: free some\n"
    );
    assert_eq!(plain(miette::miette!(severity = Severity::Warning, "slow")), "warning: slow\n");
}
