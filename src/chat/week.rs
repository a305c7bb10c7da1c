//! How a fleet's figures read: two lines on the board, the digest, and `history`.

use super::button;
use super::outgoing::{Outgoing, Tone};
use super::text::{date, dotted, name, restarts};
use crate::core::words::count;
use crate::view::{BotPeriod, Period, millis, percent};

const WORST: usize = 5;
const DEAREST: usize = 3;

pub fn brief(week: &Period) -> String {
    let today = count(week.probes_today as usize, "probe");
    format!("\nLast 7 days: {}\nToday: {today}", week.totals.trouble())
}

pub fn digest(week: &Period) -> Outgoing {
    figures("📅 The week", week).buttons([button::all_bots(), button::incidents()])
}

pub fn figures(title: &str, period: &Period) -> Outgoing {
    let Period { during, totals, counts, bots, .. } = period;
    let mut dearest: Vec<_> =
        bots.iter().filter(|bot| bot.cost.tokens > 0.0 && bots.len() > 1).collect();
    dearest.sort_by(|a, b| b.cost.tokens.total_cmp(&a.cost.tokens));
    let dearest =
        dearest.iter().take(DEAREST).map(|bot| format!("**{}**: {}", name(&bot.name), bot.cost));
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
    Outgoing::embed(tone, format!("{title}: {}", totals.trouble()))
        .line(format!("{} to {}", date(during.start), date(during.end)))
        .lines([probes, restarts])
        .section("Most trouble", troubled.take(WORST).map(bot_week))
        .section("Slowest", slowest)
        .section("Cost", [period.cost().to_string()].into_iter().chain(dearest))
}

fn bot_week(bot: &BotPeriod) -> String {
    let answered = bot.counts.availability().map(|share| format!("{} answered", percent(share)));
    let line = format!("**{}**: {}", name(&bot.name), bot.totals.trouble());
    dotted([line, answered.unwrap_or_default()])
}
