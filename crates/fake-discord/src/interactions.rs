//! Discord's side of slash commands and buttons: registration, callbacks and replies.

use std::time::Instant;

use serde_json::{Value, json};

use super::message::{flag, items, kind};
use super::payload::{Payload, complete};
use super::world::World;
use super::{Message, Refusal, wire};
use botcanary_core::{ChannelId, MessageId, UserId};

/// One interaction, and what the canary has made of it.
pub struct Exchange {
    pub began: Instant,
    pub channel: ChannelId,
    /// The message whose button was pressed.
    pub source: Option<MessageId>,
    /// The callback types that suit it.
    pub accepts: &'static [u64],
    pub callback: Option<Value>,
    pub original: Option<MessageId>,
}

pub fn token(id: u64) -> String {
    format!("interaction-{id}")
}

fn id_of(token: &str) -> u64 {
    token.strip_prefix("interaction-").and_then(|id| id.parse().ok()).unwrap_or(0)
}

impl World {
    pub fn serve_commands(
        &mut self,
        bot: UserId,
        method: &str,
        body: Value,
    ) -> Result<Value, Refusal> {
        let mut register = |mut command: Value| {
            check_command(&command)?;
            complete(
                &mut command,
                json!({"type": 1, "description": "", "default_member_permissions": null}),
            );
            let id = self.clock.id().to_string();
            Ok(wire::with(command, json!({"id": id, "version": id, "application_id": bot})))
        };
        let commands = self.commands.entry((self.guild.id, bot)).or_default();
        match method {
            "GET" => {}
            "PUT" => {
                Refusal::at_most(100, items(&body).len(), "commands")?;
                *commands =
                    items(&body).iter().cloned().map(register).collect::<Result<_, Refusal>>()?;
            }
            "POST" => {
                let command = register(body)?;
                commands.retain(|old| old["name"] != command["name"]);
                commands.push(command.clone());
                return Ok(command);
            }
            _ => return Err(Refusal::not_found()),
        }
        Ok(json!(commands))
    }

    pub fn callback(&mut self, token: &str, payload: Payload) -> Result<Value, Refusal> {
        let (id, unknown) = (id_of(token), || Refusal::unknown(10062, "interaction"));
        let exchange = self.exchanges.get(&id).ok_or_else(unknown)?;
        if exchange.callback.is_some() {
            return Err(Refusal::new(400, 40060, "Interaction has already been acknowledged."));
        }
        if exchange.began.elapsed() > self.limits.acknowledge_within {
            return Err(unknown());
        }
        let Payload { body, files } = payload;
        let (channel, data) = (exchange.channel, Payload { body: body["data"].clone(), files });
        let kind = body["type"].as_u64().filter(|kind| exchange.accepts.contains(kind));
        let source = exchange.source;
        self.enter_at(channel);
        let original = match (kind, source) {
            (Some(4), _) => Some(self.respond(channel, data)?.id),
            (Some(5), _) => {
                let mut thinking = self.blank_response(channel, &data);
                thinking.flags |= flag::LOADING;
                Some(self.publish(thinking).id)
            }
            (Some(6), source) => source,
            (Some(7), Some(source)) => Some(self.rewrite(channel, source, data)?.id),
            (Some(8), _) => check_choices(&data.body["choices"]).map(|()| None)?,
            _ => {
                return Err(Refusal::invalid(
                    "this type of callback does not suit the interaction",
                ));
            }
        };
        self.exchanges.entry(id).and_modify(|exchange| {
            (exchange.callback, exchange.original) = (Some(body), original);
        });
        Ok(Value::Null)
    }

    pub fn edit_original(&mut self, token: &str, payload: Payload) -> Result<Value, Refusal> {
        let exchange = self.exchanges.get(&id_of(token)).filter(|one| one.callback.is_some());
        let exchange = exchange.ok_or_else(|| Refusal::unknown(10015, "Webhook"))?;
        if exchange.began.elapsed() > self.limits.token_life {
            return Err(Refusal::new(401, 50027, "Invalid Webhook Token"));
        }
        let original = exchange.original.ok_or_else(|| Refusal::unknown(10008, "Message"))?;
        let channel = exchange.channel;
        self.enter_at(channel);
        let message = self.rewrite(channel, original, payload)?;
        Ok(self.render(&message, self.canary))
    }

    /// Whether a response is ephemeral is settled when it is made.
    fn blank_response(&mut self, channel: ChannelId, payload: &Payload) -> Message {
        let flags = payload.body["flags"].as_u64().unwrap_or(0) & flag::EPHEMERAL;
        Message {
            flags,
            ..Message::blank(self.clock.id(), channel, self.canary, kind::COMMAND_REPLY)
        }
    }

    fn respond(&mut self, channel: ChannelId, mut payload: Payload) -> Result<Message, Refusal> {
        let mut message = self.blank_response(channel, &payload);
        complete(&mut payload.body, json!({"allowed_mentions": {"parse": ["users"]}}));
        payload.apply(&mut message, &self.guild, &mut self.clock)?;
        Ok(self.publish(message))
    }
}

fn length(text: &Value) -> usize {
    text.as_str().map_or(0, |text| text.chars().count())
}

/// The rules are the same for a command, a subcommand and an option.
fn check_command(command: &Value) -> Result<(), Refusal> {
    let name = command["name"].as_str().unwrap_or_default();
    let is_allowed = |c: char| c.is_alphanumeric() && !c.is_uppercase() || "-_".contains(c);
    if !(1..=32).contains(&name.chars().count()) || !name.chars().all(is_allowed) {
        return Err(Refusal::invalid(format!("{name:?} is no valid name")));
    }
    if !(1..=100).contains(&length(&command["description"])) {
        return Err(Refusal::invalid(format!("{name} needs a description of 1 to 100 characters")));
    }
    let options = items(&command["options"]);
    Refusal::at_most(25, options.len(), "options")?;
    if !options.is_sorted_by_key(|option| option["required"] != true) {
        return Err(Refusal::invalid(format!("the required options of {name} must come first")));
    }
    check_choices(&command["choices"])?;
    options.iter().try_for_each(check_command)
}

fn check_choices(choices: &Value) -> Result<(), Refusal> {
    Refusal::at_most(25, items(choices).len(), "choices")?;
    items(choices).iter().try_for_each(|choice| {
        let longest = length(&choice["name"]).max(length(&choice["value"]));
        Refusal::at_most(100, longest, "characters in a choice")
    })
}
