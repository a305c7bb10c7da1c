//! What the cases share. All of it changes the machine, so none of it runs outside the guest.

use std::fs;
use std::process::Command;
use std::time::Duration;

use botcanary::core::{Process as Supervised, ProcessState, RestartResult};
use botcanary::supervisor::{Finding, Host, How, Scope, Spec, Status, Supervisors, Unit, UnitName};
use fake_discord::Bot;
use tokio::runtime::Runtime;

use crate::support::{Output, Process, Rig, restart_record, wait_within};

/// The guest's processor is emulated, and shared by several cases.
pub const PATIENCE: Duration = Duration::from_mins(4);

pub const TIMINGS: &str = r#"
discord.ready_timeout = "60s"

[defaults]
preset = "plain"
every = "8s"
timeout = "8s"
slow = "7s"
retry = "1s"
failures = 2
restart = { timeout = "2m", grace = "10s" }
"#;

pub fn rig() -> Rig {
    let rig = Rig::new();
    rig.configure(TIMINGS);
    rig
}

pub fn try_sh(script: &str) -> Output {
    assert!(std::env::var_os("BOTCANARY_GUEST").is_some(), "this test is for the guest alone");
    Process::spawn(Command::new("sh").args(["-ec", script])).wait_within(PATIENCE)
}

#[track_caller]
pub fn sh(script: &str) -> String {
    try_sh(script).success().trim().to_owned()
}

/// The start of a command line that runs as `user`, with that user's systemd in reach.
pub fn as_user(user: &str) -> String {
    format!("runuser -u {user} -- env XDG_RUNTIME_DIR=/run/user/$(id -u {user})")
}

#[track_caller]
pub fn eventually<T>(what: &str, look: impl FnMut() -> Result<T, String>) -> T {
    wait_within(PATIENCE, what, look)
}

/// Waits until the text that `read` gives holds `fragment`, and returns it.
#[track_caller]
pub fn wait_for_text(fragment: &str, mut read: impl FnMut() -> String) -> String {
    eventually(fragment, || {
        let text = read();
        if text.contains(fragment) { Ok(text) } else { Err(text) }
    })
}

/// Waits for a message to the operators. Unlike a command, that costs the guest next to nothing.
#[track_caller]
pub fn wait_for_alert(rig: &Rig, fragment: &str) -> String {
    wait_for_text(fragment, || {
        rig.discord.messages(rig.discord.alerts).iter().map(|alert| alert.text() + "\n").collect()
    })
}

/// Waits until the canary has had an answer from `bot`: by then it has sent a further probe.
#[track_caller]
pub fn wait_until_proven(rig: &Rig, bot: &Bot) {
    let probes = || rig.discord.pings(rig.discord.probes, bot.id).len();
    let before = probes();
    eventually("two probes", || (probes() >= before + 2).then_some(()).ok_or_else(String::new));
}

/// A command that leaves the status file of an idle Claude Code, whose process is `pid`.
pub fn status_file(home: &str, pid: &str) -> String {
    let folder = format!("{home}/.claude/sessions");
    format!(r#"mkdir -p {folder} && echo {{\"status\":\"idle\"}} >{folder}/{pid}.json"#)
}

/// On a busy machine, even an engine may answer too late.
#[track_caller]
pub fn wait_for_doctor(rig: &Rig, fragment: &str) -> String {
    wait_for_text(fragment, || {
        let said = rig.spawn(&["doctor"]).wait_within(PATIENCE).stdout;
        said.lines().filter(|it| it.contains("the canary sees")).for_each(|it| println!("{it}"));
        said
    })
}

/// A running unit, whose every start cures a scripted bot of the same name.
pub struct BotUnit {
    pub bot: Bot,
    systemctl: String,
}

impl BotUnit {
    /// A user unit of `user`, or else a system unit. `lines` end its `[Service]` section.
    pub fn start(rig: &Rig, name: &str, user: Option<&str>, lines: &str) -> Self {
        let (scope, systemctl) = match user {
            Some(user) => ("user", format!("{} systemctl --user", as_user(user))),
            None => ("system", "systemctl".to_owned()),
        };
        sh("true");
        let port = url::Url::parse(&rig.discord.api_url()).unwrap().port().unwrap();
        let text = format!("[Service]\nExecStart=/usr/local/bin/bot {port} {name}\n{lines}\n");
        fs::write(format!("/etc/systemd/{scope}/{name}.service"), text).unwrap();
        let unit = Self { bot: rig.discord.add_bot(name), systemctl };
        unit.systemctl("start");
        unit.wait_for_starts(1);
        unit
    }

    /// Gives it a probe file, whose `[restart]` ends with `lines`.
    pub fn watch(&self, rig: &Rig, lines: &str) {
        let name = &self.bot.name;
        rig.watch(name, self.bot.id, &format!("[restart]\nsystemd = '{name}'\n{lines}"));
    }

    #[track_caller]
    pub fn systemctl(&self, verb: &str) -> String {
        sh(&format!("{} {verb} {}", self.systemctl, self.bot.name))
    }

    pub fn show(&self, property: &str) -> String {
        self.systemctl(&format!("show --value -p {property}"))
    }

    pub fn starts(&self) -> usize {
        self.bot.restarts()
    }

    #[track_caller]
    pub fn wait_for_starts(&self, starts: usize) {
        let now = || self.starts();
        eventually("a start", || {
            (now() == starts).then_some(()).ok_or(format!("{} starts", now()))
        });
    }

    pub fn bloat(&self) {
        self.systemctl("kill --kill-who=main --signal=USR1");
    }

    /// It ends, and each further run ends at once, until [`mend`](Self::mend).
    pub fn break_down(&self) {
        sh(&format!("touch /run/{}.crash", self.bot.name));
        self.systemctl("kill --kill-who=main --signal=KILL");
    }

    pub fn mend(&self) {
        sh(&format!("rm /run/{}.crash", self.bot.name));
    }
}

/// The systemd supervisor by itself, for what the daemon does not show.
pub struct Edge {
    pub runtime: Runtime,
    pub supervisors: Supervisors,
}

pub fn spec(name: &str, scope: Scope, host: Option<&str>) -> Spec {
    let host = host.map(|host| Host::parse(host).unwrap());
    let how = How::Unit(Unit { name: UnitName::parse(name).unwrap(), scope, host: host.clone() });
    Spec { host, ..Spec::new(how, PATIENCE) }
}

impl Edge {
    pub fn new() -> Self {
        sh("true");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { runtime, supervisors: Supervisors::new(["SECRET"]) }
    }

    pub fn inspect(&self, spec: &Spec) -> Status {
        self.runtime.block_on(self.supervisors.inspect(spec))
    }

    pub fn restart(&self, spec: &Spec) -> RestartResult {
        self.runtime.block_on(self.supervisors.restart(spec, &restart_record()))
    }

    pub fn check(&self, spec: &Spec) -> Vec<Finding> {
        self.runtime.block_on(self.supervisors.check(spec))
    }

    #[track_caller]
    pub fn wait_for(&self, spec: &Spec, suits: impl Fn(&Supervised) -> bool) -> Supervised {
        eventually("a state of the unit", || match self.inspect(spec).process.unwrap() {
            Ok(process) if suits(&process) => Ok(process),
            other => Err(format!("{other:?}")),
        })
    }

    #[track_caller]
    pub fn wait_for_state(&self, spec: &Spec, state: ProcessState) -> Supervised {
        self.wait_for(spec, |process| process.state == state)
    }
}
