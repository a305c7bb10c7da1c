//! What chat can do, the command line can.

use fake_discord::Behaviour;
use serde_json::json;

use super::rig;
use crate::support::{CALM, Output};

#[track_caller]
fn assert_refused(output: Output, why: &str) {
    assert!(output.code == Some(1) && output.stderr.contains(why), "{output:?}");
}

#[tokio::test]
async fn every_slash_command_and_each_of_its_options_is_on_the_command_line() {
    let rig = rig();
    let _daemon = rig.open(&[]).await;
    let registered = rig.discord.commands();
    let commands = registered[0]["options"].as_array().unwrap();
    assert!(commands.len() > 10);
    for command in commands {
        let name = command["name"].as_str().unwrap();
        let help = rig.run(&[name, "--help"]).success();
        for option in command["options"].as_array().unwrap() {
            let word = match option["name"].as_str().unwrap() {
                // A terminal scrolls.
                "page" => continue,
                "bot" => "Arguments:".to_owned(),
                flag => format!("--{flag}"),
            };
            assert!(help.contains(&word), "{name} lacks {word}");
        }
    }
}

#[tokio::test]
async fn a_schedule_is_shown_set_and_reset_from_either_side_and_check_heeds_it() {
    let rig = rig();
    let _bots = ["ceo", "ops"].map(|name| rig.add_bot(name, CALM));
    let mut daemon = rig.open(&["ceo", "ops"]).await;
    let shown = rig.ask("schedule", json!({"bot": "ceo"})).await.text();
    assert!(
        shown.contains("every 1h · 24 probes a day") && shown.contains("Next probes"),
        "{shown}"
    );

    let set = rig.run(&["schedule", "ceo", "--cron", "0 9,21 * * *"]).success();
    assert!(set.contains("2 probes a day") && set.contains("21:00:00 UTC"), "{set}");
    rig.ask("schedule", json!({"bot": "ops", "every": "15m"})).await;
    let shown = rig.ask("schedule", json!({"bot": "all"})).await.text();
    assert!(shown.contains("**ceo**: cron 0 9,21"), "{shown}");
    assert!(rig.run(&["schedule"]).success().contains("every 15 min"));

    assert_refused(rig.run(&["schedule", "ceo", "--every", "100ms"]), "faster than Discord");
    assert_refused(rig.run(&["schedule", "ceo", "--reset"]), "add --yes");
    assert_eq!(rig.status("ceo")["probes_per_day"], 2.0);
    rig.run(&["schedule", "ceo", "--reset", "--yes"]).success();
    assert_eq!(rig.status("ceo")["schedule"], "every 1h");

    daemon.stop();
    std::fs::rename(rig.path("probes/ops.toml"), rig.path("probes/dev.toml")).unwrap();
    let checked = rig.run(&["check"]).success();
    assert!(checked.contains("every 15 min") && checked.contains("for 120 probes"), "{checked}");
    let dev = &rig.json(&["check"])["bots"][1];
    assert_eq!((&dev["every_ms"], &dev["origin"]), (&json!(900_000), &json!("rescheduled")));
}

#[tokio::test]
async fn a_bot_is_added_with_its_recipe_and_removed() {
    let rig = rig();
    rig.configure("defaults = { every = '1h', timeout = '3s' }");
    let _daemon = rig.open(&[]).await;
    let (willing, stock) = (rig.discord.add_bot("Ops Agent #2"), rig.discord.add_bot("dice"));
    stock.set(Behaviour::IgnoresBots);
    let add =
        |id: &dyn ToString, flags: &[&str]| rig.run(&[&["add", &id.to_string()], flags].concat());

    let heard = add(&willing.id, &[]).success();
    assert!(heard.contains("ops-agent-2: answered in"), "{heard}");
    let recipe = format!("the author is the canary, `{}`", rig.discord.canary);
    assert!(add(&stock.id, &["--name", "d6", "--preset", "plain"]).success().contains(&recipe));
    assert!(rig.run(&["why", "d6"]).success().contains(&recipe));
    assert_eq!(rig.json(&["check"])["bots"][0]["origin"], "added");
    assert_refused(add(&rig.discord.owner, &[]), "is a person");
    assert_refused(add(&rig.discord.canary, &[]), "the canary itself");
    assert_refused(add(&(stock.id.0 + 99), &[]), "not in this server");

    assert_refused(rig.run(&["remove", "all"]), "add --yes");
    assert!(rig.run(&["remove", "d6"]).success().starts_with("d6 is no longer watched"));
    rig.watch("ops", willing.id, "");
    assert!(rig.run(&["reload"]).stderr.contains("botcanary remove ops-agent-2"));
    assert!(rig.run(&["remove", "ops-agent-2"]).success().contains("is forgotten"));
    assert_refused(rig.run(&["remove", "ops"]), "comes from a file");
}

#[tokio::test]
async fn a_page_is_listed_snoozed_and_taken() {
    let rig = rig();
    let (ceo, _ops) = (rig.add_bot("ceo", ""), rig.add_bot("ops", CALM));
    let _daemon = rig.open(&["ceo", "ops"]).await;
    assert_eq!(rig.run(&["pages"]).success(), "No page is open.\n");
    ceo.set(Behaviour::Says("Authentication failed".into()));
    rig.wait_for_page("ceo");
    assert_eq!(rig.run(&["take", "ops"]).success(), "No such page is open.\n");
    let listed = rig.run(&["pages"]).success();
    assert!(listed.contains("nobody has taken it"), "{listed}");

    assert!(rig.run(&["snooze", "ceo"]).success().contains("It pings again in 1h"));
    assert!(rig.run(&["pages"]).success().contains("snoozed by"));
    let number = listed.split_once("Page ").unwrap().1.split(' ').next().unwrap();
    assert!(rig.run(&["take", number]).success().contains("It is yours"));
    rig.posted("is on it").await;
}
