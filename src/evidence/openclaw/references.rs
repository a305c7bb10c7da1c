//! What the references in OpenClaw's config stand for: `${NAME}`, and secrets that it keeps elsewhere.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::config;
use super::rules::entries;
use crate::evidence::dotenv;

/// A second `$` escapes it.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$?)\$\{([A-Z_][A-Z0-9_]*)\}").expect("the pattern is fixed"));

const STORED: &str = "SELECT value FROM secret_store_entries \
    WHERE scope_kind = 'team' AND name = ?1 AND deleted_at_ms IS NULL";

/// It holds secrets, so it cannot be printed.
pub(crate) struct References<'a> {
    pub variables: HashMap<String, String>,
    providers: &'a Value,
    state: &'a Path,
    home: Option<PathBuf>,
    user: Option<u32>,
}

impl<'a> References<'a> {
    /// What the gateway was `handed` outranks the `.env` in its `state` folder, and that the config.
    pub(crate) fn new(
        config: &'a Value,
        state: &'a Path,
        handed: HashMap<String, String>,
        user: Option<u32>,
    ) -> Self {
        let mut variables = HashMap::new();
        for (name, value) in entries(&config["env"]).chain(entries(&config["env"]["vars"])) {
            if let Some(value) = value.as_str() {
                variables.insert(name.to_owned(), value.to_owned());
            }
        }
        for binding in
            dotenv::bindings(&config::read(&state.join(".env"), user).unwrap_or_default())
        {
            variables.insert(binding.name, binding.value.unwrap_or_default());
        }
        variables.extend(handed);
        variables.retain(|_, value| !value.is_empty());
        let home = variables.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        Self { variables, providers: &config["secrets"]["providers"], state, home, user }
    }

    /// The error is the name of a variable that is not known.
    pub(crate) fn expand(&self, text: &str) -> Result<String, String> {
        let mut unknown = None;
        let expanded = VARIABLE.replace_all(text, |found: &Captures| {
            if !found[1].is_empty() {
                return found[0][1..].to_owned();
            }
            self.variables.get(&found[2]).cloned().unwrap_or_else(|| {
                unknown = Some(found[2].to_owned());
                String::new()
            })
        });
        unknown.map_or(Ok(expanded.into_owned()), Err)
    }

    /// A secret that is `written` as text or as a reference. One that a program prints is not asked
    /// for: that would run what the agent chooses. Blocks.
    pub(crate) fn secret(&self, written: &Value) -> Option<String> {
        if let Some(text) = written.as_str() {
            let short = text.strip_prefix('$').and_then(|name| self.variables.get(name));
            return short.cloned().or_else(|| self.expand(text).ok());
        }
        let id = written["id"].as_str()?;
        match written["source"].as_str()? {
            "env" => self.variables.get(id).cloned(),
            "file" => self.in_file(&self.providers[written["provider"].as_str()?], id),
            "store" => self.in_store(id),
            _ => None,
        }
    }

    /// The text of a file that the config names. Blocks.
    pub(super) fn file(&self, written: &str) -> Option<String> {
        let path = self.expand(written).ok()?;
        let path = match path.strip_prefix("~/") {
            Some(rest) => self.home.as_ref()?.join(rest),
            None => path.into(),
        };
        config::read(&path, self.user).ok()
    }

    fn in_file(&self, provider: &Value, pointer: &str) -> Option<String> {
        let text = self.file(provider["path"].as_str()?)?;
        if provider["mode"] == "singleValue" {
            return Some(text.trim().to_owned());
        }
        Some(serde_json::from_str::<Value>(&text).ok()?.pointer(pointer)?.as_str()?.to_owned())
    }

    fn in_store(&self, name: &str) -> Option<String> {
        let path = self.state.join("state/openclaw.sqlite");
        config::open(&path, self.user).ok()?;
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
        // A view could be a query without end.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false).ok()?;
        db.busy_timeout(Duration::from_secs(1)).ok()?;
        db.query_row(STORED, [name], |row| row.get(0)).ok()
    }
}
