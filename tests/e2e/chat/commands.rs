use std::time::Duration;

use fake_discord::{Behaviour, HttpFault, Limits, Refusal};
use insta::assert_snapshot;
use serde_json::json;

use super::{CALM, LIMITS, PATIENT, reading, rig};

#[tokio::test]
async fn every_command_is_registered_and_bots_are_autocompleted() {
    let rig = rig();
    let _bots = ["ceo", "docs", "ops"].map(|name| rig.add_bot(name, CALM));
    let _daemon = rig.open(&["ceo", "docs", "ops"]).await;
    let registered = rig.discord.commands();
    let names =
        registered[0]["options"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(
        names.collect::<Vec<_>>().join(" "),
        "status history incidents why logs probe restart rollback new-conversation pause resume schedule add remove"
    );
    let typing = rig.discord.autocomplete(rig.discord.owner, "canary why", "bot", "O").send();
    assert_eq!(typing.choices().await, ["ops", "ceo", "docs"]);
}

#[tokio::test]
async fn status_turns_its_pages_in_place() {
    let rig = rig();
    let _bots: Vec<_> = (10..20).map(|number| rig.add_bot(&format!("bot{number}"), CALM)).collect();
    let _daemon = rig.open(&[]).await;
    rig.posted("10 of 10 bots fine").await;
    let first = rig.ask("status", json!({})).await;
    let second = rig.click(rig.discord.owner, &first, "Next").await;
    assert_eq!(second.id, first.id);
    assert!(second.text().contains("bot19") && !first.text().contains("bot19"));
    assert_eq!(rig.click(rig.discord.owner, &second, "Back").await.buttons(), ["Next"]);
    assert!(rig.ask("status", json!({"bot": "BOT12"})).await.text().contains("bot12 · healthy"));
}

#[tokio::test]
async fn history_has_the_figures_links_and_a_chart_for_each_range() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    let day = rig.ask("history", json!({"bot": "ceo"})).await;
    assert_snapshot!(reading(&day));
    let probe = &rig.discord.messages(rig.discord.probes)[0];
    assert!(
        day.text().contains(&format!("/{}/{}/{})", rig.discord.guild, probe.channel, probe.id))
    );

    let quarter = rig.click(rig.discord.owner, &day, "90d").await;
    assert!(quarter.text().contains("the last 90d"));
    let ([day], [quarter]) = (&day.attachments[..], &quarter.attachments[..]) else {
        panic!("each has one chart");
    };
    assert!(quarter.bytes.starts_with(b"\x89PNG") && quarter.bytes != day.bytes);
}

#[tokio::test]
async fn probe_tells_what_came_of_it_and_quotes_a_bot_harmlessly() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    assert!(rig.ask("probe", json!({"bot": "ceo"})).await.text().contains("ceo: answered in"));

    rig.amend("probes/ceo.toml", "timeout = '2s'\nslow = '1s'");
    rig.run(&["reload"]).success();
    ceo.set(Behaviour::Says(format!("``` @everyone <@{}> Missing API key", rig.discord.owner)));
    assert_snapshot!(reading(&rig.ask("probe", json!({"bot": "ceo"})).await));
}

#[tokio::test]
async fn restart_waits_for_an_answer_and_incidents_names_who_asked() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", PATIENT);
    let _daemon = rig.open(&["ceo"]).await;
    assert!(rig.ask("incidents", json!({})).await.text().contains("No incidents"));
    rig.strike(&ceo).await;
    let why = rig.ask("why", json!({"bot": "ceo"})).await.text();
    assert!(why.contains("✋ **patience**") && why.contains("[silent]("), "{why}");

    let restarted = rig.ask("restart", json!({"bot": "ceo"})).await;
    assert!(restarted.text().contains("ceo was restarted, and answers"), "{}", restarted.text());
    assert_eq!(ceo.restarts(), 1);
    rig.wait_for_incident("ceo", "rescued");
    let listed = rig.ask("incidents", json!({"bot": "ceo"})).await.text();
    assert!(listed.contains("restart: helped"), "{listed}");
    assert!(listed.contains(&format!("({})", rig.discord.owner)), "{listed}");
}

#[tokio::test]
async fn commands_are_acknowledged_while_a_restart_hangs_and_the_store_is_locked() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", &format!("{CALM}\nrestart.timeout = '1h'"));
    let _daemon = rig.open(&["ceo"]).await;
    rig.discord.fail("POST /hooks/restart/ceo", HttpFault::Hang, 1);
    let owner = rig.discord.owner;
    rig.send(owner, "restart", json!({"bot": "ceo"})).reply_with("Restarting **ceo**").await;

    let store = rusqlite::Connection::open(botcanary::store::path(&rig.path("state"))).unwrap();
    store.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let change = rig.send(owner, "schedule", json!({"bot": "ceo", "every": "2h"}));
    assert_eq!(change.acknowledged().await["type"], 5);
    assert!(rig.ask("status", json!({})).await.text().contains("**ceo**"));
}

#[tokio::test]
async fn a_result_that_outlasts_its_reply_goes_to_the_channel() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    rig.discord.set_limits(Limits { token_life: Duration::ZERO, ..LIMITS });
    rig.discord.fail("POST /hooks/restart/ceo", HttpFault::Refuse(Refusal::new(403, 0, "no")), 1);
    rig.send(rig.discord.owner, "restart", json!({"bot": "ceo"}));
    let result = rig.posted("who ran `/canary restart`").await;
    assert!(result.text().contains("ceo could not be restarted") && result.pinged.is_empty());
}

#[tokio::test]
async fn a_command_that_a_stop_cuts_short_says_so() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", CALM);
    let mut daemon = rig.open(&["ceo"]).await;
    ceo.set(Behaviour::Deaf);
    let probe = rig.send(rig.discord.owner, "probe", json!({"bot": "ceo"}));
    probe.reply_with("Probing **ceo**").await;
    daemon.stop();
    assert!(rig.outcome(&probe).await.text().contains("stop"));
}

#[tokio::test]
async fn pause_and_resume_take_one_bot_or_all() {
    let rig = rig();
    let _bots = ["ceo", "ops"].map(|name| rig.add_bot(name, CALM));
    let _daemon = rig.open(&["ceo", "ops"]).await;
    let mut replies = Vec::new();
    for (command, options, paused) in [
        ("pause", json!({"bot": "ceo", "for": "20 Minutes"}), [true, false]),
        ("resume", json!({"bot": "ceo"}), [false, false]),
        ("pause", json!({"all": true}), [true, true]),
        ("resume", json!({}), [false, false]),
    ] {
        replies.push(reading(&rig.ask(command, options).await));
        assert_eq!(["ceo", "ops"].map(|bot| rig.status(bot)["state"] == "paused"), paused);
    }
    assert_snapshot!(replies.join("\n"));
}

#[tokio::test]
async fn a_pause_by_name_outlasts_the_pause_of_all_and_the_replies_say_so() {
    let rig = rig();
    let _bots = ["ceo", "parked"].map(|name| rig.add_bot(name, CALM));
    let _daemon = rig.open(&["ceo", "parked"]).await;
    rig.ask("pause", json!({"bot": "parked", "for": "7d"})).await;
    let paused = rig.ask("pause", json!({"all": true})).await.text();
    assert!(paused.contains("A longer pause stands for parked."), "{paused}");
    let resumed = rig.ask("resume", json!({})).await.text();
    assert!(resumed.contains("Resumed ceo. Still paused: parked."), "{resumed}");
    assert_eq!(rig.status("parked")["state"], "paused");
}

#[tokio::test]
async fn a_schedule_follows_a_file_that_is_renamed() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let mut daemon = rig.open(&["ceo"]).await;
    rig.ask("schedule", json!({"bot": "ceo", "every": "15m"})).await;
    let file = |name| rig.path(&format!("probes/{name}.toml"));
    std::fs::rename(file("ceo"), file("chief")).unwrap();
    rig.run(&["reload"]).success();
    assert_eq!(rig.status("chief")["schedule"], "every 15 min");

    daemon.stop();
    std::fs::rename(file("chief"), file("boss")).unwrap();
    let _daemon = rig.start();
    assert_eq!(rig.status("boss")["schedule"], "every 15 min");
}

#[tokio::test]
async fn a_schedule_lasts_across_a_restart_until_it_is_reset() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let mut daemon = rig.open(&["ceo"]).await;
    let every = rig.ask("schedule", json!({"bot": "ceo", "every": "15m"})).await;
    let cron = rig.ask("schedule", json!({"bot": "ceo", "cron": "0 9,21 * * *"})).await;
    daemon.kill();

    let _daemon = rig.open(&[]).await;
    let kept = rig.ask("status", json!({"bot": "ceo"})).await.text();
    assert!(
        kept.contains("2 probes a day, ~4000 tokens (an estimate) · override, set by a command"),
        "{kept}"
    );
    let question = rig.ask("schedule", json!({"bot": "ceo", "reset": true})).await;
    let reset = rig.click(rig.discord.owner, &question, "Change it").await;
    assert_eq!(rig.status("ceo")["schedule"], "every 1h");
    assert_snapshot!([every, cron, reset].each_ref().map(reading).join("\n\n"));
}

#[tokio::test]
async fn add_tells_whether_the_bot_can_hear_us_and_remove_undoes_it() {
    let rig = rig();
    rig.configure("defaults = { every = '1h', timeout = '3s' }");
    let _daemon = rig.open(&[]).await;
    let (willing, stock) = (rig.discord.add_bot("Ops Agent #2"), rig.discord.add_bot("claw"));
    stock.set(Behaviour::IgnoresBots);

    let heard = rig.ask("add", json!({"bot": willing.id})).await;
    assert_snapshot!(reading(&heard));
    assert_eq!(rig.status("ops-agent-2")["origin"], "added");

    let channel = rig.discord.general;
    let options = json!({"bot": stock.id, "name": "qa", "preset": "openclaw", "channel": channel});
    let unheard = rig.ask("add", options).await.text();
    let admits = format!(r#""{channel}": {{"users": ["{}"]"#, rig.discord.canary);
    assert!(unheard.contains("does not seem to hear") && unheard.contains(&admits), "{unheard}");
    assert!(rig.ask("restart", json!({"bot": "qa"})).await.text().contains("not been told how"));

    assert!(rig.ask("remove", json!({"bot": "qa"})).await.text().contains("no longer watched"));
    assert_eq!(rig.list(&["status"]).len(), 1);
}

#[tokio::test]
async fn overrides_that_the_files_have_set_aside_can_still_be_undone() {
    let rig = rig();
    rig.add_bot("ceo", CALM);
    rig.configure("defaults = { every = '1h', timeout = '1m' }");
    let _daemon = rig.open(&["ceo"]).await;
    let ops = rig.discord.add_bot("ops");
    rig.ask("add", json!({"bot": ops.id})).await;
    rig.ask("schedule", json!({"bot": "ceo", "every": "2h"})).await;

    rig.watch("operator", ops.id, "");
    std::fs::remove_file(rig.path("probes/ceo.toml")).unwrap();
    let set_aside = || rig.run(&["reload"]).stderr.matches("set aside").count();
    assert_eq!(set_aside(), 2);

    rig.ask("remove", json!({"bot": "ops"})).await;
    rig.ask("schedule", json!({"bot": "ceo", "reset": true})).await;
    assert_eq!(set_aside(), 0);
    assert!(rig.ask("remove", json!({"bot": "ops"})).await.text().contains("No bot or group is"));
}

#[tokio::test]
async fn bad_values_get_a_private_reply_and_change_nothing() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    let (other, person) = (rig.discord.add_bot("ops").id, rig.discord.add_person("*ana*"));
    let before = rig.list(&["status"]);
    let mut replies = Vec::new();
    for (command, options) in [
        ("status", json!({"bot": "ceoo"})),
        ("status", json!({"page": 0})),
        ("why", json!({})),
        ("probe", json!({"bot": "@everyone [x](https://out.example)"})),
        ("restart", json!({"bot": ""})),
        ("incidents", json!({"bot": "nobody"})),
        ("history", json!({"bot": "ceo", "range": "91d"})),
        ("history", json!({"bot": "ceo", "range": "59m"})),
        ("history", json!({"bot": "ceo", "range": "lately"})),
        ("pause", json!({})),
        ("pause", json!({"bot": "ceo", "all": true})),
        ("pause", json!({"bot": "ceo", "for": "90"})),
        ("pause", json!({"bot": "ceo", "for": "5M"})),
        ("resume", json!({"bot": "nobody"})),
        ("schedule", json!({"bot": "ceo", "every": "5m", "cron": "0 9 * * *"})),
        ("schedule", json!({"bot": "ceo", "every": "100ms"})),
        ("schedule", json!({"bot": "ceo", "cron": "0 9 30 2 *"})),
        ("schedule", json!({"bot": "ceo", "every": "5m", "reset": true})),
        ("schedule", json!({"bot": "ceo", "reset": true})),
        ("add", json!({"bot": person})),
        ("add", json!({"bot": rig.discord.canary})),
        ("add", json!({"bot": ceo.id})),
        ("add", json!({"bot": other, "name": "CEO"})),
        ("add", json!({"bot": other, "name": "../up"})),
        ("add", json!({"bot": other, "preset": "other"})),
        ("remove", json!({"bot": "ceo"})),
        ("dance", json!({})),
    ] {
        let reply = reading(&rig.ask(command, options).await);
        assert!(reply.starts_with('⛔'), "{command}: {reply}");
        replies.push(format!("{command}: {reply}"));
    }
    let settled =
        |bot: &serde_json::Value| ["name", "state", "schedule"].map(|key| bot[key].clone());
    assert!(rig.list(&["status"]).iter().map(settled).eq(before.iter().map(settled)));
    assert_eq!((ceo.restarts(), rig.outcomes("ceo").len()), (0, 1));
    assert_snapshot!(replies.join("\n"));
}
