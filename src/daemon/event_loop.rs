//! The one loop: it waits for whatever happens next, and gives that to the core.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::act::{Done, Held};
use super::audience::Audience;
use super::journal::Journal;
use super::links::{Links, Tokens};
use super::reconfigure::LiveSettings;
use super::systemd::{self, Watchdog};
use super::tasks::Tasks;
use super::turns::Turns;
use super::{Error, log, owner};
use crate::chat::Input;
use crate::clock;
use crate::config::Config;
use crate::control::{Handle, Overview, Request};
use crate::core::words::count;
use crate::core::{
    Action, Condition, Core, CureOrder, DAY, Event, LinkEvent, Mode, Now, Reply, RequestId,
    RestartRecord, Settings,
};
use crate::store::{Reader, Store};

/// How long a stop waits for a restart that is at work, and then for the store. Together with
/// the audience's moment, this is within the 10 s that Docker allows.
const RESTART_AT_STOP: Duration = Duration::from_secs(3);
pub(super) const STORE_AT_STOP: Duration = Duration::from_secs(2);

pub(super) struct Daemon {
    pub core: Core,
    /// When the core wants its next `Tick`.
    pub wake: Instant,
    pub live: LiveSettings,
    pub handle: Handle,
    pub links: Links,
    pub store: Store,
    pub journal: Journal<Held>,
    pub tasks: Tasks<Done>,
    /// Who waits for a reply. The control socket and chat each limit their callers.
    pub askers: HashMap<RequestId, oneshot::Sender<Reply>>,
    pub restarts_under_way: usize,
    pub cures: Turns<CureOrder>,
    pub restarts: Turns<RestartRecord>,
    /// `None` for a lone `probe`, which tells nobody but its caller.
    pub audience: Option<Audience>,
    condition: watch::Sender<Condition>,
    requests: mpsc::Receiver<Request>,
    last_request: RequestId,
    watchdog: Watchdog,
}

impl Daemon {
    /// Waits for the store, but for no platform. The caller holds the state folder's lock.
    pub async fn start(config: Config, tokens: Tokens, mode: Mode) -> Result<Self, Error> {
        let store = Store::open(&config.state)?;
        owner::claim(&config);
        let (mut saved, stored) = match store.saved().await {
            Ok(saved) => (saved, Ok(())),
            // One that cannot be upgraded yet still tells who has answered, and who is paused.
            Err(error) => {
                let old = Reader::open(&config.state).and_then(|reader| reader.saved());
                (old.unwrap_or_default(), Err(error.to_string()))
            }
        };
        let journal = Journal::new(store.clone(), config.ready_timeout());
        let live = LiveSettings::new(config, tokens, &mut saved, mode);
        let links = Links::start(&live.config.borrow(), &live.tokens, &live.settings.bots, &saved)?;
        let now = clock::now();
        let core = Core::new(live.settings.clone(), saved, now, fastrand::u64(..));

        let condition = watch::Sender::new(core.condition());
        let (handle, requests) = Handle::new(live.config.subscribe(), condition.subscribe());
        let mut daemon = Self {
            core,
            wake: Instant::now(),
            live,
            audience: (mode != Mode::OnRequest).then(|| Audience::new(&handle)),
            handle,
            links,
            store,
            journal,
            tasks: Tasks::new(),
            askers: HashMap::new(),
            restarts_under_way: 0,
            cures: Turns::new(),
            restarts: Turns::new(),
            condition,
            requests,
            last_request: RequestId::default(),
            watchdog: Watchdog::new(),
        };
        let (version, bots) = (env!("CARGO_PKG_VERSION"), daemon.live.settings.bots.len());
        let observe = if mode == Mode::Observe { ", and restarting nothing" } else { "" };
        tracing::info!("botcanary {version} is watching {}{observe}", count(bots, "bot"));
        if mode != Mode::OnRequest {
            log::warnings(&daemon.live.warnings());
            daemon.store.retain(daemon.handle.config().retention);
        }
        if daemon.journal.note(&stored) {
            daemon.tell(Event::Stored(stored));
        }
        if mode != Mode::OnRequest {
            daemon.tell(Event::Loaded);
            daemon.sweep_configs();
        }
        Ok(daemon)
    }

    /// Turns until `end` is ready or every platform refuses us. It may be cancelled at any point.
    pub async fn turn_until<T>(&mut self, end: impl Future<Output = T>) -> Result<T, Error> {
        let mut end = pin!(end);
        loop {
            tokio::select! {
                ended = &mut end => break Ok(ended),
                heard = self.links.next() => if let Err(error) = self.hear(heard) {
                    break Err(error);
                },
                done = self.tasks.next() => self.done(done),
                written = self.journal.next() => self.written(written),
                Some(request) = self.requests.recv() => self.serve(request),
                () = sleep_until(self.wake) => if let Err(error) = self.tick() {
                    break Err(error);
                },
                () = self.watchdog.feed() => {}
            }
        }
    }

    /// An answer that has arrived must not be missed because its timer was looked at first.
    fn tick(&mut self) -> Result<(), Error> {
        while let Some(heard) = self.links.waiting() {
            self.hear(heard)?;
        }
        self.tell(Event::Tick);
        Ok(())
    }

    /// A send fails only if the asker has gone away, which harms nothing.
    fn serve(&mut self, request: Request) {
        match request {
            Request::Ping(reply) => drop(reply.send(())),
            Request::Status(reply) => drop(reply.send(self.overview())),
            Request::Why(bot, reply) => drop(reply.send(self.core.why(&bot, clock::wall()))),
            Request::Failures(bot, reply) => drop(reply.send(self.failures(&bot))),
            Request::Logs(bot, until, reply) => self.logs(&bot, until, reply),
            Request::Settings(name, reply) => {
                drop(
                    reply.send(self.live.settings.bots.iter().find(|it| it.name == name).cloned()),
                );
            }
            Request::Pages(reply) => drop(reply.send(self.core.open_pages())),
            Request::Discord(reply) => {
                let link = self.links.discord.as_ref();
                drop(reply.send(link.and_then(|it| Some((it.rest.clone(), it.identity?)))));
            }
            Request::Metrics(reply) => {
                if let Some(counts) = self.audience.as_ref().and_then(|all| all.counts.as_ref()) {
                    drop(reply.send(counts.render(self.overview(), &self.live.settings.links)));
                }
            }
            Request::Command { by, command, reply } => {
                self.askers.retain(|_, asker| !asker.is_closed());
                let request = self.last_request.advance();
                self.askers.insert(request, reply);
                self.tell(Event::Command { request, by, command });
            }
            Request::Change { by, change, reply } => self.change(by, change, reply),
            Request::Reload { by, reply } => self.reread(by, reply),
        }
    }

    pub fn overview(&self) -> Overview {
        let at = clock::wall();
        Overview { at, condition: self.core.condition(), bots: self.core.status(at) }
    }

    pub fn tell(&mut self, event: Event) {
        log::event(&event);
        let is_traffic = matches!(
            event,
            Event::Link(
                _,
                LinkEvent::Message(_) | LinkEvent::Deleted { .. } | LinkEvent::Receipt(_)
            )
        );
        let now = clock::now();
        let actions = self.core.handle(event, now);
        crate::bug::trip("core");
        if is_traffic && actions.is_empty() {
            self.set_wake(now);
        } else {
            self.step(actions, None, now);
        }
    }

    /// Does what the core has asked for at `now`. `held` is let go once the step is written.
    pub fn step(&mut self, actions: Vec<Action>, held: Option<Held>, now: Now) {
        self.set_wake(now);
        self.act(actions, held);
        self.tell_chat(Input::Changed);
        let condition = self.core.condition();
        if *self.condition.borrow() != condition {
            self.condition.send_replace(condition);
            self.tell_systemd();
        }
    }

    /// The wait runs on the monotonic clock, so that the core wakes up to notice a jump of the
    /// other.
    fn set_wake(&mut self, now: Now) {
        let wait = self.core.deadline().map_or(DAY, |deadline| deadline.since(now.wall).min(DAY));
        self.wake = Instant::now() + wait;
    }

    pub fn tell_systemd(&self) {
        if self.audience.is_some() {
            let Settings { bots, links, .. } = &self.live.settings;
            systemd::status(&self.condition.borrow(), bots.len(), links.len());
        }
    }

    pub fn tell_chat(&mut self, input: Input) {
        if let Some(audience) = &mut self.audience {
            audience.tell_chat(input);
        }
    }

    pub async fn stop(mut self) {
        tracing::info!("stopping");
        // Whoever asks from now on hears that we are stopping.
        self.requests.close();
        while self.requests.try_recv().is_ok() {}
        // A restart that is cut short may leave its bot stopped.
        let _ = timeout(RESTART_AT_STOP, async {
            while self.restarts_under_way > 0 {
                tokio::select! {
                    done = self.tasks.next() => self.done(done),
                    written = self.journal.next() => self.written(written),
                }
            }
        })
        .await;
        self.save_links(true);
        let now = clock::now();
        let actions = self.core.stop(now);
        self.step(actions, None, now);
        let _ = timeout(STORE_AT_STOP, async {
            while !self.journal.is_idle() {
                let written = self.journal.next().await;
                self.written(written);
            }
        })
        .await;
        self.askers.clear();
        self.links.stop();
        if let Some(audience) = self.audience {
            audience.stop().await;
        }
        if let Ok(Err(error)) = timeout(STORE_AT_STOP, self.store.close()).await {
            tracing::error!("{error}");
        }
    }
}
