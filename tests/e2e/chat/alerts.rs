use fake_discord::{Behaviour, HttpFault, Refusal, permission};

use super::rig;
use crate::support::Rig;

fn logged_out() -> Behaviour {
    Behaviour::Says("Missing API key".to_owned())
}

/// Shuts the alerts channel as an outage would, but leaves the probes alone.
fn fail_alerts(rig: &Rig) {
    let route = format!("POST /channels/{}/messages", rig.discord.alerts);
    rig.discord.fail(&route, HttpFault::Html(503), usize::MAX);
}

#[tokio::test]
async fn a_page_pings_the_operators_and_nobody_that_a_bot_names() {
    let rig = rig();
    let qa = rig.add_bot("qa", "");
    let (ana, role) = (rig.discord.add_person("ana"), rig.discord.add_role("on call", 0));
    rig.discord.overwrite(
        rig.discord.alerts,
        rig.discord.canary.0,
        permission::MENTION_EVERYONE,
        0,
    );
    rig.configure(&format!("discord.operators = [{ana}, {role}, {}]", qa.id));
    let _daemon = rig.open(&["qa"]).await;
    qa.set(Behaviour::Says(format!("Missing API key @everyone <@{}>", rig.discord.owner)));

    let page = rig.paged().await;
    assert_eq!((&page.pinged.users, &page.pinged.roles), (&[ana].into(), &[role].into()));
    assert!(
        page.content.starts_with("🚨 qa")
            && page.content.ends_with(&format!("<@{ana}> <@&{role}>"))
    );
    assert!(!page.pinged.everyone && page.text().contains("Missing API key"), "{page:?}");
    assert!(rig.posted("qa is failing").await.pinged.is_empty());
}

#[tokio::test]
async fn a_page_for_a_role_that_cannot_be_pinged_goes_to_the_owner_too() {
    for denied in [0, permission::MENTION_EVERYONE] {
        let rig = rig();
        let (discord, role) = (&rig.discord, rig.discord.add_role("on call", 0));
        discord.overwrite(discord.alerts, discord.canary.0, 0, denied);
        rig.configure(&format!("discord.operators = [{role}]"));
        rig.add_bot("qa", "").set(logged_out());
        let _daemon = rig.open(&[]).await;
        let pinged = rig.paged().await.pinged;
        assert_eq!(pinged.roles.contains(&role), denied == 0);
        assert_eq!(pinged.users.contains(&discord.owner), denied != 0);
    }
}

#[tokio::test]
async fn an_unproven_bot_pages_the_owner_with_its_recipe_and_a_button_to_restart_once() {
    let rig = rig();
    let claw = rig.add_bot("claw", "preset = 'openclaw'\nrestart.grace = '1m'");
    claw.set(Behaviour::Deaf);
    let _daemon = rig.open(&[]).await;
    let (page, owner) = (rig.paged().await, rig.discord.owner);
    assert_eq!(page.pinged.users, [owner].into());
    let admits = format!(r#""{}": {{"users": ["{}"]"#, rig.discord.probes, rig.discord.canary);
    assert!(page.text().contains(&admits), "{}", page.text());
    assert!(rig.click(owner, &page, "Why?").await.text().contains(&admits));

    assert!(rig.click(owner, &page, "Restart once").await.text().contains("and answers"));
    assert!(rig.click(owner, &page, "Restart once").await.content.contains("out of date"));
    assert_eq!(claw.restarts(), 1);
}

#[tokio::test]
async fn alerts_that_could_not_be_posted_come_afterwards_summarised_even_after_a_restart() {
    let rig = rig();
    let texts = ["Missing API key", "API rate limit reached", "LLM request timed out"];
    let bots = ["qa", "ops", "dev"].map(|name| rig.add_bot(name, ""));
    let mut daemon = rig.open(&["qa", "ops", "dev"]).await;
    fail_alerts(&rig);
    for (bot, text) in bots.iter().zip(texts) {
        bot.set(Behaviour::Says(text.to_owned()));
        rig.wait_for_incident(&bot.name, "held");
    }
    daemon.stop();
    rig.discord.mend();

    let _daemon = rig.open(&[]).await;
    let summary = rig.posted("alerts that could not be posted earlier").await;
    assert!(summary.text().contains("ops") && summary.text().contains("dev"), "{}", summary.text());
    assert!(!summary.pinged.is_empty());
    assert_eq!(rig.all_posted("Raised at").len(), 1);
}

#[tokio::test]
async fn a_page_gets_through_a_broken_store_and_a_discord_that_refuses_all_that_is_optional() {
    let rig = rig();
    let qa = rig.add_bot("qa", "");
    qa.set(logged_out());
    std::fs::create_dir(rig.path("state")).unwrap();
    std::fs::write(botcanary::store::path(&rig.path("state")), "no database".repeat(99)).unwrap();
    for route in [
        "PATCH /channels/*/messages/*",
        "PUT /channels/*/messages/pins/*",
        "PUT /applications/*/guilds/*/commands",
    ] {
        rig.discord.fail(
            route,
            HttpFault::Refuse(Refusal::new(404, 0, "404: Not Found")),
            usize::MAX,
        );
    }
    let _daemon = rig.start();
    assert!(!rig.posted("🚨 qa").await.pinged.is_empty());
    rig.posted("Updated <t:").await;
    assert_eq!(rig.all_posted("Updated <t:").len(), 1);
}

#[tokio::test]
async fn a_page_that_the_alerts_channel_refuses_goes_to_the_probe_channel() {
    let rig = rig();
    let qa = rig.add_bot("qa", "");
    rig.discord.overwrite(rig.discord.alerts, rig.discord.canary.0, 0, permission::SEND);
    let _daemon = rig.open(&["qa"]).await;
    qa.set(logged_out());
    let page = rig.discord.wait_for_message(rig.discord.probes, "🚨 qa").await;
    assert_eq!(page.pinged.users, [rig.discord.owner].into());
}

#[tokio::test]
async fn in_the_probe_channel_nothing_but_a_probe_mentions_a_watched_bot() {
    let rig = rig();
    let qa = rig.add_bot("qa", "");
    rig.configure(&format!("discord.alerts = {}", rig.discord.probes));
    let _daemon = rig.open(&["qa"]).await;
    qa.set(Behaviour::Says(format!("Missing API key for <@{}>", qa.id)));
    for fragment in ["🚨 qa", "qa is failing", "0 of 1 bot fine"] {
        let message = rig.discord.wait_for_message(rig.discord.probes, fragment).await;
        assert!(!message.text().contains(&format!("<@{}>", qa.id)), "{}", message.text());
    }
}
