//! The keys `ping` and `ping_every`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use toml::de::DeValue;

use super::bot::BotFile;
use super::preset::Preset;
use super::{draft, value};
use crate::core::{BotSettings, PingSettings, PingWay, span};

/// Agents and libraries take a bot that writes more often than this for one in a loop.
const LOOP_GUARD: Duration = Duration::from_secs(20);
/// A ping is posted and erased, and so may its reply be.
const REQUESTS_OF_A_PING: u32 = 3;

#[derive(Clone, Debug)]
pub(super) enum Choice {
    Presets,
    Off,
    Text(Arc<str>),
}

pub(super) fn choice(value: &DeValue) -> Result<Choice, String> {
    let text = match value {
        DeValue::Boolean(false) => return Ok(Choice::Off),
        DeValue::Boolean(true) => "on".to_owned(),
        _ => draft::message(value, &["mention"])?,
    };
    match text.to_lowercase().as_str() {
        "off" | "false" | "no" | "none" => Ok(Choice::Off),
        "on" | "true" | "yes" => Err("it takes the text that the bot answers without its model, \
            such as \"!alive\", or \"off\". Leave it out to get the preset's ping"
            .to_owned()),
        _ if text.contains("{code}") => Err("a ping has no {code}: take that out".to_owned()),
        _ if humantime::parse_duration(&text).is_ok() => {
            Err("this is a duration, so you may mean `ping_every`".to_owned())
        }
        _ => Ok(Choice::Text(text.into())),
    }
}

pub(super) fn of_preset(value: &DeValue) -> Result<PingWay, String> {
    match &*value::text(value)? {
        "guard" => Ok(PingWay::Guard),
        "recorded" => Ok(PingWay::Recorded),
        _ => Err("it takes \"guard\" or \"recorded\"".to_owned()),
    }
}

impl Choice {
    /// A known agent has its own ping whatever the text, which would reach its model or be turned away.
    pub(super) fn settings(&self, preset: &Preset, every: Duration) -> Option<PingSettings> {
        let way = match (self, preset.ping.clone()) {
            (Self::Off, _) | (Self::Presets, None) => return None,
            (_, Some(way)) => way,
            (Self::Text(text), None) => PingWay::Text(text.clone()),
        };
        Some(PingSettings { way, every, gap: every })
    }
}

/// Spaces pings out where they would take over half of what a link, or a channel, allows.
pub(super) fn make_room_for_probes(bots: &mut [Arc<BotSettings>]) {
    let (mut on_link, mut in_channel) = (BTreeMap::<_, u32>::new(), BTreeMap::<_, u32>::new());
    for bot in bots.iter().filter(|bot| bot.pings().is_some()) {
        *on_link.entry(bot.link.name.clone()).or_default() += 1;
        *in_channel.entry(bot.channel).or_default() += 1;
    }
    for bot in bots {
        let Some(ping) = bot.pings() else { continue };
        let of_link = bot.link.apart * on_link[&bot.link.name] * REQUESTS_OF_A_PING;
        let gap = 2 * of_link.max(bot.link.apart_in_a_channel * in_channel[&bot.channel]);
        if gap > ping.every {
            let ping = Some(PingSettings { gap, ..ping.clone() });
            *bot = Arc::new(BotSettings { ping, ..BotSettings::clone(bot) });
        }
    }
}

pub(super) fn advise(file: &BotFile, warn: impl Fn(bool, &[&str], &str)) {
    let BotFile { bot, preset, draft, .. } = file;
    let has_text = matches!(draft.ping, Choice::Text(_));
    warn(
        has_text && preset.ping.is_some(),
        &["ping"],
        &format!(
            "the preset {} has a ping of its own, so this text is not sent to it",
            preset.name
        ),
    );
    let Some(ping) = &bot.ping else {
        return warn(
            file.set_at("ping_every").is_some_and(|it| it.is_in(file.place(&[])))
                && matches!(draft.ping, Choice::Presets),
            &["ping_every"],
            "this bot has no ping, so `ping_every` does nothing: set `ping`",
        );
    };
    warn(
        has_text && bot.pings().is_none(),
        &["ping_every", "ping"],
        "its probes come at least as often as its pings would, so no ping is sent: raise `every`",
    );
    warn(
        ping.way.text() == Some(&bot.message),
        &["ping"],
        "`ping` is the same as `message`, so a ping costs as much as a probe",
    );
    warn(
        ping.every < LOOP_GUARD && bot.pings().is_some(),
        &["ping_every"],
        &format!(
            "with `ping_every` under {}, a bot's guard against loops may drop pings and probes",
            span(LOOP_GUARD)
        ),
    );
}
