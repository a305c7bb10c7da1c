//! A canary and its scripted bots, which are named `bot0` and so on.

use botcanary::core::{Outcome, ProbeRecord};
use botcanary::store::{self, Reader};
use fake_discord::{Behaviour, Bot, Limits};

use crate::support::{Process, Rig, wait_until};

pub struct Testbed {
    pub rig: Rig,
    bots: Vec<Bot>,
}

impl Testbed {
    /// Discord's limits and the product's defaults, not a rehearsal's, with `toml` laid over them.
    pub fn new(bots: usize, channels: usize, toml: &str) -> Self {
        let rig = Rig::new();
        let discord = &rig.discord;
        discord.set_limits(Limits::DISCORD);
        let (probes, alerts, api_url) = (discord.probes, discord.alerts, discord.api_url());
        let keys = format!("channel = {probes}\nalerts = {alerts}\napi_url = {api_url:?}");
        rig.write("config/botcanary.toml", format!("state = '../state'\n[discord]\n{keys}"));
        rig.configure(toml);
        let channels: Vec<_> =
            (0..channels).map(|number| discord.add_channel(&format!("probes{number}"))).collect();
        let bots = (0..bots).zip(channels.iter().cycle()).map(|(number, channel)| {
            rig.add_bot(&format!("bot{number}"), &format!("channel = {channel}"))
        });
        Self { bots: bots.collect(), rig }
    }

    /// They type and never answer, and no restart mends them.
    pub fn hang_a_tenth(&self) {
        self.break_a_tenth(&Behaviour::Silent);
    }

    pub fn deafen_a_tenth(&self) {
        self.break_a_tenth(&Behaviour::Deaf);
    }

    /// It reads the store, since a command would add to the daemon's memory.
    pub fn wait_until_all_have_answered(&self) {
        let has_answered = |bot: &Bot| {
            let Ok(reader) = Reader::open(&self.rig.path("state")) else { return false };
            let latest = reader.latest_probes(&bot.name.as_str().into(), &store::ever(), 9);
            latest.is_ok_and(|all| all.iter().any(|it| it.outcome.is_answer()))
        };
        self.bots.iter().for_each(|bot| wait_until("an answer", || has_answered(bot)));
    }

    /// How many pings have been sent. The erasing of one is the only routine request that gets a 204.
    pub fn pings(&self) -> usize {
        self.responses(204) as usize
    }

    fn break_a_tenth(&self, behaviour: &Behaviour) {
        let mut bots: Vec<_> = self.bots.iter().collect();
        fastrand::Rng::with_seed(1).shuffle(&mut bots);
        for bot in &bots[..bots.len().div_ceil(10)] {
            bot.set(behaviour.clone()).set_after_restart(behaviour.clone());
        }
    }

    /// How many responses of the fake Discord have had this status.
    pub fn responses(&self, status: u16) -> u64 {
        self.rig.discord.statuses().get(&status).copied().unwrap_or_default()
    }

    /// Stops the daemon, and gives each bot's stored probes, oldest first.
    pub fn stop(&self, mut daemon: Process) -> Vec<Vec<ProbeRecord>> {
        daemon.stop().success();
        let reader = Reader::open(&self.rig.path("state")).unwrap();
        let probes = |bot: &Bot| {
            let latest = reader.latest_probes(&bot.name.as_str().into(), &store::ever(), u16::MAX);
            latest.unwrap().into_iter().rev().collect()
        };
        self.bots.iter().map(probes).collect()
    }
}

/// Those that were open when the benchmark stopped the daemon do not count.
pub fn voids(probes: &[Vec<ProbeRecord>]) -> usize {
    let was_open = |probe: &ProbeRecord| {
        probe.detail.as_ref().is_some_and(|detail| detail.contains("the canary stopped"))
    };
    probes.iter().flatten().filter(|it| it.outcome == Outcome::Void && !was_open(it)).count()
}
