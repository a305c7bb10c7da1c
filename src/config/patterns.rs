//! Regular expressions, compiled within limits.

use regex::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use toml::de::DeValue;

use super::table::Table;
use super::{keys, limits, value};
use crate::core::{Bytes, ErrorClass, Patterns};

/// `notices` and `errors` as they are written.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Written {
    pub(super) notices: Vec<String>,
    pub(super) errors: Vec<(ErrorClass, String)>,
}

impl Written {
    pub(super) fn read(table: &Table) -> Self {
        let texts = |table: &Table, key| table.get(key, texts).unwrap_or_default();
        let mut errors = Vec::new();
        if let Some(classes) = table.table("errors", &keys::ERRORS) {
            for class in ErrorClass::ALL {
                errors.extend(texts(&classes, class.word()).into_iter().map(|text| (*class, text)));
            }
        }
        Self { notices: texts(table, "notices"), errors }
    }

    /// A list that does not compile is left out, and `refuse` hears its class, if it has one, and
    /// why.
    pub(super) fn compile(&self, mut refuse: impl FnMut(Option<ErrorClass>, String)) -> Patterns {
        let mut compile =
            |class, texts: Vec<&String>| set(&texts).map_err(|why| refuse(class, why)).ok();
        let notices = compile(None, self.notices.iter().collect()).unwrap_or_default();
        let errors = ErrorClass::ALL.iter().filter_map(|class| {
            let texts = self.errors.iter().filter(|(of, _)| of == class).map(|(_, text)| text);
            Some((*class, compile(Some(*class), texts.collect()).filter(|set| !set.is_empty())?))
        });
        Patterns { notices, errors: errors.collect() }
    }
}

pub(super) fn text(value: &DeValue) -> Result<String, String> {
    let text = Some(value::text(value)?).filter(|text| text.chars().count() <= limits::PATTERN);
    text.ok_or_else(|| format!("it is longer than the limit of {} characters", limits::PATTERN))
}

fn texts(value: &DeValue) -> Result<Vec<String>, String> {
    let texts = value::list(value, text)?;
    if texts.iter().flat_map(|text| text.chars()).count() > limits::PATTERNS {
        return Err(format!(
            "the list is longer than the limit of {} characters",
            limits::PATTERNS
        ));
    }
    Ok(texts)
}

pub(super) fn regex(text: &str) -> Result<Regex, String> {
    RegexBuilder::new(text).size_limit(limits::COMPILED_BYTES).build().map_err(explain)
}

fn set(texts: &[&String]) -> Result<RegexSet, String> {
    let set = RegexSetBuilder::new(texts).size_limit(limits::COMPILED_BYTES).build().map_err(
        |error| {
            // The error does not say which pattern it means. With no room to compile, each is only
            // parsed.
            let is_broken = |text: &&String| {
                matches!(
                    RegexBuilder::new(text).size_limit(0).build(),
                    Err(regex::Error::Syntax(_))
                )
            };
            match texts.iter().position(is_broken) {
                Some(index) => format!("item {}: {}", index + 1, explain(error)),
                None => explain(error),
            }
        },
    )?;
    let of_answer = set.matches("K7Q4XD");
    match set.matches("").iter().find(|index| of_answer.matched(*index)) {
        Some(index) => {
            Err(format!("item {}: it matches every text, a right answer too", index + 1))
        }
        None => Ok(set),
    }
}

fn explain(error: regex::Error) -> String {
    match error {
        // Its last line says what is wrong, and the others draw the pattern.
        regex::Error::Syntax(drawing) => format!(
            "this is no regular expression: {}. To match a character such as ( or [ itself, put a \
             backslash before it",
            drawing.lines().last().unwrap_or_default().trim_start_matches("error: ")
        ),
        _ => format!(
            "it compiles to more than the limit of {}: use fewer or smaller repeats",
            Bytes(limits::COMPILED_BYTES as u64)
        ),
    }
}
