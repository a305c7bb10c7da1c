//! The real OpenClaw on Discord and on Telegram at once.

use serde_json::json;

use super::admit_with_its_reader;
use crate::agent::model::{FINISHED, TASK, TOKENS};
use crate::agent::openclaw::{command, install};
use crate::agent::pings::wait_for_a_pong;
use crate::agent::telegram::{TWIN, USERNAME};
use crate::agent::{Agent, LONG, Mood, NAME, until};

#[test]
fn deaf_on_telegram_alone_it_has_that_one_account_reconnected_while_it_works_on_discord() {
    let mut openclaw = Agent::on_both("openclaw", command);
    install(&openclaw);
    let said = admit_with_its_reader(&openclaw, &[TWIN]).success();
    assert!(said.contains("Checked by OpenClaw's own reader"), "{said}");
    openclaw.admit_on_both();
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw.hears_in_private(&openclaw.whisper("Hi"), "Hello.");

    openclaw.watch_both(
        "timeout = '45s'\nslow = '44s'\nretry = '4s'\nfailures = 2\nping_every = '5s'\n\
         restart = { quiet = '20s', grace = '1m' }",
    );
    let (rig, telegram) = (&openclaw.rig, openclaw.rig.telegram());
    let bot = openclaw.telegram_id.unwrap();
    until("the cost of a probe", || rig.status(TWIN)["probe_cost"]["tokens"] == TOKENS);
    until("a probe there", || rig.spawn(&["probe", TWIN]).wait_within(LONG).code == Some(0));
    let tools = &openclaw.model.latest_request()["tools"];
    assert!(tools.as_array().is_none_or(Vec::is_empty), "a probe is offered tools: {tools}");

    // Its pings are commands that the canary may not give: they get no reply, and no turn.
    let said = || telegram.transcript(telegram.probes).iter().filter(|it| it.from == bot).count();
    let before = (openclaw.model.requests(), said());
    (0..3).for_each(|_| wait_for_a_pong(rig, TWIN));
    let other = telegram.add_account("other_bot");
    telegram.set_bot_to_bot(other, true);
    telegram.say(other, telegram.probes, &format!("/canary@{USERNAME} Hi")).unwrap();
    wait_for_a_pong(rig, TWIN);
    assert_eq!((openclaw.model.requests(), said()), before);

    let task = openclaw.ask(openclaw.id, rig.discord.general, TASK);
    rig.wait_to_see(NAME, &json!({"doing": "working", "tool": "exec"}));
    telegram.set_half_dead(bot, true);
    let logins = || telegram.requests("deleteWebhook").iter().filter(|it| it.bot == bot).count();
    let (before, began) = (logins(), std::time::Instant::now());
    until("a new connection", || logins() > before);
    telegram.set_half_dead(bot, false);
    let incident = openclaw.incident_on_telegram("its end", |it| !it["ended_at"].is_null());
    println!("back after {:.0?}", began.elapsed());
    let cure = &incident["cures"][0];
    assert_eq!(
        (&cure["cure"], &cure["result"]),
        (&json!("reconnect"), &json!("helped")),
        "{incident}"
    );
    openclaw.let_tasks_end(true);
    openclaw.hears(&task, FINISHED);

    // A hung turn in the group is found, and ended by itself.
    openclaw.model.set(Mood::HungOnce);
    let _probe = rig.spawn(&["probe", TWIN]);
    openclaw.incident_on_telegram("an abort", |it| {
        it["cures"][0]["cure"] == "abort" && it["cures"][0]["result"] == "helped"
    });
    assert!(!openclaw.is_asked_to_restart() && rig.discord.identifies(openclaw.id) == 1);
}
