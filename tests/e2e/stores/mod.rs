//! The stores of released versions, as their binaries left them. Never write one anew: it stands
//! for the stores that people have. To add this version's, before it is released:
//!
//! ```sh
//! cargo test --test e2e stores::write -- --ignored
//! ```

mod damaged;
mod interrupted;
mod quotes;

use std::fs;

use botcanary::clock;
use botcanary::store;
use fake_discord::{Behaviour, Bot, HttpFault};
use serde_json::{Value, json};

use crate::support::{Rig, Transplant, source, wait_until};

const PAGE: &str = "has used up its restarts";

/// A restart changes nothing. A command's service has the same name in every rig.
fn fleet() -> (Rig, [Bot; 3]) {
    let rig = Rig::new();
    let policy = "restart = { command = ['true'], budget = 1, grace = '500ms', backoff = '100ms' }";
    let bots = [("ceo", policy), ("ops", ""), ("dev", "")].map(|(name, toml)| {
        let bot = rig.discord.add_bot(name);
        rig.watch(name, bot.id, toml);
        bot
    });
    (rig, bots)
}

fn ids(rig: &Rig, [ceo, ops, dev]: &[Bot; 3]) -> Vec<u64> {
    let it = &rig.discord;
    vec![it.guild.0, it.owner.0, it.probes.0, it.alerts.0, ceo.id.0, ops.id.0, dev.id.0]
}

#[tokio::test]
#[ignore = "it adds files to the repository"]
async fn write_the_store_of_this_version() {
    let file = |ending| source(&format!("tests/e2e/stores/{}.{ending}", env!("CARGO_PKG_VERSION")));
    assert!(!file("db").exists(), "this version has its store");
    let (rig, bots) = fleet();
    let discord = &rig.discord;
    let mut daemon = rig.start();
    bots.iter().for_each(|bot| drop(rig.wait_for_outcome(&bot.name, "answered")));
    discord.wait_until("/canary", |discord| !discord.commands().is_empty()).await;
    let board = discord.wait_for_message(discord.alerts, "Updated <t:").await;

    rig.run(&["pause", "ops", "--for", "30d"]).success();
    discord.slash(discord.owner, "canary schedule", json!({"bot": "dev", "every": "15m"})).send();
    wait_until("the override", || rig.status("dev")["schedule"] == "every 15 min");
    bots[0].set(Behaviour::Deaf);
    let card = discord.wait_for_message(discord.alerts, "ceo is stuck").await;
    let posts = format!("POST /channels/{}/messages", discord.alerts);
    discord.fail(&posts, HttpFault::Html(503), usize::MAX);
    rig.wait_for_listed(&["incidents"], "the budget", |one| one["guard"] == "budget");
    let paused_until = rig.status("ops")["paused_until"].clone();
    daemon.stop().success();

    let facts = json!({
        "written_at": clock::wall(),
        "ids": ids(&rig, &bots),
        "messages": [board.id, card.id],
        "paused_until": paused_until,
        "history": rig.list(&["history", "ceo"]),
        "incident": rig.list(&["incidents"])[0],
    });
    fs::write(file("json"), format!("{facts:#}\n")).unwrap();
    fs::write(file("db"), fs::read(store::path(&rig.path("state"))).unwrap()).unwrap();
}

#[test]
fn the_store_of_each_release_keeps_its_history_incident_budget_pause_override_and_page() {
    let files = fs::read_dir(source("tests/e2e/stores")).unwrap().map(|it| it.unwrap().path());
    let stores: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "db")).collect();
    assert!(!stores.is_empty());
    for path in stores {
        let facts = fs::read_to_string(path.with_extension("json")).unwrap();
        carries_on_from(&fs::read(path).unwrap(), &facts, |_| {});
    }
}

#[test]
fn the_first_format_knows_a_bot_and_a_service_that_were_renamed_along_with_the_upgrade() {
    let (rig, bots) = fleet();
    let facts = fs::read_to_string(source("tests/e2e/stores/0.1.0.json")).unwrap();
    let old_store = fs::read(source("tests/e2e/stores/0.1.0.db")).unwrap();
    Transplant::new(&facts, ids(&rig, &bots)).store(&rig.write("state/botcanary.db", old_store));
    let probes = rig.outcomes("ceo");
    assert!(probes.len() > 3, "it is read before its upgrade");
    fs::rename(rig.path("probes/ceo.toml"), rig.path("probes/chief.toml")).unwrap();
    rig.amend("probes/chief.toml", "restart.command = ['true', 'again']");
    bots[0].set(Behaviour::Deaf);
    let _daemon = rig.start();

    let status = rig.status("chief");
    assert_eq!((&status["incident"], &status["restarts_24h"]), (&json!(1), &json!(1)));
    wait_until("its history", || rig.run(&["history", "ceo"]).code == Some(1));
    assert!(rig.outcomes("chief").starts_with(&probes));
}

fn carries_on_from(old_store: &[u8], facts: &str, before_the_start: impl FnOnce(&Rig)) {
    let (rig, bots) = fleet();
    let (discord, ceo) = (&rig.discord, &bots[0]);
    let transplant = Transplant::new(facts, ids(&rig, &bots));
    transplant.store(&rig.write("state/botcanary.db", old_store));
    let then: Value = serde_json::from_str(&transplant.text(facts)).unwrap();
    ceo.set(Behaviour::Deaf);
    before_the_start(&rig);
    let daemon = rig.start();

    rig.wait_for_page(PAGE);
    let history = then["history"].as_array().unwrap();
    wait_until("enough misses for a restart", || rig.outcomes("ceo").len() >= history.len() + 4);
    let kept = rig.list(&["history", "ceo"]);
    history.iter().zip(&kept).for_each(|(then, now)| assert_still_tells(now, then));

    let [incident] = &rig.list(&["incidents"])[..] else { panic!("not just the old incident") };
    for field in ["id", "started_at", "ended_at", "guard", "restarts"] {
        assert_still_tells(&incident[field], &then["incident"][field]);
    }
    // Had it forgotten that the bot has answered, the guard would be `unproven`.
    let status = rig.status("ceo");
    assert_eq!((&status["guard"], &status["restarts_24h"]), (&json!("budget"), &json!(1)));
    assert_eq!(status["incident"], incident["id"]);
    assert_eq!(rig.status("ops")["paused_until"], then["paused_until"]);
    assert_eq!(rig.status("dev")["schedule"], "every 15 min");

    for message in then["messages"].as_array().unwrap() {
        let (edits, id) = ("PATCH /channels/*/messages/*", message.as_str().unwrap());
        let is_edited = || discord.requests(edits).iter().any(|edit| edit.path.ends_with(id));
        wait_until("an edit of the old board and card", is_edited);
    }
    assert!(!daemon.log().contains("afresh"));
}

/// A later version may tell more than an earlier one.
#[track_caller]
fn assert_still_tells(now: &Value, then: &Value) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(name, then)| assert_still_tells(&now[name], then));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_still_tells(now, then));
        }
        _ => assert_eq!(now, then),
    }
}
