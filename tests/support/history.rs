//! A store with a long past.

use std::path::Path;
use std::time::Duration;

use botcanary::core::{
    BotName, ChannelId, DAY, MessageId, MessageRef, Outcome, ProbeId, ProbeRecord, Purpose, Record,
};
use botcanary::store::Store;
use snowflake::Snowflake;

/// Spreads `probes` evenly over the last 90 days, and over bots that are named `bot0` and so on.
/// Their latencies are heavy-tailed, and one in a hundred is missed.
pub fn fill(state: &Path, bots: u64, probes: u64) {
    let names: Vec<BotName> = (0..bots).map(|bot| format!("bot{bot}").as_str().into()).collect();
    let (now, gap) = (botcanary::clock::wall(), (90 * DAY).div_f64(probes as f64));
    let mut dice = fastrand::Rng::with_seed(1);
    let mut records = (0..probes).map(|n| {
        let sent_at = now - gap.mul_f64((probes - n) as f64 - 0.5);
        let latency = Duration::from_secs(3).div_f64(dice.f64().max(0.001).sqrt());
        let answers = dice.u8(..100) > 0;
        Record::Probe(ProbeRecord {
            id: ProbeId(n + 1),
            bot: names[(n % bots) as usize].clone(),
            sent_at,
            purpose: Purpose::Scheduled,
            outcome: if answers { Outcome::Answered } else { Outcome::Silent },
            class: None,
            latency_ms: answers.then_some(latency.as_millis() as u64),
            receipt_ms: Some(300),
            detail: None,
            posted: Some(MessageRef {
                channel: ChannelId(1 << 60),
                message: MessageId::first_at(sent_at),
            }),
        })
    });
    let store = Store::open(state).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for _ in 0..probes.div_ceil(50_000) {
        runtime.block_on(store.write(records.by_ref().take(50_000).collect())).unwrap();
    }
    runtime.block_on(store.close()).unwrap();
}
