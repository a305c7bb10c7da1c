//! Many cures that fall due at once.

use std::fs;

use fake_discord::Behaviour;

use crate::support::{Rig, wait_until};

/// It notes that it runs, and goes on until the file `go` is there.
const FIRST: &str = r#"restart.first = ["sh", "-c", "echo {bot} >> ../ran; until [ -e ../go ]; do sleep 0.1; done"]"#;

#[test]
fn a_few_first_commands_run_at_once_and_one_that_is_no_longer_wanted_at_its_turn_never_does() {
    let rig = Rig::new();
    let restart = format!("restart.command = ['true']\nrestart.timeout = '10m'\n{FIRST}");
    let bots = Vec::from_iter((0..12).map(|number| {
        let bot = rig.discord.add_bot(&format!("bot{number}"));
        rig.watch(&bot.name, bot.id, &restart);
        bot
    }));
    let _daemon = rig.start();
    let all = |command: &str, field: &str, value: &str, count: usize| {
        wait_until(value, || {
            rig.list(&[command]).iter().filter(|it| it[field] == value).count() == count
        });
    };
    all("status", "state", "healthy", 12);
    // The last one answers all along, so the fault is not their gateway's.
    for bot in &bots[..11] {
        bot.set(Behaviour::Deaf);
    }
    all("incidents", "phase", "curing", 11);
    let ran = || -> Vec<_> {
        let text = fs::read_to_string(rig.path("ran")).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    };
    wait_until("the first few", || ran().len() >= 4);
    let waiting = Vec::from_iter(bots[..11].iter().filter(|bot| !ran().contains(&bot.name)));
    assert_eq!(waiting.len(), 7);

    rig.run(&["pause", &waiting[0].name]).success();
    for bot in &bots {
        bot.set(Behaviour::Healthy);
    }
    rig.write("go", "");
    wait_until("the others to be cured", || {
        let incidents = rig.list(&["incidents"]);
        incidents.iter().filter(|it| it["cures"][0]["result"] == "helped").count() == 10
    });
    assert!(ran().len() == 10 && !ran().contains(&waiting[0].name), "{:?}", ran());
}
