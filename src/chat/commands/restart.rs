//! `/canary restart`, and the buttons Restart now and Restart once.

use super::{Access, Answer, Call, Refusal, Subcommand, bot_option};
use crate::chat::button;
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{name, plain};
use crate::core::words::list;
use crate::core::{BotName, Command, Reply, RestartRecord, Verdict, span};

pub const COMMAND: Subcommand = Subcommand {
    name: "restart",
    about: "Restart a bot now, whatever the guards say, and wait for its answer",
    access: Access::Operators,
    options: || vec![bot_option("Which bot").required()],
    offers: |bot| bot.service.is_some(),
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let bot = call.bot().await?;
    if bot.service.is_none() {
        return Err(Refusal::new(format!(
            "**{}** has no `[restart]`. What to restart is set in its file, and never from chat.",
            name(&bot.name)
        )));
    }
    let meanwhile = format!("Restarting **{}**, then waiting for its answer…", name(&bot.name));
    let restart = Command::Restart { bot: bot.name.clone() };
    match tokio::join!(call.command(restart), call.meanwhile(meanwhile)) {
        (Reply::Restarted(restart), ()) => Ok(report(&bot.name, &restart)),
        (other, ()) => Err(Refusal::of(other)),
    }
}

pub fn report(bot: &BotName, restart: &RestartRecord) -> Outgoing {
    let named = name(bot);
    let (tone, title) = match restart.result {
        Verdict::Helped => (Tone::Good, format!("✅ {named} was restarted, and answers")),
        Verdict::DidNotHelp => (Tone::Bad, format!("❌ Restarting {named} did not help")),
        Verdict::Failed => (Tone::Bad, format!("❌ {named} could not be restarted")),
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => {
            (Tone::Warning, format!("⚠️ The restart of {named} is not verified"))
        }
    };
    let took =
        restart.ended_at.map(|end| format!(" · took {}", span(end.since(restart.started_at))));
    let siblings = list(restart.bots.iter().filter(|other| *other != bot).map(name), 5);
    Outgoing::embed(tone, title)
        .line(plain(restart.service.as_str(), 100) + &took.unwrap_or_default())
        .lines((!siblings.is_empty()).then(|| format!("The same service runs {siblings}.")))
        .quote(restart.detail.as_deref())
        .buttons([button::why(bot)])
}
