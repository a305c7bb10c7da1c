//! Pauses are the same in chat and on the command line.

use botcanary::core::{HOUR, MINUTE, Time};
use serde_json::json;

use super::rig;
use crate::support::{CALM, Rig};

fn paused_until(rig: &Rig, bot: &str) -> Time {
    serde_json::from_value(rig.status(bot)["paused_until"].clone()).unwrap()
}

#[tokio::test]
async fn a_parked_bot_outlasts_the_pause_and_the_resume_of_its_group() {
    let rig = rig();
    let _bots = ["ceo", "parked"].map(|it| rig.add_bot(it, &format!("{CALM}\ngroups = ['night']")));
    let _daemon = rig.open(&["ceo", "parked"]).await;
    rig.run(&["pause", "parked", "--for", "30d"]).success();
    let until = paused_until(&rig, "parked");

    let paused = rig.run(&["pause", "night", "--for", "3s"]).success();
    assert_eq!(paused_until(&rig, "parked"), until);
    assert!(paused.ends_with("\nA longer pause stands for parked.\n"), "{paused}");
    rig.ask("pause", json!({"bot": "Night", "for": "2h"})).await;
    assert_eq!(
        rig.run(&["resume", "c*"]).success(),
        "Still paused: ceo. ceo was paused with other bots, and `botcanary resume night` ends that.\n"
    );
    let resumed = rig.ask("resume", json!({"bot": "night"})).await.text();
    assert!(resumed.contains("Resumed ceo. Still paused: parked."), "{resumed}");
    assert_eq!(paused_until(&rig, "parked"), until);
}

#[tokio::test]
async fn both_take_a_reason_and_a_time_of_day_and_have_one_default() {
    let rig = rig();
    rig.configure("timezone = 'Asia/Tokyo'");
    let _bots = ["ceo", "ops"].map(|name| rig.add_bot(name, CALM));
    let _daemon = rig.open(&["ceo", "ops"]).await;
    rig.run(&["pause", "ceo"]).success();
    rig.ask("pause", json!({"bot": "ops"})).await;
    for bot in ["ceo", "ops"] {
        let left = paused_until(&rig, bot).since(chrono::Utc::now().into());
        assert!((HOUR - 5 * MINUTE..=HOUR).contains(&left), "{bot}: {left:?}");
    }

    let reason = "Waits for a new key. Ask Ada, or @everyone who knows where the old one was kept";
    rig.run(&["pause", "ceo", "--until", "6pm", "--reason", reason]).success();
    rig.ask("pause", json!({"bot": "ops", "until": "18:00", "reason": "token=hush"})).await;
    for bot in ["ceo", "ops"] {
        assert!(paused_until(&rig, bot).to_string().ends_with("T09:00:00.000Z"), "{bot}");
    }
    for command in ["status", "why"] {
        assert!(rig.run(&[command, "ceo"]).success().contains(reason), "{command}");
        let shown = rig.ask(command, json!({"bot": "ceo"})).await.text();
        assert!(shown.contains("Waits for a new key"), "{shown}");
    }
    assert!(rig.posted("where the old one was kept").await.pinged.is_empty());
    assert!(rig.status("ops")["reason"].as_str().unwrap().ends_with(": token=[masked]"));

    let refused = rig.ask("pause", json!({"bot": "ceo", "for": "1h", "until": "9:00"})).await;
    assert!(refused.text().contains("not both"));
    let refused = rig.run(&["pause", "ceo", "--until", "2h"]);
    assert!(refused.code == Some(1) && refused.stderr.contains("Write 18:00"), "{refused:?}");
}
