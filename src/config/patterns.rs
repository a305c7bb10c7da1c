//! Regular expressions, compiled within limits, and once however many bots share them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use regex::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use toml::de::DeValue;

use super::table::Table;
use super::{keys, limits, value};
use crate::core::{ErrorClass, Patterns};

/// `notices` and `errors` as they are written.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Written {
    pub(super) notices: Vec<String>,
    pub(super) errors: Vec<(ErrorClass, String)>,
}

impl Written {
    pub(super) fn compile(&self) -> Result<Patterns, String> {
        let of_class = |class: &ErrorClass| {
            let texts = self.errors.iter().filter(|(of, _)| of == class).map(|(_, text)| text);
            Ok((*class, set(texts)?))
        };
        let mut errors =
            ErrorClass::ALL.iter().map(of_class).collect::<Result<Vec<_>, String>>()?;
        errors.retain(|(_, set)| !set.is_empty());
        Ok(Patterns { notices: set(&self.notices)?, errors })
    }
}

fn set<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<RegexSet, String> {
    RegexSetBuilder::new(texts).size_limit(limits::COMPILED_BYTES).build().map_err(explain)
}

fn explain(error: regex::Error) -> String {
    match error {
        // Its last line says what is wrong, and the others draw the pattern.
        regex::Error::Syntax(drawing) => format!(
            "this is no regular expression: {}. To match a character such as ( or [ itself, put a \
             backslash before it",
            drawing.lines().last().unwrap_or_default().trim_start_matches("error: ")
        ),
        _ => "it compiles to more than the limit of 1M: use fewer or smaller repeats".to_owned(),
    }
}

#[derive(Default)]
pub(super) struct Compiler {
    single: RefCell<HashMap<String, Regex>>,
    sets: RefCell<HashMap<Written, Arc<Patterns>>>,
}

impl Compiler {
    pub(super) fn regex(&self, value: &DeValue) -> Result<Regex, String> {
        let text = value::text(value)?;
        if text.chars().count() > limits::PATTERN {
            return Err(format!("it is longer than the limit of {} characters", limits::PATTERN));
        }
        let mut known = self.single.borrow_mut();
        if let Some(regex) = known.get(&text) {
            return Ok(regex.clone());
        }
        let regex =
            RegexBuilder::new(&text).size_limit(limits::COMPILED_BYTES).build().map_err(explain)?;
        known.insert(text, regex.clone());
        Ok(regex)
    }

    /// The patterns that a table of probe keys adds, if any.
    pub(super) fn read(&self, table: &Table) -> Option<Arc<Patterns>> {
        let written = written(table, |value| {
            let regex = self.regex(value)?;
            if regex.is_match("") && regex.is_match("K7Q4XD") {
                return Err("it matches every text, a right answer too".to_owned());
            }
            Ok(regex.as_str().to_owned())
        });
        if written == Written::default() {
            return None;
        }
        let mut known = self.sets.borrow_mut();
        if let Some(patterns) = known.get(&written) {
            return Some(patterns.clone());
        }
        let key = if table.has("errors") { "errors" } else { "notices" };
        let patterns = table.get(key, |_| written.compile().map(Arc::new))?;
        known.insert(written, patterns.clone());
        Some(patterns)
    }
}

pub(super) fn written(
    table: &Table,
    pattern: impl Fn(&DeValue) -> Result<String, String>,
) -> Written {
    let texts =
        |table: &Table, key| table.get(key, |all| value::list(all, &pattern)).unwrap_or_default();
    let mut errors = Vec::new();
    if let Some(classes) = table.table("errors", &keys::ERRORS) {
        for class in ErrorClass::ALL {
            errors.extend(texts(&classes, class.word()).into_iter().map(|text| (*class, text)));
        }
    }
    Written { notices: texts(table, "notices"), errors }
}
