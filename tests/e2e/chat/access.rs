use fake_discord::{EventFault, permission};
use serde_json::json;
use snowflake::GuildId;

use super::{CALM, PATIENT, rig};

#[tokio::test]
async fn anyone_may_read_but_not_act_by_command_or_by_button() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", PATIENT);
    let _daemon = rig.open(&["ceo"]).await;
    let (guest, other) = (rig.discord.add_person("guest"), rig.discord.add_bot("ops"));
    let card = rig.strike(&ceo).await;

    for command in ["status", "history", "incidents", "why"] {
        let reply = rig.outcome(&rig.send(guest, command, json!({"bot": "ceo"}))).await;
        assert!(reply.content.is_empty() && reply.text().contains("ceo"), "{command}: {reply:?}");
    }
    assert!(rig.click(guest, &card, "Why?").await.text().contains("patience"));

    let acts =
        ["probe", "restart", "pause", "resume", "remove"].map(|it| (it, json!({"bot": "ceo"})));
    let changes =
        [("schedule", json!({"bot": "ceo", "every": "5m"})), ("add", json!({"bot": other.id}))];
    for (command, options) in acts.into_iter().chain(changes) {
        let reply = rig.outcome(&rig.send(guest, command, options)).await;
        assert!(reply.content.contains("Only operators"), "{command}: {reply:?}");
    }
    for button in ["Restart now", "Wait 1h"] {
        assert!(rig.click(guest, &card, button).await.content.contains("Only operators"));
    }
    let [status] = &rig.list(&["status"])[..] else { panic!("a bot was added") };
    assert!(status["paused_until"].is_null() && status["origin"] == "file" && ceo.restarts() == 0);
}

#[tokio::test]
async fn operators_by_name_or_role_and_managers_may_act_and_are_recorded() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let people = ["ana", "ben", "cy", "di"].map(|name| (name, rig.discord.add_person(name)));
    let roles = [0, permission::MANAGE_SERVER, permission::ADMINISTRATOR]
        .map(|permissions| rig.discord.add_role("staff", permissions));
    people[1..].iter().zip(roles).for_each(|((_, id), role)| rig.discord.give_role(*id, role));
    rig.configure(&format!("discord.operators = [{}, {}]", people[0].1, roles[0]));
    let _daemon = rig.open(&["ceo"]).await;
    for (name, id) in people {
        let reply = rig.outcome(&rig.send(id, "pause", json!({"bot": "ceo"}))).await;
        assert!(reply.content.contains("Paused ceo"), "{name}: {}", reply.content);
        let reason = rig.status("ceo")["reason"].to_string();
        assert!(reason.contains(&format!("{name} ({id})")), "{reason}");
    }
}

#[tokio::test]
async fn nothing_is_done_for_another_server_and_nothing_twice_for_a_repeated_event() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    for guild in [Some(GuildId(7)), None] {
        let pause = rig.discord.slash(rig.discord.owner, "canary pause", json!({"all": true}));
        pause.in_guild(guild).send();
    }
    rig.discord.spoil_events(EventFault::Repeat, |event, _| event == "INTERACTION_CREATE");
    let paused = rig.ask("pause", json!({"bot": "ceo"})).await;
    assert!(paused.content.contains("Paused ceo"));
    rig.discord.mend();
    rig.ask("resume", json!({})).await;

    let store = botcanary::store::Reader::open(&rig.path("state")).unwrap();
    let ever = Default::default()..botcanary::clock::wall() + botcanary::core::HOUR;
    assert_eq!(store.operator_actions(None, &ever).unwrap().len(), 2);
}
