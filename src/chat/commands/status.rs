use super::{Access, Answer, Call, Subcommand, Tells, bot_option, page_option};
use crate::chat::atlas;
use crate::chat::board::{self, bot_line, rank};
use crate::chat::button::{self, Whom};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{dotted, moment, name, plain, relative, restarts, state_mark, vitals};
use crate::control::Overview;
use crate::core::{BotStatus, Change, ConfigStatus, Cost, Origin};
use crate::view::{millis, sentence};

/// So many fit with the longest names and reasons, and are about two screens of a phone.
const PER_PAGE: usize = 6;

pub const COMMAND: Subcommand = Subcommand {
    name: "status",
    about: "How the bots are, worst first",
    access: Access::Anyone,
    tells: Tells::Figures,
    options: || vec![bot_option(), page_option()],
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let (chosen, mut fleet) = (call.any_bots().await?, call.fleet().await);
    let Some(chosen) = chosen else { return Ok(all(&fleet, None, call.page()?)) };
    if let Some(bot) = chosen.one() {
        return Ok(one(bot));
    }
    fleet.bots = chosen.bots;
    Ok(all(&fleet, Some(&chosen.whom), call.page()?))
}

/// A page past the end shows the last, because the fleet may have shrunk since a button was made.
pub fn all(fleet: &Overview, whom: Option<&Whom>, page: usize) -> Outgoing {
    let mut bots: Vec<_> = fleet.bots.iter().collect();
    bots.sort_by_key(|bot| rank(bot.state));
    let pages = bots.len().div_ceil(PER_PAGE).max(1);
    let page = page.clamp(1, pages);
    let entries = bots.iter().skip((page - 1) * PER_PAGE).take(PER_PAGE).map(|bot| {
        let is_overridden = bot.origin != Origin::File;
        match dotted([vitals(bot), if is_overridden { "override" } else { "" }.to_owned()]) {
            more if more.is_empty() => bot_line(bot, 90),
            more => format!("{}\n-# {more}", bot_line(bot, 90)),
        }
    });
    let place = (pages > 1).then(|| format!("Page {page} of {pages}"));
    let cost: Cost = fleet.bots.iter().map(BotStatus::cost).sum();
    board::headed(fleet)
        .lines(board::condition(&fleet.condition))
        .lines(entries)
        .footer(dotted([place.unwrap_or_default(), format!("Scheduled: {cost}")]))
        .buttons(button::turns(COMMAND.name, whom, page, page < pages))
}

pub fn one(bot: &BotStatus) -> Outgoing {
    let last = bot.last_outcome.zip(bot.last_probe_at);
    let restarts = match &bot.service {
        Some(service) => {
            let restarts = restarts(bot.restarts_24h as usize, bot.failed_restarts_24h as usize);
            format!("{} · {restarts} in 24h", plain(service.as_str(), 100))
        }
        None => "none, so it is never restarted".to_owned(),
    };
    headed(bot)
        .lines(bot.paused_until.map(|time| format!("Paused until {}", moment(time))))
        .lines(bot.held_until.map(|time| format!("Its restart waits until {}", moment(time))))
        .lines(last.map(|(outcome, at)| format!("Last probe: {outcome}, {}", relative(at))))
        .lines(bot.latency_ms.map(|latency| format!("Last answer took {}", millis(latency))))
        .lines(bot.last_heard_at.map(|time| format!("Last heard {}", relative(time))))
        .lines(bot.next_probe_at.map(|time| format!("Next probe: {}", moment(time))))
        .lines(bot.config.iter().flat_map(config))
        .line(format!("Schedule: {}", schedule(bot)))
        .line(format!(
            "Probed in {} · preset {}",
            atlas::channel(bot.channel),
            plain(&bot.preset, 32)
        ))
        .lines(
            (!bot.groups.is_empty())
                .then(|| format!("Groups: {}", plain(&bot.groups.join(", "), 200))),
        )
        .line(format!("Service: {restarts}"))
        .buttons([button::why(&bot.name), button::history(&bot.name)])
}

fn config(config: &ConfigStatus) -> impl Iterator<Item = String> {
    let changed = config.changed_at.map(|at| {
        format!("Config changed {}: {}", relative(at), plain(&Change::clause(&config.changes), 300))
    });
    let refusal = config
        .refusal
        .iter()
        .map(|it| format!("It would be refused: {}", plain(&it.to_string(), 300)));
    changed.into_iter().chain(refusal)
}

/// An embed that opens with one bot's state.
pub fn headed(bot: &BotStatus) -> Outgoing {
    let title = format!("{} {} · {}", state_mark(bot.state), name(&bot.name), bot.state);
    Outgoing::embed(board::tone(bot.state), title).line(plain(&bot.reason, 300)).line(vitals(bot))
}

/// `every 30 min · 48 probes a day · override, set by a command`.
pub fn schedule(bot: &BotStatus) -> String {
    let origin = sentence::origin(bot.origin);
    dotted([plain(&bot.schedule, 200), bot.cost().to_string(), origin.to_owned()])
}
