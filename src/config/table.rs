//! Reads TOML tables key by key, so that one fault does not hide the next.

use std::collections::BTreeMap;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys::{self, Keys};
use super::limits;
use super::remark::{Fault, Place, Remarks};
use super::source::Source;
use crate::secret::may_hold_token;

/// What comes along with text that is copied from a web page.
const INVISIBLE: [char; 5] = ['\u{a0}', '\u{200b}', '\u{202f}', '\u{3000}', '\u{feff}'];

/// A parsed file.
pub(super) struct Document<'a> {
    source: &'a Source,
    remarks: &'a Remarks,
    root: DeTable<'a>,
    /// Lines that are not TOML. What the parser made of them deserves no second fault.
    broken: Vec<usize>,
}

impl<'a> Document<'a> {
    pub(super) fn parse(source: &'a Source, remarks: &'a Remarks) -> Self {
        let (root, errors) = DeTable::parse_recoverable(&source.text);
        let mut first_of_line = BTreeMap::new();
        for error in &errors {
            let line = source.line_of(error.span().map_or(0, |span| span.start));
            first_of_line.entry(line).or_insert(error.message());
        }
        for (line, message) in &first_of_line {
            remarks.add(syntax_fault(source, *line, message));
        }
        let broken = first_of_line.into_keys().collect();
        Self { source, remarks, root: root.into_inner(), broken }
    }

    pub(super) fn root(&'a self, keys: &'a Keys) -> Table<'a> {
        Table { document: self, entries: &self.root, place: self.source.place.clone(), keys }
            .checked()
    }
}

fn syntax_fault(source: &Source, line: usize, message: &str) -> Fault {
    let text = source.line(line);
    let cure = if text.contains(['“', '”', '‘', '’', '„']) {
        ". Use straight quotes, not curly ones"
    } else if text.contains(INVISIBLE) {
        ". The line holds an invisible character, such as a no-break space: type it again"
    } else if text.trim_start().starts_with("```") {
        ". Remove the line: it is a Markdown fence, copied along with the settings"
    } else if message.contains("escape") {
        ". Put text with backslashes in single quotes, as in '\\d+'"
    } else if message.contains("duplicate") {
        ". Keep one of the two"
    } else if message.contains("recurs") {
        ". Nothing here needs to nest so deep"
    } else {
        ". Write `key = value`, with text in quotes, as in every = \"30m\""
    };
    // A broken line cannot be trusted to keep a secret in its place, so it shows its key alone.
    let key = text.split_once('=').map(|(key, _)| key.trim()).filter(|key| keys::is_known(key));
    Fault::new(&source.place.at(line), format!("this is not valid TOML: {message}{cure}"))
        .showing(key.map(|key| format!("{key} = …")))
}

pub(super) struct Table<'a> {
    document: &'a Document<'a>,
    entries: &'a DeTable<'a>,
    keys: &'a Keys,
    /// Of its heading.
    place: Place,
}

impl<'a> Table<'a> {
    fn checked(self) -> Self {
        for key in self.entries.keys().map(Spanned::get_ref).filter(|key| !self.keys.has(key)) {
            self.fault(key, self.keys.unknown(key));
        }
        self
    }

    pub(super) fn folder(&self) -> &'a Path {
        &self.document.source.folder
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// The value of `key`. One that `parse` refuses is a fault, and reads as absent.
    pub(super) fn get<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&DeValue) -> Result<T, String>,
    ) -> Option<T> {
        debug_assert!(self.keys.has(key), "`{key}` is missing from keys.rs");
        let value = self.entries.get(key)?.get_ref();
        parse(value).map_err(|error| self.fault(key, format!("`{key}`: {error}"))).ok()
    }

    /// Lays the value of `key`, if there is one, over `field`.
    pub(super) fn set<T, F: From<T>>(
        &self,
        field: &mut F,
        key: &str,
        parse: impl FnOnce(&DeValue) -> Result<T, String>,
    ) {
        if let Some(value) = self.get(key, parse) {
            *field = value.into();
        }
    }

    pub(super) fn table(&self, key: &str, keys: &'a Keys) -> Option<Self> {
        self.nested(key, self.entries.get(key)?, keys)
    }

    /// A list of tables, or one by itself.
    pub(super) fn tables(&self, key: &str, keys: &'a Keys) -> Option<Vec<Self>> {
        let value = self.entries.get(key)?;
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| list);
        if items.len() > limits::LIST {
            self.fault(key, format!("`{key}` has more than the limit of {} items", limits::LIST));
            return None;
        }
        Some(items.iter().filter_map(|item| self.nested(key, item, keys)).collect())
    }

    fn nested(&self, key: &str, value: &'a Spanned<DeValue<'a>>, keys: &'a Keys) -> Option<Self> {
        let Some(entries) = value.get_ref().as_table() else {
            let some: Vec<_> = keys.names().take(4).collect();
            self.fault(
                key,
                format!("`{key}` must be a table, with keys such as {}", some.join(", ")),
            );
            return None;
        };
        let source = self.document.source;
        let place = source.place.at(source.line_of(value.span().start));
        Some(Self { document: self.document, entries, keys, place }.checked())
    }

    fn line(&self, key: &str) -> Option<usize> {
        let (key, _) = self.entries.get_key_value(key)?;
        Some(self.document.source.line_of(key.span().start))
    }

    /// Where `key` is set, or else where the table begins.
    pub(super) fn place(&self, key: &str) -> Place {
        self.line(key).map_or_else(|| self.place.clone(), |line| self.place.at(line))
    }

    /// Where each known key is set.
    pub(super) fn places(&self) -> impl Iterator<Item = (&'static str, Place)> {
        self.keys.names().filter(|key| self.has(key)).map(|key| (key, self.place(key)))
    }

    pub(super) fn fault(&self, key: &str, text: impl AsRef<str>) {
        let broken = &self.document.broken;
        // A key that seems to be missing may be on a broken line.
        let doubtful =
            self.line(key).map_or(!broken.is_empty(), |at| broken.binary_search(&at).is_ok());
        if !doubtful {
            let text = without_secrets(text.as_ref(), self.written(key).unwrap_or_default());
            let fault = Fault::new(&self.place(key), text).showing(self.snippet(key));
            self.document.remarks.add(fault);
        }
    }

    pub(super) fn warn(&self, key: &str, text: impl AsRef<str>) {
        self.document.remarks.warn(&self.place(key), text);
    }

    pub(super) fn holds_invisible(&self, key: &str) -> bool {
        self.written(key).is_some_and(|written| written.contains(INVISIBLE))
    }

    fn written(&self, key: &str) -> Option<&str> {
        self.document.source.text.get(self.entries.get(key)?.span())
    }

    /// The key and its value, and never the rest of the line: a neighbour or a comment may hold a
    /// secret. So may the value, if one was pasted in the wrong place.
    fn snippet(&self, key: &str) -> Option<String> {
        let written = self.written(key)?;
        let nests = self.entries.get(key)?.get_ref().is_table()
            || written.starts_with('[') && written.contains('=');
        let is_safe =
            keys::is_public(key) && self.keys.has(key) && !nests && !looks_secret(written);
        is_safe.then(|| format!("{key} = {written}"))
    }
}

fn looks_secret(text: &str) -> bool {
    text.contains("://") || may_hold_token(text)
}

/// An error may quote the value that it refuses, between backticks.
fn without_secrets(error: &str, written: &str) -> String {
    let quotes_secret =
        |part: &str| looks_secret(part) && written.contains(part.trim_end_matches('…'));
    error
        .split('`')
        .map(|part| if quotes_secret(part) { "…" } else { part })
        .collect::<Vec<_>>()
        .join("`")
}
