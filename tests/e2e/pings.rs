//! Pings, from the real binary to the channel and back.

use fake_discord::{Behaviour, FakeDiscord, Pong, permission};

use crate::support::{CALM, Rig, wait_until};

/// Only a ping can bring a probe within the test. An unanswered one waits for half of `ping_every`.
fn pinged(more: &str) -> String {
    format!("{CALM}\nping_every = '2s'\n{more}")
}

#[test]
fn a_deaf_bot_is_found_by_its_pings_and_restarted_after_one_probe() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", &pinged("preset = 'hermes'\nrestart.patience = '1h'"));
    rig.amend("probes/ceo.toml", "timeout = '3s'\nslow = '2s'");
    let (_daemon, get) = rig.start_with_metrics();
    rig.wait_for_listed(&["status"], "a working ping", |it| it["ping"]["state"] == "works");
    assert!(rig.status("ceo")["last_heard_at"].is_string());
    assert!(rig.run(&["status"]).stdout.contains("HEARD"));
    assert!(rig.run(&["doctor"]).stdout.contains("the ping works for ceo"));
    let metrics = get("/metrics").1;
    assert!(metrics.contains("botcanary_bot_ping_works{bot=\"ceo\"} 1"), "{metrics}");
    assert!(metrics.contains("botcanary_bot_last_heard_timestamp_seconds{bot=\"ceo\"}"));

    ceo.set(Behaviour::Deaf);
    let incident = rig.wait_for_incident("ceo", "rescued");
    assert_eq!(incident["diagnosis"]["headline"], "it no longer hears Discord");
    assert_eq!((&incident["misses"], ceo.restarts()), (&1.into(), 1));
    let purposes = rig.list(&["history", "ceo"]).into_iter().map(|it| it["purpose"].clone());
    assert!(Vec::from_iter(purposes).contains(&"unheard".into()));
}

#[test]
fn pings_and_their_replies_are_erased_and_ping_no_person() {
    let rig = Rig::new();
    let FakeDiscord { probes, canary, owner, .. } = rig.discord;
    rig.discord.overwrite(probes, canary.0, permission::MANAGE_MESSAGES, 0);
    rig.add_bot("ceo", &pinged("ping = '!alive'")).set_pong(Pong::Reply);
    let _daemon = rig.start();
    wait_until("three pings and their replies to be erased", || erasures(&rig, 204) >= 6);
    wait_until("a channel without pings", || {
        rig.discord.messages(probes).iter().all(|it| !it.content.contains("alive"))
    });
    assert_eq!(rig.discord.pings(probes, owner), []);
    assert!(rig.outcomes("ceo").iter().all(|it| it == "answered"));
    assert!(!rig.stored().contains("!alive"));
}

#[test]
fn a_reply_that_the_canary_may_not_erase_is_not_asked_for_again_and_the_log_names_the_cure() {
    let rig = Rig::new();
    rig.add_bot("ceo", &pinged("ping = '!alive'")).set_pong(Pong::Reply);
    let daemon = rig.start();
    wait_until("five pings to be erased", || erasures(&rig, 204) >= 5);
    assert!(erasures(&rig, 403) <= 2, "the first two replies are erased together");
    assert!(daemon.log().contains("give the canary Manage Messages"));
}

fn erasures(rig: &Rig, status: u16) -> usize {
    let all = rig.discord.requests("DELETE /channels/*/messages/*");
    all.iter().filter(|it| it.status == status).count()
}
