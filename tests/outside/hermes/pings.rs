//! Pings and probes leave nothing in the real Hermes.

use super::follow_the_recipe;
use crate::agent::hermes::{command, configure};
use crate::agent::pings::{count, ping_and_delete, ping_guard, wait_for_a_pong};
use crate::agent::{Agent, Mood, NAME, until};
use crate::intruders::refusals;

/// How many of its stored messages, and of those in its index, hold `text`.
fn stored(hermes: &Agent, text: &str) -> [u32; 2] {
    let database = rusqlite::Connection::open(hermes.rig.path(".hermes/state.db")).unwrap();
    ["messages", "messages_fts"].map(|table| {
        let query = format!("SELECT count(*) FROM {table} WHERE instr(coalesce(content, ''), ?)");
        database.query_row(&query, [text], |row| row.get(0)).unwrap()
    })
}

#[test]
fn pings_cost_no_request_and_probes_one_each_that_neither_grows_nor_is_kept() {
    let mut hermes = Agent::new("hermes", command);
    hermes.rig.amend("probes/agent.toml", "restart.after_restart = 'You are back.'");
    follow_the_recipe(&mut hermes);
    hermes.answers_its_owner();
    until("its owner's conversation to get a title", || hermes.model.requests() == 2);
    hermes.watch_inside("timeout = '60s'\nping_every = '4s'", &[]);
    let (discord, bot) = (&hermes.rig.discord, hermes.id);
    wait_for_a_pong(&hermes.rig, NAME);
    assert_eq!(hermes.model.requests(), 3, "a probe or a ping has brought a request of its own");

    // Hermes would review its memory at the tenth.
    let sizes = Vec::from_iter((0..11).map(|_| hermes.size_of_a_probe()));
    assert!(sizes.iter().all(|it| *it == sizes[0]), "{sizes:?}");
    let code = discord.messages(discord.probes).into_iter().rfind(|it| it.author == bot).unwrap();
    assert_eq!([stored(&hermes, &code.content), stored(&hermes, "health check")], [[0; 2]; 2]);
    assert!(stored(&hermes, "")[0] < 10, "blank rows pile up");

    let requests = hermes.model.requests();
    ping_and_delete(discord, bot);
    (0..count()).for_each(|_| ping_guard(discord, bot));
    assert_eq!((hermes.model.requests(), refusals(discord)), (requests, 0));
    assert_eq!(hermes.size_of_a_probe(), sizes[0]);
    println!("{} pings, and a probe's request still has {} bytes", count(), sizes[0]);
    let errors = std::fs::read_to_string(hermes.rig.path(".hermes/logs/errors.log")).unwrap();
    assert!(!errors.contains("botcanary"), "{errors}");

    // Work stays, whoever has asked for it.
    let told = discord.say(discord.canary, discord.probes, &format!("<@{bot}> You are back."));
    hermes.hears(&told.unwrap(), "Hello.");
    hermes.answers_a_probe();
    assert_eq!([stored(&hermes, "You are back."), stored(&hermes, "Hello.")], [[1; 2], [2; 2]]);

    hermes.model.set(Mood::Hung);
    hermes.ask(bot, discord.general, "Hi");
    until("the model to hang", || hermes.model.hangs() > 0);
    wait_for_a_pong(&hermes.rig, NAME);
}

#[test]
fn a_conversation_that_probes_share_with_people_is_kept_whole() {
    let mut hermes = Agent::new("hermes", command);
    let home = format!("DISCORD_HOME_CHANNEL={}\n", hermes.rig.discord.general);
    configure(&hermes, &home, "group_sessions_per_user: false\n");
    hermes.rig.run(&["admit", "hermes", NAME]).success();
    hermes.start();
    assert_eq!(hermes.watch("60s")["outcome"], "answered");
    let probe = hermes.rig.discord.messages(hermes.rig.discord.probes).remove(0).content;
    let quote = format!("Who wrote this? {}", probe.split_once(' ').unwrap().1);
    hermes.hears(&hermes.ask(hermes.id, hermes.rig.discord.probes, &quote), "");
    hermes.answers_a_probe();
    assert_eq!(stored(&hermes, "Who wrote this?"), [1; 2]);
}

#[test]
#[ignore = "it waits at the default intervals"]
fn time_to_be_back_from_a_half_dead_socket() {
    let mut hermes = Agent::new("hermes", command);
    crate::agent::hermes::install(&hermes);
    hermes.is_back_from_a_half_dead_socket();
}
