use std::process::ExitCode;

use clap::CommandFactory;

use super::{Cli, Global, output};

const EXAMPLES: &str = "\
Examples:
  botcanary completions bash > ~/.local/share/bash-completion/completions/botcanary
  botcanary completions zsh > ~/.zfunc/_botcanary
  botcanary completions fish > ~/.config/fish/completions/botcanary.fish";

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub(super) async fn run(self, _: &Global) -> miette::Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "botcanary", &mut script);
        output::print(String::from_utf8_lossy(&script).trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}
