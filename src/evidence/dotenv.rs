//! An agent's `.env`, by the rules of python-dotenv, which Hermes uses. Unlike a shell's, they take
//! `A=1, 2` as it stands, and pass over a line that they cannot read.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The start of a line, up to its value.
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\A(?:export[^\S\r\n]+)?(?:'([^']+)'|([^=#\s'][^=#\s]*))[^\S\r\n]*(=[^\S\r\n]*)?")
});
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\A(?:'(?:\\'|[^'])*'|"(?:\\"|[^"])*")"#));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s#"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are fixed")
}

/// One `NAME=value`. Of several for a name, the last counts. It holds a secret, so it cannot be printed.
pub(crate) struct Binding {
    pub name: String,
    /// `None` for a name with no `=`. A `${NAME}` in it is not filled in.
    pub value: Option<String>,
    pub span: Range<usize>,
    /// Where the value is, with its quotes.
    pub written: Range<usize>,
}

pub(crate) fn bindings(text: &str) -> Vec<Binding> {
    let mut found = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while !rest.is_empty() {
        let (binding, end) = binding(text, text.len() - rest.len());
        let (tail, next) = text[end..].split_at(line_length(&text[end..]));
        if tail.trim().is_empty() || tail.trim_start().starts_with('#') {
            found.extend(binding);
        }
        rest = next.trim_start();
    }
    found
}

/// What begins at `start`, and how far it was read.
fn binding(text: &str, start: usize) -> (Option<Binding>, usize) {
    let Some(head) = HEAD.captures(&text[start..]) else { return (None, start) };
    let name = head.get(1).or(head.get(2)).map_or("", |it| it.as_str()).to_owned();
    let from = start + head[0].len();
    let rest = &text[from..];
    let (value, length) = if head.get(3).is_none() {
        (None, 0)
    } else if rest.starts_with(['"', '\'']) {
        let Some(quoted) = QUOTED.find(rest) else { return (None, from) };
        (Some(unquote(quoted.as_str())), quoted.len())
    } else {
        let line = &rest[..line_length(rest)];
        let value = COMMENT.split(line).next().unwrap_or_default().trim_end();
        (Some(value.to_owned()), value.len())
    };
    let end = from + length;
    (Some(Binding { name, value, span: start..end, written: from..end }), end)
}

fn line_length(text: &str) -> usize {
    text.find(['\r', '\n']).unwrap_or(text.len())
}

fn unquote(quoted: &str) -> String {
    let is_double = quoted.starts_with('"');
    let inner = quoted[1..quoted.len() - 1].replace("\r\n", "\n");
    let mut value = String::new();
    let mut chars = inner.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = match chars.peek() {
            _ if c != '\\' => None,
            Some(&next @ ('\\' | '\'')) => Some(next),
            Some(&next) if is_double => {
                "\"abfnrtv".find(next).and_then(|at| "\"\x07\x08\x0c\n\r\t\x0b".chars().nth(at))
            }
            _ => None,
        };
        if escaped.is_some() {
            chars.next();
        }
        value.push(escaped.unwrap_or(c));
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_python_dotenv_reads_them() {
        for (text, expected) in [
            ("A=1, 2 # two", "A=1, 2;"),
            ("A=\"#a, #b\" # two", "A=#a, #b;"),
            ("A=#a,#b, #c", "A=#a,#b,;"),
            ("\u{feff}export  A = '🐦 it\\'s\\n'\r\nB\r\n", "A=🐦 it's\\n;B;"),
            ("A=\"one\r\nB=two\\t\\q\"\n#C=3\n'D d'=", "A=one\nB=two\t\\q;D d=;"),
            ("A=\"open\nB=2\nC='x' y\nD E=1\n=5", "B=2;"),
        ] {
            let show = |it: Binding| match it.value {
                Some(value) => format!("{}={value};", it.name),
                None => format!("{};", it.name),
            };
            assert_eq!(bindings(text).into_iter().map(show).collect::<String>(), expected);
        }
    }
}
