use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use miette::{IntoDiagnostic, WrapErr};

use super::{Cli, Global};

/// Write the manual pages into a folder, for a package
#[derive(clap::Args)]
pub(super) struct Args {
    folder: PathBuf,
}

impl Args {
    pub(super) async fn run(self, _: &Global) -> miette::Result<ExitCode> {
        let written = clap_mangen::generate_to(Cli::command(), &self.folder).into_diagnostic();
        written.wrap_err_with(|| format!("cannot write into {}", self.folder.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
