//! Carries out the core's actions, as the daemon would.

use std::collections::BTreeMap;
use std::time::Duration;

use botcanary::core::{
    Action, Alert, Blind, CureOrder, CureRecord, Event, IncidentId, IncidentRecord, Mention,
    OperatorAction, ProbeId, ProbeRecord, Record, RestartId, RestartRecord, RestartResult, Roster,
    Saved, Stamp, Start, Time,
};
use snowflake::GuildId;

use super::{CANARY, World, time};

#[derive(Default)]
pub struct Store {
    pub full: bool,
    pub was_ever_full: bool,
    /// The bots whose conversation of probes was emptied.
    pub tidied: Vec<botcanary::core::BotName>,
    pub saved: Saved,
    pub probes: BTreeMap<ProbeId, ProbeRecord>,
    pub incidents: BTreeMap<IncidentId, IncidentRecord>,
    pub restarts: BTreeMap<RestartId, RestartRecord>,
    pub changes: Vec<botcanary::core::ConfigChange>,
    pub starts: Vec<Start>,
    pub blind: Vec<Blind>,
    pub overdue: Vec<botcanary::core::OverdueRecord>,
    pub actions: Vec<OperatorAction>,
    pub samples: usize,
    /// What was posted as `after_restart`.
    pub said: Vec<Mention>,
    /// The replies to mentions that were lost.
    pub lost: Vec<(botcanary::core::MessageRef, String)>,
    /// The cures that were ordered, and those that have been judged.
    pub orders: Vec<(Time, CureOrder)>,
    pub cures: Vec<CureRecord>,
    last_write_failed: bool,
}

impl Store {
    /// What a starting core is handed. Its records name bots by their ids, as the real store's do.
    pub(super) fn saved(&self) -> Saved {
        let (mut saved, roster) = (self.saved.clone(), self.saved.roster());
        let open = self.incidents.values().filter(|it| it.ended_at.is_none());
        let restarts = self.restarts.values().cloned().map(Record::Restart);
        for mut record in restarts.chain(open.cloned().map(Record::Incident)) {
            roster.file(&mut record);
            match record {
                Record::Restart(it) => saved.recent_restarts.push(it),
                Record::Incident(it) => saved.open_incidents.push(it),
                _ => unreachable!(),
            }
        }
        saved
    }

    fn write(&mut self, record: Record, now: Time) {
        let saved = &mut self.saved;
        saved.last_written = Some(now);
        match record {
            Record::Probe(it) => {
                saved.last_probe = saved.last_probe.max(it.id);
                self.probes.insert(it.id, it);
            }
            Record::Incident(it) => {
                saved.last_incident = saved.last_incident.max(it.id);
                self.incidents.insert(it.id, it);
            }
            Record::Restart(it) => {
                saved.last_restart = saved.last_restart.max(it.id);
                self.restarts.insert(it.id, it);
            }
            Record::Sample(_) => self.samples += 1,
            Record::Config(it) => self.changes.push(it),
            Record::Start(it) => self.starts.push(it),
            Record::Blind(it) => self.blind.push(it),
            Record::Overdue(it) => self.overdue.push(it),
            Record::OperatorAction(it) => self.actions.push(it),
            Record::Memory { key, value } => _ = saved.memory.insert(key, value),
            Record::Forget { key } => _ = saved.memory.remove(&key),
        }
    }
}

impl World {
    pub(super) fn carry_out(&mut self, actions: Vec<Action>) {
        let (wall, full) = (self.clocks().wall, self.store.full);
        self.store.was_ever_full |= full;
        let writes = actions.iter().any(|action| matches!(action, Action::Save(_)));
        if writes && (std::mem::replace(&mut self.store.last_write_failed, full) || full) {
            let result = if full { Err("the disk is full".to_owned()) } else { Ok(()) };
            self.tell_later(Duration::ZERO, |_| Event::Stored(result));
        }
        for action in actions {
            self.note_action(&action);
            self.check(&action);
            if let Action::Save(Record::Memory { key, value }) = &action
                && key == Roster::KEY
                && !full
            {
                self.follow_names(&serde_json::from_str(value).unwrap());
            }
            match action {
                Action::Save(record) if !full => self.store.write(record, wall),
                Action::Save(_) => {}
                Action::Post { probe, mention } => {
                    let id = self.mention(&mention);
                    let result =
                        if self.discord.down { Err("HTTP 520".to_owned()) } else { Ok(id) };
                    let delay = Duration::from_millis(self.rng.u64(20..200));
                    self.tell_later(delay, move |_| Event::Posted {
                        probe,
                        bot: mention.bot,
                        result,
                    });
                }
                Action::Ping(order) => self.ping(order),
                Action::Erase { message, .. } => self.delete(message.channel, message.message),
                Action::Cure(order) => self.run_cure(order),
                Action::Judged { cure, .. } => self.store.cures.push(cure),
                Action::Say { mut mention, missed } => {
                    mention.text = botcanary::discord::fill_missed(&mention.text, &missed, |_| {
                        Some(GuildId(1))
                    });
                    self.mention(&mention);
                    self.store.said.push(mention);
                }
                Action::TellLost { message, text, .. } => self.store.lost.push((message, text)),
                Action::Audit { probe, bot, channel, message, .. } => {
                    self.tell_later(time("200ms"), move |world| Event::Audited {
                        probe,
                        bot,
                        result: world.audit(bot, channel, message),
                    })
                }
                Action::Search(order) => self.tell_later(time("200ms"), move |world| {
                    Event::Searched { result: world.search(&order), order }
                }),
                Action::Inspect { service } => {
                    let index = self.units.iter().position(|unit| unit.name == service).unwrap();
                    let lag = self.units[index].looks_lag;
                    let old = (!lag.is_zero()).then(|| self.inspect(index));
                    self.tell_later(Duration::from_millis(20) + lag, move |world| {
                        let inspection = old.unwrap_or_else(|| world.inspect(index)).into();
                        Event::Inspected { service, inspection }
                    })
                }
                Action::Restart(record) => self.run_restart(&record),
                Action::Alert(alert) => self.alerts.push(Alert { at: self.now, ..alert }),
                Action::Page { .. } => {}
                Action::Tidy(order) if order.cure == botcanary::core::Cure::Abort => {
                    self.agent(order.name.as_str()).inner.stuck_since = None;
                }
                Action::Tidy(order) => self.store.tidied.push(order.name),
                Action::Reply { request, reply } => {
                    assert!(
                        self.replies.insert(request, reply).is_none(),
                        "two replies to one request"
                    );
                }
            }
        }
    }

    /// The real store answers under each bot's latest name, and so does this one.
    fn follow_names(&mut self, roster: &Roster) {
        let new_names = self.store.saved.roster().new_names(roster);
        let probes = self.store.probes.values_mut().map(|it| &mut it.bot);
        let incidents = self.store.incidents.values_mut().map(|it| &mut it.bot);
        let restarts = self.store.restarts.values_mut().flat_map(|it| &mut it.bots);
        for bot in probes.chain(incidents).chain(restarts) {
            *bot = new_names.get(bot).unwrap_or(bot).clone();
        }
        self.truth.follow_names(&new_names);
    }

    fn mention(&mut self, mention: &Mention) -> Stamp {
        self.post(
            CANARY,
            mention.channel,
            &mention.text,
            Some(mention.bot),
            Some(mention.nonce.clone()),
        )
        .stamp()
    }

    fn run_restart(&mut self, record: &RestartRecord) {
        let (restart, index) = (record.id, self.unit_of(record.bots[0].as_str()));
        let unit = &self.units[index];
        let (takes, result) = if self.store.full {
            (time("100ms"), RestartResult::Unrecorded("the disk is full".to_owned()))
        } else if unit.refuses_restarts || unit.unreachable {
            (time("100ms"), RestartResult::Failed("access denied".to_owned()))
        } else {
            (unit.stop_takes, RestartResult::Done)
        };
        let fresh_fails = record.fresh && unit.fresh_fails;
        if result == RestartResult::Done {
            self.restart_unit(index, record.fresh && !fresh_fails);
        }
        let result = match fresh_fails {
            true => RestartResult::WithoutFresh { why: "exit 1".into(), restart: result.into() },
            false => result,
        };
        self.tell_later(takes, move |_| Event::Restarted { restart, result });
    }
}
