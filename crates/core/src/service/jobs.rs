//! An agent's scheduled jobs: a page for those that are overdue, and a recycle that keeps clear of
//! the others.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Service, Wait};
use crate::base::words::{excerpt, list};
use crate::base::{Clock, Instant};
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Duty, Job, Overdue, Scheduler, Step};
use crate::page::ServiceTrouble;

/// Schedulers look at their jobs once a minute.
const LEEWAY: Duration = Duration::from_secs(90);
/// How many are followed in one service, and how many a page names.
const MOST_OVERDUE: usize = 16;
const NAMED: usize = 4;
const LONGEST_NAME: usize = 48;

/// Stands in the place of a job's id for the scheduler itself.
const ITSELF: u64 = 0;

/// What is overdue, by its job's id.
pub(super) type OverdueJobs = Vec<(u64, Overdue)>;
/// Since when each look has shown it to be behind.
pub(super) type Behind = BTreeMap<u64, Instant>;

impl Service {
    pub fn overdue(&self) -> impl Iterator<Item = &Overdue> {
        self.stored.overdue.iter().map(|(_, overdue)| overdue)
    }

    /// Takes in a look. Only what stays behind for `quiet`, before the canary's eyes, is overdue. So
    /// an agent that was down, or slept with its machine, gets that long to catch up.
    pub(super) fn watch_jobs(&mut self, canary: &mut Canary) {
        let (clock, grace) = (canary.clock(), self.policy().grace);
        let earlier = std::mem::take(&mut self.supervision.behind);
        let seen = self.supervision.evidence.scheduler().filter(|(_, at)| *at == clock.now);
        let Some(scheduler) = seen.map(|(scheduler, _)| scheduler.clone()) else { return };
        let behind = self.behind(&scheduler, canary);
        let since = |key| earlier.get(key).copied().unwrap_or(clock.now);
        self.supervision.behind = behind.iter().map(|(key, _)| (*key, since(key))).collect();

        // A job that a start has only put off has not run yet.
        let is_put_off = |key: &u64, overdue: &Overdue| {
            let job = scheduler.jobs.iter().find(|job| job.id == *key);
            job.is_some_and(|job| {
                job.due_in.is_some_and(|wait| wait < grace) && !has_run(job, overdue, canary)
            })
        };
        let (lasting, over): (OverdueJobs, OverdueJobs) =
            self.stored.overdue.iter().cloned().partition(|(key, overdue)| {
                scheduler.stalled_for.is_some()
                    || self.supervision.behind.contains_key(key)
                    || is_put_off(key, overdue)
            });
        self.catch_up(lasting, over, canary);

        let is_starting = self.stored.starts.latest().is_some_and(|at| clock.now < at + grace);
        if is_starting || self.bots.iter().all(|bot| bot.is_excused(clock)) {
            return;
        }
        let is_news = |key: &u64| {
            earlier.get(key).is_some_and(|at| clock.now.since(*at) >= self.policy().quiet)
                && self.stored.overdue.iter().all(|(known, _)| known != key)
        };
        let room = MOST_OVERDUE.saturating_sub(self.stored.overdue.len());
        let news = Vec::from_iter(behind.into_iter().filter(|(key, _)| is_news(key)).take(room));
        self.page_for_jobs(news, &scheduler, canary);
    }

    /// Nothing could show that a job has run once the service's processes are no longer named.
    pub(super) fn forget_jobs_out_of_sight(&mut self, canary: &mut Canary) {
        if !self.stored.overdue.is_empty() && !self.has_process() {
            self.catch_up(Vec::new(), self.stored.overdue.clone(), canary);
        }
    }

    fn catch_up(&mut self, lasting: OverdueJobs, over: OverdueJobs, canary: &mut Canary) {
        if lasting.is_empty() && !over.is_empty() {
            canary.end_trouble(&self.trouble(ServiceTrouble::Jobs));
        }
        self.stored.overdue = lasting;
        self.record_overdue(over, true, canary);
    }

    /// A long run is behind once it has outlasted both `max_busy` and the start of the next.
    fn behind(&self, scheduler: &Scheduler, canary: &Canary) -> OverdueJobs {
        let overdue = |duty, age| Overdue { duty, since: canary.clock().wall() - age };
        let jobs = scheduler.jobs.iter().filter_map(|job| {
            let name = excerpt(&job.name, LONGEST_NAME);
            let overdue = match job.run {
                Some(run) => {
                    let limit = self.policy().max_busy.max(run.period.unwrap_or_default());
                    let is_stuck = canary.timekeeper().awake(run.age) > limit.max(LEEWAY);
                    is_stuck.then(|| overdue(Duty::Run { name }, run.age))
                }
                None => (job.late_by > LEEWAY).then(|| overdue(Duty::Job { name }, job.late_by)),
            };
            Some((job.id, overdue?))
        });
        let itself = scheduler.stalled_for.map(|age| overdue(Duty::Scheduler, age));
        itself.map(|it| (ITSELF, it)).into_iter().chain(jobs).collect()
    }

    /// A scheduler that has stopped has one page, however many jobs come due. While it runs other
    /// jobs, one more that it leaves out is news.
    fn page_for_jobs(&mut self, news: OverdueJobs, scheduler: &Scheduler, canary: &mut Canary) {
        let trouble = self.trouble(ServiceTrouble::Jobs);
        let works_since = |overdue| scheduler.jobs.iter().any(|job| has_run(job, overdue, canary));
        let latest = self.overdue().max_by_key(|overdue| overdue.since);
        let is_outdated = !news.is_empty() && latest.is_some_and(works_since);
        self.stored.overdue.extend(news.clone());
        self.record_overdue(news, false, canary);
        let Some(alert) = self.alert_for_jobs(scheduler, canary) else { return };
        if is_outdated {
            canary.page_anew(trouble, self.own_page(alert));
        } else {
            canary.page(trouble, self.own_page(alert));
        }
    }

    fn alert_for_jobs(&self, scheduler: &Scheduler, canary: &Canary) -> Option<Alert> {
        let (first, bots) = (self.overdue().next()?, list(self.bot_names(), 2));
        let title = match (&first.duty, self.stored.overdue.len()) {
            (Duty::Scheduler, _) => format!("The scheduler of {bots} has stopped"),
            (_, 1) => format!("A scheduled job of {bots} is overdue"),
            (_, number) => format!("{number} scheduled jobs of {bots} are overdue"),
        };
        let mut text =
            Vec::from_iter(self.overdue().take(NAMED).map(|it| it.sentence(canary.clock().wall())));
        if first.duty == Duty::Scheduler && !scheduler.jobs.is_empty() {
            let names = scheduler.jobs.iter().map(|job| format!("\"{}\"", job.name));
            text.push(format!("It is to run {}.", list(names, NAMED)));
        }
        let alert = Alert::new(AlertKind::Overdue, title, text.join(" "));
        Some(alert.about(self.bot_names()).needing(
            "restarts nothing for this.",
            Step::Restart.told("Look in its log for the cause, or restart it when it is idle."),
        ))
    }

    fn record_overdue(&self, all: OverdueJobs, is_over: bool, canary: &mut Canary) {
        for (_, overdue) in all {
            canary.record_overdue(self.bot_names(), overdue, is_over);
        }
    }

    /// Why a recycle would cost a job its run, or a bot its post. A job that comes round within
    /// `grace` leaves no gap to wait for, and one that is behind may need that very restart.
    pub(super) fn job_in_the_way(&self, looks_ahead: bool, clock: Clock) -> Option<Wait> {
        let (grace, seen) = (self.policy().grace, self.supervision.evidence.scheduler());
        let jobs =
            || seen.into_iter().flat_map(|(it, at)| it.jobs.iter().map(move |job| (job, at)));
        let is_near = |(job, seen): (&Job, Instant)| {
            let ran = job.since_last_run.unwrap_or(grace);
            job.due_in.is_some_and(|wait| {
                wait.saturating_sub(clock.now.since(seen)) < grace.min(ran)
                    && wait.saturating_add(ran) >= grace
                    && job.late_by <= LEEWAY
            })
        };
        let reason = if jobs().any(|(job, _)| job.run.is_some()) {
            "A scheduled job is running."
        } else if looks_ahead && jobs().any(is_near) {
            "A scheduled job is about to run."
        } else if looks_ahead && self.bots.iter().any(|bot| bot.is_about_to_post(grace, clock)) {
            "A scheduled post is about to come."
        } else {
            return None;
        };
        Some(Wait::new(reason, None))
    }
}

/// Whether `job` has run, or has begun to, after `overdue` came due.
fn has_run(job: &Job, overdue: &Overdue, canary: &Canary) -> bool {
    let mut ages = job.run.map(|run| run.age).into_iter().chain(job.since_last_run);
    ages.any(|age| canary.clock().wall() - age > overdue.since + LEEWAY)
}
