//! What the settings will cost, and how soon they will act.

use super::paragraphs;
use super::table::{plain, table};
use crate::core::words::count;
use crate::core::{BotSettings, Control, ServiceSettings, span};

const LEGEND: &str = "\
AT MOST adds the probes that follow misses, mentions and restarts: whatever goes wrong, a bot gets no more.
WORST CASE is the time from an idle bot's turning zombie to its restart, if nobody mentions it and no
guard but `patience` objects. For a cron line, it holds within the line's hours.";

pub fn check(bots: &[(&BotSettings, &ServiceSettings)]) -> String {
    if bots.is_empty() {
        return "The settings are valid, but name no bot.".to_owned();
    }
    let header = ["BOT", "PRESET", "SCHEDULE", "PROBES/DAY", "AT MOST", "WORST CASE", "RESTARTS"];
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
            if bot.passive { plain("passive") } else { plain(&bot.schedule) },
            plain(amount(bot.probes_per_day())),
            plain(amount(bot.most_probes_per_day(service))),
            plain(worst),
            if restarts { plain(&service.name) } else { plain("nothing: pages only") },
        ]
    });
    let total = format!(
        "The settings are valid: {}, {} scheduled probes a day.",
        count(bots.len(), "bot"),
        amount(bots.iter().map(|(bot, _)| bot.probes_per_day()).sum()),
    );
    paragraphs([table(header, rows), LEGEND.to_owned(), total])
}

/// Whole numbers, but for the few that would round to nearly nothing.
fn amount(number: f64) -> String {
    if number < 10.0 {
        ((number * 100.0).round() / 100.0).to_string()
    } else {
        format!("{number:.0}")
    }
}
