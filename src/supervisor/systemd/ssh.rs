//! Talks to another machine's systemd, through the functions of `remote.sh`.

use super::properties::{NAMES, Properties};
use super::{Error, Mode};
use crate::core::words::excerpt;
use crate::host::local::killed_by;
use crate::host::{Host, Hosts, ssh};
use crate::supervisor::Unit;

const SCRIPT: &str = include_str!("remote.sh");

pub(super) async fn look(hosts: &Hosts, host: &Host, unit: &Unit) -> Result<Properties, Error> {
    let words = ["look", unit.scope.word(), unit.name.as_str(), NAMES];
    Ok(parse(&hosts.call(host, "systemctl", SCRIPT, &words).await?))
}

pub(super) fn parse(printed: &str) -> Properties {
    let (shown, rest) = printed.split_once("## memory\n").unwrap_or((printed, ""));
    let (memory, pids) = rest.split_once("## pids\n").unwrap_or((rest, ""));
    let pairs = shown.lines().filter_map(|line| line.split_once('='));
    let mut properties = Properties {
        values: pairs.map(|(name, value)| (name.to_owned(), excerpt(value, 300))).collect(),
        memory_lines: memory.to_owned(),
        group: pids.split_whitespace().filter_map(|pid| pid.parse().ok()).collect(),
        ..Properties::default()
    };
    properties.now = ssh::since_1970(properties.text("Now")).unwrap_or_default();
    properties.earlier_exit =
        match (properties.text("EXIT_CODE"), properties.text("EXIT_STATUS").parse()) {
            ("exited", Ok(status)) => Some(format!("exit {status}")),
            (_, Ok(signal)) => Some(killed_by(signal)),
            (_, Err(_)) => None,
        };
    properties
}

pub(super) async fn queue(
    hosts: &Hosts,
    host: &Host,
    unit: &Unit,
    mode: Mode,
    reset_first: bool,
) -> Result<(), Error> {
    let words =
        ["queue", unit.scope.word(), unit.name.as_str(), mode.word(), &reset_first.to_string()];
    Ok(hosts.call(host, "systemctl", SCRIPT, &words).await.map(drop)?)
}

/// Reads the phrases that were recognised in `systemctl`'s complaint.
impl From<ssh::Error> for Error {
    fn from(error: ssh::Error) -> Self {
        let why = error.to_string();
        let says = |phrases: [&str; 2]| phrases.iter().any(|phrase| why.contains(phrase));
        match error {
            ssh::Error::Lost(_) => Self::Lost(why),
            ssh::Error::Unreachable(_) => Self::Unreachable(why),
            _ if says(["Access denied", "nteractive authentication"]) => Self::Denied,
            _ if says(["Failed to connect to", "systemctl: not found"]) => Self::Unreachable(why),
            _ => Self::Refused(why),
        }
    }
}
