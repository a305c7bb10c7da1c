//! The rights that a user needs to restart system units, and no more.

use std::collections::BTreeSet;

use serde_json::json;

use crate::restarter::UnitName;

pub(crate) const RULE_FILE: &str = "/etc/polkit-1/rules.d/50-botcanary.rules";

/// A polkit rule. `reset-failed` is for a unit at its start limit.
pub(crate) fn rule(user: &str, units: &BTreeSet<&UnitName>) -> String {
    let user = json!(user);
    let units: Vec<_> =
        units.iter().map(|unit| format!("        {}", json!(unit.as_str()))).collect();
    let units = units.join(",\n");
    format!(
        r#"polkit.addRule(function (action, subject) {{
    var units = [
{units}
    ];
    var verbs = ["restart", "reset-failed"];
    if (action.id === "org.freedesktop.systemd1.manage-units" &&
        subject.user === {user} &&
        units.indexOf(action.lookup("unit")) >= 0 &&
        verbs.indexOf(action.lookup("verb")) >= 0) {{
        return polkit.Result.YES;
    }}
}});
"#
    )
}
