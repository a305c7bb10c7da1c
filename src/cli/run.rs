use std::io;
use std::process::ExitCode;

use rustix::process::{Signal, getpid, kill_process};
use tracing::level_filters::LevelFilter;

use super::Global;
use crate::core::Mode;
use crate::daemon::{self, LogFormat};

const EXAMPLES: &str = "\
SIGHUP rereads the files. SIGTERM and Ctrl-C stop it cleanly.

Examples:
  botcanary run --observe           A safe first day: see what it would have restarted
  botcanary run --log-format json   One JSON object for each line of the log";

/// Watch the bots, and restart the ones that have turned into zombies
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Page where a restart is due, and restart nothing unless a person asks
    #[arg(long)]
    observe: bool,
    /// The form of the log, which goes to standard error
    #[arg(long, env = "BOTCANARY_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// How much to log: error, warn, info or debug
    #[arg(long, env = "BOTCANARY_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    /// Stop when standard input ends. That tells `demo`'s daemon even of a `kill -9` of `demo`
    #[arg(long, hide = true)]
    until_input_ends: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        daemon::start_log(self.log_format, self.log_level);
        if self.until_input_ends {
            std::thread::spawn(|| {
                let _ = io::copy(&mut io::stdin(), &mut io::sink());
                kill_process(getpid(), Signal::TERM)
            });
        }
        let mode = if self.observe { Mode::Observe } else { Mode::Watch };
        match (async { daemon::run(global.load()?, mode).await }.await, self.log_format) {
            (Ok(()), _) => Ok(ExitCode::SUCCESS),
            (Err(report), LogFormat::Text) => Err(report),
            (Err(report), LogFormat::Json) => {
                tracing::error!(help = report.help().map(|help| help.to_string()), "{report}");
                Ok(ExitCode::FAILURE)
            }
        }
    }
}
