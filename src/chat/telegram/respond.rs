//! The life of one command or press: authorise, acknowledge, run, reply.
//!
//! All in a group read a reply. So it holds no more than that group may know, and what an operator
//! may know beyond that goes to their private chat. Telegram's ephemeral messages would not do
//! for it: their delivery is not promised, least of all to somebody who has put the phone away.

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::update::{Kind, Update};
use super::{Desk, menu, typed};
use crate::chat::Parts;
use crate::chat::atlas::is_on_telegram;
use crate::chat::button::SURE;
use crate::chat::commands::{self, Access, Call, Refusal, Subcommand, Tells};
use crate::chat::outgoing::Outgoing;
use crate::chat::request::{Request, masked};
use crate::chat::scope::Scope;
use crate::chat::tasks::Retry;
use crate::chat::text::plain;
use crate::core::{BotStatus, ChannelId, HOUR, MessageId, MessageRef};
use crate::telegram::{self, Error, Priority};

/// Ends each reply that holds only states and figures.
const NOTE: &str = "-# An operator is told more in a private chat with the canary.";

/// What a chat is to the person who has spoken in it.
struct Room {
    /// The bots that may be named there. `None` if nothing may be said there at all.
    scope: Option<Scope>,
    /// Whether those who read it may know what the canary sees inside the agents.
    is_inside: bool,
}

pub async fn respond(parts: &Parts, desk: &Desk, update: Update) {
    let Update { at, mut request, kind } = update;
    let is_operator = parts.rooms().operators.contains(&request.from.id.0);
    if !is_meant(parts, desk, (at.channel, &request.command), &kind)
        || !is_operator && !desk.guests.admit(at.channel)
    {
        return;
    }
    let fleet = parts.daemon.status().await.bots;
    let by = request.from.signature();
    let Some(room) = room(parts, desk, at.channel, is_operator, &fleet) else {
        return tracing::info!(by, "ignored a stranger on Telegram: see `telegram.operators`");
    };
    let mut reply = Reply {
        desk,
        chat: if room.scope.is_some() { at.channel } else { ChannelId(request.from.id.0) },
        asked: at,
        shown: Mutex::new(None),
        // Pages and probes go first, and nobody else holds an operator up.
        priority: if is_operator { Priority::Normal } else { Priority::Idle },
    };
    let (scope, asker) = (room.scope.unwrap_or_default(), request.from.name.clone());
    let command = match admit(parts, &mut request, &kind, is_operator, (&scope, fleet)) {
        Ok(command) => command,
        Err(instead) => {
            tracing::info!(by, "did not run a command from Telegram");
            return match &kind {
                Kind::Press { query, .. } => drop(desk.acknowledge(query, Some(&instead)).await),
                Kind::Typed { .. } => reply.finish(parts, &instead, &asker, false).await,
            };
        }
    };
    let tells_inside = command.tells == Tells::Inside || request.is_on("csv");
    if command.tells == Tells::Secrets || is_operator && tells_inside && !room.is_inside {
        reply.chat = ChannelId(request.from.id.0);
    }
    if let Kind::Press { query, is_genuine } = &kind {
        // Telegram takes no answer to a press that has waited, and neither do we act on one.
        if !desk.acknowledge(query, None).await {
            return;
        }
        // Only replies have such buttons. A question makes way for its outcome, and a page for the next.
        let replaces = [SURE, "page", "range"].iter().any(|it| request.option(it).is_some());
        if *is_genuine && replaces && reply.chat == at.channel {
            *reply.shown.get_mut() = Some(at.message);
        }
    }
    let (reply, acts) = (&reply, command.access == Access::Operators);
    let is_inside = room.is_inside || reply.chat != at.channel;
    let progress = |words: String| -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Err(error) = reply.show(&Outgoing::say(words)).await {
                tracing::debug!(%error, "cannot show a command's progress");
            }
        })
    };
    let (request, scope, is_insider) = (&request, &scope, is_inside || acts);
    let draft = match (Call { parts, command, request, scope, is_insider, progress: &progress })
        .run(NOTE)
        .await
    {
        Ok(_) if command.tells == Tells::Nothing => return,
        Ok(draft) if is_inside => draft,
        Ok(draft) => draft.unquoted(),
        Err(refusal) => refusal.draft(),
    };
    reply.finish(parts, &draft, &asker, acts).await;
}

/// Agents have a `/status` and a `/resume` too. So in a group that is not the canary's own, a command
/// is ours only with our name after it.
fn is_meant(parts: &Parts, desk: &Desk, (chat, command): (ChannelId, &str), kind: &Kind) -> bool {
    let Kind::Typed { is_addressed: false, .. } = kind else { return true };
    let rooms = parts.rooms();
    let is_own = [rooms.probes, rooms.alerts()].map(|it| desk.api.current(it)).contains(&chat);
    !telegram::is_group(chat) || is_own && (command == "help" || menu::find(command).is_some())
}

/// `None` for a stranger, who gets no reply.
fn room(
    parts: &Parts,
    desk: &Desk,
    chat: ChannelId,
    is_operator: bool,
    fleet: &[BotStatus],
) -> Option<Room> {
    let (rooms, is_overheard) = (parts.rooms(), parts.is_overheard(chat, fleet));
    let is_here = |named| desk.api.current(named) == chat;
    let scope = if rooms.alerts.is_some_and(is_here) {
        Some(Scope::default())
    } else if is_operator {
        // An operator reaches every bot, and the probe group may not learn of Discord's.
        let is_all_ours = fleet.iter().all(|bot| is_on_telegram(bot.channel));
        (is_here(rooms.probes) && is_all_ours || !telegram::is_group(chat)).then(Scope::default)
    } else if is_here(rooms.alerts()) {
        Some(parts.confine(Scope::default(), fleet))
    } else if is_overheard {
        Some(Scope::of(fleet, |bot| is_here(bot.channel)).partial())
    } else {
        return None;
    };
    Some(Room { is_inside: scope.is_some() && !is_overheard, scope })
}

/// The command to run, or else what to say instead.
fn admit(
    parts: &Parts,
    request: &mut Request,
    kind: &Kind,
    is_operator: bool,
    (scope, mut fleet): (&Scope, Vec<BotStatus>),
) -> Result<&'static Subcommand, Box<Outgoing>> {
    let denial = (!is_operator).then(|| {
        Refusal::new(format!(
            "Only operators may do that. Ask one of them to do it, or to add your id `{}` to \
             `telegram.operators`.",
            request.from.id
        ))
    });
    let Kind::Typed { line, .. } = kind else {
        return commands::admit(parts, request, denial).map_err(|it| it.draft().into());
    };
    if menu::find(&request.command).is_none() {
        return Err(menu::instead_of(&request.command, line).into());
    }
    let command = commands::admit(parts, request, denial).map_err(Refusal::draft)?;
    scope.narrow(&mut fleet);
    let groups = fleet.iter().flat_map(|bot| &bot.groups).map(String::as_str);
    let names = Vec::from_iter(fleet.iter().map(|bot| bot.name.as_str()).chain(groups));
    request.options = typed::read(line, &(command.options)(), &names)
        .map(masked)
        .map_err(|why| menu::explained(Refusal::new(why).draft(), command))?;
    menu::which_bot(command, request, &fleet).map_or(Ok(command), |question| Err(question.into()))
}

/// One message, which shows the progress and then the outcome.
struct Reply<'a> {
    desk: &'a Desk,
    chat: ChannelId,
    asked: MessageRef,
    shown: Mutex<Option<MessageId>>,
    priority: Priority,
}

impl Reply<'_> {
    async fn show(&self, draft: &Outgoing) -> Result<(), Error> {
        let Self { desk, chat, asked, priority, .. } = *self;
        let mut shown = self.shown.lock().await;
        let old = shown.map(|message| MessageRef { channel: chat, message });
        if let Some(old) = old.filter(|_| draft.file.is_none()) {
            match desk.edit(old, draft, priority).await {
                Err(error) if !error.is_passing() => {}
                edited => return edited,
            }
        }
        let to = (chat == asked.channel && old != Some(asked)).then_some(asked.message);
        *shown = Some(desk.post(chat, draft, to, priority).await?);
        if let Some(old) = old
            && let Err(error) = desk.delete(old).await
        {
            tracing::debug!(%error, "cannot delete the reply that this one replaces");
        }
        Ok(())
    }

    /// What came of an action must not be lost, so that is tried for an hour if it `matters`.
    async fn finish(&self, parts: &Parts, draft: &Outgoing, asker: &str, matters: bool) {
        let mut retry = Retry::new("reply to a command on Telegram");
        let showing = async {
            loop {
                match self.show(draft).await {
                    Err(error) if matters && error.is_passing() => {
                        retry.wait(parts, &error.into()).await;
                    }
                    shown => return shown,
                }
            }
        };
        let shown = timeout(HOUR, showing).await.unwrap_or(Err(Error::Crowded));
        let asker = plain(asker, 32);
        let pointer = match &shown {
            Ok(()) => format!("📬 {asker}, the reply is in your private chat with the canary."),
            Err(error) if error.is_passing() => format!("⛔ {asker}, the reply could not be sent."),
            Err(_) => format!(
                "⛔ {asker}, the reply is not for this group, and the canary may not write to you \
                 yet. [Open a private chat](https://t.me/{}) with it, press Start, and ask again.",
                self.desk.username
            ),
        };
        if let Err(error) = shown {
            tracing::warn!(%error, "cannot reply on Telegram");
        }
        if self.chat != self.asked.channel {
            let MessageRef { channel, message } = self.asked;
            let pointer = Outgoing::say(pointer);
            if let Err(error) =
                self.desk.post(channel, &pointer, Some(message), self.priority).await
            {
                tracing::debug!(%error, "cannot say where a reply has gone");
            }
        }
    }
}
