//! What the latest turn cost, if all that it did was to answer in a channel.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::transcript::Record;
use super::words;
use crate::core::ChannelId;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub channel: ChannelId,
    /// Of all the turn's requests, and the part of those that came from the cache.
    pub tokens: u64,
    pub cached: u64,
}

pub(crate) fn of_plain_reply(tail: &[u8]) -> Option<Reply> {
    // The parts of one response are records of their own, and each repeats its usage.
    let mut requests = BTreeMap::new();
    let records = tail
        .rsplit(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Record>(line).ok());
    for record in records.filter(|it| matches!(&*it.r#type, "user" | "assistant")) {
        let blocks = record.blocks();
        if blocks.iter().any(|it| it.r#type == "tool_use" && !words::is_talk(&it.name)) {
            return None;
        } else if record.r#type == "assistant" {
            if requests.is_empty() && !record.ends_turn() {
                return None;
            }
            requests
                .insert(record.response()?.to_owned(), (record.context()?.tokens, record.cached()));
        } else if blocks.iter().all(|it| it.r#type != "tool_result") {
            let tag = blocks.first()?.text.strip_prefix("<channel ")?.split('>').next()?;
            let channel =
                crate::platform::channel(tag.split_once("chat_id=\"")?.1.split('"').next()?)?;
            let add =
                |a: (u64, u64), b: (u64, u64)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
            let (tokens, cached) = requests.into_values().reduce(add)?;
            return Some(Reply { channel, tokens, cached });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_request_of_a_finished_reply_counts_once_and_a_task_not_at_all() {
        let said = |id: &str, tool: &str, tokens: u64| {
            let (kind, stop) =
                if tool.is_empty() { ("text", "end_turn") } else { ("tool_use", "tool_use") };
            let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": tokens});
            let message = json!({"id": id, "stop_reason": stop, "content": [{"type": kind, "name": tool}], "usage": usage});
            json!({"type": "assistant", "message": message})
        };
        let user = |content| json!({"type": "user", "message": {"content": content}});
        let cost = |tool: &str, length| {
            let turn = [
                said("old", "", 500),
                user(json!("<channel source=\"discord\" chat_id=\"7\">Health check</channel>")),
                said("a", tool, 1_000),
                said("a", tool, 1_000),
                user(json!([{"type": "tool_result"}])),
                said("b", "", 1_100),
            ];
            of_plain_reply(turn.map(|it| format!("{it}\n"))[..length].concat().as_bytes())
        };
        let reply = "mcp__plugin_discord_discord__reply";
        assert_eq!(
            cost(reply, 6),
            Some(Reply { channel: ChannelId(7), tokens: 2_146, cached: 2_100 })
        );
        assert_eq!([cost(reply, 5), cost(reply, 2), cost("Bash", 6)], [None; 3]);
    }
}
