//! What the commands that only look have in common.

use std::io::{BufWriter, ErrorKind, StdoutLock, stdout};

use chrono_tz::Tz;
use miette::miette;

use super::Global;
use crate::clock;
use crate::config::{self, Config, Selection};
use crate::core::words::{excerpt, list};
use crate::core::{BotName, Mode, Settings};
use crate::daemon;
use crate::store::Reader;
use crate::view::export;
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

    /// Among the bots that are watched, and those that the store remembers.
    pub(super) fn select(&self, name: &str) -> miette::Result<Selection> {
        let watched = self.settings.iter().flat_map(|settings| &settings.bots);
        let remembered = self.reader.bots()?;
        // Two that differ only in case are told apart, though no two such are watched at once.
        if let Some(bot) = remembered.iter().find(|bot| bot.as_str() == name) {
            return Ok(Selection::One(bot.clone()));
        }
        let gone = remembered.iter().filter(|bot| watched.clone().all(|it| it.name != **bot));
        let watched = watched.clone().map(|bot| (&bot.name, &bot.groups[..]));
        select(name, watched.chain(gone.map(|bot| (bot, &[][..]))))
    }
}

/// Writes an export to standard output.
pub(super) fn export(
    write: impl FnOnce(BufWriter<StdoutLock>) -> Result<(), export::Error>,
) -> Result<(), export::Error> {
    match write(BufWriter::new(stdout().lock())) {
        // The reader, such as `head`, has had enough.
        Err(export::Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub(super) fn clock(config: Option<&Config>) -> Clock {
    Clock { now: clock::wall(), zone: config.map_or(Tz::UTC, |config| config.timezone) }
}

/// For a word that stands for no bot, the error offers the nearest.
pub(super) fn select<'a>(
    name: &str,
    known: impl Iterator<Item = (&'a BotName, &'a [String])> + Clone,
) -> miette::Result<Selection> {
    Selection::of(name, known.clone()).ok_or_else(|| {
        let bots = known.clone().map(|(bot, _)| bot.as_str());
        let words = bots.clone().chain(known.flat_map(|(_, groups)| groups).map(String::as_str));
        let help = match (config::nearest(name.trim_end_matches(".toml"), words), list(bots, 10)) {
            (Some(nearest), _) => format!("did you mean {nearest}?"),
            (None, none) if none.is_empty() => {
                "no bot is watched: `botcanary check` shows why".to_owned()
            }
            (None, bots) => format!("the bots are {bots}"),
        };
        miette!(help = excerpt(&help, 800), "there is no bot named \"{}\"", excerpt(name, 80))
    })
}
