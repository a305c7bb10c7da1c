//! The canary itself, which every room above is handed: its clock, its links, its pages, and the
//! actions that the present step has asked for.

mod links;
mod telling;
mod timekeeper;
mod twin;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::links::Link;
pub(crate) use self::links::Loss;
pub(crate) use self::timekeeper::{Lapse, Offset, TIMELINE, Timekeeper};
pub(crate) use self::twin::Sender;
use self::twin::{Twin, nonce_tag};
use crate::base::words::capital;
use crate::base::{
    BotName, Clock, IncidentId, Instant, LinkName, Now, ProbeId, RequestId, RestartId, ServiceName,
    Time,
};
use crate::edge::{
    Action, Alert, AlertKind, Kept, Mode, Record, Reply, RestartRecord, Saved, Settings, Step,
    UNWATCHED,
};
use crate::page::{Page, Pages, Topic, Trouble};

#[derive(Debug)]
pub(crate) struct Canary {
    mode: Mode,
    ready_timeout: Duration,
    timekeeper: Timekeeper,
    links: Vec<Link>,
    twin: Option<Twin>,
    /// Since when the canary had not been running, until its first session begins.
    away_since: Option<Time>,
    /// The start of the present blind stretch, for the next process to record if this one cannot.
    unwatched: Kept<Option<Time>>,
    /// Why the latest write to the store failed, until one works.
    store_fault: Option<String>,
    rng: fastrand::Rng,
    /// Starts each of this process's nonces, so that it can tell its probes from a twin's.
    tag: String,
    pings_sent: u64,
    last_probe: ProbeId,
    last_incident: IncidentId,
    last_restart: RestartId,
    pages: Pages,
    actions: Vec<Action>,
    news: Vec<News>,
    /// The earliest time that [`Self::reached`] was asked about in vain.
    alarm: Option<Instant>,
}

/// What happened in one service, and concerns the others.
#[derive(Debug)]
pub(crate) enum News {
    /// A bot has missed for the first time, a probe that was sent at `since`.
    Suspect {
        service: ServiceName,
        link: LinkName,
        since: Instant,
    },
    IncidentEnded,
    /// A bot that ran out of quota at this time answers again.
    QuotaBack(Instant),
    TrialEnded(Box<RestartRecord>),
}

impl Canary {
    pub fn new(settings: &Settings, saved: &mut Saved, now: Now, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            mode: settings.mode,
            ready_timeout: settings.ready_timeout,
            timekeeper: Timekeeper::new(saved, now),
            links: Vec::new(),
            twin: None,
            away_since: saved.unwatched_since(),
            unwatched: Kept::claim(&mut saved.memory, UNWATCHED),
            store_fault: None,
            tag: nonce_tag(settings.mode == Mode::Watch, &mut rng),
            rng,
            pings_sent: 0,
            last_probe: saved.last_probe,
            last_incident: saved.last_incident,
            last_restart: saved.last_restart,
            pages: Pages::new(&mut saved.memory),
            actions: saved.mended.drain(..).map(Action::Save).collect(),
            news: Vec::new(),
            alarm: None,
        }
    }

    pub fn configure(&mut self, settings: &Settings, new_names: &BTreeMap<BotName, BotName>) {
        self.mode = settings.mode;
        self.ready_timeout = settings.ready_timeout;
        self.pages.configure(settings, new_names);
        self.configure_links(settings);
    }

    pub fn clock(&self) -> Clock {
        self.timekeeper.clock()
    }

    pub fn now(&self) -> Instant {
        self.clock().now
    }

    pub fn timekeeper(&self) -> &Timekeeper {
        &self.timekeeper
    }

    pub fn read_clocks(&mut self, now: Now) -> Option<Lapse> {
        self.timekeeper.read(now)
    }

    pub fn take_clock_step(&mut self) -> Option<i64> {
        self.timekeeper.take_step()
    }

    /// Whether `time` has come. If not, the caller is run again when it has. This is the only timer
    /// in the core, so a wait and its deadline cannot disagree.
    pub fn reached(&mut self, time: Instant) -> bool {
        if time > self.now() {
            self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
        }
        time <= self.now()
    }

    /// When whoever has asked [`Self::reached`] since the last call wants to be run again.
    pub fn take_alarm(&mut self) -> Option<Instant> {
        self.alarm.take()
    }

    pub fn ready_timeout(&self) -> Duration {
        self.ready_timeout
    }

    /// Whether outcomes have consequences: retries, incidents and alerts.
    pub fn draws_conclusions(&self) -> bool {
        self.mode != Mode::OnRequest
    }

    /// Why nothing is to be restarted automatically, if that is so.
    pub fn observing(&self) -> Option<&'static str> {
        match self.mode {
            Mode::Watch if self.twin.is_some() => Some("another canary uses the same token"),
            Mode::Watch => None,
            Mode::Observe => Some("it was started to observe only"),
            Mode::OnRequest => Some("the canary only sends the probes that it is asked for"),
        }
    }

    pub fn store_fault(&self) -> Option<&str> {
        self.store_fault.as_deref()
    }

    /// A write has ended. Returns whether the store works again, and must be brought up to date.
    pub fn stored(&mut self, result: Result<(), String>) -> bool {
        let had_failed = std::mem::replace(&mut self.store_fault, result.err()).is_some();
        if let Some(fault) = &self.store_fault {
            let title = "The canary cannot write to its store";
            let alert = Alert::new(AlertKind::Store, title, capital(fault)).needing(
                "goes on probing and paging. It restarts nothing until it can write, since it \
                 could not count the restarts.",
                Step::Elsewhere
                    .told("Mend that on the canary's machine. It takes up its work by itself."),
            );
            self.page(Trouble::Store, Page::new(alert, Topic::Any));
        } else if had_failed {
            self.end_trouble(&Trouble::Store);
            self.pages.save_again();
            self.timekeeper.save_again();
        }
        had_failed && self.store_fault.is_none()
    }

    pub fn rng(&mut self) -> &mut fastrand::Rng {
        &mut self.rng
    }

    pub fn next_probe(&mut self) -> ProbeId {
        self.last_probe.advance()
    }

    pub fn next_incident(&mut self) -> IncidentId {
        self.last_incident.advance()
    }

    pub fn next_restart(&mut self) -> RestartId {
        self.last_restart.advance()
    }

    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn save(&mut self, record: Record) {
        self.act(Action::Save(record));
    }

    /// Saves `value`, if it has changed.
    pub fn keep<T: Clone + PartialEq + Serialize + DeserializeOwned>(
        &mut self,
        value: &mut Kept<T>,
    ) {
        self.actions.extend(value.change());
    }

    pub fn reply(&mut self, request: RequestId, reply: Reply) {
        self.act(Action::Reply { request, reply });
    }

    pub fn announce(&mut self, news: News) {
        self.news.push(news);
    }

    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// Ends a step, and returns its actions. The next is wanted at `deadline`.
    pub fn finish_step(&mut self, deadline: Option<Instant>) -> Vec<Action> {
        self.save_blindness();
        self.actions.extend(self.timekeeper.finish_step(deadline));
        self.pages.save(&mut self.actions);
        std::mem::take(&mut self.actions)
    }

    /// The time of the last write tells the next process since when nobody was watching.
    pub fn stop(&mut self) -> Vec<Action> {
        self.timekeeper.save_again();
        self.finish_step(None)
    }
}
