//! How the week reads: two lines on the board, and the digest.

use super::button;
use super::outgoing::{Outgoing, Tone};
use super::text::{date, dotted, name, restarts};
use crate::core::span;
use crate::core::words::count;
use crate::view::{BotWeek, Totals, Week, millis, percent};

const WORST: usize = 5;

pub fn brief(week: &Week) -> String {
    let today = count(week.probes_today as usize, "probe");
    format!("\nLast 7 days: {}\nToday: {today}", trouble(&week.totals))
}

pub fn digest(week: &Week) -> Outgoing {
    let Week { during, totals, counts, bots, .. } = week;
    let tone = if totals.incidents == 0 { Tone::Good } else { Tone::Neutral };
    let probes = dotted([
        format!("{} to {}", count(counts.total() as usize, "probe"), count(bots.len(), "bot")),
        counts
            .availability()
            .map(|share| format!("{} answered", percent(share)))
            .unwrap_or_default(),
    ]);
    let restarts = dotted([
        restarts(totals.restarts, totals.failed_restarts),
        count(totals.recycles, "recycle"),
    ]);
    let troubled = bots.iter().filter(|bot| bot.totals.incidents > 0 || bot.counts.missed > 0);
    let slowest = bots.iter().filter_map(|bot| Some((bot.p95_ms?, &bot.name))).max();
    let slowest =
        slowest.map(|(p95, bot)| format!("**{}**: 95% within {}", name(bot), millis(p95)));
    Outgoing::embed(tone, format!("📅 The week: {}", trouble(totals)))
        .line(format!("{} to {}", date(during.start), date(during.end)))
        .lines([probes, restarts])
        .section("Most trouble", troubled.take(WORST).map(bot_week))
        .section("Slowest", slowest)
        .buttons([button::all_bots(), button::incidents()])
}

fn bot_week(bot: &BotWeek) -> String {
    let answered = bot.counts.availability().map(|share| format!("{} answered", percent(share)));
    let line = format!("**{}**: {}", name(&bot.name), trouble(&bot.totals));
    dotted([line, answered.unwrap_or_default()])
}

fn trouble(totals: &Totals) -> String {
    let Totals { incidents, rescued, cured, down, .. } = *totals;
    if incidents == 0 {
        return "no incidents".to_owned();
    }
    let gently = if cured > 0 { format!(" ({cured} without a restart)") } else { String::new() };
    let incidents = count(incidents, "incident");
    format!("{incidents}, {} rescued{gently}, {} down", rescued + cured, span(down))
}
