//! A person's side of slash commands and buttons: using one, and seeing what comes back.

use std::time::Instant;

use serde_json::{Value, json};
use snowflake::GuildId;

use super::interactions::{Exchange, token};
use super::message::items;
use super::payload::snowflake;
use super::world::World;
use super::{FakeDiscord, Message, wire};
use botcanary_core::{ChannelId, UserId};

const COMMAND: u8 = 2;
const BUTTON: u8 = 3;
const AUTOCOMPLETE: u8 = 4;
/// How many interactions are remembered.
const DEPTH: usize = 1_000;

/// A command or a button that is about to be used.
#[must_use = "nothing happens before `send`"]
pub struct Invocation {
    discord: FakeDiscord,
    member: UserId,
    guild: Option<GuildId>,
    channel: ChannelId,
    kind: u8,
    data: Value,
    source: Option<Message>,
}

impl FakeDiscord {
    /// A slash command in the general channel: `slash(owner, "canary why", json!({"bot": "ceo"}))`.
    /// Options take their types from the registered command. Their values are not checked.
    pub fn slash(&self, member: UserId, command: &str, options: Value) -> Invocation {
        let data = self.world.read(|world| command_data(world, command, &options, None));
        self.invocation(member, COMMAND, data)
    }

    /// The same command half typed, with the cursor in the option `focused`.
    pub fn autocomplete(
        &self,
        member: UserId,
        command: &str,
        focused: &str,
        typed: &str,
    ) -> Invocation {
        let options = json!({focused: typed});
        let data = self.world.read(|world| command_data(world, command, &options, Some(focused)));
        self.invocation(member, AUTOCOMPLETE, data)
    }

    /// The button of `message` whose label is `button`. If none is, `button` is sent as the id.
    pub fn press(&self, member: UserId, message: &Message, button: &str) -> Invocation {
        let found = message.all_components().into_iter().find(|part| part["label"] == button);
        let id = found.map_or(json!(button), |found| found["custom_id"].clone());
        let invocation =
            self.invocation(member, BUTTON, json!({"component_type": 2, "custom_id": id}));
        Invocation { channel: message.channel, source: Some(message.clone()), ..invocation }
    }

    fn invocation(&self, member: UserId, kind: u8, data: Value) -> Invocation {
        let (guild, channel) = (Some(self.guild), self.general);
        Invocation { discord: self.clone(), member, guild, channel, kind, data, source: None }
    }
}

fn command_data(world: &World, command: &str, options: &Value, focused: Option<&str>) -> Value {
    fn named<'a>(all: &'a [Value], name: &str) -> &'a Value {
        all.iter().find(|one| one["name"] == name).unwrap_or(&Value::Null)
    }
    let (name, subcommand) = command.split_once(' ').unzip();
    let name = name.unwrap_or(command);
    let top =
        named(world.commands.get(&(world.guild.id, world.canary)).map_or(&[], Vec::as_slice), name);
    let declared = subcommand.map_or(top, |name| named(items(&top["options"]), name));

    let mut resolved = json!({});
    let mut given = Vec::new();
    for (name, value) in options.as_object().into_iter().flatten() {
        let kind = named(items(&declared["options"]), name)["type"].as_u64().unwrap_or(3);
        let mut option = json!({"name": name, "type": kind, "value": value});
        if focused == Some(name) {
            option["focused"] = json!(true);
        }
        given.push(option);
        let (guild, id) = (&world.guild, snowflake(value).unwrap_or(0));
        let key = id.to_string();
        if kind == 6 {
            resolved["users"][&key] = wire::user(guild, UserId(id));
            if guild.members.contains_key(&UserId(id)) {
                resolved["members"][&key] = wire::membership(guild, UserId(id));
            }
        } else if kind == 7 {
            resolved["channels"][&key] = json!(wire::channel(guild, ChannelId(id), guild.owner));
        }
    }
    if let Some(name) = subcommand {
        given = vec![json!({"name": name, "type": 1, "options": given})];
    }
    let id = top["id"].as_str().unwrap_or("1");
    json!({"id": id, "name": name, "type": 1, "options": given, "resolved": resolved})
}

impl Invocation {
    /// As if from another server, or with `None` from a direct message.
    pub fn in_guild(self, guild: Option<GuildId>) -> Self {
        Self { guild, ..self }
    }

    pub fn send(self) -> Interaction {
        let id = self.discord.world.write(|world| {
            let id = world.clock.id();
            let exchange = Exchange {
                began: Instant::now(),
                channel: self.channel,
                source: self.source.as_ref().map(|message| message.id),
                accepts: match self.kind {
                    COMMAND => &[4, 5],
                    BUTTON => &[4, 5, 6, 7],
                    _ => &[8],
                },
                callback: None,
                original: None,
            };
            world.exchanges.insert(id, exchange);
            if world.exchanges.len() > DEPTH {
                world.exchanges.pop_first();
            }
            let event = self.event(world, id);
            world.tell(world.canary, "INTERACTION_CREATE", |_| event.clone());
            id
        });
        Interaction { discord: self.discord, id, channel: self.channel, source: self.source }
    }

    fn event(&self, world: &World, id: u64) -> Value {
        let (guild, canary) = (&world.guild, world.canary);
        let permissions = |user| guild.permissions(user, self.channel).to_string();
        let mut event = json!({
            "id": id.to_string(), "application_id": canary, "type": self.kind, "token": token(id),
            "version": 1, "data": self.data, "channel_id": self.channel, "locale": "en-US",
            "channel": wire::channel(guild, self.channel, self.member), "entitlements": [],
            "app_permissions": permissions(canary), "authorizing_integration_owners": {},
            "context": u8::from(self.guild.is_none()), "attachment_size_limit": 10 << 20,
        });
        if let Some(server) = self.guild {
            event["guild_id"] = json!(server);
            event["member"] = wire::member(guild, self.member);
            event["member"]["permissions"] = json!(permissions(self.member));
        } else {
            event["user"] = wire::user(guild, self.member);
        }
        if let Some(source) = &self.source {
            event["message"] = world.render(source, canary);
        }
        event
    }
}

/// A command or a button that has been used. Its waits are those of [`FakeDiscord::wait_for`].
pub struct Interaction {
    discord: FakeDiscord,
    id: u64,
    channel: ChannelId,
    source: Option<Message>,
}

impl Interaction {
    fn look<T>(&self, at: impl FnOnce(&Exchange) -> Option<T>) -> Option<T> {
        self.discord.world.read(|world| world.exchanges.get(&self.id).and_then(at))
    }

    /// The body of the acknowledgement, if one came in time.
    pub fn callback(&self) -> Option<Value> {
        self.look(|exchange| exchange.callback.clone())
    }

    /// The message that the acknowledgement made or updated, as it is now.
    pub fn original(&self) -> Option<Message> {
        self.discord.message(self.channel, self.look(|exchange| exchange.original)?)
    }

    pub async fn acknowledged(&self) -> Value {
        self.discord.wait_for("an acknowledgement", |_| self.callback()).await
    }

    /// Waits for the first thing that the person can read: a response that is past "thinking…",
    /// or the pressed message once it has changed.
    pub async fn reply(&self) -> Message {
        let is_news = |message: &Message| {
            let is_source = |old: &Message| (old.id, old.edits) == (message.id, message.edits);
            !message.is_loading() && !self.source.as_ref().is_some_and(is_source)
        };
        self.discord
            .wait_for("a reply to an interaction", |_| self.original().filter(is_news))
            .await
    }

    /// Waits for the response to hold `fragment`.
    pub async fn reply_with(&self, fragment: &str) -> Message {
        let reply = |_: &_| self.original().filter(|message| message.text().contains(fragment));
        self.discord.wait_for(&format!("a reply with {fragment:?}"), reply).await
    }

    /// Waits for the values that an autocomplete offers.
    pub async fn choices(&self) -> Vec<String> {
        let callback = self.acknowledged().await;
        let choices = items(&callback["data"]["choices"]).iter();
        choices.filter_map(|choice| choice["value"].as_str().map(str::to_owned)).collect()
    }
}
