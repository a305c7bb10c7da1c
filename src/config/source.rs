//! A file's text, however an editor saved it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::limits;
use super::remark::{Fault, Place};
use crate::core::Bytes;

const NO_TEXT: &str =
    "this is neither UTF-8 nor UTF-16 with a byte-order mark: save the file as UTF-8";

pub(super) struct Source {
    pub(super) place: Place,
    /// Where its relative paths start.
    pub(super) folder: PathBuf,
    pub(super) text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<Self, Fault> {
        let place = Place::file(path);
        let bytes = read_capped(path).map_err(|error| Fault::new(&place, unreadable(&error)))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let source = Self::new(place, path.parent().unwrap_or(path), text);
        let is_no_text = |it| it == '\0' || is_malformed && it == char::REPLACEMENT_CHARACTER;
        match source.text.find(is_no_text) {
            Some(at) => Err(Fault::new(&source.place.at(source.line_of(at)), NO_TEXT)),
            None => Ok(source),
        }
    }

    pub(super) fn new(place: Place, folder: &Path, text: String) -> Self {
        let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).collect();
        Self { place, folder: folder.to_owned(), text, line_starts }
    }

    /// The line that holds the byte at `offset`, counting from 1.
    pub(super) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    pub(super) fn line(&self, line: usize) -> &str {
        let start = line.checked_sub(1).and_then(|index| self.line_starts.get(index));
        start.and_then(|start| self.text.get(*start..)?.lines().next()).unwrap_or_default()
    }
}

fn unreadable(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file: mend the path, or write the file".into(),
        io::ErrorKind::PermissionDenied => {
            "this user may not read it: change its owner or its mode, or run as the canary's user"
                .into()
        }
        _ => format!("it cannot be read: {error}"),
    }
}

fn read_capped(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64
        > limits::FILE_BYTES
    {
        let limit = Bytes(limits::FILE_BYTES);
        return Err(io::Error::other(format!("it is larger than the limit of {limit}")));
    }
    Ok(bytes)
}
