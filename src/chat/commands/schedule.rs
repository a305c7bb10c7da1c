use super::{
    Access, Answer, Call, Choice, Kind, Opt, Refusal, Subcommand, Tells, bot_option, status,
};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{date, name, relative};
use crate::config::Change;
use crate::control::schedule::{NextProbes, Rescheduled, Wish};
use crate::core::words::count;
use crate::core::{BotStatus, Cost, Origin};
use crate::view::sentence;

pub const COMMAND: Subcommand = Subcommand {
    name: "schedule",
    about: "Show or set when a bot is probed",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || {
        vec![
            bot_option().required(),
            Opt::new(Kind::Length, "every", "The gap between probes, such as 30m"),
            Opt::new(
                Kind::Cron,
                "cron",
                "Or crontab lines with ; between them, such as */15 8-20 * * MON-FRI; 0 * * * *",
            ),
            Opt::new(Kind::Switch, "reset", "Or go back to the schedule in its file"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let [every, cron] = ["every", "cron"].map(|name| call.request.option(name));
    let wish = Wish::of(every, cron, call.request.is_on("reset")).map_err(Refusal::new)?;
    let chosen = match call.bots().await {
        Err(unknown) if wish == Some(Wish::Reset) => {
            return call.forget(|bot| Change::ResetSchedule { bots: vec![bot] }, unknown).await;
        }
        chosen => chosen?.keep(|bot| bot.probes_per_day > 0.0, "None of them gets probes.")?,
    };
    let Some(wish) = wish else { return Ok(show(call, &chosen, None).await) };
    let changed = call.parts.daemon.reschedule(call.by(), chosen.names(), wish, call.is_sure());
    match changed.await.map_err(|why| Refusal::plain(&why))? {
        Rescheduled::Done { before } => Ok(show(call, &chosen, Some(before)).await),
        Rescheduled::TooDear { now, then, cap } => {
            let question = Outgoing::embed(Tone::Warning, sentence::TEN_TIMES_THE_PROBES)
                .line(chosen.listed())
                .lines(sentence::dear_schedule(now, then, cap));
            Ok(call.ask(question, "Change it"))
        }
    }
}

/// The schedules as they are now. `before` is what they cost until they were changed.
async fn show(call: Call<'_>, chosen: &Choice, before: Option<Cost>) -> Outgoing {
    let (fleet, names) = (call.fleet().await.bots, chosen.names());
    let bots = Vec::from_iter(fleet.iter().filter(|bot| names.contains(&bot.name)));
    let mut costs = Vec::from_iter(before.map(|before| format!("Before: {before}")));
    costs.push(format!("The fleet now: {}", fleet.iter().map(BotStatus::cost).sum::<Cost>()));
    let tone = if before.is_some() { Tone::Good } else { Tone::Neutral };
    let draft = if let [bot] = bots[..] {
        let next = call.parts.daemon.next_probes(bot.name.clone()).await;
        Outgoing::embed(tone, format!("🗓️ The schedule of {}", name(&bot.name)))
            .line(status::schedule(bot))
            .lines(costs)
            .section("Next probes", next_probes(next))
    } else {
        let line = |bot: &&BotStatus| format!("**{}**: {}", name(&bot.name), status::schedule(bot));
        Outgoing::embed(tone, format!("🗓️ The schedule of {}", count(bots.len(), "bot")))
            .line(format!("Now: {}", bots.iter().map(|bot| bot.cost()).sum::<Cost>()))
            .lines(costs)
            .some_lines(bots.iter().map(line))
    };
    if bots.iter().any(|bot| bot.origin == Origin::Rescheduled) {
        draft.footer("It lasts across restarts. The option reset goes back to the file's schedule.")
    } else {
        draft
    }
}

fn next_probes(NextProbes { times, zone }: NextProbes) -> Vec<String> {
    let mut lines = Vec::from_iter(
        times.into_iter().map(|time| format!("{} ({})", date(time), relative(time))),
    );
    if let Some(zone) = zone {
        lines.push(format!("-# The line is read in {zone}; these times are in your own zone."));
    }
    lines
}
