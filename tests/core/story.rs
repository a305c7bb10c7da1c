//! The words in which the stories are told.

pub use std::time::Duration;

pub use botcanary::core::{Cure as Rung, *};

pub use crate::world::Condition::{self, *};
pub use crate::world::{
    CANARY, Cure, GENERAL, HANGS, OWNER, Obeys, PROBES, Shows, Sight, Task, World, failure,
    offering, time,
};

/// A bot with the default timings, in a unit of its own.
pub const UNIT: &str = "[restart]\nsystemd = 'NAME'\n";
pub const WITH_REPORT: &str = "[restart]\nsystemd = 'NAME'\nreport_file = '/run/NAME/report'\n";
pub const QUOTA: &str = "⚠️ The provider returned a billing error";
pub const AUTH: &str = "Authentication failed";
pub const CONTEXT: &str = "Context length exceeded";

/// A deaf bot with a model gets `patience` wherever nothing can be seen of its work. That wait has
/// stories of its own, so the bots of the others are taken to have no model.
pub fn settings(main: &str, bots: &[(impl AsRef<str>, impl AsRef<str>)]) -> Settings {
    let mut settings = crate::world::settings(main, bots);
    settings.bots.iter_mut().for_each(|bot| std::sync::Arc::make_mut(bot).has_model = false);
    settings
}

impl World {
    /// A canary that has just started.
    pub fn of(bots: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let mut world = Self::new(settings("", bots), 1);
        world.start_canary();
        world
    }

    /// Bots that have all answered their first probe. The next is due in 29 minutes.
    pub fn proven(bots: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let mut world = Self::of(bots);
        world.pass("1m");
        assert!(world.all_healthy());
        world
    }

    /// `count` proven bots, `bot0` and on, with the same file.
    pub fn fleet(count: usize, file: &str) -> Self {
        Self::proven(&(0..count).map(|n| (format!("bot{n}"), file)).collect::<Vec<_>>())
    }

    pub fn all_turn(&mut self, condition: Condition, cure: Cure) {
        for index in 0..self.agents.len() {
            self.agents[index].cure = cure;
            self.afflict(index, condition);
        }
    }

    pub fn works(&mut self, name: &str, length: &str, blocks: bool, posts_progress: bool) {
        self.start_task(self.index(name), Task { length: time(length), blocks, posts_progress });
    }

    pub fn every(&mut self, gap: &str, happening: impl FnMut(&mut Self) + 'static) {
        let gap = time(gap);
        self.repeat(move || gap, happening);
    }

    /// Gives a command, and waits for its reply.
    pub fn ask(&mut self, command: Command) -> Reply {
        let request = self.command(command);
        self.within("30m", |world| world.replies.contains_key(&request));
        self.replies[&request].clone()
    }

    pub fn pause(&mut self, name: &str, length: &str) {
        let (whom, end) = (Whom::Bot(name.into()), PauseEnd::After(time(length)));
        let reply = self.ask(Command::Pause { whom, end, reason: None });
        assert!(matches!(reply, Reply::Paused { .. }), "{reply:?}");
    }

    pub fn status(&self, name: &str) -> BotStatus {
        self.statuses().into_iter().find(|status| status.name.as_str() == name).unwrap()
    }

    pub fn state(&self, name: &str) -> State {
        self.status(name).state
    }

    pub fn all_healthy(&self) -> bool {
        self.statuses().iter().all(|status| status.state == State::Healthy)
    }

    pub fn probes(&self, name: &str) -> Vec<&ProbeRecord> {
        self.store.probes.values().filter(|probe| probe.bot.as_str() == name).collect()
    }

    pub fn outcomes(&self, name: &str) -> Vec<Outcome> {
        self.probes(name).iter().map(|probe| probe.outcome).collect()
    }

    pub fn restarts(&self) -> Vec<&RestartRecord> {
        self.store.restarts.values().collect()
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        self.restarts().iter().map(|restart| restart.result).collect()
    }

    /// The cures that have been judged.
    pub fn cures(&self) -> Vec<(Rung, Verdict)> {
        self.store.cures.iter().map(|it| (it.cure, it.result)).collect()
    }

    /// Makes it fail in a way that `cure` mends.
    pub fn needs(&mut self, name: &str, condition: Condition, cure: impl Into<Option<Rung>>) {
        self.agent(name).mended_by = cure.into();
        self.turns(name, condition);
    }

    /// Runs until one more cure is ordered.
    #[track_caller]
    pub fn until_cure(&mut self, limit: &str) -> Duration {
        let before = self.store.orders.len();
        self.within(limit, |world| world.store.orders.len() > before)
    }

    pub fn page_kinds(&self) -> Vec<AlertKind> {
        self.pages().iter().map(|alert| alert.kind).collect()
    }

    pub fn alert_kinds(&self) -> Vec<AlertKind> {
        self.alerts.iter().map(|alert| alert.kind).collect()
    }

    pub fn incident(&self) -> &IncidentRecord {
        self.store.incidents.values().next_back().expect("no incident")
    }

    /// Runs until the next probe of the bot goes out, which is then open.
    pub fn until_probed(&mut self, name: &str) {
        let due = self.status(name).next_probe_at.unwrap();
        self.run(due.since(self.now) + time("1s"));
    }

    #[track_caller]
    pub fn until_held(&mut self, name: &str, guard: GuardName, limit: &str) {
        self.within(limit, |world| world.status(name).guard == Some(guard));
    }

    /// Runs until one more restart is ordered, and returns how long that took.
    #[track_caller]
    pub fn until_restart(&mut self, limit: &str) -> Duration {
        let before = self.restarts().len();
        self.within(limit, |world| world.restarts().len() > before)
    }

    /// The one restart is verified, and nobody was woken for it.
    #[track_caller]
    pub fn is_rescued_within(&mut self, limit: &str) {
        self.within(limit, |world| world.verdicts() == [Verdict::Helped]);
        self.pass("3h");
        assert_eq!(self.verdicts(), [Verdict::Helped]);
        assert_eq!(self.incident().phase, Phase::Rescued);
        assert_eq!(self.page_kinds(), []);
        assert!(self.all_healthy());
    }
}

/// One proven bot, ceo, that has just turned.
pub fn zombie(file: impl AsRef<str>, condition: Condition) -> World {
    let mut world = World::proven(&[("ceo", file)]);
    world.turns("ceo", condition);
    world
}

/// The cures of an OpenClaw gateway.
pub const GATEWAY: [Rung; 5] =
    [Rung::Reconnect, Rung::Abort, Rung::Compact, Rung::NewConversation, Rung::Drain];

/// Two proven bots, ceo and ops, in one gateway that offers `cures`, with `keys` in its [restart].
pub fn gateway(cures: &[Rung], keys: &str) -> World {
    let file = format!("preset = 'openclaw'\n[restart]\nsystemd = 'gateway'\n{keys}");
    let mut world = World::new(offering(settings("", &[("ceo", &file), ("ops", &file)]), cures), 1);
    (world.units[0].sight, world.units[0].is_gateway) = (Sight::Records, true);
    world.start_canary();
    world.pass("1m");
    world
}

/// Whether `took` is `expected`, give or take the seconds that posts and audits take.
pub fn about(took: Duration, expected: &str) -> bool {
    took.abs_diff(time(expected)) < time("10s")
}

/// Memory that climbs from 270M to 4.6G in 22 hours.
pub fn leak(uptime: Duration) -> Bytes {
    Bytes((270 << 20) + uptime.as_secs() * (4_440 << 20) / (22 * 3_600))
}

/// Makes the bot slow down with its uptime, and fall silent at 22 hours.
pub fn decays(world: &mut World, name: &'static str) {
    world.unit(name).memory = Box::new(leak);
    world.every("1m", move |world| {
        let age = world.now.since(world.unit(name).started_at).as_secs_f64() / (22.0 * 3_600.0);
        world.agent(name).latency = time("4s").mul_f64(20_f64.powf(age.min(1.0)));
        if age >= 1.0 && world.agent(name).condition == Healthy && world.unit(name).is_up() {
            world.turns(name, Silent);
        }
    });
}
