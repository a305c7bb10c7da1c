//! The body of an error, in JSON or as Python prints it. Logs cut it anywhere, so no strict parser
//! would read it.

use std::iter::Peekable;
use std::str::Chars;

/// The plain values at its top and in its `error`. What lies elsewhere may be the request.
#[derive(Default)]
pub(super) struct Body {
    top: Vec<(String, String)>,
    error: Vec<(String, String)>,
}

impl Body {
    pub(super) fn read(text: &str) -> Self {
        let (mut body, mut signs) = (Self::default(), text.chars().peekable());
        // For each object that is open, the key whose value is being read.
        let mut keys: Vec<Option<String>> = Vec::new();
        while let Some(sign) = signs.next() {
            let word = match sign {
                '"' | '\'' => string(&mut signs, sign),
                '0'..='9' => {
                    let rest = std::iter::from_fn(|| signs.next_if(char::is_ascii_digit));
                    std::iter::once(sign).chain(rest).collect()
                }
                '}' if keys.len() <= 1 => break,
                _ => {
                    match (sign, keys.last_mut()) {
                        ('{', _) => keys.push(None),
                        ('}', _) => _ = keys.pop(),
                        (',', Some(key)) => *key = None,
                        _ => {}
                    }
                    continue;
                }
            };
            match &mut keys[..] {
                [.., key @ None] => *key = Some(word),
                [Some(key)] => body.top.push((key.clone(), word)),
                [Some(outer), Some(key)] if outer == "error" => {
                    body.error.push((key.clone(), word))
                }
                _ => {}
            }
        }
        body
    }

    pub(super) fn is_error(&self) -> bool {
        !self.error.is_empty() || self.field("error").is_some()
    }

    pub(super) fn field(&self, name: &str) -> Option<&str> {
        let mut all = self.error.iter().chain(&self.top);
        all.find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn message(&self) -> Option<&str> {
        ["message", "error", "detail", "msg"].into_iter().find_map(|name| self.field(name))
    }
}

/// Reads up to the `quote` that closes it. Of one that was cut, the last word is left out, since
/// half a secret may not be recognised.
fn string(signs: &mut Peekable<Chars>, quote: char) -> String {
    let mut text = String::new();
    while let Some(sign) = signs.next() {
        match sign {
            '\\' => text.extend(signs.next().and_then(|escaped| match escaped {
                'n' | 'r' => Some('\n'),
                't' => Some(' '),
                'u' => {
                    let digits: String = signs.take(4).collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
                }
                other => Some(other),
            })),
            _ if sign == quote => return text,
            _ => text.push(sign),
        }
    }
    text.truncate(text.rfind(' ').unwrap_or(0));
    text
}
