//! One bot's file, laid over its preset and `[defaults]`.

use std::path::Path;

use super::draft::{Account, Draft, Who};
use super::id::{self, Kind, parse_name};
use super::preset::Preset;
use super::reading::Reading;
use super::remark::Place;
use super::source::Source;
use super::table::{Document, Table};
use super::{keys, parse_username, posts, value};
use crate::core::{BotSettings, ChannelId, Origin, ServiceSettings, UserId};
use crate::supervisor::{KINDS, Spec};
use crate::telegram::is_group;

const NO_GROUP: &str = "names no Telegram group, whose id begins with a minus sign";
const NO_TELEGRAM: &str = "names a Telegram group, but there is no [telegram] in this file";
const NO_CHANNEL: &str = "names a Telegram group, but `bot` is an account on Discord";

/// The probe channel of each platform that has a section. One with a fault has a stand-in.
#[derive(Clone, Copy)]
pub(super) struct Homes {
    pub(super) discord: Option<ChannelId>,
    pub(super) telegram: Option<ChannelId>,
}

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
            own(table, "telegram");
            if let Some(restart) = table.table("restart", &keys::RESTART) {
                KINDS.iter().for_each(|(kind, _)| own(&restart, kind.key));
                own(&restart, "pid_file");
            }
        }
        let drafts = Preset::all().iter().map(|preset| {
            let mut draft = preset.draft.clone();
            if let Some(table) = &table {
                draft.read(table, reading);
                draft.check_places(table, |place| match is_group(place) {
                    true if !root.has("telegram") => Some(NO_TELEGRAM),
                    false if !root.has("discord") => Some(NO_GROUP),
                    _ => None,
                });
            }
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

/// The bot that a file names, with its platform's probe channel. `None` comes with a fault.
fn account(table: &Table, homes: Homes) -> Option<(Account, ChannelId)> {
    let refuse = |key, text: &str| {
        table.fault(key, text);
        None
    };
    match (table.has("bot"), table.has("telegram"), homes) {
        (true, true, _) => refuse(
            "telegram",
            "`bot` and `telegram` are both set: give an agent one file for each platform, and \
             name the same service in both",
        ),
        (true, _, Homes { discord: Some(home), .. }) => {
            Some((Account::Discord(UserId(id::get(table, "bot", Kind::Bot)?)), home))
        }
        (_, true, Homes { telegram: Some(home), .. }) => {
            let name = table.get("telegram", |name| parse_username(&value::scalar(name)?))?;
            Some((Account::Telegram(name.into()), home))
        }
        (true, ..) => refuse(
            "bot",
            "`bot` names an account on Discord, but botcanary.toml has no [discord]. For one on \
             Telegram, write telegram = \"@ceo_bot\"",
        ),
        (_, true, _) => refuse(
            "telegram",
            "botcanary.toml has no [telegram]: add that, with the probe group as its `chat`",
        ),
        (.., Homes { discord: None, .. }) => refuse(
            "telegram",
            "`telegram` is missing: set it to the bot's username, as in telegram = \"@ceo_bot\"",
        ),
        _ => refuse(
            "bot",
            "`bot` is missing: set it to the bot's user id, as in bot = 333333333333333333. For \
             a bot on Telegram, set `telegram` to its username",
        ),
    }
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
    /// `None` comes with a fault.
    pub(super) fn read(
        stem: &str,
        path: &Path,
        defaults: &Defaults,
        homes: Homes,
        reading: &Reading,
    ) -> Option<Self> {
        let source = Source::read(path).map_err(|fault| reading.remarks.add(fault)).ok()?;
        let name = parse_name(stem).unwrap_or_else(|error| {
            reading.remarks.fault(&source.place, format!("{error}: rename the file"));
            stem.into()
        });
        let document = Document::parse(&source, reading.remarks);
        let table = document.root(&keys::PROBE);
        let account = account(&table, homes);
        let preset = preset(&table).unwrap_or(defaults.preset);
        let mut draft = defaults.over(preset).clone();
        draft.read(&table, reading);
        if let Some((account, _)) = &account {
            draft.check_places(&table, |place| {
                (!account.can_be_in(place)).then_some(if is_group(place) {
                    NO_CHANNEL
                } else {
                    NO_GROUP
                })
            });
        }
        let restart = table.table("restart", &keys::RESTART);
        let (service, spec) =
            restart.and_then(|table| draft.restart.service(&table, &name, preset, reading)).unzip();
        let service = service.unwrap_or_else(|| draft.restart.unrestartable(&name, preset));
        let (account, home) = account?;
        let who = Who {
            name,
            channel: draft.channel_for(&account).unwrap_or(home),
            account,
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
