use super::{Access, Answer, Call, Refusal, Subcommand, bot_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::name;
use crate::core::words::list;
use crate::core::{Command, Reply, State};

pub const COMMAND: Subcommand = Subcommand {
    name: "resume",
    about: "End a pause; without a bot, the pause of all",
    access: Access::Operators,
    options: || vec![bot_option()],
    offers: |bot| bot.state == State::Paused,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let bots = call.any_bots().await?.map_or(vec![None], |it| it.selection.scopes());
    let (bots, standing) = match call.for_each(bots, |bot| Command::Resume { bot }).await {
        Reply::Resumed { bots, standing } => (bots, standing),
        other => return Err(Refusal::of(other)),
    };
    let resumed = format!("▶️ Resumed {}.", list(bots.iter().map(name), 5));
    let stands = format!(
        "Still paused: {}. A pause by name is ended by name: set `bot`.",
        list(standing.iter().map(name), 5)
    );
    Ok(Outgoing::say(match (bots.is_empty(), standing.is_empty()) {
        (true, true) => "There was no pause to end.".to_owned(),
        (false, true) => resumed,
        (true, false) => stands,
        (false, false) => format!("{resumed} {stands}"),
    }))
}
