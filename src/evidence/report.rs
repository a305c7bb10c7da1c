//! Reads a `report_file`. A bot writes it, so nothing about it is trusted.

use std::io::ErrorKind;
use std::path::Path;

use crate::core::ReportFile;
use crate::finding::Finding;
use crate::host::{Host, Hosts, on};
use crate::mask;

const MOST_BYTES: u64 = 4_096;

pub async fn read(hosts: &Hosts, host: Option<&Host>, path: &Path) -> Option<ReportFile> {
    let (text, age) = hosts.read(host, path, MOST_BYTES + 1).await.ok()?;
    let text = mask::head(&text, MOST_BYTES as usize).to_owned();
    Some(ReportFile { text: mask::said(text), age })
}

/// Of a host that cannot be reached it says nothing, since the supervisor's own finding does.
pub async fn check(hosts: &Hosts, host: Option<&Host>, path: &Path) -> Option<Finding> {
    let file = on(path.display(), host);
    Some(match hosts.read(host, path, MOST_BYTES).await {
        Ok(_) => Finding::Fine(format!("{file} can be read")),
        Err(error) if error.kind() == ErrorKind::HostUnreachable => return None,
        Err(error) if error.kind() == ErrorKind::NotFound => Finding::advice(
            format!("the report {file} has not been written yet"),
            "Have the bot or its hooks write it. With PrivateTmp=, a unit's /tmp is not ours.",
        ),
        Err(error) => Finding::fault(
            format!("the report {file} cannot be read: {error}"),
            "Make it a regular file that the canary's user may read, in folders that it may enter.",
        ),
    })
}
