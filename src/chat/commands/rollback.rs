//! `/canary rollback`, and the button Roll back. Both only show what would be undone: the button on
//! that question does it, and only to the version that was shown.

use super::{Access, Answer, Call, Refusal, Subcommand, Tells, bot_option};
use crate::chat::button;
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::{name, plain};
use crate::core::words::capital;
use crate::core::{Command, Reply, Verdict, Version};
use crate::view::rollback;

/// The option of the question that holds the version on disk.
const FROM: &str = "from";

pub const COMMAND: Subcommand = Subcommand {
    name: "rollback",
    about: "Put back the last config under which a bot answered",
    access: Access::Operators,
    tells: Tells::Inside,
    options: || vec![bot_option().required()],
    offers: |bot| bot.config.is_some(),
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = call.bots().await?;
    let bot = chosen.one().ok_or_else(|| Refusal::new("A rollback is for one bot at a time."))?;
    let (named, offer) = (name(&bot.name), rollback::offer(bot).map_err(|it| Refusal::plain(&it))?);
    let Some(from) = call.request.option(FROM).filter(|_| call.is_sure()) else {
        let lines = rollback::consequences(bot, offer, &call.fleet().await.bots);
        let question = Outgoing::embed(Tone::Warning, format!("Roll back the config of {named}?"))
            .some_lines(lines.iter().map(|it| plain(it, 400)));
        return Ok(call.ask_about(question, "Roll back", &[(FROM, &offer.version.0)]));
    };
    let command = Command::Rollback { bot: bot.name.clone(), from: Version(from.to_owned()) };
    let meanwhile = format!("Rolling back the config of **{named}**, then waiting for its answer…");
    let cure = match tokio::join!(call.command(command), call.meanwhile(meanwhile)) {
        (Reply::Cured(cure), ()) => cure,
        (other, ()) => return Err(Refusal::of(other)),
    };
    let (tone, mark) = match cure.result {
        Verdict::Helped => (Tone::Good, "✅"),
        Verdict::DidNotHelp | Verdict::Failed => (Tone::Bad, "❌"),
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => (Tone::Warning, "⚠️"),
    };
    Ok(Outgoing::embed(tone, format!("{mark} {named}: {}", rollback::outcome(&cure)))
        .lines(cure.detail.as_deref().map(|it| plain(&capital(it), 600)))
        .buttons([button::why(&bot.name)]))
}
