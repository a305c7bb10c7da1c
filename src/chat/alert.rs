//! How an alert reads, alone or in a summary: what is wrong, what the canary does, what you should.

use super::atlas::{self, Atlas};
use super::button::{self, Button, During};
use super::outbox::Batch;
use super::outgoing::{Outgoing, Tone, size};
use super::text::{self, clock, moment, person, plain};
use crate::core::words::count;
use crate::core::{Alert, AlertKind, BotName, BotStatus, Level, Standing, Step};

/// How many alerts a summary lists, and how many of those it explains.
const LISTED: usize = 10;
const EXPLAINED: usize = 3;

/// `bot` is the status of the first bot that the first alert names, and `recipe` is for that bot.
pub fn message(
    batch: &Batch,
    bot: Option<&BotStatus>,
    recipe: Option<&str>,
    atlas: &Atlas,
) -> Outgoing {
    match batch.alerts.as_slice() {
        [alert] if batch.dropped == 0 => match alert.standing() {
            Some(standing) if standing.has_ended() => ended(alert, standing, bot),
            _ => single(alert, batch.late, bot, recipe, atlas),
        },
        _ => summary(batch),
    }
}

fn single(
    alert: &Alert,
    late: bool,
    bot: Option<&BotStatus>,
    recipe: Option<&str>,
    atlas: &Atlas,
) -> Outgoing {
    let links = atlas.links(&alert.links);
    let when = match alert.page {
        Some(_) => Some(format!("Raised at {}", moment(alert.at))),
        None => late.then(|| format!("Raised at {}, and posted late.", moment(alert.at))),
    };
    let draft = Outgoing::embed(tone(alert), "")
        .content(headline(alert))
        .line(text::paragraphs(&alert.text, 600))
        .quote(alert.quote.as_deref())
        .lines(alert.advice.as_ref().map(|advice| text::you(&advice.text)))
        .lines((!alert.doing.is_empty()).then(|| text::canary(&plain(&alert.doing, 200))))
        .lines(alert.channel.map(|channel| format!("Channel: {}", atlas::channel(channel))))
        .lines(links.map(|links| format!("Messages: {links}")))
        .line(text::small(&text::dotted(
            when.into_iter().chain(alert.standing().and_then(standing)),
        )));
    let draft = match bot.filter(|_| alert.kind == AlertKind::Unproven) {
        Some(bot) => with_recipe(draft, &bot.name, recipe),
        None => draft,
    };
    let more = match bot {
        Some(_) if alert.bots.len() > 1 => Some(button::all_bots()),
        None if alert.kind == AlertKind::Fleet => Some(button::all_bots()),
        bot => bot.map(|bot| button::why(&bot.name)),
    };
    let (first, restart) = bot.map(|bot| steps(alert, bot)).unwrap_or_default();
    draft.buttons(first).buttons(answers([alert])).buttons(restart).buttons(more)
}

/// The button for what is advised, and a restart if that may follow.
fn steps(alert: &Alert, bot: &BotStatus) -> (Option<Button>, Option<Button>) {
    let Some(advice) = &alert.advice else { return (None, None) };
    let during = alert.page.as_ref().map(|(page, _)| During::Page(*page));
    let first = match (advice.step, alert.channel) {
        (Step::Check, _) if alert.bots.len() > 1 => Some(button::check_all()),
        (Step::NewConversation, Some(channel)) => {
            Some(button::new_conversation(&bot.name, channel, during))
        }
        (step, _) => button::step(step, bot, alert.incident, during),
    };
    let restart = match (alert.kind, advice.step) {
        _ if bot.service.is_none() => None,
        (AlertKind::Unproven, _) => Some(button::restart("Restart once", &bot.name, during)),
        (_, Step::Logs) if alert.incident.is_some() => {
            button::step(Step::Restart, bot, alert.incident, during)
        }
        _ => None,
    };
    (first, restart)
}

/// I'm on it and Snooze, for those of `alerts` that are pages and have not ended.
fn answers<'a>(alerts: impl IntoIterator<Item = &'a Alert>) -> Vec<Button> {
    let pages = alerts.into_iter().filter_map(|alert| alert.page.as_ref());
    let open: Vec<_> = pages.filter(|(_, standing)| !standing.has_ended()).collect();
    let ids = || open.iter().map(|(id, _)| *id);
    let Some((first, last)) = ids().min().zip(ids().max()) else { return Vec::new() };
    let is_taken = open.iter().all(|(_, it)| matches!(it, Standing::Taken { .. }));
    let take = (!is_taken).then(|| button::take(first, last));
    take.into_iter().chain([button::snooze(first, last)]).collect()
}

fn standing(standing: &Standing) -> Option<String> {
    Some(match standing {
        Standing::Held(until) => {
            format!("Quiet hours: it pings at {}, unless it is over", clock(*until))
        }
        Standing::Repeated => "Nobody has taken it. It will not ping again".to_owned(),
        Standing::Taken { by, at } => format!("{} took it at {}", person(by), clock(*at)),
        Standing::Snoozed { by, until } => {
            format!("{} snoozed it until {}", person(by), clock(*until))
        }
        Standing::Open | Standing::Over(_) | Standing::Replaced => return None,
    })
}

fn ended(alert: &Alert, standing: &Standing, bot: Option<&BotStatus>) -> Outgoing {
    let line = match standing {
        Standing::Over(end) => {
            format!(
                "Raised at {}, and over at {}. There is nothing more to do.",
                clock(alert.at),
                moment(*end)
            )
        }
        _ => format!("Raised at {}. A newer page tells what is still wrong.", clock(alert.at)),
    };
    Outgoing::embed(tone(alert), "")
        .content(headline(alert))
        .line(line)
        .buttons(bot.map(|it| button::history(&it.name)))
}

/// Adds how to make `bot` hear the canary.
pub fn with_recipe(draft: Outgoing, bot: &BotName, recipe: Option<&str>) -> Outgoing {
    let heading = format!("\n**To let the canary through to {}**", text::name(bot));
    // Half a recipe could open more than the whole one.
    match recipe.map(|recipe| format!("{heading}\n{recipe}")).filter(|it| size(it) < draft.room()) {
        Some(whole) => draft.line(whole),
        None => draft.line(format!("{heading}\n`botcanary doctor` prints the recipe.")),
    }
}

fn summary(batch: &Batch) -> Outgoing {
    let has_ended = |alert: &Alert| alert.standing().is_some_and(Standing::has_ended);
    let mut alerts: Vec<_> = batch.alerts.iter().collect();
    alerts.sort_by_key(|alert| (has_ended(alert), !alert.pings(), alert.level != Level::Page));
    let all = alerts.len() + batch.dropped;
    let lead = alerts.first().map(|alert| format!("{} (and {} more)", headline(alert), all - 1));
    let lines = alerts.iter().take(LISTED).enumerate().map(|(place, alert)| {
        let mut line = format!("{} {} {}", mark(alert), clock(alert.at), title(alert, 100));
        line.extend(alert.channel.map(|channel| format!(" {}", atlas::channel(channel))));
        if alert.kind == AlertKind::Conversation && !has_ended(alert) {
            line += " · `/canary new-conversation`";
        }
        if place < EXPLAINED && !has_ended(alert) {
            let what = (!alert.text.is_empty()).then(|| plain(&alert.text, 200));
            let rest = alert.advice.iter().flat_map(|advice| {
                let todo = format!("**You:** {}", plain(&advice.text, 120));
                let doing = (!alert.doing.is_empty()).then(|| plain(&alert.doing, 120));
                doing.map(|doing| text::canary(&doing)).into_iter().chain([todo])
            });
            line.extend(what.into_iter().chain(rest).map(|part| format!("\n> {part}")));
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
        .buttons(answers(&batch.alerts))
        .buttons([button::all_bots(), button::incidents()])
}

fn headline(alert: &Alert) -> String {
    format!("{} {}", mark(alert), title(alert, 180))
}

fn title(alert: &Alert, most: usize) -> String {
    let title = plain(&alert.title, most);
    match alert.standing() {
        Some(Standing::Over(_)) => format!("Over: ~~{title}~~"),
        Some(Standing::Replaced) => format!("Out of date: ~~{title}~~"),
        Some(Standing::Repeated) => format!("Still: {title}"),
        Some(Standing::Taken { by, .. }) => format!("{} is on it: {title}", person(by)),
        Some(Standing::Snoozed { .. }) => format!("Snoozed: {title}"),
        Some(Standing::Open | Standing::Held(_)) | None => title,
    }
}

fn mark(alert: &Alert) -> &'static str {
    look(alert).0
}

fn tone(alert: &Alert) -> Tone {
    look(alert).1
}

fn look(alert: &Alert) -> (&'static str, Tone) {
    match (alert.standing(), alert.level, alert.kind) {
        (Some(Standing::Over(_)), ..) | (_, _, AlertKind::Sighted) => ("✅", Tone::Good),
        (Some(Standing::Replaced), ..) => ("⚪", Tone::Neutral),
        (Some(Standing::Taken { .. }), ..) => ("👀", Tone::Warning),
        (Some(Standing::Snoozed { .. }), ..) => ("💤", Tone::Warning),
        (Some(Standing::Held(_)), ..) => ("🌙", Tone::Bad),
        (_, Level::Page, _) => ("🚨", Tone::Bad),
        (_, Level::Notice, _) => ("⚠️", Tone::Warning),
    }
}
