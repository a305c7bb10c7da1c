//! A service's own lines. A script stands in for `journalctl`; the real one is tried in the guest.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use fake_discord::{Behaviour, HttpFault};
use serde_json::json;

use super::rig;

const JOURNALCTL: &str = r#"#!/bin/sh
echo "$@" > asked
echo '03:12:41 node[7]: heap out of memory <@1> ```'
printf '03:12:40 node[7]: \033[1mlogin\033[0m with token=hush\n'"#;

#[tokio::test]
async fn logs_go_to_operators_alone_masked_and_are_never_kept() {
    let rig = rig();
    let ceo = rig.discord.add_bot("ceo");
    rig.watch("ceo", ceo.id, "restart.systemd = 'ceo'");
    rig.add_bot("ops", "");
    let script = rig.write("bin/journalctl", JOURNALCTL);
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    let mut daemon = rig.start_with(rig.command(&["run"]).env("PATH", rig.path("bin")));
    rig.wait_for_outcome("ceo", "answered");
    assert!(rig.run(&["logs", "ceo"]).success().starts_with("ceo: its log at "));
    assert!(rig.run(&["logs", "ops"]).stderr.contains("a `webhook` tells the canary of no log"));
    assert!(rig.run(&["logs", "ceo", "--incident", "9"]).stderr.contains("no such incident"));

    ceo.set(Behaviour::Silent);
    let card = rig.posted("ceo is stuck").await;
    let printed = rig.run(&["logs", "ceo"]).success();
    let lines = "03:12:40 node[7]: login with token=[masked]\n03:12:41 node[7]: heap out of memory";
    assert!(printed.starts_with("ceo, incident 1: ") && printed.contains(lines), "{printed}");
    assert!(fs::read_to_string(rig.path("asked")).unwrap().ends_with(" --unit=ceo.service\n"));
    assert!(!rig.everything_kept().contains("heap"));

    let shown = rig.click(rig.discord.owner, &card, "Logs").await.text();
    assert!(shown.contains(lines) && shown.matches("```").count() == 2, "{shown}");
    let refused = rig.click(rig.discord.add_person("guest"), &card, "Logs").await.text();
    assert!(refused.contains("Only operators"), "{refused}");

    rig.discord.fail("PATCH /webhooks/*/*/messages/@original", HttpFault::Html(404), 100);
    rig.send(rig.discord.owner, "logs", json!({"bot": "ceo"}));
    daemon.wait_for_log("cannot reply");
    assert!(!daemon.stop().stderr.contains("heap"));
    assert!(rig.all_posted("heap").is_empty(), "a private reply went to the channel");
}
