//! The life of one interaction: authorise, acknowledge, run, reply.
//!
//! Every reply is private. That keeps the channel for the board and the cards, and out of the
//! prompts of agents that read it.

use std::time::Duration;

use serde_json::json;
use serenity::all::{
    CreateAutocompleteResponse, CreateInteractionResponse as Response,
    CreateInteractionResponseMessage,
};
use tokio::time::{Instant, timeout};

use super::button::SURE;
use super::commands::{self, Access, Call, Refusal, Subcommand};
use super::insiders::{self, Insiders};
use super::interaction::{Interaction, Kind};
use super::outgoing::{Outgoing, fingerprint};
use super::questions::Questions;
use super::tasks::Retry;
use super::text::plain;
use super::{Parts, access};
use crate::bug;
use crate::core::HOUR;
use crate::discord::Error;

/// A little under the 15 minutes for which Discord lets us edit a reply.
const TOKEN_LASTS: Duration = Duration::from_secs(14 * 60);
const CHOICES_WITHIN: Duration = Duration::from_secs(2);

pub async fn respond(
    parts: &Parts,
    (insiders, questions): (&Insiders, &Questions),
    mut interaction: Interaction,
) {
    let is_current = questions.recall(&mut interaction);
    let interaction = &interaction;
    let began = Instant::now();
    if interaction.kind == Kind::Autocomplete {
        return autocomplete(parts, interaction).await;
    }
    let by = interaction.person.signature();
    let lapsed = || Refusal::new("That question is out of date, so nothing was done. Ask again.");
    let command = match admit(parts, interaction)
        .and_then(|it| is_current.then_some(it).ok_or_else(lapsed))
    {
        Ok(command) => command,
        Err(refusal) => {
            tracing::info!(by, "refused a command from Discord");
            callback(parts, interaction, Response::Message(refusal.draft().reply())).await;
            return;
        }
    };
    // A question makes way for its outcome, so that its button cannot be pressed twice.
    let replaces = command.access == Access::Anyone
        || [SURE, "page"].iter().any(|it| interaction.option(it).is_some());
    let deferral = match interaction.kind {
        Kind::PrivateButton if replaces => Response::Acknowledge,
        _ => Response::Defer(CreateInteractionResponseMessage::new().ephemeral(true)),
    };
    // If this fails, the event was a repeat or came too late, and the person has been told that it
    // failed. Acting on it would be a surprise.
    if !callback(parts, interaction, deferral).await {
        return;
    }
    let is_insider = insiders.include(parts, &interaction.person).await;
    let ran = bug::catch((command.run)(Call { parts, interaction, questions, is_insider })).await;
    let crashed = || Err(Refusal::new("That broke inside the canary. Its log tells where."));
    let noted = |draft: Outgoing| draft.lines((!is_insider).then_some(insiders::NOTE));
    let draft = ran.unwrap_or_else(crashed).map_or_else(Refusal::draft, noted);
    if began.elapsed() < TOKEN_LASTS {
        match show(parts, interaction, &draft).await {
            Ok(()) => return,
            Err(error) => tracing::warn!(by, command = command.name, %error, "cannot reply"),
        }
    }
    if command.access == Access::Operators {
        announce(parts, interaction, &draft).await;
    }
}

/// Needs nothing that could be slow, so that it fits in the 3 s before the acknowledgement.
fn admit(parts: &Parts, interaction: &Interaction) -> Result<&'static Subcommand, Refusal> {
    if interaction.guild != Some(parts.identity.guild) {
        return Err(Refusal::new("The canary takes commands only in the server that it watches."));
    }
    let unknown =
        || Refusal::new("The canary has no such command. Type `/canary` to see them all.");
    let command = commands::find(&interaction.command).ok_or_else(unknown)?;
    let operators = &parts.operators();
    if command.access != Access::Anyone
        && !access::may_act(&interaction.person, operators, &parts.identity)
    {
        return Err(Refusal::new(
            "Only operators, and people with Manage Server, may do that. Ask one of them, or to \
             be added to `discord.operators`.",
        ));
    }
    Ok(command)
}

async fn autocomplete(parts: &Parts, interaction: &Interaction) {
    let mut choices = Vec::new();
    if let Ok(command) = admit(parts, interaction)
        && let Ok(fleet) = timeout(CHOICES_WITHIN, parts.daemon.status()).await
    {
        choices = commands::choices(command, fleet.bots, interaction.option("bot").unwrap_or(""));
    }
    let choices = CreateAutocompleteResponse::new().set_choices(choices);
    callback(parts, interaction, Response::Autocomplete(choices)).await;
}

async fn callback(parts: &Parts, interaction: &Interaction, response: Response) -> bool {
    let sent = parts.rest.callback(interaction.id, &interaction.token, &json!(response)).await;
    sent.inspect_err(|error| tracing::warn!(%error, "cannot acknowledge a command")).is_ok()
}

/// Replaces the private reply.
pub async fn show(parts: &Parts, interaction: &Interaction, draft: &Outgoing) -> Result<(), Error> {
    let mut body = draft.json();
    body["attachments"] = draft.attachments();
    let application = parts.identity.application;
    parts.rest.edit_original(application, &interaction.token, &body, draft.file()).await
}

/// What came of an action must not be lost with its private reply, so it goes to the channel.
async fn announce(parts: &Parts, interaction: &Interaction, draft: &Outgoing) {
    let person = plain(&interaction.person.account.name, 32);
    let lead = format!("For {person}, who ran `/canary {}`:", interaction.command);
    let draft = parts.public(draft.clone()).await;
    let body = draft.led_by(&lead).post(&fingerprint(&format!("reply {}", interaction.id)));
    let mut retry = Retry::new("post the result of a command");
    let posting = async {
        while let Err(error) = parts.rest.post(parts.channel(), &body).await {
            retry.wait(parts, &error).await;
        }
    };
    if timeout(HOUR, posting).await.is_err() {
        tracing::error!(command = interaction.command, "gave up on posting a command's result");
    }
}
