//! Reading and writing the agent's JSON files, in their own order and indentation.

use miette::{Result, bail, miette};
use serde_json::{Map, Value};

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

/// `object`, with the indentation and the line ends of `model`.
pub(super) fn print(object: Object, model: Option<&str>) -> String {
    let whole = Value::Object(object);
    if let Some(text) = model.and_then(|model| around_twins(model, &whole)) {
        return text;
    }
    let second_line = model.and_then(|text| text.lines().nth(1)).unwrap_or_default();
    let indent = second_line.split(|c| c != ' ' && c != '\t').next().filter(|run| !run.is_empty());
    let mut text = String::new();
    for line in format!("{whole:#}").lines() {
        let code = line.trim_start_matches(' ');
        text += &indent.unwrap_or("  ").repeat((line.len() - code.len()) / 2);
        text += code;
        text += newline(model.unwrap_or_default());
    }
    text
}

/// Of a key that stands twice, the last counts, and printing would lose the first. So a `model`
/// with such a key is edited in place.
fn around_twins(model: &str, whole: &Value) -> Option<String> {
    let mut document = Document::new(Format::Json5, model.to_owned()).ok()?;
    if !document.has_twins() {
        return None;
    }
    for (path, value) in super::gateway::differences(document.value(), whole) {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        document.put(&path, value.map(|it| it.to_string()).as_deref()).ok()?;
    }
    (document.value() == whole).then(|| document.text().to_owned())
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
    fn of_a_key_that_stands_twice_the_last_is_edited_and_the_first_is_kept() {
        let text = r#"{"hooks": {"Old": [1]}, "x": 1, "hooks": {"Stop": [2]}}"#;
        let mut settings = parse(Some(text)).unwrap();
        array(object(&mut settings, "hooks").unwrap(), "Stop").unwrap().push(3.into());
        assert_eq!(print(settings, Some(text)), text.replace("[2]", "[2,3]"));
    }
}
