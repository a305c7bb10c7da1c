//! The JSON that Discord sends, with every field that its API description requires.

use serde_json::{Value, json};
use snowflake::{RoleId, Snowflake};

use super::guild::{Guild, Role};
use super::sessions::intent;
use super::{Message, permission};
use botcanary_core::{ChannelId, MessageId, Time, UserId};

/// `object` with the fields of `more` laid over it.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

pub fn timestamp(time: Time) -> String {
    time.utc().to_rfc3339_opts(chrono::SecondsFormat::Micros, false)
}

fn created(id: u64) -> String {
    timestamp(MessageId(id).created())
}

pub fn user(guild: &Guild, id: UserId) -> Value {
    let name = guild.accounts.get(&id).map_or("Deleted User", |account| &account.name);
    let user = json!({
        "id": id, "username": name, "avatar": null, "discriminator": "0", "public_flags": 0,
        "flags": 0, "global_name": null, "primary_guild": null,
    });
    if guild.is_bot(id) { with(user, json!({"bot": true})) } else { user }
}

pub fn own_user(guild: &Guild, id: UserId) -> Value {
    with(user(guild, id), json!({"mfa_enabled": false, "locale": "en-US", "verified": true}))
}

/// A member without its `user`, as it comes with a message.
pub fn membership(guild: &Guild, id: UserId) -> Value {
    json!({
        "avatar": null, "banner": null, "communication_disabled_until": null, "flags": 0,
        "joined_at": created(id.0), "nick": null, "pending": false, "premium_since": null,
        "roles": guild.members.get(&id).cloned().unwrap_or_default(), "mute": false, "deaf": false,
    })
}

pub fn member(guild: &Guild, id: UserId) -> Value {
    with(membership(guild, id), json!({"user": user(guild, id)}))
}

/// An application has the id of its bot. Its flags tell which privileged intents are on.
pub fn application(guild: &Guild, id: UserId) -> Value {
    let flags: u64 =
        [(intent::PRESENCES, 13), (intent::MEMBERS, 15), (intent::MESSAGE_CONTENT, 19)]
            .into_iter()
            .map(|(intent, bit)| u64::from(guild.has_intent(id, intent)) << bit)
            .sum();
    let bot = user(guild, id);
    json!({
        "id": id, "name": bot["username"], "icon": null, "description": "", "type": null,
        "bot": bot, "bot_public": false, "bot_require_code_grant": false, "verify_key": "0",
        "flags": flags, "flags_new": flags.to_string(), "redirect_uris": [],
        "interactions_endpoint_url": null, "role_connections_verification_url": null,
        "owner": user(guild, guild.owner), "team": null, "explicit_content_filter": 0,
        "approximate_guild_count": u8::from(guild.members.contains_key(&id)),
        "approximate_user_install_count": 0, "approximate_user_authorization_count": 0,
        "eligible_oauth2_scopes": [],
    })
}

pub fn role(id: RoleId, role: &Role) -> Value {
    let plain = json!({
        "id": id, "name": role.name, "permissions": role.permissions.to_string(),
        "position": u8::from(role.name != "@everyone"), "color": 0,
        "colors": {"primary_color": 0, "secondary_color": null, "tertiary_color": null},
        "hoist": false, "managed": role.bot.is_some(), "mentionable": false, "icon": null,
        "unicode_emoji": null, "flags": 0,
    });
    match role.bot {
        Some(bot) => with(plain, json!({"tags": {"bot_id": bot}})),
        None => plain,
    }
}

pub fn roles(guild: &Guild) -> Value {
    guild.roles.iter().map(|(id, one)| role(*id, one)).collect()
}

/// A channel or a thread. One that `viewer` may not see has its name and overwrites hidden.
pub fn channel(guild: &Guild, id: ChannelId, viewer: UserId) -> Option<Value> {
    const OBFUSCATED: u64 = 1 << 17;
    let channel = guild.channels.get(&id)?;
    let overwrite = |(who, (allow, deny)): (&u64, &(u64, u64))| {
        json!({
            "id": who.to_string(), "type": u8::from(guild.accounts.contains_key(&UserId(*who))),
            "allow": allow.to_string(), "deny": deny.to_string(),
        })
    };
    let common = json!({
        "id": id, "type": if channel.is_voice { 2 } else { 0 }, "guild_id": guild.id,
        "name": channel.name, "flags": 0,
        "last_message_id": null, "parent_id": null, "rate_limit_per_user": 0,
    });
    let particular = match channel.thread {
        Some(thread) => json!({
            "type": if channel.invited.is_some() { 12 } else { 11 },
            "parent_id": thread.parent, "owner_id": thread.owner, "message_count": 0,
            "member_count": 1, "total_message_sent": 0,
            "thread_metadata": {
                "archived": false, "archive_timestamp": created(id.0), "locked": false,
                "auto_archive_duration": 1440,
            },
        }),
        None if guild.may(viewer, id, 0) => json!({
            "position": 0, "topic": null, "nsfw": false,
            "permission_overwrites": channel.overwrites.iter().map(overwrite).collect::<Value>(),
        }),
        None => json!({
            "position": 0, "name": "___hidden___", "flags": OBFUSCATED,
            "permission_overwrites": [overwrite((&guild.id.0, &(0, permission::VIEW)))],
        }),
    };
    Some(with(common, particular))
}

/// The channels, or the threads, that `pick` accepts.
pub fn channels(guild: &Guild, viewer: UserId, pick: impl Fn(ChannelId) -> bool) -> Value {
    let ids = guild.channels.keys().copied().filter(|id| pick(*id));
    ids.filter_map(|id| channel(guild, id, viewer)).collect()
}

pub fn own_guild(guild: &Guild, viewer: UserId) -> Value {
    json!({
        "id": guild.id, "name": guild.name, "icon": null, "banner": null, "owner": false,
        "permissions": guild.base_permissions(viewer).to_string(), "features": [],
    })
}

pub fn guild(guild: &Guild) -> Value {
    let mut object = json!({
        "id": guild.id, "name": guild.name, "owner_id": guild.owner, "roles": roles(guild),
        "features": [], "emojis": [], "stickers": [], "region": "deprecated", "afk_timeout": 300,
        "preferred_locale": "en-US", "max_members": 500_000, "max_video_channel_users": 25,
        "max_stage_video_channel_users": 50, "widget_enabled": false, "nsfw": false,
        "premium_progress_bar_enabled": false,
    });
    let unset = "icon description home_header splash discovery_splash banner application_id \
        afk_channel_id system_channel_id widget_channel_id max_presences vanity_url_code \
        rules_channel_id safety_alerts_channel_id public_updates_channel_id incidents_data";
    let zero = "system_channel_flags verification_level default_message_notifications mfa_level \
        explicit_content_filter premium_tier premium_subscription_count nsfw_level";
    unset.split(' ').for_each(|key| object[key] = Value::Null);
    zero.split(' ').for_each(|key| object[key] = json!(0));
    object
}

/// Without the presence intent, a bot is told of no member but itself.
pub fn guild_create(server: &Guild, viewer: UserId) -> Value {
    let is_thread = |id| server.thread(id).is_some();
    let more = json!({
        "joined_at": created(viewer.0), "large": false, "unavailable": false,
        "member_count": server.members.len(), "members": [member(server, viewer)],
        "channels": channels(server, viewer, |id| !is_thread(id)),
        "threads": channels(server, viewer, |id| is_thread(id) && server.may(viewer, id, 0)),
        "voice_states": [], "presences": [], "stage_instances": [], "guild_scheduled_events": [],
        "soundboard_sounds": [],
    });
    with(guild(server), more)
}

/// Unless `viewer` `reads` all content, it gets only its own and that which mentions it.
pub fn message(guild: &Guild, message: &Message, viewer: UserId, reads: bool) -> Value {
    let mentions = &message.mentions;
    let mut object = json!({
        "id": message.id, "channel_id": message.channel, "type": message.kind,
        "author": user(guild, message.author), "timestamp": created(message.id.0),
        "edited_timestamp": message.edited.map(timestamp), "flags": message.flags,
        "mentions": mentions.users.iter().map(|id| user(guild, *id)).collect::<Value>(),
        "mention_roles": mentions.roles, "mention_everyone": mentions.everyone,
        "pinned": message.pinned, "tts": false,
        "content": "", "embeds": [], "components": [], "attachments": [],
    });
    if reads || message.author == viewer || mentions.users.contains(&viewer) {
        let attachments = message.attachments.iter().map(|file| {
            let url = format!("https://cdn.invalid/{}", file.id);
            json!({
                "id": file.id.to_string(), "filename": file.filename, "size": file.bytes.len(),
                "url": url, "proxy_url": url,
            })
        });
        object["content"] = json!(message.content);
        object["embeds"] = json!(message.embeds);
        object["components"] = json!(message.components);
        object["attachments"] = attachments.collect();
    }
    if let Some(webhook) = message.webhook {
        object["webhook_id"] = json!(message.author);
        let name = json!({"username": "webhook", "discriminator": "0000", "bot": true});
        object["author"] = with(object["author"].take(), name);
        if let Some(application) = webhook.application {
            object["application_id"] = json!(application.to_string());
        }
    }
    if let Some(id) = message.reply_to {
        object["message_reference"] = json!({"type": 0, "channel_id": message.channel, "message_id": id, "guild_id": guild.id});
    }
    if let Some(thread) = channel(guild, message.id.thread(), viewer) {
        const HAS_THREAD: u64 = 1 << 5;
        object["flags"] = json!(message.flags | HAS_THREAD);
        object["thread"] = thread;
    }
    if !message.reactions.is_empty() {
        let reactions = message.reactions.iter().map(|(emoji, users)| {
            json!({
                "emoji": {"id": null, "name": emoji}, "count": users.len(),
                "count_details": {"burst": 0, "normal": users.len()}, "burst_colors": [],
                "me_burst": false, "me": users.contains(&viewer),
            })
        });
        object["reactions"] = reactions.collect();
    }
    object
}

pub fn reaction(user: UserId, message: MessageId, emoji: &str) -> Value {
    json!({
        "user_id": user, "message_id": message, "emoji": {"id": null, "name": emoji},
        "burst": false, "type": 0,
    })
}
