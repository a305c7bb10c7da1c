//! A service's config: the versions that it has had, and which of them its process runs on.

use botcanary::core::{
    Change, ConfigLook, ConfigSight, CureOrder, CureResult, Ending, Event, ProcessState, Refusal,
    Time, Version,
};

use super::{Condition, World, time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quality {
    Sound,
    /// The agent takes it, and its bots then behave so.
    Wrong(Condition),
    /// The agent runs on without it, and exits if it is started with it.
    Invalid,
    /// The same, and no validator knows that.
    Fatal,
    /// A validator objects to it, and the agent does not.
    Frowned,
}

pub struct Files {
    pub versions: Vec<Quality>,
    pub on_disk: usize,
    pub written: Time,
    pub loaded: usize,
    /// Whether the process takes a change up by itself.
    pub rereads: bool,
    /// Whether it says so when it has not.
    pub tells_if_pending: bool,
    pub is_being_written: bool,
    /// What its supervisor says once it has exited.
    pub ends_as: ProcessState,
}

impl World {
    /// Gives the first service a sound config, which it has been started with.
    pub fn with_config(mut self, rereads: bool) -> Self {
        self.units[0].files = Some(Files {
            versions: vec![Quality::Sound],
            on_disk: 0,
            written: self.now - time("1day"),
            loaded: 0,
            rereads,
            tells_if_pending: false,
            is_being_written: false,
            ends_as: ProcessState::Crashed,
        });
        self
    }

    pub fn files(&mut self) -> &mut Files {
        self.units[0].files.as_mut().unwrap()
    }

    pub fn edit_config(&mut self, quality: Quality) {
        self.files().versions.push(quality);
        let newest = self.files().versions.len() - 1;
        self.write_config(newest);
    }

    pub fn write_config(&mut self, version: usize) {
        self.note(format!("version {version} of the config is written"));
        let (now, is_up, files) = (self.now, self.units[0].is_up(), self.files());
        (files.on_disk, files.written) = (version, now);
        let is_taken = !matches!(files.versions[version], Quality::Invalid | Quality::Fatal);
        if files.rereads && is_up && is_taken {
            self.load_config(0);
        }
    }

    /// The process of the unit at `index` reads its config, if it has one.
    pub(super) fn load_config(&mut self, index: usize) {
        let unit = &mut self.units[index];
        let Some(files) = &mut unit.files else { return };
        let (before, now) = (files.versions[files.loaded], files.versions[files.on_disk]);
        if matches!(now, Quality::Invalid | Quality::Fatal) {
            let state = files.ends_as;
            return self.after(time("2s"), move |world| {
                world.units[index].last_exit = Some("exit 78".to_owned());
                world.stop_unit(index, state);
            });
        }
        files.loaded = files.on_disk;
        for agent in self.agents.iter_mut().filter(|agent| agent.unit == index) {
            if matches!(before, Quality::Wrong(_)) {
                agent.outside.pop();
            }
            if let Quality::Wrong(condition) = now {
                agent.outside.push((condition, "idle"));
            }
        }
    }

    pub(super) fn look_at_config(&self, index: usize) -> ConfigLook {
        let unit = &self.units[index];
        let (Some(files), Some(core)) = (&unit.files, &self.core) else {
            return ConfigLook::Unwatched;
        };
        if files.is_being_written {
            return ConfigLook::Unsettled;
        }
        let (version, known) = (Version(files.on_disk.to_string()), core.versions(&unit.name));
        let since = |old: Option<&Version>| {
            let keys = vec![format!("key{}", files.on_disk)];
            let change = Change::Edited { file: "bot.json".to_owned(), keys };
            Vec::from_iter(old.is_some_and(|old| *old != version).then_some(change))
        };
        let is_refused =
            matches!(files.versions[files.on_disk], Quality::Invalid | Quality::Frowned);
        ConfigLook::Seen(ConfigSight {
            age: self.now.since(files.written),
            news: since(known.seen.as_ref()),
            changes: since(known.before(&version)),
            refusal: is_refused.then(|| Refusal {
                file: "bot.json".to_owned(),
                why: format!("key{} is unknown", files.on_disk),
                is_certain: false,
            }),
            is_pending: files.tells_if_pending && files.loaded != files.on_disk,
            rereads: files.rereads,
            version,
        })
    }

    pub(super) fn roll_back(&mut self, order: CureOrder) {
        let core = self.core.as_ref().unwrap();
        let (from, versions) =
            (core.undoing(&order.service).unwrap(), core.versions(&order.service));
        let to = versions.before(&from).unwrap().0.parse().unwrap();
        self.store.orders.push((self.now, order.clone()));
        self.tell_later(time("1s"), move |world| {
            let result = if from.0 == world.files().on_disk.to_string() {
                world.write_config(to);
                CureResult::Replaced("/state/replaced".to_owned())
            } else {
                CureResult::Failed("its config has changed again".to_owned())
            };
            Event::Cured { order, result }
        });
    }

    pub(super) fn ending(&self, index: usize) -> Option<Ending> {
        let unit = &self.units[index];
        let has_ended = match unit.state {
            ProcessState::Running | ProcessState::Stopped => false,
            ProcessState::Changing => unit.last_exit.is_some(),
            _ => true,
        };
        let line = unit.files.as_ref().map(|_| "Error: no such port".to_owned());
        has_ended.then_some(Ending { line, age_of_pid_file: None })
    }
}
