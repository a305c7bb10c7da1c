use super::{Access, Answer, Call, Refusal, Subcommand, bot_option};
use crate::chat::draft::Draft;
use crate::chat::text::name;
use crate::core::words::list;
use crate::core::{Command, Reply, State};

pub const COMMAND: Subcommand = Subcommand {
    name: "resume",
    about: "End a pause",
    access: Access::Operators,
    options: || vec![bot_option("Which bot; all unless you say")],
    offers: |bot| bot.state == State::Paused,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let bot = call.any_bot().await?.map(|bot| bot.name);
    match call.command(Command::Resume { bot }).await {
        Reply::Resumed { bots } if bots.is_empty() => Ok(Draft::say("There was no pause to end.")),
        Reply::Resumed { bots } => {
            Ok(Draft::say(format!("▶️ Resumed {}.", list(bots.iter().map(name), 5))))
        }
        other => Err(Refusal::of(other)),
    }
}
