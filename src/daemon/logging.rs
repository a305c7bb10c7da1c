//! Where the log goes, and in what form.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Logs to standard error. Only our own lines are let through, at any level: the libraries' would
/// show tokens, URLs and what people write.
pub fn start_log(format: LogFormat, level: LevelFilter) {
    let is_terminal = std::io::stderr().is_terminal();
    let is_coloured = is_terminal && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
    let is_journal = !is_terminal && std::env::var_os("JOURNAL_STREAM").is_some();
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_ansi(is_coloured)
        // It would report a closed standard error there, and panic.
        .log_internal_errors(false);
    let layer = match format {
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
        LogFormat::Text if is_journal => layer.without_time().boxed(),
        LogFormat::Text => layer.boxed(),
    };
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let _ = tracing_subscriber::registry().with(layer).with(ours).try_init();
    crate::bug::report_with(|text| tracing::error!("{text}"));
}
