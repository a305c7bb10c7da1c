//! How two versions of a config differ, in the names of files and keys and in no value.

use std::collections::BTreeSet;

use serde_json::Value;

use super::file::{Content, File, Role, name};
use super::site::Snapshot;
use crate::core::{Change, Refusal};
use crate::mask::{self, MASK};

const MOST_CHANGES: usize = 16;
const MOST_KEYS: usize = 32;
const DEEPEST_KEY: usize = 8;
const LONGEST_KEY: usize = 48;

/// With `is_exact`, a file counts even if it means the same to us, since the agent reads it otherwise.
pub(super) fn changes(old: &Snapshot, new: &Snapshot, is_exact: bool) -> Vec<Change> {
    let updated = new.agent.iter().filter_map(|agent| {
        let (from, to) = (old.agent_version()?.to_owned(), agent.version.clone()?);
        (from != to).then(|| Change::Updated { program: agent.kind.name().to_owned(), from, to })
    });
    let is_included = |file: &File| file.place.role == Role::Included;
    // A file that only one of them was told to watch has not changed. Nor is it known what a file
    // that does not parse would include.
    let present = new.files.iter().filter_map(|file| match old.file(&file.place.path) {
        Some(before) => change(before, file, is_exact),
        None if is_included(file) && follows_includes(old) && file.content != Content::Missing => {
            Some(Change::Appeared { file: file.name() })
        }
        None => None,
    });
    let dropped = old.files.iter().filter(|file| {
        let was_there = is_included(file) && file.content != Content::Missing;
        was_there && follows_includes(new) && new.file(&file.place.path).is_none()
    });
    let dropped = dropped.map(|file| Change::Gone { file: file.name() });
    updated.chain(present).chain(dropped).take(MOST_CHANGES).collect()
}

fn follows_includes(snapshot: &Snapshot) -> bool {
    let is_lost = |file: &File| {
        matches!(file.place.role, Role::Main | Role::Included) && file.content == Content::Missing
    };
    snapshot.broken_include.is_none() && !snapshot.files.iter().any(is_lost)
}

fn change(old: &File, new: &File, is_exact: bool) -> Option<Change> {
    let file = new.name();
    Some(match (&old.content, &new.content) {
        (before, now) if before == now => return None,
        (Content::Missing, Content::Text(_)) => Change::Appeared { file },
        (Content::Text(_), Content::Missing) => Change::Gone { file },
        (Content::Text(_), Content::Text(_)) => {
            let mut keys = BTreeSet::new();
            match (old.value(), new.value()) {
                (Some(old), Some(new)) if old == new && !is_exact => return None,
                (Some(old), Some(new)) => changed_keys(&old, &new, &mut Vec::new(), &mut keys),
                _ => {}
            }
            Change::Edited { file, keys: keys.into_iter().collect() }
        }
        _ => Change::Noted { file },
    })
}

/// A list is one value, and so is a map that only one side has.
fn changed_keys(old: &Value, new: &Value, path: &mut Vec<String>, found: &mut BTreeSet<String>) {
    if old == new || found.len() >= MOST_KEYS {
        return;
    }
    let is_last = path.len() >= DEEPEST_KEY || path.last().is_some_and(|key| holds_secrets(key));
    let (Value::Object(before), Value::Object(now), false) = (old, new, is_last) else {
        found.extend((!path.is_empty()).then(|| path.join(".")));
        return;
    };
    for key in now.keys().chain(before.keys().filter(|key| !now.contains_key(*key))) {
        path.push(key_name(key));
        match (before.get(key), now.get(key)) {
            (Some(old), Some(new)) => changed_keys(old, new, path, found),
            _ => found.extend((found.len() < MOST_KEYS).then(|| path.join("."))),
        }
        path.pop();
    }
}

/// Under such a key, the keys may be the secrets.
pub(super) fn holds_secrets(key: &str) -> bool {
    let key = key.to_lowercase();
    ["token", "secret", "password", "passwd", "credential", "keys"]
        .iter()
        .any(|it| key.contains(it))
}

/// A slip of the hand can turn a value into a key, so only what looks like a name is shown.
pub(super) fn key_name(key: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./$*".contains(c);
    let is_a_name = !key.is_empty() && key.len() <= LONGEST_KEY && key.chars().all(is_plain);
    if is_a_name && mask::mask(key) == key { key.to_owned() } else { MASK.to_owned() }
}

/// A key's path as a validator writes it, with the same care.
pub(super) fn key_path(path: &str) -> String {
    let mut names = Vec::new();
    for key in path.split('.').take(DEEPEST_KEY) {
        names.push(key_name(key));
        if holds_secrets(key) {
            break;
        }
    }
    names.join(".")
}

/// What can be told without the agent. `good` is a version under which its bots have answered: a
/// file that was missing or did not parse there too is no fault now.
pub(super) fn own_refusal(new: &Snapshot, good: Option<&Snapshot>) -> Option<Refusal> {
    let fault = |file: &File| {
        let (role, was) = (file.place.role, good.and_then(|it| it.file(&file.place.path)));
        let was_sound = was.is_some_and(|it| it.text().is_some() && it.syntax_fault().is_none());
        let why = match (&file.content, role) {
            (Content::Missing, Role::Included) => "it is missing".to_owned(),
            (Content::Missing, Role::Main | Role::Listed) if was_sound => {
                "it is missing".to_owned()
            }
            (Content::Text(text), Role::Optional) if text.trim().is_empty() => return None,
            (Content::Text(text), Role::Main | Role::Listed) if text.trim().is_empty() => {
                let had_text = was.and_then(File::text).is_some_and(|it| !it.trim().is_empty());
                had_text.then(|| "it is empty".to_owned())?
            }
            (_, Role::Listed) if !was_sound => return None,
            // A YAML file may hold several documents.
            (Content::Text(text), Role::Listed) if text.contains("\n---") => return None,
            _ => file.syntax_fault()?,
        };
        Some(Refusal { file: file.name(), why, is_certain: role != Role::Listed })
    };
    new.files.iter().find_map(fault).or_else(|| {
        let (path, why) = new.broken_include.clone()?;
        Some(Refusal { file: name(&path), why, is_certain: true })
    })
}
