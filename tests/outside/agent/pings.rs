//! What pings and probes cost a real agent, and how soon pings find that it has turned deaf.

use std::fs;
use std::time::{Duration, Instant};

use botcanary::core::{PING, PONG, UserId};
use fake_discord::FakeDiscord;
use serde_json::Value;

use super::{Agent, LONG, NAME, PROBE_FILE, until};
use crate::support::{Rig, wait_within};

/// How many pings a test sends: `PINGS`, or a few.
pub fn count() -> usize {
    std::env::var("PINGS").map_or(30, |it| it.parse().expect("PINGS must be a number"))
}

/// Pings a guard as the canary would, and waits for its answer.
pub fn ping_guard(discord: &FakeDiscord, bot: UserId) {
    let ping = discord.say(discord.canary, discord.probes, &format!("<@{bot}> {PING}")).unwrap();
    until("the guard's reaction", || {
        let reactions = discord.message(ping.channel, ping.id).unwrap().reactions;
        reactions.get(PONG).is_some_and(|users| users.contains(&bot))
    });
    discord.delete(&ping).unwrap();
}

/// A ping that is gone before a guard can answer it.
pub fn ping_and_delete(discord: &FakeDiscord, bot: UserId) {
    let ping = discord.say(discord.canary, discord.probes, &format!("<@{bot}> {PING}")).unwrap();
    discord.delete(&ping).unwrap();
}

/// Waits until the daemon relies on the pings of `bot`, and has had one more answered.
pub fn wait_for_a_pong(rig: &Rig, bot: &str) {
    let heard = || {
        let mut status = rig.status(bot);
        let works = status["ping"]["state"] == "works";
        if works { Ok(status["last_heard_at"].take()) } else { Err(status["ping"].to_string()) }
    };
    let first = wait_within(LONG, "pings to work", heard);
    until("another answer", || heard().is_ok_and(|at| at != first));
}

impl Agent {
    /// The size of the request of a new probe, which must be the only request that it brings.
    pub fn size_of_a_probe(&self) -> usize {
        let before = self.model.requests();
        self.answers_a_probe();
        assert_eq!(self.model.requests(), before + 1);
        self.model.latest_request().to_string().len()
    }

    /// Measures, with default settings, the time from a half-dead socket to a verified answer. The
    /// fault comes just after an answered ping, which is the worst moment.
    pub fn is_back_from_a_half_dead_socket(&mut self) {
        self.start();
        self.answers_its_owner();
        let edit = |file: &str, change: fn(&mut toml::Table)| {
            let mut table = fs::read_to_string(self.rig.path(file)).unwrap().parse().unwrap();
            change(&mut table);
            self.rig.write(file, table.to_string());
        };
        edit("config/botcanary.toml", |it| {
            it.retain(|key, _| !["defaults", "fleet"].contains(&key))
        });
        edit(PROBE_FILE, |it| {
            it.retain(|key, _| ["bot", "preset", "restart"].contains(&key));
            it["restart"].as_table_mut().unwrap().retain(|key, _| key == "command");
        });
        self.rig.amend(PROBE_FILE, "restart.pid_file = '../agent.pid'");
        self.daemon = Some(self.rig.start());
        self.answers_a_probe();
        wait_for_a_pong(&self.rig, NAME);

        self.rig.discord.deafen(self.id);
        let (began, mut restart) = (Instant::now(), Duration::ZERO);
        let incident: Value = wait_within(6 * LONG, "a verified answer", || {
            if self.is_asked_to_restart() {
                let asked = Instant::now();
                self.restart_when_asked();
                restart += asked.elapsed();
            }
            std::thread::sleep(Duration::from_secs(1));
            let incident = self.rig.list(&["incidents"]).pop().unwrap_or_default();
            if incident["ended_at"].is_null() { Err(incident.to_string()) } else { Ok(incident) }
        });
        let took = began.elapsed();
        println!("{}", self.rig.run(&["incidents"]).stdout);
        println!("{}: back after {took:.0?}, with {restart:.0?} of restarts", self.preset);
        assert!(incident["phase"] == "rescued" || incident["phase"] == "cured", "{incident}");
        assert!(took < Duration::from_mins(5), "{incident}");
    }
}
