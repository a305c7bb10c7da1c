//! One bot's file, laid over its preset and `[defaults]`.

use std::path::Path;

use super::draft::{Draft, Who};
use super::id::{self, Kind, parse_name};
use super::preset::Preset;
use super::reading::Reading;
use super::remark::Place;
use super::source::Source;
use super::table::{Document, Table};
use super::{keys, posts, value};
use crate::core::{BotSettings, ChannelId, Origin, ServiceSettings, UserId};
use crate::supervisor::{KINDS, Spec};

/// `[defaults]`, laid over each preset.
#[derive(Clone, Debug)]
pub(super) struct Defaults {
    /// For a bot that names none.
    pub(super) preset: &'static Preset,
    drafts: Vec<(&'static str, Draft)>,
}

impl Defaults {
    pub(super) fn read(root: &Table, reading: &Reading) -> Self {
        let table = root.table("defaults", &keys::PROBE);
        if let Some(table) = &table {
            let own = |table: &Table, key| {
                if table.has(key) {
                    table.fault(
                        key,
                        format!("`{key}` cannot be a default: set it in the bot's own file"),
                    );
                }
            };
            own(table, "bot");
            if let Some(restart) = table.table("restart", &keys::RESTART) {
                KINDS.iter().for_each(|(kind, _)| own(&restart, kind.key));
                own(&restart, "pid_file");
            }
        }
        let drafts = Preset::all().iter().map(|preset| {
            let mut draft = preset.draft.clone();
            table.iter().for_each(|table| draft.read(table, reading));
            (preset.name, draft)
        });
        let preset = table.as_ref().and_then(preset).unwrap_or(Preset::usual());
        Self { preset, drafts: drafts.collect() }
    }

    pub(super) fn over<'a>(&'a self, preset: &'a Preset) -> &'a Draft {
        let found = self.drafts.iter().find(|(name, _)| *name == preset.name);
        found.map_or(&preset.draft, |(_, draft)| draft)
    }
}

fn preset(table: &Table) -> Option<&'static Preset> {
    table.get("preset", |name| Preset::find(&value::text(name)?))
}

/// A bot as its file describes it.
pub(super) struct BotFile {
    pub(super) bot: BotSettings,
    pub(super) service: ServiceSettings,
    pub(super) spec: Option<Spec>,
    pub(super) preset: &'static Preset,
    pub(super) draft: Draft,
    file: Place,
}

impl BotFile {
    /// `None` comes with a fault. `channel` is that of `[discord]`.
    pub(super) fn read(
        stem: &str,
        path: &Path,
        defaults: &Defaults,
        channel: ChannelId,
        reading: &Reading,
    ) -> Option<Self> {
        let source = Source::read(path).map_err(|fault| reading.remarks.add(fault)).ok()?;
        let name = parse_name(stem).unwrap_or_else(|error| {
            reading.remarks.fault(&source.place, format!("{error}: rename the file"));
            stem.into()
        });
        let document = Document::parse(&source, reading.remarks);
        let table = document.root(&keys::PROBE);
        if !table.has("bot") {
            table.fault(
                "bot",
                "`bot` is missing: set it to the bot's user id, as in bot = 333333333333333333",
            );
        }
        let user = id::get(&table, "bot", Kind::Bot).map(UserId);
        let preset = preset(&table).unwrap_or(defaults.preset);
        let mut draft = defaults.over(preset).clone();
        draft.read(&table, reading);
        let restart = table.table("restart", &keys::RESTART);
        let (service, spec) =
            restart.and_then(|table| draft.restart.service(&table, &name, preset, reading)).unzip();
        let service = service.unwrap_or_else(|| draft.restart.unrestartable(&name, preset));
        let who = Who {
            name,
            user: user?,
            channel: draft.channel.unwrap_or(channel),
            origin: Origin::File,
            timezone: reading.zone,
        };
        let bot = draft.bot(who, preset, service.name.clone());
        let file = Self { bot, service, spec, preset, draft, file: source.place.clone() };
        posts::check(&file, reading.remarks);
        Some(file)
    }

    /// Where the user set a key, which is `restart.KEY` for one of `[restart]`.
    pub(super) fn set_at(&self, key: &str) -> Option<&Place> {
        match key.strip_prefix("restart.") {
            Some(key) => self.draft.restart.places.get(key),
            None => self.draft.places.get(key),
        }
    }

    /// The place of the first of `keys` that the user set, or else the bot's file.
    pub(super) fn place(&self, keys: &[&str]) -> &Place {
        keys.iter().find_map(|key| self.set_at(key)).unwrap_or(&self.file)
    }
}
