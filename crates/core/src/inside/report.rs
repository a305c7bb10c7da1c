//! A service's own word on what it is doing: the first line of `report_file`.

use std::fmt;
use std::time::Duration;

use crate::base::words::excerpt;
use crate::base::{Said, parse_span};
use crate::edge::ErrorClass;

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub activity: Activity,
    /// From `ttl=15m` after the first word: at this age the report no longer counts. An agent that
    /// hangs writes nothing more, so this is how `working` can run out before `max_busy`.
    pub ttl: Option<Duration>,
    pub detail: Option<Said>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Working,
    Idle,
    /// For a person.
    Waiting,
    Failing(ErrorClass),
}

impl Report {
    /// `None` if the line does not start with a known word.
    pub fn parse(said: &Said) -> Option<Self> {
        let line = said.unmasked().trim_start_matches('\u{feff}').trim_start().lines().next()?;
        let (word, rest) =
            line.split_at(line.find(|c: char| !c.is_alphanumeric()).unwrap_or(line.len()));
        let activity = match word.to_ascii_lowercase().as_str() {
            "working" => Activity::Working,
            "idle" => Activity::Idle,
            "waiting" => Activity::Waiting,
            other => Activity::Failing(ErrorClass::from_word(other)?),
        };
        let rest = rest.trim_start_matches([':', ',', '.']).trim_start();
        let (second, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let ttl = second.strip_prefix("ttl=").and_then(|ttl| parse_span(ttl).ok());
        let detail = if ttl.is_some() { after } else { rest };
        let has_detail = !excerpt(detail, 1).is_empty();
        Some(Self { activity, ttl, detail: has_detail.then(|| said.part(detail)) })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.activity {
            Activity::Working => "working",
            Activity::Idle => "idle",
            Activity::Waiting => "waiting",
            Activity::Failing(class) => class.word(),
        })?;
        self.detail.iter().try_for_each(|detail| write!(f, " {}", detail.quote()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_read_as_people_and_shells_write_it() {
        let read = |text| Report::parse(&Said::harmless(text)).map(|report| report.to_string());
        assert_eq!(read("quota resets 15:00\n").as_deref(), Some("quota resets 15:00"));
        assert_eq!(read("\u{feff}\n Working: tests\r\nidle").as_deref(), Some("working tests"));
        assert_eq!(read("idle\r\n").as_deref(), Some("idle"));
        for junk in ["", "workingman", "élan", "\0\0", "not working"] {
            assert_eq!(read(junk), None, "{junk:?}");
        }
    }
}
