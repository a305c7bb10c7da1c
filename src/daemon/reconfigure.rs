//! Changes to the settings of a running daemon: a reload of the files, or an override by a command.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard, oneshot, watch};

use super::act::{Done, Held};
use super::event_loop::Daemon;
use super::links::Tokens;
use super::{log, owner, systemd};
use crate::clock;
use crate::config::{Change, Config, Faults, Overrides, Typed};
use crate::control::Reloaded;
use crate::core::words::count;
use crate::core::{
    Action, Alert, AlertKind, BotName, Event, MINUTE, Mode, OperatorAction, Record, Roster, Saved,
    Settings, UserId,
};
use crate::evidence::{Configs, Inspector};
use crate::supervisor::Supervisors;
use crate::view::sentence;

/// The overrides are kept beside the core's state, so that a change and its record are one write.
const OVERRIDES: &str = "overrides";

/// What commands have changed, according to the store.
pub(crate) fn overrides(saved: &Saved) -> Overrides {
    let Some(json) = saved.memory.get(OVERRIDES) else { return Overrides::default() };
    serde_json::from_str(json).unwrap_or_else(|error| {
        tracing::warn!(
            "what `schedule` and `add` have stored cannot be read, and is left out: {error}"
        );
        Overrides::default()
    })
}

/// The same as a canary that started from `config` would have it: it follows a renamed file.
pub(crate) fn overrides_for(config: &Config, saved: &Saved) -> Overrides {
    let mut overrides = overrides(saved);
    let (roster, settings) = (saved.roster(), config.settings(&overrides, Mode::OnRequest));
    overrides.rename(&roster.new_names(&roster.following(&settings)));
    overrides
}

/// The settings in force.
pub(super) struct LiveSettings {
    pub config: watch::Sender<Arc<Config>>,
    pub settings: Settings,
    pub supervisors: Supervisors,
    pub inspector: Inspector,
    pub configs: Configs,
    overrides: Overrides,
    pub tokens: Tokens,
    /// Held from reading the files to using them, so that older files never replace newer ones.
    reading: Arc<Mutex<()>>,
    /// Why the latest reload was refused, if it was.
    refusal: Option<String>,
}

/// The files, read again.
pub(super) struct Reread {
    by: Option<String>,
    reply: oneshot::Sender<Result<Reloaded, String>>,
    files: Result<Files, String>,
}

struct Files {
    config: Config,
    tokens: Option<Tokens>,
    _turn: OwnedMutexGuard<()>,
}

impl LiveSettings {
    pub fn new(config: Config, tokens: Tokens, saved: &mut Saved, mode: Mode) -> Self {
        saved.salvage::<Overrides>(OVERRIDES);
        let overrides = overrides(saved);
        let supervisors = Supervisors::new(config.secret_variables());
        let inspector = Inspector::new(supervisors.hosts().clone());
        let mut live = Self {
            settings: config.settings(&overrides, mode),
            configs: Configs::new(&config.state, inspector.clone()),
            inspector,
            supervisors,
            config: watch::Sender::new(Arc::new(config)),
            overrides,
            tokens,
            reading: Arc::default(),
            refusal: None,
        };
        saved.mended.extend(live.follow_names(&saved.roster()));
        live
    }

    /// Makes the overrides follow their bots. The record must be written in the core's same step.
    fn follow_names(&mut self, roster: &Roster) -> Option<Record> {
        let new_names = roster.new_names(&roster.following(&self.settings));
        for (old, bot) in &new_names {
            tracing::info!(%bot, "was called {old}");
        }
        let before = self.overrides.clone();
        self.overrides.rename(&new_names);
        (self.overrides != before).then(|| {
            self.refresh();
            self.record()
        })
    }

    fn refresh(&mut self) {
        self.settings = self.config.borrow().settings(&self.overrides, self.settings.mode);
    }

    fn record(&self) -> Record {
        let value = serde_json::json!(self.overrides).to_string();
        Record::Memory { key: OVERRIDES.to_owned(), value }
    }

    /// Refuses a bot that is the canary itself, now and in later changes.
    pub fn learn_canary(&mut self, canary: UserId) -> Result<(), Faults> {
        if self.config.borrow().canary != Some(canary) {
            self.config.send_modify(|config| Arc::make_mut(config).canary = Some(canary));
        }
        self.config.borrow().check_canary(canary)
    }

    pub fn warnings(&self) -> Vec<String> {
        let config = self.config.borrow();
        let of_files = config.warnings.iter().map(ToString::to_string);
        of_files.chain(self.overrides.set_aside(&config)).collect()
    }
}

impl Daemon {
    pub fn change(
        &mut self,
        by: String,
        change: Change,
        reply: oneshot::Sender<Result<(), String>>,
    ) {
        let (bots, what) = describe(&change);
        let applied = match self.journal.fault() {
            Some(fault) => Err(format!("Nothing was changed, because {fault}.")),
            None => self.live.overrides.apply(&self.handle.config(), change),
        };
        if applied.is_err() {
            return drop(reply.send(applied));
        }
        let action = |bot| OperatorAction {
            at: clock::wall(),
            by: by.clone(),
            bot: Some(bot),
            what: what.clone(),
        };
        let actions = bots.into_iter().map(action).map(Record::OperatorAction);
        let records = [self.live.record()].into_iter().chain(actions).collect();
        self.configure(records, Some(Held::Change(reply)));
    }

    /// A bot that the files name by its username has been heard, and has this number.
    pub fn learn_account(&mut self, bot: UserId, account: UserId) {
        if self.live.overrides.learn_account(bot, account) {
            // A store that could not be read may hold overrides that we know nothing of.
            let record = self.journal.fault().is_none().then(|| self.live.record());
            self.configure(Vec::from_iter(record), None);
        }
    }

    /// Reads the files off the loop's thread. [`Self::reload`] follows.
    pub fn reread(&mut self, by: Option<String>, reply: oneshot::Sender<Result<Reloaded, String>>) {
        systemd::reloading();
        let (old, reading) = (self.handle.config(), self.live.reading.clone());
        let me = self.links.telegram.as_ref().and_then(|it| it.identity.as_ref());
        let own_name = me.map(|me| crate::telegram::user(&me.username));
        let read = async move {
            let _turn = reading.lock_owned().await;
            let load = move || {
                let config = Config::load(&old.path)?;
                config.require_secrets()?;
                config.check_platforms(&old)?;
                old.canary.iter().chain(&own_name).try_for_each(|it| config.check_canary(*it))?;
                Ok::<_, Faults>((Tokens::read(&config, |_| true).ok(), config))
            };
            let loaded =
                tokio::task::spawn_blocking(load).await.map_err(|_| "a bug in botcanary")?;
            let (tokens, config) = loaded.map_err(|faults| faults.to_string())?;
            Ok(Files { config, tokens, _turn })
        };
        self.tasks.spawn(MINUTE, read, |files| {
            Done::Reread(Box::new(Reread { by, reply, files: files.flatten() }))
        });
    }

    pub fn reload(&mut self, Reread { by, reply, files }: Reread) {
        // Somebody must hear of a fault, since the canary could not start again from these files.
        let is_awaited = by.is_some();
        let by = by.unwrap_or_else(|| "SIGHUP".to_owned());
        let reloaded = files.map(|files| self.adopt(by, files));
        let refusal = reloaded.as_ref().err().cloned();
        match &refusal {
            Some(faults) if refusal != self.live.refusal && !is_awaited => {
                self.tell(Event::ReloadRefused(faults.clone()));
            }
            Some(faults) if refusal != self.live.refusal => {
                let title = "A reload was refused, and the canary keeps its old settings";
                self.raise(Alert::new(AlertKind::Reload, title, faults));
            }
            Some(faults) => {
                tracing::error!("the reload was refused again: {}", sentence::line(faults))
            }
            None => self.tell(Event::Loaded),
        }
        self.live.refusal = refusal;
        systemd::ready();
        self.tell_systemd();
        let _ = reply.send(reloaded);
    }

    fn adopt(&mut self, by: String, Files { mut config, tokens, _turn }: Files) -> Reloaded {
        let mut waiting = keep_what_is_in_use(&self.handle.config(), &mut config);
        waiting
            .extend(tokens.is_some_and(|tokens| tokens != self.live.tokens).then_some("the token"));
        owner::claim(&config);
        self.store.retain(config.retention);
        self.live.supervisors.withhold(config.secret_variables());
        self.live.config.send_replace(Arc::new(config));
        let what = "reloaded the files".to_owned();
        self.configure(
            vec![Record::OperatorAction(OperatorAction { at: clock::wall(), by, bot: None, what })],
            None,
        );

        let mut warnings = self.live.warnings();
        warnings.extend(waiting.into_iter().map(|key| {
            format!("{key} has changed, but keeps its old value until the canary is restarted")
        }));
        log::warnings(&warnings);
        let bots = self.live.settings.bots.len();
        tracing::info!("now watching {}", count(bots, "bot"));
        Reloaded { bots, warnings }
    }

    /// Gives the core its new settings. `records` are written together with what follows from them.
    fn configure(&mut self, mut records: Vec<Record>, held: Option<Held>) {
        self.live.refresh();
        records.extend(self.live.follow_names(self.core.roster()));
        let settings = self.live.settings.clone();
        self.links.name(&settings.bots);
        let now = clock::now();
        let mut actions: Vec<_> = records.into_iter().map(Action::Save).collect();
        actions.extend(self.core.configure(settings, now));
        self.step(actions, held, now);
    }
}

/// Puts back what a running daemon cannot change, and names the keys that differed.
fn keep_what_is_in_use(old: &Config, new: &mut Config) -> Vec<&'static str> {
    fn keep<T: Clone + PartialEq>(old: &T, new: &mut T) -> bool {
        std::mem::replace(new, old.clone()) != *old
    }
    new.canary = old.canary;
    new.telegram_canary = old.telegram_canary;
    let mut keys = vec![
        ("`state`", keep(&old.state, &mut new.state)),
        ("`metrics.listen`", keep(&old.metrics, &mut new.metrics)),
    ];
    if let (Some(old), Some(new)) = (&old.discord, &mut new.discord) {
        let rate = keep(&old.requests_per_second, &mut new.requests_per_second);
        keys.extend([
            ("`discord.api_url`", keep(&old.api_url, &mut new.api_url)),
            ("`discord.ready_timeout`", keep(&old.ready_timeout, &mut new.ready_timeout)),
            ("`discord.requests_per_second`", rate),
        ]);
    }
    if let (Some(old), Some(new)) = (&old.telegram, &mut new.telegram) {
        keys.extend([
            ("`telegram.api_url`", keep(&old.api_url, &mut new.api_url)),
            ("`telegram.ready_timeout`", keep(&old.ready_timeout, &mut new.ready_timeout)),
        ]);
    }
    keys.into_iter().filter_map(|(key, differed)| differed.then_some(key)).collect()
}

/// For the record of who did what.
fn describe(change: &Change) -> (Vec<BotName>, String) {
    let (bots, what) = match change.clone() {
        Change::Schedule { bots, to: Typed::Every(gap) } => {
            (bots, format!("scheduled every {gap}"))
        }
        Change::Schedule { bots, to: Typed::Cron(line) } => {
            (bots, format!("scheduled by cron {line}"))
        }
        Change::ResetSchedule { bots } => (bots, "reset the schedule".to_owned()),
        Change::Add { name, .. } => (vec![name], "added".to_owned()),
        Change::Remove { bot } => (vec![bot], "removed".to_owned()),
    };
    (bots, sentence::line(&what))
}
