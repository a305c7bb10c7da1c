//! `/canary pause`, and the button Wait 1h.

use super::{Access, Answer, Call, Refusal, Subcommand, bot_option, switch_option, text_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{date, name, relative};
use crate::core::words::list;
use crate::core::{Command, HOUR, Reply};

pub const COMMAND: Subcommand = Subcommand {
    name: "pause",
    about: "Leave a bot alone for a while",
    access: Access::Operators,
    options: || {
        vec![
            bot_option(),
            text_option("for", "How long, such as 20m; 1h unless you say"),
            switch_option("all", "Every bot, in place of one"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let (chosen, length) = (call.any_bots().await?, call.duration("for", HOUR)?);
    // A slip of the thumb must not leave the whole fleet unwatched.
    if chosen.is_some() == call.interaction.is_on("all") {
        return Err(Refusal::new("Name one `bot`, or set `all`, but not both."));
    }
    let bots = chosen.map_or(vec![None], |it| it.selection.scopes());
    let how = if bots == [None] { "" } else { " with that name" };
    match call.for_each(bots, |bot| Command::Pause { bot, length }).await {
        Reply::Paused { bots, .. } if bots.is_empty() => {
            Err(Refusal::new("No bot is watched yet."))
        }
        Reply::Paused { bots, until, longer } => {
            let mut text = format!(
                "⏸️ Paused {} until {} ({}). `/canary resume`{how} ends it sooner.",
                list(bots.iter().map(name), 5),
                date(until),
                relative(until)
            );
            if !longer.is_empty() {
                text +=
                    &format!(" A longer pause stands for {}.", list(longer.iter().map(name), 5));
            }
            Ok(Outgoing::say(text))
        }
        other => Err(Refusal::of(other)),
    }
}
