//! What a member can do in a channel, and the events that follow.

use serde_json::{Value, json};
use snowflake::Snowflake;

use super::guild::{Channel, Guild, Thread};
use super::message::{Webhook, kind};
use super::payload::{Payload, snowflake};
use super::sessions::intent;
use super::world::World;
use super::{Message, Refusal, permission, wire};
use botcanary_core::{ChannelId, MessageId, UserId};

impl World {
    pub fn post(
        &mut self,
        author: UserId,
        channel: ChannelId,
        mut payload: Payload,
    ) -> Result<Message, Refusal> {
        self.guild.require_send(author, channel)?;
        if !payload.files.is_empty() {
            self.guild.require(author, channel, permission::ATTACH_FILES)?;
        }
        // Discord drops the embeds of those who may not embed, and says nothing.
        if !self.guild.may(author, channel, permission::EMBED_LINKS) {
            payload.body.as_object_mut().map(|body| body.remove("embeds"));
        }
        let mut message = Message::blank(self.clock.id(), channel, author, kind::PLAIN);
        if let Some(nonce) = payload.body.get("nonce").filter(|nonce| !nonce.is_null()) {
            Refusal::at_most(25, nonce.as_str().map_or(0, str::len), "characters of nonce")?;
            let earlier = self.history.with_nonce(author, nonce);
            if let Some(earlier) = earlier.filter(|_| payload.body["enforce_nonce"] == true) {
                return Ok(earlier.clone());
            }
            message.nonce = Some(nonce.clone());
        }
        let replied = self.replied_to(channel, &payload.body)?;
        if replied.is_some() {
            self.guild.require(author, channel, permission::READ_HISTORY)?;
        }
        let allowed = &payload.body["allowed_mentions"];
        let pings_replied = allowed.is_null() || allowed["replied_user"] == true;
        payload.apply(&mut message, &self.guild, &mut self.clock)?;
        if let Some((id, replied_author)) = replied {
            (message.kind, message.reply_to) = (kind::REPLY, Some(id));
            message.mentions.users.extend(pings_replied.then_some(replied_author));
        }
        Ok(self.publish(message))
    }

    /// A webhook's token is its own authority, so it asks for no permission.
    pub fn execute_webhook(
        &mut self,
        maker: UserId,
        channel: ChannelId,
        payload: Payload,
    ) -> Result<Message, Refusal> {
        let id = UserId(self.clock.id());
        let application = self.guild.is_bot(maker).then_some(maker.0);
        let mut message = Message::blank(self.clock.id(), channel, id, kind::PLAIN);
        message.webhook = Some(Webhook { application });
        payload.apply(&mut message, &self.guild, &mut self.clock)?;
        Ok(self.publish(message))
    }

    fn replied_to(
        &self,
        channel: ChannelId,
        body: &Value,
    ) -> Result<Option<(MessageId, UserId)>, Refusal> {
        let reference = &body["message_reference"];
        let Some(id) = snowflake(&reference["message_id"]) else { return Ok(None) };
        match self.history.get(channel, MessageId(id)) {
            Ok(replied) => Ok(Some((replied.id, replied.author))),
            Err(_) if reference["fail_if_not_exists"] == false => Ok(None),
            Err(_) => Err(Refusal::invalid("message_reference: Unknown message")),
        }
    }

    /// Stores a new message, and tells those who may see it.
    pub fn publish(&mut self, mut message: Message) -> Message {
        if !message.is_ephemeral() {
            message.pinged = message.mentions.clone();
        }
        if let Some(forgotten) = self.history.insert(message.clone()) {
            self.guild.channels.remove(&forgotten.thread());
        }
        self.announce("MESSAGE_CREATE", &message);
        self.cue(&message);
        message
    }

    fn announce(&mut self, event: &str, message: &Message) {
        if message.is_ephemeral() {
            return;
        }
        let replied = message.reply_to.and_then(|id| self.history.get(message.channel, id).ok());
        let replied = replied.cloned();
        self.broadcast(event, intent::MESSAGES, |guild, viewer| {
            let reads = viewer.intents & intent::MESSAGE_CONTENT != 0;
            let render = |message| wire::message(guild, message, viewer.user, reads);
            guild.may(viewer.user, message.channel, 0).then(|| {
                let mut data = render(message);
                data["guild_id"] = json!(guild.id);
                if message.webhook.is_none() {
                    data["member"] = wire::membership(guild, message.author);
                }
                for (at, user) in message.mentions.users.iter().enumerate() {
                    if guild.members.contains_key(user) {
                        data["mentions"][at]["member"] = wire::membership(guild, *user);
                    }
                }
                if let Some(replied) = &replied {
                    data["referenced_message"] = render(replied);
                }
                if let Some(nonce) = message.nonce.as_ref().filter(|_| event == "MESSAGE_CREATE") {
                    data["nonce"] = nonce.clone();
                }
                data
            })
        });
    }

    pub fn edit(
        &mut self,
        editor: UserId,
        channel: ChannelId,
        id: MessageId,
        payload: Payload,
    ) -> Result<Message, Refusal> {
        self.guild.require(editor, channel, 0)?;
        let message = self.history.get_mut(channel, id)?;
        if message.author != editor {
            return Err(Refusal::new(403, 50005, "Cannot edit a message authored by another user"));
        }
        if self.clock.now().since(id.created()) >= self.limits.old_after {
            if message.edits_when_old >= self.limits.edits_when_old {
                let text = "Maximum number of edits to messages older than 1 hour reached.";
                return Err(Refusal::new(429, 30046, text));
            }
            message.edits_when_old += 1;
        }
        self.rewrite(channel, id, payload)
    }

    /// An edit that asks for no rights, as through an interaction's token.
    pub fn rewrite(
        &mut self,
        channel: ChannelId,
        id: MessageId,
        payload: Payload,
    ) -> Result<Message, Refusal> {
        let stored = self.history.get_mut(channel, id)?;
        let mut message = stored.clone();
        payload.apply(&mut message, &self.guild, &mut self.clock)?;
        message.edited = Some(self.clock.now());
        message.edits += 1;
        *stored = message.clone();
        self.announce("MESSAGE_UPDATE", &message);
        Ok(message)
    }

    pub fn delete(
        &mut self,
        user: UserId,
        channel: ChannelId,
        id: MessageId,
    ) -> Result<(), Refusal> {
        let is_own = self.history.get(channel, id)?.author == user;
        self.guild.require(user, channel, if is_own { 0 } else { permission::MANAGE_MESSAGES })?;
        self.history.remove(channel, id)?;
        self.in_channel("MESSAGE_DELETE", intent::MESSAGES, channel, |_| json!({"id": id}));
        Ok(())
    }

    pub fn delete_in_bulk(
        &mut self,
        user: UserId,
        channel: ChannelId,
        ids: &[MessageId],
    ) -> Result<(), Refusal> {
        self.guild.require(user, channel, permission::MANAGE_MESSAGES)?;
        for id in ids {
            self.history.remove(channel, *id)?;
        }
        self.in_channel("MESSAGE_DELETE_BULK", intent::MESSAGES, channel, |_| json!({"ids": ids}));
        Ok(())
    }

    pub fn pin(
        &mut self,
        user: UserId,
        channel: ChannelId,
        id: MessageId,
        pinned: bool,
    ) -> Result<(), Refusal> {
        self.guild.require(user, channel, permission::PIN)?;
        let message = self.history.get_mut(channel, id)?;
        if std::mem::replace(&mut message.pinned, pinned) != pinned {
            let message = message.clone();
            self.announce("MESSAGE_UPDATE", &message);
            if pinned {
                let notice = Message::blank(self.clock.id(), channel, user, kind::PINNED);
                self.publish(notice);
            }
        }
        Ok(())
    }

    pub fn react(
        &mut self,
        user: UserId,
        channel: ChannelId,
        id: MessageId,
        emoji: &str,
    ) -> Result<(), Refusal> {
        self.guild.require(user, channel, permission::ADD_REACTIONS | permission::READ_HISTORY)?;
        let message = self.history.get_mut(channel, id)?;
        let author = message.author;
        if message.reactions.entry(emoji.into()).or_default().insert(user) {
            self.in_channel("MESSAGE_REACTION_ADD", intent::REACTIONS, channel, |guild| {
                let more =
                    json!({"member": wire::member(guild, user), "message_author_id": author});
                wire::with(wire::reaction(user, id, emoji), more)
            });
        }
        Ok(())
    }

    pub fn unreact(
        &mut self,
        user: UserId,
        channel: ChannelId,
        id: MessageId,
        emoji: &str,
    ) -> Result<(), Refusal> {
        self.guild.require(user, channel, 0)?;
        let reactions = &mut self.history.get_mut(channel, id)?.reactions;
        if reactions.get_mut(emoji).is_some_and(|users| users.remove(&user)) {
            reactions.retain(|_, users| !users.is_empty());
            self.in_channel("MESSAGE_REACTION_REMOVE", intent::REACTIONS, channel, |_| {
                wire::reaction(user, id, emoji)
            });
        }
        Ok(())
    }

    pub fn start_typing(&mut self, user: UserId, channel: ChannelId) -> Result<(), Refusal> {
        self.guild.require_send(user, channel)?;
        let timestamp = self.clock.now().millis() / 1_000;
        self.in_channel("TYPING_START", intent::TYPING, channel, |guild| {
            json!({"user_id": user, "timestamp": timestamp, "member": wire::member(guild, user)})
        });
        Ok(())
    }

    /// The thread takes the id of its message. A notice in the parent channel repeats its name.
    pub fn start_thread(
        &mut self,
        owner: UserId,
        parent: ChannelId,
        from: MessageId,
        name: &str,
    ) -> Result<ChannelId, Refusal> {
        self.guild.require(owner, parent, permission::START_THREADS)?;
        let starter = self.history.get(parent, from)?.clone();
        Refusal::at_most(100, name.chars().count(), "characters of name")?;
        let id = from.thread();
        if self.guild.channels.contains_key(&id) {
            return Err(Refusal::new(400, 160004, "A thread has already been created"));
        }
        let thread = Some(Thread { parent, owner });
        self.guild.channels.insert(id, Channel { thread, ..Channel::named(name) });
        self.broadcast("THREAD_CREATE", intent::GUILDS, |guild, viewer| {
            let thread = wire::channel(guild, id, viewer.user)?;
            guild
                .may(viewer.user, id, 0)
                .then(|| wire::with(thread, json!({"newly_created": true})))
        });
        self.announce("MESSAGE_UPDATE", &starter);
        let notice = Message::blank(self.clock.id(), parent, owner, kind::THREAD_STARTED);
        self.publish(Message { content: name.into(), ..notice });
        Ok(id)
    }

    /// Sends an event to those who can see `channel`.
    fn in_channel(
        &mut self,
        event: &str,
        intent: u64,
        channel: ChannelId,
        data: impl Fn(&Guild) -> Value,
    ) {
        self.broadcast(event, intent, |guild, viewer| {
            let place = json!({"channel_id": channel, "guild_id": guild.id});
            guild.may(viewer.user, channel, 0).then(|| wire::with(data(guild), place))
        });
    }
}
