//! What the settings will cost, and how soon they will act.

use super::paragraphs;
use super::table::{Cell, maybe, plain, table};
use crate::config::group_loads;
use crate::core::words::count;
use crate::core::{BotSettings, Control, Cost, ServiceSettings, span};
use crate::telegram::IN_A_GROUP_A_MINUTE;
use crate::view::sentence;

const LEGEND: &str = "\
AT MOST adds the probes that follow misses, mentions and restarts: whatever goes wrong, a bot gets no more.
WORST CASE is the time from an idle bot's turning zombie to its restart, if nobody mentions it and no
guard but `patience` objects. For a cron line, it holds within the line's hours.";
const PINGS: &str = "\
IF DEAF is the time from a bot's no longer hearing to the decision, once it has answered a ping.";

pub fn check(bots: &[(&BotSettings, &ServiceSettings)]) -> String {
    if bots.is_empty() {
        return "The settings are valid, but name no bot.".to_owned();
    }
    let has_pings = bots.iter().any(|(bot, _)| bot.pings().is_some());
    let legend = if has_pings { format!("{LEGEND}\n{PINGS}") } else { LEGEND.to_owned() };
    let cost = |bot: &BotSettings| bot.estimate().times(bot.probes_per_day());
    let header = [
        "BOT",
        "PRESET",
        "SCHEDULE",
        "PROBES/DAY",
        "AT MOST",
        "TOKENS/DAY",
        "PING",
        "IF DEAF",
        "WORST CASE",
        "RESTARTS",
        "ORIGIN",
    ];
    let rows = bots.iter().map(|(bot, service)| {
        let restarts = service.control != Control::None;
        let worst = match bot.passive {
            _ if !restarts => "-".to_owned(),
            true => "when mentioned".to_owned(),
            false => span(bot.worst_time_to_restart(service)),
        };
        [
            plain(&bot.name),
            plain(&bot.preset),
            plain(bot.schedule_in_words()),
            plain(cost(bot).probes()),
            plain(bot.estimate().times(bot.most_probes_per_day(service)).probes()),
            maybe((cost(bot).tokens > 0.0).then(|| cost(bot).tokens())),
            maybe(bot.pings().map(|ping| format!("every {}", span(ping.gap)))),
            maybe(bot.worst_time_to_find_deaf().map(span)),
            plain(worst),
            if restarts { plain(&service.name) } else { plain("nothing: pages only") },
            plain(sentence::origin(bot.origin)),
        ]
    });
    let total = format!(
        "The settings are valid: {}, scheduled for {}.",
        count(bots.len(), "bot"),
        bots.iter().map(|(bot, _)| cost(bot)).sum::<Cost>(),
    );
    let posts = Vec::from_iter(bots.iter().flat_map(|(bot, _)| posts(bot)));
    let posts = match posts.is_empty() {
        true => String::new(),
        false => table(["BOT", "POSTS AT", "ZONE", "IN CHANNEL", "WITHIN"], posts),
    };
    paragraphs([table(header, rows), legend, groups(bots), posts, total])
}

fn groups(bots: &[(&BotSettings, &ServiceSettings)]) -> String {
    let loads = group_loads(bots.iter().map(|(bot, _)| *bot));
    if loads.is_empty() {
        return String::new();
    }
    let rate = |rate: f64| plain(format!("{rate:.2}"));
    let rows = loads.iter().map(|it| {
        [
            plain(it.group),
            plain(it.bots),
            rate(it.probes),
            rate(it.pings),
            plain(IN_A_GROUP_A_MINUTE),
        ]
    });
    table(["TELEGRAM GROUP", "BOTS", "PROBES/MIN", "PINGS/MIN", "LIMIT/MIN"], rows)
}

fn posts(bot: &BotSettings) -> impl Iterator<Item = [Cell; 5]> {
    bot.posts.iter().map(|post| {
        let (zone, within) = (plain(bot.timezone), plain(span(post.within)));
        [plain(&bot.name), plain(&post.cron), zone, plain(post.channel), within]
    })
}
