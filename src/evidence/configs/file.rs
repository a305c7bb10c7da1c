//! One file of a config, as it was read. It holds secrets, so it cannot be printed.

use std::fs::Metadata;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::format::Format;
use crate::encode::hex;
use crate::evidence::{dotenv, file, openclaw};

/// Only this much of a file is compared, and its length.
pub(super) const MOST_BYTES: u64 = 2 << 20;

/// A file to watch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    pub path: PathBuf,
    pub format: Format,
    pub role: Role,
    /// The top-level keys that the agent rewrites by itself, and that change nothing that it does.
    pub volatile: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    /// An agent does not run as it should without it.
    Main,
    /// Another file names it, so it is part of the config only while that does.
    Included,
    Optional,
    Secrets,
    /// `config_files` names it. Nothing is known of the program that reads it.
    Listed,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct File {
    pub place: Place,
    pub content: Content,
    pub owner: Option<Owner>,
    /// Where its path leads, through any links.
    pub target: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Content {
    Missing,
    /// Why it cannot be read.
    Closed(String),
    /// The salted digest of a file that is never copied.
    Noted(String),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Owner {
    pub user: u32,
    pub group: u32,
    pub mode: u32,
}

impl Owner {
    pub fn of(metadata: &Metadata) -> Self {
        Self { user: metadata.uid(), group: metadata.gid(), mode: metadata.mode() & 0o777 }
    }
}

impl Place {
    pub fn new(path: PathBuf, format: Format, role: Role) -> Self {
        Self { path, format, role, volatile: Vec::new() }
    }

    pub fn secrets(path: PathBuf) -> Self {
        Self::new(path, Format::Other, Role::Secrets)
    }

    pub fn ignoring(self, keys: &[&str]) -> Self {
        Self { volatile: keys.iter().map(|&key| key.to_owned()).collect(), ..self }
    }

    /// `user` is the agent's, if the agent has chosen the path. Blocks.
    pub fn read(&self, user: Option<u32>, salt: &str) -> File {
        let (content, owner) = match read(&self.path, user) {
            Ok((bytes, metadata)) => {
                (self.content(bytes, &metadata, salt), Some(Owner::of(&metadata)))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => (Content::Missing, None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                (Content::Closed("the canary's user may not read it".to_owned()), None)
            }
            Err(error) => (Content::Closed(error.to_string()), None),
        };
        File { place: self.clone(), content, owner, target: self.path.canonicalize().ok() }
    }

    fn content(&self, bytes: Vec<u8>, metadata: &Metadata, salt: &str) -> Content {
        let is_named_so = |path: &Path| self.role != Role::Main && is_named_for_secrets(path);
        let may_be_copied = self.role != Role::Secrets
            && metadata.len() <= MOST_BYTES
            && !is_named_so(&self.path)
            && !self.path.canonicalize().is_ok_and(|real| is_named_so(&real));
        match std::str::from_utf8(&bytes) {
            Ok(text) if may_be_copied && !holds_secrets_alone(text, self.format) => {
                Content::Text(text.to_owned())
            }
            _ => Content::Noted(digest(salt, [&bytes[..], &metadata.len().to_le_bytes()])),
        }
    }

    /// Since it, or the link to it, was last written or moved. `cp -p` and `mv` keep the time of
    /// the content, so that would not do. Blocks.
    pub fn age(&self) -> Option<Duration> {
        let age = |metadata: Metadata| {
            let (seconds, nanos) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
            let changed = Duration::new(seconds.ok()?, nanos.ok()?);
            Some(file::age(SystemTime::UNIX_EPOCH.checked_add(changed)?))
        };
        [self.path.metadata(), self.path.symlink_metadata()]
            .into_iter()
            .flatten()
            .filter_map(age)
            .min()
    }
}

impl File {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// What it means, without its volatile keys. Many a `.json` file has comments.
    pub fn value(&self) -> Option<Value> {
        let (text, format) = (self.text()?, self.place.format);
        let lenient = || Format::Json5.read(text)?.ok().filter(|_| format == Format::Json);
        let mut value = format.read(text)?.ok().or_else(lenient)?;
        if let Some(keys) = value.as_object_mut() {
            keys.retain(|key, _| !self.place.volatile.contains(key));
        }
        value.sort_all_objects();
        Some(value)
    }

    /// Why it does not parse, if it does not.
    pub fn syntax_fault(&self) -> Option<String> {
        self.place.format.read(self.text()?)?.err()
    }

    /// Its path, for people.
    pub fn name(&self) -> String {
        name(&self.place.path)
    }
}

/// A long path would be masked as a whole, so each of its parts is masked by itself.
pub(super) fn name(path: &Path) -> String {
    let path = path.to_string_lossy();
    let parts = Vec::from_iter(path.split('/').map(|part| crate::mask::line(part, 80)));
    let kept = &parts[parts.len().saturating_sub(8)..];
    format!("{}{}", if kept.len() < parts.len() { "…/" } else { "" }, kept.join("/"))
}

/// The salt stays in the private folder, so a digest in the store lets nobody guess a password.
pub(super) fn digest<'a>(salt: &str, parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut digest = Sha256::new_with_prefix(salt);
    for part in parts {
        digest.update(part.len().to_le_bytes());
        digest.update(part);
    }
    hex(&digest.finalize()[..8])
}

fn read(path: &Path, user: Option<u32>) -> io::Result<(Vec<u8>, Metadata)> {
    let us = rustix::process::geteuid().as_raw();
    let file = match user.filter(|user| ![us, 0].contains(user)) {
        Some(user) => openclaw::config::open(path, Some(user))?,
        None => file::open(path)?,
    };
    let mut bytes = Vec::new();
    (&file).take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok((bytes, file.metadata()?))
}

fn is_named_for_secrets(path: &Path) -> bool {
    const WORDS: &str = "env envrc secret secrets credential credentials token tokens password \
                         passwords key keys pem netrc";
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split(['.', '-', '_']).any(|word| WORDS.split(' ').any(|it| it == word))
}

/// A private key, a lone word such as a token, or nothing but variables.
fn holds_secrets_alone(text: &str, format: Format) -> bool {
    let is_variable = |it: &dotenv::Binding| !it.name.contains(char::is_lowercase);
    let are_variables = || {
        let bindings = dotenv::bindings(text);
        bindings.iter().any(|it| it.value.is_some()) && bindings.iter().all(is_variable)
    };
    let is_one_word = || text.split_whitespace().count() == 1 && text.trim().len() >= 16;
    format == Format::Other
        && (text.contains("PRIVATE KEY-----") || is_one_word() || are_variables())
}
