//! One real agent on both platforms, the supervisor that restarts it, and the person who uses it.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::agent::telegram::TWIN;
use crate::agent::{Agent, hermes, openclaw};
use crate::journal::Journal;
use crate::minutes;
use crate::support::{Process, Rig, Signal};

/// It is in all that the person writes.
pub const PRIVATE: &str = "zanzibarmarmalade";
pub const PROVIDER_KEY: &str = "sk-quincejellyforthemodel";
pub const GATEWAY_TOKEN: &str = "damsoncheeseforthegateway";

/// Stands while the canary's restart command waits.
const FLAG: &str = "restart-asked";
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
/// The restart command returns by then, well within its `timeout`.
const START_TIMEOUT: Duration = minutes(4);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    Discord,
    Telegram,
}

pub enum Question {
    Discord(Box<fake_discord::Message>),
    Telegram(i64),
}

#[derive(Clone, Copy)]
enum Phase {
    Running,
    Stopping(Instant),
    /// With its logins and polls from before.
    Starting(u32, u64),
}

pub struct Service<'a> {
    journal: &'a Journal,
    pub name: &'static str,
    /// Its names for the canary, by [`Platform`].
    pub bots: [String; 2],
    process: Option<Process>,
    pub agent: Agent,
    pub telegram_id: i64,
    command: fn(&Agent) -> Command,
    phase: Phase,
    pub started: Instant,
    pub restarts: Vec<Instant>,
    /// Its count of polls, and when that last rose.
    polled: (u64, Instant),
}

impl<'a> Service<'a> {
    /// Installs it in a home of its own, gives the canary its two files, and starts it.
    pub fn new(journal: &'a Journal, canary: &Rig, name: &'static str) -> Self {
        let is_hermes = name == "hermes";
        let command = if is_hermes { hermes::command } else { openclaw::command };
        let mut agent = Agent::in_rig(canary.beside(), name, command);
        let username = format!("{name}_bot");
        let telegram_id = canary.telegram().add_account(&username);
        agent.telegram_id = Some(telegram_id);
        agent.rig.watch_telegram(TWIN, &username, &format!("preset = {name:?}"));
        if is_hermes {
            hermes::install(&agent);
            let config = fs::read_to_string(agent.rig.path(".hermes/config.yaml")).unwrap();
            let config = config.replace("api_key: mock", &format!("api_key: {PROVIDER_KEY}"));
            agent.rig.write(".hermes/config.yaml", config);
        } else {
            openclaw::install(&agent);
            openclaw::amend(&agent, |config| {
                config["plugins"]["allow"] = json!(["discord", "telegram"]);
                config["plugins"]["slots"] = json!({"memory": "none"});
                config["models"]["providers"]["mock"]["apiKey"] = json!(PROVIDER_KEY);
                config["gateway"]["auth"]["token"] = json!(GATEWAY_TOKEN);
            });
        }
        agent.admit_on_both();
        agent.let_tasks_end(true);

        let (flag, pid_file) = (agent.rig.path(FLAG), agent.rig.path("agent.pid"));
        let file = format!(
            r#"preset = "{name}"
            [restart]
            command = ["sh", "-c", 'touch "$0"; while [ -e "$0" ]; do sleep 1; done', {flag:?}]
            pid_file = {pid_file:?}"#
        );
        let bots = [name.to_owned(), format!("{name}-tg")];
        canary.watch(&bots[0], agent.id, &file);
        canary.watch_telegram(&bots[1], &username, &file);
        journal.note(format!(
            "{name} is {} on Discord and {telegram_id} on Telegram, at home in {}",
            agent.id,
            agent.rig.path("").display()
        ));
        let now = Instant::now();
        let mut service = Self {
            journal,
            name,
            bots,
            process: None,
            agent,
            telegram_id,
            command,
            phase: Phase::Running,
            started: now,
            restarts: Vec::new(),
            polled: (0, now),
        };
        service.launch();
        service
    }

    fn launch(&mut self) {
        self.end();
        let rig = &self.agent.rig;
        rig.telegram().set_half_dead(self.telegram_id, false);
        self.phase = Phase::Starting(self.logins(), rig.telegram().polls(self.telegram_id));
        let process = Process::spawn(&mut (self.command)(&self.agent));
        rig.write("agent.pid", process.id().to_string());
        (self.process, self.started) = (Some(process), Instant::now());
    }

    /// Kills what is left of it, and keeps what it wrote.
    pub fn end(&mut self) {
        if let Some(old) = self.process.take() {
            self.journal.keep(&format!("{}.log", self.name), &(old.stdout() + &old.log()));
        }
    }

    pub fn is_asked_to_restart(&self) -> bool {
        matches!(self.phase, Phase::Running) && self.agent.rig.path(FLAG).exists()
    }

    pub fn restart(&mut self) {
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        self.restarts.push(Instant::now());
        self.phase = Phase::Stopping(Instant::now());
    }

    /// Takes the next step of a start or a restart.
    pub fn supervise(&mut self) {
        let polls = self.agent.rig.telegram().polls(self.telegram_id);
        if polls > self.polled.0 {
            self.polled = (polls, Instant::now());
        }
        let (runs, phase) = (self.runs(), self.phase);
        match phase {
            Phase::Stopping(since) if !runs || since.elapsed() > STOP_TIMEOUT => self.launch(),
            Phase::Starting(logins, polled) => {
                let (is_in, age) =
                    (self.logins() > logins && polls > polled, self.started.elapsed());
                if is_in || !runs || age > START_TIMEOUT {
                    let how = if is_in { "has logged in" } else { "has not logged in" };
                    self.journal.note(format!("{}: {how} after {age:.0?}", self.name));
                    let _ = fs::remove_file(self.agent.rig.path(FLAG));
                    self.phase = Phase::Running;
                }
            }
            Phase::Stopping(_) | Phase::Running => {}
        }
    }

    pub fn is_restarting(&self) -> bool {
        !matches!(self.phase, Phase::Running)
    }

    fn runs(&mut self) -> bool {
        self.process.as_mut().is_some_and(Process::is_running)
    }

    /// Whether it runs, and keeps up its connection to each platform.
    pub fn is_connected(&mut self) -> bool {
        self.runs()
            && !self.is_restarting()
            && self.agent.rig.discord.is_online(self.agent.id)
            && self.polled.0 > 0
            && self.polled.1.elapsed() < minutes(2)
    }

    pub fn logins(&self) -> u32 {
        self.agent.rig.discord.identifies(self.agent.id)
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.runs() {
            self.process.iter().for_each(|it| it.signal(signal));
        }
    }

    pub fn is_frozen(&self) -> bool {
        let stat = |it: &Process| fs::read_to_string(format!("/proc/{}/stat", it.id())).ok();
        self.process.as_ref().and_then(stat).is_some_and(|it| it.contains(") T "))
    }

    /// When the default `backoff` and `grace` next allow a restart.
    pub fn may_restart_at(&self) -> Instant {
        let backoff = minutes(5 << self.restarts.len().min(7)).min(minutes(360));
        let grown_up = self.started + minutes(5);
        self.restarts.last().map_or(grown_up, |last| grown_up.max(*last + backoff))
    }

    pub fn ask(&self, platform: Platform, text: &str) -> Question {
        let Agent { id, rig, .. } = &self.agent;
        let text = format!("{text} {PRIVATE}");
        match platform {
            Platform::Discord => {
                Question::Discord(Box::new(self.agent.ask(*id, rig.discord.general, &text)))
            }
            Platform::Telegram => Question::Telegram(self.agent.whisper(&text).id),
        }
    }

    pub fn has_replied(&self, question: &Question, reply: &str) -> bool {
        let discord = &self.agent.rig.discord;
        match question {
            Question::Discord(asked) => {
                let mut all = discord.messages_and_threads(asked.channel).into_iter();
                all.any(|it| {
                    it.author == self.agent.id && it.id > asked.id && it.text().contains(reply)
                })
            }
            Question::Telegram(asked) => {
                self.private_chat().iter().any(|it| it.id > *asked && it.text.contains(reply))
            }
        }
    }

    pub fn private_chat(&self) -> Vec<fake_telegram::Message> {
        let telegram = self.agent.rig.telegram();
        telegram.transcript_with(telegram.owner, self.telegram_id)
    }
}
