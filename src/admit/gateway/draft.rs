//! A gateway's files as one tree of keys, in memory. Each change to it goes into the ledger, so that
//! one bot's changes can be taken back without another's, or a person's.

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Result, WrapErr, miette};
use serde_json::{Value, json};

use super::document::{Document, Format, at, items, unsafe_edit};
use super::ledger::{Care, Change, Entry, Holder};
use super::refusal;
use crate::admit::Step;
use crate::admit::files::{self, Edit};

pub(in crate::admit) struct Draft {
    files: Vec<File>,
    ledger: Vec<Entry>,
    holder: Holder,
}

struct File {
    /// The key under which its own keys stand.
    key: Vec<String>,
    path: PathBuf,
    before: Option<String>,
    document: Document,
    /// What has changed in it. It quotes only values of ours.
    done: Vec<String>,
    warnings: Vec<String>,
}

impl Draft {
    /// `ledger` is the text of that file, if there is one.
    pub fn new(holder: Holder, ledger: Option<&str>) -> Result<Self> {
        let ledger = serde_json::from_str(ledger.unwrap_or("[]")).map_err(|error| {
            let help = "Remove it. Then take what `admit` has added out of the config by hand.";
            miette!(help = help, "line {} is not as botcanary wrote it", error.line())
        })?;
        Ok(Self { files: Vec::new(), ledger, holder })
    }

    /// Puts the file's keys under `key`. `before` is `None` for a file that is not there yet.
    pub fn mount(
        &mut self,
        key: &[&str],
        path: &Path,
        format: Format,
        before: Option<String>,
    ) -> Result<()> {
        let document = Document::new(format, before.clone().unwrap_or_default());
        self.files.push(File {
            key: owned(key),
            document: document.wrap_err_with(|| refusal(path))?,
            path: path.to_owned(),
            before,
            done: Vec::new(),
            warnings: Vec::new(),
        });
        Ok(())
    }

    /// The file at `path` as it now stands, if it is mounted.
    pub fn document(&self, path: &Path) -> Option<&Document> {
        self.files.iter().find(|file| file.path == path).map(|file| &file.document)
    }

    /// The value at `path` in the file where it would be written.
    pub fn get(&mut self, path: &[&str]) -> Option<&Value> {
        let (file, own) = self.file(path);
        file.document.get(own)
    }

    pub fn has_changed(&self) -> bool {
        self.files.iter().any(|file| !file.done.is_empty())
    }

    /// Whether the ledger has a change at `path`.
    pub fn has_recorded(&self, path: &[&str]) -> bool {
        self.ledger.iter().any(|entry| entry.path == path)
    }

    /// Adds a line to what is said of the file that holds `path`.
    pub fn warn(&mut self, path: &[&str], warning: &str) {
        self.file(path).0.warnings.push(warning.to_owned());
    }

    /// Notes that this bot needs what another's admission may have put at `path`.
    pub fn rely_on(&mut self, path: &[&str]) {
        for entry in &mut self.ledger {
            if matches!(entry.change, Change::Set { .. }) && path.starts_with(&entry.keys()) {
                entry.hold(&self.holder);
            }
        }
    }

    /// Sets `path`, and makes the maps on the way to it.
    pub fn set(&mut self, path: &[&str], value: &Value, care: Care) -> Result<()> {
        self.write(path, value, care)?;
        let (file, own) = self.file(path);
        file.done.push(format!("{} = {value}", own.join(".").escape_debug()));
        Ok(())
    }

    /// Takes `path` out for good: `undo` does not put it back.
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        let (file, own) = self.file(path);
        file.document.put(own, None).wrap_err_with(|| refusal(&file.path))?;
        file.done.push(format!("{} is taken out", own.join(".").escape_debug()));
        Ok(())
    }

    /// Has the list at `path` hold `item`. A list that is only referred to there is written out.
    pub fn add(&mut self, path: &[&str], item: &str, care: Care) -> Result<()> {
        let change = Change::Item(item.to_owned());
        let (file, own) = self.file(path);
        let list = file.document.get(own).cloned();
        if items(list.as_ref()).iter().any(|it| it == item) {
            if self.ledger.iter().any(|it| it.path == path && it.change == change) {
                self.rely_on(path);
                self.record(path, change, care);
            }
            return Ok(());
        }
        if !file.document.spells_out(own) {
            let is_text = file.document.format() == Format::Dotenv;
            let empty = if is_text { json!("") } else { json!([]) };
            self.write(path, &list.filter(|it| !it.is_null()).unwrap_or(empty), Care::Never)?;
        }
        self.rely_on(path);
        let (file, own) = self.file(path);
        file.document.put_item(own, item, true).wrap_err_with(|| refusal(&file.path))?;
        file.done.push(format!("{} gets {item}", own.join(".").escape_debug()));
        self.record(path, change, care);
        Ok(())
    }

    /// Takes back each change that this bot alone holds, unless a person has changed it since.
    pub fn undo(&mut self) -> Result<()> {
        for entry in &mut self.ledger {
            entry.holders.retain(|it| !it.may_be(&self.holder));
        }
        let free: Vec<_> = self.ledger.extract_if(.., |it| it.holders.is_empty()).collect();
        for entry in free.iter().rev() {
            let keys = entry.keys();
            let (file, own) = self.file(&keys);
            file.take_back(own, entry).wrap_err_with(|| refusal(&file.path))?;
        }
        Ok(())
    }

    /// Enters into the ledger that `path` was set since the file was `original`, for `holders`.
    pub fn adopt(&mut self, path: &[&str], original: &Document, care: Care, holders: &[Holder]) {
        let (file, own) = self.file(path);
        let Some(now) = file.document.get(own).cloned() else { return };
        let mounted = path.len() - own.len();
        for depth in 1..=own.len() {
            let (old, is_parent) = (original.get(&own[..depth]), depth < own.len());
            if old == Some(&now) || is_parent && old.is_some() {
                continue;
            }
            let now = if is_parent { json!({}) } else { now.clone() };
            let change = Change::Set { was: original.written(&own[..depth]), now };
            let care = if is_parent { Care::Never } else { care };
            self.record_for(&path[..mounted + depth], change, care, holders);
        }
    }

    /// Enters into the ledger that the list at `path` was given the channel of `holder`.
    pub fn adopt_item(&mut self, path: &[&str], care: Care, holder: Holder) {
        self.record_for(path, Change::Item(holder.channel.to_string()), care, &[holder]);
    }

    /// A step for each file that changes, or else for the first, which `kept` explains.
    pub fn steps(
        self,
        ledger: &Path,
        ledger_before: Option<String>,
        kept: &str,
    ) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let has_changed = self.has_changed();
        let entries = self.ledger.iter().map(serde_json::to_string);
        let entries = entries.collect::<Result<Vec<_>, _>>().into_diagnostic()?;
        let after = (!entries.is_empty()).then(|| format!("[\n{}\n]\n", entries.join(",\n")));
        if after != ledger_before {
            let summary = "the record of these changes, for --undo";
            steps.push(step(ledger, ledger_before, after, summary.to_owned()));
        }
        for (index, file) in self.files.into_iter().enumerate() {
            let File { path, before, document, done, warnings, .. } = file;
            let mut step = if !done.is_empty() {
                step(&path, before, Some(document.text().to_owned()), done.join("\n"))
            } else if !warnings.is_empty() || index == 0 && !has_changed {
                Step { path, summary: kept.to_owned(), warning: None, edit: None }
            } else {
                continue;
            };
            step.warning = (!warnings.is_empty()).then(|| warnings.join(" "));
            steps.push(step);
        }
        Ok(steps)
    }

    fn write(&mut self, path: &[&str], value: &Value, care: Care) -> Result<()> {
        self.rely_on(path);
        let mounted = path.len() - self.file(path).1.len();
        for depth in mounted + 1..=path.len() {
            let is_parent = depth < path.len();
            let (file, own) = self.file(path);
            let (document, own) = (&mut file.document, &own[..depth - mounted]);
            let was = document.written(own);
            let is_there = document.get(own).is_some_and(|it| !it.is_null());
            if is_parent && (is_there || was.as_deref() == Some("")) {
                continue;
            }
            let now = if is_parent { json!({}) } else { value.clone() };
            let written = document.put(own, Some(&document.format().write(&now)));
            let reads_back = written.is_ok() && is_still(document.get(own), &now);
            if !reads_back {
                return Err(unsafe_edit(own).wrap_err(refusal(&file.path)));
            }
            let care = if is_parent { Care::Never } else { care };
            self.record(&path[..depth], Change::Set { was, now }, care);
        }
        Ok(())
    }

    fn record(&mut self, path: &[&str], change: Change, care: Care) {
        let holder = self.holder.clone();
        self.record_for(path, change, care, &[holder]);
    }

    /// An earlier entry for the same thing keeps its place and its holders.
    fn record_for(&mut self, path: &[&str], change: Change, care: Care, holders: &[Holder]) {
        let is_same = |it: &Entry| match (&it.change, &change) {
            (Change::Set { .. }, Change::Set { .. }) => it.path == path,
            (one, other) => one == other && it.path == path,
        };
        let position = self.ledger.iter().position(is_same).unwrap_or(self.ledger.len());
        match self.ledger.get_mut(position) {
            Some(entry) => entry.change = change,
            None => {
                self.ledger.push(Entry { path: owned(path), change, care, holders: Vec::new() })
            }
        }
        holders.iter().for_each(|holder| self.ledger[position].hold(holder));
    }

    /// The file in which `path` is written, and the path within it. Inner files are mounted last.
    fn file<'a, 'b>(&mut self, path: &'a [&'b str]) -> (&mut File, &'a [&'b str]) {
        let holds = |file: &File| path.len() > file.key.len() && file.key == path[..file.key.len()];
        match self.files.iter().rposition(holds) {
            Some(index) => {
                let own = &path[self.files[index].key.len()..];
                (&mut self.files[index], own)
            }
            None => (&mut self.files[0], path),
        }
    }
}

impl File {
    fn take_back(&mut self, path: &[&str], entry: &Entry) -> Result<()> {
        let name = path.join(".").escape_debug().to_string();
        let value = self.document.get(path);
        let (is_there, others) = match &entry.change {
            Change::Item(item) => {
                let all = items(value);
                (all.contains(item), all.len().saturating_sub(1))
            }
            Change::Set { now, .. } => {
                let parent = at(self.document.value(), &path[..path.len().saturating_sub(1)]);
                let members = parent.and_then(Value::as_object).map_or(0, |it| it.len());
                (is_still(value, now), members.saturating_sub(1))
            }
        };
        let is_frame = matches!(&entry.change, Change::Set { now, .. } if is_empty(now));
        if !is_there {
            if !is_frame {
                self.warnings.push(format!("{name} has been changed since, and stays as it is."));
            }
            return Ok(());
        }
        match (entry.care, &entry.change) {
            (Care::IfBesideOthers, _) if others > 0 => {}
            (Care::IfLast, _) if others == 0 => self.warnings.push(format!(
                "{name} stays: it is all that is allowed there, and an empty list allows everything."
            )),
            (_, Change::Item(item)) => {
                self.document.put_item(path, item, false)?;
                self.done.push(format!("{name} loses {item}"));
            }
            (_, Change::Set { was, .. }) => {
                self.document.put(path, was.as_deref())?;
                let how = if was.is_some() { "is as it was" } else { "is taken out" };
                self.done.push(format!("{name} {how}"));
            }
        }
        Ok(())
    }
}

/// YAML reads a map that has lost its last line as nothing.
fn is_still(value: Option<&Value>, ours: &Value) -> bool {
    value.is_some_and(|value| value == ours || value.is_null() && is_empty(ours))
}

/// Whether it is only a frame, which others may fill.
fn is_empty(value: &Value) -> bool {
    [json!({}), json!([]), json!("")].contains(value)
}

fn owned(path: &[&str]) -> Vec<String> {
    path.iter().map(|&key| key.to_owned()).collect()
}

/// A step that writes or removes a file, through any link, and leaves no copy of it.
pub(in crate::admit) fn step(
    path: &Path,
    before: Option<String>,
    after: Option<String>,
    summary: String,
) -> Step {
    let path = files::resolve(path);
    let edit = Some(Edit { path: path.clone(), before, after });
    Step { path, summary, warning: None, edit }
}
