//! The life of one interaction: authorise, acknowledge, run, reply.
//!
//! Every reply is private. That keeps the channel for the board and the cards, and out of the
//! prompts of agents that read it.

use std::time::Duration;

use serde_json::json;
use serenity::all::{
    AutocompleteChoice, CreateAutocompleteResponse, CreateInteractionResponse as Response,
    CreateInteractionResponseMessage,
};
use snowflake::GuildId;
use tokio::time::{Instant, timeout};

use super::interaction::{Interaction, Kind};
use super::{Desk, access, render};
use crate::chat::Parts;
use crate::chat::button::SURE;
use crate::chat::commands::{self, Access, Call, Refusal, Subcommand, Tells};
use crate::chat::outgoing::{Outgoing, fingerprint};
use crate::chat::scope::Scope;
use crate::chat::tasks::Retry;
use crate::chat::text::plain;
use crate::core::{BotStatus, HOUR};
use crate::discord::Error;

/// A little under the 15 minutes for which Discord lets us edit a reply.
const TOKEN_LASTS: Duration = Duration::from_secs(14 * 60);
const CHOICES_WITHIN: Duration = Duration::from_secs(2);
/// Ends each reply to somebody who is no insider, at home and in another server.
const NOTES: [&str; 2] = [
    "-# Operators, and those who can see the alerts channel, are told more.",
    "-# Operators are told more.",
];

pub async fn respond(parts: &Parts, desk: &Desk, mut interaction: Interaction) {
    let began = Instant::now();
    let admitted = admit(parts, desk, &mut interaction);
    let (interaction, request) = (&interaction, &interaction.request);
    if interaction.kind == Kind::Autocomplete {
        return autocomplete(parts, desk, interaction, admitted.ok()).await;
    }
    let by = request.from.signature();
    let (command, server) = match admitted {
        Ok(admitted) => admitted,
        Err(refusal) => {
            tracing::info!(by, "refused a command from Discord");
            callback(desk, interaction, Response::Message(render::reply(&refusal.draft()))).await;
            return;
        }
    };
    // A question makes way for its outcome, so that its button cannot be pressed twice.
    let replaces = command.access == Access::Anyone
        || [SURE, "page"].iter().any(|it| request.option(it).is_some());
    let deferral = match interaction.kind {
        Kind::PrivateButton if replaces => Response::Acknowledge,
        _ => Response::Defer(CreateInteractionResponseMessage::new().ephemeral(true)),
    };
    // If this fails, the event was a repeat or came too late, and the person has been told that it
    // failed. Acting on it would be a surprise.
    if !callback(desk, interaction, deferral).await {
        return;
    }
    let (rooms, is_home) = (parts.rooms(), server == desk.identity.guild);
    let scope = &scope(parts, desk, interaction, server, &parts.daemon.status().await.bots).await;
    let is_insider = access::may_act(interaction, &rooms.operators, &desk.identity)
        || is_home
            && desk.sees(rooms.alerts(), request.from.id, &interaction.roles).await == Some(true);
    // The channel is told no more than it would be by a card.
    let may_announce = command.access == Access::Operators
        && command.tells <= Tells::Inside
        && (!parts.scope().is_partial() || is_home && scope.is_partial());
    let hint = (may_announce && is_home).then(|| {
        format!("\n-# If this takes 15 minutes, the result goes to <#{}>.", rooms.alerts())
    });
    let progress = |words: String| -> futures_util::future::BoxFuture<'_, ()> {
        let draft = Outgoing::say(words + hint.as_deref().unwrap_or_default());
        Box::pin(async move {
            if let Err(error) = show(desk, interaction, &draft).await {
                tracing::debug!(%error, "cannot show a command's progress");
            }
        })
    };
    let call = Call { parts, command, request, scope, is_insider, progress: &progress };
    let draft = call.run(NOTES[usize::from(!is_home)]).await.unwrap_or_else(Refusal::draft);
    if began.elapsed() < TOKEN_LASTS {
        match show(desk, interaction, &draft).await {
            Ok(()) => return,
            Err(error) => tracing::warn!(by, command = command.name, %error, "cannot reply"),
        }
    }
    if may_announce {
        announce(parts, desk, interaction, &draft).await;
    }
}

/// Needs nothing that could be slow, so that it fits in the 3 s before the acknowledgement.
fn admit(
    parts: &Parts,
    desk: &Desk,
    interaction: &mut Interaction,
) -> Result<(&'static Subcommand, GuildId), Refusal> {
    let is_served =
        |it: &GuildId| *it == desk.identity.guild || desk.rest.servers.served().contains(it);
    let server = interaction.guild.filter(is_served).ok_or_else(|| {
        Refusal::new("The canary takes commands only in the servers that it watches.")
    })?;
    let may_act = access::may_act(interaction, &parts.rooms().operators, &desk.identity);
    let denial = (!may_act).then(|| {
        Refusal::new(
            "Only operators, and people with Manage Server, may do that. Ask one of them to do \
             it, or to add you to `discord.operators`.",
        )
    });
    Ok((commands::admit(parts, &mut interaction.request, denial)?, server))
}

/// Only a person's own id reaches across servers, since whoever runs a server hands out its roles.
async fn scope(
    parts: &Parts,
    desk: &Desk,
    interaction: &Interaction,
    server: GuildId,
    fleet: &[BotStatus],
) -> Scope {
    if parts.rooms().operators.contains(&interaction.request.from.id.0) {
        return Scope::default();
    }
    parts.confine(desk.territory.scope(server, fleet).await, fleet)
}

async fn autocomplete(
    parts: &Parts,
    desk: &Desk,
    interaction: &Interaction,
    admitted: Option<(&Subcommand, GuildId)>,
) {
    let offered = async {
        let (command, server) = admitted?;
        let mut fleet = parts.daemon.status().await.bots;
        scope(parts, desk, interaction, server, &fleet).await.narrow(&mut fleet);
        Some(commands::choices(command, fleet, interaction.request.option("bot").unwrap_or("")))
    };
    let names = timeout(CHOICES_WITHIN, offered).await.ok().flatten().unwrap_or_default();
    // The label is the bare name too: Discord sends it as the value when a command is edited.
    let choices = names.into_iter().map(|name| AutocompleteChoice::new(name.clone(), name));
    let choices = CreateAutocompleteResponse::new().set_choices(choices.collect());
    callback(desk, interaction, Response::Autocomplete(choices)).await;
}

async fn callback(desk: &Desk, interaction: &Interaction, response: Response) -> bool {
    let sent = desk.rest.callback(interaction.id, &interaction.token, &json!(response)).await;
    sent.inspect_err(|error| tracing::warn!(%error, "cannot acknowledge a command")).is_ok()
}

/// Replaces the private reply.
async fn show(desk: &Desk, interaction: &Interaction, draft: &Outgoing) -> Result<(), Error> {
    let (mut body, file) = (render::edit(draft), render::file(draft));
    body["attachments"] = render::attachments(draft);
    let application = desk.identity.application;
    desk.rest.edit_original(application, &interaction.token, &body, file.as_ref()).await
}

/// What came of an action must not be lost with its private reply, so it goes to the channel.
async fn announce(parts: &Parts, desk: &Desk, interaction: &Interaction, draft: &Outgoing) {
    let Interaction { id, request, .. } = interaction;
    let person = plain(&request.from.name, 32);
    let lead = format!("For {person}, who ran `/canary {}`:", request.command);
    let draft = parts.public(draft.clone()).await.led_by(&lead);
    let nonce = fingerprint(&format!("reply {id}"));
    let mut retry = Retry::new("post the result of a command");
    let posting = async {
        while let Err(error) = desk.post(parts.channel(), &draft, &nonce).await {
            retry.wait(parts, &error.into()).await;
        }
    };
    if timeout(HOUR, posting).await.is_err() {
        tracing::error!(command = request.command, "gave up on posting a command's result");
    }
}
