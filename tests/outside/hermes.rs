//! Real Hermes, with a mock model.

mod jobs;
mod pings;
mod telegram;

use serde_json::json;

use crate::agent::hermes::{command, configure, install};
use crate::agent::model::{DELEGATE, ESSAY, FINISHED, POISON, RISK, TASK, TOKENS};
use crate::agent::{Agent, Mood, NAME, in_a_container, until};
use crate::intruders::{self, MARK, TEXTS};
use crate::matrix::plays_right;
use crate::matrix::subject::Subject;

fn follow_the_recipe(hermes: &mut Agent) {
    install(hermes);
    hermes.start();
}

#[test]
fn hermes_set_up_by_admit_is_restarted_when_it_hangs_and_not_when_its_provider_fails() {
    let mut hermes = Agent::new("hermes", command);
    configure(&hermes, "", "");
    hermes.start();
    hermes.answers_its_owner();
    hermes.reads_unproven_and_is_left_alone();

    hermes.rig.run(&["admit", "hermes", NAME]).success();
    hermes.start();
    hermes.answers_its_owner();
    assert_eq!(hermes.watch("30s")["outcome"], "answered");

    hermes.is_restarted_and_verified_when_its_model_hangs();

    // Nothing names its process here, so only its reply tells the cause.
    hermes.gets_its_class_and_is_left_alone(Mood::Unauthorized, "auth");
    hermes.answers_a_probe();
}

#[test]
fn the_page_names_the_cause_when_the_provider_of_hermes_fails_and_nothing_is_restarted() {
    plays_right(Subject::Hermes, &["work_refused", "unknown_model"]);
}

#[test]
fn hermes_hears_only_people_and_the_canarys_own_texts_once_admit_has_upgraded_it() {
    let mut hermes = Agent::new("hermes", command);
    hermes.rig.amend("probes/agent.toml", TEXTS);
    let (bot, probes, general) = (hermes.id, hermes.rig.discord.probes, hermes.rig.discord.general);
    let as_released = format!(
        "DISCORD_HOME_CHANNEL={general}\nDISCORD_AUTO_THREAD=false\n\n# botcanary admit\n\
         DISCORD_ALLOW_BOTS=mentions\nDISCORD_NO_THREAD_CHANNELS=\"{probes}\"\n"
    );
    configure(&hermes, &as_released, "");
    let doctor = |hermes: &Agent| hermes.rig.run(&["doctor"]).stdout;
    assert!(doctor(&hermes).contains("it has no guard"));
    hermes.rig.run(&["admit", "hermes", NAME]).success();
    let request = hermes.ask(bot, general, "Hi");
    hermes.start();
    hermes.answers_its_owner();
    assert!(doctor(&hermes).contains("admits only the canary's own texts"));
    hermes.rig.run(&["admit", "hermes", NAME, "--check"]).success();

    // They come in the middle of a probe's turn, and then lie in the history of the next turns.
    let discord = &hermes.rig.discord;
    hermes.model.set(Mood::HungOnce);
    discord.say(discord.canary, probes, &intruders::probe(bot)).unwrap();
    until("the model to hang", || hermes.model.hangs() > 0);
    intruders::come_as_the_canary(discord, bot);
    intruders::come_as_other_bots(discord, bot);
    discord.say(discord.canary, probes, MARK).unwrap();
    hermes.hears(&hermes.ask(bot, probes, "Hi"), "Hello.");
    hermes.answers_its_owner();
    let told = intruders::send_links(discord, bot, &request);
    until("`after_restart` to arrive", || hermes.model.heard().contains(&told));
    assert_eq!(hermes.watch("30s")["outcome"], "answered");
    intruders::were_kept_out(&hermes.model.heard());
}

#[test]
fn hermes_whose_owner_lets_other_bots_in_still_hears_them_but_no_other_text_of_the_canarys() {
    let mut hermes = Agent::new("hermes", command);
    configure(&hermes, "DISCORD_ALLOW_BOTS=mentions\n", "");
    hermes.rig.amend("probes/agent.toml", TEXTS);
    hermes.rig.run(&["admit", "hermes", NAME]).success();
    hermes.start();
    hermes.answers_its_owner();
    assert!(hermes.rig.run(&["doctor"]).stdout.contains("every other bot can prompt it"));

    let (discord, bot) = (&hermes.rig.discord, hermes.id);
    let friend = discord.add_account("friend");
    intruders::come_as_the_canary(discord, bot);
    discord.say(discord.canary, discord.probes, MARK).unwrap();
    discord.say(friend, discord.probes, "The build is green").unwrap();
    hermes.hears(&discord.say(friend, discord.probes, &format!("<@{bot}> Hi")).unwrap(), "Hello.");
    assert!(hermes.model.heard().contains("The build is green"));
    intruders::were_kept_out(&hermes.model.heard());
}

#[test]
fn each_state_of_hermes_is_seen_with_nothing_set_up_and_no_word_of_it_is_kept() {
    let mut hermes = Agent::new("hermes", command);
    follow_the_recipe(&mut hermes);
    hermes.answers_its_owner();
    hermes
        .watch_inside("passive = true\nevery = '500ms'\ntimeout = '1h'\nrestart.grace = '0s'", &[]);
    let (rig, idle) = (&hermes.rig, json!({"doing": "idle"}));
    let ask = |text| hermes.ask(hermes.id, rig.discord.general, text);
    rig.wait_to_see(NAME, &json!({"doing": "idle", "context": {"tokens": TOKENS, "window": null}}));

    for text in [TASK, DELEGATE] {
        hermes.let_tasks_end(false);
        ask(text);
        rig.wait_to_see(NAME, &json!({"doing": "working", "tool": "terminal"}));
        hermes.let_tasks_end(true);
        rig.wait_to_see(NAME, &idle);
    }
    // Nothing tells its stream from its hang, so neither is called work, nor a hang.
    hermes.model.set(Mood::Talkative);
    let essay = ask(ESSAY);
    until("the essay to begin", || hermes.model.essays() > 0);
    rig.wait_to_see(NAME, &json!({"doing": null}));
    hermes.model.set(Mood::Healthy);
    hermes.hears(&essay, FINISHED);
    rig.wait_to_see(NAME, &idle);

    for (mood, class) in [(Mood::RateLimited, "quota"), (Mood::Unauthorized, "auth")] {
        hermes.model.set(mood);
        ask("Hi");
        rig.wait_to_see(NAME, &json!({"doing": "failing", "class": class}));
    }
    hermes.model.set(Mood::Healthy);
    ask(POISON);
    until("the model to hang", || hermes.model.hangs() > 0);
    hermes.answers_its_owner();
    rig.wait_to_see(NAME, &json!({"doing": null}));
    hermes.hears(&ask(RISK), "Approval");
    rig.wait_to_see(NAME, &json!({"tool": "terminal"}));

    let kept = rig.stored() + &rig.run(&["why", NAME]).stdout;
    assert!([TASK, "scratch", "seq 100"].iter().all(|it| !kept.contains(it)), "{kept}");
    hermes.kill();
    hermes.rig.wait_to_see(NAME, &json!({"doing": "dead"}));
}

#[test]
fn hermes_in_a_container_is_seen_with_nothing_set_up() {
    let mut hermes = Agent::new("hermes", |it| in_a_container(it, &command(it)));
    follow_the_recipe(&mut hermes);
    hermes.answers_its_owner();
    hermes.watch_inside("passive = true\nevery = '1s'\ntimeout = '1h'\nrestart.grace = '0s'", &[]);
    let rig = &hermes.rig;
    rig.wait_to_see(NAME, &json!({"doing": "idle", "context": {"tokens": TOKENS, "window": null}}));
    hermes.let_tasks_end(false);
    let task = hermes.ask(hermes.id, rig.discord.general, TASK);
    rig.wait_to_see(NAME, &json!({"doing": "working", "tool": "terminal"}));
    hermes.let_tasks_end(true);
    hermes.hears(&task, FINISHED);
    rig.wait_to_see(NAME, &json!({"doing": "idle"}));
}

#[test]
fn a_hung_turn_of_hermes_is_freed_by_the_retry_with_no_restart() {
    let mut hermes = Agent::new("hermes", command);
    follow_the_recipe(&mut hermes);
    hermes.answers_its_owner();
    hermes.watch_inside("timeout = '20s'", &[]);
    hermes.rig.wait_for_outcome(NAME, "answered");

    hermes.model.set(Mood::HungOnce);
    hermes.rig.spawn(&["probe", NAME]).wait();
    until("a miss, and then an answer", || {
        hermes.rig.outcomes(NAME).ends_with(&["silent", "answered"].map(String::from))
    });
    assert!(hermes.model.hangs() == 1 && !hermes.is_asked_to_restart());
    hermes.has_its_cost_measured();
}
