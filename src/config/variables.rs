//! Fills `${NAME}` in from the environment.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::Environment;
use super::remark::Fault;
use super::table::Table;
use crate::secret::Secret;

/// The variables that the files name.
#[derive(Default)]
pub(super) struct Variables {
    pub(super) named: RefCell<BTreeSet<String>>,
    /// One for each use of a variable that is not set. Only commands that need it mind.
    pub(super) unset: RefCell<BTreeSet<Fault>>,
}

/// Fills in the value of one key.
pub(super) struct Filler<'a> {
    pub(super) variables: &'a Variables,
    pub(super) environment: &'a Environment,
    pub(super) table: &'a Table<'a>,
    pub(super) key: &'a str,
}

impl Filler<'_> {
    /// `check` sees the result only if it is complete. Otherwise the text stays as it was written.
    pub(super) fn secret(
        &self,
        written: &str,
        check: impl FnOnce(&str) -> Result<(), String>,
    ) -> Result<Secret, String> {
        let (mut filled, mut rest, mut complete) = (String::new(), written, true);
        while let Some((before, after)) = rest.split_once("${") {
            filled.push_str(before);
            rest = after;
            // `$${` stands for `${` itself.
            if before.ends_with('$') {
                filled.push('{');
                continue;
            }
            let (name, after) = after.split_once('}').filter(|(name, _)| is_name(name)).ok_or(
                "write a variable as ${NAME}, with letters, digits and _ alone, or $${ for the two \
                 characters themselves",
            )?;
            let value = self.look_up(name);
            complete &= value.is_some();
            crate::mask::hold(value.unwrap_or_default());
            filled.push_str(value.unwrap_or_default());
            rest = after;
        }
        filled.push_str(rest);
        if written
            .rsplit([' ', '/', '='])
            .next()
            .and_then(|last| last.strip_prefix('$'))
            .is_some_and(is_name)
        {
            let text = format!(
                "`{}` is sent with its $ as it stands: a variable needs braces, as in ${{NAME}}",
                self.key
            );
            self.table.warn(self.key, text);
        }
        if complete { check(&filled).map(|()| filled.into()) } else { Ok(written.into()) }
    }

    pub(super) fn url(&self, written: &str) -> Result<Secret, String> {
        self.secret(written.trim(), crate::http::check_url)
    }

    fn look_up(&self, name: &str) -> Option<&str> {
        self.variables.named.borrow_mut().insert(name.to_owned());
        let value = self.environment.get(name);
        if value.is_none() {
            let place = self.table.place(self.key);
            let text =
                format!("`{}` needs the environment variable {name}, which is not set", self.key);
            self.table.warn(self.key, format!("{text} here. `run` will not start without it"));
            self.variables
                .unset
                .borrow_mut()
                .insert(Fault::new(&place, format!("{text}: set it, and start again")));
        }
        value
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
