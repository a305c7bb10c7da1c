//! The real Hermes on Discord and on Telegram at once.

use serde_json::json;

use crate::agent::hermes::{command, install};
use crate::agent::model::{FINISHED, TASK, TOKENS};
use crate::agent::pings::{count, wait_for_a_pong};
use crate::agent::telegram::{TWIN, ping_guard};
use crate::agent::{Agent, NAME, until};
use crate::intruders::{TEXTS, were_kept_out};
use crate::intruders_on_telegram as intruders;

#[test]
fn it_hears_only_the_canarys_own_texts_and_is_rescued_when_it_is_deaf_on_telegram_alone() {
    let mut hermes = Agent::on_both("hermes", command);
    hermes.amend_both(TEXTS);
    install(&hermes);
    hermes.admit_on_both();
    hermes.start();
    hermes.answers_its_owner();
    hermes.hears_in_private(&hermes.whisper("Hi"), "Hello.");
    let (rig, bot) = (&hermes.rig, hermes.telegram_id.unwrap());
    let doctor = rig.run(&["doctor"]).stdout;
    assert_eq!(doctor.matches("admits only the canary's own texts").count(), 2, "{doctor}");
    rig.run(&["admit", "hermes", TWIN, "--check"]).success();

    intruders::come(rig, bot);
    intruders::smuggle(rig);
    were_kept_out(&hermes.model.heard());

    hermes.watch_both(
        "timeout = '15s'\nslow = '14s'\nretry = '1s'\nfailures = 2\nping_every = '4s'\n\
         restart = { quiet = '30s', grace = '1m' }",
    );
    let (rig, telegram) = (&hermes.rig, hermes.rig.telegram());
    until("the cost of a probe", || rig.status(TWIN)["probe_cost"]["tokens"] == TOKENS);
    let requests = hermes.model.requests();
    wait_for_a_pong(rig, TWIN);
    (0..count()).for_each(|_| drop(ping_guard(rig)));
    assert_eq!(hermes.model.requests(), requests, "a ping has cost a request");

    // Its task on the other platform is seen, and holds the restart back.
    let task = hermes.ask(hermes.id, rig.discord.general, TASK);
    rig.wait_to_see(TWIN, &json!({"doing": "working", "tool": "terminal"}));
    telegram.set_half_dead(bot, true);
    hermes.incident_on_telegram("the task to hold it", |it| it["guard"] == "busy");
    assert_eq!(rig.status(NAME)["state"], "healthy");
    hermes.let_tasks_end(true);
    hermes.hears(&task, FINISHED);

    until("the canary to restart it", || hermes.is_asked_to_restart());
    hermes.stop();
    hermes.rig.telegram().set_half_dead(bot, false);
    hermes.restart_when_asked();
    hermes.incident_on_telegram("its rescue", |it| it["phase"] == "rescued");
    until("`after_restart`", || hermes.model.heard().contains("Catch up: none"));
    assert!(hermes.rig.list(&["incidents"]).iter().all(|it| it["bot"] == TWIN));
    let errors = std::fs::read_to_string(hermes.rig.path(".hermes/logs/errors.log")).unwrap();
    assert!(!errors.contains("botcanary"), "{errors}");
}
