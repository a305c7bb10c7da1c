//! The restarters that need no supervisor, against real processes and sockets.

mod command;
mod unit;
mod webhook;

use std::time::Duration;

use botcanary::core::RestartResult;
use botcanary::restarter::{How, Restarters, Spec};
use botcanary::sandbox::PATIENCE;

use crate::support::restart_record;

fn spec(how: How) -> Spec {
    Spec { how, timeout: PATIENCE, fresh: None, report_file: None }
}

fn hasty(spec: Spec) -> Spec {
    Spec { timeout: Duration::from_millis(100), ..spec }
}

fn restarters() -> Restarters {
    Restarters::new(["CARGO_PKG_NAME"])
}

async fn restart(spec: &Spec) -> RestartResult {
    restarters().restart(spec, &restart_record()).await
}
