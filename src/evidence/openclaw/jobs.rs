//! Its scheduler, which also runs its heartbeats.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::rpc::{Error, Rpc};
use crate::clock;
use crate::core::{Job, JobRun, Scheduler, Time};
use crate::evidence::jobs::{Listed, MOST_JOBS, period_of};
use crate::host::steps;

/// Both calls wait for the scheduler's lock, so a scheduler that hangs answers neither.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Status {
    /// `cron.enabled` and `OPENCLAW_SKIP_CRON` switch it off.
    enabled: bool,
}

/// The jobs that are enabled, soonest first. It has no `Debug`, since it holds their prompts.
#[derive(Deserialize)]
pub(crate) struct List {
    jobs: Vec<Value>,
}

/// `None` if this look cannot tell. Ask it last, of a gateway that has answered all else.
pub(super) async fn read(rpc: &mut Rpc) -> Option<Scheduler> {
    let ask = async {
        if !rpc.call::<Status>("cron.status", json!({})).await?.enabled {
            return Ok(Scheduler::default());
        }
        let which = json!({ "limit": MOST_JOBS, "includeDeliveryPreviews": false });
        let list: List = rpc.call("cron.list", which).await?;
        Ok::<_, Error>(Scheduler { jobs: list.jobs(clock::wall()), stalled_for: None })
    };
    match timeout(ANSWER_LIMIT, ask).await {
        Ok(answer) => answer.ok(),
        Err(_) => Some(Scheduler { jobs: Vec::new(), stalled_for: Some(ANSWER_LIMIT) }),
    }
}

impl List {
    pub(crate) fn jobs(&self, now: Time) -> Vec<Job> {
        let enabled = self.jobs.iter().filter(|it| it["enabled"] != false);
        enabled.take(MOST_JOBS).filter_map(|it| job(it, now)).collect()
    }
}

/// A job that waits for an event has no next run. One that runs keeps its time until it ends.
fn job(job: &Value, now: Time) -> Option<Job> {
    let time = |key: &str| job["state"][key].as_i64().filter(|at| *at > 0).map(Time::from_millis);
    let (payload, schedule) = (&job["payload"], &job["schedule"]);
    let words = payload["argv"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let command = Vec::from_iter(words).join(" ");
    let run = time("runningAtMs").map(|began| {
        let every = schedule["everyMs"].as_u64().map(Duration::from_millis);
        let period = every.or_else(|| period_of(schedule["expr"].as_str()?));
        JobRun { age: steps::since(now, began), period }
    });
    let listed = Listed {
        id: job["id"].as_str()?,
        name: job["name"].as_str().unwrap_or_default(),
        prompt: payload["message"].as_str().or(payload["text"].as_str()).unwrap_or(&command),
        next_run: time("nextRunAtMs"),
        last_run: time("lastRunAtMs"),
    };
    Some(Job { run, ..listed.job(now) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::{DAY, MINUTE};

    #[test]
    fn each_kind_of_job_is_read_and_no_prompt_or_command_names_one() {
        let list = json!({"jobs": [
            {"id": "a-1", "name": "digest", "state": {"nextRunAtMs": 60_000}},
            {"id": "b-1", "name": "Call Ann", "payload": {"message": "Call Ann"},
             "schedule": {"expr": "0 9 * * *"}, "state": {"nextRunAtMs": 1, "runningAtMs": 120_000}},
            {"id": "c-1", "name": "cat diary", "payload": {"argv": ["cat", "diary"]}, "state": {}},
            {"id": "d-1", "name": "off", "enabled": false, "state": {"nextRunAtMs": 1}},
        ]});
        let jobs = List::deserialize(list).unwrap().jobs(Time::from_millis(180_000));
        assert_eq!(Vec::from_iter(jobs.iter().map(|it| &it.name)), ["digest", "b", "c"]);
        assert_eq!((jobs[0].late_by, jobs[0].run), (2 * MINUTE, None));
        assert_eq!(jobs[1].run, Some(JobRun { age: MINUTE, period: Some(DAY) }));
        assert_eq!((jobs[2].due_in, jobs[2].late_by), (None, Duration::ZERO));
    }
}
