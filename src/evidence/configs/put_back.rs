//! What a rollback writes, and the writing of it where the files are.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file::{Content, File, MOST_BYTES, Owner, Role, digest, name};
use super::site::Snapshot;
use crate::core::words::list;
use crate::replace::Spot;

/// It holds secrets, so it cannot be printed.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::evidence) struct Plan {
    writes: Vec<Write>,
    salt: String,
}

/// One file. Where a text is `None`, there is no file.
#[derive(Clone, Serialize, Deserialize)]
struct Write {
    path: PathBuf,
    /// The digest of the text that has been kept. No other is overwritten.
    kept: Option<String>,
    text: Option<String>,
    /// For a file that must be made anew.
    owner: Option<Owner>,
    /// Whose file it is: the agent's, or else its earlier owner's.
    user: Option<u32>,
}

impl Plan {
    /// From `now` to `good`. A file that only `now` includes stays where it is, unused. Without
    /// `is_exact`, so does one that means the same in both.
    pub(super) fn new(good: &Snapshot, now: &Snapshot, is_exact: bool, salt: &str) -> Self {
        let is_copied = |file: &File| matches!(file.content, Content::Text(_) | Content::Missing);
        let write = |old: &File| {
            let new = now.file(&old.place.path).filter(|new| is_copied(old) && is_copied(new))?;
            let means_the_same = !is_exact && old.value().is_some() && old.value() == new.value();
            let agent = now.agent.as_ref().filter(|_| old.place.role != Role::Listed);
            (old.content != new.content && !means_the_same).then(|| Write {
                path: old.place.path.clone(),
                kept: new.text().map(|text| digest(salt, [text.as_bytes()])),
                text: old.text().map(str::to_owned),
                owner: old.owner,
                user: agent.map(|it| it.user).or(old.owner.or(new.owner).map(|it| it.user)),
            })
        };
        // What is included goes first, so that an agent that reloads at once finds it.
        Self { writes: good.files.iter().rev().filter_map(write).collect(), salt: salt.to_owned() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// Checks every file before it writes the first. The error is a clause. Blocks.
    pub(super) fn carry_out(&self) -> Result<(), String> {
        let check = |write: &Write| {
            let fault = |error| format!("nothing was written: {}", explain(write, &error));
            let spot = Spot::of(&write.path, write.user.unwrap_or(u32::MAX)).map_err(fault)?;
            let found = spot.read(MOST_BYTES).map_err(fault)?;
            match found.map(|bytes| digest(&self.salt, [&bytes[..]])) == write.kept {
                true => Ok(spot),
                false => {
                    Err(format!("nothing was written: {} has changed again", name(&write.path)))
                }
            }
        };
        let spots: Vec<_> = self.writes.iter().map(check).collect::<Result<_, _>>()?;
        for (done, (write, spot)) in self.writes.iter().zip(spots).enumerate() {
            let made_for = write.owner.map(|it| (it.user, it.group, it.mode));
            let written = match &write.text {
                Some(text) => spot.write(text, made_for),
                None => spot.remove(),
            };
            written.map_err(|error| {
                match list(self.writes[..done].iter().map(|it| name(&it.path)), 3) {
                    none if none.is_empty() => explain(write, &error),
                    some => format!("only {some} went back: {}", explain(write, &error)),
                }
            })?;
        }
        Ok(())
    }
}

fn explain(write: &Write, error: &io::Error) -> String {
    let file = name(&write.path);
    match error.kind() {
        ErrorKind::PermissionDenied => format!("the canary's user may not write {file}"),
        ErrorKind::ReadOnlyFilesystem => format!(
            "{file} is read-only to the canary. If its unit makes it so, add the folder to ReadWritePaths="
        ),
        _ => format!("{file} cannot be written: {error}"),
    }
}
