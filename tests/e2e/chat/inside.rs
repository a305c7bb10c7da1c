//! What the canary sees inside an agent, and who is told.

use botcanary::core::{ChannelId, UserId};
use fake_discord::{Behaviour, HttpFault, permission};
use serde_json::json;

use super::{reading, rig};
use crate::support::{Process, Rig};

const INSIDE: &str = "waiting for a person";
const TOLD_LESS: &str = "are told more";

/// With a bot that misses because it waits for a person, which only its report tells.
async fn open_with_a_waiting_bot(rig: &Rig) -> Process {
    let report = rig.write("report", "idle");
    let ceo = rig.add_bot("ceo", &format!("restart.report_file = {report:?}"));
    let daemon = rig.open(&["ceo"]).await;
    rig.write("report", "waiting for leave to deploy");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "held");
    daemon
}

/// The replies to all that anyone may ask.
async fn replies(rig: &Rig, person: UserId) -> Vec<String> {
    let mut replies = vec![reading(&rig.outcome(&rig.send(person, "status", json!({}))).await)];
    for command in ["status", "why", "incidents", "history"] {
        let asked = rig.send(person, command, json!({"bot": "ceo"}));
        replies.push(reading(&rig.outcome(&asked).await));
    }
    replies
}

async fn is_told(rig: &Rig, person: UserId) -> bool {
    let why = rig.outcome(&rig.send(person, "why", json!({"bot": "ceo"}))).await.text();
    assert_ne!(why.contains(INSIDE), why.contains(TOLD_LESS), "{why}");
    why.contains(INSIDE)
}

fn hide(rig: &Rig, channel: ChannelId) {
    rig.discord.overwrite(channel, rig.discord.everyone().0, 0, permission::VIEW);
    rig.discord.overwrite(channel, rig.discord.canary.0, permission::VIEW, 0);
}

#[tokio::test]
async fn only_operators_and_those_who_see_the_alerts_are_told_of_the_inside() {
    let rig = rig();
    let [guest, colleague, operator] =
        ["guest", "colleague", "operator"].map(|name| rig.discord.add_person(name));
    let staff = rig.discord.add_role("staff", 0);
    rig.discord.give_role(colleague, staff);
    hide(&rig, rig.discord.alerts);
    rig.discord.overwrite(rig.discord.alerts, staff.0, permission::VIEW, 0);
    rig.configure(&format!("discord.operators = [{operator}]"));
    let _daemon = open_with_a_waiting_bot(&rig).await;
    assert!(rig.posted("ceo is stuck").await.text().contains(INSIDE));

    for person in [colleague, operator] {
        let [all, one, why, incidents, _] = &replies(&rig, person).await[..] else { panic!() };
        assert!([all, one, why].iter().all(|it| it.contains(INSIDE)), "{all}\n{one}\n{why}");
        assert!(why.contains("leave to deploy") && incidents.contains("for a person"), "{why}");
    }
    for reply in replies(&rig, guest).await {
        assert!(reply.contains("ceo") && reply.contains(TOLD_LESS), "{reply}");
        assert!(!reply.contains("person") && !reply.contains("deploy"), "{reply}");
    }
    let one = rig.outcome(&rig.send(guest, "status", json!({"bot": "ceo"}))).await;
    assert!(one.text().contains("zombie") && one.text().contains("in a row"), "{}", one.text());
    assert!(rig.click(guest, &one, "Why?").await.text().contains(TOLD_LESS));
}

#[tokio::test]
async fn in_a_private_thread_of_alerts_only_those_who_were_added_are_told() {
    let rig = rig();
    let [guest, colleague] = ["guest", "colleague"].map(|name| rig.discord.add_person(name));
    let added = [rig.discord.canary, colleague];
    let thread = rig.discord.add_private_thread(rig.discord.general, "alerts", &added);
    rig.configure(&format!("discord.alerts = {thread}"));
    let _daemon = open_with_a_waiting_bot(&rig).await;
    assert!(is_told(&rig, colleague).await && !is_told(&rig, guest).await);
}

#[tokio::test]
async fn when_discord_will_not_say_who_sees_the_alerts_only_operators_are_told() {
    let rig = rig();
    let colleague = rig.discord.add_person("colleague");
    let _daemon = open_with_a_waiting_bot(&rig).await;
    let route = format!("GET /channels/{}", rig.discord.alerts);
    rig.discord.fail(&route, HttpFault::Html(404), 1_000);
    assert!(!is_told(&rig, colleague).await && is_told(&rig, rig.discord.owner).await);
}

#[test]
fn the_terminal_and_the_metrics_tell_what_the_agent_is_doing() {
    let rig = rig();
    let report = rig.write("report", "idle");
    let _ceo = rig.add_bot("ceo", &format!("restart.report_file = {report:?}"));
    let (_daemon, get) = rig.start_with_metrics();
    rig.wait_for_state("ceo", "healthy");
    rig.write("report", "working on the build");
    assert_eq!(rig.wait_for_state("ceo", "busy")["agent"]["doing"], "working");
    assert!(rig.run(&["status"]).success().contains("AGENT"));
    let why = rig.run(&["why", "ceo"]).success();
    assert!(why.contains("Inside it\n  It is working.") && why.contains("the build"), "{why}");
    let metrics = get("/metrics").1;
    assert!(metrics.contains(r#"bot_agent_state{bot="ceo",state="working"} 1"#), "{metrics}");
}
