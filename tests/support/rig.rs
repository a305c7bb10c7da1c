//! A canary's files, and its commands, pointed at a fake Discord, a fake Telegram, or both.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use botcanary::core::UserId;
use fake_discord::{Bot, FakeDiscord, PATIENCE};
use fake_telegram::FakeTelegram;
use serde_json::Value;
use tempfile::TempDir;
use toml::Table;

use super::bot_api::BotApi;
use super::openapi::Description;
use super::{BINARY, Output, Process, wait_within};

const CONFIG: &str = "config/botcanary.toml";

/// Timings that play an incident in a few seconds.
const REHEARSAL: &str = r#"
probes = "../probes"
state = "../state"
discord.ready_timeout = "3s"
fleet = { hold = "2s", spacing = "100ms" }

[defaults]
every = "500ms"
timeout = "1s"
slow = "900ms"
retry = "100ms"
restart = { timeout = "20s", grace = "5s", backoff = "1s", quiet = "0s", patience = "0s" }
"#;

pub struct Rig {
    pub discord: FakeDiscord,
    telegram: Option<FakeTelegram>,
    /// The botcanary that it runs.
    pub binary: PathBuf,
    folder: TempDir,
}

impl Default for Rig {
    fn default() -> Self {
        Self::new()
    }
}

impl Rig {
    /// A new fake Discord, and a config with its probe and alert channels and no bots.
    pub fn new() -> Self {
        Self::on(FakeDiscord::start().unwrap())
    }

    /// Another canary's files, with the same token and a state folder of their own.
    pub fn on(discord: FakeDiscord) -> Self {
        let rig = Self {
            discord,
            telegram: None,
            binary: BINARY.into(),
            folder: tempfile::tempdir().unwrap(),
        };
        let FakeDiscord { probes, alerts, .. } = rig.discord;
        let api_url = rig.discord.api_url();
        fs::create_dir(rig.path("probes")).unwrap();
        rig.write(CONFIG, REHEARSAL);
        rig.configure(&format!(
            "[discord]\nchannel = {probes}\nalerts = {alerts}\napi_url = {api_url:?}"
        ));
        rig
    }

    /// A config with `[telegram]` alone. The owner is its operator. The fake Discord is still there,
    /// for its webhooks.
    pub fn on_telegram() -> Self {
        let rig = Self::on_both();
        let mut config = rig.config();
        config.remove("discord");
        rig.write(CONFIG, config.to_string());
        rig
    }

    /// A config with both sections.
    pub fn on_both() -> Self {
        let mut rig = Self::new();
        let telegram = FakeTelegram::start().unwrap();
        let FakeTelegram { probes, alerts, owner, .. } = telegram;
        rig.configure(&format!(
            "[telegram]\nchat = {probes}\nalerts = {alerts}\noperators = [{owner}]\n\
             api_url = {:?}\nready_timeout = '3s'",
            telegram.api_url()
        ));
        rig.telegram = Some(telegram);
        rig
    }

    /// Another home, with the same stand-ins, binary and config, and no bots.
    pub fn beside(&self) -> Self {
        let mut rig = Self::on(self.discord.clone());
        (rig.telegram, rig.binary) = (self.telegram.clone(), self.binary.clone());
        rig.write(CONFIG, self.config().to_string());
        rig
    }

    #[track_caller]
    pub fn telegram(&self) -> &FakeTelegram {
        self.telegram.as_ref().expect("a rig from `on_telegram` or `on_both`")
    }

    /// Writes the probe file of any Telegram bot: its username, without the `@`, and `toml`.
    pub fn watch_telegram(&self, name: &str, username: &str, toml: &str) {
        self.write(&format!("probes/{name}.toml"), format!("telegram = '@{username}'\n{toml}\n"));
    }

    /// As [`Self::add_bot`], for `@NAME_bot` on Telegram.
    #[track_caller]
    pub fn add_telegram_bot(&self, name: &str, toml: &str) -> fake_telegram::Bot {
        let bot = self.telegram().add_bot(&format!("{}_bot", name.replace('-', "_")));
        self.watch_telegram(name, &bot.name, &format!("restart.webhook = {:?}", bot.restart_url()));
        self.amend(&format!("probes/{name}.toml"), toml);
        bot
    }

    /// Empty if a test has broken it.
    fn config(&self) -> Table {
        fs::read_to_string(self.path(CONFIG)).unwrap_or_default().parse().unwrap_or_default()
    }

    /// A path in the rig's folder, which holds `config/botcanary.toml`, `probes/` and `state/`.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Writes a file in the rig's folder, just as given.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Lays `toml` over a file, key by key.
    #[track_caller]
    pub fn amend(&self, relative: &str, toml: &str) {
        let mut table = fs::read_to_string(self.path(relative)).unwrap().parse().unwrap();
        merge(&mut table, toml.parse().unwrap());
        self.write(relative, table.to_string());
    }

    /// Lays `toml` over the config: `rig.configure("fleet.hold = '1m'")`.
    #[track_caller]
    pub fn configure(&self, toml: &str) {
        self.amend(CONFIG, toml);
    }

    /// Writes the probe file of any account: its id, and `toml`.
    pub fn watch(&self, name: &str, bot: UserId, toml: &str) {
        self.write(&format!("probes/{name}.toml"), format!("bot = {bot}\n{toml}\n"));
    }

    /// A healthy scripted bot, whose probe file restarts it by webhook. `toml` is laid over that.
    #[track_caller]
    pub fn add_bot(&self, name: &str, toml: &str) -> Bot {
        let bot = self.discord.add_bot(name);
        self.watch(name, bot.id, &format!("restart.webhook = {:?}", bot.restart_url()));
        self.amend(&format!("probes/{name}.toml"), toml);
        bot
    }

    /// Any program, at home in the rig's folder, with nothing of our environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("HOME", self.folder.path());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("TMUX_TMPDIR", self.folder.path());
        command
    }

    /// `botcanary ARGS` with the rig's config and token, to adjust and then [`Process::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args).env("BOTCANARY_CONFIG", self.path(CONFIG));
        command.env("DISCORD_TOKEN", self.discord.token());
        command.envs(self.telegram.as_ref().map(|it| ("TELEGRAM_TOKEN", it.token())));
        // Only the guest's systemd is there to be talked to.
        if std::env::var_os("BOTCANARY_GUEST").is_none() {
            let nowhere = format!("unix:path={}", self.path("no-bus").display());
            command.env("DBUS_SYSTEM_BUS_ADDRESS", &nowhere);
            command.env("DBUS_SESSION_BUS_ADDRESS", &nowhere);
            let nowhere = format!("unix://{}", self.path("no-engine").display());
            command.env("DOCKER_HOST", &nowhere).env("CONTAINER_HOST", &nowhere);
        }
        command
    }

    /// Starts `botcanary ARGS`, and does not wait.
    #[track_caller]
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(&mut self.command(args))
    }

    /// Runs `botcanary ARGS` to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.spawn(args).wait()
    }

    /// What `botcanary ARGS --json` prints.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).json()
    }

    /// Starts the daemon, and waits until it hears each platform. It is killed when it is dropped.
    #[track_caller]
    #[must_use]
    pub fn start(&self) -> Process {
        self.start_with(&mut self.command(&["run"]))
    }

    /// The same, for a [`command`](Self::command) with more arguments or variables.
    #[track_caller]
    #[must_use]
    pub fn start_with(&self, command: &mut Command) -> Process {
        let sessions = || self.discord.identifies(self.discord.canary);
        let polls = || self.telegram.iter().flat_map(|it| it.requests("getUpdates"));
        let began = std::time::Instant::now();
        let (before, config) = (sessions(), self.config());
        let mut daemon = Process::spawn(command);
        super::wait_until("the daemon to connect", || {
            assert!(daemon.is_running(), "the daemon ended before it connected");
            let is_polling = |it: &FakeTelegram| {
                it.is_polling(it.canary)
                    && polls().any(|poll| {
                        poll.at > began && poll.bot == it.canary && poll.params["timeout"] == 0
                    })
            };
            (sessions() > before || self.telegram.is_some() && !config.contains_key("discord"))
                && self.telegram.iter().all(is_polling)
        });
        daemon
    }

    /// Starts the daemon, and waits only for its control socket: for when Discord is down.
    #[track_caller]
    #[must_use]
    pub fn start_offline(&self) -> Process {
        let daemon = self.spawn(&["run"]);
        super::wait_until("the control socket", || self.path("state/control.sock").exists());
        daemon
    }

    /// Waits for a message that holds `fragment` and pings the owner, and returns its text.
    #[track_caller]
    pub fn wait_for_page(&self, fragment: &str) -> String {
        super::wait_for(&format!("a page with {fragment:?}"), || {
            let pages = self.discord.pings(self.discord.alerts, self.discord.owner);
            pages.iter().map(|page| page.text()).find(|text| text.contains(fragment))
        })
    }

    /// Points `notify.webhook` at the fake Discord.
    pub fn notify_by_webhook(&self) {
        self.configure(&format!("notify.webhook = {:?}", self.discord.hook_url("notify")));
    }

    /// Waits until that webhook has taken an alert of this kind, and returns its JSON.
    #[track_caller]
    pub fn wait_for_notification(&self, kind: &str) -> Value {
        super::wait_for(&format!("a notification of the kind {kind}"), || {
            let taken = self.discord.hook_calls("notify").into_iter().filter(|it| it.status < 300);
            taken.map(|call| call.json()).find(|alert| alert["kind"] == kind)
        })
    }

    /// The state folder's files.
    pub fn stored(&self) -> String {
        let files = self.path("state").read_dir().unwrap().flatten();
        let files = files.map(|file| fs::read(file.path()).unwrap_or_default());
        files.map(|it| String::from_utf8_lossy(&it).into_owned()).collect()
    }

    /// Those, and all that was sent to the platforms.
    pub fn everything_kept(&self) -> String {
        let telegram = self.telegram.as_ref().map(|it| it.requests("*"));
        format!("{}{:?}{telegram:?}", self.stored(), self.discord.requests("*"))
    }

    /// One bot's element of `status --json`.
    #[track_caller]
    pub fn status(&self, bot: &str) -> Value {
        let all = self.list(&["status"]);
        all.into_iter().find(|one| one["name"] == bot).unwrap_or_default()
    }

    /// The outcomes of a bot's probes, oldest first.
    #[track_caller]
    pub fn outcomes(&self, bot: &str) -> Vec<String> {
        let history = self.list(&["history", bot]);
        history.iter().map(|probe| probe["outcome"].as_str().unwrap().to_owned()).collect()
    }

    /// The elements of the array that `botcanary ARGS --json` prints.
    #[track_caller]
    pub fn list(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.json(args)).unwrap()
    }

    /// Waits until `botcanary ARGS --json` lists an element that `suits`, and returns it.
    #[track_caller]
    pub fn wait_for_listed(
        &self,
        args: &[&str],
        what: &str,
        suits: impl Fn(&Value) -> bool,
    ) -> Value {
        wait_within(PATIENCE, what, || {
            let Output { code, stdout, stderr } = self.run(&[args, &["--json"]].concat());
            assert_ne!(code, Some(2), "waiting will not mend this: {stderr}");
            let all: Vec<Value> = serde_json::from_str(&stdout).unwrap_or_default();
            let last = all.iter().skip(all.len().saturating_sub(10)).map(|one| format!("{one}\n"));
            all.iter()
                .find(|one| suits(one))
                .cloned()
                .ok_or_else(|| last.collect::<String>() + &stderr)
        })
    }

    /// Returns the bot's status.
    #[track_caller]
    pub fn wait_for_state(&self, bot: &str, state: &str) -> Value {
        let what = format!("{bot} to be {state}");
        self.wait_for_listed(&["status"], &what, |one| one["name"] == bot && one["state"] == state)
    }

    /// Waits, for as long as a real agent may take, until its `agent` in `status --json` has these.
    #[track_caller]
    pub fn wait_to_see(&self, bot: &str, fields: &Value) {
        wait_within(
            std::time::Duration::from_secs(120),
            &format!("{bot} to show {fields}"),
            || {
                let agent = self.status(bot)["agent"].take();
                let fits = fields.as_object().unwrap().iter().all(|(name, it)| agent[name] == *it);
                fits.then_some(()).ok_or_else(|| agent.to_string())
            },
        );
    }

    /// Returns the first probe with that outcome.
    #[track_caller]
    pub fn wait_for_outcome(&self, bot: &str, outcome: &str) -> Value {
        let what = format!("a probe of {bot} to end {outcome}");
        self.wait_for_listed(&["history", bot], &what, |probe| probe["outcome"] == outcome)
    }

    /// Returns the incident, once it is in `phase`, such as `held` or `rescued`.
    #[track_caller]
    pub fn wait_for_incident(&self, bot: &str, phase: &str) -> Value {
        let what = format!("an incident of {bot} to be {phase}");
        self.wait_for_listed(&["incidents"], &what, |one| {
            one["bot"] == bot && one["phase"] == phase
        })
    }
}

/// Whatever a test has made the canary send is checked against the descriptions of the APIs.
impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.discord.recap());
            self.telegram.iter().for_each(|it| eprintln!("{}", it.recap()));
            return;
        }
        if let Some(description) = Description::get() {
            description.assert_allows_our_requests(&self.discord);
        }
        if let Some((description, telegram)) = BotApi::get().zip(self.telegram.as_ref()) {
            description.assert_allows_our_requests(telegram);
        }
    }
}

fn merge(table: &mut Table, over: Table) {
    for (key, value) in over {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(over)) => merge(inner, over),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
