use std::iter::successors;

use super::{
    Access, Answer, Call, Refusal, Subcommand, bot_option, status, switch_option, text_option,
};
use crate::chat::draft::{Draft, Tone};
use crate::chat::text::{date, name, relative};
use crate::clock;
use crate::config::{Change, Config, parse_duration};
use crate::core::{BotName, Cron, Origin, Schedule};

pub const COMMAND: Subcommand = Subcommand {
    name: "schedule",
    about: "Set when a bot is probed",
    access: Access::Operators,
    options: || {
        vec![
            bot_option("Which bot").required(true),
            text_option("every", "The gap between probes, such as 30m"),
            text_option("cron", "Or a crontab line, such as */15 8-20 * * MON-FRI"),
            switch_option("reset", "Or go back to the schedule in its file"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let bot = call.bot().await?.name;
    let [every, cron] =
        ["every", "cron"].map(|name| call.interaction.option(name).map(str::to_owned));
    let config = call.parts.daemon.config();
    let schedule = meant(&bot, every.as_deref(), cron.as_deref(), &config);
    let change = match (call.interaction.is_on("reset"), every.is_some() || cron.is_some()) {
        (true, true) => return Err(Refusal::new("`reset` goes alone, without `every` or `cron`.")),
        (true, false) => Change::ResetSchedule { bot: bot.clone() },
        (false, _) => Change::Schedule { bot: bot.clone(), every, cron },
    };
    call.change(change).await?;

    let status = call.status_of(&bot).await?;
    let after = |time: &_| schedule.as_ref()?.next_after(*time);
    let first = match schedule {
        Some(Schedule::Cron(_)) => after(&clock::wall()),
        _ => status.next_probe_at.or_else(|| after(&clock::wall())),
    };
    let times = successors(first, after).take(3);
    let zone = matches!(schedule, Some(Schedule::Cron(_))).then(|| {
        format!("The line is read in {}; the times below are in your own zone.", config.timezone)
    });
    let undo = (status.origin == Origin::Rescheduled)
        .then_some("It lasts across restarts. The option reset goes back to the file's schedule.");
    Ok(Draft::embed(Tone::Good, format!("🗓️ The schedule of {}", name(&bot)))
        .line(status::schedule(&status))
        .lines(zone)
        .section("Next probes", times.map(|time| format!("{} ({})", date(time), relative(time))))
        .footer(undo.unwrap_or_default()))
}

/// The schedule that the change leads to, if it is accepted.
fn meant(
    bot: &BotName,
    every: Option<&str>,
    cron: Option<&str>,
    config: &Config,
) -> Option<Schedule> {
    match (every, cron) {
        (Some(every), _) => parse_duration(every).ok().map(Schedule::Every),
        (_, Some(line)) => Cron::parse(line, config.timezone).ok().map(Schedule::Cron),
        _ => config.bots.iter().find(|file| file.name == *bot).map(|file| file.schedule.clone()),
    }
}
