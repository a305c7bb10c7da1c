//! Commands and webhooks, against real processes and sockets.

mod command;
mod launch_agent;
mod launchd;
mod stand_ins;
mod turns;
mod unit;
mod webhook;

use std::time::Duration;

use botcanary::core::RestartResult;
use botcanary::supervisor::{How, Spec, Supervisors};
use fake_discord::PATIENCE;

use crate::support::restart_record;

fn spec(how: How) -> Spec {
    Spec::new(how, PATIENCE)
}

fn hasty(spec: Spec) -> Spec {
    Spec { timeout: Duration::from_millis(100), ..spec }
}

fn supervisors() -> Supervisors {
    Supervisors::new(["CARGO_PKG_NAME"])
}

async fn restart(spec: &Spec) -> RestartResult {
    supervisors().restart(spec, &restart_record()).await
}
