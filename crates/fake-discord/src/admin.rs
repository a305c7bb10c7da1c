//! What a test can do as the server's people: set it up, speak in it, and look at it.

use serde_json::{Value, json};
use snowflake::{RoleId, Snowflake};

use super::guild::{Channel, Role, Thread};
use super::payload::Payload;
use super::sessions::intent;
use super::{FakeDiscord, Limits, Message, Refusal, wire};
use botcanary_core::{ChannelId, MessageId, UserId};

impl FakeDiscord {
    pub fn add_person(&self, name: &str) -> UserId {
        self.world.write(|world| world.add_account(name, false))
    }

    /// A bot account without a script, for a real program to log in to with
    /// [`token_of`](Self::token_of). All privileged intents are switched on for it.
    pub fn add_account(&self, name: &str) -> UserId {
        self.world.write(|world| world.add_account(name, true))
    }

    pub fn add_channel(&self, name: &str) -> ChannelId {
        self.world.write(|world| world.add_channel(Channel::named(name)))
    }

    pub fn add_voice_channel(&self, name: &str) -> ChannelId {
        self.world
            .write(|world| world.add_channel(Channel { is_voice: true, ..Channel::named(name) }))
    }

    pub fn add_private_thread(
        &self,
        parent: ChannelId,
        name: &str,
        members: &[UserId],
    ) -> ChannelId {
        let thread = Some(Thread { parent, owner: self.owner });
        let invited = Some(members.iter().copied().collect());
        self.world
            .write(|world| world.add_channel(Channel { thread, invited, ..Channel::named(name) }))
    }

    /// Posts through a webhook that `maker` has made. Only a bot's belongs to an application.
    pub fn say_by_webhook(
        &self,
        maker: UserId,
        channel: ChannelId,
        text: &str,
    ) -> Result<Message, Refusal> {
        self.world
            .write(|world| world.execute_webhook(maker, channel, json!({"content": text}).into()))
    }

    pub fn add_role(&self, name: &str, permissions: u64) -> RoleId {
        self.world.write(|world| world.add_role(Role { name: name.into(), permissions, bot: None }))
    }

    pub fn everyone(&self) -> RoleId {
        self.world.read(|world| world.guild.everyone())
    }

    /// The role that Discord made for `bot` when it joined.
    pub fn managed_role(&self, bot: UserId) -> Option<RoleId> {
        self.world.read(|world| {
            world.guild.roles.iter().find(|(_, role)| role.bot == Some(bot)).map(|(id, _)| *id)
        })
    }

    pub fn give_role(&self, user: UserId, role: RoleId) {
        self.world.write(|world| {
            world.guild.members.get_mut(&user).map(|roles| roles.insert(role));
            world.tell(user, "GUILD_MEMBER_UPDATE", |guild| {
                wire::with(wire::member(guild, user), json!({"guild_id": guild.id}))
            });
        });
    }

    pub fn set_permissions(&self, role: RoleId, permissions: u64) {
        self.world.write(|world| {
            world.guild.roles.entry(role).and_modify(|role| role.permissions = permissions);
            world.announce_role("GUILD_ROLE_UPDATE", role);
        });
    }

    /// Sets the channel's overwrite for `who`, the id of a role or a member.
    pub fn overwrite(&self, channel: ChannelId, who: u64, allow: u64, deny: u64) {
        self.world.write(|world| {
            if let Some(channel) = world.guild.channels.get_mut(&channel) {
                channel.overwrites.insert(who, (allow, deny));
            }
            world.announce_channel("CHANNEL_UPDATE", channel);
        });
    }

    /// Takes `user` off the server. The account and its token live on.
    pub fn leave(&self, user: UserId) {
        self.world.write(|world| world.leave(user));
    }

    /// Follows an invite link that asks for `permissions`.
    pub fn join(&self, user: UserId, permissions: u64) {
        self.world.write(|world| world.join(user, permissions));
    }

    /// The Message Content switch of the developer portal.
    pub fn allow_message_content(&self, bot: UserId, allowed: bool) {
        self.world.write(|world| {
            if let Some(account) = world.guild.accounts.get_mut(&bot) {
                account.privileged &= !intent::MESSAGE_CONTENT;
                account.privileged |= if allowed { intent::MESSAGE_CONTENT } else { 0 };
            }
        });
    }

    pub fn set_limits(&self, limits: Limits) {
        self.world.write(|world| world.limits = limits);
    }

    /// Sets Discord's clock ahead of this machine's, or behind it. Ids never go back, so set it
    /// behind only by less than the test has run.
    pub fn set_clock_ahead(&self, millis: i64) {
        self.world.write(|world| world.clock.ahead_ms = millis);
    }

    /// The address that clients are told to connect to, for a test that puts a proxy in front.
    pub fn set_gateway_url(&self, url: &str) {
        self.world.write(|world| world.gateway_url = url.into());
    }

    /// Posts plain text as a person or a bot. Its mentions ping.
    pub fn say(&self, author: UserId, channel: ChannelId, text: &str) -> Result<Message, Refusal> {
        self.post(author, channel, json!({"content": text}))
    }

    /// Posts a message, given as the body of Discord's Create Message.
    pub fn post(
        &self,
        author: UserId,
        channel: ChannelId,
        body: Value,
    ) -> Result<Message, Refusal> {
        self.world.write(|world| world.post(author, channel, Payload::from(body)))
    }

    /// Posts `text` with a file.
    pub fn upload(
        &self,
        author: UserId,
        channel: ChannelId,
        text: &str,
        name: &str,
        content: &'static str,
    ) -> Result<Message, Refusal> {
        let files = vec![(name.to_owned(), content.into())];
        let payload = Payload { body: json!({"content": text}), files };
        self.world.write(|world| world.post(author, channel, payload))
    }

    /// Edits a message as its author.
    pub fn edit(&self, message: &Message, body: Value) -> Result<Message, Refusal> {
        let Message { author, channel, id, .. } = *message;
        self.world.write(|world| world.edit(author, channel, id, Payload::from(body)))
    }

    /// Deletes a message as the server's owner.
    pub fn delete(&self, message: &Message) -> Result<(), Refusal> {
        self.world.write(|world| world.delete(self.owner, message.channel, message.id))
    }

    /// Deletes several messages at once, as the server's owner.
    pub fn delete_in_bulk(&self, channel: ChannelId, ids: &[MessageId]) -> Result<(), Refusal> {
        self.world.write(|world| world.delete_in_bulk(self.owner, channel, ids))
    }

    pub fn react(&self, user: UserId, message: &Message, emoji: &str) -> Result<(), Refusal> {
        self.world.write(|world| world.react(user, message.channel, message.id, emoji))
    }

    pub fn unreact(&self, user: UserId, message: &Message, emoji: &str) -> Result<(), Refusal> {
        self.world.write(|world| world.unreact(user, message.channel, message.id, emoji))
    }

    pub fn start_typing(&self, user: UserId, channel: ChannelId) -> Result<(), Refusal> {
        self.world.write(|world| world.start_typing(user, channel))
    }

    pub fn start_thread(&self, user: UserId, from: &Message) -> Result<ChannelId, Refusal> {
        self.world.write(|world| world.start_thread(user, from.channel, from.id, "thread"))
    }

    /// A channel's messages as they are now, oldest first, without the ephemeral ones.
    pub fn messages(&self, channel: ChannelId) -> Vec<Message> {
        self.world.read(|world| world.history.visible(channel, ..).cloned().collect())
    }

    /// The messages of a channel, each followed by those of its thread.
    pub fn messages_and_threads(&self, channel: ChannelId) -> Vec<Message> {
        let with_thread = |message: Message| {
            let thread = self.messages(message.id.thread());
            [message].into_iter().chain(thread)
        };
        self.messages(channel).into_iter().flat_map(with_thread).collect()
    }

    pub fn message(&self, channel: ChannelId, id: MessageId) -> Option<Message> {
        self.world.read(|world| world.history.get(channel, id).ok().cloned())
    }

    /// The messages of `channel` that pinged `user` by name.
    pub fn pings(&self, channel: ChannelId, user: UserId) -> Vec<Message> {
        let mut messages = self.messages(channel);
        messages.retain(|message| message.pinged.users.contains(&user));
        messages
    }

    /// The slash commands that the canary has registered.
    pub fn commands(&self) -> Vec<Value> {
        let ours = (self.guild, self.canary);
        self.world.read(|world| world.commands.get(&ours).cloned().unwrap_or_default())
    }

    /// How often `bot` has sent IDENTIFY with its token.
    pub fn identifies(&self, bot: UserId) -> u32 {
        self.world.read(|world| world.sessions.identifies(bot))
    }

    pub fn is_online(&self, user: UserId) -> bool {
        self.world.read(|world| world.sessions.is_online(user))
    }
}
