//! One canary on both platforms: trouble on one leaves the other's bots watched.

use super::CALM;
use crate::support::{Process, Rig};

/// A bot on each platform, and a webhook for the pages.
fn fleet() -> (Rig, fake_discord::Bot, fake_telegram::Bot) {
    let rig = Rig::on_both();
    rig.notify_by_webhook();
    rig.configure("discord.ready_timeout = '1s'\ntelegram.ready_timeout = '1s'");
    let quick = "failures = 2\nrestart.grace = '1m'";
    let (ceo, ops) = (rig.add_bot("ceo", quick), rig.add_telegram_bot("ops", quick));
    (rig, ceo, ops)
}

#[test]
fn a_zombie_on_discord_is_rescued_while_telegram_is_down() {
    let (rig, ceo, ops) = fleet();
    let (_daemon, get) = rig.start_with_metrics();
    rig.wait_for_state("ceo", "healthy");
    rig.wait_for_state("ops", "healthy");

    rig.telegram().set_outage(true);
    assert_eq!(rig.wait_for_notification("blind")["title"], "The canary is blind on Telegram");
    ceo.set(fake_discord::Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");
    let (status, why) = get("/health");
    assert!(status == 503 && why.starts_with("no link to Telegram"), "{why}");
    let metrics = get("/metrics").1;
    for line in ["link_up{link=\"Discord\"} 1", "link_up{link=\"Telegram\"} 0"] {
        assert!(metrics.contains(line), "{metrics}");
    }

    rig.telegram().set_outage(false);
    rig.wait_for_state("ops", "healthy");
    assert_eq!(ops.restarts(), 0);
}

#[test]
fn a_zombie_on_telegram_is_rescued_while_discord_is_down() {
    let (rig, ceo, ops) = fleet();
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    rig.wait_for_state("ops", "healthy");

    rig.discord.begin_outage();
    assert_eq!(rig.wait_for_notification("blind")["title"], "The canary is blind on Discord");
    ops.set(fake_telegram::Behaviour::Deaf);
    rig.wait_for_incident("ops", "rescued");
    assert_eq!(ceo.restarts(), 0);
}

#[test]
fn a_token_that_one_platform_refuses_is_paged_for_and_only_two_end_the_daemon() {
    let wrong = [("DISCORD_TOKEN", "a.b.c"), ("TELEGRAM_TOKEN", "1234567:wrong")];
    for ((variable, token), other) in wrong.into_iter().zip(["ops", "ceo"]) {
        let (rig, ..) = fleet();
        let mut daemon = Process::spawn(rig.command(&["run"]).env(variable, token));
        let page = rig.wait_for_notification("blind").to_string();
        assert!(page.contains(variable) && !page.contains("network"), "{page}");
        rig.wait_for_state(other, "healthy");
        assert!(daemon.is_running());
    }
    let (rig, ..) = fleet();
    assert_eq!(Process::spawn(rig.command(&["run"]).envs(wrong)).wait().code, Some(1));
}

#[test]
fn a_lone_probe_needs_only_its_own_platforms_token() {
    let rig = Rig::on_both();
    let _bots = (rig.add_bot("ceo", CALM), rig.add_telegram_bot("ops", CALM));
    for (bot, unset) in [("ceo", "TELEGRAM_TOKEN"), ("ops", "DISCORD_TOKEN")] {
        Process::spawn(rig.command(&["probe", bot]).env_remove(unset)).wait().success();
    }
}

#[test]
fn a_reload_takes_a_new_bot_on_telegram_but_not_the_canary_itself_nor_the_loss_of_a_platform() {
    let rig = Rig::on_both();
    let _daemon = rig.start();
    rig.add_telegram_bot("ops", CALM);
    rig.run(&["reload"]).success();
    rig.wait_for_state("ops", "healthy");

    rig.watch_telegram("ops", "canary_bot", "");
    assert!(rig.run(&["reload"]).stderr.contains("own id"));
    std::fs::remove_file(rig.path("probes/ops.toml")).unwrap();
    let alone = format!("state = '../state'\ndiscord.channel = {}", rig.discord.probes);
    rig.write("config/botcanary.toml", alone);
    assert!(rig.run(&["reload"]).stderr.contains("added or removed"));
}
