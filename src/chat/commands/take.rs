//! The buttons I'm on it and Snooze. No typed command stands behind them.

use super::{Access, Answer, Call, Refusal, Subcommand, Tells};
use crate::chat::kept::Kept;
use crate::chat::outbox::Outbox;
use crate::chat::outgoing::Outgoing;
use crate::control::USUAL_SNOOZE;
use crate::core::{Command, Reply};
use crate::view::sentence;

pub const COMMAND: Subcommand = Subcommand {
    name: "take",
    about: "",
    access: Access::Operators,
    tells: Tells::Nothing,
    options: Vec::new,
    offers: |_| false,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let id = |name| call.request.option(name)?.parse().ok();
    let (first, last) =
        id("first").zip(id("last")).ok_or_else(|| Refusal::new("Use a page's button."))?;
    let outbox = Kept::<Outbox>::load(&call.parts.store, call.parts.desk.keys().outbox).await;
    let mut pages = outbox.read(|outbox| outbox.pages_between(first, last));
    if call.scope.is_partial() {
        let open = call.parts.daemon.pages().await;
        let others = open.iter().filter(|page| !page.bots.iter().all(|bot| call.scope.owns(bot)));
        let others = Vec::from_iter(others.filter_map(|it| Some(it.page.as_ref()?.0)));
        pages.retain(|page| !others.contains(page));
        if pages.is_empty() {
            return Err(Refusal::new(
                "That page concerns a bot of another server or platform. Somebody whom \
                 `discord.operators` lists by their own id can take it, and so can \
                 `botcanary take` on the canary's machine.",
            ));
        }
    }
    let snooze = call.request.is_on("snooze").then_some(USUAL_SNOOZE);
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
