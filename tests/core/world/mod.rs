//! A fleet, Discord and the machine under them, in virtual time, around the real core.
//!
//! Tests and the year's benchmark script what happens to it. The world knows the truth, and holds
//! every action of the core against the [`invariants`], whatever the test is about.

mod agent;
mod config;
mod cures;
mod discord;
mod edges;
mod inside;
mod invariants;
mod paging;
mod pings;
mod timetable;
mod unit;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use botcanary::config::{Config, Environment, Overrides};
use botcanary::core::{
    Action, Alert, BotStatus, ChannelId, Command, Core, Event, Level, Mode, Now, Reply, RequestId,
    Settings, Time, UserId, Why,
};

pub use self::agent::{Agent, Condition, Cure, Script, Task, exponential, log_normal};
pub use self::config::{Files, Quality};
pub use self::cures::{Obeys, offering};
pub use self::discord::Discord;
pub use self::edges::Store;
pub use self::inside::{HANGS, Shows, Sight, failure};
pub use self::pings::Pongs;
pub use self::timetable::Timetable;
pub use self::unit::Unit;

pub const CANARY: UserId = UserId(100_000_000_000_000_001);
pub const OWNER: UserId = UserId(100_000_000_000_000_002);
pub const PROBES: ChannelId = ChannelId(200_000_000_000_000_001);
pub const GENERAL: ChannelId = ChannelId(200_000_000_000_000_002);
const FIRST_BOT: u64 = 300_000_000_000_000_000;
/// Monday 5 January 2026, at midnight UTC.
const START: i64 = 1_767_571_200_000;

pub fn time(text: &str) -> Duration {
    humantime::parse_duration(text).unwrap()
}

type Happening = Box<dyn FnOnce(&mut World)>;

pub struct World {
    /// The true time. The canary's clocks may say otherwise.
    pub now: Time,
    pub rng: fastrand::Rng,
    pub settings: Settings,
    pub agents: Vec<Agent>,
    pub units: Vec<Unit>,
    pub discord: Discord,
    pub store: Store,
    pub alerts: Vec<Alert>,
    /// The pages that lit up a phone, at each time that they did.
    pub pings: Vec<Alert>,
    pub replies: BTreeMap<RequestId, Reply>,
    pub last_request: RequestId,
    /// `None` while the canary is not running.
    core: Option<Core>,
    /// Counts the canary's processes, so that a result reaches only the one that asked.
    process: u32,
    /// While the canary is frozen, its events wait here.
    frozen: Option<Vec<Event>>,
    /// How far its wall clock is ahead, and its monotonic clock behind, in milliseconds.
    skew: i64,
    slept: Duration,
    agenda: BTreeMap<(Time, u64), Happening>,
    entries: u64,
    seed: u64,
    log: VecDeque<(Time, String)>,
    truth: invariants::Truth,
    paging: paging::Paging,
}

/// Reads the files as the product does. Each bot is a name and its file, without the `bot` key.
pub fn settings(main: &str, bots: &[(impl AsRef<str>, impl AsRef<str>)]) -> Settings {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("probes")).unwrap();
    for (name, text) in bots {
        let (name, text) = (name.as_ref(), text.as_ref());
        let id = FIRST_BOT
            + name.bytes().fold(0, |id, byte| (id * 131 + u64::from(byte)) % (1 << 40)) * 2
            + 1;
        let file = folder.path().join(format!("probes/{name}.toml"));
        std::fs::write(file, format!("bot = {id}\n{}", text.replace("NAME", name))).unwrap();
    }
    let path = folder.path().join("botcanary.toml");
    let text = format!("probes = 'probes'\nstate = 'state'\n[discord]\nchannel = {PROBES}\n{main}");
    std::fs::write(&path, text).unwrap();
    let config = Config::load_in(&path, &Environment::default()).unwrap();
    config.settings(&Overrides::default(), Mode::Watch)
}

impl World {
    /// Healthy agents whose services have been up for an hour, and no canary yet.
    pub fn new(settings: Settings, seed: u64) -> Self {
        let now = Time::from_millis(START);
        let units: Vec<_> =
            settings.services.iter().map(|it| Unit::new(it, now - time("1h"))).collect();
        let unit_of = |service| units.iter().position(|unit| unit.name == service).unwrap();
        Self {
            now,
            rng: fastrand::Rng::with_seed(seed),
            agents: settings
                .bots
                .iter()
                .map(|bot| Agent::new(bot, unit_of(bot.service.clone())))
                .collect(),
            units,
            settings,
            discord: Discord::default(),
            store: Store::default(),
            alerts: Vec::new(),
            pings: Vec::new(),
            paging: paging::Paging::default(),
            replies: BTreeMap::new(),
            last_request: RequestId::default(),
            core: None,
            process: 0,
            frozen: None,
            skew: 0,
            slept: Duration::ZERO,
            agenda: BTreeMap::new(),
            entries: 0,
            seed,
            log: VecDeque::new(),
            truth: invariants::Truth::default(),
        }
    }

    pub fn after(&mut self, delay: Duration, happening: impl FnOnce(&mut Self) + 'static) {
        self.entries += 1;
        self.agenda.insert((self.now + delay, self.entries), Box::new(happening));
    }

    /// Lets it happen again and again, with the gaps that `gap` draws.
    pub fn repeat(
        &mut self,
        mut gap: impl FnMut() -> Duration + 'static,
        mut happening: impl FnMut(&mut Self) + 'static,
    ) {
        self.after(gap(), move |world| {
            happening(world);
            world.repeat(gap, happening);
        });
    }

    pub fn pass(&mut self, length: &str) {
        self.run(time(length));
    }

    pub fn run(&mut self, length: Duration) {
        let end = self.now + length;
        while self.step(end) {}
        self.now = end;
    }

    /// Runs until `done`, and returns how long that took. Fails after `limit`.
    #[track_caller]
    pub fn within(&mut self, limit: &str, done: impl Fn(&Self) -> bool) -> Duration {
        let (start, end) = (self.now, self.now + time(limit));
        while !done(self) {
            assert!(self.step(end), "it did not happen within {limit}");
        }
        self.now.since(start)
    }

    /// Jumps to the next thing that happens, unless that is after `end`.
    fn step(&mut self, end: Time) -> bool {
        let next = self.agenda.first_key_value().map(|((at, _), _)| *at);
        let tick = self.tick_due().filter(|tick| next.is_none_or(|next| *tick < next));
        let Some(at) = tick.or(next).filter(|at| *at <= end) else { return false };
        self.now = self.now.max(at);
        match tick {
            Some(_) => self.tell(Event::Tick),
            None => self.agenda.pop_first().unwrap().1(self),
        }
        true
    }

    fn tick_due(&self) -> Option<Time> {
        let deadline = self.core.as_ref().filter(|_| self.frozen.is_none())?.deadline()?;
        Some(Time::from_millis(deadline.millis() - self.truth.skew_at_last_event))
    }

    fn clocks(&self) -> Now {
        let since_boot = self.now.since(Time::from_millis(START));
        let wall = Time::from_millis(self.now.millis() + self.skew);
        Now { wall, monotonic: since_boot - self.slept, since_boot }
    }

    /// Hands an event to the canary, if it is there to take it.
    pub fn tell(&mut self, event: Event) {
        let now = self.clocks();
        match (&mut self.frozen, &mut self.core) {
            (Some(waiting), _) => waiting.push(event),
            (None, Some(core)) => {
                self.truth.is_obeying = matches!(event, Event::Command { .. });
                let actions = core.handle(event, now);
                assert!(core.deadline().is_none_or(|at| at > now.wall), "the core would spin");
                self.truth.skew_at_last_event = self.skew;
                self.carry_out(actions);
            }
            (None, None) => {}
        }
    }

    /// Hands the result of an action to the process that asked for it.
    fn tell_later(&mut self, delay: Duration, result: impl FnOnce(&mut Self) -> Event + 'static) {
        let process = self.process;
        self.after(delay, move |world| {
            let event = result(world);
            if world.process == process {
                world.tell(event);
            }
        });
    }

    pub fn start_canary(&mut self) {
        self.process += 1;
        self.core = Some(Core::new(
            self.settings.clone(),
            self.store.saved(),
            self.clocks(),
            self.rng.u64(..),
        ));
        self.truth.skew_at_last_event = self.skew;
        self.note("the canary starts");
        self.connect();
    }

    /// `kill -9`.
    pub fn kill_canary(&mut self) {
        (self.core, self.frozen) = (None, None);
        self.process += 1;
        self.disconnect();
        self.truth.died(self.now);
        self.note("the canary is killed");
    }

    pub fn is_canary_running(&self) -> bool {
        self.core.is_some() && self.frozen.is_none()
    }

    pub fn reload(&mut self, settings: Settings) {
        let now = self.clocks();
        self.settings = settings.clone();
        let actions = self.core.as_mut().unwrap().configure(settings, now);
        self.truth.skew_at_last_event = self.skew;
        self.carry_out(actions);
    }

    /// The process gets no CPU. With `suspended`, its monotonic clock stands still too.
    pub fn freeze_canary(&mut self, length: Duration, suspended: bool) {
        let (process, start) = (self.process, self.now);
        let due = self.tick_due();
        self.frozen = Some(Vec::new());
        self.note(format!("the canary freezes for {length:?}"));
        self.after(length, move |world| {
            let Some(waiting) = world.frozen.take_if(|_| world.process == process) else { return };
            if suspended {
                world.slept += length;
            }
            if suspended || due.is_some_and(|due| world.now.since(due) > time("5s")) {
                world.truth.blind(start, world.now);
            }
            std::iter::once(Event::Tick).chain(waiting).for_each(|event| world.tell(event));
        });
    }

    pub fn set_clock(&mut self, ahead_by_millis: i64) {
        self.skew += ahead_by_millis;
        self.note(format!("the clock jumps by {ahead_by_millis} ms"));
    }

    pub fn command(&mut self, command: Command) -> RequestId {
        let request = self.last_request.advance();
        self.note(format!("a person asks: {command:?}"));
        self.tell(Event::Command { request, by: "sam".to_owned(), command });
        request
    }

    pub fn index(&self, name: &str) -> usize {
        self.agents.iter().position(|agent| agent.name.as_str() == name).unwrap()
    }

    pub fn agent(&mut self, name: &str) -> &mut Agent {
        let index = self.index(name);
        &mut self.agents[index]
    }

    pub fn unit_of(&self, name: &str) -> usize {
        self.agents[self.index(name)].unit
    }

    pub fn unit(&mut self, name: &str) -> &mut Unit {
        let index = self.unit_of(name);
        &mut self.units[index]
    }

    pub fn condition(&self) -> botcanary::core::Condition {
        self.core.as_ref().unwrap().condition()
    }

    pub fn statuses(&self) -> Vec<BotStatus> {
        self.core.iter().flat_map(|core| core.status(self.clocks().wall)).collect()
    }

    pub fn why(&self, name: &str) -> Why {
        self.core.as_ref().unwrap().why(&name.into(), self.clocks().wall).unwrap()
    }

    pub fn pages(&self) -> Vec<&Alert> {
        self.alerts.iter().filter(|alert| alert.level == Level::Page).collect()
    }

    /// Adds a line to the timeline that a failure prints.
    pub fn note(&mut self, line: impl Into<String>) {
        if self.log.len() == 70 {
            self.log.pop_front();
        }
        self.log.push_back((self.now, line.into()));
    }

    fn note_action(&mut self, action: &Action) {
        use botcanary::core::Record::{Incident, Probe, Restart};
        let line = match action {
            Action::Save(Probe(it)) => {
                format!(
                    "{}: {} probe {} {}",
                    it.bot,
                    it.purpose,
                    it.outcome,
                    it.detail.as_deref().unwrap_or("")
                )
            }
            Action::Save(Incident(it)) => {
                format!("{}: incident {}. {}", it.bot, it.phase, it.reason)
            }
            Action::Save(Restart(it)) => {
                format!("{}: restart {}. {}", it.service, it.result, it.reason)
            }
            Action::Cure(it) => format!("{}: {} in {}", it.name, it.cure, it.channel),
            Action::Judged { bot, cure } => format!("{bot}: {}", cure.sentence()),
            Action::Alert(it) => format!("{}: {}. {}", it.level, it.title, it.body()),
            _ => return,
        };
        self.note(line);
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}; the last that happened:", self.seed);
            for (at, line) in &self.log {
                eprintln!("  {} {line}", at.utc().format("%a %H:%M:%S"));
            }
        }
    }
}
