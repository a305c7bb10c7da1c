//! Its log of errors, which alone tells of a request that has failed, also while it waits to retry.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use chrono::NaiveDateTime;

use crate::core::{Failure, Provider, Time};
use crate::evidence::{file, provider};

const MOST_BYTES: u64 = 64 << 10;
/// The thread that reviews a conversation after its turn, under the same session's id.
const SIDE_THREAD: &str = " thread=bg-review:";

/// What the log says of each session, by its id.
pub(crate) type Errors = HashMap<String, Trouble>;

#[derive(Debug, Default)]
pub(crate) struct Trouble {
    /// Its latest request to fail.
    pub failed: Option<Failed>,
    /// When a turn last ended with an error of any kind.
    pub gave_up: Option<Time>,
}

#[derive(Debug)]
pub(crate) struct Failed {
    pub at: Time,
    pub provider: Provider,
    pub failure: Failure,
    /// When it means to try again.
    pub sleeps_until: Time,
}

/// Blocks.
pub(super) fn read(path: &Path, now: Time) -> Errors {
    let read = || {
        let (mut log, mut bytes) = (file::open(path)?, Vec::new());
        let metadata = log.metadata()?;
        log.seek(SeekFrom::Start(metadata.len().saturating_sub(MOST_BYTES)))?;
        log.take(MOST_BYTES).read_to_end(&mut bytes)?;
        let written = now.min(file::date(metadata.modified()?));
        std::io::Result::Ok(parse(&String::from_utf8_lossy(&bytes), written))
    };
    read().unwrap_or_default()
}

/// Its times have no zone, so they are counted back from the last line, which was `written` then.
pub(crate) fn parse(log: &str, written: Time) -> Errors {
    let lines = log
        .lines()
        .filter_map(|line| NaiveDateTime::parse_and_remainder(line, "%Y-%m-%d %H:%M:%S,%3f ").ok());
    let (mut errors, mut aside) = (Errors::new(), HashSet::new());
    let Some((last, _)) = lines.clone().next_back() else { return errors };
    for (time, rest) in lines {
        let (Some(line), Ok(before)) = (Line::parse(rest), (last - time).to_std()) else {
            continue;
        };
        // The line that gives up names no thread, but follows one that does.
        if line.text.contains(SIDE_THREAD) {
            aside.insert(line.session);
        } else if line.text.contains(" thread=") {
            aside.remove(line.session);
        }
        if !aside.contains(line.session) {
            errors.entry(line.session.to_owned()).or_default().follow(&line, written - before);
        } else if line.is_error {
            aside.remove(line.session);
        }
    }
    errors
}

/// A line of the loop that runs a turn.
struct Line<'a> {
    is_error: bool,
    session: &'a str,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (level, rest) = line.split_once(" [")?;
        let (session, rest) = rest.split_once("] ")?;
        let (logger, text) = rest.split_once(": ")?;
        let is_loop = logger == "agent.conversation_loop" || logger.starts_with("agent.turn_api");
        // A subagent puts its name first.
        let unnamed = text.strip_prefix('[').and_then(|it| Some(it.split_once("] ")?.1));
        is_loop.then(|| Self { is_error: level == "ERROR", session, text: unnamed.unwrap_or(text) })
    }

    /// The word after the first `key`, such as ` model=`.
    fn value(&self, key: &str) -> Option<&'a str> {
        self.text.split_once(key)?.1.split(' ').next()
    }

    fn provider(&self) -> Provider {
        provider::named(self.value(" base_url="), self.value(" model="))
    }
}

impl Trouble {
    fn follow(&mut self, line: &Line, at: Time) {
        let text = line.text;
        if text.starts_with("API call failed (attempt ") {
            let summary = text.split_once(" summary=").map_or("", |it| it.1);
            let mut failure = Failure { is_retried: true, ..provider::failure(summary, at) };
            if failure.status.is_none() {
                failure.code = failure.code.or(provider::code([line.value(" error_type=")]));
            }
            // The last attempt is logged without the body that holds the code.
            if let Some(Failed { failure: earlier, .. }) = self.failed.take()
                && (earlier.status, &earlier.line) == (failure.status, &failure.line)
            {
                failure.code = failure.code.or(earlier.code);
            }
            self.failed = Some(Failed { at, provider: line.provider(), failure, sleeps_until: at });
        } else if let Some(rest) = text.strip_prefix("Retrying API call in ") {
            let Some(failed) = &mut self.failed else { return };
            failed.add_body(rest.split_once(" error=").map_or("", |it| it.1));
            let seconds: f64 = rest.split('s').next().and_then(|it| it.parse().ok()).unwrap_or(0.0);
            let wait = Duration::try_from_secs_f64(seconds.min(86_400.0)).unwrap_or_default();
            failed.sleeps_until = at + wait;
            // Its own waits are random. A whole number is the provider's, which it cuts to 600.
            if seconds.fract() == 0.0 && !wait.is_zero() {
                failed.failure.lasts = failed.failure.lasts.max(Some(wait));
            }
        } else if let Some(code) = unusable_response(text) {
            let sentence = text.split_inclusive(". ").next().unwrap_or(text);
            let failure =
                Failure { code: Some(code.to_owned()), ..provider::failure(sentence, at) };
            self.failed = Some(Failed { at, provider: line.provider(), failure, sleeps_until: at });
            self.gave_up = Some(at);
        } else if line.is_error {
            self.gave_up = Some(at);
            let Some(failed) = self.failed.as_mut().filter(|it| it.failure.is_retried) else {
                return;
            };
            if let Some(error) = text.strip_prefix("Non-retryable client error: ") {
                failed.add_body(error);
            } else if text.starts_with("Context ") {
                failed.failure.code.get_or_insert_with(|| "context_length_exceeded".to_owned());
            } else if !text.starts_with("API call failed after ") && !text.starts_with("413 ") {
                return;
            }
            (failed.at, failed.failure.is_retried) = (at, false);
        }
    }
}

impl Failed {
    /// An attempt's own line has only the message. The next one has the whole body.
    fn add_body(&mut self, error: &str) {
        let whole = provider::failure(error, self.at);
        self.failure.code = whole.code.or(self.failure.code.take());
        self.failure.lasts = whole.lasts.or(self.failure.lasts);
    }
}

/// The code for a turn that gives up on responses which came without an error.
fn unusable_response(text: &str) -> Option<&'static str> {
    if text.starts_with("Empty response (no content or reasoning) after ") {
        return Some("empty_response");
    }
    text.starts_with("Invalid API response after ").then_some("unexpected_response")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONTEXT: &str = "thread=worker_0:7 provider=custom base_url=http://u:p@llm:81/v1 model=m";

    fn attempt(context: &str, kind: &str, summary: &str) -> String {
        format!(
            "WARNING API call failed (attempt 1/3) error_type={kind} {context} summary={summary}"
        )
    }

    fn retry(wait: &str, error: &str) -> String {
        format!(
            "WARNING Retrying API call in {wait}s (attempt 1/3) {CONTEXT} policy=default error={error}"
        )
    }

    /// Each line is its level and its text.
    fn trouble(lines: &[&str]) -> Trouble {
        let lines = lines.iter().map(|line| {
            let (level, text) = line.split_once(' ').unwrap();
            format!("2026-03-02 03:12:40,376 {level} [s] agent.conversation_loop: {text}\n")
        });
        parse(&lines.collect::<String>(), Time::default()).remove("s").unwrap_or_default()
    }

    #[test]
    fn a_limit_is_known_while_it_sleeps_and_keeps_its_code_when_it_gives_up() {
        let failed = attempt(CONTEXT, "RateLimitError", "HTTP 429: Slow down");
        let body =
            "Error code: 429 - {'error': {'message': 'Slow down', 'code': 'rate_limit_exceeded'}}";
        let sleeping = trouble(&[&failed, &retry("600", body)]).failed.unwrap();
        let expected = Failure {
            status: Some(429),
            code: Some("rate_limit_exceeded".into()),
            line: "Slow down".into(),
            lasts: Some(Duration::from_mins(10)),
            is_retried: true,
        };
        assert_eq!(sleeping.failure, expected);
        assert_eq!(
            sleeping.provider,
            Provider { host: Some("llm:81".into()), model: Some("m".into()) }
        );

        let end = "ERROR API call failed after 3 retries. HTTP 429: Slow down | provider=custom";
        assert_eq!(trouble(&[&failed, &retry("2.1766", body)]).failed.unwrap().failure.lasts, None);
        let ended = trouble(&[&failed, &retry("2.1766", body), &failed, end]);
        assert_eq!(
            ended.failed.unwrap().failure,
            Failure { lasts: None, is_retried: false, ..expected }
        );
        assert!(ended.gave_up.is_some());
    }

    #[test]
    fn a_failure_without_a_status_has_the_name_of_its_exception() {
        let failed = attempt(CONTEXT, "APIConnectionError", "Connection error.");
        let failure =
            trouble(&[&failed, &retry("2.5", "Connection error.")]).failed.unwrap().failure;
        assert_eq!((failure.status, failure.code.unwrap().as_str()), (None, "APIConnectionError"));
    }

    #[test]
    fn a_review_after_the_turn_and_a_bug_are_no_failed_requests() {
        let review =
            attempt(&CONTEXT.replace("worker_0", "bg-review"), "BadRequestError", "HTTP 400: No");
        let aside = trouble(&[&review, "ERROR Non-retryable client error: Error code: 400"]);
        assert!(aside.failed.is_none() && aside.gave_up.is_none());
        let bug = trouble(&["ERROR Outer loop error in API call #1"]);
        assert!(bug.failed.is_none() && bug.gave_up.is_some());
    }
}
