use super::{Access, Answer, Call, Subcommand, bot_option};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::config::Change;
use crate::core::Origin;

pub const COMMAND: Subcommand = Subcommand {
    name: "remove",
    about: "Stop watching a bot that was added in chat",
    access: Access::Operators,
    options: || vec![bot_option().required()],
    offers: |bot| bot.origin == Origin::Added,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let chosen = match call.bots().await {
        Ok(chosen) => {
            chosen.keep(|bot| bot.origin == Origin::Added, "None of them was added in chat.")?
        }
        Err(unknown) => return call.forget(|bot| Change::Remove { bot }, unknown).await,
    };
    let named = chosen.listed();
    let question = Outgoing::embed(Tone::Warning, "Stop watching them?").line(&named);
    if let Some(question) =
        chosen.one().is_none().then(|| call.ask_first(question, "Remove them")).flatten()
    {
        return Ok(question);
    }
    for bot in chosen.names() {
        call.change(Change::Remove { bot }).await?;
    }
    Ok(Outgoing::say(match &chosen.bots[..] {
        [bot] if bot.origin != Origin::Added => {
            format!("🗑️ What was added in chat is gone. {named} is still watched, from its file.")
        }
        [_] => format!("🗑️ {named} is no longer watched. Its history is kept."),
        _ => format!("🗑️ {named} are no longer watched. Their history is kept."),
    }))
}
