//! Pings and probes leave nothing in the real OpenClaw.

use std::fs;
use std::time::Instant;

use botcanary::core::PONG;
use serde_json::{Value, json};

use crate::agent::openclaw::{amend, command, install};
use crate::agent::pings::{count, wait_for_a_pong};
use crate::agent::{Agent, NAME, until};

fn admitted(change: impl FnOnce(&mut Value)) -> Agent {
    let openclaw = Agent::new("openclaw", command);
    install(&openclaw);
    amend(&openclaw, change);
    openclaw.rig.run(&["admit", "openclaw"]).success();
    openclaw
}

/// Waits for a probe whose request holds no earlier one as a message, and gives its size.
fn size_of_an_emptied_probe(openclaw: &Agent) -> usize {
    let answered = || openclaw.rig.outcomes(NAME).len();
    let before = answered();
    until("a probe in an empty conversation", || {
        let request = openclaw.model.latest_request();
        answered() > before && !request["messages"].to_string().contains(r#""role":"assistant""#)
    });
    openclaw.model.latest_request().to_string().len()
}

#[test]
fn pings_cost_no_request_and_the_conversation_of_probes_is_emptied_and_no_other() {
    let mut openclaw = admitted(|_| {});
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw.watch_inside("every = '20s'\ntimeout = '60s'\nping_every = '5s'", &[]);
    let (rig, discord) = (&openclaw.rig, &openclaw.rig.discord);
    openclaw.has_its_cost_measured();
    wait_for_a_pong(rig, NAME);
    let size = size_of_an_emptied_probe(&openclaw);

    let probe = discord.messages(discord.probes).remove(0);
    for _ in 0..count() {
        let sent = Instant::now();
        discord.react(discord.canary, &probe, PONG).unwrap();
        discord.unreact(discord.canary, &probe, PONG).unwrap();
        until("it to look up whose message has lost a reaction", || {
            discord.requests("GET /channels/*/messages/*").pop().is_some_and(|it| it.at > sent)
        });
    }
    assert_eq!(size_of_an_emptied_probe(&openclaw), size);
    println!("{} pings, and a probe's request still has {size} bytes", count());

    rig.run(&["pause", NAME]).success();
    until("one request for each probe, and one for its owner", || {
        openclaw.model.requests() == rig.outcomes(NAME).len() + 1
    });
    assert!(rig.outcomes(NAME).iter().all(|it| it == "answered"));
    openclaw.answers_its_owner();
    let request = openclaw.model.latest_chat()["messages"].to_string();
    assert!(request.contains("Hello."), "it has forgotten its owner: {request}");
    assert!(!rig.path(".openclaw/workspace/memory").exists());
}

#[test]
fn no_probe_is_saved_by_the_hook_that_remembers_each_conversation() {
    let entries = json!({"session-memory": {"enabled": true}});
    let mut openclaw = admitted(|it| it["hooks"] = json!({"internal": {"entries": entries}}));
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw.watch_inside("every = '10s'\ntimeout = '60s'", &[]);
    openclaw.rig.wait_for_outcome(NAME, "answered");
    size_of_an_emptied_probe(&openclaw);
    size_of_an_emptied_probe(&openclaw);
    let memories = || {
        let folder = fs::read_dir(openclaw.rig.path(".openclaw/workspace/memory"));
        folder.map_or(0, Iterator::count)
    };
    assert_eq!(memories(), 0);

    let general = openclaw.rig.discord.general.to_string();
    openclaw.rig.run(&["new-conversation", NAME, "--channel", &general, "--yes"]).success();
    until("its owner's conversation to be saved", || memories() == 1);
}

#[test]
#[ignore = "it waits at the default intervals"]
fn time_to_be_back_from_a_half_dead_socket() {
    admitted(|_| {}).is_back_from_a_half_dead_socket();
}
