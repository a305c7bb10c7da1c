//! Finds the bots' files in the probes folder.

use std::io;
use std::path::{Path, PathBuf};

use super::limits;
use super::remark::{Place, Remarks};

/// Each bot's file with the name before its `.toml`, in order of name. `main` is never one of them.
pub(super) fn bot_files(
    folder: &Path,
    main: &Path,
    remarks: &Remarks,
) -> io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Hidden files, and the locks and copies that editors leave behind.
        if name.starts_with(['.', '#', '~']) || path.is_dir() || path == main {
            continue;
        }
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        match ending.to_lowercase().as_str() {
            "toml" => files.push((stem.to_owned(), path.clone())),
            "txt" if !stem.ends_with(".toml") => {}
            "txt" | "tml" | "yaml" | "yml" | "json" | "conf" | "ini" => remarks.warn(
                &Place::file(&path),
                "only files that end in .toml are read, so no bot is watched for this one",
            ),
            _ => {}
        }
        if files.len() > limits::BOTS {
            return Err(io::Error::other(format!(
                "it holds more than the limit of {} bots",
                limits::BOTS
            )));
        }
    }
    files.sort();
    Ok(files)
}
