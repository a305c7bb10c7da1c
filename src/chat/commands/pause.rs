//! `/canary pause`, and the button Wait 1h.

use super::resume::SPELLING;
use super::{Access, Answer, Call, Refusal, Subcommand, bot_option, switch_option, text_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{date, name, relative};
use crate::clock;
use crate::control::pause::Order;
use crate::core::words::list;
use crate::core::{Reply, USUAL_PAUSE, Whom, span};

pub const COMMAND: Subcommand = Subcommand {
    name: "pause",
    about: "Leave a bot alone for a while",
    access: Access::Operators,
    options: || {
        let usual = span(USUAL_PAUSE);
        vec![
            bot_option(),
            text_option("for", &format!("How long, such as 20m; {usual} unless you say")),
            text_option("until", "Or until when, in the canary's time zone: 18:00, monday 9am"),
            text_option("reason", "Why, for the board and for status"),
            switch_option("all", "Every bot, in place of one"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let (whom, option) = (call.whom().await?, |name| call.interaction.option(name));
    // A slip of the thumb must not leave the whole fleet unwatched.
    if whom.is_some() == call.interaction.is_on("all") {
        return Err(Refusal::new("Name one `bot`, or set `all`, but not both."));
    }
    let whom = whom.unwrap_or(Whom::All);
    let how = if whom == Whom::All { "" } else { " with that name" };
    let length = call.duration("for")?;
    let order = Order { whom, length, until: option("until"), reason: option("reason") };
    let command = order.command(clock::wall(), call.parts.daemon.config().timezone);
    match call.command(command.map_err(|why| Refusal::plain(&why))?).await {
        Reply::Paused { bots, .. } if bots.is_empty() => {
            Err(Refusal::new("No bot is watched yet."))
        }
        Reply::Paused { bots, until, longer, shortened, .. } => {
            let mut sentences = vec![format!(
                "⏸️ Paused {} until {} ({}). `/canary resume`{how} ends it sooner.",
                list(bots.iter().map(name), 5),
                date(until),
                relative(until)
            )];
            sentences.extend(SPELLING.other_pauses(&longer, &shortened));
            Ok(Outgoing::say(sentences.join(" ")))
        }
        other => Err(Refusal::of(other)),
    }
}
