//! Gathers the bots and their services, and refuses those that do not fit together.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::bot::BotFile;
use super::remark::{Place, Remarks};
use crate::core::words::list;
use crate::core::{
    BotSettings, Bytes, Cause, ChannelId, Policy, ServiceName, ServiceSettings, UserId, span,
};
use crate::supervisor::{How, Spec};

#[derive(Default)]
pub(super) struct Roster {
    /// Each with the place of its `bot` key.
    pub(super) bots: Vec<(Arc<BotSettings>, Place)>,
    pub(super) services: BTreeMap<ServiceName, Service>,
    names: HashMap<String, Place>,
    accounts: HashMap<(UserId, ChannelId), Place>,
}

/// A service, as the first bot to name it describes it.
pub(super) struct Service {
    pub(super) settings: Arc<ServiceSettings>,
    pub(super) spec: Option<Spec>,
    preset: &'static str,
    place: Place,
    /// The keys that the user set, rather than the preset.
    set: Vec<&'static str>,
}

impl Roster {
    /// Takes a bot's name and account, unless another has them.
    pub(super) fn claim(&mut self, file: &BotFile, remarks: &Remarks) {
        let (bot, place) = (&file.bot, file.place(&["bot"]));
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
        let place = file.place(&["bot"]).clone();
        let service = Service {
            preset: file.preset.name,
            place: file.place(&["restart"]).clone(),
            set: file.draft.restart.places.keys().copied().collect(),
            settings: Arc::new(file.service),
            spec: file.spec,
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
    let mut found = Vec::new();
    let (ours, theirs) = (&here.settings.policy, &there.settings.policy);
    let or_off = |value: Option<String>| value.unwrap_or_else(|| "off".to_owned());
    macro_rules! compare {
        ($($field:ident: $show:expr,)*) => {
            // Naming every field here makes a new one a compile error, not a silent disagreement.
            let Policy { $($field,)* after_restart: _ } = ours;
            $(if *$field != theirs.$field {
                let values = ($show($field.clone()), $show(theirs.$field.clone()));
                found.push((stringify!($field), Some(values).filter(|(a, b)| a != b)));
            })*
        };
    }
    let causes = |on: Vec<_>| {
        format!("[{}]", on.into_iter().map(Cause::word).collect::<Vec<_>>().join(", "))
    };
    let size = |limit: Option<Bytes>| or_off(limit.map(|bytes| bytes.to_string()));
    compare! {
        on: causes,
        timeout: span,
        grace: span,
        backoff: span,
        budget: |budget: u32| budget.to_string(),
        quiet: span,
        max_busy: span,
        patience: span,
        max_uptime: |limit: Option<_>| or_off(limit.map(span)),
        warn_memory: size,
        max_memory: size,
        learn: |learn: bool| learn.to_string(),
    }
    let mut unshown = vec![("after_restart", ours.after_restart == theirs.after_restart)];
    if let (Some(ours), Some(theirs)) = (&here.spec, &there.spec) {
        unshown.push(("fresh", ours.fresh == theirs.fresh));
        unshown.push(("first", ours.first == theirs.first));
        unshown.push(("host", ours.host == theirs.host));
        unshown.push(("pid_file", ours.pid_file == theirs.pid_file));
        unshown.push(("report_file", ours.report_file == theirs.report_file));
        if let (How::Webhook(ours), How::Webhook(theirs)) = (&ours.how, &theirs.how) {
            unshown.push(("method", ours.method == theirs.method));
            unshown.push(("headers", ours.headers == theirs.headers));
            unshown.push(("secret", ours.secret == theirs.secret));
        }
    }
    found.extend(unshown.into_iter().filter(|(_, same)| !same).map(|(key, _)| (key, None)));
    found
}
