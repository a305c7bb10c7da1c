//! Real OpenClaw, with a mock model.

mod jobs;
mod pings;
mod telegram;

use botcanary::core::{Time, UserId};
use serde_json::{Value, json};

use crate::agent::model::{ESSAY, FINISHED, POISON, TASK, TOKENS};
use crate::agent::openclaw::{amend, command, install};
use crate::agent::{Agent, LONG, Mood, NAME, in_a_container, until};
use crate::support::{Output, Process, installed, wait_within};

fn follow_the_recipe(openclaw: &Agent) {
    let block = |language| -> serde_json::Map<_, _> {
        serde_json::from_str(&openclaw.recipe(language)).unwrap()
    };
    amend(openclaw, |config| {
        config["channels"]["discord"].as_object_mut().unwrap().extend(block("json"));
        config.as_object_mut().unwrap().extend(block("json5"));
    });
}

/// A gateway with a second account, `ops`, and a canary that has seen both answer. `retry` is the
/// default, since the times to recovery depend on it.
fn shared_gateway() -> (Agent, UserId) {
    let mut openclaw = Agent::new("openclaw", command);
    let ops = openclaw.rig.discord.add_account("ops");
    install(&openclaw);
    follow_the_recipe(&openclaw);
    amend(&openclaw, |config| {
        let token = openclaw.rig.discord.token_of(ops);
        config["channels"]["discord"]["accounts"]["ops"] = json!({"token": token});
        config["agents"]["list"] = json!([{"id": NAME, "default": true}, {"id": "ops"}]);
        let bind = |id| json!({"agentId": id, "match": {"channel": "discord", "accountId": id}});
        config["bindings"] = json!([bind(NAME), bind("ops")]);
    });
    openclaw.start();
    until("ops to log in", || openclaw.rig.discord.identifies(ops) > 0);
    openclaw.answers_its_owner();
    let toml = "every = '20s'\ntimeout = '20s'\nretry = '30s'\nslow = '19s'\nrestart = { quiet = '25s', grace = '2m' }";
    openclaw.watch_inside(toml, &[("ops", ops)]);
    for bot in [NAME, "ops"] {
        openclaw.rig.wait_for_outcome(bot, "answered");
    }
    (openclaw, ops)
}

/// Waits for the verdict on the latest try of `cure` in an incident, and prints how long that took.
fn verdict(openclaw: &Agent, cure: &str) -> Value {
    let tried = wait_within(LONG, &format!("a verdict on {cure}"), || {
        let incident = openclaw.rig.list(&["incidents"]).pop().unwrap_or_default();
        let mut cures = incident["cures"].as_array().into_iter().flatten();
        let judged = cures.find(|it| it["cure"] == cure && !it["ended_at"].is_null());
        judged.cloned().ok_or_else(|| incident.to_string())
    });
    let time = |field: &str| serde_json::from_value::<Time>(tried[field].clone()).unwrap();
    println!("{cure}: {} after {:?}", tried["result"], time("ended_at").since(time("started_at")));
    tried["result"].clone()
}

fn wait_for_notice(openclaw: &Agent, text: &str) {
    let discord = &openclaw.rig.discord;
    until(text, || discord.messages(discord.alerts).iter().any(|it| it.text().contains(text)));
}

#[test]
fn openclaw_set_up_by_admit_is_restarted_when_it_hangs_and_not_when_its_provider_fails() {
    let mut openclaw = Agent::new("openclaw", command);
    install(&openclaw);
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw.reads_unproven_and_is_left_alone();

    openclaw.rig.run(&["admit", "openclaw", NAME]).success();
    // It takes the change up by itself, which the first probe may be too early for.
    openclaw.watch("90s");
    openclaw.answers_a_probe();
    openclaw.answers_its_owner();
    let tools = &openclaw.model.latest_request()["tools"];
    assert!(tools.as_array().is_none_or(Vec::is_empty), "a probe is offered tools: {tools}");

    openclaw.is_restarted_and_verified_when_its_model_hangs();

    openclaw.gets_its_class_and_is_left_alone(Mood::ContextFull, "context");
    openclaw.answers_a_probe();

    // It retries a 429 for so long that only the preset's own timeout will do.
    assert_eq!(openclaw.watch("3m")["outcome"], "answered");
    openclaw.gets_its_class_and_is_left_alone(Mood::RateLimited, "quota");

    openclaw.answers_a_probe();

    // Last, because after a 401 it leaves its provider alone for minutes.
    assert_eq!(openclaw.watch("60s")["outcome"], "answered");
    openclaw.gets_its_class_and_is_left_alone(Mood::Unauthorized, "auth");
}

/// Runs `admit` where it finds the real `openclaw`.
fn admit_with_its_reader(openclaw: &Agent, words: &[&str]) -> Output {
    let mut command = openclaw.rig.command(&[&["admit", "openclaw"], words].concat());
    Process::spawn(command.env("PATH", installed("openclaw/bin"))).wait_within(LONG)
}

#[test]
fn openclaw_with_includes_and_a_stored_token_is_opened_for_one_account_by_its_own_reader() {
    let mut openclaw = Agent::new("openclaw", command);
    let rig = &openclaw.rig;
    let ops = rig.discord.add_account("ops");
    install(&openclaw);
    let mut store = rig.program(installed("openclaw/bin/node"));
    store.arg(installed("openclaw/bin/openclaw")).env("OPENCLAW_NO_AUTO_UPDATE", "1");
    store.args(["secrets", "store", "set", "DOOR", "--kind", "secret", "--value-file"]);
    Process::spawn(store.arg(rig.write("door", "a-stored-token"))).wait_within(LONG).success();

    let (owner, token) = (rig.discord.owner, rig.discord.token_of(openclaw.id));
    rig.write(".openclaw/.env", format!("OWNER={owner}\nAGENT_TOKEN={token}\n"));
    let reference = "{token: {source: 'store', provider: 'default', id: 'DOOR'}, mode: 'token'}";
    rig.write(".openclaw/parts/auth.json5", reference);
    rig.write(
        ".openclaw/parts/server.json5",
        "{users: ['*'], users: ['${OWNER}']} // the last counts",
    );
    amend(&openclaw, |config| {
        config["gateway"]["auth"] = json!({"$include": "parts/auth.json5"});
        let discord = &mut config["channels"]["discord"];
        discord["guilds"][rig.discord.guild.to_string()] =
            json!({"$include": "parts/server.json5"});
        discord["token"] = json!("${AGENT_TOKEN}");
        discord["accounts"] = json!({"ops": {"token": rig.discord.token_of(ops)}});
    });
    let said = admit_with_its_reader(&openclaw, &[NAME]).success();
    assert!(said.contains("Checked by OpenClaw's own reader"), "{said}");

    openclaw.start();
    until("ops to log in", || openclaw.rig.discord.identifies(ops) > 0);
    openclaw.answers_its_owner();
    openclaw.watch_inside("timeout = '40s'", &[("ops", ops)]);
    openclaw.rig.wait_for_outcome(NAME, "answered");
    openclaw.rig.wait_to_see(NAME, &json!({"doing": "idle"}));
    until("ops to ignore its probe", || !openclaw.rig.outcomes("ops").is_empty());
    assert_eq!(openclaw.rig.outcomes("ops")[0], "deaf");
    openclaw.hears(&openclaw.ask(ops, openclaw.rig.discord.general, "Hi"), "Hello.");

    let said = admit_with_its_reader(&openclaw, &[NAME, "--undo"]).success();
    assert!(said.contains("Checked by OpenClaw's own reader"), "{said}");
}

#[test]
fn openclaw_gets_one_account_back_while_the_other_works_on() {
    let (mut openclaw, ops) = shared_gateway();
    let (rig, discord) = (&openclaw.rig, &openclaw.rig.discord);
    let context = json!({"tokens": TOKENS, "window": 128_000});
    rig.wait_to_see(NAME, &json!({"doing": "idle", "context": context}));
    let task = openclaw.ask(ops, discord.general, TASK);
    rig.wait_to_see("ops", &json!({"doing": "working", "tool": "exec"}));

    discord.deafen(openclaw.id);
    assert_eq!(verdict(&openclaw, "reconnect"), "helped");
    assert_eq!(discord.identifies(ops), 1);

    // This time a new link is as deaf as the old, and only a restart will do.
    until("a drain", || {
        discord.deafen(openclaw.id);
        rig.list(&["incidents"]).pop().unwrap()["cures"][1]["cure"] == "drain"
    });
    assert_eq!(verdict(&openclaw, "reconnect"), "did_not_help");
    openclaw.let_tasks_end(true);
    openclaw.hears(&task, FINISHED);
    assert_eq!(verdict(&openclaw, "drain"), "helped");
    assert!(!openclaw.is_asked_to_restart() && !rig.stored().contains("seq 100"));

    let (began, mut restart) = (std::time::Instant::now(), rig.spawn(&["restart", NAME]));
    openclaw.restart_when_asked();
    restart.wait_within(LONG).success();
    println!("restart: helped after {:?}", began.elapsed());
}

#[test]
fn openclaw_in_a_container_is_seen_and_reconnected() {
    let mut openclaw = Agent::new("openclaw", |it| in_a_container(it, &command(it)));
    install(&openclaw);
    follow_the_recipe(&openclaw);
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw
        .watch_inside("every = '10s'\ntimeout = '20s'\nretry = '5s'\nrestart.grace = '1m'", &[]);
    openclaw.rig.wait_for_outcome(NAME, "answered");
    openclaw.rig.wait_to_see(NAME, &json!({"context": {"tokens": TOKENS, "window": 128_000}}));
    openclaw.rig.discord.deafen(openclaw.id);
    assert_eq!(verdict(&openclaw, "reconnect"), "helped");
    assert!(!openclaw.is_asked_to_restart());
}

#[test]
fn openclaw_has_a_stuck_conversation_freed_with_no_restart() {
    let (mut openclaw, ops) = shared_gateway();
    let (rig, discord) = (&openclaw.rig, &openclaw.rig.discord);
    let [work, more] = ["work", "more"].map(|name| discord.add_channel(name));

    // A stream beside it is as old, and is left alone.
    openclaw.model.set(Mood::Talkative);
    let essay = openclaw.ask(ops, more, ESSAY);
    rig.wait_to_see("ops", &json!({"doing": "working", "tool": null}));
    openclaw.ask(openclaw.id, work, POISON);
    wait_for_notice(&openclaw, "aborted a hung turn of agent");
    openclaw.model.set(Mood::Healthy);
    until("the essay to end", || {
        let alerts = discord.messages(discord.alerts);
        assert!(!alerts.iter().any(|it| it.text().contains("hung turn of ops")), "it was aborted");
        discord.messages(more).iter().any(|it| it.id > essay.id && it.text().contains(FINISHED))
    });
    openclaw.hears(&openclaw.ask(openclaw.id, work, "Hi"), "Hello.");

    openclaw.model.set(Mood::HungOnce);
    assert_eq!(verdict(&openclaw, "abort"), "helped");

    rig.run(&["pause", NAME]).success();
    openclaw.model.set(Mood::ContextFull);
    openclaw.hears(&openclaw.ask(openclaw.id, discord.general, "Hi"), "/new");
    openclaw.model.set(Mood::Healthy);
    rig.run(&["resume", NAME]).success();
    wait_for_notice(&openclaw, "compacted a conversation of agent");

    rig.run(&["new-conversation", NAME, "--channel", &work.to_string(), "--yes"]).success();
    assert!(!openclaw.is_asked_to_restart() && discord.identifies(openclaw.id) == 1);
    openclaw.kill();
    openclaw.rig.wait_to_see(NAME, &json!({"doing": "dead"}));
}
