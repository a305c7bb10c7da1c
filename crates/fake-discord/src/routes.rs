//! The endpoints of Discord's REST API that the fake Discord serves.

use std::ops::Bound::{Excluded, Unbounded};

use serde_json::{Value, json};
use snowflake::Snowflake;

use super::guild::Channel;
use super::payload::Payload;
use super::sessions::intent;
use super::world::World;
use super::{Message, Refusal, Request, permission, wire};
use botcanary_core::{ChannelId, MessageId, UserId};

/// `path` with `*` in place of each id, token and emoji.
pub fn pattern(path: &str) -> String {
    let parts: Vec<_> = path.split('/').collect();
    let starred = parts.iter().enumerate().map(|(place, part)| match parts[..place] {
        ["", "hooks", ..] => *part,
        ["", "webhooks" | "interactions", _] | [.., "reactions"] => "*",
        _ if part.parse::<u64>().is_ok() => "*",
        _ => part,
    });
    starred.collect::<Vec<_>>().join("/")
}

fn id(text: &str) -> Result<u64, Refusal> {
    text.parse().map_err(|_| Refusal::invalid(format!("{text:?} is not a snowflake")))
}

/// Serves a request. Null stands for "204 No Content".
pub fn route(world: &mut World, request: &Request, payload: Payload) -> Result<Value, Refusal> {
    let path: Vec<_> = request.path.split('/').skip(1).collect();
    let method = request.method.as_str();
    match (method, path.as_slice()) {
        ("GET", ["gateway"]) => return Ok(json!({"url": world.gateway_url})),
        ("POST", ["interactions", _, token, "callback"]) => return world.callback(token, payload),
        ("PATCH", ["webhooks", _, token, "messages", "@original"]) => {
            return world.edit_original(token, payload);
        }
        _ => {}
    }
    let bot = request.bot.ok_or_else(|| Refusal::new(401, 0, "401: Unauthorized"))?;
    match path.as_slice() {
        ["channels", channel, ..] => world.enter_at(ChannelId(id(channel)?)),
        ["guilds", server, ..] | ["applications", _, "guilds", server, ..] => {
            world.enter(|guild| guild.id.to_string() == *server);
        }
        _ => {}
    }
    let guild = &world.guild;
    match (method, path.as_slice()) {
        ("GET", ["gateway", "bot"]) => Ok(json!({
            "url": world.gateway_url, "shards": 1,
            "session_start_limit": {
                "total": world.limits.identifies, "remaining": world.identifies_left(bot),
                "reset_after": 86_400_000, "max_concurrency": 1,
            },
        })),
        ("GET", ["users", "@me"]) => Ok(wire::own_user(guild, bot)),
        ("GET", ["users", "@me", "guilds"]) => {
            Ok(world.guilds_of(bot).into_iter().map(|it| wire::own_guild(it, bot)).collect())
        }
        ("GET", ["users", user]) => {
            let user = UserId(id(user)?);
            guild.accounts.get(&user).ok_or_else(|| Refusal::unknown(10013, "User"))?;
            Ok(wire::user(guild, user))
        }
        ("GET", ["applications", "@me"] | ["oauth2", "applications", "@me"]) => {
            Ok(wire::application(guild, bot))
        }
        (_, ["applications", application, rest @ ..]) if id(application)? == bot.0 => match rest {
            ["commands"] => world.serve_commands(bot, method, payload.body),
            ["guilds", server, "commands"] => {
                require_member(world, bot, server)?;
                world.serve_commands(bot, method, payload.body)
            }
            _ => Err(Refusal::not_found()),
        },
        ("POST", ["guilds", server, "channels"]) => {
            require_member(world, bot, server)?;
            make_channel(world, bot, &payload.body)
        }
        ("GET", ["guilds", server, rest @ ..]) => {
            require_member(world, bot, server)?;
            in_guild(world, bot, rest)
        }
        (_, ["channels", channel, rest @ ..]) => {
            in_channel(world, bot, ChannelId(id(channel)?), request, rest, payload)
        }
        _ => Err(Refusal::not_found()),
    }
}

fn require_member(world: &World, bot: UserId, server: &str) -> Result<(), Refusal> {
    let is_member = id(server)? == world.guild.id.0 && world.guild.members.contains_key(&bot);
    match (is_member, world.guild.is_available) {
        (false, _) => Err(Refusal::unknown(10004, "Guild")),
        (true, false) => Err(Refusal::unavailable()),
        (true, true) => Ok(()),
    }
}

fn make_channel(world: &mut World, bot: UserId, body: &Value) -> Result<Value, Refusal> {
    let guild = &world.guild;
    if !guild.channels.keys().any(|any| guild.may(bot, *any, permission::MANAGE_CHANNELS)) {
        return Err(Refusal::new(403, 50_013, "Missing Permissions"));
    }
    let mut channel = Channel::named(body["name"].as_str().unwrap_or_default());
    for it in body["permission_overwrites"].as_array().into_iter().flatten() {
        let [allow, deny] = ["allow", "deny"].map(|field| it[field].as_u64().unwrap_or(0));
        channel.overwrites.insert(id(it["id"].as_str().unwrap_or_default())?, (allow, deny));
    }
    let made = world.add_channel(channel);
    wire::channel(&world.guild, made, bot).ok_or_else(Refusal::not_found)
}

fn in_guild(world: &World, bot: UserId, path: &[&str]) -> Result<Value, Refusal> {
    let guild = &world.guild;
    let visible = |threads: bool| {
        wire::channels(guild, bot, |id| {
            guild.thread(id).is_some() == threads && guild.may(bot, id, 0)
        })
    };
    match path {
        [] => Ok(wire::guild(guild)),
        ["roles"] => Ok(wire::roles(guild)),
        ["channels"] => Ok(visible(false)),
        ["threads", "active"] => {
            Ok(json!({"threads": visible(true), "members": [], "has_more": false}))
        }
        ["members"] if !guild.has_intent(bot, intent::MEMBERS) => Err(Refusal::no_access()),
        ["members"] => Ok(guild.members.keys().map(|user| wire::member(guild, *user)).collect()),
        ["members", user] => {
            let user = UserId(id(user)?);
            guild.members.get(&user).ok_or_else(|| Refusal::unknown(10007, "Member"))?;
            Ok(wire::member(guild, user))
        }
        _ => Err(Refusal::not_found()),
    }
}

fn in_channel(
    world: &mut World,
    bot: UserId,
    channel: ChannelId,
    request: &Request,
    path: &[&str],
    payload: Payload,
) -> Result<Value, Refusal> {
    world.guild.require(bot, channel, 0)?;
    let message = |text| id(text).map(MessageId);
    let done = |()| Value::Null;
    match (request.method.as_str(), path) {
        ("GET", []) => Ok(wire::channel(&world.guild, channel, bot).unwrap_or_default()),
        ("GET", ["thread-members", user]) => {
            let user = UserId(id(user)?);
            let invited = world.guild.channels.get(&channel).and_then(|it| it.invited.as_ref());
            invited
                .and_then(|all| all.get(&user))
                .ok_or_else(|| Refusal::unknown(10007, "Member"))?;
            let joined = wire::timestamp(MessageId(channel.0).created());
            Ok(json!({"id": channel, "user_id": user, "join_timestamp": joined, "flags": 0}))
        }
        ("POST", ["typing"]) => world.start_typing(bot, channel).map(done),
        ("GET", ["messages"]) => history(world, bot, channel, request),
        ("POST", ["messages"]) => {
            let posted = world.post(bot, channel, payload)?;
            let nonce = posted.nonce.as_ref().map(|nonce| json!({"nonce": nonce}));
            Ok(wire::with(world.render(&posted, bot), nonce.unwrap_or_default()))
        }
        ("GET", ["pins"]) => Ok(pins(world, channel).map(|pin| world.render(pin, bot)).collect()),
        ("GET", ["messages", "pins"]) => {
            let item = |pin: &Message| json!({"pinned_at": wire::timestamp(pin.id.created()), "message": world.render(pin, bot)});
            Ok(
                json!({"items": pins(world, channel).map(item).collect::<Value>(), "has_more": false}),
            )
        }
        (method @ ("PUT" | "DELETE"), ["pins", id] | ["messages", "pins", id]) => {
            world.pin(bot, channel, message(id)?, method == "PUT").map(done)
        }
        ("GET", ["messages", id]) => {
            world.guild.require(bot, channel, permission::READ_HISTORY)?;
            Ok(world.render(world.history.get(channel, message(id)?)?, bot))
        }
        ("PATCH", ["messages", id]) => {
            let edited = world.edit(bot, channel, message(id)?, payload)?;
            Ok(world.render(&edited, bot))
        }
        ("DELETE", ["messages", id]) => world.delete(bot, channel, message(id)?).map(done),
        ("PUT", ["messages", id, "reactions", emoji, "@me"]) => {
            world.react(bot, channel, message(id)?, emoji).map(done)
        }
        ("DELETE", ["messages", id, "reactions", emoji, "@me"]) => {
            world.unreact(bot, channel, message(id)?, emoji).map(done)
        }
        ("POST", ["messages", id, "threads"]) => {
            let name = payload.body["name"].as_str().ok_or_else(|| Refusal::invalid("no name"))?;
            let thread = world.start_thread(bot, channel, message(id)?, name)?;
            Ok(wire::channel(&world.guild, thread, bot).unwrap_or_default())
        }
        _ => Err(Refusal::not_found()),
    }
}

fn pins(world: &World, channel: ChannelId) -> impl Iterator<Item = &Message> {
    world.history.visible(channel, ..).rev().filter(|message| message.pinned)
}

/// A page of history, newest first whichever way it was asked for.
fn history(
    world: &World,
    bot: UserId,
    channel: ChannelId,
    request: &Request,
) -> Result<Value, Refusal> {
    let number = |key: &str| request.query.get(key).map(|text| id(text)).transpose();
    let limit = match number("limit")?.map_or(Ok(50), usize::try_from) {
        Ok(limit @ 1..=100) => limit,
        _ => return Err(Refusal::invalid("limit must be from 1 to 100")),
    };
    if !world.guild.may(bot, channel, permission::READ_HISTORY) {
        return Ok(json!([]));
    }
    let before = |id, most| world.history.visible(channel, ..MessageId(id)).rev().take(most);
    let after =
        |id, most| world.history.visible(channel, (Excluded(MessageId(id)), Unbounded)).take(most);
    let mut page: Vec<_> = match (number("around")?, number("before")?, number("after")?) {
        (Some(id), ..) => {
            before(id.saturating_add(1), limit - limit / 2).chain(after(id, limit / 2)).collect()
        }
        (_, None, Some(id)) => after(id, limit).collect(),
        (_, id, _) => before(id.unwrap_or(u64::MAX), limit).collect(),
    };
    page.sort_by_key(|message| std::cmp::Reverse(message.id));
    Ok(page.into_iter().map(|message| world.render(message, bot)).collect())
}

impl World {
    /// Over REST, it is the portal's switch that decides whether a bot may read content.
    pub fn render(&self, message: &Message, bot: UserId) -> Value {
        wire::message(
            &self.guild,
            message,
            bot,
            self.guild.has_intent(bot, intent::MESSAGE_CONTENT),
        )
    }
}
