//! Gathers the bots and their services, and refuses those that do not fit together.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::bot::BotFile;
use super::policy::shown;
use super::remark::{Place, Remarks};
use crate::core::words::list;
use crate::core::{BotSettings, ChannelId, ServiceName, ServiceSettings, UserId};
use crate::supervisor::{AllOptions, Spec};

#[derive(Default)]
pub(super) struct Roster {
    /// Each with the place of its `bot` or `telegram` key.
    pub(super) bots: Vec<(Arc<BotSettings>, Place)>,
    pub(super) services: BTreeMap<ServiceName, Service>,
    names: HashMap<String, Place>,
    accounts: HashMap<(UserId, ChannelId), Place>,
}

/// A service, as the first bot to name it describes it.
pub(super) struct Service {
    pub(super) settings: Arc<ServiceSettings>,
    pub(super) spec: Option<Spec>,
    options: AllOptions,
    preset: &'static str,
    place: Place,
    /// The keys that the user set, rather than the preset.
    set: Vec<&'static str>,
}

impl Roster {
    /// Takes a bot's name and account, unless another has them.
    pub(super) fn claim(&mut self, file: &BotFile, remarks: &Remarks) {
        let (bot, place) = (&file.bot, file.place(&["bot", "telegram"]));
        let name = bot.name.as_str().to_lowercase();
        if let Some(other) = self.names.insert(name, file.place(&[]).clone()) {
            let text =
                format!("{other} has the same name, but for letter case: rename one of them");
            remarks.fault(file.place(&[]), text);
        }
        if let Some(other) = self.accounts.insert((bot.user, bot.channel), place.clone()) {
            let text = format!(
                "the same bot is probed twice in one channel, here and at {other}, so its answers \
                 could not be told apart: remove a file, or mend its `bot` or `channel`"
            );
            remarks.fault(place, text);
        }
    }

    pub(super) fn add(&mut self, file: BotFile, remarks: &Remarks) {
        let place = file.place(&["bot", "telegram"]).clone();
        let service = Service {
            preset: file.preset.name,
            place: file.place(&["restart"]).clone(),
            set: file.draft.restart.places.keys().copied().collect(),
            settings: Arc::new(file.service),
            spec: file.spec,
            options: file.draft.restart.target.options,
        };
        match self.services.entry(file.bot.service.clone()) {
            Entry::Vacant(entry) => drop(entry.insert(service)),
            Entry::Occupied(first) => service.must_agree_with(first.get(), remarks),
        }
        self.bots.push((Arc::new(file.bot), place));
    }
}

impl Service {
    fn must_agree_with(&self, first: &Self, remarks: &Remarks) {
        let differences = differences(self, first);
        if differences.is_empty() {
            return;
        }
        let by_user = |(key, _): &Difference| self.set.contains(key) || first.set.contains(key);
        let cure = if self.preset != first.preset && !differences.iter().any(by_user) {
            format!(
                "This comes only from their presets, {} and {}: use one preset for both, or set \
                 the same in both files",
                self.preset, first.preset
            )
        } else {
            "Set the same in both files, or once under [defaults.restart]".to_owned()
        };
        let fields = differences.iter().map(|(key, values)| match values {
            Some((here, there)) => format!("`{key}` ({here} here, {there} there)"),
            None => format!("`{key}`"),
        });
        let text = format!(
            "this bot shares the service {} with {}, but they disagree on {}. {cure}",
            self.settings.name,
            first.place,
            list(fields, usize::MAX)
        );
        remarks.fault(&self.place, text);
    }
}

/// A key, with both values where they are short and no secret.
type Difference = (&'static str, Option<(String, String)>);

fn differences(here: &Service, there: &Service) -> Vec<Difference> {
    let (mut ours, mut theirs) = (here.settings.policy.clone(), there.settings.policy.clone());
    let differing = ours.slots().zip(theirs.slots()).filter(|(ours, theirs)| ours != theirs);
    let mut found: Vec<Difference> = differing
        .map(|((key, ours), (_, theirs))| {
            (key, shown(&ours).zip(shown(&theirs)).filter(|(a, b)| a != b))
        })
        .collect();
    if let (Some(ours), Some(theirs)) = (&here.spec, &there.spec) {
        let unshown = [
            ("fresh", ours.fresh == theirs.fresh),
            ("first", ours.first == theirs.first),
            ("config_files", ours.config_files == theirs.config_files),
            ("host", ours.host == theirs.host),
            ("pid_file", ours.pid_file == theirs.pid_file),
            ("report_file", ours.report_file == theirs.report_file),
        ];
        let keys = unshown.into_iter().filter(|(_, same)| !same).map(|(key, _)| key);
        let options = here.options.differences(&there.options, &ours.how);
        found.extend(keys.chain(options).map(|key| (key, None)));
    }
    found
}
