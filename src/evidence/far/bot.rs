//! A bot, as far as the readers of records need to know it.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::core::{
    BotName, BotSettings, ChannelId, DAY, LinkName, LinkSettings, LinkTells, Origin, Schedule,
    ServiceName, UserId,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Bot {
    name: BotName,
    link: LinkName,
    user: UserId,
    account: Option<UserId>,
    channel: ChannelId,
    service: ServiceName,
    preset: Arc<str>,
    timezone: String,
    timeout: Duration,
    message: Arc<str>,
    passive: bool,
}

impl Bot {
    pub(super) fn of(bot: &BotSettings) -> Self {
        Self {
            name: bot.name.clone(),
            link: bot.link.name.clone(),
            user: bot.user,
            account: bot.account,
            channel: bot.channel,
            service: bot.service.clone(),
            preset: bot.preset.clone(),
            timezone: bot.timezone.name().to_owned(),
            timeout: bot.timeout,
            message: bot.message.clone(),
            passive: bot.passive,
        }
    }

    /// The far side sends no probes and judges no replies, so what governs those is left blank.
    pub(super) fn settings(self) -> BotSettings {
        let (tells, zero) =
            (LinkTells { echo: false, history: false, typing: false }, Duration::ZERO);
        BotSettings {
            name: self.name,
            link: LinkSettings {
                name: self.link,
                tells,
                apart: zero,
                apart_in_a_channel: zero,
                hidden_switch: None,
            }
            .into(),
            user: self.user,
            account: self.account,
            channel: self.channel,
            service: self.service,
            preset: self.preset,
            timezone: self.timezone.parse().unwrap_or(chrono_tz::UTC),
            timeout: self.timeout,
            message: self.message,
            passive: self.passive,
            patterns: Vec::new(),
            mention: Arc::default(),
            origin: Origin::File,
            groups: Arc::default(),
            urgent: false,
            schedule: Schedule::Every(DAY),
            uncapped: None,
            token_budget: None,
            is_spaced: false,
            ping: None,
            has_model: false,
            reply_to_missed: false,
            probe_tokens: 0,
            slow: zero,
            retry: zero,
            failures: 0,
            expect: None,
            watch: None,
            maintenance: Vec::new(),
            posts: Vec::new(),
            deaf_hint: None,
        }
    }
}

#[cfg(test)]
pub(in crate::evidence) fn on_telegram(
    name: &str,
    user: u64,
    account: Option<u64>,
) -> Arc<BotSettings> {
    let bot = Bot {
        name: name.into(),
        link: "Telegram".into(),
        user: UserId(user),
        account: account.map(UserId),
        channel: ChannelId(u64::MAX),
        service: name.into(),
        preset: Arc::default(),
        timezone: String::new(),
        timeout: DAY,
        message: Arc::default(),
        passive: false,
    };
    bot.settings().into()
}
