use std::path::PathBuf;
use std::process::ExitCode;

use miette::{IntoDiagnostic, WrapErr};

use super::{Global, output};
use crate::replace;
use crate::store::Reader;

const EXAMPLES: &str = "\
The copy holds the history, the pauses and the budgets, but neither the config nor the token. To
restore it, stop the canary, and make it the only file of the state folder, as botcanary.db.

Example:
  botcanary backup canary.db";

/// Take a consistent copy of the store, even while the canary runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Where to write it. No file that exists is replaced
    file: PathBuf,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let state = global.state()?;
        let reader = Reader::open(&state)?;
        miette::ensure!(
            !reader.bots()?.is_empty(),
            help = "run this as the canary's user, with its config",
            "there is no history in {}",
            state.display()
        );
        let failed = || {
            format!("cannot write {}: give a new name, in a folder of yours", self.file.display())
        };
        let path = std::path::absolute(&self.file).into_diagnostic().wrap_err_with(failed)?;
        let copy = replace::stage(&path, "", 0o600).into_diagnostic().wrap_err_with(failed)?;
        reader.copy_to(copy.path()).wrap_err_with(failed)?;
        let kept = copy.as_file().sync_all().and_then(|()| Ok(copy.persist_noclobber(&path)?));
        kept.into_diagnostic().wrap_err_with(failed)?;
        output::print(format_args!("Wrote {}", self.file.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
