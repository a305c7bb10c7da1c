//! `botcanary hook`: runs inside an agent, which takes what we print for a prompt, and exit code 2
//! for a veto. So it prints nothing to standard output, and always succeeds.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::Global;
use crate::admit::report;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Framework {
    ClaudeCode,
}

/// The agent waits for us, even if our input never ends or the disk hangs.
const PATIENCE: Duration = Duration::from_secs(2);

/// Turn an agent's event, on standard input, into its report file (`admit` installs this)
#[derive(clap::Args)]
pub(super) struct Args {
    framework: Framework,
    /// The file to write. BOTCANARY_REPORT_FILE overrides it, for agents that share their settings
    #[arg(long, value_name = "FILE")]
    report_file: PathBuf,
}

impl Args {
    pub(super) async fn run(self, _: &Global) -> miette::Result<ExitCode> {
        let Framework::ClaudeCode = self.framework;
        let own = std::env::var_os("BOTCANARY_REPORT_FILE").filter(|path| !path.is_empty());
        let path = own.map_or(self.report_file, PathBuf::from);
        let agent = std::env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
        let shown = path.display().to_string();

        let work = tokio::task::spawn_blocking(move || report::record(io::stdin(), &path, agent));
        let written = match tokio::time::timeout(PATIENCE, work).await {
            Ok(ended) => ended.unwrap_or_else(|panic| Err(panic.into())),
            Err(late) => Err(late.into()),
        };
        if let Err(error) = written {
            let _ = writeln!(io::stderr(), "botcanary: {shown} was not written: {error}");
        }
        Ok(ExitCode::SUCCESS)
    }
}
