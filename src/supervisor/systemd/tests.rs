use std::time::Duration;

use super::likely::rank;
use super::properties::Properties;
use super::{audit, ssh};
use crate::core::ProcessState::{Changing, Crashed, Misconfigured, Running, StartLimit, Stopped};
use crate::core::{Bytes, HOUR, Policy};
use crate::supervisor::{Finding, Needs, Scope, Unit, UnitName};

/// From `NAME=value` pairs, separated by commas. A later one wins.
fn shown(pairs: &str) -> Properties {
    ssh::parse(&pairs.replace(", ", "\n"))
}

#[test]
fn a_stop_a_crash_and_the_start_limit_are_told_apart_though_all_three_have_failed() {
    let failed = "ActiveState=failed, Result=exit-code, ExecMainCode=1, ExecMainStatus=1, \
                  StartLimitBurst=5, ExecMainStartTimestampMonotonic=1000000, \
                  ExecMainExitTimestampMonotonic=5000000, ActiveExitTimestampMonotonic=5000100";
    let asked = "ActiveExitTimestampMonotonic=4000000";
    for (more, state) in [
        ("Restart=no".to_owned(), Crashed),
        ("Restart=on-abnormal".to_owned(), Crashed),
        (format!("Restart=no, {asked}"), Stopped),
        ("Restart=no, ExecMainStatus=143".to_owned(), Stopped),
        ("Restart=always".to_owned(), Stopped),
        ("Restart=always, NRestarts=5".to_owned(), StartLimit),
        (format!("Restart=always, NRestarts=9, {asked}"), Stopped),
        (format!("Result=start-limit-hit, {asked}"), StartLimit),
        (format!("Restart=no, Result=timeout, RuntimeMaxUSec=3s, {asked}"), Crashed),
        (format!("Restart=no, Result=oom-kill, {asked}"), Crashed),
        ("ActiveState=inactive".to_owned(), Stopped),
        ("ActiveState=activating".to_owned(), Changing),
        ("ActiveState=active, Job=77".to_owned(), Changing),
        ("ActiveState=active, Job=0".to_owned(), Running),
    ] {
        assert_eq!(shown(&format!("{failed}, {more}")).state(), state, "{more}");
    }
}

#[test]
fn a_clean_exit_is_told_from_a_stop_though_both_leave_the_unit_inactive() {
    let quit = "ActiveState=inactive, Result=success, Restart=on-failure, ExecMainCode=1, \
                ExecMainStatus=0, ExecMainStartTimestampMonotonic=1000000, \
                ExecMainExitTimestampMonotonic=5000000, ActiveExitTimestampMonotonic=5000100";
    for (more, state) in [
        ("Restart=on-failure", Crashed),
        ("Restart=no", Crashed),
        ("ExecMainCode=2, ExecMainStatus=1", Crashed),
        ("ExecMainStatus=75, SuccessExitStatus=75 143", Crashed),
        ("ActiveExitTimestampMonotonic=4000000", Stopped),
        ("Restart=always", Stopped),
        ("ExecMainStatus=1", Stopped),
        ("RemainAfterExit=yes", Stopped),
        ("RestartPreventExitStatus=0", Stopped),
        ("LoadState=masked", Stopped),
        ("ExecMainCode=0, ExecMainExitTimestampMonotonic=0", Stopped),
    ] {
        assert_eq!(shown(&format!("{quit}, {more}")).state(), state, "{more}");
    }
}

#[test]
fn a_status_that_prevents_a_restart_is_a_fault_of_the_config_unless_it_was_a_shutdown() {
    let failed = "ActiveState=failed, Result=exit-code, Restart=always, ExecMainCode=1, \
                  ExecMainStatus=78, RestartPreventExitStatus=6 78 143 KILL, StartLimitBurst=5, \
                  ExecMainStartTimestampMonotonic=1000000, \
                  ExecMainExitTimestampMonotonic=5000000, ActiveExitTimestampMonotonic=5000100";
    for (more, state) in [
        ("Restart=always", Misconfigured),
        ("Restart=no", Misconfigured),
        ("NRestarts=9", Misconfigured),
        ("ActiveState=inactive", Misconfigured),
        ("ExecMainCode=2, ExecMainStatus=9", Misconfigured),
        ("Restart=no, ExecMainCode=2, ExecMainStatus=6", Crashed),
        ("Restart=no, ExecMainStatus=7", Crashed),
        ("ExecMainStatus=143", Stopped),
        ("ActiveExitTimestampMonotonic=4000000", Stopped),
    ] {
        assert_eq!(shown(&format!("{failed}, {more}")).state(), state, "{more}");
    }
}

#[test]
fn memory_leaves_out_the_page_cache_and_falls_back_to_the_processes() {
    let lines = "## memory, inactive_file 3000, active_file 1000, VmRSS:\t 2 kB, VmRSS:\t 5 kB";
    let memory = |current| shown(&format!("MemoryCurrent={current}, {lines}")).memory();
    assert_eq!(memory("9000"), Some(Bytes(5_000)));
    assert_eq!(memory("18446744073709551615"), Some(Bytes(7 << 10)));
    assert_eq!(memory("[not set]"), Some(Bytes(7 << 10)));
    assert_eq!(shown("MemoryCurrent=[not set]").memory(), None);
}

#[test]
fn ages_on_a_host_go_by_its_own_clock() {
    let process = shown(
        "ActiveState=active, ExecMainStartTimestamp=Thu 1970-01-01 00:01:00.500000 UTC, \
         Now=100.000000000, EXIT_CODE=killed, EXIT_STATUS=9",
    )
    .process();
    assert_eq!(process.uptime, Some(Duration::from_millis(39_500)));
    assert_eq!((process.state, process.memory), (Running, None));
    assert_eq!(process.last_exit.unwrap(), "killed by SIGKILL");
}

#[test]
fn processes_are_named_only_if_the_main_one_can_be_seen() {
    let pids = |main| shown(&format!("MainPID={main}, ## memory, ## pids, 41, 42")).pids(None);
    assert_eq!(pids(42).map(|pids| (pids.main, pids.group)), Some((42, vec![41, 42])));
    assert_eq!((pids(0), pids(43)), (None, None));
}

fn audited(pairs: &str, preset: &str) -> Vec<Finding> {
    let unit = Unit { name: UnitName::parse("ceo").unwrap(), scope: Scope::System, host: None };
    let policy = Policy {
        max_uptime: Some(6 * HOUR),
        max_memory: Some(Bytes(2 << 30)),
        ..Policy::default()
    };
    let stop_time = (preset == "openclaw").then_some((Duration::from_secs(330), preset));
    audit::audit(&unit, &shown(pairs), Needs { policy: &policy, stop_time })
}

#[test]
fn the_audit_gives_one_drop_in_for_all_flaws_and_is_content_once_it_is_pasted() {
    let before = "Restart=no, MemoryMax=2147483648, MemoryHigh=1073741824, \
                  TimeoutStopUSec=1min 30s, RuntimeMaxUSec=7h";
    let [Finding::Advice { cure, .. }] = &audited(before, "openclaw")[..] else { panic!() };
    assert_eq!(
        cure,
        "Run `sudo systemctl edit ceo.service`, and paste:\n[Service]\nRestart=always\n\
         MemoryMax=3G\nMemoryHigh=infinity\nTimeoutStopSec=330\nRuntimeMaxSec=infinity"
    );
    let after = "Restart=always, MemoryMax=3221225472, MemoryHigh=infinity, \
                 TimeoutStopUSec=5min 30s, RuntimeMaxUSec=infinity";
    assert!(matches!(audited(after, "openclaw")[..], [Finding::Fine(_)]));
    let other = format!("{after}, TimeoutStopUSec=10s, RuntimeMaxUSec=1d");
    assert!(matches!(audited(&other, "llm")[..], [Finding::Fine(_)]));
}

#[test]
fn the_audit_gives_an_alias_its_units_own_name() {
    let named = |id| audited(&format!("Id={id}, MemoryMax=3221225472"), "llm");
    assert!(matches!(named("ceo.service")[..], [Finding::Fine(_)]));
    let [Finding::Advice { cure, .. }] = &named("chief.service")[..] else { panic!() };
    assert_eq!(cure, "Under [restart], name chief.service instead.");
}

#[test]
fn likely_units_are_those_named_like_bots_and_then_those_written_by_hand() {
    assert!(rank("claude-discord.service", false).unwrap() < rank("ceo.service", true).unwrap());
    for other in ["cron.service", "certbot.service", "botcanary.service", "ssh-agent.service"] {
        assert_eq!(rank(other, false), None, "{other}");
    }
}

#[test]
fn a_length_of_time_that_would_overflow_is_none() {
    let read = |text| shown(&format!("Limit={text}")).duration("Limit").map(|it| it.as_secs());
    let texts = ["1w 2d 1min 30s", "90000000", "infinity", "18446744073709551615s 1000ms"];
    assert_eq!(texts.map(read), [Some(777_690), Some(90), None, None]);
}
