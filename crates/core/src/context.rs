//! What every part of the core shares in a step: the time, the link, and the way out.

use std::collections::BTreeSet;
use std::time::Duration;

use super::link::{Link, nonce_tag};
use super::memory::Kept;
use super::pager::{PAGER, Pager};
use super::pages::{Page, Pages, Trouble};
use super::{
    Action, Alert, BotName, IncidentId, Level, Mode, ProbeId, QuietHours, Record, Reply, RequestId,
    RestartId, RestartRecord, Saved, ServiceName, Settings, Time,
};

/// The key under which the store keeps [`Pages`].
pub(crate) const PAGES: &str = "pages";

#[derive(Debug)]
pub(crate) struct Context {
    pub now: Time,
    pub mode: Mode,
    pub ready_timeout: Duration,
    pub quiet_hours: Option<QuietHours>,
    /// The bots whose pages ping in the quiet hours too.
    pub urgent: BTreeSet<BotName>,
    pub link: Link,
    /// Why the latest write to the store failed, until one works.
    pub store_fault: Option<String>,
    pub rng: fastrand::Rng,
    /// Starts each of this process's nonces, so that it can tell its probes from a twin's.
    pub tag: String,
    pub last_probe: ProbeId,
    pub last_incident: IncidentId,
    pub last_restart: RestartId,
    pub pages: Kept<Pages>,
    pub pager: Kept<Pager>,
    pub actions: Vec<Action>,
    pub news: Vec<News>,
    /// The earliest time that [`Self::reached`] was asked about in vain.
    pub alarm: Option<Time>,
}

/// What happened in one service, and concerns the others.
#[derive(Debug)]
pub(crate) enum News {
    /// A first miss, of a probe sent at `since`.
    Suspect {
        service: ServiceName,
        since: Time,
    },
    IncidentEnded,
    /// A bot that ran out of quota at this time answers again.
    QuotaBack(Time),
    TrialEnded(Box<RestartRecord>),
}

impl Context {
    pub fn new(settings: &Settings, saved: &mut Saved, now: Time, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            now,
            mode: settings.mode,
            ready_timeout: settings.ready_timeout,
            quiet_hours: None,
            urgent: BTreeSet::new(),
            link: Link::new(saved, now),
            store_fault: None,
            tag: nonce_tag(settings.mode == Mode::Watch, &mut rng),
            rng,
            last_probe: saved.last_probe,
            last_incident: saved.last_incident,
            last_restart: saved.last_restart,
            pages: Kept::claim(&mut saved.memory, PAGES),
            pager: Kept::claim(&mut saved.memory, PAGER),
            actions: Vec::new(),
            news: Vec::new(),
            alarm: None,
        }
    }

    /// Whether `time` has come. If not, the caller is run again when it has. This is the only timer
    /// in the core, so a wait and its deadline cannot disagree.
    pub fn reached(&mut self, time: Time) -> bool {
        if time > self.now {
            self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
        }
        time <= self.now
    }

    /// Whether outcomes have consequences: retries, incidents, alerts.
    pub fn draws_conclusions(&self) -> bool {
        self.mode != Mode::OnRequest
    }

    /// Why nothing is to be restarted automatically, if that is so.
    pub fn observing(&self) -> Option<&'static str> {
        match self.mode {
            Mode::Watch if self.link.has_twin() => Some("another canary uses the same token"),
            Mode::Watch => None,
            Mode::Observe => Some("it was started to observe only"),
            Mode::OnRequest => Some("the canary only sends the probes that it is asked for"),
        }
    }

    pub fn nonce(&self, serial: impl std::fmt::Display) -> String {
        format!("{}-{serial}", self.tag)
    }

    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn save(&mut self, record: Record) {
        self.act(Action::Save(record));
    }

    pub fn reply(&mut self, request: RequestId, reply: Reply) {
        self.act(Action::Reply { request, reply });
    }

    /// For a notice.
    pub fn alert(&mut self, alert: Alert) {
        if self.draws_conclusions() {
            self.act(Action::Alert(Alert { at: self.now, ..alert }));
        }
    }

    /// Sends the page, unless people already know.
    pub fn page(&mut self, trouble: Trouble, page: Page) {
        if !self.draws_conclusions() {
            return;
        }
        match (self.pages.admit(trouble.clone(), &page, self.now), page.alert.level) {
            (true, Level::Page) => self.call(Some(trouble), page),
            (false, Level::Page) => self.join(trouble, page),
            (true, Level::Notice) => self.alert(page.alert),
            (false, Level::Notice) => {}
        }
    }
}
