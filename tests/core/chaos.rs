//! Everything fails at random: bots, tasks, providers, Discord, the store, the clock and the canary.
//!
//! The world holds every action against its invariants. This adds those that need time to pass.
//! A failure prints its seed and the last that happened; `CHAOS_SEED=n` plays that seed alone, and
//! `CHAOS_CASES=n` plays more.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::story::*;
use crate::world::settings;
use crate::world::{Pongs, exponential, log_normal};

/// A failure ends in a verified answer or a page within this long of clear sight: three skipped
/// probes and the one that goes out (2h), `max_busy` (2h), the confirmation, a restart and its grace.
const LONGEST_UNANSWERED: Duration = Duration::from_mins(4 * 60 + 30);

const FILES: [(&str, &str); 8] = [
    ("a", "ping = '!alive'\n[restart]\nsystemd = 'NAME'"),
    ("b", WITH_REPORT),
    ("c", "every = '2m'\n[restart]\ncommand = ['restart', 'NAME']\nbudget = 2\nbackoff = '7m'"),
    ("d", "preset = 'openclaw'\n[restart]\nsystemd = 'gateway'\nfresh = ['archive']"),
    ("e", "preset = 'openclaw'\n[restart]\nsystemd = 'gateway'\nfresh = ['archive']"),
    ("f", "cron = '*/20 * * * *'\nfailures = 2\n[restart]\nsystemd = 'NAME'\nmax_uptime = '6h'"),
    (
        "g",
        "every = '10m'\nping = '!alive'\n[restart]\nsystemd = 'NAME'\nmax_memory = '2G'\nafter_restart = 'Carry on.'",
    ),
    ("h", "urgent = true"),
];

/// Lets `fault` strike about once in `mean`, at a random bot, with a random length around `length`.
fn now_and_then(
    world: &mut World,
    mean: &str,
    length: &str,
    fault: fn(&mut World, usize, Duration),
) {
    let (mut rng, length) = (world.rng.fork(), time(length));
    // Each seed has its own mix, so that some are calm enough for the long waits to run out.
    let mean = time(mean).mul_f64([0.5, 1.0, 4.0, 50.0][rng.usize(..4)]);
    world.repeat(
        move || exponential(&mut rng, mean),
        move |world| {
            let (bot, length) =
                (world.rng.usize(..world.agents.len()), log_normal(&mut world.rng, length, 1.0));
            fault(world, bot, length);
        },
    );
}

fn symptom(world: &mut World) -> Condition {
    let all = [
        Silent,
        Silent,
        Deaf,
        Deaf,
        Says(CONTEXT),
        Says(QUOTA),
        Says(AUTH),
        Echoes,
        IgnoresBots,
        Drops(0.4),
    ];
    all[world.rng.usize(..all.len())]
}

fn bots_fail(world: &mut World) {
    world.agents.iter_mut().for_each(|agent| agent.pongs = Pongs::Reacts);
    now_and_then(world, "8h", "0s", |world, bot, _| {
        let all = [Pongs::Reacts, Pongs::Replies("here"), Pongs::WhenFree, Pongs::Drops(0.3)];
        world.agents[bot].pongs = all[world.rng.usize(..all.len())];
    });
    now_and_then(world, "2h", "6h", |world, bot, length| {
        let symptom = symptom(world);
        world.agents[bot].cure =
            [Cure::Restart, Cure::Restart, Cure::Fresh, Cure::Nothing][world.rng.usize(..4)];
        world.agents[bot].mended_by = Rung::ALL.get(world.rng.usize(..8)).copied();
        world.afflict(bot, symptom);
        world.after(length, move |world| world.afflict(bot, Healthy));
    });
    now_and_then(world, "15m", "4m", |world, bot, length| {
        let task = Task { length, blocks: world.rng.bool(), posts_progress: world.rng.bool() };
        if !world.agents[bot].is_working() {
            world.agents[bot].inner.shows =
                [Shows::Steps, Shows::Child, Shows::Nothing][world.rng.usize(..3)];
        }
        world.start_task(bot, task);
    });
    now_and_then(world, "12h", "3h", |world, bot, length| {
        world.agents[bot].inner.work_fails = failure("400");
        world.after(length, move |world| world.agents[bot].inner.work_fails = None);
    });
    now_and_then(world, "20h", "45m", |world, _, length| {
        let symptom = [Silent, Deaf, Says("LLM request timed out")][world.rng.usize(..3)];
        let kind = ["other", "529", "ECONNREFUSED", "404", HANGS][world.rng.usize(..5)];
        let symptom = if kind == HANGS { Silent } else { symptom };
        world.note(format!("the provider fails: {kind}"));
        for (index, agent) in world.agents.iter_mut().enumerate() {
            (agent.inner.host, agent.inner.is_interrupted) = (Some("one.example"), index % 2 == 0);
            agent.outside.push((symptom, kind));
        }
        world.after(length, |world| {
            world.agents.iter_mut().for_each(|agent| _ = agent.outside.pop())
        });
    });
}

/// The first bot falls deaf at a like age, which calm seeds give the canary time to learn.
fn a_bot_ages(world: &mut World) {
    world.every("5m", |world| {
        let unit = &world.units[world.agents[0].unit];
        let is_old = unit.is_up() && world.now.since(unit.started_at) > time("3h");
        if is_old && world.agents[0].condition == Healthy {
            (world.agents[0].cure, world.agents[0].mended_by) = (Cure::Restart, None);
            world.afflict(0, Deaf);
        }
    });
}

fn services_fail(world: &mut World) {
    now_and_then(world, "6h", "0s", |world, bot, _| {
        let unit = world.agents[bot].unit;
        if world.units[unit].is_up() {
            world.crash_unit(unit, "exit 1");
        }
    });
    now_and_then(world, "24h", "2h", |world, bot, length| {
        let (unit, state) = (
            world.agents[bot].unit,
            [ProcessState::Stopped, ProcessState::Crashed][world.rng.usize(..2)],
        );
        if world.units[unit].is_up() {
            world.note(format!("{} is {state:?}", world.units[unit].name));
            world.stop_unit(unit, state);
            world.after(length, move |world| {
                if world.units[unit].state == state {
                    world.start_unit(unit, false);
                }
            });
        }
    });
    now_and_then(world, "24h", "2h", |world, bot, length| {
        let unit = world.agents[bot].unit;
        (world.units[unit].unreachable, world.units[unit].refuses_restarts) =
            (world.rng.bool(), true);
        world.after(length, move |world| {
            (world.units[unit].unreachable, world.units[unit].refuses_restarts) = (false, false)
        });
    });
}

/// What can be read comes and goes, and some of it lags or lies.
fn evidence_fails(world: &mut World) {
    now_and_then(world, "1h", "0s", |world, bot, _| {
        let unit = &mut world.units[world.agents[bot].unit];
        unit.sight = [Sight::Nothing, Sight::Processes, Sight::Records][world.rng.usize(..3)];
        unit.looks_fail = [0.0, 0.5][world.rng.usize(..2)];
        unit.looks_lag = time(["0s", "0s", "15s"][world.rng.usize(..3)]);
    });
    now_and_then(world, "12h", "0s", |world, bot, _| {
        let (unit, now) = (&mut world.units[world.agents[bot].unit], world.now);
        match world.rng.u8(..3) {
            0 => unit.life = Life::Gone,
            1 => unit.helpers.push(now),
            _ => world.agents[bot].inner.fault = Some((FaultKind::Offline, now)),
        }
    });
}

/// Single conversations get stuck, and the cures themselves fail and hang.
fn cures_fail(world: &mut World) {
    now_and_then(world, "3h", "0s", |world, bot, _| {
        let obeys = [Obeys::Yes, Obeys::Yes, Obeys::Refuses, Obeys::Hangs][world.rng.usize(..4)];
        world.units[world.agents[bot].unit].obeys = obeys;
    });
    now_and_then(world, "2h", "2h", |world, bot, length| {
        let (channel, is_seen) = (ChannelId(GENERAL.0 + 1), world.rng.bool());
        if world.rng.bool() {
            world.hang_in(bot, channel, is_seen);
        } else {
            world.agents[bot].overflows_in = Some(channel);
            world.post(OWNER, channel, "a question", Some(world.agents[bot].user), None);
            world.after(length, move |world| world.agents[bot].overflows_in = None);
        }
    });
}

fn the_canary_fails(world: &mut World) {
    now_and_then(world, "20h", "45m", |world, _, length| world.discord_outage(length));
    now_and_then(world, "6h", "20s", |world, _, length| world.cut(length));
    now_and_then(world, "1h", "1s", |world, _, length| world.blink(length));
    now_and_then(world, "8h", "30s", |world, _, length| {
        if world.is_canary_running() {
            world.kill_canary();
            world.after(length, World::start_canary);
        }
    });
    now_and_then(world, "12h", "3m", |world, _, length| {
        if world.is_canary_running() {
            let suspended = world.rng.bool();
            world.freeze_canary(length + time("2s"), suspended);
        }
    });
    now_and_then(world, "24h", "5h", |world, _, length| {
        if world.is_canary_running() {
            let millis = length.as_millis() as i64 + 2_000;
            let ahead_by = if world.rng.bool() { millis } else { -millis };
            world.set_clock(ahead_by);
            world.tell(Event::Tick);
        }
    });
    now_and_then(world, "48h", "1h", |world, _, length| {
        world.store.full = true;
        world.after(length, |world| world.store.full = false);
    });
}

fn people_meddle(world: &mut World) {
    now_and_then(world, "30m", "0s", |world, bot, _| {
        world.post(OWNER, GENERAL, "a question", Some(world.agents[bot].user), None);
    });
    now_and_then(world, "6h", "30m", |world, bot, length| {
        let bot = world.agents[bot].name.clone();
        let commands = [
            Command::Probe { bot: bot.clone() },
            Command::Restart { bot: bot.clone() },
            Command::NewConversation { bot: bot.clone(), channel: None },
            Command::Pause { whom: Whom::Bot(bot), end: PauseEnd::After(length), reason: None },
            Command::Resume { whom: Whom::All },
            Command::Take {
                pages: world.pages().iter().filter_map(|it| Some(it.page.as_ref()?.0)).collect(),
                snooze: world.rng.bool().then_some(length),
            },
        ];
        let command = commands[world.rng.usize(..commands.len())].clone();
        if world.is_canary_running() {
            world.command(command);
            world.reload(world.settings.clone());
        }
    });
}

/// Follows each bot that does not answer, until it does or a person has been told.
struct Vigil {
    /// Since when each bot has been failing in plain sight.
    failing: Vec<Option<Time>>,
    /// Whether a page has told of it.
    covered: Vec<bool>,
}

impl Vigil {
    fn look(&mut self, world: &World) {
        let statuses = world.statuses();
        for (index, agent) in world.agents.iter().enumerate() {
            let works =
                matches!(agent.behaviour(), Healthy | Drops(_)) && world.units[agent.unit].is_up();
            let answered =
                self.failing[index].is_some_and(|since| agent.last_right_answer > Some(since));
            if works || answered {
                (self.failing[index], self.covered[index]) = (None, false);
                continue;
            }
            let sibling = |status: &&BotStatus| world.unit_of(status.name.as_str()) == agent.unit;
            let paused =
                statuses.iter().filter(sibling).any(|status| status.state == State::Paused);
            let since = self.failing[index].get_or_insert(world.now);
            *since = if paused {
                world.now
            } else {
                (*since).max(world.last_blind().unwrap_or_default())
            };

            // A page about a shared cause also stands for bots that join it while it is open.
            let shared = [
                AlertKind::Cause,
                AlertKind::Fleet,
                AlertKind::Unreachable,
                AlertKind::Voids,
                AlertKind::Store,
            ];
            let ours = |name: &BotName| world.unit_of(name.as_str()) == agent.unit;
            self.covered[index] |= world.pages().iter().rev().take(20).any(|page| {
                let recent =
                    page.at.since(agent.last_right_answer.unwrap_or_default()) > Duration::ZERO;
                page.bots.iter().any(ours) && recent
                    || shared.contains(&page.kind) && world.now.since(page.at) < time("6h")
            });
            assert!(
                self.covered[index] || world.now.since(*since) < LONGEST_UNANSWERED,
                "{} has been failing since {since}, and nobody knows: {:#?}",
                agent.name,
                world.why(agent.name.as_str()),
            );
        }
    }
}

fn play(settings: &Settings, seed: u64) -> World {
    let cures = [&[][..], &[Rung::First], &GATEWAY, Rung::ALL][(seed % 4) as usize];
    let mut world = World::new(offering(settings.clone(), cures), seed);
    [world.discord.lost, world.discord.repeated, world.discord.delayed] =
        [0.03, 0.1, 0.1].map(|share| if world.rng.bool() { share } else { 0.0 });
    for unit in &mut world.units {
        (unit.memory, unit.is_gateway) = (Box::new(leak), cures.contains(&Rung::Abort));
        unit.stop_takes = Duration::from_secs(world.rng.u64(1..330));
        unit.start_takes = Duration::from_secs(world.rng.u64(1..200));
    }
    world.agents.iter_mut().for_each(|agent| agent.noise = 1.0);
    world.start_canary();
    [
        bots_fail,
        a_bot_ages,
        cures_fail,
        services_fail,
        evidence_fails,
        the_canary_fails,
        people_meddle,
    ]
    .into_iter()
    .for_each(|add| add(&mut world));

    let mut vigil = Vigil { failing: vec![None; FILES.len()], covered: vec![false; FILES.len()] };
    for _ in 0..2 * 24 * 12 {
        world.pass("5m");
        if world.is_canary_running() {
            world.green_rests_on_a_right_answer();
            world.no_page_is_overdue();
            world.an_urgent_bot_that_needs_a_person_has_pinged();
            world.no_conversation_has_two_pages();
            vigil.look(&world);
        }
    }
    world
}

#[test]
fn the_invariants_hold_while_everything_fails_at_random() {
    let number = |name: &str| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let settings = settings("[notify]\nquiet_hours = '22:00-06:00'", &FILES);
    if let Some(seed) = number("CHAOS_SEED") {
        return drop(play(&settings, seed));
    }
    let mut runner = TestRunner::new(Config {
        cases: number("CHAOS_CASES").unwrap_or(60) as u32,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    });
    let reached = Cell::new([false; 3]);
    let result = runner.run(&any::<u64>(), |seed| {
        let world = play(&settings, seed);
        let [learned, cured, held] = reached.get();
        // The file of `a` sets no limit, so each of its recycles was learned.
        let mut recycles = world.restarts().into_iter().filter(|it| it.trigger.is_recycle());
        reached.set([
            learned || recycles.any(|it| it.bots[0].as_str() == "a"),
            cured || world.cures().iter().any(|(_, verdict)| *verdict == Verdict::Helped),
            held || world.pages().iter().any(|it| matches!(it.standing(), Some(Standing::Held(_)))),
        ]);
        Ok(())
    });
    result.unwrap();
    assert_eq!(reached.get(), [true; 3], "a learned limit, a cure and the quiet hours all occur");
}
