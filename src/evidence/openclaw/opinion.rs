//! What a running gateway makes of its config on disk.

use serde::Deserialize;
use serde_json::json;

use super::door;
use super::rpc::{Rights, Rpc};
use crate::evidence::configs::Issue;
use crate::evidence::file;
use crate::evidence::member::Member;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::evidence) struct Opinion {
    pub valid: bool,
    #[serde(default)]
    pub issues: Vec<Issue>,
    config_revision_hash: Option<String>,
    applied_config_hash: Option<String>,
}

impl Opinion {
    /// Whether it still runs on an earlier version.
    pub fn is_pending(&self) -> bool {
        self.applied_config_hash.is_some() && self.applied_config_hash != self.config_revision_hash
    }
}

/// `None` if no gateway answers.
pub(in crate::evidence) async fn opinion(processes: &[Member]) -> Option<Opinion> {
    let processes = processes.to_vec();
    let door = file::blocking(move || door::find(&processes)).await.ok()?.ok()?;
    Rpc::open(&door, Rights::Read).await.ok()?.call("config.get", json!({})).await.ok()
}
