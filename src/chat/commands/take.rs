//! The buttons I'm on it and Snooze. No slash command stands behind them.

use super::{Access, Answer, Call, Refusal, Subcommand};
use crate::chat::kept::Kept;
use crate::chat::outbox::{self, Outbox};
use crate::chat::outgoing::Outgoing;
use crate::control::USUAL_SNOOZE;
use crate::core::{Command, Reply};
use crate::view::sentence;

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
    let snooze = call.interaction.is_on("snooze").then_some(USUAL_SNOOZE);
    let open = match call.command(Command::Take { pages, snooze }).await {
        Reply::Taken(open) => open,
        other => return Err(Refusal::of(other)),
    };
    let mark = match snooze {
        _ if open == 0 => "",
        None => "👀 ",
        Some(_) => "💤 ",
    };
    Ok(Outgoing::say(format!("{mark}{}", sentence::taken(open, snooze))))
}
