use std::process::ExitCode;

use miette::{IntoDiagnostic, WrapErr};
use tokio::signal::unix::{SignalKind, signal};

use super::Global;

const ABOUT: &str = "\
It takes about half a minute, and reads neither your config nor your token. It exits 0 only if the
zombie was really restarted and verified, and nothing else was restarted.";

/// See a zombie rescued and an outage sat out, on a stand-in for Discord; needs no token
#[derive(clap::Args)]
#[command(after_help = ABOUT)]
pub(super) struct Args {}

impl Args {
    pub(super) async fn run(self, _: &Global) -> miette::Result<ExitCode> {
        // Dying of a signal would leave the demo's daemon and its folder behind.
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let signals: Result<Vec<_>, _> = kinds.into_iter().map(signal).collect();
        let mut signals = signals.into_diagnostic().wrap_err("cannot listen for signals")?;
        let stopped =
            futures_util::future::select_all(signals.iter_mut().map(|one| Box::pin(one.recv())));
        tokio::select! {
            biased;
            _ = stopped => Ok(ExitCode::from(130)),
            played = crate::demo::play() => played.map(|()| ExitCode::SUCCESS),
        }
    }
}
