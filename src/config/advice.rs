//! Warnings for settings that work, but are unwise. Each says the consequence.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::bot::BotFile;
use super::remark::{Place, Remarks};
use super::{Telegram, limits};
use crate::core::words::count;
use crate::core::{BotSettings, Cause, ChannelId, HOUR, MINUTE, span};
use crate::discord::usable_rate;
use crate::telegram::{self, IN_A_GROUP_A_MINUTE, IN_ALL_A_SECOND};

pub(super) fn on_bot(file: &BotFile, remarks: &Remarks) {
    let warn = |applies: bool, keys: &[&str], text: &str| {
        if applies {
            remarks.warn(file.place(keys), text);
        }
    };
    on_timing(file, warn);
    if !file.bot.passive {
        on_probe(file, warn);
        super::ping::advise(file, warn);
    }
    if file.spec.is_some() {
        on_policy(file, warn);
    }
}

fn on_timing(file: &BotFile, warn: impl Fn(bool, &[&str], &str)) {
    let BotFile { bot, preset, .. } = file;
    let usual = preset.draft.timeout();
    warn(
        bot.timeout < usual / 4,
        &["timeout"],
        &format!(
            "`timeout` is far under the preset's {}, so a bot that is only slow may be taken for \
             a zombie",
            span(usual)
        ),
    );
    warn(
        bot.slow >= bot.timeout,
        &["slow"],
        "`slow` is not less than `timeout`, so no answer will count as slow",
    );
    warn(
        bot.failures == 1,
        &["failures"],
        "with `failures` at 1, a single slow or lost answer confirms a failure",
    );
    warn(
        bot.passive && bot.watch.as_ref().is_some_and(Vec::is_empty),
        &["watch"],
        "a passive bot with an empty `watch` is never judged",
    );
}

fn on_probe(file: &BotFile, warn: impl Fn(bool, &[&str], &str)) {
    let BotFile { bot, preset, .. } = file;
    let (per_day, has_code) = (bot.schedule.per_day(), bot.message.contains("{code}"));
    warn(
        preset.has_model && per_day > 288.0,
        &["every", "cron"],
        &format!(
            "this schedule costs up to {per_day:.0} model turns a day. A mention that goes \
             unanswered sends a probe at once, so rare probes lose little"
        ),
    );
    warn(
        preset.has_model && !has_code && bot.expect.is_none(),
        &["message"],
        "`message` has no {code} and there is no `expect`, so any reply but a known error or \
         notice passes, even with a dead model",
    );
    if let Some(expect) = &bot.expect {
        warn(
            has_code && file.set_at("message").is_none(),
            &["expect"],
            "an answer must match `expect` and hold the code too, but the preset's message asks \
             for the code alone, so a healthy bot may miss: set `message`",
        );
        warn(
            !has_code && expect.is_match(&bot.message),
            &["expect"],
            "`expect` matches `message` itself, so a bot that only quotes the probe would pass",
        );
    }
}

fn on_policy(file: &BotFile, warn: impl Fn(bool, &[&str], &str)) {
    let BotFile { bot, preset, service, .. } = file;
    let policy = &service.policy;
    let on = |cause| policy.on.contains(&cause);
    warn(policy.on.is_empty(), &["restart.on"], "`on` is empty, so no failure leads to a restart");
    warn(
        on(Cause::Quota) || on(Cause::Auth),
        &["restart.on"],
        "a restart buys no quota and renews no login, so `quota` or `auth` in `on` spends the \
         budget for nothing",
    );
    warn(
        on(Cause::Context) && preset.keeps_conversation && !service.fresh,
        &["restart.on"],
        &format!(
            "{} keeps its conversation across a restart, so restarting on `context` will not \
             help unless `fresh` is set",
            preset.name
        ),
    );
    warn(
        policy.budget == 0,
        &["restart.budget"],
        "with a `budget` of 0, no failure leads to a restart",
    );
    warn(
        policy.budget > 100 && !telegram::is_on(bot),
        &["restart.budget"],
        "each restart logs the bot in again, and at 1,000 logins a day Discord resets its token: \
         a `budget` over 100 leaves little room",
    );
    let stop_time = preset.stop_time.unwrap_or(Duration::from_secs(5));
    warn(
        policy.timeout < stop_time,
        &["restart.timeout"],
        &format!(
            "stopping a hung bot can take {}, so with this `timeout` a restart that works may be \
             reported as failed",
            span(stop_time)
        ),
    );
    warn(
        policy.grace < bot.timeout.max(Duration::from_secs(10)),
        &["restart.grace", "timeout"],
        "`grace` leaves too little time to start and answer a probe, so a restart that works may \
         count as not having helped",
    );
    warn(
        policy.backoff < MINUTE,
        &["restart.backoff"],
        "with a `backoff` under 1 min, a fault that no restart mends uses up the budget in minutes",
    );
    warn(
        preset.has_model && !service.reports && policy.patience < MINUTE,
        &["restart.patience"],
        "with a `patience` under 1 min and no `report_file`, an agent that is deep in a task is \
         restarted",
    );
    warn(
        preset.has_model && policy.max_busy.min(policy.quiet) < MINUTE,
        &[if policy.quiet < MINUTE { "restart.quiet" } else { "restart.max_busy" }],
        "with `quiet` or `max_busy` under 1 min, an agent is restarted even while it shows \
         progress",
    );
    warn(
        policy.max_uptime.is_some_and(|limit| limit < HOUR),
        &["restart.max_uptime"],
        "with a `max_uptime` under 1h, the bot is recycled dozens of times a day, and each time \
         costs probes and a login",
    );
    warn(
        policy.warn_memory.zip(policy.max_memory).is_some_and(|(warn, max)| warn >= max),
        &["restart.warn_memory"],
        "`warn_memory` is not less than `max_memory`, so its warning comes no earlier than the \
         recycling",
    );
}

/// Warns of schedules that ask for more than Discord allows.
pub(super) fn on_rates(
    bots: &[Arc<BotSettings>],
    per_second: u32,
    main: &Place,
    remarks: &Remarks,
) {
    let mut channels: BTreeMap<ChannelId, (usize, f64)> = BTreeMap::new();
    for bot in bots.iter().filter(|bot| !bot.passive && !telegram::is_on(bot)) {
        let (bots, rate) = channels.entry(bot.channel).or_default();
        *bots += 1;
        *rate += 1.0 / bot.schedule.gap().as_secs_f64();
    }
    for (channel, (bots, rate)) in &channels {
        if exceeds(*rate, 1.0 / limits::CHANNEL_PACE.as_secs_f64()) {
            let text = format!(
                "channel {channel} would get {:.1} probes in 5 s for its {}, and Discord's rate \
                 limit is 5, so probes will fall behind: probe less often, or use more channels",
                rate * 5.0,
                count(*bots, "bot")
            );
            remarks.warn(main, text);
        }
    }
    let rate = channels.values().map(|(_, rate)| rate).sum();
    if exceeds(rate, usable_rate(per_second)) {
        let text = format!(
            "the schedules add up to {rate:.1} probes a second, and within Discord's rate limit of \
             {per_second} requests the canary sends {:.1}, so probes will fall behind: probe less \
             often, or split the fleet between canaries with a token each",
            usable_rate(per_second)
        );
        remarks.warn(main, text);
    }
}

/// Sixty sixtieths add up to a hair over one.
fn exceeds(rate: f64, limit: f64) -> bool {
    rate > limit * (1.0 + 1e-9)
}

/// Warns of schedules that ask for more than Telegram allows.
pub(super) fn on_telegram_rates(
    bots: &[Arc<BotSettings>],
    section: &Telegram,
    main: &Place,
    remarks: &Remarks,
) {
    let loads = super::group_loads(bots.iter().map(|bot| &**bot));
    for load in &loads {
        let limit = IN_A_GROUP_A_MINUTE as f64;
        let shares = load.group == section.alerts_chat();
        let consequence = if exceeds(load.probes, limit) {
            "probes will fall behind"
        } else if shares && exceeds(load.probes + load.pings, limit / 2.0) {
            "the board and the alerts there will fall behind"
        } else {
            continue;
        };
        let text = format!(
            "group {} would get {:.1} probes and {:.1} pings a minute for its {}, and Telegram's rate limit is \
             {limit} messages, so {consequence}: probe less often, or use more groups",
            load.group,
            load.probes,
            load.pings,
            count(load.bots, "bot")
        );
        remarks.warn(main, text);
    }
    let rate = loads.iter().map(|load| load.probes / 60.0).sum();
    if exceeds(rate, IN_ALL_A_SECOND as f64) {
        let text = format!(
            "the schedules add up to {rate:.1} probes a second, and Telegram's rate limit is \
             {IN_ALL_A_SECOND}, so probes will fall behind: probe less often, or split the fleet \
             between canaries with a token each"
        );
        remarks.warn(main, text);
    }
}

pub(super) fn on_groups(bots: &[Arc<BotSettings>], places: &[Place], remarks: &Remarks) {
    let groups: BTreeSet<_> = bots.iter().flat_map(|bot| bot.groups.iter()).collect();
    for (bot, place) in bots.iter().zip(places) {
        if groups.contains(&bot.name.as_str().to_lowercase()) {
            remarks.warn(
                place,
                "a group has this bot's name, and commands will take the bot for it: rename one",
            );
        }
    }
}
