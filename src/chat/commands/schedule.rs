use std::iter::successors;

use super::{
    Access, Answer, Call, Refusal, Subcommand, bot_option, status, switch_option, text_option,
};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{date, name, relative};
use crate::clock;
use crate::config::{Change, Typed};
use crate::core::{Origin, Schedule};

pub const COMMAND: Subcommand = Subcommand {
    name: "schedule",
    about: "Set when a bot is probed",
    access: Access::Operators,
    options: || {
        vec![
            bot_option("Which bot").required(),
            text_option("every", "The gap between probes, such as 30m"),
            text_option("cron", "Or a crontab line, such as */15 8-20 * * MON-FRI"),
            switch_option("reset", "Or go back to the schedule in its file"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let bot = match call.bot().await {
        Err(unknown) if call.interaction.is_on("reset") => {
            return call.forget(|bot| Change::ResetSchedule { bot }, unknown).await;
        }
        bot => bot?.name,
    };
    let config = call.parts.daemon.config();
    let schedule = match asked(call)? {
        Some(to) => {
            call.change(Change::Schedule { bot: bot.clone(), to: to.clone() }).await?;
            to.parse(config.timezone).ok()
        }
        None => {
            call.change(Change::ResetSchedule { bot: bot.clone() }).await?;
            config.bots.iter().find(|file| file.name == bot).map(|file| file.schedule.clone())
        }
    };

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
    Ok(Outgoing::embed(Tone::Good, format!("🗓️ The schedule of {}", name(&bot)))
        .line(status::schedule(&status))
        .lines(zone)
        .section("Next probes", times.map(|time| format!("{} ({})", date(time), relative(time))))
        .footer(undo.unwrap_or_default()))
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
