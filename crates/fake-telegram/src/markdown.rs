//! The parse mode `MarkdownV2`, in which Hermes writes. Quotations lose their mark and get no entity.

use serde_json::json;

use crate::text::Text;

const RESERVED: &str = "_*[]()~`>#+-=|{}.!";
/// The longer of two marks that begin alike comes first.
const MARKS: [(&str, &str); 7] = [
    ("```", "pre"),
    ("`", "code"),
    ("__", "underline"),
    ("_", "italic"),
    ("*", "bold"),
    ("~", "strikethrough"),
    ("||", "spoiler"),
];

pub fn parse(source: &str) -> Result<Text, String> {
    let (mut text, mut open, mut rest) = (Text::default(), Vec::<(&str, usize)>::new(), source);
    while let Some(next) = rest.chars().next() {
        let inside = open.last().map(|(kind, _)| *kind);
        let in_code = matches!(inside, Some("pre" | "code"));
        let mark = MARKS
            .into_iter()
            .find(|(mark, kind)| rest.starts_with(mark) && (!in_code || inside == Some(kind)));
        if let Some((mark, kind)) = mark {
            rest = &rest[mark.len()..];
            match open.pop_if(|(open, _)| *open == kind) {
                Some((_, start)) => text.mark(start, json!({"type": kind})),
                None => {
                    let language = rest.split_once('\n').filter(|(it, _)| !it.contains([' ', '`']));
                    rest = language.filter(|_| kind == "pre").map_or(rest, |(_, code)| code);
                    open.push((kind, text.plain.len()));
                }
            }
            continue;
        }
        rest = &rest[next.len_utf8()..];
        match next {
            '\\' if rest.starts_with(|it: char| it.is_ascii()) => {
                text.plain += &rest[..1];
                rest = &rest[1..];
            }
            _ if in_code || !RESERVED.contains(next) => text.plain.push(next),
            '>' if text.plain.is_empty() || text.plain.ends_with('\n') => {}
            '[' => open.push(("link", text.plain.len())),
            ']' if inside == Some("link") => {
                let start = open.pop().map_or(0, |(_, start)| start);
                if let Some((url, after)) = rest.strip_prefix('(').and_then(|it| it.split_once(')'))
                {
                    Text::link(url).into_iter().for_each(|link| text.mark(start, link));
                    rest = after;
                }
            }
            _ => {
                return Err(format!(
                    "Character '{next}' is reserved and must be escaped with the preceding '\\'"
                ));
            }
        }
    }
    match open.pop() {
        Some((kind, _)) => Err(format!("Can't find end of {kind} entity")),
        None => Ok(text),
    }
}
