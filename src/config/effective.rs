//! The effective settings as JSON, for `check --json`. They hold no secret and no file path, so two
//! set-ups can be compared, and the result pasted into a bug report.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Config, GroupLoad, Overrides, policy};
use crate::core::{
    BotSettings, ErrorClass, Mode, PingWay, Schedule, ServiceName, ServiceSettings, Settings,
};
use crate::supervisor::Spec;
use crate::telegram::{IN_A_GROUP_A_MINUTE, is_on};

impl Config {
    /// What the files alone add up to.
    pub fn effective(&self) -> Value {
        self.effective_with(&Overrides::default())
    }

    pub fn effective_with(&self, overrides: &Overrides) -> Value {
        let Self { discord, telegram, fleet, notify, .. } = self;
        let settings = self.settings(overrides, Mode::Watch);
        let settings = as_estimated(settings);
        let bots = with_services(&settings)
            .map(|(settings, service)| bot(settings, service, self.services.get(&service.name)));
        json!({
            "timezone": self.timezone.name(),
            "retention_ms": ms(self.retention),
            "discord": discord.as_ref().map(|discord| json!({
                "channel": discord.channel,
                "alerts": discord.alerts_channel(),
                "operators": discord.operators.iter().map(u64::to_string).collect::<Vec<_>>(),
                "api_url": discord.api_url.as_str(),
                "ready_timeout_ms": ms(discord.ready_timeout),
                "requests_per_second": discord.requests_per_second,
            })),
            "telegram": telegram.as_ref().map(|telegram| json!({
                "chat": telegram.chat,
                "alerts": telegram.alerts_chat(),
                "operators": telegram.operators.iter().map(u64::to_string).collect::<Vec<_>>(),
                "api_url": telegram.api_url.as_str(),
                "ready_timeout_ms": ms(telegram.ready_timeout),
                "groups": super::group_loads(settings.bots.iter().map(|bot| &**bot)).iter().map(load).collect::<Vec<_>>(),
            })),
            "fleet": {
                "hold_ms": ms(fleet.hold),
                "spacing_ms": ms(fleet.spacing),
                "probes_per_day": fleet.probes_per_day,
            },
            "notify": {
                "webhook": notify.webhook.is_some(),
                "heartbeat": notify.heartbeat.is_some(),
                "heartbeat_every_ms": ms(notify.heartbeat_every),
                "quiet_hours": notify.quiet_hours.as_ref().map(ToString::to_string),
            },
            "metrics": { "listen": self.metrics },
            "bots": bots.collect::<Vec<_>>(),
        })
    }
}

/// The same, with each schedule spaced out as the preset's estimate of a probe's cost asks for. A
/// running canary goes by what the agent records.
pub fn as_estimated(mut settings: Settings) -> Settings {
    for bot in &mut settings.bots {
        if let Some(gap) = bot.gap_for(bot.estimate()) {
            *bot = bot.spaced(gap).into();
        }
    }
    settings
}

/// Each bot, with its service.
pub fn with_services(
    settings: &Settings,
) -> impl Iterator<Item = (&BotSettings, &ServiceSettings)> {
    let services: BTreeMap<&ServiceName, _> =
        settings.services.iter().map(|service| (&service.name, &**service)).collect();
    settings.bots.iter().filter_map(move |bot| Some((&**bot, *services.get(&bot.service)?)))
}

fn load(load: &GroupLoad) -> Value {
    let rounded = |rate: f64| (rate * 1e3).round() / 1e3;
    json!({
        "group": load.group,
        "bots": load.bots,
        "probes_per_minute": rounded(load.probes),
        "pings_per_minute": rounded(load.pings),
        "limit_per_minute": IN_A_GROUP_A_MINUTE,
    })
}

fn ms(duration: Duration) -> u128 {
    duration.as_millis()
}

fn bot(bot: &BotSettings, service: &ServiceSettings, spec: Option<&Spec>) -> Value {
    let (every, cron) = match bot.wanted() {
        Schedule::Every(gap) => (Some(ms(*gap)), None),
        Schedule::Cron(cron) => (None, Some(cron.to_string())),
    };
    // The preset's patterns come first, and its name stands for them.
    let own = || bot.patterns.iter().skip(1);
    let errors = ErrorClass::ALL.iter().filter_map(|class| {
        let sets = own().flat_map(|patterns| &patterns.errors).filter(|(of, _)| of == class);
        let texts: Vec<_> = sets.flat_map(|(_, set)| set.patterns()).collect();
        (!texts.is_empty()).then_some((class, texts))
    });
    let windows = bot
        .maintenance
        .iter()
        .map(|window| json!({ "cron": window.opens.to_string(), "for_ms": ms(window.length) }));
    let posts = bot.posts.iter().map(|post| {
        json!({ "cron": post.cron.to_string(), "channel": post.channel, "within_ms": ms(post.within) })
    });
    let per_day = (bot.probes_per_day() * 1e3).round() / 1e3;
    let restarts_unasked = spec.is_some() && !bot.passive;
    json!({
        "name": bot.name,
        "bot": (!is_on(bot)).then_some(bot.user),
        "telegram": is_on(bot).then_some(&bot.mention),
        "origin": bot.origin,
        "preset": bot.preset,
        "channel": bot.channel,
        "groups": bot.groups,
        "urgent": bot.urgent,
        "reply_to_missed": bot.reply_to_missed,
        "timezone": bot.timezone.name(),
        "every_ms": every,
        "cron": cron,
        "ping": bot.ping.as_ref().map(|ping| match &ping.way {
            PingWay::Text(text) => json!({ "way": "text", "text": text }),
            PingWay::Guard => json!({ "way": "guard" }),
            PingWay::Recorded => json!({ "way": "recorded" }),
        }),
        "ping_every_ms": bot.ping.as_ref().map(|ping| ms(ping.gap)),
        "timeout_ms": ms(bot.timeout),
        "slow_ms": ms(bot.slow),
        "retry_ms": ms(bot.retry),
        "failures": bot.failures,
        "message": bot.message,
        "expect": bot.expect.as_ref().map(|expect| expect.as_str()),
        "notices": own().flat_map(|patterns| patterns.notices.patterns()).collect::<Vec<_>>(),
        "errors": errors.collect::<BTreeMap<_, _>>(),
        "watch": bot.watch,
        "passive": bot.passive,
        "maintenance": windows.collect::<Vec<_>>(),
        "posts": posts.collect::<Vec<_>>(),
        "restart": spec.map(|spec| restart(service, spec)),
        "probes_per_day": per_day,
        "most_probes_per_day": bot.most_probes_per_day(service),
        "worst_time_to_restart_ms": restarts_unasked.then(|| ms(bot.worst_time_to_restart(service))),
    })
}

fn restart(service: &ServiceSettings, spec: &Spec) -> Value {
    let mut fields = json!({
        "service": service.name,
        "how": spec.how.settings(),
        "report_file": service.reports,
        "config_files": spec.config_files.len(),
        "fresh": service.fresh,
        "first": spec.first.is_some(),
        "pid_file": spec.pid_file.is_some(),
    });
    for (name, value) in service.policy.clone().slots().map(policy::field) {
        fields[name] = value;
    }
    fields
}
