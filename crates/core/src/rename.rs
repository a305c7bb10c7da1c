//! Carries all that the core holds over to new names.

use std::sync::Arc;

use super::identity::ROLL;
use super::pages::Trouble;
use super::{Core, Record, Renames, Settings, bot, service};

impl Core {
    /// What [`Core::configure`] would rename.
    pub fn renames(&self, settings: &Settings) -> Renames {
        self.roll.renames(settings)
    }

    /// Gives each bot and service the name that it has in `settings`.
    pub(crate) fn follow_names(&mut self, settings: &Settings) -> Renames {
        let renames = self.renames(settings);
        self.roll.update(&renames, settings);
        if let Some(record) = self.roll.change(|| ROLL.to_owned()) {
            self.cx.save(record);
        }
        if !renames.is_empty() {
            self.cx.save(Record::Renamed(renames.clone()));
            self.move_memory(&renames);
            self.rename_fleet(&renames);
            self.cx.pages.rename(&renames);
        }
        renames
    }

    /// Empties the old keys, and moves what is dormant. The rest saves itself under its new key.
    fn move_memory(&mut self, renames: &Renames) {
        let bots = renames.bots.iter().map(|(old, new)| [old, new].map(bot::memory_key));
        let services =
            renames.services.iter().map(|(old, new)| [old, new].map(service::memory_key));
        let mut moved = Vec::new();
        for [old, new] in bots.chain(services) {
            moved.extend(self.dormant.remove(&old).map(|value| (new, value)));
            self.cx.save(Record::Memory { key: old, value: "{}".to_owned() });
        }
        for (key, value) in moved {
            self.dormant.insert(key.clone(), value.clone());
            self.cx.save(Record::Memory { key, value });
        }
    }

    fn rename_fleet(&mut self, renames: &Renames) {
        for service in &mut self.fleet.services {
            service.rename_records(renames);
            if let Some(name) = renames.services.get(service.name()) {
                Arc::make_mut(&mut service.settings).name = name.clone();
                // It is asked by another way now, and no answer to the old name will reach it.
                *service.supervision = Default::default();
                service.memory.save_again();
            }
            for bot in &mut service.bots {
                let (name, service) =
                    (renames.bot(bot.name()), renames.service(&bot.settings.service));
                if name != *bot.name() {
                    bot.past.iter_mut().for_each(|past| past.record.bot = name.clone());
                    bot.memory.save_again();
                }
                let settings = Arc::make_mut(&mut bot.settings);
                (settings.name, settings.service) = (name, service);
            }
        }
    }
}

impl Trouble {
    pub(crate) fn renamed(mut self, renames: &Renames) -> Self {
        match &mut self {
            Self::Voids(name) | Self::Chatter(name) | Self::Behind(name) => {
                *name = renames.bot(name)
            }
            Self::Restarts(name)
            | Self::Recycle(name)
            | Self::CrashLoop(name)
            | Self::OutOfReach(name) => *name = renames.service(name),
            Self::Incident(_) | Self::Fleet | Self::Store | Self::Twin => {}
        }
        self
    }
}
