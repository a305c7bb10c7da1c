//! The right to restart the configured system units, and no others.

use serde_json::json;

use super::{MARK, system_units};
use crate::config::Config;
use crate::supervisor::{Command, Host, How, UnitName};

pub(super) fn rule_file(service: &str) -> String {
    format!("/etc/polkit-1/rules.d/50-{service}.rules")
}

/// For `host`, or for this machine. `reset-failed` is for a unit at its start limit.
pub(crate) fn polkit_rule(config: &Config, host: Option<&Host>, user: &str) -> String {
    let file = rule_file(super::name(config));
    let user = json!(user);
    let units = system_units(config, host).into_iter();
    let units: String = units.map(|unit| format!("        {},\n", json!(unit.as_str()))).collect();
    format!(
        r#"// {MARK}
// It belongs in {file}
polkit.addRule(function (action, subject) {{
    var units = [
{units}    ];
    var verbs = ["restart", "reset-failed"];
    if (action.id === "org.freedesktop.systemd1.manage-units" &&
        subject.user === {user} &&
        units.indexOf(action.lookup("unit")) >= 0 &&
        verbs.indexOf(action.lookup("verb")) >= 0) {{
        return polkit.Result.YES;
    }}
}});"#
    )
}

/// For a machine whose polkit reads no rules. It covers the units that are still named by
/// `systemd`, and those whose `command` is already the one that it recommends.
pub(crate) fn sudoers(config: &Config, user: &str) -> String {
    const COMMAND: [&str; 4] = ["sudo", "-n", "/usr/bin/systemctl", "restart"];
    let by_command: Vec<_> = config
        .services
        .values()
        .filter_map(|spec| match &spec.how {
            How::Command(Command { program, host: None }) => program.words().split_last(),
            _ => None,
        })
        .filter(|(_, start)| *start == COMMAND)
        .filter_map(|(unit, _)| UnitName::parse(unit).ok())
        .collect();
    let mut units = system_units(config, None);
    units.extend(&by_command);
    let mut text = "\
# Paste this into `sudo visudo -f /etc/sudoers.d/botcanary`. In each bot's file, put the `command`
# in place of `systemd`. Then run `botcanary unit --install` again: its sandbox would stop sudo."
        .to_owned();
    for unit in units {
        let words = COMMAND.into_iter().chain([unit.as_str()]).map(|word| json!(word).to_string());
        let escaped = unit.as_str().replace('\\', r"\\\\").replace(':', r"\:");
        text += &format!(
            "\n\n# command = [{}]\n{user} ALL=(root) NOPASSWD: /usr/bin/systemctl restart {escaped}",
            words.collect::<Vec<_>>().join(", ")
        );
    }
    text
}
