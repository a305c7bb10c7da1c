use botcanary::core::{HOUR, MINUTE, Time};
use fake_discord::{Behaviour, HttpFault};
use serde_json::{Value, json};

use super::{PATIENT, rig};

const CARD: &str = "\nIncident ";

#[tokio::test]
async fn one_card_goes_from_confirmation_to_recovery_and_pings_nobody() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", PATIENT);
    let _daemon = rig.open(&["ceo"]).await;
    let card = rig.strike(&ceo).await;
    assert_eq!(card.buttons(), ["Why?", "Restart now", "Wait 1h"]);
    let mention =
        rig.discord.say(rig.discord.owner, rig.discord.general, &format!("<@{}> hi", ceo.id));
    let link = format!("/{}/{})", rig.discord.general, mention.unwrap().id);
    assert_eq!(rig.posted(&link).await.id, card.id);

    let reply = rig.click(rig.discord.owner, &card, "Restart now").await;
    assert!(reply.text().contains("ceo was restarted, and answers"), "{}", reply.text());
    let back = rig.posted("ceo is back").await;
    assert_eq!((back.id, back.buttons()), (card.id, vec!["History"]));
    assert!(back.text().contains("1 mention missed"), "{}", back.text());
    assert_eq!(rig.click(rig.discord.owner, &back, "History").await.attachments.len(), 1);
    assert!(rig.all_posted("").iter().all(|message| message.pinged.is_empty()));

    // A phone may still show the card as it was.
    for button in ["Restart now", "Wait 1h"] {
        assert!(rig.click(rig.discord.owner, &card, button).await.content.contains("out of date"));
    }
    assert!(ceo.restarts() == 1 && rig.status("ceo")["paused_until"].is_null());
}

#[tokio::test]
async fn a_card_and_its_buttons_survive_a_crash() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", PATIENT);
    let mut daemon = rig.open(&["ceo"]).await;
    let card = rig.strike(&ceo).await;
    daemon.kill();

    let _daemon = rig.open(&[]).await;
    let asked = botcanary::clock::wall();
    assert!(rig.click(rig.discord.owner, &card, "Wait 1h").await.content.contains("Paused ceo"));
    let until: Time = serde_json::from_value(rig.status("ceo")["paused_until"].clone()).unwrap();
    assert!((HOUR..HOUR + 5 * MINUTE).contains(&until.since(asked)));

    rig.click(rig.discord.owner, &rig.posted("is paused by").await, "Resume").await;
    assert!(rig.status("ceo")["paused_until"].is_null());
    ceo.set(Behaviour::Healthy);
    assert_eq!(rig.posted("ceo is back").await.id, card.id);
    assert_eq!(rig.all_posted(CARD).len(), 1);
}

#[tokio::test]
async fn a_card_that_is_deleted_or_too_old_to_edit_is_posted_anew() {
    let rig = rig();
    let [ceo, ops] = ["ceo", "ops"].map(|name| rig.add_bot(name, PATIENT));
    let _daemon = rig.open(&["ceo", "ops"]).await;
    rig.discord.delete(&rig.strike(&ceo).await).unwrap();
    ceo.set(Behaviour::Healthy);
    rig.posted("ceo is back").await;

    let old = rig.strike(&ops).await;
    rig.age_messages_at_once();
    ops.set(Behaviour::Healthy);
    assert_ne!(rig.posted("ops is back").await.id, old.id);
    rig.discord.wait_until("the old card to go", |_| rig.all_posted(CARD).len() == 2).await;
}

#[tokio::test]
async fn a_card_whose_post_got_no_response_is_not_doubled() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", PATIENT);
    let _daemon = rig.open(&["ceo"]).await;
    let card = rig.strike(&ceo).await;
    rig.ask("pause", json!({"bot": "ceo"})).await;
    rig.discord.fail("POST /channels/*/messages", HttpFault::ResponseLost, 4);
    rig.discord.delete(&card).unwrap();
    rig.run(&["restart", "ceo"]);
    rig.run(&["resume", "ceo"]).success();
    rig.posted("ceo is back").await;
    assert_eq!(rig.all_posted(CARD).len(), 1);
}

#[tokio::test]
async fn a_fleet_that_fails_together_shares_a_card() {
    let rig = rig();
    rig.configure("fleet.hold = '1h'\ndefaults = { every = '2s', timeout = '2s' }");
    let bots: Vec<_> =
        (10..22).map(|number| rig.add_bot(&format!("bot{number}"), PATIENT)).collect();
    let _daemon = rig.open(&[]).await;
    rig.posted("12 of 12 bots fine").await;
    bots.iter().for_each(|bot| _ = bot.set(Behaviour::Silent));
    let shared = rig.posted("7 more bots failing").await;
    assert_eq!(rig.all_posted(CARD).len(), 5);
    assert!(rig.click(rig.discord.owner, &shared, "All bots").await.text().contains("Page 1 of 2"));
    let incidents = rig.click(rig.discord.owner, &shared, "Incidents").await;
    assert!(rig.click(rig.discord.owner, &incidents, "Next").await.text().contains("page 2 of 4"));

    bots.iter().for_each(|bot| _ = bot.set(Behaviour::Healthy));
    assert_eq!(rig.posted("7 more incidents ended").await.id, shared.id);
}

#[tokio::test]
async fn a_recycle_that_works_makes_no_noise() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", "timeout = '3s'\nrestart = { max_uptime = '2s', grace = '1m' }");
    let mut daemon = rig.open(&["ceo"]).await;
    rig.discord.wait_until("a recycle", |_| ceo.restarts() >= 1).await;
    let verified = |probe: &Value| probe["purpose"] == "verify" && probe["outcome"] == "answered";
    rig.wait_for_listed(&["history", "ceo"], "its verification", verified);
    daemon.stop();
    let mut posted = rig.all_posted("");
    posted.retain(|message| message.kind == 0 && !message.text().contains("The canary is stopped"));
    assert_eq!(posted, []);
}
