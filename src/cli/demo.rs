use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use miette::{IntoDiagnostic, WrapErr};
use tokio::signal::unix::{SignalKind, signal};

use super::Global;

const ABOUT: &str = "\
It shows a long task spared, a zombie restarted, a deaf bot found by a ping and mended without a
restart, and a page that names a provider's error. It takes about half a minute, and reads neither
your config nor your token. It exits 0 only if all of that really happened.";

/// See the canary deal with four faults, on a stand-in for Discord or Telegram; needs no token
#[derive(clap::Args)]
#[command(after_help = ABOUT)]
pub(super) struct Args {
    /// Play on the stand-in for Telegram
    #[arg(long)]
    telegram: bool,
    /// Only make this new, empty file. It is the recovery command of one of the demo's bots
    #[arg(long, hide = true, value_name = "FILE")]
    touch: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, _: &Global) -> miette::Result<ExitCode> {
        if let Some(path) = self.touch {
            return File::create_new(path).into_diagnostic().map(|_| ExitCode::SUCCESS);
        }
        // Dying of a signal would leave the demo's daemon and its folder behind.
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let signals: Result<Vec<_>, _> = kinds.into_iter().map(signal).collect();
        let mut signals = signals.into_diagnostic().wrap_err("cannot listen for signals")?;
        let stopped =
            futures_util::future::select_all(signals.iter_mut().map(|one| Box::pin(one.recv())));
        tokio::select! {
            biased;
            _ = stopped => Ok(ExitCode::from(130)),
            played = crate::demo::play(self.telegram) => played.map(|()| ExitCode::SUCCESS),
        }
    }
}
