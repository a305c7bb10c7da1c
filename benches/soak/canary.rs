//! The daemon: its runs, what they use, what its commands say, and whether it leaks.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use botcanary::core::Time;
use serde_json::Value;

use crate::journal::{Flaw, Journal};
use crate::minutes;
use crate::support::{Process, Rig};

/// By how much a run may grow, from its second minute to its end.
const MORE_MIB: f64 = 8.0;
const MORE_FILES: usize = 12;

pub struct Canary<'a> {
    journal: &'a Journal,
    pub rig: Rig,
    life: Option<Life>,
    /// Those that have not been seen to leak.
    pub secrets: Vec<String>,
    incidents: Vec<Value>,
    told: HashMap<String, String>,
}

struct Life {
    process: Process,
    began: Instant,
    early: Option<Usage>,
    /// How much of its log has been kept.
    kept: usize,
}

#[derive(Clone, Copy)]
struct Usage {
    mib: f64,
    own_mib: f64,
    files: usize,
}

impl Usage {
    fn of(process: &Process) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
        let mib = |name: &str| {
            let rest = status.lines().find_map(|line| line.strip_prefix(name))?;
            Some(rest.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
        };
        let files = fs::read_dir(format!("/proc/{}/fd", process.id())).ok()?.count();
        Some(Self { mib: mib("VmRSS:")?, own_mib: mib("RssAnon:")?, files })
    }
}

impl<'a> Canary<'a> {
    /// A config that names both stand-ins, and sets no interval.
    pub fn new(journal: &'a Journal, binary: PathBuf) -> Self {
        let mut rig = Rig::on_both();
        rig.binary = binary;
        let (discord, telegram) = (&rig.discord, rig.telegram());
        let config = format!(
            "probes = '../probes'\nstate = {:?}\n\
             [discord]\nchannel = {}\nalerts = {}\napi_url = {:?}\n\
             [telegram]\nchat = {}\nalerts = {}\noperators = [{}]\napi_url = {:?}\n",
            rig.path("state"),
            discord.probes,
            discord.alerts,
            discord.api_url(),
            telegram.probes,
            telegram.alerts,
            telegram.owner,
            telegram.api_url()
        );
        rig.write("config/botcanary.toml", config);
        let secrets = vec![discord.token(), telegram.token()];
        Self { journal, rig, life: None, secrets, incidents: Vec::new(), told: HashMap::new() }
    }

    pub fn is_up(&self) -> bool {
        self.life.is_some()
    }

    pub fn start(&mut self) {
        let process = self.rig.spawn(&["run"]);
        self.journal.note(format!("canary: starts as process {}", process.id()));
        self.life = Some(Life { process, began: Instant::now(), early: None, kept: 0 });
    }

    /// Ends this run, by SIGTERM or SIGKILL, and judges what it has used.
    pub fn end(&mut self, gently: bool) {
        self.look_for_leaks();
        let Some(life) = &mut self.life else { return };
        if let Some((early, late)) = life.early.zip(Usage::of(&life.process)) {
            let [from, to] = [early, late].map(|Usage { mib, own_mib, files }| {
                format!("{mib:.1} MiB ({own_mib:.1} its own) and {files} files")
            });
            let age = life.began.elapsed().as_secs() / 60;
            let line = format!("canary: a run of {age} min went from {from} to {to}");
            if late.own_mib > early.own_mib + MORE_MIB || late.files > early.files + MORE_FILES {
                self.journal.flaw(Flaw::Growth, &line);
            }
            self.journal.result(line);
        }
        if gently {
            self.journal.attempt("stopping the daemon", || life.process.stop().success());
        }
        life.process.kill();
        self.keep_the_log();
        self.look_for_leaks();
        self.life = None;
    }

    fn keep_the_log(&mut self) {
        let Some(life) = &mut self.life else { return };
        let log = life.process.log();
        self.journal.keep("canary.log", log.get(life.kept..).unwrap_or_default());
        life.kept = log.len();
    }

    /// Notes what has changed in its incidents.
    pub fn follow(&mut self) {
        self.keep_the_log();
        let Some(life) = &mut self.life else { return };
        if !life.process.is_running() {
            self.journal.flaw(Flaw::Crash, "see canary.log");
            self.life = None;
            return;
        }
        if life.early.is_none() && life.began.elapsed() > minutes(2) {
            life.early = Usage::of(&life.process);
        }
        let Some(incidents) = self.list(&["incidents", "--all"]) else { return };
        for it in &incidents {
            let word = |value: &Value| value.as_str().unwrap_or("-").to_owned();
            let cures = it["cures"].as_array().into_iter().flatten();
            let cures = cures.map(|it| format!(", {} {}", word(&it["cure"]), word(&it["result"])));
            let name = format!("incident {} of {}", it["id"], word(&it["bot"]));
            let [phase, problem, guard, reason] =
                [&it["phase"], &it["diagnosis"]["problem"], &it["guard"], &it["reason"]].map(word);
            let cures: String = cures.collect();
            let line = format!("{name}: {phase}, {problem}, guard {guard}{cures}");
            if self.told.insert(name, line.clone()).as_ref() != Some(&line) {
                self.journal.note(format!("  {line}. {reason}"));
            }
        }
        self.incidents = incidents;
    }

    fn list(&self, args: &[&str]) -> Option<Vec<Value>> {
        serde_json::from_str(&self.rig.run(&[args, &["--json"]].concat()).stdout).ok()
    }

    pub fn has_an_incident(&self, bots: &[String]) -> bool {
        let mut open = self.incidents.iter().filter(|it| it["ended_at"].is_null());
        open.any(|it| bots.iter().any(|bot| it["bot"] == *bot))
    }

    pub fn shows_well(&self, bots: &[String]) -> bool {
        let all = self.list(&["status"]).unwrap_or_default();
        let is_well = |it: &&Value| it["state"] == "healthy" || it["state"] == "slow";
        bots.iter().all(|bot| all.iter().filter(is_well).any(|it| it["name"] == *bot))
    }

    /// When the first right answer to a probe came, of those after `since`.
    pub fn answer_of(&self, bot: &str, since: Time) -> Option<Time> {
        let answers = self.list(&["history", bot])?.into_iter().filter_map(|probe| {
            let sent: Time = serde_json::from_value(probe["sent_at"].clone()).ok()?;
            Some(Time::from_millis(sent.millis() + probe["latency_ms"].as_i64()?))
        });
        answers.filter(|at| *at >= since).min()
    }

    pub fn look_for_leaks(&mut self) {
        let Self { rig, journal, life, secrets, .. } = self;
        let (token, telegram) = (rig.discord.token(), rig.telegram());
        let on_discord = rig.discord.requests("*").into_iter();
        let on_discord = on_discord
            .filter(|it| it.header("authorization").is_some_and(|it| it.contains(&token)));
        let on_telegram = telegram.requests("*").into_iter().filter(|it| it.bot == telegram.canary);
        let log = life.as_ref().map(|it| it.process.log() + &it.process.stdout());
        let places = [
            ("the log", log.unwrap_or_default()),
            ("the store", if rig.path("state").exists() { rig.stored() } else { String::new() }),
            ("a message on Discord", on_discord.map(|it| it.text()).collect()),
            ("a message on Telegram", on_telegram.map(|it| it.params.to_string()).collect()),
        ];
        secrets.retain(|secret| {
            let leaks = places.iter().filter(|(_, text)| text.contains(secret));
            leaks.map(|(it, _)| journal.flaw(Flaw::Leak, format!("{secret} in {it}"))).count() == 0
        });
    }

    /// Keeps what its commands say now.
    pub fn keep_its_word(&self, bots: &[String]) {
        let mut text = String::new();
        let mut ask = |args: &[&str]| text += &(self.rig.run(args).stdout + "\n");
        ask(&["status"]);
        ask(&["incidents", "--all"]);
        for bot in bots {
            ask(&["why", bot]);
            ask(&["history", bot, "--csv"]);
        }
        self.journal.keep("commands.txt", &text);
    }
}
