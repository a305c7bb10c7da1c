//! What the readers of all the files share during one load.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use chrono_tz::Tz;
use regex::Regex;
use toml::de::DeValue;

use super::patterns::{self, Written};
use super::remark::Remarks;
use super::table::Table;
use super::variables::{Filler, Variables};
use super::{Environment, keys, value};
use crate::core::{Cron, Patterns};

pub(super) struct Reading<'a> {
    pub(super) remarks: &'a Remarks,
    pub(super) environment: &'a Environment,
    pub(super) variables: Variables,
    pub(super) zone: Tz,
    crons: Shared<String, Cron>,
    regexes: Shared<String, Regex>,
    patterns: Shared<Written, Arc<Patterns>>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(remarks: &'a Remarks, environment: &'a Environment, zone: Tz) -> Self {
        let (variables, crons, regexes, patterns) = Default::default();
        Self { remarks, environment, variables, zone, crons, regexes, patterns }
    }

    pub(super) fn filler<'t>(&'t self, table: &'t Table<'t>, key: &'t str) -> Filler<'t> {
        Filler { variables: &self.variables, environment: self.environment, table, key }
    }

    pub(super) fn cron(&self, value: &DeValue) -> Result<Cron, String> {
        let lines = value::list(value, value::text)?;
        if lines.is_empty() {
            return Err("the list is empty: fill it in, or leave the key out".to_owned());
        }
        once(&self.crons, lines.join(";"), |line| value::cron(line, self.zone))
    }

    pub(super) fn regex(&self, value: &DeValue) -> Result<Regex, String> {
        once(&self.regexes, patterns::text(value)?, |text| patterns::regex(text))
    }

    /// The patterns that a table of probe keys adds, if any.
    pub(super) fn patterns(&self, table: &Table) -> Option<Arc<Patterns>> {
        let written =
            Some(Written::read(table)).filter(|written| *written != Written::default())?;
        let compiled = once(&self.patterns, written, |written| {
            let mut refused = Vec::new();
            let patterns = written.compile(|class, why| refused.push((class, why)));
            if refused.is_empty() { Ok(Arc::new(patterns)) } else { Err(refused) }
        });
        for (class, why) in compiled.as_ref().err().into_iter().flatten() {
            let classes = class.and_then(|_| table.table("errors", &keys::ERRORS));
            let key = class.map_or("notices", |class| class.word());
            classes.as_ref().unwrap_or(table).fault(key, format!("`{key}`: {why}"));
        }
        compiled.ok()
    }
}

/// A fleet's files are mostly copies of one another, so what is costly is made once, and shared.
type Shared<K, V> = RefCell<HashMap<K, V>>;

fn once<K: Hash + Eq, V: Clone, E>(
    shared: &Shared<K, V>,
    key: K,
    make: impl FnOnce(&K) -> Result<V, E>,
) -> Result<V, E> {
    if let Some(made) = shared.borrow().get(&key) {
        return Ok(made.clone());
    }
    let made = make(&key)?;
    shared.borrow_mut().insert(key, made.clone());
    Ok(made)
}
