//! The matrix of real faults, replayed. What each agent wrote in each cell of the benchmark goes
//! through the product's readers to the core, at the default intervals and at the benchmark's own.
//!
//! `cargo bench --bench matrix -- --record DIR` writes the fixtures anew. The right results are
//! model-labelled.

mod player;
mod tape;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::rc::Rc;

use self::Mending::{ByCure, ByItself, ByRestart, Never};
use self::player::Player;
use self::tape::Tape;
use crate::story::*;

const AGENTS: [&str; 3] = ["openclaw", "hermes", "claude-code"];
const SHORT: &str = "every = '20s'\ntimeout = '15s'\nslow = '14s'\nretry = '4s'\n[restart]\n\
    quiet = '20s'\npatience = '30s'\ngrace = '45s'\nbackoff = '90s'\n";
/// The keys of each pace, and for how long a fault is played at it.
const PACES: [(&str, &str); 2] = [("every = '30m'\n[restart]\n", "100m"), (SHORT, "8m")];

/// What ends a fault, and is thus all that the canary may do about it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mending {
    ByItself,
    ByCure(Rung),
    ByRestart,
    /// A person is paged.
    Never,
}

struct Cell {
    fault: &'static str,
    problem: Option<Problem>,
    /// These two are for each of [`AGENTS`]. A fault that cannot exist there has no mending.
    status: [Option<u16>; 3],
    mending: [Option<Mending>; 3],
}

const fn own(fault: &'static str, problem: Problem, mending: [Mending; 3]) -> Cell {
    let [openclaw, hermes, claude] = mending;
    Cell {
        fault,
        problem: Some(problem),
        status: [None; 3],
        mending: [Some(openclaw), Some(hermes), Some(claude)],
    }
}

const fn provider(fault: &'static str, problem: Problem, status: Option<u16>) -> Cell {
    Cell { status: [status; 3], ..own(fault, problem, [Never; 3]) }
}

#[rustfmt::skip]
const CELLS: [Cell; 17] = [
    Cell { problem: None, ..own("long_task", Problem::Silent, [ByItself; 3]) },
    own("hung_probe", Problem::HungTurn, [ByCure(Rung::Abort), ByItself, ByRestart]),
    Cell { mending: [Some(ByCure(Rung::Abort)), Some(Never), None], ..own("hung_work", Problem::HungTurn, [Never; 3]) },
    own("dead_socket", Problem::Deaf, [ByCure(Rung::Reconnect), ByRestart, ByRestart]),
    own("frozen", Problem::Frozen, [ByCure(Rung::Continue); 3]),
    own("killed", Problem::Dead, [ByRestart; 3]),
    Cell { status: [Some(400); 3], ..own("context_full", Problem::ContextFull, [ByCure(Rung::Compact), Never, ByRestart]) },
    Cell { mending: [Some(Never), Some(Never), None], ..provider("work_refused", Problem::Refused, Some(400)) },
    provider("refused", Problem::Refused, Some(400)),
    provider("unknown_model", Problem::UnknownModel, Some(404)),
    provider("outlandish", Problem::ProviderError, Some(418)),
    Cell { status: [Some(503), Some(503), Some(529)], ..provider("overload", Problem::Overload, None) },
    provider("unreachable", Problem::Unreachable, None),
    provider("provider_hangs", Problem::ProviderHangs, None),
    provider("limit", Problem::Limit, Some(429)),
    Cell { status: [Some(429), Some(429), Some(400)], ..provider("credit", Problem::Credit, None) },
    provider("login", Problem::Login, Some(401)),
];

#[test]
fn each_fault_of_openclaw_is_named_and_gets_only_what_mends_it() {
    replay(0);
}

#[test]
fn each_fault_of_hermes_is_named_and_gets_only_what_mends_it() {
    replay(1);
}

#[test]
fn each_fault_of_claude_code_is_named_and_gets_only_what_mends_it() {
    replay(2);
}

fn replay(agent: usize) {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/core/matrix").join(AGENTS[agent]);
    let cells = CELLS.iter().filter(|cell| cell.mending[agent].is_some());
    let mut wrong = Vec::new();
    for (keys, length) in PACES {
        let file = format!("preset = '{}'\n{keys}systemd = 'NAME'", AGENTS[agent]);
        let settings = crate::world::settings("", &[("ceo", file)]);
        for cell in cells.clone() {
            let path = folder.join(format!("{}.jsonl", cell.fault));
            eprintln!("== {} for {length}", cell.fault);
            let play =
                || cell.play(agent, Tape::read(&path, AGENTS[agent], &settings), &settings, length);
            if catch_unwind(AssertUnwindSafe(play)).is_err() {
                wrong.push(format!("{} for {length}", cell.fault));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(folder.read_dir().unwrap().count(), cells.count(), "a fixture is not replayed");
}

impl Cell {
    fn play(&self, agent: usize, tape: Tape, settings: &Settings, length: &str) {
        let mending = self.mending[agent].unwrap();
        let provider = Provider { host: Some(tape.host.clone()), model: Some(tape.model.clone()) };
        let (mut world, player) = self.begin(agent, tape, settings);
        let (mut named, end) = (None, world.now + time(length));
        while world.now < end {
            world.run(time(length) / 200);
            named = world.status("ceo").diagnosis.or(named);
        }
        let stored = world.store.incidents.values().next_back().and_then(|it| it.diagnosis.clone());

        // One hung request may be the agent's own, so it is worth a trial.
        let trials = usize::from(self.problem == Some(Problem::ProviderHangs));
        let (restarts, pages) = (world.verdicts(), world.pages().len());
        let cures = Vec::from_iter(world.store.orders.iter().map(|(_, order)| order.cure));
        match mending {
            ByItself => assert_eq!((restarts, cures, pages), (vec![], vec![], 0)),
            ByCure(cure) => assert_eq!((restarts, cures, pages), (vec![], vec![cure], 0)),
            ByRestart => assert_eq!((restarts, pages), (vec![Verdict::Helped], 0)),
            Never => assert!(
                restarts.len() + cures.len() <= trials && pages > 0,
                "{restarts:?}, {cures:?}, {pages} pages: {named:?}"
            ),
        }
        if mending == ByItself {
            return assert!(self.problem.is_none() || world.all_healthy());
        }
        let diagnosis = stored.or(named).expect("no diagnosis");
        // Nothing tells a dead socket from a bot that ignores the canary.
        let is_sure = self.problem != Some(Problem::Deaf);
        let facts = (Some(diagnosis.problem), diagnosis.sure, diagnosis.status);
        assert_eq!(facts, (self.problem, is_sure, self.status[agent]), "{diagnosis:#?}");
        if diagnosis.blames_provider() {
            assert_eq!(diagnosis.provider, provider);
            let titles = Vec::from_iter(world.open_pages().map(|(_, page)| &page.title));
            assert!(matches!(titles[..], [it] if it.contains(&diagnosis.headline)), "{titles:?}");
            assert!(diagnosis.headline.contains(provider.host.as_ref().unwrap()));

            // The provider comes back, and nothing that the canary did gets the credit.
            player.end_fault(&mut world);
            world.pass(length);
            let verdicts = world.verdicts();
            assert!(
                !verdicts.contains(&Verdict::Helped) && verdicts.len() <= trials,
                "{verdicts:?}"
            );
            assert_eq!(world.open_pages().count(), 0);
        }
        assert!(world.all_healthy() || mending == Never && !diagnosis.blames_provider());
    }

    /// A bot that has answered a probe and a person, and on which the fault has just begun.
    fn begin(&self, agent: usize, tape: Tape, settings: &Settings) -> (World, Rc<Player>) {
        let mut world = World::new(settings.clone(), 1);
        world.units[0].sight = Sight::Records;
        let hears = !matches!(self.problem, Some(Problem::Deaf | Problem::Frozen | Problem::Dead));
        let player = Player::cast(&mut world, tape, AGENTS[agent] == "hermes", hears);
        world.start_canary();
        world.pass("1m");
        world.owner_mentions("ceo", GENERAL);
        world.pass("10s");
        assert!(world.all_healthy());

        let mending = self.mending[agent].unwrap();
        let is_own = mending != Never && self.problem != Some(Problem::ContextFull);
        world.agents[0].cure =
            if is_own || mending == ByRestart { Cure::Restart } else { Cure::Nothing };
        if let ByCure(cure) = mending {
            world.agents[0].mended_by = Some(cure);
        }
        match self.problem {
            Some(Problem::Frozen) => world.units[0].life = Life::Frozen,
            Some(Problem::Dead) => world.units[0].life = Life::Gone,
            None => {
                let began = world.now.since(world.units[0].started_at);
                let command = move |uptime: Duration| Child {
                    name: "bash".into(),
                    age: uptime.saturating_sub(began),
                };
                world.units[0].children = Some(Box::new(move |uptime| vec![command(uptime)]));
            }
            Some(_) => {}
        }
        player.begin_fault(&mut world);
        (world, player)
    }
}
