//! A bad night, as its messages tell it. With `--nocapture`, the first test prints them.

use fake_discord::{Behaviour, Message};
use serde_json::json;

use super::{PATIENT, reading, rig};
use crate::support::{CALM, Rig};

const AUTH: &str = "Authentication failed";

impl Rig {
    async fn message(&self, old: &Message, fragment: &str) -> Message {
        let find = |_: &_| self.all_posted(fragment).into_iter().find(|it| it.id == old.id);
        self.discord.wait_for(fragment, find).await
    }
}

#[tokio::test]
async fn each_card_and_page_says_what_is_wrong_what_the_canary_does_and_what_to_do() {
    let rig = rig();
    rig.configure("defaults.restart.backoff = '10m'");
    let [login, task, hung] = [("billing", ""), ("writer", PATIENT), ("search", "")]
        .map(|(name, toml)| rig.add_bot(name, toml));
    let siblings = ["sales", "support"].map(|name| rig.discord.add_bot(name));
    for bot in &siblings {
        rig.watch(&bot.name, bot.id, "restart = { command = ['false'], grace = '1m' }");
    }
    let fine = Vec::from_iter((1..=6).map(|number| rig.add_bot(&format!("fine{number}"), "")));
    let _daemon =
        rig.open(&["billing", "writer", "search", "sales", "support", &fine[5].name]).await;

    login.set(Behaviour::Says(AUTH.into()));
    rig.posted("🚨 billing").await;
    rig.strike(&task).await;
    hung.set(Behaviour::Deaf);
    rig.posted("search is back").await;
    siblings.iter().for_each(|bot| _ = bot.set(Behaviour::Deaf));
    rig.posted("could not be restarted").await;
    let waits = |_: &_| {
        rig.all_posted("run in one service")
            .into_iter()
            .find(|it| it.text().contains("restarts it at"))
    };
    let shared = rig.discord.wait_for("the gateway's card", waits).await;
    rig.posted("does not restart it").await;

    let messages = rig.all_posted("");
    println!(
        "{}",
        Vec::from_iter(
            messages
                .iter()
                .map(Message::text)
                .zip(&messages)
                .map(|(text, it)| format!("{text}\n{:?}", it.buttons()))
        )
        .join("\n\n---\n\n")
    );
    assert_eq!(
        rig.all_posted("Incident").iter().filter(|it| it.text().contains("sales")).count(),
        1
    );
    assert!(shared.text().contains("support"));
    let first_buttons = [
        ("🚨 billing", "Check now"),
        ("🔴 billing", "Check now"),
        ("🔴 sales and support", "Check now"),
        ("🔴 writer", "Why?"),
        ("could not be restarted", "Check now"),
    ];
    for (fragment, button) in first_buttons {
        let message = &rig.all_posted(fragment)[0];
        let text = message.text();
        let places = [fragment, "**The canary**", "**You:**"].map(|it| text.find(it).expect(it));
        let is_led_by_it = places.iter().min() == places.first();
        assert!(is_led_by_it && message.buttons()[0] == button, "{}", reading(message));
        assert!(!fragment.contains("billing") || !message.buttons().contains(&"Restart now"));
    }
}

#[tokio::test]
async fn a_page_is_snoozed_taken_checked_and_then_says_that_it_is_over() {
    let rig = rig();
    let qa = rig.add_bot("qa", &format!("{CALM}\nfailures = 1"));
    let mut daemon = rig.open(&["qa"]).await;
    let (owner, stranger) = (rig.discord.owner, rig.discord.add_person("eve"));
    qa.set(Behaviour::Says(AUTH.into()));
    rig.ask("probe", json!({"bot": "qa"})).await;
    let page = rig.paged().await;

    assert!(rig.click(stranger, &page, "I'm on it").await.text().contains("Only operators"));
    rig.click(owner, &page, "Snooze").await;
    let snoozed = rig.message(&page, "Snoozed").await;
    rig.click(owner, &snoozed, "I'm on it").await;
    let taken = rig.message(&page, "is on it").await;
    daemon.stop().success();
    let _daemon = rig.start();
    qa.set(Behaviour::Healthy);
    rig.click(owner, &taken, "Check now").await;
    let over = rig.message(&page, "Over").await;
    insta::assert_snapshot!([page, snoozed, taken, over].map(|it| reading(&it)).join("\n\n"));
}

#[tokio::test]
async fn the_quiet_hours_keep_a_page_from_both_routes_until_a_reload_ends_them() {
    let rig = rig();
    let hour =
        |ahead| (botcanary::clock::wall() + botcanary::core::HOUR * ahead).utc().format("%R");
    rig.notify_by_webhook();
    rig.configure(&format!("timezone = 'UTC'\nnotify.quiet_hours = '{}-{}'", hour(23), hour(2)));
    let qa = rig.add_bot("qa", "");
    let _daemon = rig.open(&["qa"]).await;
    qa.set(Behaviour::Says(AUTH.into()));
    let held = rig.posted("Quiet hours").await;
    assert!(held.pinged.is_empty() && rig.discord.hook_calls("notify").is_empty());

    rig.configure(&format!("notify.quiet_hours = '{}-{}'", hour(2), hour(3)));
    rig.run(&["reload"]).success();
    rig.wait_for_page("qa is failing");
    let message = rig.wait_for_notification("cause")["message"].take();
    assert!(message.as_str().unwrap().contains("renews no login. Log it in"), "{message}");
}

#[tokio::test]
async fn restart_now_on_an_open_page_works_while_the_canarys_own_restart_is_in_its_grace() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", "restart.budget = 0\nrestart.grace = '10m'");
    let _daemon = rig.open(&["ceo"]).await;
    let owner = rig.discord.owner;
    ceo.set(Behaviour::Deaf);
    let page = rig.paged().await;
    ceo.set_after_restart(Behaviour::Deaf);
    let _first = rig.send(owner, "restart", json!({"bot": "ceo"}));
    rig.wait_for_incident("ceo", "verifying");

    ceo.set_after_restart(Behaviour::Healthy);
    let reply = rig.click(owner, &page, "Restart now").await;
    assert!(reply.text().contains("was restarted, and answers"), "{}", reply.text());
    rig.message(&page, "Over").await;
    assert!(rig.click(owner, &page, "Restart now").await.content.contains("out of date"));
}
