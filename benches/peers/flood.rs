//! Twelve bots on a server where people write 200 messages a second.

use std::thread;
use std::time::{Duration, Instant};

use fake_discord::FakeDiscord;

use crate::table::Row;
use crate::testbed::{Testbed, voids};
use crate::usage::{Usage, around_window, growth};
use crate::{WARM_UP, WINDOW};

const GAP: Duration = Duration::from_millis(5);

pub fn run() -> Vec<Row> {
    // Two bots hang, because it is a miss that the canary must vouch for.
    let testbed = Testbed::new(12, 4, "defaults = { every = '5s', timeout = '3s', retry = '2s' }");
    testbed.hang_a_tenth();
    let daemon = testbed.rig.start();
    let [before, after] = thread::scope(|scope| {
        scope.spawn(|| chatter(&testbed.rig.discord));
        around_window(|| Usage::of(&daemon))
    });
    let probes = testbed.stop(daemon);
    let (voids, all) = (voids(&probes), probes.iter().map(Vec::len).sum::<usize>());
    let percent = (after.cpu - before.cpu).div_duration_f64(WINDOW) * 100.0;
    vec![
        Row::new(
            "200 unrelated messages a second",
            format!("{voids} of {all} probes void, {percent:.1}% of a core"),
            "no probe voided",
            voids == 0,
        ),
        growth("memory over 24,000 of those messages", before, after),
    ]
}

fn chatter(discord: &FakeDiscord) {
    let people: Vec<_> = (0..50).map(|it| discord.add_person(&format!("person{it}"))).collect();
    let began = Instant::now();
    let count = (WARM_UP + WINDOW).div_duration_f64(GAP) as u32;
    for (number, person) in (0..count).zip(people.iter().cycle()) {
        thread::sleep((GAP * number).saturating_sub(began.elapsed()));
        let text = format!("Message {number}, which is about lunch and concerns no bot at all.");
        discord.say(*person, discord.general, &text).unwrap();
    }
}
