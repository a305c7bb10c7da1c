//! The ways in which a unit ends, as D-Bus and `systemctl show` over ssh both tell them.

use botcanary::core::ProcessState::{Crashed, Misconfigured, Stopped};
use botcanary::core::RestartResult;
use botcanary::supervisor::Scope;

use super::guest::{BotUnit, Edge, rig, sh, spec};
use super::ssh::{HOST, trust};

#[test]
#[ignore = "runs in the guest"]
fn a_clean_exit_and_a_refused_config_are_told_from_a_stop() {
    trust();
    let (rig, edge) = (rig(), Edge::new());
    for (name, restart) in [("quits", "on-failure"), ("leaves", "no")] {
        let lines = format!(
            "Restart={restart}\nRestartPreventExitStatus=78 SIGABRT\nSuccessExitStatus=143\n\
             [Install]\nWantedBy=multi-user.target"
        );
        let unit = BotUnit::start(&rig, name, None, &lines);
        unit.systemctl("enable");
        let specs = [None, Some(HOST)].map(|host| spec(name, Scope::System, host));
        let ends = [
            ("kill --kill-who=main --signal=USR2", 0, "inactive", Crashed),
            ("kill --kill-who=main --signal=USR2", 78, "failed", Misconfigured),
            ("stop", 0, "inactive", Stopped),
        ];
        for (starts, (verb, status, shown, state)) in (2..).zip(ends) {
            sh(&format!("echo {status} >/run/{name}.status"));
            unit.systemctl(verb);
            for spec in &specs {
                edge.wait_for_state(spec, state);
            }
            assert_eq!(unit.show("ActiveState"), shown);
            assert_eq!(edge.restart(&specs[0]), RestartResult::Done);
            unit.wait_for_starts(starts);
        }
    }
}
