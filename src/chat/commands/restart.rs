//! `/canary restart`, and the buttons Restart now and Restart once.

use super::{Access, Answer, Call, Refusal, Subcommand, Tells, bot_option};
use crate::chat::button;
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{name, plain};
use crate::core::words::{count, list};
use crate::core::{BotName, Command, Reply, RestartRecord, Verdict, span};
use crate::view::RestartPlan;

pub const COMMAND: Subcommand = Subcommand {
    name: "restart",
    about: "Restart a bot now, and wait for its answer",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || vec![bot_option().required()],
    offers: |bot| bot.service.is_some(),
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = call.bots().await?;
    let (names, asker) = (chosen.names(), &call);
    let look = |look| async move { _ = asker.command(look).await };
    crate::control::look_afresh(&names, &call.fleet().await.bots, look).await;
    let plan = RestartPlan::new(&names, &call.fleet().await.bots);
    let skipped = list(plan.beyond_reach.iter().map(name), 5);
    if plan.leads.is_empty() {
        return Err(Refusal::new(format!(
            "The canary has not been told how to restart **{skipped}**. That is set in a bot's file, and never from chat."
        )));
    }
    let warnings = plan.warnings();
    if plan.needs_consent() {
        let title = format!("Restart {}?", count(plan.leads.len(), "service"));
        let question = Outgoing::embed(Tone::Warning, title)
            .line(format!(
                "For {}{}",
                chosen.listed(),
                if plan.leads.len() > 1 { ", one after another." } else { "." }
            ))
            .lines(warnings.iter().map(|it| format!("⚠️ {}", plain(it, 600))));
        if let Some(question) = call.ask_first(question, "Restart") {
            return Ok(question);
        }
    }
    let mut done = Vec::new();
    for bot in &plan.leads {
        let progress = if plan.leads.len() > 1 {
            format!(" ({} of {})", done.len() + 1, plan.leads.len())
        } else {
            String::new()
        };
        let meanwhile =
            format!("Restarting **{}**{progress}, then waiting for its answer…", name(bot));
        let restart = match tokio::join!(
            call.command(Command::Restart { bot: bot.clone() }),
            call.meanwhile(meanwhile)
        ) {
            (Reply::Restarted(restart), ()) => restart,
            (other, ()) => return Err(Refusal::of(other)),
        };
        let halts = plan.halts_after(bot, &restart);
        done.push((bot, restart));
        if halts {
            break;
        }
    }
    let spared = list(plan.leads[done.len()..].iter().map(name), 5);
    let notes = [
        (!spared.is_empty()).then(|| {
            format!("The last was healthy before, so the rest were left alone: {spared}.")
        }),
        (!skipped.is_empty())
            .then(|| format!("The canary has not been told how to restart {skipped}.")),
    ];
    if let ([(bot, restart)], true) = (&done[..], spared.is_empty()) {
        return Ok(report(bot, restart).lines(notes.into_iter().flatten()));
    }
    done.sort_by_key(|(_, it)| it.result == Verdict::Helped);
    let helped = done.iter().filter(|(_, it)| it.result == Verdict::Helped).count();
    let tone = if helped == plan.leads.len() { Tone::Good } else { Tone::Bad };
    Ok(Outgoing::embed(
        tone,
        format!("{helped} of {} restarted, and answering", count(plan.leads.len(), "service")),
    )
    .lines(notes.into_iter().flatten())
    .some_lines(done.iter().map(|(bot, it)| verdict(bot, it).1))
    .buttons([button::all_bots()]))
}

fn verdict(bot: &BotName, restart: &RestartRecord) -> (Tone, String) {
    let named = name(bot);
    match restart.result {
        Verdict::Helped => (Tone::Good, format!("✅ {named} was restarted, and answers")),
        Verdict::DidNotHelp => (Tone::Bad, format!("❌ Restarting {named} did not help")),
        Verdict::Failed => (Tone::Bad, format!("❌ {named} could not be restarted")),
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => {
            (Tone::Warning, format!("⚠️ The restart of {named} is not verified"))
        }
    }
}

pub fn report(bot: &BotName, restart: &RestartRecord) -> Outgoing {
    let (tone, title) = verdict(bot, restart);
    let took =
        restart.ended_at.map(|end| format!(" · took {}", span(end.since(restart.started_at))));
    let siblings = list(restart.bots.iter().filter(|other| *other != bot).map(name), 5);
    Outgoing::embed(tone, title)
        .line(plain(restart.service.as_str(), 100) + &took.unwrap_or_default())
        .lines((!siblings.is_empty()).then(|| format!("The same service runs {siblings}.")))
        .quote(restart.detail.as_deref())
        .buttons([button::why(bot)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::samples;
    use crate::core::State;

    #[test]
    fn a_paused_service_counts_as_sound_and_a_stopped_one_is_warned_of() {
        let fleet = [("a", State::Paused), ("b", State::Down), ("c", State::Zombie)]
            .map(|(name, state)| samples::bot(name, state, ""));
        let names = fleet.each_ref().map(|bot| bot.name.clone());
        let plan = RestartPlan::new(&names, &fleet);
        assert_eq!(plan.leads, ["b".into(), "c".into(), "a".into()]);
        assert_eq!(plan.warnings(), ["b is not running, and would be started."]);
        let failed = samples::restart(Verdict::DidNotHelp);
        assert_eq!(names.map(|name| plan.halts_after(&name, &failed)), [true, false, false]);
    }
}
