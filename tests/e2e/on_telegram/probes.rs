//! How a probe gets to a bot, and when its miss counts.

use fake_telegram::{Behaviour, Commands, Shape};

use super::{CALM, delete_all_of, probe, sent, wait_for_void};
use crate::support::{Rig, wait_until};

#[test]
fn a_zombie_is_restarted_and_greeted_and_the_token_is_in_no_log_store_or_child() {
    let rig = Rig::on_telegram();
    let (telegram, seen) = (rig.telegram(), rig.path("environment"));
    let (ceo, ops) = (telegram.add_bot("ceo_bot"), rig.add_telegram_bot("ops", CALM));
    let restart = format!(
        "command = ['sh', '-c', 'env > \"$0\"', {seen:?}], grace = '1m', after_restart = 'Back? {{missed}}'"
    );
    rig.watch_telegram("ceo", "CEO_bot", &format!("restart = {{ {restart} }}"));
    let mut daemon = rig.start_with(rig.command(&["run"]).env("BOTCANARY_LOG_LEVEL", "trace"));
    rig.wait_for_state("ceo", "healthy");

    // A server's error may well repeat the URL.
    let token = telegram.token();
    let refusal = fake_telegram::Refusal::new(400, format!("no route for /bot{token}/getUpdates"));
    telegram.fail_next("getUpdates", 1, refusal);
    daemon.wait_for_log("no route for");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "verifying");
    ceo.set(Behaviour::Healthy);
    assert_eq!(rig.wait_for_incident("ceo", "rescued")["restarts"][0]["result"], "helped");
    wait_until("after_restart", || ceo.heard().iter().any(|it| it.text == "@CEO_bot Back? none"));
    assert_eq!(ops.restarts(), 0);

    let (log, environment) = (daemon.stop().stderr, std::fs::read_to_string(seen).unwrap());
    let secret = token.split_once(':').unwrap().1;
    assert!(environment.contains("PATH=") && log.contains("connected to Telegram"));
    let sent = format!("{:?}", Vec::from_iter(telegram.requests("*").iter().map(|it| &it.params)));
    for text in [log, environment, rig.stored(), sent] {
        assert!(!text.contains(secret), "{text}");
    }
}

#[test]
fn a_probe_is_a_command_until_there_is_a_message_to_reply_to_and_again_once_that_is_gone() {
    let rig = Rig::on_telegram();
    let ceo = rig.add_telegram_bot("ceo", CALM);
    // Each is a canary of its own, so what it replies to comes from the store.
    for shape in Shape::ALL {
        ceo.set_shape(shape);
        assert_eq!(probe(&rig, "ceo"), "answered", "{shape:?}");
    }
    delete_all_of(&rig, &ceo);
    assert_eq!(probe(&rig, "ceo"), "answered");

    let forms = sent(&rig)
        .into_iter()
        .map(|it| (it.text.split(' ').next().unwrap().to_owned(), it.reply_to.is_some()));
    let (command, reply) = (("/canary@ceo_bot".to_owned(), false), ("@ceo_bot".to_owned(), true));
    assert_eq!(
        Vec::from_iter(forms),
        [&command, &reply, &reply, &reply, &command].map(Clone::clone)
    );
    assert!(sent(&rig).iter().all(|it| it.silent));
}

#[test]
fn a_bot_that_knows_no_such_command_is_asked_again_by_a_reply_and_has_not_missed() {
    let rig = Rig::on_telegram();
    let ceo = rig.add_telegram_bot("ceo", CALM);
    ceo.set_commands(Commands::Unknown);
    assert_eq!(probe(&rig, "ceo"), "answered");
    assert_eq!(rig.outcomes("ceo"), ["answered"]);

    delete_all_of(&rig, ceo.set(Behaviour::Silent));
    rig.amend("probes/ceo.toml", "timeout = '3s'\nslow = '2s'");
    assert_eq!([probe(&rig, "ceo"), probe(&rig, "ceo")], ["void", "deaf"]);
}

#[test]
fn a_command_that_goes_unanswered_counts_only_against_a_bot_that_has_answered_one() {
    let rig = Rig::on_telegram();
    let (ceo, ops) = (rig.add_telegram_bot("ceo", CALM), rig.add_telegram_bot("ops", CALM));
    ops.set_shape(Shape::Reply);
    // It happens to write just after a command, which it has dropped.
    ceo.set_commands(Commands::Dropped);
    let mut daemon = rig.start();
    wait_until("the command", || !ceo.heard().is_empty());
    ceo.say(rig.telegram().probes, "Hello").unwrap();
    wait_until("it to be heard", || rig.telegram().updates(rig.telegram().canary).is_empty());
    daemon.stop().success();
    assert_eq!([probe(&rig, "ceo"), probe(&rig, "ops")], ["answered"; 2]);

    for (name, bot) in [("ceo", &ceo), ("ops", ops.set(Behaviour::Deaf))] {
        delete_all_of(&rig, bot);
        rig.amend(&format!("probes/{name}.toml"), "timeout = '1s'\nslow = '900ms'");
    }
    assert_eq!([probe(&rig, "ceo"), probe(&rig, "ops")], ["void", "deaf"]);
    wait_for_void(&rig, "ceo", "write to it once");
}

#[test]
fn a_ping_waits_while_there_is_nothing_to_reply_to() {
    let rig = Rig::on_telegram();
    let file = format!("{CALM}preset = 'llm'\nping = 'alive?'\nping_every = '4s'");
    let ceo = rig.add_telegram_bot("ceo", &file);
    let _daemon = rig.start();
    wait_until("pings to work", || rig.status("ceo")["ping"]["state"] == "works");

    delete_all_of(&rig, ceo.set_commands(Commands::Dropped));
    wait_until("pings to wait", || rig.status("ceo")["ping"]["state"] == "blocked");
    assert_eq!(rig.outcomes("ceo"), ["answered"]);
}

#[test]
fn a_miss_is_void_if_the_bot_has_another_username_now() {
    let rig = Rig::on_telegram();
    let ceo = rig.add_telegram_bot("ceo", CALM);
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    rig.amend("probes/ceo.toml", "timeout = '1s'\nslow = '900ms'");
    rig.run(&["reload"]).success();

    rig.telegram().rename(ceo.id, "chief_bot");
    assert_eq!(probe(&rig, "ceo"), "void");
    wait_for_void(&rig, "ceo", "telegram = \"@chief_bot\"");
}

#[test]
fn with_the_bot_to_bot_mode_off_a_bot_is_restarted_once_and_the_page_names_the_mode() {
    let rig = Rig::on_telegram();
    rig.notify_by_webhook();
    let (telegram, ceo) = (rig.telegram(), rig.add_telegram_bot("ceo", "restart.grace = '2s'"));
    let mut daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    telegram.set_bot_to_bot(telegram.canary, false);
    let page = rig.wait_for_notification("did_not_help").to_string();
    assert!(page.contains("Bot-to-Bot Communication Mode"), "{page}");
    daemon.wait_for_log("no bot is heard on Telegram");
    assert_eq!(ceo.restarts(), 1);
    daemon.stop().success();
}

#[test]
fn a_miss_is_void_if_the_canary_is_no_admin_or_the_bot_is_not_in_the_group() {
    let rig = Rig::on_telegram();
    let (telegram, ceo) = (rig.telegram(), rig.add_telegram_bot("ceo", CALM));
    assert_eq!(probe(&rig, "ceo"), "answered");
    rig.amend("probes/ceo.toml", "timeout = '1s'\nslow = '900ms'");

    telegram.demote(telegram.probes, telegram.canary);
    assert_eq!(probe(&rig, "ceo"), "void");
    wait_for_void(&rig, "ceo", "no admin");
    telegram.promote(telegram.probes, telegram.canary);
    telegram.kick(telegram.probes, ceo.id);
    assert_eq!(probe(&rig, "ceo"), "void");
    wait_for_void(&rig, "ceo", "not in the group");
}

#[test]
fn a_group_that_becomes_a_supergroup_is_followed_by_a_running_canary_and_by_the_next() {
    let rig = Rig::on_telegram();
    let telegram = rig.telegram();
    let group = telegram.add_basic_group("small");
    let ceo = rig.add_telegram_bot("ceo", &format!("{CALM}channel = {group}"));
    [telegram.canary, ceo.id].into_iter().for_each(|member| telegram.join(group, member));
    telegram.promote(group, telegram.canary);
    let mut daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    let new = telegram.migrate(group);
    assert_eq!(probe(&rig, "ceo"), "answered");
    daemon.wait_for_log(&format!("has become the supergroup {new}"));
    daemon.stop().success();
    assert_eq!(probe(&rig, "ceo"), "answered");
}

#[test]
fn pings_and_their_answers_are_erased_and_never_replied_to() {
    let rig = Rig::on_telegram();
    let telegram = rig.telegram();
    let ceo = rig.add_telegram_bot(
        "ceo",
        &format!("{CALM}preset = 'llm'\nping = 'alive?'\nping_every = '4s'"),
    );
    let _daemon = rig.start();
    let pongs = || {
        Vec::from_iter(
            telegram.transcript(telegram.probes).into_iter().filter(|it| it.text == "pong"),
        )
    };
    wait_until("two erased answers", || pongs().iter().filter(|it| it.deleted).count() >= 2);
    assert_eq!(probe(&rig, "ceo"), "answered");

    let (sent, pongs) = (sent(&rig), pongs());
    assert!(sent.iter().any(|it| it.text == "@ceo_bot alive?" && it.deleted));
    assert!(sent.iter().all(|it| pongs.iter().all(|pong| it.reply_to != Some(pong.id))));
    assert!(telegram.requests("sendMessage").iter().all(|it| it.status == 200));
    assert_eq!(ceo.restarts(), 0);
}
