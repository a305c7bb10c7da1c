use super::{Access, Answer, Call, Refusal, Subcommand, bot_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{name, plain};
use crate::core::{Command, Reply, State, Whom};
use crate::view::pauses::Spelling;

pub const COMMAND: Subcommand = Subcommand {
    name: "resume",
    about: "End a pause; without a bot, the pause of all",
    access: Access::Operators,
    options: || vec![bot_option()],
    offers: |bot| bot.state == State::Paused,
    run: |call| Box::pin(run(call)),
};

pub(super) const SPELLING: Spelling =
    Spelling { name, resume: |word| format!("`/canary resume` with **{}**", plain(word, 64)) };

async fn run(call: Call<'_>) -> Answer {
    let whom = call.whom().await?.unwrap_or(Whom::All);
    match call.command(Command::Resume { whom }).await {
        Reply::Resumed { bots, standing } => {
            let mark = if bots.is_empty() { "" } else { "▶️ " };
            Ok(Outgoing::say(format!("{mark}{}", SPELLING.resumed(&bots, &standing).join(" "))))
        }
        other => Err(Refusal::of(other)),
    }
}
