//! Warnings that come before the silence. Each is given once in a run of the service.

use super::Service;
use super::trend::MemoryClimb;
use crate::base::span;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Policy};
use crate::page::ServiceTrouble;

/// Memory grows while a process warms up, so it is judged after this many gaps of the schedule.
const WARM_UP: u32 = 8;

impl Service {
    pub(super) fn memory_climb(&self) -> Option<MemoryClimb> {
        self.supervision.memory_trend.climb(self.gap().saturating_mul(WARM_UP))
    }

    pub(super) fn warn_of_slowing(&self, canary: &mut Canary) {
        for bot in &self.bots {
            let Some((first, last)) = bot.slowing(canary.now()) else { continue };
            let text = format!(
                "Its answers take {} after a start, and now take {}. At {} they count as missed.",
                span(first),
                span(last),
                span(bot.settings().timeout),
            );
            self.warn(
                ServiceTrouble::Trend,
                format!("{} keeps getting slower", bot.name()),
                &text,
                canary,
            );
        }
    }

    pub(super) fn warn_of_memory(&self, canary: &mut Canary) {
        let (Some(memory), policy) = (self.supervision.memory(), self.policy()) else { return };
        if let Some(limit) = policy.warn_memory.filter(|limit| memory > *limit) {
            let text = format!("That is past its warn_memory of {limit}.");
            self.warn(
                ServiceTrouble::Memory,
                format!("{} uses {memory}", self.label()),
                &text,
                canary,
            );
        }

        let Some(climb) = self.memory_climb() else { return };
        let (from, over, rate) = (climb.from, span(climb.over), climb.per_hour());
        let mut text =
            format!("It grew from {from} to {memory} in {over}, lately by {rate} an hour.");
        let limits = [("max_memory", policy.max_memory), ("warn_memory", policy.warn_memory)];
        let next = limits
            .into_iter()
            .find_map(|(key, limit)| Some((key, limit?, climb.time_to(limit?, memory)?)));
        if let Some((key, limit, left)) = next {
            text +=
                &format!(" At that rate it reaches its {key} of {limit} in about {}.", span(left));
        }
        let title = format!("The memory of {} keeps climbing", self.label());
        self.warn(ServiceTrouble::Trend, title, &text, canary);
    }

    fn warn(&self, trouble: ServiceTrouble, title: String, text: &str, canary: &mut Canary) {
        let kind =
            if trouble == ServiceTrouble::Memory { AlertKind::Memory } else { AlertKind::Trend };
        let alert = Alert::new(kind, title, format!("{text} {}", outlook(self.policy())));
        canary.page(self.trouble(trouble), self.own_page(alert.about(self.bot_names())));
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
