//! One year of a 12-bot fleet under each policy, with the real core in virtual time.
//!
//! `cargo bench --bench year` plays the stated assumptions, `-- --vary` each variation too, and
//! `-- "with age"` those whose title holds those words.
//! Every policy meets the same faults at the same times. `docs/benchmarks.md` has the figures.

mod script;
#[allow(dead_code, unused_imports, reason = "the stories use parts that the benchmark does not")]
#[path = "../../tests/core/world/mod.rs"]
mod world;

use std::time::{Duration, Instant};

use botcanary::core::{Cure, span};
use script::{Assumptions, BOTS, Gateway, SIBLINGS, STATED, YEAR, script};
use world::{CANARY, PROBES, Sight, World, offering, time};

/// How often the fleet is counted. A prime, so that it keeps step with no timer.
const STEP: Duration = Duration::from_secs(17);

/// The variations are played without pings, which would make each take three times as long.
const UNPINGED: Assumptions = Assumptions { pings: false, ..STATED };

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Nothing,
    Timer,
    PlainProber,
    /// With this much to see, and these keys added to `[restart]`.
    Canary(Sight, &'static str),
    /// With all to see, and a gateway's own cures.
    Ladder,
}

const TIMER: (&str, Policy) = ("`RuntimeMaxSec=6h`", Policy::Timer);
const DEFAULT: (&str, Policy) = ("botcanary", Policy::Canary(Sight::Records, ""));
const LADDER: (&str, Policy) = ("botcanary", Policy::Ladder);
const RESTARTS: (&str, Policy) = ("botcanary, restarts only", DEFAULT.1);
const PROCESSES: (&str, Policy) =
    ("botcanary, processes only", Policy::Canary(Sight::Processes, ""));
const OPAQUE: (&str, Policy) = ("botcanary, nothing readable", Policy::Canary(Sight::Nothing, ""));
const WITH_REPORT: (&str, Policy) =
    ("botcanary, `report_file` only", Policy::Canary(Sight::Nothing, "report_file = '/run/NAME'"));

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
    /// Those in which a bot that was well was down for a restart.
    lost_minutes: u64,
    killed: u32,
    turns: u32,
    restarts: u32,
    /// Those that found no bot of the service a zombie.
    useless: u32,
    pages: usize,
    waits: Vec<Duration>,
    took: Duration,
}

fn play(policy: Policy, assumed: Assumptions, seed: u64) -> Figures {
    let started = Instant::now();
    let (sight, keys) = match policy {
        Policy::Canary(sight, keys) => (sight, keys),
        Policy::Ladder => (Sight::Records, ""),
        _ => (Sight::Nothing, ""),
    };
    let rungs = [Cure::Continue, Cure::Reconnect, Cure::Abort, Cure::Compact, Cure::Drain];
    let cures = match sight {
        _ if policy == Policy::Ladder => &rungs[..],
        Sight::Nothing => &[],
        _ => &rungs[..1],
    };
    let unit = |bot: usize| if assumed.gateway.is_some() { bot / SIBLINGS } else { bot };
    let ping = if assumed.pings { "ping = '!alive'\n" } else { "" };
    let files: Vec<_> = (0..BOTS)
        .map(|n| {
            (format!("bot{n:02}"), format!("{ping}[restart]\nsystemd = 'unit{}'\n{keys}", unit(n)))
        })
        .collect();
    let mut world = World::new(offering(world::settings("", &files), cures), seed);
    world.units.iter_mut().for_each(|unit| unit.sight = sight);
    world.agents.iter_mut().for_each(|agent| agent.pongs = world::Pongs::Reacts);
    script(&mut world, assumed, seed);

    match policy {
        Policy::Nothing => {}
        Policy::Timer => (0..world.units.len()).for_each(|unit| {
            world.repeat(|| time("6h"), move |world| world.restart_unit(unit, false))
        }),
        Policy::PlainProber => (0..BOTS).for_each(|bot| plain_probe(&mut world, bot, 0)),
        Policy::Canary(..) | Policy::Ladder => world.start_canary(),
    }
    let (mut curable, mut lost) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..YEAR.as_secs() / STEP.as_secs() {
        world.run(STEP);
        for agent in &world.agents {
            match agent.zombie_since {
                Some(_) if agent.outside.is_empty() => curable += STEP,
                None if !world.units[agent.unit].is_up() => lost += STEP,
                _ => {}
            }
        }
    }

    let tallies = || world.agents.iter().map(|agent| &agent.tally);
    let mut waits: Vec<_> = tallies().flat_map(|tally| tally.waits.iter().copied()).collect();
    waits.sort();
    Figures {
        zombie_minutes: tallies().map(|tally| tally.zombie_time).sum::<Duration>().as_secs() / 60,
        curable_minutes: curable.as_secs() / 60,
        lost_minutes: lost.as_secs() / 60,
        killed: tallies().map(|tally| tally.tasks_killed).sum(),
        turns: tallies().map(|tally| tally.turns).sum(),
        restarts: world.units.iter().map(|unit| unit.run - 1).sum(),
        useless: world.units.iter().map(|unit| unit.useless_restarts).sum(),
        pages: world.pages().len(),
        waits,
        took: started.elapsed(),
    }
}

fn compare(title: &str, assumed: Assumptions, policies: &[(&str, Policy)], seed: u64) {
    println!("\n{title}\n");
    println!(
        "| policy | zombie minutes | of them curable | healthy minutes lost | tasks killed | model turns | restarts | of them useless | pages | people waited: median, 95% | took |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    let timer = play(Policy::Timer, assumed, seed);
    let share = |part: f64, whole: f64| format!("{part} ({:.1}%)", 100.0 * part / whole);
    for (name, policy) in policies {
        let year = play(*policy, assumed, seed);
        let wait = |percent: usize| {
            year.waits.get(year.waits.len() * percent / 100).map_or("-".to_owned(), |it| span(*it))
        };
        println!(
            "| {name} | {} | {} | {} | {} | {} | {} | {} | {} | {}, {} | {} |",
            share(year.zombie_minutes as f64, timer.zombie_minutes as f64),
            share(year.curable_minutes as f64, timer.curable_minutes as f64),
            year.lost_minutes,
            share(year.killed.into(), timer.killed.into()),
            year.turns,
            year.restarts,
            year.useless,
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
    let waiting = |keys| (keys, Policy::Canary(Sight::Nothing, keys));
    let patient = ["patience = '10m'", "patience = '15m'", "patience = '30m'"].map(waiting);
    let some = [DEFAULT, OPAQUE];
    let shared =
        |needs_restart| Assumptions { gateway: Some(Gateway { needs_restart }), ..UNPINGED };
    let tables: [(&str, Assumptions, &[_]); 15] = [
        ("As stated", STATED, &all),
        ("No bot has a ping", UNPINGED, &some),
        ("Zombies also come with age", Assumptions { ages: true, ..UNPINGED }, &ageing),
        ("Other values of `patience`", UNPINGED, &patient),
        ("Shared gateways", shared(0.15), &[TIMER, RESTARTS, LADDER]),
        ("The same, if rungs mend only half", shared(0.5), &[RESTARTS, LADDER]),
        ("Tasks take 10 minutes", Assumptions { task_median: time("10m"), ..UNPINGED }, &some),
        ("No blocking task posts", Assumptions { blocking_is_quiet: true, ..UNPINGED }, &some),
        (
            "A mention starts each task",
            Assumptions { tasks_are_asked_for: true, ..UNPINGED },
            &some,
        ),
        ("One task in four shows nothing", Assumptions { unseen: 25, ..UNPINGED }, &[DEFAULT]),
        (
            "People mention each bot 10 times a day",
            Assumptions { mentions_a_day: 10, ..UNPINGED },
            &some,
        ),
        ("Every zombie types", Assumptions { silent: 1.0, ..UNPINGED }, &some),
        ("A zombie a day", Assumptions { zombie_every: time("1d"), ..UNPINGED }, &some),
        ("24 tasks a day", Assumptions { tasks_a_day: 24, ..UNPINGED }, &some),
        ("Five times the outages", Assumptions { outages: 5, ..UNPINGED }, &some),
    ];
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    for (index, (title, assumed, policies)) in tables.into_iter().enumerate() {
        let is_named = words.iter().any(|word| word == "--vary" || title.contains(word.as_str()));
        if is_named || words.is_empty() && index == 0 {
            compare(title, assumed, policies, seed);
        }
    }
}
