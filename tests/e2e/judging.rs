//! What the running canary makes of each kind of bot.

use std::time::Duration;

use fake_discord::{Behaviour, Shape, permission};

use crate::support::{Rig, wait_until};

const LOGIN_ERROR: &str = "Provider authentication failed";

#[test]
fn every_shape_of_answer_counts() {
    let rig = Rig::new();
    let names = Shape::ALL.map(|shape| format!("{shape:?}").to_lowercase());
    for (name, shape) in names.iter().zip(Shape::ALL) {
        let bot = rig.add_bot(name, "every = '1h'\ntimeout = '1m'\nslow = '50s'");
        bot.set_shape(shape).set_delay(Duration::from_millis(200));
    }
    let _daemon = rig.start();

    for name in &names {
        let latency = rig.wait_for_state(name, "healthy")["latency_ms"].as_u64().unwrap();
        assert!(latency >= 199, "{name} was timed to its placeholder: {latency} ms");
        assert_eq!(rig.outcomes(name), ["answered"], "{name}");
    }
}

#[test]
fn each_of_the_seven_outcomes_is_told_from_the_others() {
    let rig = Rig::new();
    rig.add_bot("answered", "timeout = '1m'");
    rig.add_bot("late", "").set_delay(Duration::from_secs(2));
    rig.add_bot("error", "").set(Behaviour::Says(LOGIN_ERROR.into()));
    rig.add_bot("wrong", "").set(Behaviour::Echo);
    rig.add_bot("silent", "").set(Behaviour::Silent);
    rig.add_bot("deaf", "").set(Behaviour::Deaf);
    let shut_out = rig.add_bot("void", "");
    rig.discord.overwrite(rig.discord.probes, shut_out.id.0, 0, permission::VIEW);
    let _daemon = rig.start_with(&mut rig.command(&["run", "--observe"]));

    rig.wait_for_outcome("late", "late");
    for name in ["answered", "error", "wrong", "silent", "deaf", "void"] {
        rig.wait_for_outcome(name, name);
        // A busy machine may void any probe.
        let outcomes = rig.outcomes(name);
        assert!(outcomes.iter().all(|one| one == name || one == "void"), "{name}: {outcomes:?}");
    }
    assert_eq!(rig.wait_for_outcome("error", "error")["class"], "auth");
}

#[test]
fn a_bot_that_ignores_bots_is_never_restarted() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "");
    ceo.set(Behaviour::IgnoresBots);
    let _daemon = rig.start();

    assert_eq!(rig.wait_for_incident("ceo", "held")["guard"], "unproven");
    rig.wait_for_page("ceo");
    let seen = rig.outcomes("ceo").len();
    wait_until("two more probes", || rig.outcomes("ceo").len() >= seen + 2);
    rig.wait_for_state("ceo", "unproven");
    assert_eq!(ceo.restarts(), 0);
}

#[test]
fn an_echo_or_an_error_text_never_shows_green() {
    let rig = Rig::new();
    let (parrot, locked_out) = (rig.add_bot("parrot", ""), rig.add_bot("locked-out", ""));
    let _daemon = rig.start();
    rig.wait_for_state("parrot", "healthy");
    rig.wait_for_state("locked-out", "healthy");

    parrot.set(Behaviour::Echo);
    locked_out.set(Behaviour::Says(LOGIN_ERROR.into()));
    for (name, cause) in [("parrot", "wrong"), ("locked-out", "auth")] {
        let incident = rig.wait_for_incident(name, "held");
        assert_eq!([&incident["cause"], &incident["guard"]], [cause, "cause"]);
        rig.wait_for_state(name, "erroring");
    }
    assert_eq!(parrot.restarts() + locked_out.restarts(), 0);
}

#[test]
fn two_misses_and_then_an_answer_restart_nothing() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "timeout = '2s'");
    ceo.queue([Behaviour::Healthy, Behaviour::Silent, Behaviour::Deaf]);
    let _daemon = rig.start();

    wait_until("two probes after the misses", || rig.outcomes("ceo").len() >= 5);
    rig.wait_for_state("ceo", "healthy");
    assert!(rig.outcomes("ceo")[1..3].iter().all(|outcome| outcome != "answered"));
    assert_eq!((ceo.restarts(), rig.list(&["incidents"]).len()), (0, 0));
}

#[test]
fn an_error_is_read_in_the_bots_own_thread_and_from_its_webhook() {
    let rig = Rig::new();
    for (name, shape) in [("thread", Shape::OwnThread), ("webhook", Shape::Webhook)] {
        rig.add_bot(name, "").set_shape(shape).set(Behaviour::Says(LOGIN_ERROR.into()));
    }
    let _daemon = rig.start();
    for name in ["thread", "webhook"] {
        assert_eq!(rig.wait_for_outcome(name, "error")["class"], "auth");
    }
}

#[test]
fn a_bot_that_may_not_reply_is_spared_and_a_zombie_that_never_replied_is_rescued() {
    let rig = Rig::new();
    let (replier, zombie) = (rig.add_bot("replier", ""), rig.add_bot("zombie", ""));
    replier.set_shape(Shape::Reply);
    let mut daemon = rig.start();
    rig.wait_for_state("replier", "healthy");
    rig.wait_for_state("zombie", "healthy");
    daemon.stop();

    for bot in [&replier, &zombie] {
        let denied = permission::READ_HISTORY | permission::SEND_IN_THREADS;
        rig.discord.overwrite(rig.discord.probes, bot.id.0, 0, denied);
    }
    zombie.set(Behaviour::Deaf);
    let _daemon = rig.start();
    rig.wait_for_incident("zombie", "rescued");
    assert_eq!(replier.restarts(), 0);
    rig.wait_for_page("the bot lacks Read Message History in #probes");
    assert_eq!(replier.restarts(), 0);
}
