//! Presets: what we know of each kind of bot, kept as data in `presets/`.
//!
//! A preset's file takes the probe keys, which it lays over the built-in defaults, and a
//! `[framework]` table. To add one, write the file and list it in `FILES`.

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use chrono_tz::Tz;
use snowflake::GuildId;

use super::draft::Draft;
use super::patterns::Written;
use super::reading::Reading;
use super::remark::{Place, Remarks};
use super::source::Source;
use super::table::Document;
use super::value::{self, flag, text};
use super::{Environment, keys, quantity};
use crate::core::{ChannelId, Patterns, PingWay, UserId};
use crate::platform::{self, Platform};

/// The first is the default.
const FILES: &[(&str, &str)] = &[
    ("llm", include_str!("presets/llm.toml")),
    ("claude-code", include_str!("presets/claude-code.toml")),
    ("openclaw", include_str!("presets/openclaw.toml")),
    ("hermes", include_str!("presets/hermes.toml")),
    ("plain", include_str!("presets/plain.toml")),
];

static ALL: LazyLock<Vec<Preset>> = LazyLock::new(|| read_all(&Remarks::default()));

pub struct Preset {
    pub name: &'static str,
    /// Which bots it is for, in a few words.
    pub about: String,
    /// Whether a probe costs a model turn.
    pub has_model: bool,
    /// Whether the bot takes up its old conversation after a restart.
    pub keeps_conversation: bool,
    /// The longest that the framework is known to need to stop.
    pub stop_time: Option<Duration>,
    /// An estimate of what the model reads for one probe.
    pub(super) probe_tokens: u32,
    /// How its agent is asked whether it hears.
    pub(super) ping: Option<PingWay>,
    pub(super) deaf_hint: Option<Arc<str>>,
    pub(super) telegram_deaf_hint: Option<Arc<str>>,
    pub(super) draft: Draft,
    recipe: String,
    telegram_recipe: String,
    shared_name: Arc<str>,
    /// Which of the other presets' patterns it knows too: `notices`, `errors` or both.
    borrows: Vec<String>,
    written: Written,
    compiled: OnceLock<Arc<Patterns>>,
}

impl Preset {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// The error lists the presets.
    pub fn find(name: &str) -> Result<&'static Self, String> {
        value::choose(name, &Vec::from_iter(Self::all()), |preset| preset.name)
    }

    pub fn usual() -> &'static Self {
        &ALL[0]
    }

    pub(super) fn shared_name(&self) -> Arc<str> {
        self.shared_name.clone()
    }

    /// Compiled when the first bot needs them, and shared by all.
    pub(super) fn patterns(&self) -> Arc<Patterns> {
        self.compiled.get_or_init(|| self.known().compile(|_, _| ()).into()).clone()
    }

    pub(super) fn known(&self) -> Written {
        let borrows = |kind| self.borrows.iter().any(|word| word == kind);
        let mut known = self.written.clone();
        for other in ALL.iter().filter(|other| other.name != self.name) {
            if borrows("notices") {
                known.notices.extend_from_slice(&other.written.notices);
            }
            if borrows("errors") {
                known.errors.extend_from_slice(&other.written.errors);
            }
        }
        known
    }
}

impl std::fmt::Debug for Preset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// A test shows that the files draw no remark, so at run time nobody listens for one.
pub(super) fn read_all(remarks: &Remarks) -> Vec<Preset> {
    let environment = Environment::default();
    let reading = Reading::new(remarks, &environment, Tz::UTC);
    FILES.iter().map(|(name, file)| read(name, file, &reading)).collect()
}

fn read(name: &'static str, file: &str, reading: &Reading) -> Preset {
    let source = Source::new(Place::named(name), Path::new(""), file.to_owned());
    let document = Document::parse(&source, reading.remarks);
    let table = document.root(&keys::PRESET);
    let mut preset = Preset {
        name,
        about: String::new(),
        has_model: true,
        keeps_conversation: false,
        stop_time: None,
        probe_tokens: 0,
        ping: None,
        deaf_hint: None,
        telegram_deaf_hint: None,
        draft: Draft::default(),
        recipe: String::new(),
        telegram_recipe: String::new(),
        shared_name: name.into(),
        borrows: Vec::new(),
        written: Written::read(&table),
        compiled: OnceLock::new(),
    };
    preset.draft.read_values(&table, reading);
    if let Some(framework) = table.table("framework", &keys::FRAMEWORK) {
        framework.set(&mut preset.about, "about", text);
        framework.set(&mut preset.has_model, "has_model", flag);
        framework.set(&mut preset.keeps_conversation, "keeps_conversation", flag);
        framework.set(&mut preset.stop_time, "stop_time", quantity::duration);
        framework
            .set(&mut preset.probe_tokens, "probe_tokens", |it| value::count(it, 0..=u32::MAX));
        preset.ping = framework.get("ping", super::ping::of_preset);
        framework.set(&mut preset.borrows, "borrows", |kinds| value::list(kinds, text));
        framework.set(&mut preset.recipe, "recipe", text);
        framework.set(&mut preset.telegram_recipe, "telegram_recipe", text);
        preset.telegram_deaf_hint = framework.get("telegram_deaf_hint", text).map(Arc::from);
        preset.deaf_hint = framework.get("deaf_hint", text).map(Arc::from);
    }
    preset
}

/// What a recipe is filled in with.
#[derive(Clone, Copy, Debug)]
pub struct RecipeIds {
    pub guild: GuildId,
    /// The bot's probe channel.
    pub channel: ChannelId,
    pub canary: UserId,
    pub bot: UserId,
    /// The server's owner.
    pub owner: UserId,
}

/// How to make a bot of this preset hear the canary, and what that opens. It is Markdown, and fits
/// in an embed's field.
pub fn recipe(preset: &str, ids: &RecipeIds) -> String {
    let RecipeIds { guild, channel, canary, bot, owner } = ids;
    if Platform::of(*channel) == Platform::Telegram {
        return telegram_recipe(preset, *canary, *channel);
    }
    let recipe = Preset::find(preset).unwrap_or(Preset::usual()).recipe.trim().to_owned();
    [
        ("{guild}", guild.0),
        ("{channel}", channel.0),
        ("{canary}", canary.0),
        ("{bot}", bot.0),
        ("{owner}", owner.0),
    ]
    .into_iter()
    .fold(recipe, |recipe, (placeholder, id)| recipe.replace(placeholder, &id.to_string()))
}

/// The same for a bot that is probed in a group on Telegram.
pub fn telegram_recipe(preset: &str, canary: UserId, group: ChannelId) -> String {
    let recipe = Preset::find(preset).unwrap_or(Preset::usual()).telegram_recipe.trim();
    recipe.replace("{canary}", &canary.to_string()).replace("{channel}", &platform::written(group))
}
