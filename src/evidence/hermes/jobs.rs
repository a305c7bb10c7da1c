//! Its scheduler: the list of jobs, the runs under way, and the marks that each tick leaves.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, NaiveDateTime};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::profiles::Profile;
use crate::core::{HOUR, Job, JobRun, MINUTE, Scheduler, Time};
use crate::evidence::jobs::{Listed, MOST_JOBS, period_of};
use crate::evidence::member::Member;
use crate::evidence::{SLACK, file};
use crate::host::steps;

const MOST_BYTES: u64 = 4 << 20;
/// It ticks once a minute, and its own `cron status` allows this long.
const STALLED_AFTER: Duration = Duration::from_secs(200);
/// A run of a one-shot job renews its claim. An older claim was left by a run that was killed.
const CLAIM_LASTS: Duration = Duration::from_mins(30);

/// When each job's run began, by the job's id.
pub(crate) type Runs = HashMap<String, Time>;

/// The jobs of all `profiles`. `None` if this look cannot tell. Blocks.
pub(super) fn read(profiles: &[Profile], gateway: &Member, now: Time) -> Option<Scheduler> {
    let mut all = Scheduler::default();
    for profile in profiles {
        let own = of_profile(&profile.folder.join("cron"), (gateway.pid, gateway.age), now)?;
        all.jobs.extend(own.jobs);
        all.stalled_for = all.stalled_for.max(own.stalled_for);
    }
    all.jobs.sort_by_key(|job| (job.run.is_none(), job.due_in.unwrap_or(Duration::MAX)));
    all.jobs.truncate(MOST_JOBS);
    Some(all)
}

fn of_profile(folder: &Path, (pid, uptime): (u32, Duration), now: Time) -> Option<Scheduler> {
    let jobs = match file::head(&folder.join("jobs.json"), MOST_BYTES) {
        Ok((bytes, _)) => parse(&bytes, &runs(folder, pid).unwrap_or_default(), now),
        Err(error) if error.kind() == ErrorKind::NotFound => Some(Vec::new()),
        Err(_) => None,
    };
    if jobs.as_ref().is_some_and(Vec::is_empty) {
        return Some(Scheduler::default());
    }
    let mark = |name| {
        let (bytes, _) = file::head(&folder.join(name), 64).ok()?;
        let seconds: f64 = String::from_utf8_lossy(&bytes).trim().parse().ok()?;
        Some(steps::since(now, Time::from_millis((seconds * 1_000.0) as i64)))
    };
    let stalled_for = match mark("ticker_heartbeat") {
        Some(age) if age <= uptime + SLACK => {
            Some(mark("ticker_last_success").unwrap_or(uptime)).filter(|age| *age > STALLED_AFTER)
        }
        Some(_) if uptime < STALLED_AFTER => return None,
        // With another `cron.provider` nothing ticks, and only the jobs themselves can tell.
        _ => None,
    };
    // A list that Hermes cannot read either fails each tick.
    let jobs = jobs.or(stalled_for.map(|_| Vec::new()))?;
    Some(Scheduler { jobs, stalled_for })
}

/// The gateway's own. Its row for a run that waits for a free thread counts too.
fn runs(folder: &Path, pid: u32) -> Option<Runs> {
    let path = folder.join("executions.db");
    file::open(&path).ok()?;
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false).ok()?;
    db.busy_timeout(Duration::from_secs(1)).ok()?;
    let sql = "SELECT job_id, claimed_at FROM executions
               WHERE status IN ('claimed', 'running') AND pid = ? LIMIT 1000";
    let mut select = db.prepare(sql).ok()?;
    let rows = select.query_map([pid], |row| <(String, String)>::try_from(row)).ok()?;
    Some(rows.flatten().filter_map(|(id, began)| Some((id, time(&began)?))).collect())
}

/// The jobs of `jobs.json` that are meant to run. People edit it, so one odd job hides no other.
pub(crate) fn parse(bytes: &[u8], runs: &Runs, now: Time) -> Option<Vec<Job>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let file: Value = serde_json::from_slice(bytes).ok()?;
    let listed = file.as_array().or(file["jobs"].as_array())?;
    let is_on = |job: &&Value| {
        job.get("enabled").is_none_or(|it| *it == true || *it == 1) && job["state"] != "paused"
    };
    Some(listed.iter().filter(is_on).filter_map(|it| job(it, runs, now)).collect())
}

fn job(job: &Value, runs: &Runs, now: Time) -> Option<Job> {
    let text = |key: &str| job[key].as_str().unwrap_or_default();
    let id = job["id"].as_str()?;
    let claimed = job["run_claim"]["at"].as_str().and_then(time);
    let began = runs.get(id).copied().or(claimed.filter(|at| now.since(*at) < CLAIM_LASTS));
    let run = began
        .map(|began| JobRun { age: steps::since(now, began), period: period(&job["schedule"]) });
    let listed = Listed {
        id,
        name: text("name"),
        prompt: text("prompt"),
        next_run: time(text("next_run_at")),
        last_run: time(text("last_run_at")),
    };
    Some(Job { run, ..listed.job(now) })
}

fn period(schedule: &Value) -> Option<Duration> {
    match schedule["expr"].as_str() {
        // A sixth field holds the seconds.
        Some(line) => period_of(&Vec::from_iter(line.split_whitespace().take(5)).join(" ")),
        None => MINUTE.checked_mul(schedule["minutes"].as_u64()?.try_into().ok()?),
    }
}

/// Old versions wrote local times without their zone. Those are taken as late as any zone has them.
fn time(text: &str) -> Option<Time> {
    let zoned = DateTime::parse_from_rfc3339(text).map(Time::from);
    let local = || text.parse::<NaiveDateTime>().map(|it| Time::from(it.and_utc()) + 12 * HOUR);
    zoned.or_else(|_| local()).ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    /// 09:00 UTC.
    fn now() -> Time {
        time("2026-01-05T09:00:00Z").unwrap()
    }

    fn late(job: Value) -> Option<u64> {
        let mut whole = json!({"id": "a1", "next_run_at": "2026-01-05T08:00:00+00:00"});
        whole.as_object_mut().unwrap().extend(job.as_object().unwrap().clone());
        let file = format!("\u{feff}{}", json!({"jobs": [7, {"name": []}, whole]}));
        let jobs = parse(file.as_bytes(), &Runs::new(), now()).unwrap();
        jobs.first().filter(|job| job.run.is_none()).map(|job| job.late_by.as_secs() / 60)
    }

    #[test]
    fn a_job_is_late_by_its_own_zone_unless_it_is_off_or_claimed() {
        assert_eq!(late(json!({})), Some(60));
        assert_eq!(late(json!({"next_run_at": "2026-01-05T14:00:00.123456+05:30"})), Some(29));
        assert_eq!(late(json!({"next_run_at": "2026-01-05T08:00:00-08:00"})), Some(0));
        assert_eq!(late(json!({"next_run_at": "2026-01-05T01:00:00"})), Some(0));
        assert_eq!(late(json!({"next_run_at": "2026-01-04T20:00:00"})), Some(60));
        assert_eq!(late(json!({"next_run_at": null})), Some(0));
        assert_eq!(late(json!({"enabled": false})), None);
        assert_eq!(late(json!({"enabled": null})), None);
        assert_eq!(late(json!({"enabled": true, "state": "paused"})), None);
        assert_eq!(late(json!({"run_claim": {"at": "2026-01-05T08:59:00+00:00"}})), None);
        assert_eq!(late(json!({"run_claim": {"at": "2026-01-05T08:00:00+00:00"}})), Some(60));
    }

    #[test]
    fn only_a_ticker_of_this_run_that_has_jobs_can_stall() {
        let folder = tempfile::tempdir().unwrap();
        let stalled = |jobs: &str, beat: u64, success: u64, uptime: u64| {
            fs::write(folder.path().join("jobs.json"), jobs).unwrap();
            for (name, age) in [("ticker_heartbeat", beat), ("ticker_last_success", success)] {
                let mark = format!("{}.0", now().millis() / 1_000 - age.cast_signed());
                fs::write(folder.path().join(name), mark).unwrap();
            }
            let scheduler = of_profile(folder.path(), (1, Duration::from_secs(uptime)), now());
            scheduler.map(|it| it.stalled_for.map(|age| age.as_secs()))
        };
        let one = r#"{"jobs": [{"id": "a1"}]}"#;
        assert_eq!(stalled(one, 59, 59, 900), Some(None));
        assert_eq!(stalled(one, 600, 600, 900), Some(Some(600)), "its thread has died");
        assert_eq!(stalled(one, 5, 600, 900), Some(Some(600)), "each tick fails");
        assert_eq!(stalled("{", 5, 600, 900), Some(Some(600)), "its list is broken");
        assert_eq!(stalled("{", 5, 5, 900), None, "only the canary cannot read it");
        assert_eq!(stalled(r#"{"jobs": []}"#, 600, 600, 900), Some(None));
        assert_eq!(stalled(one, 600, 600, 10), None, "it is starting");
        assert_eq!(stalled(one, 9_000, 9_000, 900), Some(None), "another provider fires its jobs");
    }
}
