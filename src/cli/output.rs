//! How commands write to the terminal. Nothing here panics when a pipe closes, as `println!` does.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use miette::{IntoDiagnostic, WrapErr};

/// Errors are not wrapped, which would split their paths and spoil a search of a log.
pub(super) fn set_up() {
    let _ = miette::set_hook(Box::new(|_| {
        Box::new(miette::MietteHandlerOpts::new().wrap_lines(false).build())
    }));
}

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
pub(super) fn complain(report: &miette::Report) {
    let _ = writeln!(anstream::stderr().lock(), "{report:?}");
}
