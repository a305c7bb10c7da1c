use super::{Access, Answer, Call, Refusal, Subcommand, Tells, bot_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{name, plain};
use crate::core::{Command, Reply, State};
use crate::view::pauses::Spelling;

pub const COMMAND: Subcommand = Subcommand {
    name: "resume",
    about: "End a pause; without a bot, the pause of all",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || vec![bot_option()],
    offers: |bot| bot.state == State::Paused,
    run: |call| Box::pin(run(call)),
};

pub(super) const SPELLING: Spelling =
    Spelling { name, resume: |word| format!("`/canary resume` with **{}**", plain(word, 64)) };

async fn run(call: Call<'_>) -> Answer {
    let commands = call.whom().await?.into_iter().map(|whom| Command::Resume { whom });
    let (mut resumed, mut still) = (Vec::new(), Vec::new());
    for reply in call.commands(commands.collect()).await {
        let Reply::Resumed { bots, standing } = reply else { return Err(Refusal::of(reply)) };
        resumed.extend(bots);
        still.extend(standing);
    }
    let mark = if resumed.is_empty() { "" } else { "▶️ " };
    Ok(Outgoing::say(format!("{mark}{}", SPELLING.resumed(&resumed, &still).join(" "))))
}
