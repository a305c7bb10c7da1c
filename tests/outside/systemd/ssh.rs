//! Units on another host, which the guest's own sshd plays.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use botcanary::core::{Bytes, ProcessState, RestartRecord, RestartResult};
use botcanary::evidence::report;
use botcanary::supervisor::{Finding, Program, Scope, Spec};
use fake_discord::Behaviour;

use super::guest::{
    BotUnit, Edge, eventually, rig, sh, spec, status_file, wait_for_doctor, wait_for_text,
};
use crate::support::restart_record;

pub const HOST: &str = "ops@127.0.0.1";

/// Lets root log in as `ops`, with the key restricted as the manual says.
pub fn trust() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        sh(r#"ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
              echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
              printf '%s\n' 'KexAlgorithms curve25519-sha256' 'ControlMaster auto' \
                  'ControlPersist 1h' 'ControlPath ~/.ssh/%C' >/root/.ssh/config
              install -d -o ops /home/ops/.ssh
              echo "restrict,from=\"127.0.0.1\" $(cat /root/.ssh/id_ed25519.pub)" >/home/ops/.ssh/authorized_keys
              ssh ops@127.0.0.1 true"#);
    });
}

#[test]
#[ignore = "runs in the guest"]
fn a_zombie_on_another_host_is_restarted_by_a_user_who_may_restart_nothing_else() {
    trust();
    let (rig, edge) = (rig(), Edge::new());
    let far = BotUnit::start(&rig, "far", None, "Restart=always");
    let other = BotUnit::start(&rig, "neighbour", None, "");
    far.watch(&rig, &format!("host = '{HOST}'\ngrace = '20s'"));
    let rule = rig.run(&["unit", "--host", HOST]).success();
    fs::write("/etc/polkit-1/rules.d/50-ops.rules", rule).unwrap();
    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());

    far.bot.set(Behaviour::Silent);
    wait_for_text("phase=rescued", || daemon.log());
    assert_eq!(far.starts(), 2);
    drop(daemon);

    assert!(matches!(edge.check(&spec("far", Scope::System, Some(HOST)))[..], [Finding::Fine(_)]));
    let neighbour = spec("neighbour", Scope::System, Some(HOST));
    let findings = edge.check(&neighbour);
    assert!(
        matches!(&findings[..], [Finding::Fault { cure, .. }] if cure.contains("polkit")),
        "{findings:?}"
    );
    assert!(
        matches!(edge.restart(&neighbour), RestartResult::Failed(why) if why.contains("not allow"))
    );
    assert_eq!((far.starts(), other.starts()), (2, 1));
}

#[test]
#[ignore = "runs in the guest"]
fn state_memory_the_report_and_fresh_work_for_a_user_unit_on_another_host() {
    trust();
    let (rig, edge) = (rig(), Edge::new());
    let unit = BotUnit::start(&rig, "away", Some("ops"), "Restart=always\nExecStopPost=false");
    let odd = "it's a $(report)";
    let fresh = ["mv", odd, "archived"].map(String::from).into();
    let away = Spec {
        report_file: Some(odd.into()),
        fresh: Some(Program::parse(fresh, Path::new("/")).unwrap()),
        ..spec("away", Scope::User, Some(HOST))
    };
    fs::write(Path::new("/home/ops").join(odd), "quota resets 15:00\n").unwrap();
    unit.bloat();
    let process = edge.wait_for(&away, |process| process.memory > Some(Bytes(100 << 20)));
    assert_eq!((process.state, process.run), (ProcessState::Running, unit.show("InvocationID")));
    let report = eventually("the report", || {
        let read = report::read(edge.supervisors.hosts(), away.host(), Path::new(odd));
        edge.runtime.block_on(read).ok_or_else(String::new)
    });
    let uptime = edge.wait_for_state(&away, ProcessState::Running).uptime;
    assert_eq!(report.text.unmasked(), "quota resets 15:00\n");
    assert!(Some(report.age) < uptime && uptime < Some(Duration::from_mins(20)), "{uptime:?}");
    assert!(matches!(edge.check(&away)[..], [Finding::Fine(_), Finding::Fine(_)]));

    let record = RestartRecord { fresh: true, ..restart_record() };
    assert_eq!(
        edge.runtime.block_on(edge.supervisors.restart(&away, &record)),
        RestartResult::Done
    );
    unit.wait_for_starts(2);
    assert!(Path::new("/home/ops/archived").exists());

    unit.systemctl("kill --kill-who=main --signal=KILL");
    unit.wait_for_starts(3);
    let next = edge.wait_for(&away, |process| process.last_exit.is_some());
    assert_eq!((next.restarts, next.last_exit.unwrap().as_str()), (1, "killed by SIGKILL"));
    unit.systemctl("stop");
    edge.wait_for_state(&away, ProcessState::Stopped);
}

#[test]
#[ignore = "runs in the guest"]
fn an_agents_records_are_read_on_another_host_and_its_stopped_process_continues() {
    trust();
    let rig = rig();
    let unit = BotUnit::start(&rig, "deep", Some("ops"), "Restart=always");
    let main = unit.show("MainPID");
    sh(&format!("runuser -u ops -- sh -c '{}'", status_file("/home/ops", &main)));
    unit.watch(&rig, &format!("user = true\nhost = '{HOST}'"));
    rig.amend("probes/deep.toml", "preset = 'claude-code'");
    wait_for_doctor(&rig, "and Claude Code's records");

    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());
    sh(&format!("kill -STOP {main}"));
    unit.bot.set(Behaviour::Deaf);
    wait_for_text("S", || sh(&format!("ps -o state= -p {main}")));
}

#[test]
#[ignore = "runs in the guest"]
fn a_host_that_hangs_or_would_prompt_is_unreachable() {
    trust();
    let (edge, mute) = (Edge::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let hanging = format!("ssh://ops@{}", mute.local_addr().unwrap());
    for (host, timeout, reason) in [
        (hanging.as_str(), 2, "no answer"),
        ("alice@127.0.0.1", 60, "Permission denied"),
        ("ops@localhost", 60, "Host key verification failed"),
    ] {
        let spec = Spec {
            timeout: Duration::from_secs(timeout),
            ..spec("far", Scope::System, Some(host))
        };
        // On a busy machine, even a refusal may come too late.
        eventually(reason, || match edge.inspect(&spec).process.unwrap().unwrap_err() {
            found if found.what == host && found.reason.contains(reason) => Ok(()),
            other => Err(format!("{other:?}")),
        });
    }
}
