use botcanary::core::DAY;
use botcanary::store::Store;
use fake_discord::{HttpFault, Refusal, permission};
use serde_json::json;

use super::{CALM, reading, rig};

#[tokio::test]
async fn one_pinned_board_follows_the_fleet_and_the_canary_across_a_restart() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let mut daemon = rig.open(&["ceo"]).await;
    let board = rig.posted("1 of 1 bot fine").await;
    assert!(board.pinned && reading(&board).contains("Updated <time:R>"));
    rig.ask("pause", json!({"bot": "ceo"})).await;
    assert_eq!(rig.posted("**ceo** · paused").await.id, board.id);

    daemon.stop();
    assert_eq!(rig.all_posted("The canary is stopped")[0].id, board.id);
    let _daemon = rig.open(&[]).await;
    assert_eq!(rig.posted("**ceo** · paused").await.id, board.id);
}

#[tokio::test]
async fn probes_that_change_nothing_cost_no_edit() {
    let rig = rig();
    let ceo = rig.add_bot("ceo", "every = '200ms'\ntimeout = '1m'\nslow = '50s'");
    let _daemon = rig.open(&["ceo"]).await;
    let board = rig.posted("1 of 1 bot fine").await;
    let probes = || rig.discord.pings(rig.discord.probes, ceo.id).len();
    let enough = probes() + 12;
    rig.discord.wait_until("a dozen more probes", |_| probes() >= enough).await;
    assert_eq!(rig.posted("1 of 1 bot fine").await.edits, board.edits);
}

#[tokio::test]
async fn a_board_that_is_deleted_or_too_old_to_edit_is_replaced_with_or_without_a_pin() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    rig.discord.delete(&rig.posted("1 of 1 bot fine").await).unwrap();
    rig.ask("pause", json!({"bot": "ceo"})).await;
    let pinned = |_: &_| rig.all_posted("· paused").into_iter().find(|board| board.pinned);
    let second = rig.discord.wait_for("a second board", pinned).await;

    rig.age_messages_at_once();
    rig.discord.overwrite(rig.discord.alerts, rig.discord.canary.0, 0, permission::PIN);
    rig.ask("resume", json!({"bot": "ceo"})).await;
    assert_ne!(rig.posted("1 of 1 bot fine").await.id, second.id);
    rig.discord.wait_until("the old one to go", |_| rig.all_posted("Updated <t:").len() == 1).await;
}

#[tokio::test]
async fn a_board_in_a_thread_that_discord_has_archived_is_replaced() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    let _daemon = rig.open(&["ceo"]).await;
    let first = rig.posted("1 of 1 bot fine").await;
    let archived = HttpFault::Refuse(Refusal::new(400, 50_083, "Thread is archived"));
    rig.discord.fail("PATCH /channels/*/messages/*", archived, 1);
    rig.ask("pause", json!({"bot": "ceo"})).await;
    assert_ne!(rig.posted("**ceo** · paused").await.id, first.id);
}

#[tokio::test]
async fn a_digest_that_fell_due_while_we_were_away_is_posted_once() {
    let rig = rig();
    let _ceo = rig.add_bot("ceo", CALM);
    rig.open(&["ceo"]).await.stop();
    assert_eq!(rig.all_posted("The week"), []);
    let store = Store::open(&rig.path("state")).unwrap();
    store.saved().await.unwrap();
    store.put("chat.digest", json!(botcanary::clock::wall() - 30 * DAY).to_string()).await.unwrap();
    store.close().await.unwrap();

    let mut daemon = rig.open(&[]).await;
    let digest = rig.posted("The week: no incidents").await;
    assert!(digest.text().contains("to 1 bot · 100% answered") && digest.pinged.is_empty());
    assert_eq!(digest.attachments.len(), 1, "it has the fleet's picture");
    rig.posted("1 of 1 bot fine").await;
    daemon.stop();
    let _daemon = rig.open(&[]).await;
    rig.posted("1 of 1 bot fine").await;
    assert_eq!(rig.all_posted("The week").len(), 1);
}
