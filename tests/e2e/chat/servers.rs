//! What the people of one Discord server may know and do about the bots of another.

use botcanary::core::UserId;
use fake_discord::{Behaviour, Bot, FakeDiscord, HttpFault, Message, permission};
use serde_json::{Value, json};

use super::{CALM, rig};
use crate::support::{Process, Rig};

const AUTH: &str = "Authentication failed";

/// `ceo` at home, and `vault` in the other server. Both are in the group `night`.
async fn open(rig: &Rig, other: &FakeDiscord, toml: &str) -> (Process, Bot, Bot) {
    let (ceo, vault) =
        (rig.add_bot("ceo", &format!("groups = ['night']\n{toml}")), other.add_bot("vault"));
    let (channel, url) = (other.probes, vault.restart_url());
    rig.watch(
        "vault",
        vault.id,
        &format!("channel = {channel}\ngroups = ['night']\nrestart.webhook = {url:?}"),
    );
    rig.amend("probes/vault.toml", toml);
    let daemon = rig.open(&["ceo", "vault"]).await;
    other.wait_until("/canary in the other server", |it| !it.commands().is_empty()).await;
    (daemon, ceo, vault)
}

async fn ask(
    rig: &Rig,
    (server, person): (&FakeDiscord, UserId),
    command: &str,
    options: Value,
) -> Message {
    rig.outcome(&server.slash(person, &format!("canary {command}"), options).send()).await
}

fn paused(rig: &Rig) -> [bool; 2] {
    ["ceo", "vault"].map(|bot| !rig.status(bot)["paused_until"].is_null())
}

#[tokio::test]
async fn whoever_runs_one_server_learns_nothing_of_the_bots_of_another_and_has_no_say_over_them() {
    let rig = rig();
    let (home, other) = (&rig.discord, &rig.discord.add_server());
    let (operator, staff, role) =
        (other.add_person("ana"), other.add_person("ben"), other.add_role("staff", 0));
    other.give_role(staff, role);
    rig.configure(&format!("discord.operators = [{operator}, {role}]"));
    let (_daemon, ceo, vault) = open(&rig, other, "").await;
    for bot in [&ceo, &vault] {
        bot.set(Behaviour::Deaf);
        rig.wait_for_incident(&bot.name, "rescued");
    }

    let people = [
        ((home, home.owner), "ceo", "vault"),
        ((other, other.owner), "vault", "ceo"),
        ((other, staff), "vault", "ceo"),
    ];
    for (who, own, foreign) in people {
        let mut told = Vec::new();
        for command in ["status", "history", "incidents", "why", "schedule"] {
            for bot in ["all", "night", "*"] {
                told.push(ask(&rig, who, command, json!({"bot": bot})).await.text());
            }
        }
        for command in ["status", "history", "incidents"] {
            told.push(ask(&rig, who, command, json!({})).await.text());
        }
        assert!(told.iter().all(|it| it.contains(own) && !it.contains(foreign)), "{told:#?}");
        for command in ["history", "incidents"] {
            let file =
                format!("{:?}", ask(&rig, who, command, json!({"csv": true})).await.attachments);
            assert!(file.contains(own) && !file.contains(foreign), "{file}");
        }
        assert_eq!(
            who.0.autocomplete(who.1, "canary why", "bot", "").send().choices().await,
            [own, "night"]
        );
        let slip = ask(&rig, who, "why", json!({"bot": format!("{foreign}x")})).await.content;
        assert!(slip.contains("No bot or group") && !slip.contains("Did you mean"), "{slip}");
        let refused = ask(&rig, who, "restart", json!({"bot": foreign})).await.content;
        assert!(refused.contains("No bot or group"), "{refused}");
        let refused =
            ask(&rig, who, "add", json!({"bot": vault.id, "name": foreign})).await.content;
        assert!(refused.contains("may add a bot"), "{refused}");
    }
    assert_eq!([ceo.restarts(), vault.restarts()], [1, 1]);
    assert!(ask(&rig, (other, operator), "status", json!({})).await.text().contains("of 2 bots"));

    // A server's "all" is its own bots, and a group's pause ends for those alone.
    ask(&rig, (other, other.owner), "pause", json!({"all": true})).await;
    assert_eq!(paused(&rig), [false, true]);
    for (pause, resume) in
        [(json!({"all": true}), json!({})), (json!({"bot": "night"}), json!({"bot": "night"}))]
    {
        rig.run(&["resume", "ceo"]).success();
        ask(&rig, (other, operator), "pause", pause).await;
        assert_eq!(
            ask(&rig, (other, other.owner), "resume", resume).await.content,
            "▶️ Resumed vault."
        );
        assert_eq!(paused(&rig), [true, false]);
    }
    rig.run(&["pause", "--all", "--reason", "merger"]).success();
    for command in ["status", "why", "history"] {
        let told = ask(&rig, (other, other.owner), command, json!({"bot": "vault"})).await.text();
        assert!(told.contains("vault") && !told.contains("merger"), "{told}");
    }
    other.join(home.owner, 0);
    let refused = ask(&rig, (other, home.owner), "pause", json!({"bot": "vault"})).await.content;
    assert!(refused.contains("Only operators"), "{refused}");
}

#[tokio::test]
async fn a_service_that_runs_the_bots_of_two_servers_is_for_listed_operators() {
    let rig = rig();
    let other = &rig.discord.add_server();
    let hook = rig.discord.hook_url("restart");
    let _running = open(&rig, other, &format!("{CALM}\nrestart.webhook = {hook:?}")).await;
    for command in ["restart", "pause", "logs", "rollback"] {
        let refused =
            ask(&rig, (other, other.owner), command, json!({"bot": "vault"})).await.content;
        assert!(refused.contains("not this server's alone"), "{command}: {refused}");
    }
    assert!(
        ask(&rig, (other, other.owner), "pause", json!({"all": true}))
            .await
            .content
            .starts_with('⛔')
    );
    let why = ask(&rig, (other, other.owner), "why", json!({"bot": "vault"})).await.text();
    assert!(why.contains("a shared service") && !why.contains("Next:"), "{why}");
    assert!(paused(&rig) == [false; 2] && rig.discord.hook_calls("restart").is_empty());
}

#[tokio::test]
async fn an_alerts_channel_that_all_can_see_names_no_bot_of_another_server_even_one_that_is_gone() {
    let rig = rig();
    let (home, other) = (&rig.discord, &rig.discord.add_server());
    let (mut daemon, _ceo, vault) = open(&rig, other, "").await;
    vault.set(Behaviour::Says(AUTH.into()));
    let page = rig.paged().await;
    insta::assert_snapshot!(super::reading(&page));
    assert!(rig.click(home.owner, &page, "I'm on it").await.content.contains("botcanary take"));
    rig.posted("1 of 1 bot fine").await;

    daemon.stop();
    std::fs::remove_file(rig.path("probes/vault.toml")).unwrap();
    let _daemon = rig.open(&[]).await;
    for command in ["incidents", "history"] {
        assert!(!rig.ask(command, json!({})).await.text().contains("vault"));
    }
    let sent =
        home.requests("*").into_iter().filter(|it| it.path.contains(&home.alerts.to_string()));
    assert_eq!(sent.map(|it| it.text()).find(|it| it.contains("vault")), None);
}

#[tokio::test]
async fn a_private_alerts_channel_tells_of_all_but_its_buttons_give_no_rights_and_its_fallback_no_names()
 {
    let rig = rig();
    let (home, other) = (&rig.discord, &rig.discord.add_server());
    let operator = home.add_person("ana");
    rig.configure(&format!("discord.operators = [{operator}]"));
    home.overwrite(home.alerts, home.everyone().0, 0, permission::VIEW);
    [home.canary, operator]
        .iter()
        .for_each(|it| home.overwrite(home.alerts, it.0, permission::VIEW, 0));
    let (_daemon, _ceo, vault) = open(&rig, other, "").await;
    rig.posted("2 of 2 bots fine").await;
    vault.set(Behaviour::Says(AUTH.into()));
    let page = rig.posted("🚨 vault is failing").await;
    assert!(rig.click(home.owner, &page, "Check now").await.content.contains("belongs elsewhere"));
    assert!(rig.click(home.owner, &page, "Snooze").await.content.contains("another server"));
    let probe = rig.click(operator, &page, "Check now").await.text();
    assert!(probe.contains(&format!("/channels/{}/{}/", other.guild, other.probes)), "{probe}");

    vault.set(Behaviour::Healthy);
    rig.posted("vault is back").await;
    home.fail(&format!("POST /channels/{}/messages", home.alerts), HttpFault::Html(404), 1_000);
    vault.set(Behaviour::Says("You have hit your usage limit".into()));
    let fallback = home.wait_for_message(home.probes, "refuses an alert").await;
    assert!(!fallback.text().contains("vault"));
}
