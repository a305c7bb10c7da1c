use super::{Access, Answer, Call, Subcommand, Tells, bot_option};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::config::Change;
use crate::core::Origin;
use crate::view::sentence;

pub const COMMAND: Subcommand = Subcommand {
    name: "remove",
    about: "Stop watching a bot that has no file",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || vec![bot_option().required()],
    offers: |bot| bot.origin == Origin::Added,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = match call.bots().await {
        Ok(chosen) => {
            chosen.keep(|bot| bot.origin == Origin::Added, "All of them come from files.")?
        }
        Err(unknown) => return call.forget(|bot| Change::Remove { bot }, unknown).await,
    };
    let named = chosen.listed();
    if chosen.one().is_none() && !call.is_sure() {
        let question = Outgoing::embed(Tone::Warning, "Stop watching them?").line(&named);
        return Ok(call.ask(question, "Remove them"));
    }
    for bot in chosen.names() {
        call.change(Change::Remove { bot }).await?;
    }
    Ok(Outgoing::say(format!("🗑️ {}", sentence::removed(&chosen.bots, &named))))
}
