//! The main job: a zombie is restarted and verified, and nothing else is.

use fake_discord::Behaviour;

use crate::support::{Rig, wait_until};

#[test]
fn a_zombie_is_restarted_by_webhook_and_verified_and_the_log_tells_it() {
    let rig = Rig::new();
    let (ceo, ops) = (rig.add_bot("ceo", "restart.grace = '1m'"), rig.add_bot("ops", ""));
    let daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    ceo.set(Behaviour::Silent);
    let incident = rig.wait_for_incident("ceo", "rescued");
    assert_eq!(incident["cause"], "silent");
    assert_eq!(incident["restarts"][0]["result"], "helped");
    assert_eq!((ceo.restarts(), ops.restarts()), (1, 0));

    let log = daemon.log();
    let mut rest = log.as_str();
    for step in ["probing", "answered in", "missed (silent)", "restarting: ", "the restart helped"]
    {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("the log lacks {step:?} here")).1;
    }
    assert!(!log.contains('\x1b'), "colour is for terminals");
}

#[test]
fn a_zombie_is_restarted_by_command_and_verified() {
    let rig = Rig::new();
    let (ceo, mark) = (rig.discord.add_bot("ceo"), rig.path("restarted"));
    let restart = format!("command = ['sh', '-c', 'echo >> \"$0\"', {mark:?}], grace = '1m'");
    rig.watch("ceo", ceo.id, &format!("restart = {{ {restart} }}"));
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "verifying");
    ceo.set(Behaviour::Healthy);
    assert_eq!(rig.wait_for_incident("ceo", "rescued")["restarts"][0]["result"], "helped");
    assert_eq!(std::fs::read_to_string(mark).unwrap(), "\n", "it ran once");
}

#[test]
fn a_discord_outage_restarts_nothing() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    rig.configure("discord.ready_timeout = '1s'");
    let bots = ["ceo", "ops"].map(|name| rig.add_bot(name, "failures = 2"));
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    rig.wait_for_state("ops", "healthy");

    rig.discord.begin_outage();
    rig.wait_for_notification("blind");
    assert_eq!(rig.status("ceo")["state"], "unknown");

    rig.discord.mend();
    rig.wait_for_notification("sighted");
    rig.wait_for_state("ceo", "healthy");
    rig.wait_for_state("ops", "healthy");
    assert_eq!(bots.map(|bot| bot.restarts()), [0, 0]);
    assert_eq!(rig.list(&["incidents"]).len(), 0);
}

#[test]
fn with_observe_a_zombie_gets_a_page_and_no_restart() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "");
    let _daemon = rig.start_with(&mut rig.command(&["run", "--observe"]));
    rig.wait_for_state("ceo", "healthy");

    ceo.set(Behaviour::Deaf);
    assert_eq!(rig.wait_for_incident("ceo", "held")["guard"], "observe");
    rig.wait_for_page("ceo");
    assert_eq!(ceo.restarts(), 0);
}

#[test]
fn twin_canaries_page_and_only_observe_until_one_stops() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "");
    let twin = Rig::on(rig.discord.clone());
    twin.write("probes/ceo.toml", std::fs::read(rig.path("probes/ceo.toml")).unwrap());
    let (first, mut second) = (rig.start(), twin.start());
    for (rig, daemon) in [(&rig, &first), (&twin, &second)] {
        daemon.wait_for_log("kind=twin");
        rig.wait_for_outcome("ceo", "answered");
    }

    ceo.set(Behaviour::Deaf);
    for rig in [&rig, &twin] {
        assert_eq!(rig.wait_for_incident("ceo", "held")["guard"], "observe");
    }
    assert_eq!(ceo.restarts(), 0);

    second.stop();
    wait_until("the canary that is left to act", || ceo.restarts() == 1);
    rig.wait_for_incident("ceo", "rescued");
}
