use std::time::Duration;

use tokio::sync::Semaphore;

use super::{Access, Answer, Call, Kind, Opt, Refusal, Subcommand, Tells, bot_option, probe};
use crate::chat::atlas::Atlas;
use crate::chat::button::{self, Whom};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{dotted, name, overdue, relative};
use crate::chat::week;
use crate::clock;
use crate::core::words::count;
use crate::core::{DAY, HOUR, span};
use crate::store::{self, Reader};
use crate::view::{self, History, Period, Timeline, Totals, WEEK, export, millis, percent};

const LONGEST: Duration = DAY.saturating_mul(90);
const RANGES: [&str; 5] = ["1h", "24h", "7d", "30d", "90d"];
const LATEST: usize = 6;

/// A chart takes over a megabyte while it is drawn, so they are drawn one at a time.
static EASEL: Semaphore = Semaphore::const_new(1);

pub const COMMAND: Subcommand = Subcommand {
    name: "history",
    about: "A chart of the fleet, or of one bot's availability and latency",
    access: Access::Anyone,
    tells: Tells::Figures,
    options: || {
        vec![
            bot_option(),
            Opt::new(
                Kind::Length,
                "range",
                "From 1h to 90d; unless you say, 24h for one bot and 7d for several",
            ),
            Opt::new(
                Kind::Switch,
                "csv",
                "The probes as a file: all that are kept, unless you give a range",
            ),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = call.any_bots().await?;
    let bot = chosen.as_ref().and_then(|it| it.one().cloned());
    let asked = call.duration("range")?;
    let range = asked.unwrap_or(if bot.is_some() { DAY } else { WEEK });
    if !(HOUR..=LONGEST).contains(&range) {
        return Err(Refusal::new("`range` goes from 1h to 90d."));
    }
    let (zone, atlas) = (call.parts.daemon.config().timezone, call.parts.atlas.clone());
    let is_insider = bot.as_ref().is_some_and(|bot| call.sees_inside(&bot.name));
    let mut only = call.filter(chosen.as_ref());
    let whom = chosen.map(|it| it.whom);
    let buttons = RANGES.map(|range| {
        let options = whom.iter().map(Whom::option).chain([("range", range)]);
        button::new(range, "history", &Vec::from_iter(options))
    });
    let _turn = EASEL.acquire().await;
    let now = clock::wall();
    if call.request.is_on("csv") {
        let since = asked.map_or(store::ever().start, |range| now - range);
        only.iter_mut().for_each(|only| only.retain(|bot| call.scope.owns(bot)));
        let bots = move |reader: &Reader| only.map_or_else(|| reader.bots(), Ok);
        return call
            .table("probes", move |reader, out| {
                export::csv(reader, &bots(reader)?, &(since..now), out)
            })
            .await;
    }
    let fleet = if bot.is_some() { Vec::new() } else { call.fleet().await.bots };
    let (draft, png) = call
        .read(move |reader| {
            let Some(bot) = bot else {
                let timeline = Timeline::read(
                    reader,
                    Period::read(reader, now - range..now, (only.as_deref(), &fleet), zone)?,
                )?;
                let draft = week::figures(&format!("The last {}", span(range)), &timeline.period);
                return Ok((draft, view::fleet_chart(&timeline, zone)));
            };
            let mut history = History::read(reader, &bot.name, bot.service.as_ref(), range, now)?;
            history.last_heard_at = bot.last_heard_at;
            if !is_insider {
                history.forget_memory();
            }
            Ok((figures(&history, &atlas), view::chart(&history, zone)))
        })
        .await?;
    Ok(match png {
        Ok(png) => draft.chart(png).buttons(buttons),
        Err(error) => {
            tracing::warn!(%error, "cannot draw a chart");
            draft.line("The chart could not be drawn.").buttons(buttons)
        }
    })
}

pub fn figures(history: &History, atlas: &Atlas) -> Outgoing {
    let History { bot, counts, restarts, starts, .. } = history;
    let availability = match history.availability {
        Some(share) => format!("**{}** available", percent(share)),
        None => "No probe in this range counts".to_owned(),
    };
    let coverage = history.coverage.map(|share| format!("coverage {}", percent(share)));
    let about = if history.approximate { "about " } else { "" };
    let latency = history.median_ms.zip(history.p95_ms).map(|(median, p95)| {
        format!("Median {about}{} · 95% within {about}{}", millis(median), millis(p95))
    });
    let mut ours = Totals::default();
    restarts.iter().for_each(|restart| ours.add_restart(restart));
    let events = [
        (ours.restarts, "restart", ""),
        (ours.failed_restarts, "failed restart", ""),
        (ours.recycles, "recycle", ""),
        (starts.len(), "start", " not ours"),
        (history.config_changes.len(), "change", " of config"),
    ];
    let events = events.into_iter().filter(|(number, ..)| *number > 0);
    let sample = history.sample.as_ref().map(|sample| {
        let uptime = sample.uptime_ms.map(|uptime| format!("up {}", millis(uptime)));
        let memory = sample.memory_bytes.map(|bytes| bytes.to_string());
        let read = format!("Read {}", relative(sample.at));
        dotted([Some(read), uptime, memory].into_iter().flatten())
    });
    let tone = match (history.availability, counts.missed) {
        (None, _) => Tone::Neutral,
        (_, 0) => Tone::Good,
        _ => Tone::Warning,
    };
    Outgoing::embed(tone, format!("{} · the last {}", name(bot), span(history.range)))
        .line(dotted([availability, coverage.unwrap_or_default()]))
        .line(format!(
            "{} answered · {} missed · {} void",
            counts.answered, counts.missed, counts.void
        ))
        .lines(latency)
        .line(dotted(events.map(|(number, noun, whose)| count(number, noun) + whose)))
        .line(overdue(history.overdue.iter().filter(|it| !it.is_over).map(|it| &it.overdue)))
        .lines(sample)
        .section(
            "Latest probes",
            history.latest.iter().take(LATEST).map(|it| probe::line(it, atlas)),
        )
        .footer("Void probes count neither way. Coverage is how much the canary can vouch for.")
}
