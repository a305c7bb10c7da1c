//! Hands each supervisor its keys of `[restart]`, and sees that a bot chooses one.

use toml::de::DeValue;

use super::reading::Reading;
use super::table::Table;
use super::value;
use super::variables::Filler;
use crate::core::BotName;
use crate::core::words::list;
use crate::host::{Host, Program};
use crate::secret::Secret;
use crate::supervisor::{AllOptions, Check, How, KINDS, Kind, Setting, Tells};

#[derive(Clone, Debug, Default)]
pub(super) struct Target {
    host: Option<Host>,
    pub(super) options: AllOptions,
}

impl Target {
    pub(super) fn read(&mut self, table: &Table, reading: &Reading) {
        let host = |host: &DeValue| Host::parse(&value::text(host)?);
        table.set(&mut self.host, "host", |value| value::or_off(value, host));
        for key in KINDS.iter().flat_map(|(_, options)| *options) {
            table.get(key, |it| self.options.set(key, &Written(it, reading.filler(table, key))));
        }
    }

    /// What a bot's own `[restart]` names, and where that runs. `None` comes with a fault.
    pub(super) fn chosen(
        &self,
        table: &Table,
        bot: &BotName,
        reading: &Reading,
    ) -> Option<(How, Option<Host>)> {
        check_exactly_one(table);
        let read = |(kind, options): &(Kind, &[&str])| {
            // A default `host` does not move a `command` that has always run here.
            let is_there = kind.tells == Tells::Processes || table.has("host");
            let host = self.host.clone().filter(|_| is_there && fits("host", kind, options, table));
            let how = table.get(kind.key, |value| {
                let value = Written(value, reading.filler(table, kind.key));
                self.options.how(kind.key, &value, host.as_ref(), bot)
            });
            Some((how?, host))
        };
        // All that are set are read, so that every fault is reported at once.
        KINDS.iter().filter_map(read).reduce(|first, _| first)
    }
}

/// Whether a kind takes `key`.
fn fits(key: &str, kind: &Kind, options: &[&str], table: &Table) -> bool {
    let with_pid_file = key == "host" && kind.tells == Tells::Nothing && table.has("pid_file");
    options.contains(&key) || kind.tells.key() == Some(key) || with_pid_file
}

/// The kinds that take `key`, as in "`webhook` or `command`".
pub(super) fn takers(key: &str) -> String {
    let takers = KINDS.iter().filter(|(it, own)| own.contains(&key) || it.tells.key() == Some(key));
    let keys = takers.map(|(kind, _)| kind.key).chain((key == "host").then_some("pid_file"));
    keys.map(|key| format!("`{key}`")).collect::<Vec<_>>().join(" or ")
}

/// Exactly one kind, and no key that belongs to another.
fn check_exactly_one(table: &Table) {
    let quoted =
        |kinds: &[&(Kind, _)]| list(kinds.iter().map(|it| format!("`{}`", it.0.key)), usize::MAX);
    let set: Vec<_> = KINDS.iter().filter(|(kind, _)| table.has(kind.key)).collect();
    match set[..] {
        [] => {
            let text = format!(
                "[restart] does not say what to restart: set one of {}, or remove the section",
                quoted(&Vec::from_iter(KINDS))
            );
            table.fault(KINDS[0].0.key, text);
        }
        [(kind, options)] => {
            let all = KINDS.iter().flat_map(|(_, options)| *options).chain(&["host", "pid_file"]);
            for key in all.filter(|key| table.has(key) && !fits(key, kind, options, table)) {
                table.fault(key, format!("`{key}` works only with {}: remove it", takers(key)));
            }
        }
        [_, (second, _), ..] => {
            let keys = quoted(&set);
            table.fault(second.key, format!("{keys} each say what to restart: keep exactly one"));
        }
    }
}

pub(super) fn program(words: &DeValue, table: &Table) -> Result<Program, String> {
    let word = |it: &DeValue| if it.is_integer() { value::scalar(it) } else { value::text(it) };
    Program::parse(value::list(words, word)?, table.folder())
}

struct Written<'v, 'i, 't>(&'v DeValue<'i>, Filler<'t>);

impl Setting for Written<'_, '_, '_> {
    fn text(&self) -> Result<String, String> {
        value::text(self.0)
    }

    fn some_text(&self) -> Result<String, String> {
        value::some_text(self.0)
    }

    fn flag(&self) -> Result<bool, String> {
        value::flag(self.0)
    }

    fn program(&self) -> Result<Program, String> {
        program(self.0, self.1.table)
    }

    fn pairs(&self) -> Option<Result<Vec<(String, String)>, String>> {
        let pairs = self.0.as_table()?.iter();
        Some(
            pairs
                .map(|(name, it)| Ok((name.get_ref().to_string(), value::scalar(it.get_ref())?)))
                .collect(),
        )
    }

    fn is_off(&self) -> bool {
        value::or_off(self.0, |_| Ok(())) == Ok(None)
    }

    fn secret(&self, written: &str, check: Check) -> Result<Secret, String> {
        self.1.secret(written, check)
    }
}
