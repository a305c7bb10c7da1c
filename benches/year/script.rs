//! What happens to the fleet in a year, whoever watches it.

use std::time::Duration;

use botcanary::core::{Bytes, Cure, Life};

use crate::world::{
    Condition, GENERAL, HANGS, OWNER, Shows, Task, World, exponential, log_normal, time,
};

/// An error in words that no preset knows.
const UNKNOWN: &str = "That did not go through (ref #). Ask your admin.";
const HOSTS: [&str; 2] = ["one.example", "two.example"];

pub const BOTS: usize = 12;
pub const YEAR: Duration = Duration::from_hours(365 * 24);
/// A person mends anything after this long.
const MENDED_AFTER: Duration = Duration::from_hours(8);

#[derive(Clone, Copy)]
pub struct Assumptions {
    pub zombie_every: Duration,
    /// The share of zombies that still type. The others give no sign at all.
    pub silent: f64,
    pub tasks_a_day: u32,
    pub task_median: Duration,
    /// Whether the half of the tasks that block probes are just those that post no progress.
    pub blocking_is_quiet: bool,
    pub mentions_a_day: u32,
    /// Whether each task begins with a mention that is not answered before its first progress.
    pub tasks_are_asked_for: bool,
    /// Outages of providers and of Discord, as a multiple of 18 and 8 a year.
    pub outages: u32,
    /// Whether each run also turns zombie with age, around 22 hours, as its memory climbs.
    pub ages: bool,
    /// Out of 100 tasks, how many run a child process, and how many show nothing at all.
    pub with_child: u32,
    pub unseen: u32,
    /// The share of looks that an agent's records give no answer to.
    pub looks_fail: f64,
    /// Whether the bots have a ping, which all but the deaf answer.
    pub pings: bool,
    pub gateway: Option<Gateway>,
}

/// The bots share OpenClaw gateways, [`SIBLINGS`] to each.
#[derive(Clone, Copy)]
pub struct Gateway {
    /// The share of a bot's faults that only a restart mends. The rung that fits mends the others.
    pub needs_restart: f64,
}

pub const SIBLINGS: usize = 4;

pub const STATED: Assumptions = Assumptions {
    zombie_every: Duration::from_hours(7 * 24),
    silent: 0.5,
    tasks_a_day: 6,
    task_median: Duration::from_mins(3),
    blocking_is_quiet: false,
    mentions_a_day: 0,
    tasks_are_asked_for: false,
    outages: 1,
    ages: false,
    with_child: 50,
    unseen: 5,
    looks_fail: 0.025,
    pings: true,
    gateway: None,
};

pub fn script(world: &mut World, assumed: Assumptions, seed: u64) {
    let dice = &mut fastrand::Rng::with_seed(seed);
    let outage = |dice: &mut fastrand::Rng| log_normal(dice, time("40m"), 0.5);
    for unit in &mut world.units {
        (unit.looks_fail, unit.report_lapses) = (assumed.looks_fail, true);
        if assumed.gateway.is_some() {
            (unit.is_gateway, unit.start_takes) = (true, time("85s"));
        }
    }
    (0..BOTS).for_each(|bot| script_bot(world, dice, bot, assumed));
    for provider in 0..2 {
        at_random(world, dice, YEAR / (18 * assumed.outages), move |world, dice| {
            let (length, kind) = (outage(dice), dice.usize(..3));
            let (text, word) =
                [("LLM request timed out", "other"), (UNKNOWN, "other"), ("", HANGS)][kind];
            for bot in (provider..BOTS).step_by(2) {
                trouble_from_outside(world, bot, text, word, length);
            }
        });
    }
    at_random(world, dice, YEAR / (8 * assumed.outages), move |world, dice| {
        world.discord_outage(outage(dice))
    });
}

/// Lets `happening` strike at random, once in `mean`, with dice that no policy can disturb.
fn at_random(
    world: &mut World,
    dice: &mut fastrand::Rng,
    mean: Duration,
    mut happening: impl FnMut(&mut World, &mut fastrand::Rng) + 'static,
) {
    let (mut gaps, mut dice) = (dice.fork(), dice.fork());
    world.repeat(move || exponential(&mut gaps, mean), move |world| happening(world, &mut dice));
}

fn turn_zombie(world: &mut World, bot: usize, condition: Condition) {
    if world.agents[bot].zombie_since.is_some() {
        return;
    }
    world.afflict(bot, condition);
    let since = world.now;
    world.after(MENDED_AFTER, move |world| {
        if world.agents[bot].zombie_since == Some(since) {
            world.restart_unit(world.agents[bot].unit, false);
        }
    });
}

/// Half of the bots post their errors, as OpenClaw and Hermes do. Half go mute, as Claude Code does.
/// A provider that hangs makes them all mute.
fn trouble_from_outside(
    world: &mut World,
    bot: usize,
    text: &'static str,
    report: &'static str,
    length: Duration,
) {
    let speaks = bot % 4 < 2 && report != HANGS;
    let trouble = (if speaks { Condition::Says(text) } else { Condition::Silent }, report);
    world.agents[bot].outside.push(trouble);
    world.after(length, move |world| {
        let outside = &mut world.agents[bot].outside;
        outside.remove(outside.iter().position(|it| *it == trouble).unwrap());
    });
}

fn script_bot(world: &mut World, dice: &mut fastrand::Rng, bot: usize, assumed: Assumptions) {
    let day = time("1d");
    let symptom = move |dice: &mut fastrand::Rng| {
        if dice.f64() < assumed.silent { Condition::Silent } else { Condition::Deaf }
    };
    let mention = move |world: &mut World| {
        _ = world.post(OWNER, GENERAL, "a question", Some(world.agents[bot].user), None)
    };
    (world.agents[bot].latency, world.agents[bot].noise) = (time("8s"), 0.6);
    world.agents[bot].inner.host = Some(HOSTS[bot % 2]);
    // In those that post their errors, a new message ends a turn that hangs.
    world.agents[bot].inner.is_interrupted = bot % 4 < 2;
    at_random(world, dice, assumed.zombie_every, move |world, dice| {
        let symptom = symptom(dice);
        if let Some(gateway) = assumed.gateway {
            let rung = if symptom == Condition::Deaf { Cure::Reconnect } else { Cure::Abort };
            let rung = (dice.f64() >= gateway.needs_restart).then_some(rung);
            if world.agents[bot].zombie_since.is_none() {
                world.agents[bot].mended_by = rung;
            }
        }
        turn_zombie(world, bot, symptom)
    });
    at_random(world, dice, day / assumed.tasks_a_day, move |world, dice| {
        let (length, blocks, posts) =
            (log_normal(dice, assumed.task_median, 1.2), dice.bool(), dice.bool());
        let posts_progress = if assumed.blocking_is_quiet { !blocks } else { posts };
        if !world.agents[bot].is_working() {
            // The last digits of its length are as good as a throw, and leave the dice as they are.
            world.agents[bot].inner.shows = match length.subsec_micros() % 100 {
                throw if throw < assumed.with_child => Shows::Child,
                throw if throw < assumed.with_child + assumed.unseen => Shows::Nothing,
                _ => Shows::Steps,
            };
        }
        world.start_task(bot, Task { length, blocks, posts_progress });
        if assumed.tasks_are_asked_for {
            mention(world);
        }
    });
    at_random(world, dice, YEAR / 12, move |world, _| {
        trouble_from_outside(
            world,
            bot,
            "The provider is rate-limiting requests",
            "quota",
            MENDED_AFTER,
        );
    });
    // A login runs out, or a model is withdrawn.
    at_random(world, dice, YEAR / 4, move |world, dice| {
        let (text, word) =
            if dice.bool() { ("Authentication failed", "auth") } else { (UNKNOWN, "other") };
        trouble_from_outside(world, bot, text, word, MENDED_AFTER);
    });
    if assumed.gateway.is_none() {
        at_random(world, dice, YEAR, move |world, _| {
            if world.agents[bot].zombie_since.is_none() {
                world.units[bot].life = Life::Frozen;
                world.agents[bot].mended_by = Some(Cure::Continue);
                turn_zombie(world, bot, Condition::Deaf);
            }
        });
    }
    if assumed.mentions_a_day > 0 {
        at_random(world, dice, day / assumed.mentions_a_day, move |world, _| mention(world));
    }
    if assumed.ages {
        let (unit, mut dice) = (world.agents[bot].unit, dice.fork());
        let (mut run, mut life) = (0, Duration::ZERO);
        world.repeat(
            || time("1m"),
            move |world| {
                if std::mem::replace(&mut run, world.units[unit].run) != world.units[unit].run {
                    life = log_normal(&mut dice, time("22h"), 0.3);
                    let grown = move |age: Duration| 270.0 + 4_440.0 * age.div_duration_f64(life);
                    world.units[unit].memory =
                        Box::new(move |age| Bytes((grown(age) as u64) << 20));
                }
                if world.units[unit].is_up() && world.now.since(world.units[unit].started_at) > life
                {
                    turn_zombie(world, bot, Condition::Silent);
                }
            },
        );
    }
}
