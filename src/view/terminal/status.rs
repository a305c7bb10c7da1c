//! `status` and `why`: what the running canary thinks now.

use anstyle::Style;

use super::table::{aligned, maybe, plain, styled, table};
use super::{BAD, Clock, DOUBTFUL, GOOD, HEADING, NEUTRAL, paragraphs, probes, remarked, section};
use crate::core::words::{count, list};
use crate::core::{BotStatus, Condition, Cost, DAY, GuardAnswer, Origin, State, Why};
use crate::view::{millis, sentence};

pub fn status(condition: &Condition, bots: &[BotStatus], clock: Clock) -> String {
    let blind = condition.blind.as_ref().map(|(since, why)| {
        styled(
            BAD,
            format!(
                "The canary has been without {} since {}: {why}",
                condition.without(),
                clock.deadline(*since)
            ),
        )
    });
    let fault = condition.fault.as_ref().map(|fault| styled(BAD, fault));
    let observing = condition.observing.as_ref().filter(|_| condition.observing != condition.fault);
    let observing = observing.map(|why| styled(DOUBTFUL, format!("It restarts nothing: {why}")));
    let warnings = blind.or(fault).into_iter().chain(observing).map(|warning| [warning]);

    let row = |bot: &BotStatus| {
        let last = bot.last_outcome.zip(bot.last_probe_at);
        let agent = bot.agent.as_ref();
        [
            plain(&bot.name),
            styled(style(bot.state), bot.state),
            maybe(last.map(|(outcome, at)| format!("{outcome} {}", clock.relative(at)))),
            maybe(bot.latency_ms.map(millis)),
            maybe(bot.last_heard_at.map(|at| clock.relative(at))),
            maybe(
                bot.next_probe_at
                    .map(|at| if at > clock.now { clock.relative(at) } else { "now".into() }),
            ),
            maybe(bot.uptime_ms.map(millis)),
            maybe(bot.memory_bytes),
            maybe(agent.and_then(|agent| agent.context)),
            maybe(agent.and_then(|agent| agent.summary.as_ref())),
            remarked(&bot.reason, remarks(bot, clock)),
        ]
    };
    let header = [
        "BOT",
        "STATE",
        "LAST PROBE",
        "ANSWER",
        "HEARD",
        "NEXT",
        "UP",
        "MEMORY",
        "CONTEXT",
        "AGENT",
        "WHY",
    ];
    let fleet = match bots {
        [] => "No bot is watched. Add a file to the probes folder, or run `botcanary init`."
            .to_owned(),
        bots => table(header, bots.iter().map(row)),
    };
    let cost: Cost = bots.iter().map(BotStatus::cost).sum();
    let cost = (cost.probes > 0.0).then(|| format!("Scheduled: {cost}."));
    paragraphs([aligned("", warnings), fleet, cost.unwrap_or_default()])
}

pub fn schedules(bots: &[&BotStatus]) -> String {
    let row = |bot: &&BotStatus| {
        [
            plain(&bot.name),
            plain(&bot.schedule),
            plain(bot.cost()),
            plain(sentence::origin(bot.origin)),
        ]
    };
    table(["BOT", "SCHEDULE", "COST", "ORIGIN"], bots.iter().map(row))
}

pub fn why(why: &Why, clock: Clock) -> String {
    let bot = &why.status;
    let headline = format!(
        "{} · {} · {}",
        styled(HEADING, &bot.name),
        styled(style(bot.state), bot.state),
        plain(&bot.reason)
    );
    let next = remarked(&why.next, why.next_at.map(|at| clock.deadline(at)));
    let facts = |facts: &[String]| aligned("  ", facts.iter().map(|fact| [plain(fact)]));
    let found = bot.diagnosis.as_ref();
    let cause = [
        found.map(|it| it.evidence.clone()).filter(|it| !it.is_empty()),
        found.and_then(|it| it.quote.as_ref()).map(|quote| format!("“{quote}”")),
        found
            .and_then(|it| it.resets.filter(|end| *end > clock.now))
            .map(|end| format!("The limit ends {} at the earliest.", clock.relative(end))),
        why.advice.as_ref().map(|advice| format!("You: {}", advice.text)),
    ];
    let cause = facts(&Vec::from_iter(cause.into_iter().flatten()));
    let objection = |answer: &GuardAnswer| {
        [styled(DOUBTFUL, answer.guard), remarked(&answer.reason, clock.until(answer.until))]
    };
    let objections = why.guards.iter().filter(|answer| answer.objects).map(objection);
    paragraphs([
        format!("{headline}\n{cause}").trim_end().to_owned(),
        section("What happens next", aligned("  ", [[next]])),
        section("What holds a restart back", aligned("  ", objections)),
        section("Latest probes", probes(why.probes.iter(), clock)),
        section("Inside it", facts(&why.inside)),
        section("Other evidence", facts(&why.facts)),
    ])
}

/// What is out of the ordinary, beyond the reason for its state.
fn remarks(bot: &BotStatus, clock: Clock) -> impl Iterator<Item = String> {
    let lately = |number: u32, noun| {
        (number > 0).then(|| format!("{} in 24h", count(number as usize, noun)))
    };
    let held = bot.held_until.filter(|_| bot.paused_until.is_none());
    [
        (!bot.overdue.is_empty())
            .then(|| format!("overdue: {}", list(bot.overdue.iter().map(|it| &it.duty), 2))),
        bot.paused_until.map(|until| format!("resumes {}", clock.relative(until))),
        held.map(|until| format!("the wait ends {}", clock.relative(until))),
        bot.config.as_ref().and_then(|config| match (&config.refusal, config.changed_at) {
            (Some(refusal), _) => Some(format!("its config is broken: {refusal}")),
            (None, Some(at)) if clock.now.since(at) < DAY => {
                Some(format!("config changed {}", clock.relative(at)))
            }
            _ => None,
        }),
        lately(bot.restarts_24h, "restart"),
        lately(bot.failed_restarts_24h, "failed restart"),
        lately(bot.other_starts_24h, "other start"),
        match bot.origin {
            Origin::File => None,
            Origin::Rescheduled => Some(format!("rescheduled: {}", bot.schedule)),
            Origin::Added => Some("added by a command".to_owned()),
        },
    ]
    .into_iter()
    .flatten()
}

fn style(state: State) -> Style {
    match state {
        State::Healthy => GOOD,
        State::Slow | State::Suspect | State::Unproven | State::Unknown => DOUBTFUL,
        State::Zombie | State::Erroring | State::Down => BAD,
        State::Paused | State::Starting | State::Busy => NEUTRAL,
    }
}
