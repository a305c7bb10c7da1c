//! Which bots share a service, and what they must agree on.

use super::*;

fn pair(ceo_restart: &str, ops_restart: &str) -> Files {
    ceo(&format!("[restart]\n{ceo_restart}")).bot("ops", &format!("[restart]\n{ops_restart}"))
}

#[test]
fn bots_that_name_the_same_thing_share_a_service() {
    let same = [
        ("systemd = 'gateway'", "systemd = 'gateway.service'"),
        ("kubernetes = 'bots/deploy/x'", "kubernetes = 'bots/deployment/x'"),
        ("command = ['pm2', 'restart', '3']", "command = ['pm2', 'restart', 3]"),
        ("webhook = 'http://a/x'", "webhook = ' http://a/x '"),
        ("webhook = 'http://a'\nbody = '{bots}'", "webhook = 'http://a'\nbody = '{bots}'"),
    ];
    for (one, other) in same {
        let config = pair(one, other).load();
        assert_eq!(config.services.len(), 1, "{one}");
        assert_eq!(config.bots[0].service, config.bots[1].service);
    }
}

#[test]
fn bots_whose_restarts_differ_have_a_service_each() {
    let different = [
        ("systemd = 'x'", "systemd = 'x'\nuser = true"),
        ("systemd = 'x'", "systemd = 'x'\nhost = 'box2'"),
        ("command = ['pm2', 'a']", "command = ['pm2', 'b']"),
        ("webhook = 'http://a'\nbody = '1'", "webhook = 'http://a'\nbody = '2'"),
        ("webhook = 'http://a'\nbody = '{bot}'", "webhook = 'http://a'\nbody = '{bot}'"),
        ("webhook = 'http://a/{bot}'", "webhook = 'http://a/{bot}'"),
    ];
    for (one, other) in different {
        assert_eq!(pair(one, other).load().services.len(), 2, "{other}");
    }
}

#[test]
fn a_bots_name_stays_one_part_of_a_url() {
    let config = Files::new().bot("the ceo-2", "restart.webhook = 'http://a/{bot}/restart'").load();
    let crate::supervisor::How::Webhook(webhook) = &config.services.values().next().unwrap().how
    else {
        panic!("not a webhook");
    };
    assert_eq!(webhook.url.expose(), "http://a/the%20ceo-2/restart");
}

#[test]
fn a_disagreement_names_both_files_and_each_field() {
    let files =
        pair("systemd = 'x'\nbudget = 3", "systemd = 'x'\ngrace = '9m'\nreport_file = '/r'");
    assert_eq!(
        files.faults(),
        "probes/ops.toml:2: this bot shares the service x.service with probes/ceo.toml:2, but they \
         disagree on `grace` (9 min here, 5 min there), `budget` (10 here, 3 there) and \
         `report_file`. Set the same in both files, or once under [defaults.restart]"
    );
}

#[test]
fn a_disagreement_on_secrets_names_the_fields_alone() {
    let hook = |key| format!("webhook = 'http://a'\nsecret = '{key}'\nheaders.Key = '{key}'");
    let faults = pair(&hook("hunter1"), &hook("hunter2")).faults();
    assert!(
        faults.contains("on `headers` and `secret`.") && !faults.contains("hunter"),
        "{faults}"
    );
}

#[test]
fn a_disagreement_between_presets_says_so() {
    let files = unit("").bot("ops", "preset = 'hermes'\nrestart.systemd = 'ceo'");
    says(files.faults(), "`on` ([deaf, silent, stuck] here, [deaf, silent, context, stuck] there)");
    says(files.faults(), "only from their presets, hermes and llm");
    assert_eq!(files.main("defaults.restart.on = ['deaf']").load().services.len(), 1);
}

#[test]
fn a_refused_value_is_not_also_a_disagreement() {
    let faults = pair("systemd = 'x'\ngrace = '9m'", "systemd = 'x'\ngrace = '9M'").faults();
    assert!(!faults.contains("disagree"), "{faults}");
}

#[test]
fn a_bot_without_a_restarter_shares_nothing_with_a_unit_of_its_name() {
    let config = unit("").bot("ceo.service", "").load();
    assert_ne!(config.bots[0].service, config.bots[1].service);
}
