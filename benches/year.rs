//! One year of a 12-bot fleet under each policy, with the real core in virtual time.
//!
//! `cargo bench --bench year` plays the stated assumptions, `-- --vary` each variation too, and
//! `-- "with age"` those whose title holds those words.
//! Every policy meets the same faults at the same times. `docs/benchmarks.md` has the figures.

#[allow(dead_code, unused_imports, reason = "the stories use parts that the benchmark does not")]
#[path = "../tests/core/world/mod.rs"]
mod world;

use std::time::{Duration, Instant};

use botcanary::core::{Bytes, span};
use world::{
    CANARY, Condition, GENERAL, OWNER, PROBES, Shows, Sight, Task, World, exponential, log_normal,
    time,
};

const BOTS: usize = 12;
const YEAR: Duration = Duration::from_hours(365 * 24);
/// A person mends anything after this long.
const MENDED_AFTER: Duration = Duration::from_hours(8);

#[derive(Clone, Copy)]
struct Assumptions {
    zombie_every: Duration,
    /// The share of zombies that still type. The others give no sign at all.
    silent: f64,
    tasks_a_day: u32,
    task_median: Duration,
    /// Whether the half of the tasks that block probes are just those that post no progress.
    blocking_is_quiet: bool,
    mentions_a_day: u32,
    /// Whether each task begins with a mention that is not answered before its first progress.
    tasks_are_asked_for: bool,
    /// Outages of providers and of Discord, as a multiple of 18 and 8 a year.
    outages: u32,
    /// Whether each run also turns zombie with age, around 22 hours, as its memory climbs.
    ages: bool,
    /// Out of 100 tasks, how many run a child process, and how many show nothing at all.
    with_child: u32,
    unseen: u32,
    /// The share of looks that an agent's records give no answer to.
    looks_fail: f64,
}

const STATED: Assumptions = Assumptions {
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
};

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Nothing,
    Timer,
    PlainProber,
    /// With this much to see, and these keys added to `[restart]`.
    Canary(Sight, &'static str),
}

const TIMER: (&str, Policy) = ("`RuntimeMaxSec=6h`", Policy::Timer);
const DEFAULT: (&str, Policy) = ("botcanary", Policy::Canary(Sight::Records, ""));
const PROCESSES: (&str, Policy) =
    ("botcanary, processes only", Policy::Canary(Sight::Processes, ""));
const OPAQUE: (&str, Policy) = ("botcanary, nothing readable", Policy::Canary(Sight::Nothing, ""));
const WITH_REPORT: (&str, Policy) =
    ("botcanary, `report_file` only", Policy::Canary(Sight::Nothing, "report_file = '/run/NAME'"));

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
fn trouble_from_outside(
    world: &mut World,
    bot: usize,
    text: &'static str,
    report: &'static str,
    length: Duration,
) {
    let trouble = (if bot % 4 < 2 { Condition::Says(text) } else { Condition::Silent }, report);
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
    at_random(world, dice, assumed.zombie_every, move |world, dice| {
        turn_zombie(world, bot, symptom(dice))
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

/// Every 30 minutes, and 30 s after a timeout. Any reply will do. Three timeouts, then a restart.
fn plain_probe(world: &mut World, bot: usize, timeouts: u32) {
    let sent = world.now;
    world.post(CANARY, PROBES, "ping", Some(world.agents[bot].user), None);
    world.after(time("2m"), move |world| {
        let timeouts = if world.agents[bot].last_reply > Some(sent) { 0 } else { timeouts + 1 };
        if timeouts == 3 {
            world.restart_unit(world.agents[bot].unit, false);
        }
        let wait = if timeouts % 3 == 0 { time("28m") } else { time("30s") };
        world.after(wait, move |world| plain_probe(world, bot, timeouts % 3));
    });
}

struct Figures {
    zombie_minutes: u64,
    /// Those in which the bot had quota and a provider, so that a restart would have brought it back.
    curable_minutes: u64,
    killed: u32,
    turns: u32,
    restarts: u32,
    pages: usize,
    waits: Vec<Duration>,
    took: Duration,
}

fn play(policy: Policy, assumed: Assumptions, seed: u64) -> Figures {
    let started = Instant::now();
    let (sight, keys) = match policy {
        Policy::Canary(sight, keys) => (sight, keys),
        _ => (Sight::Nothing, ""),
    };
    let files: Vec<_> = (0..BOTS)
        .map(|n| (format!("bot{n:02}"), format!("[restart]\nsystemd = 'NAME'\n{keys}")))
        .collect();
    let mut world = World::new(world::settings("", &files), seed);
    let dice = &mut fastrand::Rng::with_seed(seed);
    let outage = |dice: &mut fastrand::Rng| log_normal(dice, time("40m"), 0.5);
    for unit in &mut world.units {
        (unit.sight, unit.looks_fail, unit.report_lapses) = (sight, assumed.looks_fail, true);
    }
    (0..BOTS).for_each(|bot| script_bot(&mut world, dice, bot, assumed));
    for provider in 0..2 {
        at_random(&mut world, dice, YEAR / (18 * assumed.outages), move |world, dice| {
            let length = outage(dice);
            for bot in (provider..BOTS).step_by(2) {
                trouble_from_outside(world, bot, "LLM request timed out", "other", length);
            }
        });
    }
    at_random(&mut world, dice, YEAR / (8 * assumed.outages), move |world, dice| {
        world.discord_outage(outage(dice))
    });

    match policy {
        Policy::Nothing => {}
        Policy::Timer => (0..BOTS).for_each(|unit| {
            world.repeat(|| time("6h"), move |world| world.restart_unit(unit, false))
        }),
        Policy::PlainProber => (0..BOTS).for_each(|bot| plain_probe(&mut world, bot, 0)),
        Policy::Canary(..) => world.start_canary(),
    }
    let mut curable_minutes = 0;
    for _ in 0..YEAR.as_secs() / 60 {
        world.run(Duration::from_mins(1));
        let zombies = world.agents.iter().filter(|agent| agent.zombie_since.is_some());
        curable_minutes += zombies.filter(|agent| agent.outside.is_empty()).count() as u64;
    }

    let tallies = || world.agents.iter().map(|agent| &agent.tally);
    let mut waits: Vec<_> = tallies().flat_map(|tally| tally.waits.iter().copied()).collect();
    waits.sort();
    Figures {
        zombie_minutes: tallies().map(|tally| tally.zombie_time).sum::<Duration>().as_secs() / 60,
        curable_minutes,
        killed: tallies().map(|tally| tally.tasks_killed).sum(),
        turns: tallies().map(|tally| tally.turns).sum(),
        restarts: world.units.iter().map(|unit| unit.run - 1).sum(),
        pages: world.pages().len(),
        waits,
        took: started.elapsed(),
    }
}

fn compare(title: &str, assumed: Assumptions, policies: &[(&str, Policy)], seed: u64) {
    println!("\n{title}\n");
    println!(
        "| policy | zombie minutes | of them curable | tasks killed | model turns | restarts | pages | people waited: median, 95% | took |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let timer = play(Policy::Timer, assumed, seed);
    let share = |part: f64, whole: f64| format!("{part} ({:.1}%)", 100.0 * part / whole);
    for (name, policy) in policies {
        let year = play(*policy, assumed, seed);
        let wait = |percent: usize| {
            year.waits.get(year.waits.len() * percent / 100).map_or("-".to_owned(), |it| span(*it))
        };
        println!(
            "| {name} | {} | {} | {} | {} | {} | {} | {}, {} | {} |",
            share(year.zombie_minutes as f64, timer.zombie_minutes as f64),
            share(year.curable_minutes as f64, timer.curable_minutes as f64),
            share(year.killed.into(), timer.killed.into()),
            year.turns,
            year.restarts,
            year.pages,
            wait(50),
            wait(95),
            span(year.took),
        );
    }
}

fn main() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    let others = [("nothing", Policy::Nothing), TIMER, ("plain prober", Policy::PlainProber)];
    let all = [&others[..], &[DEFAULT, PROCESSES, WITH_REPORT, OPAQUE]].concat();
    let unlearned = ("botcanary, `learn = false`", Policy::Canary(Sight::Records, "learn = false"));
    let ageing = [TIMER, DEFAULT, OPAQUE, unlearned];
    let some = [DEFAULT, OPAQUE];
    let tables: [(&str, Assumptions, &[_]); 11] = [
        ("As stated", STATED, &all),
        ("Zombies also come with age", Assumptions { ages: true, ..STATED }, &ageing),
        ("Tasks take 10 minutes", Assumptions { task_median: time("10m"), ..STATED }, &some),
        ("No blocking task posts", Assumptions { blocking_is_quiet: true, ..STATED }, &some),
        ("A mention starts each task", Assumptions { tasks_are_asked_for: true, ..STATED }, &some),
        ("One task in four shows nothing", Assumptions { unseen: 25, ..STATED }, &[DEFAULT]),
        (
            "People mention each bot 10 times a day",
            Assumptions { mentions_a_day: 10, ..STATED },
            &some,
        ),
        ("Every zombie types", Assumptions { silent: 1.0, ..STATED }, &some),
        ("A zombie a day", Assumptions { zombie_every: time("1d"), ..STATED }, &some),
        ("24 tasks a day", Assumptions { tasks_a_day: 24, ..STATED }, &some),
        ("Five times the outages", Assumptions { outages: 5, ..STATED }, &some),
    ];
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    for (index, (title, assumed, policies)) in tables.into_iter().enumerate() {
        let is_named = words.iter().any(|word| word == "--vary" || title.contains(word.as_str()));
        if is_named || words.is_empty() && index == 0 {
            compare(title, assumed, policies, seed);
        }
    }
}
