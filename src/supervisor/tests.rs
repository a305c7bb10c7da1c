use std::path::Path;

use super::*;

/// The table in `docs/supervisors.md` is written from the kinds.
#[test]
fn the_manual_has_each_kinds_row() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/supervisors.md");
    let page = std::fs::read_to_string(path).unwrap();
    let head = "| key | also takes | a restart is over when | the canary also learns |\n|---|---|---|---|\n";
    let rows = KINDS.iter().map(|(Kind { key, tells, docs: [end, learns], .. }, options)| {
        let takes = options
            .iter()
            .chain(tells.key().as_ref())
            .map(|it| format!("`{it}`"))
            .collect::<Vec<_>>();
        format!("| `{key}` | {} | {end} | {learns} |\n", takes.join(", "))
    });
    let (before, rest) = page.split_once(head).unwrap();
    let (_, after) = rest.split_once("\n\n").unwrap();
    let wanted = format!("{before}{head}{}\n{after}", rows.collect::<String>());
    if page != wanted {
        std::fs::write(path, wanted).unwrap();
        panic!("docs/supervisors.md was out of date, and is now mended: commit it");
    }
}

#[test]
fn a_unit_may_leave_out_its_suffix_and_can_never_be_a_pattern_or_an_option() {
    for (written, name) in [(" ceo\n", "ceo.service"), ("bot@a.b.service", "bot@a.b.service")] {
        assert_eq!(UnitName::parse(written).unwrap().as_str(), name);
    }
    for bad in ["", "ceo*", "-H", "a b", "a;b", "bot@.service", "bots.target", &"x".repeat(300)] {
        assert!(UnitName::parse(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_workload_takes_kubectls_spellings() {
    let name = |text| Workload::parse(text).map(|workload| workload.to_string()).ok();
    assert_eq!(name("bots/Deployment.apps/ceo").unwrap(), "bots/deployment/ceo");
    assert_eq!(name("bots/sts/ceo").unwrap(), "bots/statefulset/ceo");
    assert_eq!(["deploy/ceo", "bots/pod/ceo", "bots/deploy/--all"].map(name), [None, None, None]);
}

#[test]
fn a_misspelt_placeholder_is_refused_and_json_is_not() {
    assert!(webhook::body(r#"{"a": {"b": "{bot}"}, "c": {}}"#.into()).is_ok());
    assert!(webhook::body("{bott}".into()).unwrap_err().contains("`{bott}` is not a placeholder"));
}

#[test]
fn a_commands_arguments_tell_services_apart_and_are_never_shown() {
    let command = |argument: &str| {
        let program = Program::parse(vec!["/bin/curl".into(), argument.into()], Path::new("/"));
        How::Command(Command { program: program.unwrap(), host: None })
    };
    // The name keys the budget in the store, so it must never change.
    assert_eq!(command("hunter2").service_name().as_str(), "curl-806017086a");
    assert_ne!(command("hunter2").service_name(), command("hunter3").service_name());
    assert!(!format!("{:?}", command("hunter2")).contains("hunter2"));
}

#[test]
fn people_are_told_the_means_of_a_restart_and_not_its_digest() {
    let told = |name: &str| of_service(&name.into());
    assert_eq!(told("webhook-db8c7e9c69"), "via webhook");
    assert_eq!(told("docker-compose-806017086a"), "via docker-compose");
    for name in ["claude-discord.service", "a/deployment/b-5d8f7c9b64", "a.service on b-0123456789"]
    {
        assert_eq!(told(name), format!("of {name}"));
    }
}

#[test]
fn a_command_written_as_one_line_is_refused_with_the_cure() {
    let refusal = Program::parse(vec!["docker restart ceo".into()], Path::new("/")).unwrap_err();
    assert!(refusal.contains("quote each word"), "{refusal}");
}
