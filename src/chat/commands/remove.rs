use super::{Access, Answer, Call, Subcommand, bot_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::name;
use crate::config::Change;
use crate::core::Origin;

pub const COMMAND: Subcommand = Subcommand {
    name: "remove",
    about: "Stop watching a bot that was added in chat",
    access: Access::Operators,
    options: || vec![bot_option("Which bot").required()],
    offers: |bot| bot.origin == Origin::Added,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let bot = match call.bot().await {
        Ok(bot) => bot,
        Err(unknown) => return call.forget(|bot| Change::Remove { bot }, unknown).await,
    };
    call.change(Change::Remove { bot: bot.name.clone() }).await?;
    let named = name(&bot.name);
    Ok(Outgoing::say(match bot.origin {
        Origin::Added => format!("🗑️ **{named}** is no longer watched. Its history is kept."),
        _ => format!(
            "🗑️ What was added in chat is gone. **{named}** is still watched, from its file."
        ),
    }))
}
