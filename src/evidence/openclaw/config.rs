//! OpenClaw's config as its gateway puts it together: JSON5, with an `$include` at any level.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value};

use crate::evidence::file;

const INCLUDE: &str = "$include";
/// OpenClaw's own limit, which also ends a file that includes itself.
const DEEPEST_INCLUDE: usize = 10;
const DEEPEST_KEY: usize = 64;
const MOST_FILES: usize = 256;
const MOST_BYTES: u64 = 2 << 20;

type Read<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// It holds secrets, so it cannot be printed.
pub(crate) struct Config {
    pub value: Value,
    /// The main file, then each that is included, as often as it is.
    pub parts: Vec<Part>,
}

pub(crate) struct Part {
    pub path: PathBuf,
    pub text: String,
    /// The key for which it alone stands, if it is merged with nothing.
    pub key: Option<Vec<String>>,
}

/// It quotes nothing of the file.
pub(crate) struct Unreadable {
    pub path: PathBuf,
    pub error: io::Error,
}

/// An agent chooses the paths in its config, so it must not get at another user's file that way.
pub(in crate::evidence) fn open(path: &Path, user: Option<u32>) -> io::Result<File> {
    let file = file::open(path)?;
    let metadata = file.metadata()?;
    if Some(metadata.uid()) != user && metadata.mode() & 0o004 == 0 {
        return Err(io::Error::other("it is another user's"));
    }
    Ok(file)
}

pub(in crate::evidence) fn read(path: &Path, user: Option<u32>) -> io::Result<String> {
    io::read_to_string(io::Read::take(open(path, user)?, MOST_BYTES))
}

pub(crate) fn options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

/// One file by itself. Of a key that stands twice, the last counts.
pub(crate) fn parse(text: &str) -> io::Result<Value> {
    let root = CstRootNode::parse(text.trim_start_matches('\u{feff}'), &options())
        .map_err(|it| invalid(format!("line {} is not valid JSON5", it.line_display())))?;
    root.to_serde_value().ok_or_else(|| invalid("it is empty"))
}

pub(crate) fn load(path: &Path, read: Read) -> Result<Config, Unreadable> {
    let mut loader = Loader { read, parts: Vec::new(), key: Vec::new() };
    let value = loader.file(Place { file: path, depth: 0, is_alone: true })?;
    Ok(Config { value, parts: loader.parts })
}

fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

struct Loader<'a> {
    read: Read<'a>,
    parts: Vec<Part>,
    key: Vec<String>,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    file: &'a Path,
    depth: usize,
    is_alone: bool,
}

impl Place<'_> {
    fn fault(self, error: io::Error) -> Unreadable {
        Unreadable { path: self.file.to_owned(), error }
    }
}

impl Loader<'_> {
    fn file(&mut self, place: Place) -> Result<Value, Unreadable> {
        if place.depth > DEEPEST_INCLUDE || self.parts.len() >= MOST_FILES {
            return Err(place.fault(invalid(format!(
                "includes go in a circle, deeper than {DEEPEST_INCLUDE}, or to over {MOST_FILES} files"
            ))));
        }
        let text = (self.read)(place.file).map_err(|it| place.fault(it))?;
        let value = parse(&text).map_err(|it| place.fault(it))?;
        let key = place.is_alone.then(|| self.key.clone());
        self.parts.push(Part { path: place.file.to_owned(), text, key });
        self.value(value, place)
    }

    fn value(&mut self, value: Value, place: Place) -> Result<Value, Unreadable> {
        match value {
            Value::Array(items) => {
                let place = Place { is_alone: false, ..place };
                items.into_iter().map(|item| self.member("", item, place)).collect()
            }
            Value::Object(object) => self.object(object, place),
            plain => Ok(plain),
        }
    }

    fn member(&mut self, key: &str, value: Value, place: Place) -> Result<Value, Unreadable> {
        if self.key.len() >= DEEPEST_KEY {
            return Err(place.fault(invalid(format!("it is nested deeper than {DEEPEST_KEY}"))));
        }
        self.key.push(key.to_owned());
        let value = self.value(value, place);
        self.key.pop();
        value
    }

    fn object(&mut self, mut own: Map<String, Value>, place: Place) -> Result<Value, Unreadable> {
        let include = own.shift_remove(INCLUDE);
        let is_alone =
            place.is_alone && own.is_empty() && matches!(include, Some(Value::String(_)));
        let names = match include {
            Some(Value::Array(names)) => names,
            name => Vec::from_iter(name),
        };
        let mut whole = Value::Object(Map::new());
        for name in names {
            let Value::String(name) = name else {
                return Err(
                    place.fault(invalid("an $include must name a file, or a list of files"))
                );
            };
            let file = &beside(place.file, &name);
            merge(&mut whole, self.file(Place { file, depth: place.depth + 1, is_alone })?);
        }
        if own.is_empty() {
            return Ok(whole);
        }
        for (key, value) in &mut own {
            *value = self.member(key, value.take(), place)?;
        }
        merge(&mut whole, Value::Object(own));
        Ok(whole)
    }
}

/// OpenClaw takes `..` out of a path before it follows any link.
fn beside(file: &Path, name: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in file.with_file_name("").join(name).components() {
        if component != Component::ParentDir || !path.pop() {
            path.push(component);
        }
    }
    path
}

/// Objects are merged, lists are joined, and otherwise the later value counts.
fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, value) in later {
                merge(earlier.entry(key).or_insert(Value::Null), value);
            }
        }
        (earlier, later) => *earlier = later,
    }
}
