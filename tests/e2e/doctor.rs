//! `doctor`, against a server that is set up well and then spoilt.

use fake_discord::{Behaviour, Bot, EventFault, Handshake, HttpFault, Limits, permission};

use crate::support::{Rig, wait_until};

/// One bot, and private channels.
fn sound() -> (Rig, Bot) {
    let rig = Rig::new();
    rig.configure("discord.ready_timeout = '20s'");
    let (bot, discord) = (rig.add_bot("ceo", ""), &rig.discord);
    for channel in [discord.probes, discord.alerts] {
        discord.overwrite(channel, discord.everyone().0, 0, permission::VIEW);
        discord.overwrite(channel, discord.canary.0, permission::VIEW, 0);
    }
    discord.overwrite(discord.probes, bot.id.0, permission::VIEW, 0);
    (rig, bot)
}

#[track_caller]
fn finds(rig: &Rig, code: i32, fragments: &[&str]) {
    let output = rig.run(&["doctor"]);
    for fragment in fragments {
        assert!(output.stdout.contains(fragment), "no {fragment:?} in\n{}", output.stdout);
    }
    assert_eq!(output.code, Some(code), "{}", output.stdout);
    assert!(!output.stdout.contains(&rig.discord.token()) && !output.stdout.contains('\x1b'));
}

#[test]
fn a_sound_set_up_passes_and_nothing_is_posted_restarted_or_written() {
    let (rig, bot) = sound();
    finds(&rig, 0, &["the gateway lets the canary in", "ceo may see and write in #probes"]);
    assert!(rig.discord.requests("*").iter().all(|request| request.method == "GET"));
    assert_eq!(bot.restarts(), 0);
    assert!(!rig.path("state").exists());
}

#[test]
fn a_sound_set_up_is_no_all_clear_for_a_bot_that_is_failing() {
    let (rig, bot) = sound();
    let _daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    bot.set(Behaviour::Says("Missing API key".to_owned()));
    rig.wait_for_incident("ceo", "held");
    finds(&rig, 0, &["an incident is open for ceo", "botcanary why ceo"]);
}

#[test]
fn it_says_no_faults_only_once_every_bot_has_answered_where_it_is_probed_now() {
    let (rig, bot) = sound();
    let verdict = |code| {
        let (text, json) = (rig.run(&["doctor"]), rig.run(&["doctor", "--json"]));
        assert_eq!([text.code, json.code], [Some(code); 2], "{}", text.stdout);
        let json: serde_json::Value = serde_json::from_str(&json.stdout).unwrap();
        assert_eq!(
            text.stdout.contains("No faults"),
            json["verdict"] == "sound",
            "{}",
            text.stdout
        );
        json["verdict"].as_str().unwrap().to_owned()
    };
    finds(&rig, 0, &["Try: botcanary probe ceo", "has had no answer from ceo."]);
    assert_eq!(verdict(0), "unproven");

    bot.set(Behaviour::IgnoresBots);
    wait_until("a miss", || rig.run(&["probe", "ceo"]).code == Some(2));
    finds(&rig, 1, &["FAULT   ceo has never answered", "1 fault to mend"]);
    let mut daemon = rig.start();
    assert_eq!(verdict(1), "faults");

    bot.set(Behaviour::Healthy);
    rig.wait_for_outcome("ceo", "answered");
    daemon.stop();
    assert_eq!(verdict(0), "sound");
    std::fs::rename(rig.path("probes/ceo.toml"), rig.path("probes/chief.toml")).unwrap();
    assert_eq!(verdict(0), "sound");

    rig.add_bot("shy", "passive = true");
    rig.amend("probes/chief.toml", &format!("channel = {}", rig.discord.general));
    assert_eq!(verdict(0), "unproven");
    assert_eq!(rig.json(&["doctor"])["unproven"], serde_json::json!(["chief", "shy"]));
}

#[test]
fn it_tells_who_else_can_read_each_channel() {
    let (rig, bot) = sound();
    let discord = &rig.discord;
    discord.overwrite(discord.probes, discord.add_role("staff", 0).0, permission::VIEW, 0);
    discord.overwrite(discord.probes, discord.add_person("eve\x1b[2J").0, permission::VIEW, 0);
    discord.add_role("guests", 0);
    finds(&rig, 0, &["Besides its bots, the owner, the role staff and eve [2J can read it"]);

    discord.overwrite(discord.probes, discord.everyone().0, 0, 0);
    discord.overwrite(discord.alerts, bot.id.0, permission::VIEW, 0);
    finds(&rig, 0, &["everyone in the server can read #probes", "ceo can read #alerts"]);
}

#[test]
fn it_tells_whether_the_board_can_be_pinned_and_a_role_be_paged() {
    let (rig, _) = sound();
    let discord = &rig.discord;
    rig.configure(&format!("discord.operators = [{}]", discord.add_role("on call", 0)));
    let advice = ["cannot pin its board", "notify nobody in the role on call"];
    let output = rig.run(&["doctor"]).stdout;
    assert!(!advice.iter().any(|it| output.contains(it)), "{output}");

    let denied = permission::PIN | permission::MENTION_EVERYONE;
    discord.overwrite(discord.alerts, discord.canary.0, permission::VIEW, denied);
    finds(&rig, 0, &advice);
}

#[test]
fn every_fault_in_the_server_is_listed_at_once_with_its_cure() {
    let (rig, bot) = sound();
    let discord = &rig.discord;
    discord.allow_message_content(discord.canary, false);
    discord.overwrite(discord.probes, discord.canary.0, permission::VIEW, permission::READ_HISTORY);
    discord.overwrite(discord.alerts, discord.canary.0, 0, 0);
    discord.overwrite(discord.probes, bot.id.0, permission::VIEW, permission::SEND);
    discord.leave(rig.add_bot("gone", "").id);
    rig.watch("person", discord.owner, "");
    rig.watch("role", botcanary::core::UserId(discord.managed_role(bot.id).unwrap().0), "");
    rig.configure("discord.operators = [123456789012345678]");
    let faults = [
        "switch on Message Content Intent",
        "the canary lacks Read Message History in #probes",
        &format!("the canary cannot see a channel {}", discord.alerts),
        "add ceo and allow Send Messages",
        "gone is not in",
        "person's id is that of a person",
        "role's id is that of a role",
        "the operator 123456789012345678 is no member or role",
        "8 faults to mend",
    ];
    finds(&rig, 1, &faults);
}

#[test]
fn the_store_and_the_supervisors_are_checked_even_with_a_bad_token() {
    let (rig, _) = sound();
    rig.discord.revoke_token(rig.discord.canary);
    let store = rig.write("state/botcanary.db", "not a database, and long enough to show it");
    rig.watch("qa", rig.discord.add_account("qa"), "restart.command = ['./no-such-program']");
    finds(&rig, 1, &["Reset Token", "is corrupt", "no-such-program", "3 faults to mend"]);
    assert!(std::fs::read_to_string(store).unwrap().starts_with("not a database"));
}

#[test]
fn a_gateway_that_never_greets_is_a_fault() {
    let (rig, _) = sound();
    rig.configure("discord.ready_timeout = '300ms'");
    rig.discord.set_handshake(Handshake::NoHello);
    finds(&rig, 1, &["the gateway sent no HELLO", "must let WebSockets through"]);
}

#[test]
fn it_spends_no_login_when_few_are_left() {
    let (rig, _) = sound();
    rig.discord.set_limits(Limits { identifies: 2, ..Limits::REHEARSAL });
    finds(&rig, 0, &[]);
    finds(&rig, 1, &["only 1 of the day's 2 logins are left"]);
    assert_eq!(rig.discord.identifies(rig.discord.canary), 1);
}

#[test]
fn a_permission_for_replies_or_threads_is_a_fault_only_for_a_bot_that_answers_so() {
    let (rig, bot) = sound();
    let discord = &rig.discord;
    let probe = discord.say(discord.canary, discord.probes, "ping").unwrap();
    bot.say(discord.probes, "pong").unwrap();
    let reply =
        serde_json::json!({"content": "pong", "message_reference": {"message_id": probe.id}});
    let reply = discord.post(bot.id, discord.probes, reply).unwrap();
    let denied = permission::READ_HISTORY | permission::SEND_IN_THREADS;
    discord.overwrite(discord.probes, bot.id.0, permission::VIEW, denied);
    finds(&rig, 1, &["add ceo and allow Read Message History."]);

    discord.delete(&reply).unwrap();
    finds(&rig, 0, &["ceo lacks Read Message History and Send Messages in Threads in #probes"]);
}

#[test]
fn a_private_thread_and_a_voice_channel_have_further_rules() {
    let (rig, _) = sound();
    let discord = &rig.discord;
    let thread = discord.add_private_thread(discord.general, "den", &[discord.canary]);
    let voice = discord.add_voice_channel("lounge");
    discord.overwrite(voice, discord.everyone().0, 0, permission::CONNECT);
    rig.add_bot("outsider", &format!("channel = {thread}"));
    rig.add_bot("singer", &format!("channel = {voice}"));
    let faults = [
        "outsider has not been added to the private thread #den",
        "the canary lacks Connect in #lounge",
        "singer lacks Connect in #lounge",
        "3 faults to mend",
    ];
    finds(&rig, 1, &faults);
}

#[test]
fn with_post_it_follows_a_message_through_discord_and_leaves_nothing() {
    let (rig, _) = sound();
    let discord = &rig.discord;
    for text in ["one", "two"] {
        discord.say(discord.owner, discord.probes, text).unwrap();
    }
    let output = rig.run(&["doctor", "--post"]).success();
    let (_, proofs) = output.split_once("What the canary assumes of Discord\n").unwrap();
    insta::assert_snapshot!(proofs.split_once("Store\n").unwrap().0);
    assert_eq!(discord.messages(discord.probes).len(), 2);
}

#[test]
fn an_assumption_that_is_false_is_a_fault_if_probes_depend_on_it() {
    let (rig, _) = sound();
    rig.discord.spoil_events(EventFault::Lose, |event, _| event == "MESSAGE_UPDATE");
    rig.discord.fail("GET /users/@me/guilds", HttpFault::Html(400), 1);
    let output = rig.run(&["doctor", "--post", "--quiet"]);
    for line in [
        r#"FAULT   expected "an edit comes with its text and its time", but no such event"#,
        r#"advice  expected "our sum of the roles is Discord's", but Discord answered HTTP 400"#,
    ] {
        assert!(output.stdout.contains(line), "{}", output.stdout);
    }
    assert_eq!(output.code, Some(1));
    assert!(rig.discord.messages(rig.discord.probes).is_empty());
}

#[test]
fn a_report_holds_the_faults_and_the_counts_and_nothing_private() {
    let (rig, bot) = sound();
    let discord = &rig.discord;
    rig.amend("probes/ceo.toml", "message = 'Psst {code}'\ngroups = ['skunkworks']");
    rig.watch("the moonshot", botcanary::core::UserId(bot.id.0 + 99), "restart.pm2 = 'lab-7'");
    rig.configure("discord.operators = [123456789012345678]");
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    bot.set(Behaviour::Says("my diary".into()));
    rig.wait_for_outcome("ceo", "wrong");
    daemon.stop();

    let report = rig.run(&["doctor", "--report"]).success();
    for told in ["bot2 is not in the server", "probes answered", r#"preset="llm""#, "failures=3"] {
        assert!(report.contains(told), "no {told:?} in\n{report}");
    }
    let (folder, token) = (rig.path("").display().to_string(), discord.token());
    for kept in ["ceo", "moonshot", "lab-7", "skunk", "Psst", "diary", "127.0", &folder, &token] {
        assert!(!report.contains(kept), "{kept:?} in\n{report}");
    }
    assert!(!regex::Regex::new(r"\d{15}").unwrap().is_match(&report), "{report}");
}
