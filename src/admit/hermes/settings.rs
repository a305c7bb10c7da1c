//! What a profile's two files come to, as we read them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use miette::{Result, bail};
use regex::{Captures, Regex};
use serde_json::Value;

use super::{ENV, YAML};
use crate::admit::gateway::document::items;
use crate::admit::gateway::draft::Draft;
use crate::evidence::dotenv;
use crate::platform::Platform;

/// `${NAME}` or `${NAME:-default}`.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^}:]*)(?::-([^}]*))?\}").expect("the pattern is fixed"));

pub(super) type Variables = HashMap<String, String>;

/// A list that a variable gives or, if that is empty, a key under `discord`.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub variable: &'static str,
    pub key: &'static str,
}

pub(super) const ALLOW_BOTS: &str = "DISCORD_ALLOW_BOTS";
pub(super) const PEOPLE: List = List { variable: "DISCORD_ALLOWED_USERS", key: "allow_from" };
pub(super) const ALLOWED: List =
    List { variable: "DISCORD_ALLOWED_CHANNELS", key: "allowed_channels" };
pub(super) const IGNORED: List =
    List { variable: "DISCORD_IGNORED_CHANNELS", key: "ignored_channels" };
pub(super) const NO_THREAD: List =
    List { variable: "DISCORD_NO_THREAD_CHANNELS", key: "no_thread_channels" };
pub(super) const LISTS: [List; 4] = [PEOPLE, ALLOWED, IGNORED, NO_THREAD];

/// The variable by which its owner lets every bot in.
pub(crate) fn allow_bots(platform: Platform) -> &'static str {
    match platform {
        Platform::Discord => ALLOW_BOTS,
        Platform::Telegram => "TELEGRAM_ALLOW_BOTS",
    }
}

/// The variables that the recipe goes by.
pub(super) fn decides(name: &str) -> bool {
    name == ALLOW_BOTS || LISTS.iter().any(|list| list.variable == name)
}

/// Where a list is in force from.
pub(super) enum Source {
    File,
    Service,
    Config,
    Nowhere,
}

/// It holds secrets, so it cannot be printed.
pub(super) struct Settings<'a> {
    pub home: &'a Path,
    /// Of `config.yaml` and `.env`.
    pub texts: [String; 2],
    pub config: Value,
    /// Those of `.env`.
    pub variables: Variables,
    /// What the gateway was started with, if it is running.
    pub environment: Option<&'a Variables>,
}

impl<'a> Settings<'a> {
    pub fn of(draft: &Draft, home: &'a Path, environment: Option<&'a Variables>) -> Self {
        let documents = [YAML, ENV].map(|name| draft.document(&home.join(name)));
        let texts = documents.map(|it| it.map_or("", |it| it.text()).to_owned());
        let config = documents[0].map(|it| it.value().clone()).unwrap_or_default();
        Self { home, variables: variables(&texts[1], environment), texts, config, environment }
    }

    /// Empty if it is not set. The file outranks the service.
    pub fn variable(&self, name: &str) -> &str {
        let handed = self.environment.and_then(|it| it.get(name));
        self.variables.get(name).or(handed).map_or("", String::as_str)
    }

    pub fn list(&self, list: List) -> (Vec<String>, Source) {
        let variable = self.variable(list.variable);
        if !variable.is_empty() {
            let is_in_file = self.variables.contains_key(list.variable);
            let source = if is_in_file { Source::File } else { Source::Service };
            return (items(Some(&variable.into())), source);
        }
        let listed = items(self.config["discord"].get(list.key));
        let source = if listed.is_empty() { Source::Nowhere } else { Source::Config };
        (listed, source)
    }

    /// Fails where Hermes may read a variable that the recipe goes by otherwise than we do.
    pub fn are_certain(&self) -> Result<()> {
        let text = &self.texts[1];
        for binding in dotenv::bindings(text) {
            let (name, line) =
                (&binding.name, text[..binding.span.start].matches('\n').count() + 1);
            let written = &text[binding.written];
            let hides_one = written.split('=').rev().skip(1).any(|it| it.contains("DISCORD_"));
            if !written.starts_with(['"', '\''])
                && (hides_one || decides(name) && written.contains('='))
            {
                bail!(
                    help = "Give each a line of its own.",
                    "line {line} seems to set two variables"
                );
            }
            if !decides(name) {
                continue;
            }
            if line == 1 && text.starts_with('\u{feff}') {
                bail!(
                    help = "Save the file as UTF-8 without one.",
                    "a byte-order mark stands before {name}, and may hide it from Hermes"
                );
            }
            if let Some(reference) = REFERENCE.captures(self.variable(name)) {
                bail!(
                    help = "Start Hermes, so that its environment can be read, or write the value out.",
                    "{name} refers to {:?}, which is not set in the file",
                    &reference[1]
                );
            }
        }
        Ok(())
    }

    pub fn hears_bots(&self, platform: Platform) -> bool {
        !["", "none"].contains(&self.variable(allow_bots(platform)).trim().to_lowercase().as_str())
    }

    /// Whether the line in force is the one by which 0.2.0 let every bot in, and not the owner's.
    pub fn has_old_releases_opening(&self) -> bool {
        let text = &self.texts[1];
        let last = dotenv::bindings(text).into_iter().rfind(|it| it.name == ALLOW_BOTS);
        last.is_some_and(|it| {
            it.value.as_deref() == Some("mentions")
                && text[..it.span.start].lines().last() == Some("# botcanary admit")
        })
    }

    /// Whether the line in force for the variable `name` is one that 0.2.0 wrote below its comment.
    pub fn is_set_by_old_release(&self, name: &str) -> bool {
        let text = &self.texts[1];
        let last = dotenv::bindings(text).into_iter().rfind(|it| it.name == name);
        let Some(last) = last else { return false };
        let is_its_own =
            |line: &str| [ALLOW_BOTS, NO_THREAD.variable].iter().any(|it| line.starts_with(it));
        text[..last.span.start].lines().rfind(|line| !is_its_own(line)) == Some("# botcanary admit")
    }

    /// The channels that 0.2.0 put last in a list, in the lines below its comments.
    pub fn added_by_old_release(&self, name: &str) -> Vec<u64> {
        let blocks = self.texts[1].split("# botcanary admit\n").skip(1);
        let last_item = |block: &str| {
            let binding = dotenv::bindings(block).into_iter().take(3).find(|it| it.name == name)?;
            binding.value?.rsplit(',').next()?.trim().parse().ok()
        };
        blocks.filter_map(last_item).collect()
    }
}

/// A reference to what neither an earlier line nor a known `environment` decides stays as it is.
pub(super) fn variables(text: &str, environment: Option<&Variables>) -> Variables {
    let mut all = Variables::new();
    for binding in dotenv::bindings(text) {
        let Some(value) = binding.value else {
            all.remove(&binding.name);
            continue;
        };
        // Lines that each refer twice to the one before would outgrow any memory.
        let mut room: usize = 64 << 10;
        let value = REFERENCE.replace_all(&value, |found: &Captures| {
            let default = found.get(2).map_or("", |it| it.as_str());
            let handed = environment.map(|it| it.get(&found[1]).map_or(default, String::as_str));
            match all.get(&found[1]).map(String::as_str).or(handed) {
                Some(value) if value.len() <= room => {
                    room -= value.len();
                    value.to_owned()
                }
                _ => found[0].to_owned(),
            }
        });
        all.insert(binding.name, value.into_owned());
    }
    all
}
