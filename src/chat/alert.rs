//! How an alert reads, alone or in a summary.

use super::button;
use super::outbox::Batch;
use super::outgoing::{Outgoing, Tone, size};
use super::text::{self, clock, moment, plain};
use crate::config::{self, RecipeIds};
use crate::core::words::count;
use crate::core::{Alert, AlertKind, BotStatus, Level};
use crate::discord::Identity;

/// How many alerts a summary lists, and how many of those it explains.
const LISTED: usize = 10;
const EXPLAINED: usize = 3;

/// `bot` is the status of the first bot that the first alert names.
pub fn message(batch: &Batch, bot: Option<&BotStatus>, server: &Identity) -> Outgoing {
    match batch.alerts.as_slice() {
        [alert] if batch.dropped == 0 => single(alert, batch.late, bot, server),
        _ => summary(batch),
    }
}

fn single(alert: &Alert, late: bool, bot: Option<&BotStatus>, server: &Identity) -> Outgoing {
    let links = (!alert.links.is_empty()).then(|| text::links(server.guild, &alert.links));
    let draft = Outgoing::embed(tone(alert), "")
        .content(headline(alert))
        .lines(late.then(|| format!("Raised at {}, and posted late.", moment(alert.at))))
        .line(text::paragraphs(&alert.text, 900))
        .quote(alert.quote.as_deref())
        .lines(alert.channel.map(|channel| format!("Channel: <#{channel}>")))
        .lines(links.map(|links| format!("Messages: {links}")));
    let Some(bot) = bot else { return draft };
    let is_unproven = alert.kind == AlertKind::Unproven;
    let draft = if is_unproven { with_recipe(draft, bot, server) } else { draft };
    if alert.bots.len() > 1 {
        return draft.buttons([button::all_bots()]);
    }
    let restart = match alert.incident {
        _ if bot.service.is_none() => None,
        _ if is_unproven => Some(button::restart_once(&bot.name)),
        incident => incident.map(|incident| button::restart_now(&bot.name, incident)),
    };
    let conversation = alert.channel.filter(|_| alert.kind == AlertKind::Conversation);
    let anew = conversation.map(|it| button::new_conversation(&bot.name, it, alert.incident));
    draft.buttons(anew).buttons(restart).buttons([button::why(&bot.name)])
}

/// Adds how to make `bot` hear the canary, with the real ids.
pub fn with_recipe(draft: Outgoing, bot: &BotStatus, server: &Identity) -> Outgoing {
    let Identity { guild, canary, owner, .. } = *server;
    let ids = RecipeIds { guild, channel: bot.channel, canary, bot: bot.bot, owner };
    let heading = format!("\n**To let the canary through to {}**", text::name(&bot.name));
    let whole = format!("{heading}\n{}", config::recipe(&bot.preset, &ids));
    // Half a recipe could open more than the whole one.
    if size(&whole) < draft.room() {
        draft.line(whole)
    } else {
        draft.line(format!("{heading}\n`botcanary doctor` prints the recipe."))
    }
}

fn summary(batch: &Batch) -> Outgoing {
    let mut alerts: Vec<_> = batch.alerts.iter().collect();
    alerts.sort_by_key(|alert| alert.level != Level::Page);
    let all = alerts.len() + batch.dropped;
    let lead = alerts.first().map(|alert| format!("{} (and {} more)", headline(alert), all - 1));
    let lines = alerts.iter().take(LISTED).enumerate().map(|(place, alert)| {
        let mut line = format!("{} {} {}", mark(alert), clock(alert.at), plain(&alert.title, 100));
        line.extend(alert.channel.map(|channel| format!(" <#{channel}>")));
        if alert.kind == AlertKind::Conversation {
            line += " · `/canary new-conversation`";
        }
        if place < EXPLAINED && !alert.text.is_empty() {
            line += &format!("\n> {}", plain(&alert.text, 200));
        }
        line
    });
    let unlisted = all - alerts.len().min(LISTED);
    let when = if batch.late { "that could not be posted earlier" } else { "together" };
    let tone = alerts.first().copied().map(tone).unwrap_or_default();
    Outgoing::embed(tone, format!("{} {when}", count(all, "alert")))
        .content(lead.unwrap_or_default())
        .lines(lines)
        .lines(
            (unlisted > 0)
                .then(|| format!("… and {unlisted} more. The canary's log has them all.")),
        )
        .footer("/canary why tells more of any one bot")
        .buttons([button::all_bots(), button::incidents()])
}

fn headline(alert: &Alert) -> String {
    format!("{} {}", mark(alert), plain(&alert.title, 180))
}

fn mark(alert: &Alert) -> &'static str {
    match (alert.level, alert.kind) {
        (Level::Page, _) => "🚨",
        (Level::Notice, AlertKind::Sighted) => "✅",
        (Level::Notice, _) => "⚠️",
    }
}

fn tone(alert: &Alert) -> Tone {
    match (alert.level, alert.kind) {
        (Level::Page, _) => Tone::Bad,
        (Level::Notice, AlertKind::Sighted) => Tone::Good,
        (Level::Notice, _) => Tone::Warning,
    }
}
