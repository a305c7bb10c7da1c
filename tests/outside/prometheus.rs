//! Prometheus' own `promtool` judges our metrics and the example rules.

use std::process::Command;

use crate::support::{Process, Rig, installed, source};

const PROMTOOL: &str = "prometheus/usr/bin/promtool";

#[test]
fn promtool_accepts_the_metrics_and_they_hold_all_that_the_rules_use() {
    let rig = Rig::new();
    // A service is named after its command, so this puts a quote and a backslash into a label.
    let odd = rig.path(r#"re"start\me"#);
    std::os::unix::fs::symlink("/bin/true", &odd).unwrap();
    rig.watch("ceo", rig.discord.add_bot("ceo").id, &format!("restart.command = [{odd:?}]"));
    let (_daemon, get) = rig.start_with_metrics();
    rig.wait_for_state("ceo", "healthy");
    rig.run(&["restart", "ceo"]).success();
    let (_, metrics) = get("/metrics");

    let mut check = rig.program("sh");
    check.args(["-c", r#""$0" check metrics < "$1""#]).arg(installed(PROMTOOL));
    Process::spawn(check.arg(rig.write("metrics", &metrics))).wait().success();

    let rules = std::fs::read_to_string(source("config/prometheus-rules.yml")).unwrap();
    let words = rules.split(|c: char| c != '_' && !c.is_alphanumeric());
    for name in words.filter(|word| word.starts_with("botcanary_")) {
        assert!(metrics.contains(&format!("\n{name}")), "the rules use {name}");
    }
}

#[test]
fn promtool_accepts_the_example_rules_and_sees_them_fire() {
    for (verb, file) in
        [("check", "config/prometheus-rules.yml"), ("test", "tests/outside/prometheus.yml")]
    {
        let mut promtool = Command::new(installed(PROMTOOL));
        Process::spawn(promtool.args([verb, "rules"]).arg(source(file))).wait().success();
    }
}
