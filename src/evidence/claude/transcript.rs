//! The end of a transcript. Of what was said in it, only a provider's error is kept.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::failure::{self, Failed};
use super::{usage, words};
use crate::core::{ContextUse, Failure, Provider, Request, Time};
use crate::evidence::{file, provider};
use crate::host::steps;

/// How much is read, and how much if that holds no word of the model's.
const LENGTHS: [u64; 2] = [256 << 10, 4 << 20];
/// Stands for the model in a message that Claude Code has written itself.
const OWN_WORDS: &str = "<synthetic>";
/// A request that is sent this often has failed twice. Once may be a connection that had gone stale.
const SENT_IN_VAIN: usize = 3;
/// Retries this soon after an error, with no answer in between, are taken to meet the same one.
const SAME_OUTAGE: Duration = Duration::from_mins(10);

/// What the latest turn has come to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ending {
    /// The time of the newest message, a prompt's too.
    pub newest: Option<Time>,
    /// When the model or a tool last got anywhere, unless all that the turn does is to reply.
    pub progress: Option<Time>,
    /// The calls that have no result yet, newest first.
    pub calls: Vec<(String, Time)>,
    /// Whether the newest message leaves its turn unfinished.
    pub is_open: bool,
    /// Whether any call has no result yet, one that only replies too.
    pub is_calling: bool,
    /// When the latest request ended, in this turn or an earlier one, and how if it failed.
    pub request: Option<(Time, Option<Failed>)>,
    /// That of the latest request.
    pub model: Option<String>,
    /// Whether a person has cut a turn short, and the model has said nothing since.
    pub was_interrupted: bool,
    pub context: Option<ContextUse>,
    /// If the turn was a plain reply: where to, and the tokens that it took.
    pub reply: Option<usage::Reply>,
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
        let is_earlier_run = start.is_some_and(|start| at < start);
        walk.is_past_turn |= is_earlier_run;
        if !is_earlier_run {
            walk.request(&record, line, at);
        }
        if !walk.is_past_turn {
            walk.step(&record, at);
        }
        walk.ending.context = walk.ending.context.or_else(|| record.context());
        let knows_request = is_earlier_run || walk.is_past_request && walk.ending.model.is_some();
        if walk.is_past_turn && walk.ending.context.is_some() && knows_request {
            break;
        }
    }
    walk.ending.model = walk.ending.model.or(walk.answered_by);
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
    is_past_request: bool,
    /// The digest of a request, when it was last sent, and how often it has been passed.
    sent: Option<(String, Time, usize)>,
    /// The model that last answered, for a version that does not record its requests.
    answered_by: Option<String>,
}

impl Walk {
    fn step(&mut self, record: &Record, at: Time) {
        match &*record.r#type {
            "user" => self.user(record, at),
            "assistant" => self.assistant(record, at),
            _ => return,
        }
        self.ending.is_open |= !self.is_past_turn;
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
            let is_open = !self.results.contains(&call.id);
            self.ending.is_calling |= is_open;
            if !is_talk && is_open {
                self.ending.calls.push((crate::evidence::tool_name(&call.name), at));
            }
        }
        self.ending.progress.get_or_insert(at);
        self.precedes_prompt = false;
    }

    /// Looks for the latest request, and for its model. `line` is the whole of `record`.
    fn request(&mut self, record: &Record, line: &[u8], at: Time) {
        let named = record.message.as_ref().and_then(|message| message.model.as_ref());
        let is_answer = record.r#type == "assistant" && named.is_none_or(|it| it != OWN_WORDS);
        if is_answer && self.answered_by.is_none() {
            self.answered_by = named.cloned();
        }
        if self.ending.model.is_none() {
            self.ending.model = record.model_asked();
        }
        if self.is_past_request {
            return;
        }
        let whole = || serde_json::from_slice::<Value>(line).unwrap_or_default();
        let is_retry = record.subtype.as_deref() == Some("api_error");
        match &mut self.ending.request {
            None if record.is_api_error_message => {
                self.ending.request = Some((at, Some(record.given_up(&whole(), at))));
            }
            None if is_retry || is_answer => {
                self.ending.request = Some((at, is_retry.then(|| failure::retried(&whole(), at))));
                self.is_past_request = true;
            }
            // A queued prompt is taken up at once, and its retries must not hide the error before it.
            Some((end, Some(last))) if *last == failure::repeated() => {
                if record.is_api_error_message && end.since(at) < SAME_OUTAGE {
                    let earlier = record.given_up(&whole(), at).failure;
                    last.failure = Failure { lasts: None, is_retried: true, ..earlier };
                }
                self.is_past_request = is_answer || record.is_api_error_message;
            }
            // Only a retry records when a limit ends.
            Some((end, Some(Failed { failure: last, .. }))) if is_retry => {
                let earlier = failure::retried(&whole(), at).failure;
                let lasts = earlier.lasts.filter(|_| earlier.status == last.status);
                last.lasts = last.lasts.or(lasts.and_then(|it| it.checked_sub(end.since(at))));
                self.is_past_request = true;
            }
            Some(_) => self.is_past_request = record.message.is_some() && record.r#type == "user",
            None => self.count_sending(record, at),
        }
    }

    fn count_sending(&mut self, record: &Record, at: Time) {
        let digest: Option<String> = part(record.request_digest);
        let Some(digest) = digest.filter(|_| record.model_asked().is_some()) else { return };
        let same = self.sent.take().filter(|(it, ..)| *it == digest);
        let (last, times) = same.map_or((at, 1), |(_, last, times)| (last, times + 1));
        self.sent = Some((digest, last, times));
        if times == SENT_IN_VAIN {
            self.ending.request = Some((last, Some(failure::repeated())));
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
    query_source: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    request_digest: Option<&'a RawValue>,
    compact_metadata: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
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

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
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

    fn given_up(&self, whole: &Value, at: Time) -> Failed {
        failure::given_up(whole, self.blocks().first().map_or("", |block| &block.text), at)
    }

    /// If it is the record of a turn's request. A title or a summary may be asked of another model.
    fn model_asked(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Params {
            model: String,
        }
        let source: String = part(self.query_source).filter(|_| self.r#type == "api-request")?;
        let is_turn = ["repl_main_thread", "sdk", "agent"].iter().any(|it| source.starts_with(it));
        part(self.params).filter(|_| is_turn).map(|Params { model }| model)
    }

    /// The tokens of its request that came from the provider's cache.
    pub fn cached(&self) -> u64 {
        self.usage().and_then(|it| it.cache_read_input_tokens).unwrap_or_default()
    }

    fn usage(&self) -> Option<Usage> {
        part(self.message.as_ref()?.usage)
    }

    pub fn context(&self) -> Option<ContextUse> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Compaction {
            post_tokens: u64,
        }
        if let Some(Compaction { post_tokens }) = part(self.compact_metadata) {
            return Some(ContextUse { tokens: post_tokens, window: None });
        }
        let usage = self.usage()?;
        let counts =
            [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
        let tokens = counts.into_iter().flatten().fold(0, u64::saturating_add);
        // The record of an error counts nothing. No record says how many tokens the model takes.
        (tokens > 0).then_some(ContextUse { tokens, window: None })
    }
}

impl Ending {
    /// Its latest request. A retry goes on only in a turn that is under way, and has no newer prompt.
    pub(crate) fn request(&self, url: Option<&str>, is_busy: bool, now: Time) -> Option<Request> {
        let (at, failed) = self.request.clone()?;
        let goes_on = is_busy && self.newest <= Some(at);
        Some(Request {
            bot: None,
            channel: None,
            age: steps::since(now, at),
            provider: provider::named(url, self.model.as_deref()),
            failure: failed
                .map(|it| Failure { is_retried: it.failure.is_retried && goes_on, ..it.failure }),
        })
    }

    /// Where its turn has sent a request, unless it waits for a tool or sleeps before a retry.
    pub(crate) fn awaits(&self, url: Option<&str>, now: Time) -> Option<Provider> {
        let rests = match &self.request {
            Some((at, Some(failed))) if self.newest <= Some(*at) => {
                !failed.failure.is_retried || now < *at + failed.sleeps
            }
            _ => false,
        };
        (self.is_open && !self.is_calling && !rests)
            .then(|| provider::named(url, self.model.as_deref()))
    }
}

#[cfg(test)]
mod tests;
