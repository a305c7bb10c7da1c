//! Earlier releases stored what a bot said as it came.

use std::fs;

use botcanary::store;
use rusqlite::Connection;

use super::{fleet, ids};
use crate::support::{Transplant, source};

/// Their quotes were cut at any letter, as this one's second key is.
const QUOTE: &str = "Bad key sk-hush1hush2hush3, or hush4Zq…";
const MASKED: &str = "Bad key [masked], or [masked]";

#[test]
fn a_key_that_an_earlier_release_stored_is_not_shown_and_leaves_the_file_at_the_upgrade() {
    let facts = fs::read_to_string(source("tests/e2e/stores/0.1.0.json")).unwrap();
    let old_store = fs::read(source("tests/e2e/stores/0.1.0.db")).unwrap();
    let (rig, bots) = fleet();
    Transplant::new(&facts, ids(&rig, &bots)).store(&rig.write("state/botcanary.db", old_store));
    bots[0].set(fake_discord::Behaviour::Deaf);
    let db = Connection::open(store::path(&rig.path("state"))).unwrap();
    let quoted = format!("'\"quote\":null', '\"quote\":{QUOTE:?}'");
    db.execute_batch(&format!(
        "UPDATE probe SET detail = '{QUOTE}';
             UPDATE incident SET record = replace(record, {quoted});
             UPDATE restart SET record = json_set(record, '$.detail', '{QUOTE}');
             UPDATE memory SET value = replace(value, {quoted});
             UPDATE note SET value = replace(value, {quoted});
             INSERT INTO note VALUES ('gone', printf('%.9000c', '-') || 'sk-hush1hush2');
             DELETE FROM note WHERE key = 'gone'"
    ))
    .unwrap();
    drop(db);
    for command in [&["history", "ceo"][..], &["incidents"]] {
        let shown = format!("{:?}", rig.list(command));
        assert!(shown.contains(MASKED) && !shown.contains("hush"), "{shown}");
    }

    let mut daemon = rig.start();
    rig.wait_for_page(super::PAGE);
    daemon.stop().success();
    let sent: String = rig.discord.requests("*").iter().map(|it| it.text()).collect();
    assert!(!sent.contains("hush"), "{sent}");
    assert!(rig.stored().contains(MASKED) && !rig.stored().contains("hush"));
}
