//! What a probe's turn cost. The list of conversations tells only the size of the latest request, so
//! the rest is read from the turn's messages, which are asked for without their words.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::records::Session;
use super::rpc::Rpc;
use crate::core::ProbeUse;

/// A turn with more messages than this is counted in part.
const MOST_MESSAGES: usize = 16;

/// What has been read, by the id of each conversation's latest run, so that each is read once.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Costs(HashMap<String, Cost>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Cost {
    tokens: u64,
    cached: u64,
}

/// Oldest first.
#[derive(Deserialize)]
struct History {
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    input: u64,
    cache_read: u64,
    cache_write: u64,
}

impl Costs {
    /// Corrects each probe by the messages of its conversation, where the gateway tells of those.
    pub async fn refine(&mut self, rpc: &mut Rpc, probes: Vec<(&mut ProbeUse, &Session)>) {
        let known = std::mem::take(&mut self.0);
        for (probe, session) in probes {
            let Some(run) = &session.last_run_id else { continue };
            let cost = match known.get(run) {
                Some(cost) => *cost,
                None => {
                    let turn =
                        json!({"sessionKey": session.key, "limit": MOST_MESSAGES, "maxChars": 1});
                    let history = rpc.call::<History>("chat.history", turn).await;
                    history.map(|it| it.latest_turn()).unwrap_or_default()
                }
            };
            self.0.insert(run.clone(), cost);
            if cost.tokens > 0 {
                (probe.tokens, probe.cached) = (cost.tokens, cost.cached);
            }
        }
    }
}

impl History {
    fn latest_turn(&self) -> Cost {
        let turn = self.messages.iter().rev().take_while(|it| it.role != "user");
        turn.filter_map(|it| it.usage.as_ref()).fold(Cost::default(), |sum, it| Cost {
            tokens: [it.input, it.cache_read, it.cache_write]
                .into_iter()
                .fold(sum.tokens, u64::saturating_add),
            cached: sum.cached.saturating_add(it.cache_read),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_of_the_latest_turn_counts_and_a_write_to_the_cache_is_not_cached() {
        let said = |read: u64, written: u64| {
            let usage = json!({"input": 3, "cacheRead": read, "cacheWrite": written, "output": 9});
            json!({"role": "assistant", "usage": usage})
        };
        let (asked, result) = (json!({"role": "user"}), json!({"role": "toolResult"}));
        let messages = json!([asked, said(7, 7), asked, said(0, 1_000), result, said(1_000, 50)]);
        let history = History::deserialize(json!({"messages": messages})).unwrap();
        assert_eq!(history.latest_turn(), Cost { tokens: 2_056, cached: 1_000 });
    }
}
