//! Warnings that come before the silence. Each is given once in a run of the service.

use serde::{Deserialize, Serialize};

use super::gap;
use crate::bot::Bot;
use crate::context::Context;
use crate::trend::MemoryTrend;
use crate::{Alert, AlertKind, Bytes, Policy, ServiceSettings, span};

/// Memory grows while a process warms up, so it is judged after this many gaps of the schedule.
pub(super) const WARM_UP: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Warned {
    of_trend: bool,
    of_memory: bool,
}

impl Warned {
    pub(super) fn warn_of_slowing(&mut self, policy: &Policy, bots: &[Bot], cx: &mut Context) {
        let just_answered = bots.iter().filter(|bot| bot.answer.is_some_and(|it| it.at == cx.now));
        let mut climbs =
            just_answered.filter_map(|bot| Some((bot, bot.trend.climb(bot.settings.slow)?)));
        let Some((bot, (first, last))) = climbs.next() else { return };
        let text = format!(
            "Its answers take {} after a start, and now take {}. At {} they count as missed.",
            span(first),
            span(last),
            span(bot.settings.timeout),
        );
        self.warn_of_trend(format!("{} keeps getting slower", bot.name()), text, policy, bots, cx);
    }

    pub(super) fn warn_of_memory(
        &mut self,
        name: &str,
        settings: &ServiceSettings,
        bots: &[Bot],
        (memory, trend): (Bytes, &MemoryTrend),
        cx: &mut Context,
    ) {
        let policy = &settings.policy;
        if let Some(limit) = policy.warn_memory.filter(|limit| memory > *limit)
            && !std::mem::replace(&mut self.of_memory, true)
        {
            let text = format!("That is past its warn_memory of {limit}. {}", outlook(policy));
            let alert = Alert::new(AlertKind::Memory, format!("{name} uses {memory}"), text);
            cx.alert(alert.about(bots.iter().map(Bot::name)));
        }

        let Some(climb) = trend.climb(gap(bots).saturating_mul(WARM_UP)) else {
            return;
        };
        let (from, over, rate) = (climb.from, span(climb.over), climb.per_hour());
        let mut text =
            format!("It grew from {from} to {memory} in {over}, lately by {rate} an hour.");
        let limits = [("max_memory", policy.max_memory), ("warn_memory", policy.warn_memory)];
        let eta = limits
            .into_iter()
            .find_map(|(key, limit)| Some((key, limit?, climb.time_to(limit?, memory)?)));
        if let Some((key, limit, left)) = eta {
            text +=
                &format!(" At that rate it reaches its {key} of {limit} in about {}.", span(left));
        }
        self.warn_of_trend(format!("The memory of {name} keeps climbing"), text, policy, bots, cx);
    }

    fn warn_of_trend(
        &mut self,
        title: String,
        text: String,
        policy: &Policy,
        bots: &[Bot],
        cx: &mut Context,
    ) {
        if !std::mem::replace(&mut self.of_trend, true) {
            let alert = Alert::new(AlertKind::Trend, title, format!("{text} {}", outlook(policy)));
            cx.alert(alert.about(bots.iter().map(Bot::name)));
        }
    }
}

fn outlook(policy: &Policy) -> String {
    let limits = [
        policy.max_uptime.map(|it| format!("{} of uptime", span(it))),
        policy.max_memory.map(|it| it.to_string()),
    ];
    match limits.into_iter().flatten().collect::<Vec<_>>().join(" or ") {
        limits if limits.is_empty() && policy.learn => {
            "If it turns zombie at a like point three times, it is recycled before that from then \
             on. Set max_uptime or max_memory to have that now."
                .to_owned()
        }
        limits if limits.is_empty() => {
            "Set max_uptime or max_memory to have it recycled while it is idle.".to_owned()
        }
        limits => format!("Past {limits} it is recycled, once it is idle."),
    }
}
