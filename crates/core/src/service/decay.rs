//! Warnings that come before the silence. Each is given once in a run of the service.

use serde::{Deserialize, Serialize};

use super::Service;
use crate::context::Context;
use crate::{Alert, AlertKind, span};

/// Memory grows while a process warms up, so it is judged after this many gaps of the schedule.
const WARM_UP: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Warned {
    of_trend: bool,
    of_memory: bool,
}

impl Service {
    pub(super) fn warn_of_slowing(&mut self, cx: &mut Context) {
        let just_answered =
            self.bots.iter().filter(|bot| bot.answer.is_some_and(|it| it.at == cx.now));
        let mut climbs =
            just_answered.filter_map(|bot| Some((bot, bot.trend.climb(bot.settings.slow)?)));
        let Some((bot, (first, last))) = climbs.next() else { return };
        let text = format!(
            "Its answers take {} after a start, and now take {}. At {} they count as missed.",
            span(first),
            span(last),
            span(bot.settings.timeout),
        );
        self.warn_of_trend(format!("{} keeps getting slower", bot.name()), text, cx);
    }

    pub(super) fn warn_of_memory(&mut self, cx: &mut Context) {
        let Some(memory) = self.supervision.memory() else { return };
        let policy = &self.settings.policy;
        if let Some(limit) = policy.warn_memory.filter(|limit| memory > *limit)
            && !std::mem::replace(&mut self.memory.warned.of_memory, true)
        {
            let text = format!("That is past its warn_memory of {limit}. {}", self.outlook());
            let alert =
                Alert::new(AlertKind::Memory, format!("{} uses {memory}", self.name()), text);
            cx.alert(alert.about(self.bot_names()));
        }

        let Some(climb) = self.supervision.memory_trend.climb(self.gap().saturating_mul(WARM_UP))
        else {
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
        self.warn_of_trend(format!("The memory of {} keeps climbing", self.name()), text, cx);
    }

    fn warn_of_trend(&mut self, title: String, text: String, cx: &mut Context) {
        if !std::mem::replace(&mut self.memory.warned.of_trend, true) {
            let alert = Alert::new(AlertKind::Trend, title, format!("{text} {}", self.outlook()));
            cx.alert(alert.about(self.bot_names()));
        }
    }

    fn outlook(&self) -> String {
        let policy = self.policy();
        let limits = [
            policy.max_uptime.map(|it| format!("{} of uptime", span(it))),
            policy.max_memory.map(|it| it.to_string()),
        ];
        match limits.into_iter().flatten().collect::<Vec<_>>().join(" or ") {
            limits if limits.is_empty() => {
                "Set max_uptime or max_memory to have it recycled while it is idle.".to_owned()
            }
            limits => format!("Past {limits} it is recycled, once it is idle."),
        }
    }
}
