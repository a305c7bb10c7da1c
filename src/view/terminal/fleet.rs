//! `history` of several bots: a row for each.

use super::paragraphs;
use super::table::{maybe, plain, table};
use crate::core::span;
use crate::view::{BotPeriod, Period, millis, percent};

pub fn fleet(period: &Period) -> String {
    let length = span(period.during.end.since(period.during.start));
    if period.bots.is_empty() {
        return format!("No probes in the last {length}.");
    }
    let row = |bot: &BotPeriod| {
        let some = |number: usize| maybe((number > 0).then_some(number));
        [
            plain(&bot.name),
            maybe(bot.counts.availability().map(percent)),
            maybe(bot.p95_ms.map(millis)),
            some(bot.totals.incidents),
            maybe((!bot.totals.down.is_zero()).then(|| span(bot.totals.down))),
            some(bot.totals.restarts),
            plain(bot.cost.probes()),
            maybe((bot.cost.tokens > 0.0).then(|| bot.cost.tokens())),
        ]
    };
    let header =
        ["BOT", "ANSWERED", "P95", "INCIDENTS", "DOWN", "RESTARTS", "PROBES/DAY", "TOKENS/DAY"];
    let sum = format!("The last {length}: {}.\nCost: {}.", period.totals.trouble(), period.cost());
    paragraphs([table(header, period.bots.iter().map(row)), sum])
}
