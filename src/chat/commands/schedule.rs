use std::iter::successors;

use super::{
    Access, Answer, Call, Refusal, Subcommand, bot_option, status, switch_option, text_option,
};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{date, name, relative};
use crate::clock;
use crate::config::{self, Change, Typed};
use crate::core::words::count;
use crate::core::{BotName, BotStatus, Cost, Origin, Schedule};

/// A change that multiplies a bot's probes by this is asked about first.
const DEAR: f64 = 10.0;

pub const COMMAND: Subcommand = Subcommand {
    name: "schedule",
    about: "Set when a bot is probed",
    access: Access::Operators,
    options: || {
        vec![
            bot_option().required(),
            text_option("every", "The gap between probes, such as 30m"),
            text_option(
                "cron",
                "Or crontab lines with ; between them, such as */15 8-20 * * MON-FRI; 0 * * * *",
            ),
            switch_option("reset", "Or go back to the schedule in its file"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = match call.bots().await {
        Err(unknown) if call.interaction.is_on("reset") => {
            return call.forget(|bot| Change::ResetSchedule { bots: vec![bot] }, unknown).await;
        }
        chosen => chosen?.keep(|bot| bot.probes_per_day > 0.0, "None of them gets probes.")?,
    };
    let (config, to, bots) = (call.parts.daemon.config(), asked(call)?, chosen.names());
    let typed = to.as_ref().and_then(|to| to.parse().ok());
    let file = |bot: &BotName| config.bots.iter().find(|file| file.name == *bot);
    let wanted = |bot: &BotName| match &to {
        Some(_) => {
            Some(typed.as_ref()?.in_zone(file(bot).map_or(config.timezone, |it| it.timezone)))
        }
        None => file(bot).map(|file| file.wanted().clone()),
    };
    let before: Cost = chosen.bots.iter().map(BotStatus::cost).sum();
    let will_cost = |bot: &BotStatus| {
        bot.probe_cost.times(wanted(&bot.name).map_or(bot.probes_per_day, |it| it.per_day()))
    };
    let soars = |bot: &BotStatus| {
        bot.probes_per_day > 0.0 && will_cost(bot).probes >= bot.probes_per_day * DEAR
    };
    let is_refused =
        |bot| typed.iter().zip(file(bot)).any(|(it, file)| config::fit(it, file).is_err());
    if chosen.bots.iter().any(soars) && !bots.iter().any(is_refused) {
        let question = Outgoing::embed(Tone::Warning, "Probe ten times as often, or more?")
            .line(chosen.listed())
            .line(format!("Now: {before}"))
            .line(format!("Then: {}", chosen.bots.iter().map(will_cost).sum::<Cost>()))
            .lines(config.fleet.probes_per_day.map(|cap| {
                format!(
                    "The fleet's cap of {cap} a day would thin that, and other bots' probes too."
                )
            }));
        if let Some(question) = call.ask_first(question, "Change it") {
            return Ok(question);
        }
    }
    call.change(match to.clone() {
        Some(to) => Change::Schedule { bots: bots.clone(), to },
        None => Change::ResetSchedule { bots: bots.clone() },
    })
    .await?;

    let fleet = call.fleet().await.bots;
    let changed = || fleet.iter().filter(|bot| bots.contains(&bot.name));
    let costs = [
        format!("Before: {before}"),
        format!("The fleet now: {}", fleet.iter().map(BotStatus::cost).sum::<Cost>()),
    ];
    let undo = changed()
        .any(|it| it.origin == Origin::Rescheduled)
        .then_some("It lasts across restarts. The option reset goes back to the file's schedule.");
    let draft = match Vec::from_iter(changed())[..] {
        [bot] => Outgoing::embed(Tone::Good, format!("🗓️ The schedule of {}", name(&bot.name)))
            .line(status::schedule(bot))
            .lines(costs)
            .section("Next probes", next_probes(bot, wanted(&bot.name))),
        _ => {
            Outgoing::embed(Tone::Good, format!("🗓️ The schedule of {}", count(bots.len(), "bot")))
                .line(chosen.listed())
                .line(format!("Now: {}", changed().map(BotStatus::cost).sum::<Cost>()))
                .lines(costs)
        }
    };
    Ok(draft.footer(undo.unwrap_or_default()))
}

/// Only the first is known if the fleet's cap has thinned what was `wanted`.
fn next_probes(bot: &BotStatus, wanted: Option<Schedule>) -> Vec<String> {
    let schedule = wanted.filter(|it| it.to_string() == bot.schedule);
    let after = |time: &_| schedule.as_ref()?.next_after(*time);
    let (first, zone) = match &schedule {
        Some(Schedule::Cron(cron)) => (after(&clock::wall()), Some(cron.zone())),
        _ => (bot.next_probe_at.or_else(|| after(&clock::wall())), None),
    };
    let times =
        successors(first, after).take(3).map(|time| format!("{} ({})", date(time), relative(time)));
    times
        .chain(zone.map(|zone| {
            format!("-# The line is read in {zone}; these times are in your own zone.")
        }))
        .collect()
}

/// `None` for `reset`.
fn asked(call: Call<'_>) -> Result<Option<Typed>, Refusal> {
    let [every, cron] = ["every", "cron"].map(|name| call.interaction.option(name));
    match (every, cron, call.interaction.is_on("reset")) {
        (Some(gap), None, false) => Ok(Some(Typed::Every(gap.to_owned()))),
        (None, Some(line), false) => Ok(Some(Typed::Cron(line.to_owned()))),
        (None, None, true) => Ok(None),
        (.., true) => Err(Refusal::new("`reset` goes alone, without `every` or `cron`.")),
        (Some(_), Some(_), _) => Err(Refusal::new("Give `every` or `cron`, not both.")),
        (None, None, _) => Err(Refusal::plain(
            "Give `every`, such as 30m, or `cron`, such as */15 8-20 * * MON-FRI.",
        )),
    }
}
