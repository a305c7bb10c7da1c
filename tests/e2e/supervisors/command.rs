use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use botcanary::core::{
    ChannelId, Cure, CureOrder, CureResult, RestartRecord, RestartResult, UserId,
};
use botcanary::evidence::report;
use botcanary::host::Hosts;
use botcanary::supervisor::{self, Finding, How, Program, Spec};
use fake_discord::PATIENCE;
use tempfile::tempdir;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::{hasty, restart, spec, supervisors};
use crate::support::{restart_record, wait_until};

fn program(folder: &Path, words: &[&str]) -> Program {
    Program::parse(words.iter().map(|&word| word.into()).collect(), folder).unwrap()
}

fn command(program: Program) -> Spec {
    spec(How::Command(supervisor::Command { program, host: None }))
}

fn shell(folder: &Path, script: &str) -> Spec {
    command(program(folder, &["sh", "-c", script]))
}

fn make_fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[tokio::test]
async fn a_command_runs_in_its_folder_without_a_shell_and_without_our_secrets() {
    let folder = tempdir().unwrap();
    let script = r#"echo "$0|$BOTCANARY_BOTS|$CARGO_PKG_NAME|${PATH:+path}" > told"#;
    let program = program(folder.path(), &["sh", "-c", script, "$HOME; *"]);
    assert!(std::env::var("CARGO_PKG_NAME").is_ok(), "this variable plays the secret");
    assert_eq!(restart(&command(program)).await, RestartResult::Done);
    assert_eq!(fs::read_to_string(folder.path().join("told")).unwrap(), "$HOME; *|ceo,ops||path\n");
}

#[tokio::test]
async fn a_failure_after_a_flood_gives_the_status_and_a_known_cause_and_keeps_the_end_aside() {
    let script = "yes | head -c 9000000; yes | head -c 900000 >&2; printf 'sk-hush: no such container' >&2; exit 3";
    let (supervisors, spec) = (supervisors(), shell(Path::new("/"), script));
    let told = "`sh` failed (exit 3, \"No such container\"): see `botcanary why ceo --output`";
    assert_eq!(
        supervisors.restart(&spec, &restart_record()).await,
        RestartResult::Failed(told.into())
    );
    let kept = &supervisors.failures(&spec)[0].output;
    assert!(kept.ends_with("sk-hush: no such container") && kept.len() < 17 << 10);
}

#[tokio::test]
async fn a_command_that_floods_for_ever_is_uncertain_at_the_timeout() {
    let result = restart(&hasty(shell(Path::new("/"), "yes >&2 & yes"))).await;
    assert!(matches!(&result, RestartResult::Uncertain(why) if why.contains("restart.timeout")));
}

#[tokio::test]
async fn giving_up_on_a_command_kills_its_children_too() {
    let folder = tempdir().unwrap();
    make_fifo(&folder.path().join("alive"));
    let mut alive = pipe::OpenOptions::new().open_receiver(folder.path().join("alive")).unwrap();
    let spec = shell(folder.path(), "(echo; exec sleep 300) > alive & wait");
    tokio::select! {
        result = restart(&spec) => panic!("it should hang, and gave {result:?}"),
        started = alive.read_u8() => started.unwrap(),
    };
    let end_of_file = tokio::time::timeout(PATIENCE, alive.read(&mut [0])).await;
    assert_eq!(end_of_file.expect("the child lives on").unwrap(), 0);
}

#[test]
fn a_daemon_that_a_command_leaves_behind_outlives_us_and_can_still_write() {
    let folder = tempdir().unwrap();
    let daemon = "until [ -e go ] || [ ! -d \"$PWD\" ]; do sleep 0.05; done; \
                  head -c 500000 /dev/zero && echo log >&2 && : > survived";
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let result = runtime.block_on(restart(&shell(folder.path(), &format!("({daemon}) &"))));
    assert_eq!(result, RestartResult::Done);

    drop(runtime);
    fs::write(folder.path().join("go"), "").unwrap();
    wait_until("the daemon to write its log", || folder.path().join("survived").exists());
}

#[tokio::test]
async fn fresh_runs_first_only_when_asked_and_its_failure_does_not_cancel_the_restart() {
    let folder = tempdir().unwrap();
    let fresh = Some(program(folder.path(), &["sh", "-c", "echo fresh >> log; exit 1"]));
    let spec = Spec { fresh, ..shell(folder.path(), "echo restart >> log") };
    assert_eq!(restart(&spec).await, RestartResult::Done);

    let record = RestartRecord { fresh: true, ..restart_record() };
    let (why, restart) = ("`sh` failed (exit 1)".into(), RestartResult::Done.into());
    assert_eq!(
        supervisors().restart(&spec, &record).await,
        RestartResult::WithoutFresh { why, restart }
    );
    assert_eq!(fs::read_to_string(folder.path().join("log")).unwrap(), "restart\nfresh\nrestart\n");
}

#[tokio::test]
async fn a_report_is_capped_and_dated_and_a_fifo_is_no_report() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("report");
    let hosts = Hosts::default();
    fs::write(&path, "working ".repeat(100_000)).unwrap();
    let hour = Duration::from_hours(1);
    fs::File::open(&path).unwrap().set_modified(std::time::SystemTime::now() - hour).unwrap();
    let report = report::read(&hosts, None, &path).await.unwrap();
    assert_eq!(report.text.unmasked(), "working ".repeat(512).trim_end());
    assert!((hour..2 * hour).contains(&report.age));

    fs::remove_file(&path).unwrap();
    make_fifo(&path);
    assert_eq!(report::read(&hosts, None, &path).await, None);
    let finding = report::check(&hosts, None, &path).await;
    assert!(
        matches!(&finding.unwrap(), Finding::Fault { what, .. } if what.contains("not a regular file"))
    );
}

#[tokio::test]
async fn a_check_runs_nothing_and_finds_a_program_that_is_missing_or_not_executable() {
    let folder = tempdir().unwrap();
    let findings = supervisors().check(&shell(folder.path(), ": > ran")).await;
    assert!(matches!(findings[..], [Finding::Fine(_)]) && !folder.path().join("ran").exists());

    fs::write(folder.path().join("plain"), "").unwrap();
    for (name, hint) in [("no-such-program", "Install it"), ("./plain", "chmod +x")] {
        let findings = supervisors().check(&command(program(folder.path(), &[name]))).await;
        assert!(
            matches!(&findings[..], [Finding::Fault { cure, .. }] if cure.contains(hint)),
            "{findings:?}"
        );
    }
}

#[tokio::test]
async fn first_is_told_its_bot_and_is_uncertain_at_the_timeout() {
    let folder = tempdir().unwrap();
    let order = CureOrder {
        cure: Cure::First,
        service: "gateway".into(),
        name: "ceo; x".into(),
        bot: UserId(1),
        channel: ChannelId(2),
    };
    let with = |script| Spec {
        first: Some(program(folder.path(), &["sh", "-c", script, "--bot={bot}"])),
        ..shell(folder.path(), ": > restarted")
    };
    let tells = with(r#"echo "$0|$BOTCANARY_SERVICE|$CARGO_PKG_NAME" > told"#);
    assert_eq!(supervisors().first(&tells, &order).await, CureResult::Done);
    assert_eq!(fs::read_to_string(folder.path().join("told")).unwrap(), "--bot=ceo; x|gateway|\n");
    let told = "`sh` failed (exit 4): see `botcanary why ceo; x --output`";
    let failed = supervisors().first(&with("echo sk-hush; exit 4"), &order).await;
    assert_eq!(failed, CureResult::Failed(told.into()));
    let late = supervisors().first(&hasty(with("sleep 300")), &order).await;
    assert!(matches!(late, CureResult::Uncertain(_)) && !folder.path().join("restarted").exists());
}

#[tokio::test]
async fn a_pid_file_names_the_main_process_and_a_check_tells_why_it_does_not() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("pid");
    let spec = Spec { pid_file: Some(path.clone()), ..shell(folder.path(), "true") };
    let main = async || supervisors().inspect(&spec).await.pids.map(|pids| pids.main);
    assert_eq!(main().await, None);
    assert!(matches!(supervisors().check(&spec).await[1], Finding::Advice { .. }));
    fs::write(&path, "soon").unwrap();
    assert_eq!(main().await, None);
    assert!(matches!(supervisors().check(&spec).await[1], Finding::Fault { .. }));
    fs::write(&path, "4242\n").unwrap();
    assert_eq!(main().await, Some(4242));
}
