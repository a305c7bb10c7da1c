//! Commands for several bots at once, in Discord and in the terminal.

use fake_discord::{Behaviour, Bot};
use serde_json::json;

use super::rig;
use crate::support::{CALM, Process, Rig};

/// `sup-1` and `sup-2` share a service. With `ceo`, the second is in the group `night`.
async fn fleet() -> (Rig, [Bot; 3], Process) {
    let rig = rig();
    let night = format!("{CALM}\ngroups = ['night']");
    let bots = [("ceo", &*night), ("sup-1", CALM), ("sup-2", &night)]
        .map(|(name, toml)| rig.add_bot(name, toml));
    rig.amend("probes/sup-2.toml", &format!("restart.webhook = {:?}", bots[1].restart_url()));
    let daemon = rig.open(&["ceo", "sup-1", "sup-2"]).await;
    (rig, bots, daemon)
}

fn named(rig: &Rig, args: &[&str], field: &str) -> Vec<String> {
    let mut names = Vec::from_iter(
        rig.list(args).iter().map(|it| it.pointer(field).unwrap().as_str().unwrap().to_owned()),
    );
    names.dedup();
    names
}

#[tokio::test]
async fn a_group_a_pattern_and_all_stand_for_their_bots_in_discord() {
    let (rig, _bots, _daemon) = fleet().await;
    let ask = async |command, bot| rig.ask(command, json!({ "bot": bot })).await;
    assert!(ask("probe", "Night").await.text().contains("2 of 2 bots answered"));
    assert!(ask("status", "sup-*").await.text().contains("2 of 2 bots fine"));
    assert!(ask("pause", "night").await.text().contains("Paused ceo and sup-2 until"));
    assert!(ask("resume", "all").await.text().contains("Still paused: ceo and sup-2"));
    assert!(ask("resume", "*").await.text().contains("Still paused: ceo and sup-2"));
    assert!(ask("resume", "Night").await.text().contains("Resumed ceo and sup-2"));
    assert!(ask("status", "nigth").await.text().contains("Did you mean **night**"));
    let why = ask("why", "sup-?").await;
    assert!(rig.click(rig.discord.owner, &why, "Next").await.text().contains("Bot 2 of 2"));

    let week = rig.ask("history", json!({})).await;
    assert!(
        week.text().contains("to 3 bots") && week.text().contains("tokens (an estimate)"),
        "{week:?}"
    );
    assert!(week.attachments[0].bytes.starts_with(b"\x89PNG"));
    let day = rig.click(rig.discord.owner, &ask("history", "night").await, "24h").await;
    assert!(day.text().contains("The last 24h") && day.text().contains("to 2 bots"), "{day:?}");
    let file = rig.ask("history", json!({"bot": "sup-*", "csv": true})).await;
    let csv = String::from_utf8_lossy(&file.attachments[0].bytes).into_owned();
    assert!(
        csv.starts_with("sent_at,") && csv.contains(",sup-2,") && !csv.contains("ceo"),
        "{csv}"
    );
}

#[tokio::test]
async fn a_restart_that_hits_a_healthy_sibling_asks_in_discord_and_warns_in_the_terminal() {
    let (rig, [ceo, shared, _], _daemon) = fleet().await;
    let question = rig.ask("restart", json!({"bot": "sup-2"})).await;
    assert!(
        question.text().contains("sup-1 is healthy, and would be restarted too")
            && shared.restarts() == 0
    );
    assert!(
        rig.click(rig.discord.owner, &question, "Restart").await.text().contains("was restarted")
    );
    assert!(
        rig.click(rig.discord.owner, &question, "Restart").await.text().contains("out of date")
    );
    assert_eq!(shared.restarts(), 1);

    let script = rig.run(&["restart", "sup-1"]);
    assert!(
        script.code == Some(0) && script.stderr.contains("warning: sup-2 is healthy"),
        "{script:?}"
    );
    let question = rig.ask("restart", json!({"bot": "all"})).await;
    let done = rig.click(rig.discord.owner, &question, "Restart").await;
    assert!(done.text().contains("2 of 2 services restarted"), "{done:?}");
    assert_eq!((ceo.restarts(), shared.restarts()), (1, 3));
}

#[tokio::test]
async fn a_rolling_restart_stops_at_a_healthy_bot_that_does_not_come_back() {
    let (rig, [_, shared, _], _daemon) = fleet().await;
    rig.amend("probes/ceo.toml", "restart.webhook = 'http://127.0.0.1:1/'");
    rig.run(&["reload"]).success();
    let halted = rig.run(&["restart", "all"]);
    assert!(halted.code == Some(1) && halted.stderr.contains("left alone: sup-1"), "{halted:?}");
    assert_eq!(shared.restarts(), 0);
}

#[tokio::test]
async fn a_schedule_says_what_it_costs_and_asks_before_ten_times_that() {
    let (rig, _bots, _daemon) = fleet().await;
    let schedule = async |every| rig.ask("schedule", json!({"bot": "night", "every": every})).await;
    let question = schedule("6m").await;
    assert!(
        question.text().contains("Now: 48 probes a day")
            && question.text().contains("Then: 480 probes a day, ~960k"),
        "{question:?}"
    );
    assert_eq!(rig.status("ceo")["schedule"], "every 1h");
    assert!(
        rig.click(rig.discord.owner, &question, "Change it")
            .await
            .text()
            .contains("The fleet now: 504 probes")
    );
    assert!(schedule("1m").await.text().contains("Before: 480 probes"));
    assert_eq!(named(&rig, &["status"], "/schedule"), ["every 1 min", "every 1h", "every 1 min"]);
}

#[tokio::test]
async fn they_do_so_in_the_terminal_too_whose_times_are_in_the_configs_zone() {
    let (rig, [ceo, ..], _daemon) = fleet().await;
    assert_eq!(named(&rig, &["probe", "night"], "/bot"), ["ceo", "sup-2"]);
    assert_eq!(named(&rig, &["why", "sup-*"], "/status/name"), ["sup-1", "sup-2"]);
    assert_eq!(named(&rig, &["history", "night"], "/bot"), ["ceo", "sup-2"]);
    assert!(rig.run(&["history"]).success().contains("TOKENS/DAY"));

    rig.amend("probes/ceo.toml", "failures = 1");
    rig.configure("timezone = 'Asia/Tokyo'");
    rig.run(&["reload"]).success();
    ceo.set(Behaviour::Says("Authentication failed".into()));
    let worst = rig.run(&["probe", "all"]);
    assert!(worst.code == Some(2) && worst.stdout.starts_with("CRITICAL - ceo"), "{worst:?}");
    rig.wait_for_incident("ceo", "held");
    ceo.set(Behaviour::Healthy);
    rig.run(&["probe", "ceo"]).success();
    let ended = rig.wait_for_incident("ceo", "recovered")["ended_at"]
        .as_str()
        .unwrap()
        .parse::<chrono::DateTime<chrono::Utc>>()
        .unwrap();
    let rows = |args: &[&str]| {
        rig.run(&[&["incidents", "--csv"], args].concat()).success().lines().count() - 1
    };
    let tokyo = |minutes: i64| {
        (ended + chrono::TimeDelta::minutes(9 * 60 + minutes)).format("%F %R").to_string()
    };
    let asked = [
        &["night"][..],
        &["sup-*"],
        &["--since", "1h"],
        &["--since", &tokyo(-2)],
        &["--since", &tokyo(2)],
    ];
    assert_eq!(asked.map(rows), [1, 0, 1, 1, 0]);
    let file = rig.ask("incidents", json!({"csv": true})).await;
    assert_eq!(file.attachments[0].bytes, rig.run(&["incidents", "--csv"]).success());
    assert!(rig.run(&["pause", "sup-*"]).success().contains(" JST."));
    assert_eq!(named(&rig, &["status"], "/state"), ["healthy", "paused"]);
}
