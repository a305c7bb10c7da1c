//! Puts a member into a text, or takes one out, so that the one undoes the other to the byte.

use std::ops::Range;

use super::formats::{Format, Kind, Node};

pub(in crate::admit) fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

pub(super) fn put(
    text: &str,
    format: Format,
    parent: &Node,
    key: &str,
    written: Option<&str>,
) -> Option<String> {
    let position = parent.position(key);
    let Some(written) = written else { return remove(text, parent, position?) };
    if let Some(position) = position {
        let mut span = parent.members[position].value.span.clone();
        if format != Format::Yaml {
            return Some(replace(text, span, written));
        }
        // YAML wants a space after a colon, if anything follows.
        span.start = text[..span.start].trim_end_matches(' ').len();
        return Some(replace(text, span, format!(" {written}").trim_end()));
    }
    if parent.kind == Kind::Map && parent.is_bracketed {
        let written = if written.is_empty() { "{}" } else { written };
        return Some(add_first(text, parent, &format.member(key, written)));
    }
    let member = format.member(key, written);
    match (parent.kind, &parent.members[..]) {
        (Kind::Map, [first, .., last] | [first @ last]) if format == Format::Yaml => {
            Some(add_line(text, last.span.end, &(indentation(text, first.span.start) + &member)))
        }
        (Kind::Map, _) if text.is_empty() => Some(member + "\n"),
        (Kind::Map, _) => {
            let lines = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
            Some(add_line(text, lines.len(), &member))
        }
        _ if parent.span.is_empty() => {
            let line = format!("{}  {member}", indentation(text, parent.span.start));
            Some(add_line(text, parent.span.start, &line))
        }
        _ => None,
    }
}

pub(super) fn put_item(text: &str, list: &Node, item: &str, is_wanted: bool) -> Option<String> {
    if list.kind == Kind::Text {
        return in_commas(text, list.span.clone(), item, is_wanted);
    }
    if !is_wanted {
        let is_it = |span: &Range<usize>| text[span.clone()].trim_matches(['"', '\'']) == item;
        return remove(text, list, list.members.iter().rposition(|it| is_it(&it.span))?);
    }
    Some(push(text, list, &serde_json::Value::from(item).to_string()))
}

pub(super) fn push(text: &str, list: &Node, written: &str) -> String {
    let Some(last) = list.members.last() else { return add_first(text, list, written) };
    let Range { start, end } = last.span;
    if !list.is_bracketed {
        return add_line(text, end, &format!("{}- {written}", indentation(text, list.span.start)));
    }
    let has_own_line = line_start(text, start) > list.span.start;
    let gap = if has_own_line {
        newline(text).to_owned() + &indentation(text, start)
    } else {
        " ".into()
    };
    replace(text, end..end, &format!(",{gap}{written}"))
}

/// The other items stay as they are written, whatever escapes and variables they hold.
fn in_commas(text: &str, mut span: Range<usize>, item: &str, is_wanted: bool) -> Option<String> {
    if text[span.clone()].starts_with(['"', '\'']) {
        span = span.start + 1..span.end - 1;
    }
    let written = text.get(span.clone())?;
    let mut items: Vec<_> =
        if written.is_empty() { Vec::new() } else { written.split(',').collect() };
    if is_wanted {
        items.push(item);
    } else {
        items.remove(items.iter().rposition(|it| it.trim() == item)?);
    }
    Some(replace(text, span, &items.join(",")))
}

/// Before the first member, a new one needs nothing of the last one's comma and comment.
fn add_first(text: &str, parent: &Node, member: &str) -> String {
    let inside = parent.span.start + 1;
    let Some(first) = parent.members.first() else { return replace(text, inside..inside, member) };
    let start = first.span.start;
    let ends_its_line = text[inside..line_end(text, inside)].trim();
    let ends_its_line = ends_its_line.is_empty() || ends_its_line.starts_with(['#', '/']);
    if ends_its_line && line_start(text, start) > inside {
        add_line(text, inside, &format!("{}{member},", indentation(text, start)))
    } else {
        replace(text, start..start, &format!("{member}, "))
    }
}

pub(super) fn remove(text: &str, parent: &Node, position: usize) -> Option<String> {
    let Range { start, end } = parent.members.get(position)?.span;
    if !parent.is_bracketed {
        return Some(remove_lines(text, start..end));
    }
    if let Some(rest) = text[end..].trim_start().strip_prefix(',') {
        let end = text.len() - rest.trim_start_matches(' ').len();
        let beside = [&text[line_start(text, start)..start], &text[end..line_end(text, end)]];
        if beside.iter().all(|it| it.trim().is_empty()) {
            return Some(remove_lines(text, start..end));
        }
        return Some(replace(text, start..end, ""));
    }
    let previous = parent.members[..position].last().map_or(start, |it| it.span.end);
    let between = text.get(previous..start)?.replacen(',', "", 1);
    Some(replace(text, previous..end, if between.trim().is_empty() { "" } else { &between }))
}

fn remove_lines(text: &str, span: Range<usize>) -> String {
    let (start, end) = (line_start(text, span.start), line_end(text, span.end));
    let before = &text[..start];
    match before.strip_suffix("\r\n").or(before.strip_suffix('\n')) {
        Some(before) => [before, &text[end..]].concat(),
        None => [before, text[end..].split_once('\n').map_or("", |(_, rest)| rest)].concat(),
    }
}

/// Adds `line` below the line that holds `offset`.
fn add_line(text: &str, offset: usize, line: &str) -> String {
    let end = line_end(text, offset);
    replace(text, end..end, &format!("{}{line}", newline(text)))
}

fn replace(text: &str, span: Range<usize>, with: &str) -> String {
    [&text[..span.start], with, &text[span.end..]].concat()
}

fn line_start(text: &str, offset: usize) -> usize {
    let mark = text.len() - text.trim_start_matches('\u{feff}').len();
    text[..offset].rfind(['\r', '\n']).map_or(mark.min(offset), |it| it + 1)
}

fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |it| offset + it)
}

/// That of the line which holds `offset`.
fn indentation(text: &str, offset: usize) -> String {
    text[line_start(text, offset)..].chars().take_while(|c| [' ', '\t'].contains(c)).collect()
}
