//! An edit of the agent's config, which is taken back when it is dropped.

use std::fs;
use std::path::PathBuf;

use super::subject::Subject;
use crate::agent::{Agent, openclaw};

pub struct Edit {
    path: PathBuf,
    before: String,
}

impl Edit {
    /// One that the agent would refuse.
    pub fn invalid(subject: Subject, agent: &Agent) -> Self {
        Self::new(subject, agent, |text| match subject {
            Subject::OpenClaw => text.replacen('{', r#"{"hartbeat": 1, "#, 1),
            Subject::Hermes => format!("{text}\nfallback_model: other\n"),
            Subject::ClaudeCode => text.replacen('{', "{,", 1),
        })
    }

    /// One that it takes, and that leads to no model.
    pub fn wrong(subject: Subject, agent: &Agent) -> Self {
        let url = &agent.model.url;
        Self::new(subject, agent, |text| match subject {
            Subject::OpenClaw => text.replace("mock/m", "other/m"),
            Subject::Hermes | Subject::ClaudeCode => text.replace(url, &format!("{url}/other")),
        })
    }

    fn new(subject: Subject, agent: &Agent, change: impl FnOnce(&str) -> String) -> Self {
        let files = [openclaw::CONFIG, ".hermes/config.yaml", ".claude/settings.json"];
        let path = agent.rig.path(files[subject as usize]);
        let before = fs::read_to_string(&path).unwrap();
        // A rollback needs a version that has been answered under.
        let is_answered = |it: &serde_json::Value| it["config"]["is_answered"] == true;
        agent.rig.wait_for_listed(&["status"], "its config to be answered under", is_answered);
        fs::write(&path, change(&before)).unwrap();
        Self { path, before }
    }
}

impl Drop for Edit {
    fn drop(&mut self) {
        if fs::read_to_string(&self.path).is_ok_and(|now| now != self.before) {
            fs::write(&self.path, &self.before).unwrap();
        }
    }
}
