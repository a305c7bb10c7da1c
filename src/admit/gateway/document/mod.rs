//! A person's settings file, edited in place: all that an edit does not touch keeps its bytes.
//!
//! Each edit is read back, and is refused unless it has changed its own key and no other.

mod formats;
mod splice;

use miette::{Report, Result, miette};
use serde_json::Value;

pub(in crate::admit) use self::formats::Format;
use self::formats::{Kind, Node};
pub(in crate::admit) use self::splice::newline;
use super::differences;

pub(in crate::admit) struct Document {
    format: Format,
    text: String,
    value: Value,
}

impl Document {
    pub fn new(format: Format, text: String) -> Result<Self> {
        Ok(Self { format, value: format.read(&text)?, text })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// What it means, with aliases and merge keys followed.
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        at(&self.value, path)
    }

    /// The value at `path` as it is written there.
    pub fn written(&self, path: &[&str]) -> Option<String> {
        Some(self.text[self.format.outline(&self.text)?.find(path)?.span.clone()].to_owned())
    }

    /// Whether a list is written out at `path`, in brackets, in lines, or as text with commas.
    pub fn spells_out(&self, path: &[&str]) -> bool {
        let outline = self.format.outline(&self.text);
        let kind = outline.as_ref().and_then(|it| it.find(path)).map(|it| it.kind);
        matches!(kind, Some(Kind::List | Kind::Text)) && self.get(path) != Some(&Value::Null)
    }

    /// Makes `written` the value at `path`, whose parent must be there. `None` removes the key.
    pub fn put(&mut self, path: &[&str], written: Option<&str>) -> Result<()> {
        let text = self.format.outline(&self.text).and_then(|outline| {
            let (key, parents) = path.split_last()?;
            splice::put(&self.text, self.format, outline.find(parents)?, key, written)
        });
        self.take(text, path)
    }

    /// Adds `item` to the list that is spelled out at `path`, or takes it out.
    pub fn put_item(&mut self, path: &[&str], item: &str, is_wanted: bool) -> Result<()> {
        let mut expected = items(self.get(path));
        if is_wanted {
            expected.push(item.to_owned());
        } else if let Some(last) = expected.iter().rposition(|it| it == item) {
            expected.remove(last);
        }
        let outline = self.format.outline(&self.text);
        let list = outline.as_ref().and_then(|it| it.find(path));
        self.take(list.and_then(|it| splice::put_item(&self.text, it, item, is_wanted)), path)?;
        if items(self.get(path)) == expected { Ok(()) } else { Err(unsafe_edit(path)) }
    }

    /// Adds a member to the end of the list at `path`.
    pub fn push_member(&mut self, path: &[&str], written: &str) -> Result<()> {
        let outline = self.format.outline(&self.text);
        let list = outline.as_ref().and_then(|it| it.find(path));
        self.take(list.map(|it| splice::push(&self.text, it, written)), path)
    }

    pub fn remove_member(&mut self, path: &[&str], position: usize) -> Result<()> {
        let outline = self.format.outline(&self.text);
        let list = outline.as_ref().and_then(|it| it.find(path));
        self.take(list.and_then(|it| splice::remove(&self.text, it, position)), path)
    }

    fn take(&mut self, text: Option<String>, path: &[&str]) -> Result<()> {
        let edited = text.and_then(|text| Self::new(self.format, text).ok());
        let edited = edited.ok_or_else(|| unsafe_edit(path))?;
        for (changed, now) in differences(&self.value, &edited.value) {
            let changed: Vec<_> = changed.iter().map(String::as_str).collect();
            // In YAML, a key with nothing under it gains its first member, or loses its last.
            let is_bare = [now.as_ref(), self.get(&changed)].contains(&Some(&Value::Null));
            let members = now.iter().chain(self.get(&changed)).filter_map(Value::as_object);
            let is_parent = is_bare && members.map(|it| it.len()).sum::<usize>() == 1;
            if !(changed.starts_with(path) || is_parent && path.starts_with(&changed)) {
                return Err(unsafe_edit(path));
            }
        }
        *self = edited;
        Ok(())
    }
}

pub(in crate::admit) fn unsafe_edit(path: &[&str]) -> Report {
    miette!(
        help = "Write that key out once and plainly, with no anchor or alias on the way to it, and \
                run this again. Or make the edit by hand, as docs/agents.md shows.",
        "{} cannot be edited without changing something else",
        path.join(".").escape_debug()
    )
}

pub(in crate::admit) fn at<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| value.get(key))
}

/// The members of a list, each of which may be several with commas between them.
pub(in crate::admit) fn items(list: Option<&Value>) -> Vec<String> {
    match list {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(all)) => all.iter().flat_map(|it| items(Some(it))).collect(),
        Some(Value::String(text)) => {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
        }
        Some(other) => vec![other.to_string()],
    }
}

impl Node {
    /// Of a key that stands twice, the last counts in every format.
    fn position(&self, key: &str) -> Option<usize> {
        self.members.iter().rposition(|member| member.key == key)
    }

    fn find(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| Some(&node.members[node.position(key)?].value))
    }
}
