//! `init` on Telegram, in a real terminal.

use std::fs;

use regex::Regex;

use super::Tmux;
use crate::support::{BINARY, Rig};

const INIT: &str = "agents:init";

/// A shell that has no token, and no config to find.
fn newcomer(rig: &Rig) -> Tmux<'_> {
    fs::remove_dir_all(rig.path("config")).unwrap();
    let mut canary = rig.command(&[]);
    Tmux::start(rig, canary.env_remove("DISCORD_TOKEN").env_remove("TELEGRAM_TOKEN"))
}

/// Returns the screen as it was when the question came.
#[track_caller]
fn answer(tmux: &Tmux, question: &str, keys: &str) -> String {
    let screen = tmux.wait_for(INIT, question);
    tmux.run(&["send-keys", "-t", INIT, "--", keys, "Enter"]);
    screen
}

#[test]
fn init_asks_where_the_bots_are_and_then_tells_botfathers_steps() {
    let rig = Rig::on_telegram();
    let tmux = newcomer(&rig);
    tmux.open("init", &format!("{BINARY} init; read _"));
    answer(&tmux, "Where are your bots", "telegram");
    let screen = tmux.wait_for(INIT, "Paste the token");
    assert!(screen.contains("/newbot") && !screen.contains("discord.com"), "{screen}");
}

#[test]
fn init_finds_the_operator_the_group_and_a_bot_by_its_token_and_takes_another_by_name() {
    let rig = Rig::on_telegram();
    let (telegram, tmux) = (rig.telegram(), newcomer(&rig));
    let [ceo, _] = ["ceo_bot", "ops_bot"].map(|name| telegram.add_bot(name));
    telegram.lose_updates(telegram.canary);
    // It is on Discord too, which leaves no doubt about its service.
    let tokens = [telegram.token_of(ceo.id), rig.discord.token_of(rig.discord.add_account("ceo"))];
    tmux.open("ceo", &format!("T={} D={} exec sleep 3600", tokens[0], tokens[1]));

    let url = telegram.api_url();
    tmux.open("init", &format!("{BINARY} init --telegram-api-url {url}; echo ended $?; read _"));
    answer(&tmux, "Paste the token", &telegram.token());
    let screen = tmux.wait_for(INIT, "If nothing follows");
    let code = &Regex::new(r"\?start=(\w+)").unwrap().captures(&screen).unwrap()[1];
    for group in [telegram.probes, telegram.alerts] {
        telegram.say(telegram.owner, group, "hello").unwrap();
    }
    telegram.whisper(telegram.owner, telegram.canary, &format!("/start {code}")).unwrap();
    answer(&tmux, "Which is for probes", &telegram.probes.to_string());
    let table = answer(&tmux, "Is that right", "@ops_bot:plain");
    assert!(table.contains("llm          tmux=agents:ceo") && !table.contains("ops "), "{table}");
    answer(&tmux, "plain        which?", "");
    // Only root on a machine with systemd could have a service here.
    if rustix::process::geteuid().is_root() && fs::exists("/run/systemd/system").unwrap() {
        answer(&tmux, "Keep the canary running", "no");
    }
    let screen = tmux.wait_for(INIT, "ended 0");
    println!("{}", screen.trim());
    assert!(screen.contains("ceo answered in") && screen.contains("ops answered in"), "{screen}");
    assert!(!screen.contains(&telegram.token()), "{screen}");
}

#[test]
fn a_token_in_the_files_of_an_agent_that_runs_here_is_never_polled_with() {
    let rig = Rig::on_telegram();
    let (telegram, tmux) = (rig.telegram(), Tmux::start(&rig, &rig.program("sh")));
    tmux.open("hermes", "exec sleep 3600");
    let pid = tmux.pid("agents:hermes").as_raw_nonzero();
    rig.write(".hermes/gateway_state.json", format!(r#"{{"pid": {pid}, "active_agents": 0}}"#));
    rig.write(".hermes/.env", format!("TELEGRAM_BOT_TOKEN={}", telegram.token()));

    let (init, doctor) = (rig.run(&["init"]), rig.run(&["doctor"]));
    assert!(init.stderr.contains("the agent in tmux=agents:hermes has the token"), "{init:?}");
    assert!(doctor.stdout.contains("tmux=agents:hermes has the same token"), "{doctor:?}");
    assert_eq!(telegram.polls(telegram.canary), 0);
}
