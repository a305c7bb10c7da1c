//! The buttons I'm on it and Snooze. No slash command stands behind them.

use super::{Access, Answer, Call, Refusal, Subcommand};
use crate::chat::kept::Kept;
use crate::chat::outbox::{self, Outbox};
use crate::chat::outgoing::Outgoing;
use crate::core::{Command, HOUR, Reply, span};

pub const COMMAND: Subcommand = Subcommand {
    name: "take",
    about: "",
    access: Access::OperatorsInPrivate,
    options: Vec::new,
    offers: |_| false,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let id = |name| call.interaction.option(name)?.parse().ok();
    let (first, last) =
        id("first").zip(id("last")).ok_or_else(|| Refusal::new("Use a page's button."))?;
    let outbox = Kept::<Outbox>::load(&call.parts.store, outbox::KEY).await;
    let pages = outbox.read(|outbox| outbox.pages_between(first, last));
    let snooze = call.interaction.is_on("snooze").then_some(HOUR);
    Ok(Outgoing::say(match (call.command(Command::Take { pages, snooze }).await, snooze) {
        (Reply::Taken(0), _) => "That page will not ping again anyway.".to_owned(),
        (Reply::Taken(_), None) => "👀 It is yours, and will not ping again.".to_owned(),
        (Reply::Taken(_), Some(length)) => {
            format!(
                "💤 It pings again in {}, unless it is over by then or the hours are quiet.",
                span(length)
            )
        }
        (other, _) => return Err(Refusal::of(other)),
    }))
}
