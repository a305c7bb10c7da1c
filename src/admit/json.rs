//! Reading and writing the agent's JSON files, in their own order and indentation.

use miette::{Result, bail, miette};
use serde_json::{Map, Value};

use super::gateway::differences;
use super::gateway::document::{Document, Format, newline};

pub(super) type Object = Map<String, Value>;

pub(super) const CURE: &str = "Mend the file, then run this again.";

/// A file that is absent or blank is an empty object.
pub(super) fn parse(text: Option<&str>) -> Result<Object> {
    let text = text.unwrap_or_default().trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Object::new());
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => bail!(help = CURE, "it should hold one JSON object"),
        Err(error) => bail!(help = CURE, "it is not valid JSON: {error}"),
    }
}

/// `object`, as an edit of `model` that leaves the rest of it as it is written. That keeps the first
/// of a key that stands twice, of which the last counts.
pub(super) fn print(object: Object, model: Option<&str>) -> String {
    let (whole, model) = (Value::Object(object), model.unwrap_or_default());
    let end = model.rsplit_once('}').map_or(newline(model), |(_, end)| end);
    in_place(model, &whole).unwrap_or_else(|| indented(&whole, 0, model) + end)
}

/// `None` for a model that is blank or empty, or becomes so, which has no form to keep.
fn in_place(model: &str, whole: &Value) -> Option<String> {
    let mut document = Document::new(Format::Json5, model.to_owned()).ok()?;
    if document.value().as_object()?.is_empty() || whole.as_object()?.is_empty() {
        return None;
    }
    let write = |value: &Value, depth| match model.trim().contains('\n') {
        true => indented(value, depth, model),
        false => Format::Json5.write(value),
    };
    // A new key goes first in its object.
    for (path, value) in differences(document.value(), whole).into_iter().rev() {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let (Some(Value::Array(old)), Some(Value::Array(new))) =
            (document.get(&path).cloned(), &value)
        else {
            document.put(&path, value.map(|it| write(&it, path.len())).as_deref()).ok()?;
            continue;
        };
        let (mut kept, mut gone) = (0, Vec::new());
        for (position, member) in old.iter().enumerate() {
            if new.get(kept) == Some(member) {
                kept += 1;
            } else {
                gone.push(position);
            }
        }
        // New members take their layout from the old ones, so those go last.
        for member in &new[kept..] {
            document.push_member(&path, &write(member, path.len() + 1)).ok()?;
        }
        for position in gone.into_iter().rev() {
            document.remove_member(&path, position).ok()?;
        }
    }
    (document.value() == whole).then(|| document.text().to_owned())
}

/// `value` as it is written at `depth`, with the indentation and the line ends of `model`.
fn indented(value: &Value, depth: usize, model: &str) -> String {
    let second_line = model.lines().nth(1).unwrap_or_default();
    let indent = second_line.split(|c| c != ' ' && c != '\t').next().filter(|run| !run.is_empty());
    let line = |line: &str| {
        let code = line.trim_start_matches(' ');
        indent.unwrap_or("  ").repeat(depth + (line.len() - code.len()) / 2) + code
    };
    let lines: Vec<_> = format!("{value:#}").lines().map(line).collect();
    lines.join(newline(model)).trim_start().to_owned()
}

/// The object under `key`, which is added if there is none.
pub(super) fn object<'a>(parent: &'a mut Object, key: &str) -> Result<&'a mut Object> {
    let value = parent.entry(key).or_insert_with(|| Object::new().into());
    value.as_object_mut().ok_or_else(|| miette!(help = CURE, "\"{key}\" should be an object"))
}

/// The array under `key`, which is added if there is none.
pub(super) fn array<'a>(parent: &'a mut Object, key: &str) -> Result<&'a mut Vec<Value>> {
    let value = parent.entry(key).or_insert_with(|| Value::Array(Vec::new()));
    value.as_array_mut().ok_or_else(|| miette!(help = CURE, "\"{key}\" should be an array"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_keeps_its_order_and_indentation() {
        let text = "{\n\t\"z\": [\n\t\t\"  a\"\n\t],\n\t\"a\": 333333333333333333\n}\n";
        assert_eq!(print(parse(Some(text)).unwrap(), Some(text)), text);
        let text = &text.replace('\n', "\r\n");
        assert_eq!(print(parse(Some(text)).unwrap(), Some(text)), *text);
    }

    #[test]
    fn what_is_added_is_indented_like_the_rest_and_can_be_taken_out_to_the_byte() {
        let text = "{\r\n\t\"n\": 1.50,\r\n\t\"a\": [\r\n\t\t{\"b\":1}\r\n\t]\r\n}";
        let mut settings = parse(Some(text)).unwrap();
        array(&mut settings, "a").unwrap().push(serde_json::json!([2]));
        array(&mut settings, "c").unwrap().push(3.into());
        let edited = print(settings, Some(text));
        assert_eq!(
            edited.replace("\r\n", "|"),
            "{|\t\"c\": [|\t\t3|\t],|\t\"n\": 1.50,|\t\"a\": [|\t\t{\"b\":1},|\t\t[|\t\t\t2|\t\t]|\t]|}"
        );
        assert_eq!(print(parse(Some(text)).unwrap(), Some(&edited)), text);
    }

    #[test]
    fn of_a_key_that_stands_twice_the_last_is_edited_and_the_first_is_kept() {
        let text = r#"{"hooks": {"Old": [1]}, "x": 1, "hooks": {"Stop": [2]}}"#;
        let mut settings = parse(Some(text)).unwrap();
        array(object(&mut settings, "hooks").unwrap(), "Stop").unwrap().push(3.into());
        assert_eq!(print(settings, Some(text)), text.replace("[2]", "[2, 3]"));
    }
}
