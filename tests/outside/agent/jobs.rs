//! Schedulers that stop, while their agents go on answering.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use botcanary::clock;
use serde_json::{Value, json};

use super::{Agent, LONG, NAME, openclaw, until};
use crate::support::{Process, installed, source, wait_within};

const PROMPT: &str = "Remind me of the biopsy";

/// The scheduler works again once this is dropped.
pub struct Stop {
    flag: PathBuf,
    _lock: File,
}

impl Drop for Stop {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.flag);
    }
}

pub fn openclaw_with_a_timer_to_lose(agent: &Agent) -> Command {
    let (mut command, script) =
        (openclaw::command(agent), source("tests/outside/agent/lose-timer.cjs"));
    command.env("NODE_OPTIONS", format!("--require {script:?}"));
    command
}

impl Agent {
    /// OpenClaw loses its timer. Hermes finds its lock taken, so each tick does nothing, and counts
    /// as a success.
    pub fn stop_its_scheduler(&self) -> Stop {
        let lock = File::open(self.rig.write(".hermes/cron/.tick.lock", "")).unwrap();
        lock.lock().unwrap();
        Stop { flag: self.rig.write("timer-is-lost", ""), _lock: lock }
    }

    /// A job that is to run once, at about this time. The agent itself makes it, and removes it.
    pub fn add_job(&self, name: Option<&str>, is_enabled: bool) {
        let mut job = json!({"enabled": is_enabled});
        name.inspect(|name| job["name"] = json!(name));
        let mut command = match self.preset {
            "hermes" => self.hermes_adds(&job),
            _ => self.openclaw_adds(job),
        };
        Process::spawn(&mut command).wait_within(LONG).success();
    }

    fn hermes_adds(&self, job: &Value) -> Command {
        let script = "import json, sys
from cron.jobs import create_job, trigger_job, update_job
job = json.loads(sys.argv[2])
made = create_job(sys.argv[1], '30m', name=job.get('name'))['id']
trigger_job(made)
update_job(made, job)";
        let mut python = self.rig.program(installed("hermes/bin/python"));
        python.args(["-c", script, PROMPT, &job.to_string()]);
        python
    }

    /// Its command line is slow to start, and it refuses a time that has passed meanwhile.
    fn openclaw_adds(&self, mut job: Value) -> Command {
        job["schedule"] = json!({"kind": "at", "at": clock::wall() + Duration::from_secs(30)});
        job["payload"] = json!({"kind": "agentTurn", "message": PROMPT});
        (job["sessionTarget"], job["delivery"]) = (json!("isolated"), json!({"mode": "none"}));
        let gateway = openclaw::command(self);
        let mut call = self.rig.program(gateway.get_program());
        call.envs(gateway.get_envs().filter_map(|(name, value)| Some((name, value?))));
        call.arg(installed("openclaw/bin/openclaw")).args(["gateway", "call", "cron.add"]);
        call.args(["--timeout", "120000", "--params", &job.to_string()]);
        call
    }

    /// One job has a name, one is named by its prompt, and one is switched off.
    pub fn add_three_jobs(&self) {
        for (name, is_enabled) in [(Some("digest"), true), (None, true), (Some("parked"), false)] {
            self.add_job(name, is_enabled);
        }
    }

    pub fn is_paged_for_its_jobs_until_they_run(&mut self, stop: Stop) {
        self.rig.notify_by_webhook();
        let toml = "every = '10s'\ntimeout = '90s'\nrestart = { quiet = '5s', grace = '0s' }";
        self.watch_inside(toml, &[]);
        let overdue = || self.rig.status(NAME)["overdue"].take();
        wait_within(LONG, "its jobs to be overdue", || {
            let all = overdue();
            let has_all = all.as_array().unwrap().len() >= 2;
            (has_all && all.to_string().contains("digest")).then_some(()).ok_or(all.to_string())
        });
        let page = self.rig.wait_for_notification("overdue");
        assert!(page["message"].as_str().unwrap().starts_with("The job \""), "{page}");
        self.answers_a_probe();
        assert!(!self.model.heard().contains("biopsy"), "a job has run");

        let mended = Instant::now();
        drop(stop);
        until("a job to run", || self.model.heard().contains("biopsy"));
        until("none to be overdue", || overdue().as_array().unwrap().is_empty());
        assert_eq!(self.rig.wait_for_notification("over")["was"], "overdue");
        println!("{}\nIt was over {:?} after the mending.", page["message"], mended.elapsed());
        let kept = self.rig.stored() + &format!("{:?}", self.rig.discord.hook_calls("notify"));
        assert!(!kept.contains("biopsy") && !kept.contains("parked"));
        assert!(!self.is_asked_to_restart());
    }
}
