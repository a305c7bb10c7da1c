//! The button Roll back, from the page to its outcome.

use std::fs;

use super::{reading, rig};
use crate::configs::GOOD;

#[tokio::test]
async fn a_rollback_shows_what_it_undoes_and_its_yes_is_for_that_version_alone() {
    let rig = rig();
    let (ceo, _daemon) = rig.with_config("");
    let (owner, on_disk) = (rig.discord.owner, || fs::read_to_string(rig.path("bot/bot.json")));
    rig.write("bot/bot.json", "{");
    let page = rig.paged().await;
    let stale = rig.click(owner, &page, "Roll back").await;
    assert!(stale.text().contains("This would be undone"), "{}", reading(&stale));

    let shown = rig.status("ceo")["config"]["rollback"]["version"].take();
    rig.write("bot/bot.json", "{ ");
    rig.wait_for_config("the second edit", |it| it["rollback"]["version"] != shown);
    let pressed = rig.discord.press(owner, &stale, "Roll back").send();
    let refused = |_: &_| pressed.original().filter(|it| it.text().contains("has changed again"));
    rig.discord.wait_for("the refusal", refused).await;
    assert_eq!(on_disk().unwrap(), "{ ");

    let question = rig.click(owner, &page, "Roll back").await;
    assert!(question.text().contains("changed again since the page"), "{}", reading(&question));
    let pressed = rig.discord.press(owner, &question, "Roll back").send();
    let done = |_: &_| pressed.original().filter(|it| it.text().contains("and it answers"));
    assert!(rig.discord.wait_for("the outcome", done).await.text().contains("is kept in"));
    assert_eq!((on_disk().unwrap().as_str(), ceo.restarts()), (GOOD, 0));
    rig.posted("Over: ").await;
}
