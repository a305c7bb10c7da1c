//! Scheduled jobs, read from the files of a process that passes for Hermes.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Process, Rig, wait_until};

const TABLES: &str = "
    CREATE TABLE messages (id, session_id, role, timestamp, tool_calls, finish_reason);
    CREATE TABLE sessions (id, source, chat_id, session_key, ended_at, model, started_at,
                           model_config, billing_base_url);
    CREATE TABLE gateway_routing (session_key, entry_json, updated_at)";
const PAST: &str = "2020-01-01T09:00:00+09:00";
const PROMPT: &str = "Remind me of the biopsy";

fn hermes(rig: &Rig) -> Process {
    let process = Process::spawn(rig.program("sleep").arg("600"));
    let state = json!({"pid": process.id(), "active_agents": 0});
    rig.write(".hermes/gateway_state.json", state.to_string());
    let database = rusqlite::Connection::open(rig.path(".hermes/state.db")).unwrap();
    database.execute_batch(TABLES).unwrap();
    rig.write("agent.pid", process.id().to_string());
    let keys =
        "preset = 'hermes'\ntimeout = '20s'\nrestart = { pid_file = '../agent.pid', grace = '0s' }";
    rig.add_bot("ceo", keys);
    rig.configure(&format!("discord.operators = [{}]", rig.discord.owner));
    rig.notify_by_webhook();
    process
}

fn write_jobs(rig: &Rig, jobs: &[Value]) {
    let staged = rig.write("jobs.json", json!({"jobs": jobs}).to_string());
    std::fs::create_dir_all(rig.path(".hermes/cron")).unwrap();
    std::fs::rename(staged, rig.path(".hermes/cron/jobs.json")).unwrap();
}

#[test]
fn overdue_jobs_are_paged_shown_and_kept_without_a_word_of_their_prompts() {
    let rig = Rig::new();
    let _hermes = hermes(&rig);
    let job = |id, name| json!({"id": id, "name": name, "prompt": PROMPT, "next_run_at": PAST});
    let paused = json!({"id": "c3", "name": "parked", "enabled": false, "next_run_at": PAST});
    write_jobs(&rig, &[job("a1", "digest @everyone\x1b[2J"), job("b2", PROMPT), paused]);
    let mut daemon = rig.start();
    let page = rig.wait_for_page("2 scheduled jobs of ceo are overdue");
    assert!(page.contains("digest @\u{200b}everyone") && page.contains("\"b2\""), "{page}");
    assert_eq!(rig.wait_for_notification("overdue")["bots"], json!(["ceo"]));
    let seen = rig.status("ceo")["overdue"][1].take();
    assert_eq!([&seen["kind"], &seen["name"]], ["job", "b2"]);
    assert!(seen["since"].as_str().unwrap().starts_with("2020-01-01T00:0"), "{seen}");
    let status = rig.run(&["status"]).stdout;
    assert!(status.contains("overdue: the job \"digest") && !status.contains('\x1b'), "{status}");

    daemon.stop().success();
    let mut daemon = rig.start();
    write_jobs(&rig, &[]);
    assert_eq!(rig.wait_for_notification("over")["was"], "overdue");
    daemon.stop().success();
    let history = rig.run(&["history", "ceo"]).success();
    assert_eq!(history.matches("the job \"b2\"").count(), 2, "{history}");
    assert!(history.contains("no longer overdue") && !history.contains("parked"), "{history}");
    assert!(!rig.everything_kept().contains("biopsy"));
}

#[test]
fn a_ticker_whose_ticks_fail_pages_until_one_works() {
    let rig = Rig::new();
    let _hermes = hermes(&rig);
    write_jobs(
        &rig,
        &[json!({"id": "a1", "name": "digest", "next_run_at": "2999-01-01T00:00:00Z"})],
    );
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    rig.write(".hermes/cron/ticker_heartbeat", now.to_string());
    rig.write(".hermes/cron/ticker_last_success", (now - 600.0).to_string());
    let _daemon = rig.start();
    assert!(rig.wait_for_page("The scheduler of ceo has stopped").contains("digest"));
    rig.write(".hermes/cron/ticker_last_success", now.to_string());
    wait_until("its end", || rig.status("ceo")["overdue"] == json!([]));
}
