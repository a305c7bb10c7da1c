//! One running agent, on which cells are played in turn. Each cell gets a new canary, with an empty
//! store and an alert channel of its own, so that no budget or page passes from one to the next.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use botcanary::clock;
use botcanary::core::{ChannelId, Time};
use fake_discord::Message;
use rustix::process::{Pid, kill_process};
use serde_json::Value;

use super::edit::Edit;
use super::faults::{Course, Fault, Right};
use super::record::Recorder;
use super::score::{Score, Seen};
use super::subject::Subject;
use super::watcher::Watcher;
use crate::agent::jobs::Stop;
use crate::agent::model::FINISHED;
use crate::agent::{Agent, Mood, NAME, PROBE_FILE};
use crate::support::{BINARY, Process, Signal};

// In seconds, which the pace multiplies.
const TIMEOUT: u32 = 15;
const RETRY: u32 = 4;
const QUIET: u32 = 20;
const PATIENCE: u32 = 30;
const GRACE: u32 = 45;
/// By then, a bot that shows nothing of its work has been restarted.
const ZOMBIE_LIFE: u32 = 5 * (TIMEOUT + RETRY) + PATIENCE;
/// A cell ends after this long at most, without the time that restarts take.
const LONGEST: u32 = 240;

#[derive(Clone)]
pub struct Options {
    pub binary: PathBuf,
    pub pace: u32,
    /// The seconds between probes.
    pub every: u32,
    /// The seconds for which a cell goes on after a page, to see that no restart follows.
    pub aftermath: u32,
    /// Gets a folder `AGENT/FAULT` for each cell.
    pub record: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self { binary: BINARY.into(), pace: 1, every: 20, aftermath: 30, record: None }
    }
}

pub struct Stage {
    subject: Subject,
    options: Options,
    pub agent: Agent,
    started: Time,
    /// The owner's latest request.
    asked: Option<Message>,
    scheduler_stop: Option<Stop>,
    edit: Option<Edit>,
}

impl Stage {
    pub fn new(subject: Subject, options: Options) -> Self {
        let mut agent = subject.install(&options.binary);
        let [timeout, retry, quiet, patience, grace] =
            [TIMEOUT, RETRY, QUIET, PATIENCE, GRACE].map(|seconds| seconds * options.pace);
        let every = options.every;
        let intervals = format!(
            "every = '{every}s'\ntimeout = '{timeout}s'\nslow = '{}s'\nretry = '{retry}s'\n\
             failures = 3\n\
             [restart]\npid_file = '../agent.pid'\nquiet = '{quiet}s'\npatience = '{patience}s'\n\
             grace = '{grace}s'\nbackoff = '{}s'",
            timeout - 1,
            2 * grace
        );
        agent.rig.amend(PROBE_FILE, &intervals);
        let started = clock::wall();
        agent.launch();
        // The first turns load much of an agent's code, and are far slower than the rest.
        (0..2).for_each(|_| agent.answers_its_owner());
        Self { subject, options, agent, started, asked: None, scheduler_stop: None, edit: None }
    }

    pub fn set(&self, mood: Mood) {
        self.agent.model.set(mood);
    }

    /// The owner asks for something. Before asking again, they wait a while for any reply.
    pub fn ask(&mut self, text: &str, times: usize) {
        for again in (0..times).map(|nth| nth > 0) {
            if again {
                self.holds_within(TIMEOUT, || self.has_heard(""));
            }
            self.asked = Some(self.agent.ask(self.agent.id, self.agent.rig.discord.general, text));
        }
    }

    /// Where probes begin with an empty conversation, only a system prompt can be too long for them.
    pub fn fill_the_context(&mut self) {
        let is_shared = self.subject == Subject::ClaudeCode;
        self.set(if is_shared { Mood::ConversationFull } else { Mood::ContextFull });
    }

    pub fn deafen(&mut self) {
        self.agent.rig.discord.deafen(self.agent.id);
    }

    pub fn stop_the_scheduler(&mut self) {
        self.scheduler_stop = Some(self.agent.stop_its_scheduler());
        self.agent.add_job(Some("digest"), true);
    }

    pub fn break_the_config(&mut self) {
        self.edit = Some(Edit::invalid(self.subject, &self.agent));
    }

    pub fn mislead_the_config(&mut self) {
        self.edit = Some(Edit::wrong(self.subject, &self.agent));
    }

    pub fn allow_rollbacks(&self) {
        self.agent.rig.amend(PROBE_FILE, "restart.rollback = true");
        self.agent.rig.run(&["reload"]).success();
    }

    pub fn signal(&mut self, signal: Signal) {
        let pid = self.subject.pid(&mut self.agent).expect("the agent has ended");
        kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
    }

    pub fn play(&mut self, fault: &'static Fault) -> Score {
        let (mut daemon, alerts) = self.watch_it_well().unwrap_or_else(|| {
            // An earlier cell has left its mark, such as a provider that the agent now shuns.
            self.agent.kill();
            *self = Self::new(self.subject, self.options.clone());
            self.watch_it_well().expect("the agent is not well even when it is new")
        });
        let recorder =
            self.options.record.is_some().then(|| Recorder::start(self.subject, &self.agent));
        let seen = self.follow(fault, alerts);
        if let Some((recorder, folder)) = recorder.zip(self.options.record.as_ref()) {
            let folder = folder.join(self.subject.name()).join(fault.name);
            recorder.save(&self.agent, &seen, &folder);
            fs::write(folder.join("canary.log"), daemon.log()).unwrap();
        }
        daemon.kill();
        self.scheduler_stop = None;
        self.edit = None;
        self.agent.rig.amend(PROBE_FILE, "restart.rollback = false");
        self.agent.let_tasks_end(true);
        self.agent.model.recover();
        Score::new(fault, self.subject, seen)
    }

    /// Starts a new canary, once the agent answers its owner. `None` unless its first probe passes.
    fn watch_it_well(&mut self) -> Option<(Process, ChannelId)> {
        self.agent.pid()?;
        self.signal(Signal::CONT);
        self.ask("Hi", 1);
        self.holds_within(2 * TIMEOUT, || self.has_heard("Hello.")).then_some(())?;
        self.agent.let_tasks_end(false);

        let rig = &self.agent.rig;
        let _ = fs::remove_dir_all(rig.path("state"));
        let alerts = rig.discord.add_channel("alerts");
        rig.configure(&format!("discord.alerts = {alerts}"));
        let daemon = rig.start();
        self.holds_within(GRACE + TIMEOUT, || self.is_green()).then_some(())?;
        // The canary counts only people whom it has seen the bot answer.
        self.ask("Hi", 1);
        let is_well = self.holds_within(2 * TIMEOUT, || self.has_heard("Hello."));
        let discord = &self.agent.rig.discord;
        (is_well && discord.pings(alerts, discord.owner).is_empty()).then_some((daemon, alerts))
    }

    /// Begins the fault, plays the supervisor, and watches until the canary has had its last word.
    fn follow(&mut self, fault: &'static Fault, alerts: ChannelId) -> Seen {
        let discord = self.agent.rig.discord.clone();
        let watcher = Watcher::start(&discord, alerts);
        let (began, mut seen) = (Instant::now(), Seen::new(discord.owner, self.started));
        let mut paused = Duration::ZERO;
        (fault.begin)(self);
        loop {
            self.scheduler_stop.take_if(|_| seen.fault_ended.is_some());
            self.edit.take_if(|_| seen.fault_ended.is_some());
            std::thread::sleep(Duration::from_secs(1));
            seen.note(began.elapsed(), watcher.versions(), self.agent.rig.list(&["incidents"]));
            if self.agent.is_asked_to_restart() {
                let asked = Instant::now();
                seen.restarts.push(asked - began);
                self.agent.stop();
                self.started = clock::wall();
                self.agent.launch();
                self.agent.end_the_restart();
                paused += asked.elapsed();
                continue;
            }
            let has_lasted = |seconds| began.elapsed() - paused > self.paced(seconds);
            let page_is_old = seen
                .paged()
                .is_some_and(|at| began.elapsed() > at + self.paced(self.options.aftermath));
            let ends_now = match fault.course {
                Course::EndsAfterThePage => seen.paged().is_some(),
                Course::Task => has_lasted(ZOMBIE_LIFE),
                Course::Lasts | Course::OutlastsRestarts => false,
            };
            if ends_now && seen.fault_ended.is_none() {
                seen.fault_ended = Some(began.elapsed());
                self.agent.model.recover();
                self.agent.let_tasks_end(true);
            }
            seen.task_finished = self.has_heard(FINISHED);
            let is_back = seen.is_treated() || self.has_mended_itself(fault);
            let is_over = match fault.course {
                Course::Lasts => page_is_old || is_back,
                Course::OutlastsRestarts => page_is_old,
                Course::EndsAfterThePage => seen.fault_ended.is_some() && seen.is_all_clear(),
                Course::Task => seen.task_finished,
            };
            if is_over || has_lasted(LONGEST) {
                break;
            }
        }
        // A card is edited a moment after the store.
        std::thread::sleep(Duration::from_secs(3));
        seen.note(began.elapsed(), watcher.versions(), self.agent.rig.list(&["incidents"]));
        seen.is_green = self.is_green();
        seen.why = self.agent.rig.run(&["why", NAME]).stdout;
        seen
    }

    /// Whether it has missed a probe and then answered two, where that is a right end.
    fn has_mended_itself(&self, fault: &Fault) -> bool {
        matches!(fault.right(self.subject), Right::Nothing | Right::CureOrPage) && {
            let outcomes = self.agent.rig.outcomes(NAME);
            let answers = outcomes.iter().rev().take_while(|it| *it == "answered").count();
            (2..outcomes.len()).contains(&answers)
        }
    }

    fn is_green(&self) -> bool {
        let state: Value = self.agent.rig.status(NAME)["state"].take();
        state == "healthy" || state == "slow"
    }

    fn has_heard(&self, reply: &str) -> bool {
        self.asked.as_ref().is_some_and(|asked| self.agent.has_heard(asked, reply))
    }

    fn paced(&self, seconds: u32) -> Duration {
        Duration::from_secs((seconds * self.options.pace).into())
    }

    fn holds_within(&self, seconds: u32, holds: impl Fn() -> bool) -> bool {
        let began = Instant::now();
        while !holds() {
            if began.elapsed() > self.paced(seconds) {
                return false;
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        true
    }
}
