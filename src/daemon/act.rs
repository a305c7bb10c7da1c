//! Does what the core asks for, and brings each result back to it as an event.

use std::time::Duration;

use tokio::sync::oneshot;

use super::event_loop::Daemon;
use super::inspect::Target;
use super::journal::Written;
use super::log;
use super::reconfigure::Reread;
use super::way::Way;
use crate::clock;
use crate::core::{
    Action, Alert, BotName, CureOrder, CureResult, Event, Inspection, LinkName, MINUTE, MessageRef,
    Reply, RestartRecord, RestartResult, ServiceName, Time, Unreachable,
};
use crate::supervisor::{Failure, Log, Spec, Supervisors};
use crate::view::sentence;

/// Each edge has deadlines of its own, with better words. These only catch a fault in those.
const LINK_DEADLINE: Duration = MINUTE.saturating_mul(5);
const MARGIN: Duration = MINUTE;

/// What a task comes back with.
pub(super) enum Done {
    Event(Event),
    /// An order that held a turn has ended.
    Cured(CureOrder, CureResult),
    Restarted(RestartRecord, RestartResult),
    Said(Result<(), String>),
    Reread(Box<Reread>),
    Nothing,
}

/// What must not happen before its step is in the store.
pub(super) enum Held {
    Restart(RestartRecord),
    Cure(CureOrder),
    Reply(oneshot::Sender<Reply>, Reply),
    Change(oneshot::Sender<Result<(), String>>),
}

impl Daemon {
    pub fn act(&mut self, actions: Vec<Action>, held: Option<Held>) {
        let (mut records, mut held) = (Vec::new(), Vec::from_iter(held));
        for action in actions {
            log::action(&action);
            if let Some(audience) = &mut self.audience {
                audience.show(&action);
            }
            match action {
                Action::Post { probe, mention } => {
                    let (bot, link) = (mention.bot, mention.link.clone());
                    self.on_link(
                        &link,
                        |way| way.probe(mention),
                        move |result| Done::Event(Event::Posted { probe, bot, result }),
                    );
                }
                Action::Ping(order) => {
                    let (link, sent) = (order.mention.link.clone(), order.clone());
                    self.on_link(
                        &link,
                        |way| way.ping(sent),
                        |result| Done::Event(Event::Pinged { order, result }),
                    );
                }
                Action::Erase { link, message, is_ours } => {
                    self.on_link(&link, |way| way.erase(message, is_ours), |_| Done::Nothing);
                }
                Action::Say { mention, missed } => {
                    self.on_link(&mention.link.clone(), |way| way.say(mention, missed), Done::Said);
                }
                Action::TellLost { link, message, text } => self.tell_lost(&link, message, text),
                Action::Audit { probe, link, bot, channel, message } => {
                    self.on_link(
                        &link,
                        |way| way.audit(bot, channel, message),
                        move |result| Done::Event(Event::Audited { probe, bot, result }),
                    );
                }
                Action::Search(order) => {
                    let (link, asked) = (order.link.clone(), order.clone());
                    self.on_link(
                        &link,
                        |way| way.search(asked),
                        |result| Done::Event(Event::Searched { order, result }),
                    );
                }
                Action::Inspect { service } => self.inspect(service),
                Action::Restart(restart) => {
                    self.restarts_under_way += 1;
                    held.push(Held::Restart(restart));
                }
                Action::Cure(order) => held.push(Held::Cure(order)),
                Action::Save(mut record) => {
                    self.core.roster().file(&mut record);
                    records.push(record);
                }
                Action::Tidy(order) => self.tidy(order),
                Action::Alert(_) | Action::Page { .. } | Action::Judged { .. } => {}
                Action::Reply { request, reply } => {
                    held.extend(
                        self.askers.remove(&request).map(|asker| Held::Reply(asker, reply)),
                    );
                }
            }
        }
        if !records.is_empty() || !held.is_empty() {
            self.journal.add(records, held);
        }
    }

    /// Runs `work` on a link, as a task.
    fn on_link<T: 'static, W: Future<Output = Result<T, String>> + Send + 'static>(
        &mut self,
        link: &LinkName,
        work: impl FnOnce(Way) -> W,
        done: impl FnOnce(Result<T, String>) -> Done + Send + 'static,
    ) {
        let work = self.links.way(link).map(work);
        self.tasks.spawn(LINK_DEADLINE, async { work?.await }, |result| done(result.flatten()));
    }

    pub fn done(&mut self, done: Done) {
        match done {
            Done::Event(event) => {
                if matches!(event, Event::Restarted { .. }) {
                    self.restarts_under_way -= 1;
                }
                self.tell(event);
            }
            Done::Cured(order, result) => {
                self.cures.end(&order.service);
                self.tell(Event::Cured { order, result });
                self.begin_orders();
            }
            Done::Restarted(record, result) => {
                self.restarts.end(&record.service);
                self.done(Done::Event(Event::Restarted { restart: record.id, result }));
                self.begin_orders();
            }
            Done::Said(Ok(())) | Done::Nothing => {}
            Done::Said(Err(reason)) => {
                tracing::warn!("after_restart could not be sent: {}", sentence::line(&reason));
            }
            Done::Reread(reread) => self.reload(*reread),
        }
    }

    pub fn written(&mut self, Written { result, is_news, held }: Written<Held>) {
        if is_news {
            self.tell(Event::Stored(result.clone()));
        }
        for held in held {
            match (held, result.clone()) {
                (Held::Restart(record), Ok(())) => {
                    self.restarts.add(record.service.clone(), record)
                }
                (Held::Restart(record), Err(reason)) => {
                    let result = RestartResult::Unrecorded(reason);
                    self.done(Done::Event(Event::Restarted { restart: record.id, result }));
                }
                (Held::Cure(order), Ok(())) => self.cures.add(order.service.clone(), order),
                (Held::Cure(order), Err(reason)) => {
                    self.tell(Event::Cured { order, result: CureResult::Unrecorded(reason) });
                }
                (Held::Reply(asker, Reply::Paused { .. } | Reply::Resumed { .. }), Err(reason)) => {
                    drop(asker.send(Reply::Refused(unsaved(reason))));
                }
                (Held::Reply(asker, reply), _) => drop(asker.send(reply)),
                (Held::Change(asker), result) => drop(asker.send(result.map_err(unsaved))),
            }
        }
        self.begin_orders();
    }

    fn begin_orders(&mut self) {
        while let Some(record) = self.restarts.begin() {
            self.restart(record);
        }
        while let Some(order) = self.cures.begin() {
            self.cure(order);
        }
    }

    /// An alert about the daemon itself.
    pub fn raise(&mut self, alert: Alert) {
        self.act(vec![Action::Alert(Alert { at: clock::wall(), ..alert })], None);
    }

    fn spec_of(&self, bot: &BotName) -> Option<Spec> {
        let bot = self.live.settings.bots.iter().find(|it| it.name == *bot)?;
        self.pinned_spec(&bot.service)
    }

    fn pinned_spec(&self, service: &ServiceName) -> Option<Spec> {
        Some(self.handle.config().services.get(service)?.pinned(self.core.pin(service)))
    }

    /// What the programs of the bot's service wrote when they last failed.
    pub fn failures(&self, bot: &BotName) -> Vec<Failure> {
        self.spec_of(bot).map(|spec| self.live.supervisors.failures(&spec)).unwrap_or_default()
    }

    pub fn logs(
        &mut self,
        bot: &BotName,
        until: Time,
        reply: oneshot::Sender<Result<Log, String>>,
    ) {
        let spec = self.spec_of(bot).ok_or("its file has no [restart], so it has no supervisor");
        let supervisors = self.live.supervisors.clone();
        let fetch = async move { supervisors.logs(&spec?, until).await };
        self.tasks.spawn(Supervisors::INSPECT_LIMIT + MARGIN, fetch, |lines| {
            let _ = reply.send(lines.flatten());
            Done::Nothing
        });
    }

    fn inspect(&mut self, service: ServiceName) {
        let target = Target::find(&self.live, &self.core, &service);
        let inspect = async move {
            match target {
                Some(target) => target.inspect().await,
                None => Inspection::default(),
            }
        };
        self.tasks.spawn(Target::INSPECT_LIMIT + MARGIN, inspect, |inspection| {
            let inspection = inspection.unwrap_or_else(|reason| Inspection {
                process: Some(Err(Unreachable { what: service.to_string(), reason })),
                report: None,
                ..Inspection::default()
            });
            Done::Event(Event::Inspected { service, inspection: inspection.into() })
        });
    }

    fn cure(&mut self, order: CureOrder) {
        let target = match self.core.withdrawal(&order, clock::wall()) {
            Some(why) => Err(why),
            None => Target::find(&self.live, &self.core, &order.service)
                .ok_or("a reload has removed its service"),
        };
        let timeout = target.as_ref().map(|it| it.spec.timeout).unwrap_or_default();
        let deadline = timeout.saturating_add(Target::INSPECT_LIMIT + MARGIN);
        let ordered = order.clone();
        let work = async move {
            match target {
                Ok(target) => target.cure(&ordered).await,
                Err(why) => CureResult::Failed(why.to_owned()),
            }
        };
        self.tasks.spawn(deadline, work, move |result| {
            Done::Cured(order, result.unwrap_or_else(CureResult::Uncertain))
        });
    }

    /// Removes the old copies of the configs of services that are no longer watched.
    pub fn sweep_configs(&mut self) {
        let services = self.live.settings.services.iter();
        let targets = services.filter_map(|it| Target::find(&self.live, &self.core, &it.name));
        let (watched, configs) =
            (Vec::from_iter(targets.map(|it| it.watched)), self.live.configs.clone());
        self.tasks.spawn(MARGIN, async move { configs.sweep(&watched).await }, |_| Done::Nothing);
    }

    fn tidy(&mut self, order: CureOrder) {
        let Some(target) = Target::find(&self.live, &self.core, &order.service) else { return };
        let work = async move { target.cure(&order).await };
        self.tasks.spawn(Target::INSPECT_LIMIT + MARGIN, work, |result| {
            if let Ok(CureResult::Failed(why) | CureResult::Uncertain(why)) = result {
                tracing::info!("a conversation of probes was not tidied: {}", sentence::line(&why));
            }
            Done::Nothing
        });
    }

    /// The canary may well lack the right to post in a work channel, so a refusal is no fault.
    fn tell_lost(&mut self, link: &LinkName, message: MessageRef, text: String) {
        self.on_link(
            link,
            |way| way.reply(message, text),
            |result| {
                if let Err(why) = result {
                    tracing::info!("a lost mention got no reply: {}", sentence::line(&why));
                }
                Done::Nothing
            },
        );
    }

    /// A reload may have renamed its service since it was ordered, so the core is asked again.
    fn restart(&mut self, ordered: RestartRecord) {
        let record = self.core.running_restart(ordered.id).cloned();
        let spec = record.as_ref().and_then(|record| self.pinned_spec(&record.service));
        let done = move |result| Done::Restarted(ordered, result);
        let (Some(record), Some(spec)) = (record, spec) else {
            return self.done(done(RestartResult::Failed("a reload has removed it".to_owned())));
        };
        let deadline = spec.timeout.saturating_add(MARGIN);
        let supervisors = self.live.supervisors.clone();
        let work = async move { supervisors.restart(&spec, &record).await };
        self.tasks.spawn(deadline, work, move |result| {
            done(result.unwrap_or_else(RestartResult::Uncertain))
        });
    }
}

/// For a change that the store has refused, and will be offered again.
fn unsaved(reason: String) -> String {
    format!("It is in force for now, but is not stored and may be lost, because {reason}.")
}
