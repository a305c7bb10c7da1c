//! Its scheduler.

use std::fs;

use serde_json::Value;

use super::follow_the_recipe;
use crate::agent::{Agent, hermes};

#[test]
fn hermes_that_answers_but_runs_no_jobs_pages_until_they_run() {
    let mut hermes = Agent::new("hermes", hermes::command);
    let stop = hermes.stop_its_scheduler();
    follow_the_recipe(&mut hermes);
    hermes.add_three_jobs();

    // This saves the wait until they are late.
    let path = hermes.rig.path(".hermes/cron/jobs.json");
    let mut file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    for job in file["jobs"].as_array_mut().unwrap() {
        job["next_run_at"] = format!("2020{}", &job["next_run_at"].as_str().unwrap()[4..]).into();
    }
    fs::write(path, file.to_string()).unwrap();
    hermes.is_paged_for_its_jobs_until_they_run(stop);
}
