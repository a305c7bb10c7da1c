use std::process::ExitCode;

use super::{Global, output};

/// Answer one question of a canary that watches a service here, from standard input
#[derive(clap::Args)]
pub(super) struct Args {}

impl Args {
    pub(super) async fn run(self, _: &Global) -> miette::Result<ExitCode> {
        output::print(crate::evidence::answer(std::io::stdin().lock()).await)?;
        Ok(ExitCode::SUCCESS)
    }
}
