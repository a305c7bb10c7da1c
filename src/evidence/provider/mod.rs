//! Reads a provider's error as agents write it down, and names the place where a request went.
//!
//! A provider may quote the request in its error. So only the error's own message is taken, and of
//! that only what stands before anything that looks like a quotation.

mod body;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;
use std::time::Duration;

use chrono_tz::Tz;
use regex::Regex;

use self::body::Body;
use super::tool_name;
use crate::core::{DAY, Failure, Provider, Time, reset_time};
use crate::mask;

/// How many bytes of an error are read.
const MOST_BYTES: usize = 4_096;
/// In characters.
pub(crate) const LONGEST_LINE: usize = 240;
const LONGEST_NAME: usize = 100;
const LONGEST_LIMIT: Duration = DAY.saturating_mul(32);
/// A gateway wraps the error of the provider behind it in one of its own.
const DEEPEST_WRAPPING: usize = 3;
/// These say no more than the status does, so they must not hide a code that says more.
const VAGUE_CODES: [&str; 6] = [
    "error",
    "unknown",
    "unclassified",
    "invalid_request",
    "invalid_request_error",
    "not_found_error",
];

struct Forms {
    status: Regex,
    body: Regex,
    title: Regex,
    echo: Regex,
    wait: Regex,
    reset: Regex,
}

static FORMS: LazyLock<Option<Forms>> = LazyLock::new(|| {
    let form = |pattern: &str| Regex::new(pattern).ok();
    Some(Forms {
        status: form(
            r"^(?:API Error: )?(?:Error code: |HTTP |Request rejected \()?([45][0-9]{2})(?:\) ·|:| -| —| |$) ?",
        )?,
        body: form(r#"\{|\[ *[{"']"#)?,
        title: form(r"<(?:title|TITLE)[^>]*>([^<]*)")?,
        echo: form(
            r"(?i-u)\b(prompt|input|input_value|content|messages?|text|body|payload|arguments|generation|received|got|near|(request|prompt|input) was) ?[:=]",
        )?,
        wait: form(r"(?i-u)retry-after: ([0-9]{1,7})\b")?,
        reset: form(r"(?i-u)\b(resets|reset (at|in|on|after)|try again|retry|regain)\b")?,
    })
});

/// Of `url` only the host is kept, with its port unless that is the usual one.
pub(crate) fn named(url: Option<&str>, model: Option<&str>) -> Provider {
    let host = url.and_then(|url| {
        let url = url::Url::parse(url).ok()?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{}{port}", url.host_str()?))
    });
    let name = |name: &str| {
        Some(mask::line(mask::head(name, MOST_BYTES), LONGEST_NAME)).filter(|it| !it.is_empty())
    };
    Provider { host: host.as_deref().and_then(name), model: model.and_then(name) }
}

/// The first of `candidates` that tells something.
pub(crate) fn code<'a>(candidates: impl IntoIterator<Item = Option<&'a str>>) -> Option<String> {
    let tells = |code: &String| {
        code.starts_with(|c: char| c.is_ascii_alphabetic()) && !VAGUE_CODES.contains(&code.as_str())
    };
    candidates.into_iter().flatten().map(tool_name).find(tells)
}

/// Reads an error that was recorded `at` that time: a status, if it has one, and then a message, a
/// body in JSON or in Python's notation, or a page of HTML.
pub(crate) fn failure(error: &str, at: Time) -> Failure {
    let Some(forms) = FORMS.as_ref() else { return Failure::default() };
    let error = mask::head(error, MOST_BYTES).trim();
    let (mut failure, mut message) = (Failure::default(), error.to_owned());
    for _ in 0..DEEPEST_WRAPPING {
        if let Some(found) = forms.status.captures(&message) {
            failure.status = failure.status.or(found[1].parse().ok());
            message = message[found[0].len()..].to_owned();
        }
        if message.starts_with('<') {
            let title = forms.title.captures(&message).map(|it| it[1].to_owned());
            message = title.unwrap_or_else(|| "a page of HTML".to_owned());
        }
        let Some(start) = forms.body.find(&message).map(|it| it.start()) else { break };
        let body = Body::read(&message[start..]);
        // After other words, a body that does not call itself an error may be the request.
        if start > 0 && !body.is_error() {
            break;
        }
        let codes = ["code", "type", "status"].map(|key| body.field(key));
        failure.code = code(codes).or(failure.code);
        let seconds = body.field("resets_in_seconds").and_then(|it| it.parse().ok());
        failure.lasts = seconds.map(Duration::from_secs).or(failure.lasts);
        let Some(inner) = body.message() else { break };
        message = inner.trim().to_owned();
    }
    let header = forms.wait.captures(error).and_then(|it| it[1].parse().ok());
    let lasts = failure.lasts.or(header.map(Duration::from_secs));
    failure.lasts = lasts.filter(|it| *it <= LONGEST_LIMIT).or_else(|| resets(&message, at));
    failure.line = forms.line(&message);
    failure
}

/// How long after `at` a limit ends, by the words of `message`.
pub(crate) fn resets(message: &str, at: Time) -> Option<Duration> {
    let from = FORMS.as_ref()?.reset.find(message)?.start();
    let end = reset_time(mask::head(&message[from..], 96), at, Tz::UTC)?;
    Some(end.since(at)).filter(|lasts| !lasts.is_zero())
}

impl Forms {
    /// The first line of `message`, masked, and without what it may quote.
    fn line(&self, message: &str) -> String {
        let masked = mask::mask(message);
        let first = masked.lines().next().unwrap_or_default();
        let body = self.body.find(first).map(|it| it.start());
        let echo = self.echo.find(first).map(|it| it.end());
        let line = match body.into_iter().chain(echo).min() {
            Some(end) => without_quotations(first[..end].trim_end()) + " …",
            None => without_quotations(first),
        };
        let line = crate::core::words::excerpt(&line, usize::MAX);
        match line.char_indices().nth(LONGEST_LINE - 1) {
            Some((end, _)) => format!("{}…", line[..end].rsplit_once(' ').map_or("", |it| it.0)),
            None => line,
        }
    }
}

/// Keeps a quoted name, such as a model's or a parameter's. Any other quotation becomes `…`, and
/// ends the line, since the quoted text may itself hold the closing mark.
fn without_quotations(line: &str) -> String {
    let is_name =
        |quoted: &str| quoted.len() <= LONGEST_NAME && quoted.chars().all(|c| c.is_ascii_graphic());
    let (mut name_ends, mut before) = (0, ' ');
    for (at, sign) in line.char_indices() {
        let closing = match sign {
            '\'' | '"' | '`' => Some(sign),
            '“' => Some('”'),
            '‘' => Some('’'),
            '«' => Some('»'),
            '「' => Some('」'),
            _ => None,
        };
        let is_apostrophe = sign == '\'' && before.is_ascii_alphanumeric();
        if let Some(closing) = closing.filter(|_| at >= name_ends && !is_apostrophe) {
            let rest = &line[at + sign.len_utf8()..];
            match rest.split_once(closing) {
                Some((quoted, after))
                    if is_name(quoted)
                        && !quoted.is_empty()
                        && !after.starts_with(char::is_alphanumeric) =>
                {
                    name_ends = line.len() - after.len();
                }
                _ => return format!("{}…", &line[..at]),
            }
        }
        before = sign;
    }
    line.to_owned()
}
