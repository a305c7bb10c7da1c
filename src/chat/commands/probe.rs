use super::{Access, Answer, Call, Choice, Refusal, Subcommand, Tells, bot_option};
use crate::chat::atlas::Atlas;
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{dotted, name, outcome_mark, plain, relative};
use crate::chat::{alert, button};
use crate::core::words::{capital, count};
use crate::core::{BotName, Cause, Command, Outcome, ProbeRecord, Reply, State};
use crate::view::millis;

pub const COMMAND: Subcommand = Subcommand {
    name: "probe",
    about: "Probe a bot now",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || vec![bot_option().required()],
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen =
        call.bots().await?.keep(|bot| bot.probes_per_day > 0.0, "None of them gets probes.")?;
    let [bot] = &chosen.bots[..] else { return several(call, &chosen).await };
    let probe = send(call, &bot.name, format!("Probing **{}**…", name(&bot.name))).await?;
    let draft = report(&probe, &call.parts.atlas);
    let needs_recipe = bot.state == State::Unproven && probe.outcome == Outcome::Deaf;
    if needs_recipe {
        return Ok(alert::with_recipe(
            draft,
            &bot.name,
            call.parts.recipe(&bot.name).await.as_deref(),
        ));
    }
    Ok(draft)
}

async fn several(call: Call<'_>, chosen: &Choice) -> Answer {
    let commands = chosen.names().into_iter().map(|bot| Command::Probe { bot }).collect();
    let (replies, ()) = tokio::join!(
        call.commands(commands),
        call.meanwhile(format!("Probing {}…", chosen.listed()))
    );
    let mut probes = Vec::new();
    for reply in replies {
        let Reply::Probed(probe) = reply else { return Err(Refusal::of(reply)) };
        probes.push(probe);
    }
    probes.sort_by_key(|probe| probe.outcome.is_answer());
    let answered = probes.iter().filter(|probe| probe.outcome.is_answer()).count();
    let line = |it: &ProbeRecord| {
        format!(
            "{} **{}**: {}",
            outcome_mark(it.outcome),
            name(&it.bot),
            it.phrase().map_or_else(|| outcome(it), str::to_owned)
        )
    };
    let tone = if answered == probes.len() { Tone::Good } else { Tone::Bad };
    Ok(Outgoing::embed(tone, format!("{answered} of {} answered", count(probes.len(), "bot")))
        .some_lines(probes.iter().map(|it| line(it)))
        .buttons([button::all_bots()]))
}

pub async fn send(
    call: Call<'_>,
    bot: &BotName,
    meanwhile: String,
) -> Result<ProbeRecord, Refusal> {
    match tokio::join!(call.command(Command::Probe { bot: bot.clone() }), call.meanwhile(meanwhile))
    {
        (Reply::Probed(probe), ()) => Ok(*probe),
        (other, ()) => Err(Refusal::of(other)),
    }
}

pub fn report(probe: &ProbeRecord, atlas: &Atlas) -> Outgoing {
    let (tone, explanation) = match (probe.outcome, probe.phrase()) {
        (_, Some(phrase)) => (Tone::Bad, capital(phrase)),
        (Outcome::Void, _) => (Tone::Neutral, "The canary cannot vouch for this probe".to_owned()),
        _ => (Tone::Good, String::new()),
    };
    let title = format!("{} {}: {}", outcome_mark(probe.outcome), name(&probe.bot), outcome(probe));
    Outgoing::embed(tone, title)
        .line(explanation)
        .quote(probe.detail.as_deref())
        .lines(
            probe.receipt_ms.map(|receipt| format!("First sign of life after {}", millis(receipt))),
        )
        .lines(probe.posted.and_then(|posted| atlas.link("See the probe", posted)))
        .buttons([button::why(&probe.bot), button::history(&probe.bot)])
}

/// A probe in a list, linked to its message.
pub fn line(probe: &ProbeRecord, atlas: &Atlas) -> String {
    let linked = probe.posted.and_then(|posted| atlas.link(outcome(probe), posted));
    let outcome = linked.unwrap_or_else(|| outcome(probe));
    let why_void = probe.detail.as_deref().filter(|_| probe.outcome == Outcome::Void);
    dotted([
        format!("{} {outcome}", outcome_mark(probe.outcome)),
        relative(probe.sent_at),
        why_void.map(|why| plain(why, 80)).unwrap_or_default(),
    ])
}

/// `answered in 4.2 s`, `error, quota` or `deaf`.
fn outcome(probe: &ProbeRecord) -> String {
    match (probe.outcome, probe.latency_ms, probe.cause().map(Cause::word)) {
        (Outcome::Answered, Some(latency), _) => format!("answered in {}", millis(latency)),
        (Outcome::Late, Some(latency), _) => format!("answered late, after {}", millis(latency)),
        (Outcome::Error, _, Some(class)) => format!("error, {class}"),
        (outcome, ..) => outcome.to_string(),
    }
}
