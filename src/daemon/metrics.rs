//! What `/metrics` says. Between scrapes only the counts are kept, about 200 bytes for each bot.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{
    DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet, prometheus_text,
};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge, Histogram};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::registry::Registry;

use crate::control::Overview;
use crate::core::{
    Action, BotName, BotStatus, Cure, Level, LinkName, LinkSettings, Outcome, PingState, ProbeId,
    ProbeRecord, Record, ServiceName, Trigger, Verdict,
};

/// In seconds: from a plain bot's answer to an agent's slowest turn.
const BUCKETS: [f64; 11] = [0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 45.0, 90.0, 180.0, f64::INFINITY];

#[derive(Clone, Debug, Default)]
pub(super) struct Counts {
    bots: BTreeMap<BotName, Probes>,
    restarts: BTreeMap<(ServiceName, Trigger, Verdict), u64>,
    cures: BTreeMap<(BotName, Cure, Verdict), u64>,
    pages: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Probes {
    latest: ProbeId,
    outcomes: [u64; Outcome::ALL.len()],
    latencies: [u64; BUCKETS.len()],
    latency_sum: f64,
}

impl Counts {
    pub fn count(&mut self, action: &Action) {
        match action {
            Action::Save(Record::Probe(probe)) => {
                self.bots.entry(probe.bot.clone()).or_default().count(probe);
            }
            Action::Save(Record::Restart(restart)) if restart.ended_at.is_some() => {
                let series = (restart.service.clone(), restart.trigger, restart.result);
                *self.restarts.entry(series).or_default() += 1;
            }
            Action::Judged { bot, cure } => {
                *self.cures.entry((bot.clone(), cure.cure, cure.result)).or_default() += 1;
            }
            Action::Alert(alert) if alert.level == Level::Page => self.pages += 1,
            _ => {}
        }
    }

    pub fn render(&self, overview: Overview, links: &[Arc<LinkSettings>]) -> String {
        let links = links.iter().map(|link| link.name.clone()).collect();
        let (mut registry, mut text) = (Registry::with_prefix("botcanary"), String::new());
        registry.register_collector(Box::new(Scrape { counts: self.clone(), overview, links }));
        // Writing to a string cannot fail.
        let _ = prometheus_text::encode(&mut text, &registry);
        text
    }
}

impl Probes {
    /// A probe's record may be written again, but a counter cannot be taken back. So a late answer
    /// is counted beside its miss, and any other correction is not counted.
    fn count(&mut self, probe: &ProbeRecord) {
        if probe.id <= self.latest && probe.outcome != Outcome::Late {
            return;
        }
        self.latest = self.latest.max(probe.id);
        self.outcomes[probe.outcome as usize] += 1;
        if let Some(latency) = probe.latency_ms.filter(|_| probe.outcome.is_answer()).map(seconds) {
            self.latencies[BUCKETS.partition_point(|top| *top < latency)] += 1;
            self.latency_sum += latency;
        }
    }
}

fn seconds(millis: u64) -> f64 {
    millis as f64 / 1_000.0
}

#[derive(Debug)]
struct Scrape {
    counts: Counts,
    overview: Overview,
    links: Vec<LinkName>,
}

type Reading = fn(&BotStatus) -> Option<f64>;

const BOT_GAUGES: [(&str, &str, Reading); 8] = [
    ("bot_last_heard_timestamp_seconds", "When it last answered a ping or took a probe.", |bot| {
        bot.last_heard_at.map(|at| at.millis() as f64 / 1_000.0)
    }),
    ("bot_ping_works", "1 while the canary relies on its pings. Absent if it has none.", |bot| {
        (bot.ping.state != PingState::Off).then(|| (bot.ping.state == PingState::Works).into())
    }),
    ("bot_misses", "Misses in a row.", |bot| Some(bot.misses.into())),
    ("bot_incident_open", "1 from a confirmed failure to a verified answer.", |bot| {
        Some(bot.incident.is_some().into())
    }),
    ("bot_uptime_seconds", "Uptime of the bot's service.", |bot| bot.uptime_ms.map(seconds)),
    ("bot_memory_bytes", "Memory of the bot's service.", |bot| {
        bot.memory_bytes.map(|bytes| bytes.0 as f64)
    }),
    ("bot_context_tokens", "The size of the agent's fullest conversation.", |bot| {
        Some(bot.agent.as_ref()?.context?.tokens as f64)
    }),
    ("bot_context_window_tokens", "How large that conversation can get.", |bot| {
        Some(bot.agent.as_ref()?.context?.window? as f64)
    }),
];

type Word = fn(&BotStatus) -> Option<&'static str>;

/// Each has one series for a bot, whose label `state` holds the word. No label holds a tool's name,
/// of which an agent could make up any number.
const BOT_STATES: [(&str, &str, Word); 2] = [
    ("bot_state", "1 for the state that the bot is in. Its other states have no series.", |bot| {
        Some(bot.state.word())
    }),
    ("bot_agent_state", "1 for what the agent is doing, where the canary can see that.", |bot| {
        Some(bot.agent.as_ref()?.doing?.word())
    }),
];

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        self.canary(&mut out)?;
        self.states(&mut out)?;
        self.probes(&mut out)?;
        self.attempts(&mut out)
    }
}

impl Scrape {
    fn canary(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let mut family = describe(out, "build_info", Gauge, "The running version.")?;
        family.encode_family(&[("version", env!("CARGO_PKG_VERSION"))])?.encode_gauge(&1_i64)?;
        let condition = &self.overview.condition;
        for (name, help, holds) in [
            ("healthy", "1 while the canary can really probe.", condition.fault.is_none()),
            (
                "connected",
                "1 while the canary is connected to each of its platforms.",
                condition.blind.is_none(),
            ),
            ("observing", "1 while it would restart nothing.", condition.observing.is_some()),
        ] {
            describe(out, name, Gauge, help)?.encode_gauge(&i64::from(holds))?;
        }
        let mut family =
            describe(out, "link_up", Gauge, "1 while it is connected to this platform.")?;
        for link in &self.links {
            let is_up = i64::from(!condition.lost.contains(link));
            family.encode_family(&[("link", link.as_str())])?.encode_gauge(&is_up)?;
        }
        let pages = describe(out, "pages", Counter, "Alerts that asked a person to act.")?;
        ConstCounter::new(self.counts.pages).encode(pages)
    }

    fn states(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        for (name, help, read) in BOT_STATES {
            let mut family = describe(out, name, Gauge, help)?;
            for (bot, word) in self.each(read) {
                family.encode_family(&[("bot", bot), ("state", word)])?.encode_gauge(&1_i64)?;
            }
        }
        for (name, help, read) in BOT_GAUGES {
            let mut family = describe(out, name, Gauge, help)?;
            for (bot, value) in self.each(read) {
                family.encode_family(&[("bot", bot)])?.encode_gauge(&value)?;
            }
        }
        Ok(())
    }

    /// The bots for which `read` knows a value, by name.
    fn each<T>(&self, read: fn(&BotStatus) -> Option<T>) -> impl Iterator<Item = (&str, T)> {
        self.overview.bots.iter().filter_map(move |bot| Some((bot.name.as_str(), read(bot)?)))
    }

    fn attempts(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let mut family = describe(out, "restarts", Counter, "Restarts whose result is known.")?;
        for ((service, trigger, result), count) in &self.counts.restarts {
            let labels = [
                ("service", service.as_str()),
                ("trigger", trigger.word()),
                ("result", result.word()),
            ];
            ConstCounter::new(*count).encode(family.encode_family(&labels)?)?;
        }
        let help = "Tries of a cure that is smaller than a restart, whose result is known.";
        let mut family = describe(out, "cures", Counter, help)?;
        for ((bot, cure, result), count) in &self.counts.cures {
            let labels = [("bot", bot.as_str()), ("cure", cure.word()), ("result", result.word())];
            ConstCounter::new(*count).encode(family.encode_family(&labels)?)?;
        }
        Ok(())
    }

    fn probes(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let bots = self.overview.bots.iter().map(|bot| {
            (bot.name.as_str(), self.counts.bots.get(&bot.name).copied().unwrap_or_default())
        });
        let mut family = describe(out, "probes", Counter, "Probes, by how they ended.")?;
        for (bot, probes) in bots.clone() {
            for (outcome, count) in Outcome::ALL.iter().zip(probes.outcomes) {
                let labels = [("bot", bot), ("outcome", outcome.word())];
                ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
            }
        }
        let help = "From a probe to its right answer, by the platform's clock.";
        let mut family = describe(out, "probe_latency_seconds", Histogram, help)?;
        for (bot, Probes { latencies, latency_sum, .. }) in bots {
            let buckets: Vec<_> = BUCKETS.into_iter().zip(latencies).collect();
            let count = latencies.iter().sum();
            family.encode_family(&[("bot", bot)])?.encode_histogram::<NoLabelSet>(
                latency_sum,
                count,
                &buckets,
                None,
            )?;
        }
        Ok(())
    }
}

fn describe<'a>(
    out: &'a mut DescriptorEncoder,
    name: &'a str,
    kind: MetricType,
    help: &str,
) -> Result<MetricEncoder<'a>, fmt::Error> {
    out.encode_descriptor(name, help, None, kind)
}
