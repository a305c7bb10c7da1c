//! An agent's scheduler, which looks at its jobs once a minute while its service is up.

use std::time::Duration;

use botcanary::core::{Job, JobRun, Scheduler, Time};

use super::{World, time};

#[derive(Default)]
pub struct Timetable {
    pub jobs: Vec<Entry>,
    pub is_stopped: bool,
    /// Whether its records show that it has stopped, before any job is late.
    pub tells: bool,
    /// How many runs a restart has cut short.
    pub killed: usize,
    ticked: Time,
}

pub struct Entry {
    pub name: &'static str,
    pub every: Duration,
    pub takes: Duration,
    pub next: Time,
    /// The scheduler passes over it.
    pub is_left_out: bool,
    began: Option<Time>,
    ended: Option<Time>,
}

impl Timetable {
    fn tick(&mut self, started_at: Time, now: Time) {
        for job in &mut self.jobs {
            self.killed += usize::from(job.began.take_if(|at| *at < started_at).is_some());
            if job.began.take_if(|at| now >= *at + job.takes).is_some() {
                job.ended = Some(now);
            }
            if !self.is_stopped && !job.is_left_out && job.began.is_none() && job.next <= now {
                (job.began, job.next) = (Some(now), now + job.every);
                if job.takes.is_zero() {
                    job.ended = job.began.take();
                }
            }
        }
        if !self.is_stopped {
            self.ticked = now;
        }
    }

    pub(super) fn seen(&self, now: Time) -> Scheduler {
        let job = |(it, id): (&Entry, u64)| Job {
            id,
            name: it.name.to_owned(),
            due_in: Some(it.next.since(now)),
            late_by: now.since(it.next),
            since_last_run: it.ended.map(|at| now.since(at)),
            run: it.began.map(|at| JobRun { age: now.since(at), period: Some(it.every) }),
        };
        let idle = now.since(self.ticked);
        let stalled_for = (self.tells && idle > time("200s")).then_some(idle);
        Scheduler { jobs: self.jobs.iter().zip(1..).map(job).collect(), stalled_for }
    }
}

impl World {
    /// That of the first service.
    pub fn timetable(&mut self) -> &mut Timetable {
        if self.units[0].scheduler.is_none() {
            self.repeat(
                || time("1m"),
                |world| {
                    let unit = &mut world.units[0];
                    let (is_up, started_at) = (unit.is_up(), unit.started_at);
                    if let Some(timetable) = unit.scheduler.as_mut().filter(|_| is_up) {
                        timetable.tick(started_at, world.now);
                    }
                },
            );
        }
        self.units[0]
            .scheduler
            .get_or_insert(Timetable { ticked: self.now, ..Timetable::default() })
    }

    pub fn add_job(&mut self, name: &'static str, first: &str, every: &str, takes: &str) {
        let (next, every, takes) = (self.now + time(first), time(every), time(takes));
        let job = Entry { name, every, takes, next, is_left_out: false, began: None, ended: None };
        self.timetable().jobs.push(job);
    }
}
