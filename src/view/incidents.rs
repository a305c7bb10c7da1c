//! Incidents, with what was tried and what people did about them.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::core::{IncidentRecord, OperatorAction, RestartRecord, Time, Verdict};
use crate::store::{Error, Reader, Which};

/// One element of `incidents --json`.
#[derive(Clone, Debug, Serialize)]
#[serde(into = "Value")]
pub struct Incident {
    pub record: IncidentRecord,
    /// From the first miss to the end, or to now.
    pub down: Duration,
    /// Oldest first, as are the actions.
    pub restarts: Vec<RestartRecord>,
    /// What people did to this bot, or to all, while it lasted.
    pub actions: Vec<OperatorAction>,
}

/// A page of incidents: the open ones, then the newest.
#[derive(Clone, Debug)]
pub struct Incidents {
    pub incidents: Vec<Incident>,
    /// On all pages.
    pub total: u64,
}

impl Incidents {
    /// At most `most`, after the first `skip`.
    pub fn read(
        reader: &Reader,
        which: &Which,
        skip: u32,
        most: u32,
        now: Time,
    ) -> Result<Self, Error> {
        let records = reader.incidents(which, skip, most)?;
        let incidents = records.into_iter().map(|record| Incident::of(reader, record, now));
        Ok(Self {
            incidents: incidents.collect::<Result<_, _>>()?,
            total: reader.incident_count(which)?,
        })
    }
}

impl Incident {
    fn of(reader: &Reader, record: IncidentRecord, now: Time) -> Result<Self, Error> {
        let end = record.ended_at.unwrap_or(now);
        let restarts = record.restarts.iter().filter_map(|id| reader.restart(*id).transpose());
        Ok(Self {
            down: end.since(record.started_at),
            restarts: restarts.collect::<Result<_, _>>()?,
            actions: reader.operator_actions(
                Some(&record.bot),
                &(record.started_at..end + Duration::from_millis(1)),
            )?,
            record,
        })
    }
}

/// The record's own fields, with whole restarts in place of their ids.
impl From<Incident> for Value {
    fn from(incident: Incident) -> Self {
        let Incident { record, restarts, .. } = &incident;
        let mut json = json!(record);
        json["cures"] = record.cures.iter().map(|it| with_helped(it, it.result)).collect();
        json["restarts"] = restarts.iter().map(|it| with_helped(it, it.result)).collect();
        json["down_ms"] = json!(incident.down.as_millis());
        json["deeds"] = json!(incident.actions);
        json
    }
}

fn with_helped(attempt: impl Serialize, result: Verdict) -> Value {
    let mut json = json!(attempt);
    json["helped"] = match result {
        Verdict::Helped => json!(true),
        Verdict::DidNotHelp | Verdict::Failed => json!(false),
        Verdict::Running | Verdict::Verifying | Verdict::Unverified => json!(null),
    };
    json
}

/// What came of a restart or a smaller cure, in words.
pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Running => "under way",
        Verdict::Verifying => "waiting for an answer",
        Verdict::Helped => "helped",
        Verdict::DidNotHelp => "did not help",
        Verdict::Failed => "failed",
        Verdict::Unverified => "not verified",
    }
}
