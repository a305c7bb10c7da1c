//! What the commands that only look have in common.

use chrono_tz::Tz;
use miette::miette;

use super::Global;
use crate::clock;
use crate::config::{self, Config};
use crate::core::words::{excerpt, list};
use crate::core::{BotName, Mode, Settings};
use crate::daemon;
use crate::store::Reader;
use crate::view::terminal::Clock;

/// The store, and the files if they are in order: a typo in one must not hide the past.
pub(super) struct Archive {
    pub reader: Reader,
    pub settings: Option<Settings>,
    pub clock: Clock,
}

impl Archive {
    pub(super) fn open(global: &Global) -> miette::Result<Self> {
        let (reader, config) = (Reader::open(&global.state()?)?, global.load().ok());
        let overrides = daemon::overrides(&reader.saved()?);
        let settings = config.as_ref().map(|config| config.settings(&overrides, Mode::OnRequest));
        Ok(Self { reader, settings, clock: clock(config.as_ref()) })
    }

    /// A bot that is watched, or that the store remembers.
    pub(super) fn bot(&self, name: &str) -> miette::Result<BotName> {
        let bot = BotName::from(name);
        let watched = self.settings.iter().flat_map(|settings| &settings.bots);
        let mut known: Vec<_> = watched.map(|bot| bot.name.clone()).collect();
        if known.contains(&bot) || self.reader.first_probe_at(&bot)?.is_some() {
            return Ok(bot);
        }
        known.extend(self.reader.bots()?);
        known.sort();
        known.dedup();
        Err(unknown_bot(name, &known))
    }
}

pub(super) fn clock(config: Option<&Config>) -> Clock {
    Clock { now: clock::wall(), zone: config.map_or(Tz::UTC, |config| config.timezone) }
}

pub(super) fn unknown_bot(name: &str, known: &[BotName]) -> miette::Report {
    let help =
        match config::nearest(name.trim_end_matches(".toml"), known.iter().map(BotName::as_str)) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None if known.is_empty() => "no bot is watched: `botcanary check` shows why".to_owned(),
            None => format!("the bots are {}", list(known, 10)),
        };
    miette!(help = excerpt(&help, 800), "there is no bot named \"{}\"", excerpt(name, 80))
}
