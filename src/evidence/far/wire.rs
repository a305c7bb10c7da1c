//! What goes through the door: one line of JSON each way. A reply is outside text.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bot::Bot;
use crate::evidence::inspector::Subject;
use crate::evidence::question::Question;
use crate::evidence::source::Blind;
use crate::mask;

/// Raise it when a release would misread a request or a reply of the one before.
pub(super) const FORMAT: u32 = 1;
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Of a reply. A request hands a part of one back, so it may be longer.
pub(super) const MOST_BYTES: usize = 1 << 20;
/// Of each string in an answer, and each list.
const MOST_CHARACTERS: usize = 1_024;
const MOST_ITEMS: usize = 1_024;
/// Of a length of time, so that no sum of a few overflows.
const MOST_SECONDS: u64 = 1 << 60;
/// Tells a reply from what a client or a login prints.
const START: &str = r#"{"botcanary":"#;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub botcanary: u32,
    pub question: Question,
    pub whose: Whose,
    pub preset: Option<String>,
    pub bots: Vec<Bot>,
    pub quiet: Duration,
    pub limit: Duration,
    pub kept: Option<String>,
}

/// Which processes a request is about.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Whose {
    /// None are known, as when the service is down.
    Nobody,
    Pids {
        main: u32,
        group: Vec<u32>,
        written: Option<Duration>,
        is_container: bool,
    },
    /// Those of the container in which the far side runs.
    OwnContainer,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub outcome: Outcome,
    /// The far side's own notes. The canary only hands them back.
    pub kept: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    Answered(Result<Value, Blind>),
    /// No question can be answered by this route, and nothing was done.
    Shut(Blind),
}

/// The part that every version reads alike.
#[derive(Deserialize)]
pub(super) struct Head {
    pub botcanary: u32,
    #[serde(default)]
    version: String,
}

pub(super) enum Unread {
    OtherVersion(String),
    Garbled,
}

impl Request {
    pub(super) fn new(
        subject: &Subject,
        whose: Whose,
        question: &Question,
        limit: Duration,
        kept: Option<String>,
    ) -> Self {
        Self {
            botcanary: FORMAT,
            question: question.clone(),
            whose,
            preset: subject.preset.map(str::to_owned),
            bots: subject.bots.iter().map(|bot| Bot::of(bot)).collect(),
            quiet: subject.quiet,
            limit,
            kept,
        }
    }
}

impl Whose {
    pub(super) fn main(&self) -> Option<u32> {
        if let Self::Pids { main, .. } = self { Some(*main) } else { None }
    }
}

impl Reply {
    pub(super) fn line(&self) -> String {
        let Self { outcome, kept } = self;
        json!({"botcanary": FORMAT, "version": VERSION, "outcome": outcome, "kept": kept})
            .to_string()
    }
}

/// The reply among all that was printed, fit to be shown. `None` if there is none. Blocks.
pub(super) fn read(printed: &str) -> Option<Result<Reply, Unread>> {
    let line = printed.lines().find(|line| line.starts_with(START))?;
    let read = || {
        let line = Some(line).filter(|line| line.len() <= MOST_BYTES).ok_or(Unread::Garbled)?;
        let head: Head = serde_json::from_str(line).map_err(|_| Unread::Garbled)?;
        if head.botcanary != FORMAT {
            return Err(Unread::OtherVersion(mask::line(mask::head(&head.version, 256), 40)));
        }
        let mut whole: Value = serde_json::from_str(line).map_err(|_| Unread::Garbled)?;
        clean(whole.get_mut("outcome").ok_or(Unread::Garbled)?)?;
        serde_json::from_value(whole).map_err(|_| Unread::Garbled)
    };
    Some(read())
}

/// A list that is too long is refused and not cut, since the turn that is left out may be the one
/// that works.
fn clean(value: &mut Value) -> Result<(), Unread> {
    let line = |text: &str| mask::line(mask::head(text, 8 * MOST_CHARACTERS), MOST_CHARACTERS);
    match value {
        Value::String(text) => *text = line(text),
        Value::Array(items) if items.len() > MOST_ITEMS => return Err(Unread::Garbled),
        Value::Array(items) => items.iter_mut().try_for_each(clean)?,
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                if name != "verbatim" {
                    clean(&mut field)?;
                }
                fields.insert(line(&name), field);
            }
        }
        _ => {}
    }
    match Duration::deserialize(&*value) {
        Ok(length) if length.as_secs() > MOST_SECONDS => Err(Unread::Garbled),
        _ => Ok(()),
    }
}

pub(in crate::evidence) fn unknown_format() -> Blind {
    let blind = Blind::new("botcanary's answer from there is in an unknown format");
    Blind { is_lost: true, ..blind.step(format!("Install botcanary {VERSION} there too.")) }
}

/// The texts and the ages that a look takes from what was printed.
#[cfg(any(test, fuzzing))]
pub(crate) fn taken_from(printed: &str) -> (Vec<String>, Vec<Duration>) {
    let answer = match read(printed) {
        Some(Ok(Reply { outcome: Outcome::Answered(answer), .. })) => answer,
        Some(Ok(Reply { outcome: Outcome::Shut(blind), .. })) => Err(blind),
        Some(Err(Unread::OtherVersion(version))) => Err(Blind::new(version)),
        Some(Err(Unread::Garbled)) | None => Err(unknown_format()),
    };
    let seen = answer.and_then(|it| serde_json::from_value(it).map_err(|_| unknown_format()));
    let seen = seen.unwrap_or_else(|blind| crate::evidence::seen::Seen {
        short_of: Some(blind),
        ..Default::default()
    });
    let mut texts = Vec::from_iter(
        seen.short_of.into_iter().flat_map(|it| [it.why].into_iter().chain(it.step)),
    );
    let mut ages = Vec::from_iter(seen.family.map(|it| it.age));
    let children =
        seen.inside.processes.into_iter().flat_map(|it| it.children).map(|it| (it.name, it.age));
    let records = seen.inside.records.unwrap_or_default();
    let turns = records.turns.into_iter().flatten().map(|it| (it.tool.unwrap_or_default(), it.age));
    let requests =
        records.requests.into_iter().map(|it| (it.failure.unwrap_or_default().line, it.age));
    for (text, age) in children.chain(turns).chain(requests).chain(seen.report) {
        texts.push(text);
        ages.push(age);
    }
    texts.extend(records.context.map(|it| it.to_string()).into_iter().chain([records.source]));
    (texts, ages)
}

#[test]
fn a_reply_is_taken_whole_or_not_at_all() {
    let texts = |children: usize, padding: usize| {
        let child = json!({"name": "sleep", "age": Duration::ZERO});
        let processes = json!({"life": "Running", "children": vec![child; children]});
        let seen = json!({"inside": {"processes": processes}, "accounts": []});
        let reply = Reply { outcome: Outcome::Answered(Ok(seen)), kept: Some(" ".repeat(padding)) };
        taken_from(&format!("Welcome\n{}\n0\n", reply.line())).0
    };
    assert_eq!(texts(2, 9), ["sleep", "sleep", ""]);
    for too_much in [texts(MOST_ITEMS + 1, 0), texts(2, MOST_BYTES)] {
        assert_eq!(too_much[0], unknown_format().why);
    }
}
