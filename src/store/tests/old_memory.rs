use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::core::*;
use crate::store::old_memory::upgrade;

const AT: &str = "2026-01-05T00:00:00.000Z";

/// A memory of the second format, with one open page.
fn with_page(key: &str, troubles: &Value) -> BTreeMap<String, String> {
    let kind = key.split(' ').next();
    let alert = json!({"at": AT, "level": "page", "kind": kind, "bots": ["ceo"], "title": "t", "text": "", "links": []});
    let call = json!({"id": 99, "key": key, "alert": alert, "troubles": troubles, "standing": "open", "due": AT});
    let flap = json!({"key": "cause auth", "paged": 1, "latest": 2, "ended_at": AT, "longest": {"secs": 1, "nanos": 0}});
    let bot = json!({"flap": flap, "called_unreliable": AT, "ladder": {"recurring": ["abort"]}});
    let notice = json!({"at": AT, "covers": [{"out_of_reach": "unit"}]});
    let memory = [
        ("roll", json!({"ceo": {"user": "7", "channel": "8", "service": "unit"}})),
        ("pager", json!({"last": 99, "calls": [call]})),
        ("pages", json!({key: {"at": AT, "covers": troubles}, "unreachable notice host": notice})),
        ("bot/ceo", bot),
        ("service/unit", json!({"warned": {"of_trend": true, "of_memory": true}})),
    ];
    memory.into_iter().map(|(key, value)| (key.to_owned(), value.to_string())).collect()
}

/// The keys that a starting core finds damaged.
fn damaged(memory: BTreeMap<String, String>) -> Vec<String> {
    let settings = Settings {
        links: Vec::new(),
        bots: Vec::new(),
        services: Vec::new(),
        hold: HOUR,
        spacing: MINUTE,
        ready_timeout: MINUTE,
        quiet_hours: None,
        mode: Mode::Watch,
    };
    let now = Now { wall: Time::default(), monotonic: Duration::ZERO, since_boot: Duration::ZERO };
    let actions = Core::new(settings, Saved { memory, ..Saved::default() }, now, 1).stop(now);
    let keys = actions.into_iter().filter_map(|action| match action {
        Action::Save(Record::Memory { key, .. }) => Some(key.strip_prefix("damaged/")?.to_owned()),
        _ => None,
    });
    keys.collect()
}

#[test]
fn each_kind_of_page_of_the_second_format_keeps_its_id_its_topic_and_its_trouble() {
    let incident = || [json!([{"incident": 1}]), json!({"incident": 1})];
    let of_service = |kind: &str| [json!([{kind: "unit"}]), json!({"service": ["unit", kind]})];
    let of_bot = |kind: &str| [json!([{kind: "ceo"}]), json!({"bot": ["ceo", kind]})];
    let stuck =
        [json!([{"conversation": ["7", "9"]}]), json!({"bot": ["ceo", {"conversation": "9"}]})];
    let recurring = [json!([]), json!({"bot": ["ceo", {"recurring": "abort"}]})];
    for (key, topic, [old, trouble]) in [
        ("cause auth", json!({"problem": ["login", ""]}), incident()),
        ("cause waiting", json!({"problem": ["waiting", ""]}), incident()),
        ("unproven ceo", json!({"bot": "ceo"}), incident()),
        ("would_restart bot ceo", json!({"bot": "ceo"}), incident()),
        ("unreachable a host", json!({"named": "a host"}), incident()),
        ("relapse unit", json!({"service": "unit"}), of_service("relapse")),
        ("would_restart unit recycle", json!({"worn": "unit"}), of_service("recycle")),
        (
            "crash_loop unit, and no longer answers",
            json!({"fallen": "unit"}),
            of_service("crash_loop"),
        ),
        ("voids it was deleted", json!({"named": "it was deleted"}), of_bot("voids")),
        ("chatter 8", json!({"channel": "8"}), of_bot("chatter")),
        ("behind ", json!("any"), of_bot("behind")),
        ("wedged 7 9", json!({"conversation": ["ceo", "9"]}), stuck),
        ("recurring ceo", json!({"cure": ["ceo", "abort"]}), recurring),
        ("blind ", json!({"link": "Discord"}), [json!(["blind"]), json!({"blind": "Discord"})]),
        ("store damage", json!("damage"), [json!([]), json!("damage")]),
    ] {
        let memory = upgrade(with_page(key, &old));
        let row: Value = serde_json::from_str(&memory["page/99"]).unwrap();
        assert_eq!((&row["key"][2], &row["troubles"]), (&topic, &json!([trouble])), "{key}");
        assert_eq!(damaged(memory), [""; 0], "{key}");
    }
}

#[test]
fn what_was_damaged_in_the_second_format_is_still_found() {
    let mut memory = with_page("fleet ", &json!(["fleet"]));
    memory.retain(|key, _| ["roll", "pager", "bot/ceo"].contains(&key.as_str()));
    memory.values_mut().for_each(|json| json.truncate(9));
    assert_eq!(damaged(upgrade(memory)), ["roster", "bot/ceo", "page/open"]);
}
