//! `kill -9` at random moments, with a healthy bot and a zombie that no restart mends.

use std::collections::BTreeSet;
use std::time::Duration;

use botcanary::core::Time;
use botcanary::store::Reader;
use fake_discord::Behaviour;

use super::Rig;

const HASTY: &str = "every = '100ms'\ntimeout = '100ms'\nslow = '100ms'\nfailures = 1";

/// Nothing that was once in the store is lost, no restart is attempted without being in it, and
/// the budget holds over all the crashes.
pub fn survive_crashes(rounds: usize) {
    let (rig, budget) = (Rig::new(), rounds / 5);
    rig.add_bot("steady", "every = '100ms'\ntimeout = '1m'");
    let zombie = rig.add_bot("zombie", "");
    let mut first = rig.start();
    rig.wait_for_state("zombie", "healthy");
    first.stop();
    zombie.set_after_restart(Behaviour::Deaf).set(Behaviour::Deaf);
    let policy = format!("restart = {{ budget = {budget}, backoff = '0s', grace = '100ms' }}");
    rig.amend("probes/zombie.toml", &format!("{HASTY}\n{policy}"));

    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..rounds {
        // One in five is killed while it is still starting.
        let (mut daemon, longest) =
            if round % 5 == 4 { (rig.spawn(&["run"]), 50) } else { (rig.start(), 500) };
        std::thread::sleep(Duration::from_millis(random.u64(..longest)));
        let before = recorded(&rig);
        assert!(daemon.is_running(), "round {round}: it could not start after a crash");
        daemon.kill();

        let calls = zombie.restarts();
        let after = recorded(&rig);
        assert!(before.probes.is_subset(&after.probes), "round {round} lost a probe");
        assert!(before.restarts.is_subset(&after.restarts), "round {round} lost a restart");
        assert!(calls <= after.restarts.len(), "round {round} had an unrecorded restart");
        assert!(after.restarts.len() <= budget, "round {round} went past the budget");
    }
    let during_the_crashes = recorded(&rig).restarts.len();

    let _daemon = rig.start();
    rig.wait_for_listed(&["incidents"], "the budget", |incident| incident["guard"] == "budget");
    let Recorded { probes, restarts } = recorded(&rig);
    assert!(restarts.len() == budget && zombie.restarts() <= budget);
    Reader::open(&rig.path("state")).unwrap().check().unwrap();
    println!("{} probes; {during_the_crashes} of {budget} restarts amid the crashes", probes.len());
}

/// Each record's id with its time, so that an id that is given out twice shows as a loss.
struct Recorded {
    probes: BTreeSet<(u64, Time)>,
    restarts: BTreeSet<(u64, Time)>,
}

fn recorded(rig: &Rig) -> Recorded {
    let store = Reader::open(&rig.path("state")).unwrap();
    let ever = Time::default()..Time::from_millis(i64::MAX);
    let probes = ["steady", "zombie"].map(|bot| store.latest_probes(&bot.into(), &ever, u16::MAX));
    let probes = probes.into_iter().flat_map(Result::unwrap).map(|one| (one.id.0, one.sent_at));
    let restarts = store.restarts(None, &ever).unwrap();
    Recorded {
        probes: probes.collect(),
        restarts: restarts.iter().map(|one| (one.id.0, one.started_at)).collect(),
    }
}
