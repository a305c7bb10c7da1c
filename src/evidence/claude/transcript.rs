//! The end of a transcript. Of what was said in it, nothing is kept.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{usage, words};
use crate::core::{ChannelId, ContextUse, ErrorClass, Time, reset_time};
use crate::evidence::file;

/// How much is read, and how much if that holds no word of the model's.
const LENGTHS: [u64; 2] = [256 << 10, 4 << 20];

/// What the latest turn has come to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ending {
    /// The time of the newest message, a prompt's too.
    pub newest: Option<Time>,
    /// When the model or a tool last got anywhere, unless all that the turn does is to reply.
    pub progress: Option<Time>,
    /// The calls that have no result yet, newest first.
    pub calls: Vec<(String, Time)>,
    pub failure: Option<Failure>,
    /// Whether a person has cut a turn short, and the model has said nothing since.
    pub was_interrupted: bool,
    pub context: Option<ContextUse>,
    /// If the turn was a plain reply: where to, and the tokens that it took.
    pub reply: Option<(ChannelId, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Failure {
    pub class: ErrorClass,
    pub at: Time,
    pub lasts: Option<Duration>,
    /// Whether the turn goes on, to try again.
    pub is_retried: bool,
}

/// What was written before `start` belongs to an earlier run, and gives only the context.
pub(crate) fn read(path: &Path, start: Option<Time>) -> io::Result<Ending> {
    let mut file = file::open(path)?;
    let metadata = file.metadata()?;
    let written = file::date(metadata.modified()?);
    let mut ending = None;
    for length in LENGTHS {
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(length)))?;
        (&file).take(length).read_to_end(&mut tail)?;
        ending = parse(&tail, start, written);
        if metadata.len() <= length || ending.as_ref().is_some_and(|it| it.context.is_some()) {
            break;
        }
    }
    ending.ok_or_else(|| ErrorKind::InvalidData.into())
}

/// `None` if it holds something, but no record. One without a time counts as `written` then.
pub(crate) fn parse(tail: &[u8], start: Option<Time>, written: Time) -> Option<Ending> {
    let mut walk = Walk::default();
    let mut is_known = tail.is_empty();
    for line in tail.rsplit(|byte| *byte == b'\n') {
        let Ok(record) = serde_json::from_slice::<Record>(line) else { continue };
        is_known = true;
        let at = record.timestamp.map_or(written, Time::from);
        walk.is_past_turn |= start.is_some_and(|start| at < start);
        if !walk.is_past_turn {
            walk.step(&record, at);
        }
        walk.ending.context = walk.ending.context.or_else(|| record.context());
        if walk.is_past_turn && walk.ending.context.is_some() {
            break;
        }
    }
    if walk.talks && !walk.works {
        walk.ending.progress = None;
    }
    walk.ending.reply = usage::of_plain_reply(tail);
    is_known.then_some(walk.ending)
}

/// Goes through the latest turn backwards.
#[derive(Default)]
struct Walk {
    ending: Ending,
    is_past_turn: bool,
    /// Whether the message that follows is a prompt.
    precedes_prompt: bool,
    /// The calls whose results have been passed.
    results: HashSet<String>,
    talks: bool,
    works: bool,
}

impl Walk {
    fn step(&mut self, record: &Record, at: Time) {
        match &*record.r#type {
            "user" => self.user(record, at),
            "assistant" => self.assistant(record, at),
            _ => return self.retry(record, at),
        }
        self.ending.newest.get_or_insert(at);
    }

    fn user(&mut self, record: &Record, at: Time) {
        let blocks = record.blocks();
        let mut results = blocks.iter().filter(|block| block.r#type == "tool_result").peekable();
        self.precedes_prompt = results.peek().is_none();
        if !self.precedes_prompt {
            self.results.extend(results.map(|block| block.tool_use_id.clone()));
            self.ending.progress.get_or_insert(at);
        } else if blocks.iter().any(|block| block.text.starts_with("[Request interrupted")) {
            self.ending.was_interrupted = self.ending.progress.is_none();
            self.is_past_turn = true;
        }
    }

    fn assistant(&mut self, record: &Record, at: Time) {
        let blocks = record.blocks();
        if record.is_api_error_message {
            if self.ending.newest.is_none() {
                self.ending.failure = Some(record.failure(&blocks, at));
            }
            self.is_past_turn = true;
            return;
        }
        let mut calls = blocks.iter().filter(|block| block.r#type == "tool_use").peekable();
        let reason = record.message.as_ref().and_then(|message| message.stop_reason.as_deref());
        let is_last = reason.map_or(self.precedes_prompt, |reason| reason == "end_turn");
        if is_last && calls.peek().is_none() {
            self.is_past_turn = true;
            return;
        }
        for call in calls {
            let is_talk = words::is_talk(&call.name);
            self.talks |= is_talk;
            self.works |= !is_talk;
            if !is_talk && !self.results.contains(&call.id) {
                self.ending.calls.push((crate::evidence::tool_name(&call.name), at));
            }
        }
        self.ending.progress.get_or_insert(at);
        self.precedes_prompt = false;
    }

    /// A request that is being tried again. Only what no restart would mend is worth telling.
    fn retry(&mut self, record: &Record, at: Time) {
        #[derive(Deserialize)]
        struct Refusal {
            status: u16,
        }
        let is_latest = self.ending.newest.is_none() && self.ending.failure.is_none();
        if is_latest && record.subtype.as_deref() == Some("api_error") {
            let class = match part(record.error) {
                Some(Refusal { status: 429 }) => ErrorClass::Quota,
                Some(Refusal { status: 401 }) => ErrorClass::Auth,
                _ => return,
            };
            self.ending.failure = Some(Failure { class, at, lasts: None, is_retried: true });
        }
    }
}

/// Parts whose shape varies stay raw, so that an odd one does not cost us the record.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record<'a> {
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    subtype: Option<String>,
    timestamp: Option<DateTime<Utc>>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(default)]
    is_api_error_message: bool,
    error: Option<&'a RawValue>,
    api_error: Option<&'a RawValue>,
    error_details: Option<&'a RawValue>,
    compact_metadata: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    stop_reason: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    pub r#type: String,
    id: String,
    pub name: String,
    tool_use_id: String,
    pub text: String,
}

fn part<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

impl Record<'_> {
    pub fn response(&self) -> Option<&str> {
        self.message.as_ref()?.id.as_deref()
    }

    pub fn ends_turn(&self) -> bool {
        self.message.as_ref().is_some_and(|it| it.stop_reason.as_deref() == Some("end_turn"))
    }

    pub fn blocks(&self) -> Vec<Block> {
        let content = self.message.as_ref().and_then(|message| message.content);
        let plain = || Some(vec![Block { text: part(content)?, ..Block::default() }]);
        part(content).or_else(plain).unwrap_or_default()
    }

    fn failure(&self, blocks: &[Block], at: Time) -> Failure {
        let text = blocks.first().map_or("", |block| &block.text);
        let details = [self.api_error, self.error_details].map(|raw| raw.map_or("", RawValue::get));
        let error: String = part(self.error).unwrap_or_default();
        let class = words::error_class(&error, &format!("{text} {}", details.concat()));
        let resets = text.split_once("resets ").filter(|_| class == ErrorClass::Quota);
        let end =
            resets.and_then(|(_, time)| reset_time(time.get(..64).unwrap_or(time), at, Tz::UTC));
        Failure { class, at, lasts: end.map(|end| end.since(at)), is_retried: false }
    }

    pub fn context(&self) -> Option<ContextUse> {
        #[derive(Deserialize)]
        struct Usage {
            input_tokens: Option<u64>,
            cache_creation_input_tokens: Option<u64>,
            cache_read_input_tokens: Option<u64>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Compaction {
            post_tokens: u64,
        }
        if let Some(Compaction { post_tokens }) = part(self.compact_metadata) {
            return Some(ContextUse { tokens: post_tokens, window: None });
        }
        let message = self.message.as_ref()?;
        let usage: Usage = part(message.usage)?;
        let counts =
            [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
        let tokens = counts.into_iter().flatten().fold(0, u64::saturating_add);
        // The record of an error counts nothing. No record says how many tokens the model takes.
        (tokens > 0).then_some(ContextUse { tokens, window: None })
    }
}
