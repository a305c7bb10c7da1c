//! Which server each channel is in, which of those servers the canary serves, and which of them
//! Discord has lately kept from it.
//!
//! The settings name only channels. A server is served once one of them turns out to be in it, and
//! whatever happens in any other is ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use snowflake::GuildId;
use tokio::sync::watch;

use super::LINK;
use crate::core::{BotSettings, ChannelId, MessageId, UserId};

/// How many channels are remembered, beside those that the settings name.
const MOST_CHANNELS: usize = 8_192;

/// Clones share what they know.
#[derive(Clone, Default)]
pub struct Servers {
    known: Arc<Mutex<Known>>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct Known {
    home: Option<GuildId>,
    /// The channels that the settings name for each bot.
    bots: BTreeMap<UserId, BTreeSet<ChannelId>>,
    named: BTreeMap<ChannelId, Option<GuildId>>,
    others: BTreeMap<ChannelId, GuildId>,
    served: BTreeSet<GuildId>,
    gaps: BTreeMap<GuildId, Gap>,
}

/// The latest stretch in which nothing was heard from a server.
struct Gap {
    absence: Absence,
    /// The first message that was heard after it. That needs no clock to be compared with a probe.
    ended_by: Option<MessageId>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Absence {
    #[error("the bot's server had an outage at Discord")]
    Outage,
    #[error("the canary was removed from the bot's server")]
    Removed,
}

impl Servers {
    /// `None` until Discord has told of the channel.
    pub fn of(&self, channel: ChannelId) -> Option<GuildId> {
        self.lock().of(channel)
    }

    /// The server of `discord.channel`, and each that has a bot's `channel`, `watch` or `posts`.
    pub fn served(&self) -> BTreeSet<GuildId> {
        self.lock().served.clone()
    }

    /// Fires when [`Self::served`] has changed, or a served server is back.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Takes the bots that are watched from now on.
    pub fn name(&self, bots: &[Arc<BotSettings>]) {
        let mut channels = BTreeMap::<_, BTreeSet<_>>::new();
        for bot in bots.iter().filter(|bot| bot.link.name == LINK.name) {
            channels.entry(bot.user).or_default().extend(channels_of(bot));
        }
        self.name_channels(channels);
    }

    pub(super) fn name_channels(&self, bots: BTreeMap<UserId, BTreeSet<ChannelId>>) {
        let mut known = self.lock();
        let named = bots.values().flatten().map(|id| (*id, known.of(*id))).collect();
        for (channel, guild) in std::mem::replace(&mut known.named, named) {
            guild.inspect(|guild| known.remember(channel, *guild));
        }
        known.bots = bots;
        self.recount(&mut known);
    }

    pub(super) fn set_home(&self, guild: GuildId) {
        let mut known = self.lock();
        known.home = Some(guild);
        self.recount(&mut known);
    }

    /// Learns where a channel is. Returns whether that server is served.
    pub(super) fn note(&self, channel: ChannelId, guild: GuildId) -> bool {
        let mut known = self.lock();
        match known.named.get_mut(&channel).map(|place| place.replace(guild)) {
            Some(before) if before != Some(guild) => self.recount(&mut known),
            Some(_) => {}
            None => known.remember(channel, guild),
        }
        known.served.contains(&guild)
    }

    pub(super) fn serves(&self, guild: GuildId) -> bool {
        self.lock().served.contains(&guild)
    }

    /// Whether `user` is a watched bot with no channel in `guild`. What it says there, and what is
    /// said to it, is no evidence: the people of that server must not get it restarted.
    pub(super) fn is_foreign(&self, user: UserId, guild: GuildId) -> bool {
        let known = self.lock();
        let Some(channels) = known.bots.get(&user) else { return false };
        !channels.iter().any(|channel| known.of(*channel).or(known.home) == Some(guild))
    }

    pub(super) fn lose(&self, guild: GuildId, absence: Absence) {
        let mut known = self.lock();
        if known.served.contains(&guild) {
            known.gaps.insert(guild, Gap { absence, ended_by: None });
        }
    }

    pub(super) fn regain(&self, guild: GuildId) {
        if self.lock().gaps.get(&guild).is_some_and(|gap| gap.ended_by.is_none()) {
            self.changed.send_replace(());
        }
    }

    /// A new message has come from `guild`.
    pub(super) fn heard(&self, guild: GuildId, message: MessageId) {
        if let Some(gap) = self.lock().gaps.get_mut(&guild) {
            gap.ended_by.get_or_insert(message);
        }
    }

    /// Why `guild` was out of reach at some time since `probe` was posted, if it was.
    pub(super) fn absence_since(&self, probe: MessageId, guild: GuildId) -> Option<Absence> {
        let known = self.lock();
        let gap = known.gaps.get(&guild)?;
        gap.ended_by.is_none_or(|first| probe < first).then_some(gap.absence)
    }

    fn recount(&self, known: &mut Known) {
        let served = known.named.values().flatten().copied().chain(known.home).collect();
        if std::mem::replace(&mut known.served, served) != known.served {
            self.changed.send_replace(());
        }
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    fn of(&self, channel: ChannelId) -> Option<GuildId> {
        self.named.get(&channel).copied().flatten().or_else(|| self.others.get(&channel).copied())
    }

    /// The newest gives way, since that is most likely a thread that nobody will write in again.
    fn remember(&mut self, channel: ChannelId, guild: GuildId) {
        if self.others.len() >= MOST_CHANNELS && !self.others.contains_key(&channel) {
            self.others.pop_last();
        }
        self.others.insert(channel, guild);
    }
}

/// Every channel that the settings name for `bot`.
pub(crate) fn channels_of(bot: &BotSettings) -> impl Iterator<Item = ChannelId> {
    let posts = bot.posts.iter().map(|post| post.channel);
    bot.watch.iter().flatten().copied().chain(posts).chain([bot.channel])
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOME: GuildId = GuildId(1);
    const OTHER: GuildId = GuildId(2);
    const CHANNEL: ChannelId = ChannelId(20);

    fn with_a_bot_in_the_other() -> Servers {
        let servers = Servers::default();
        servers.set_home(HOME);
        servers.name_channels([(UserId(7), [CHANNEL].into())].into());
        servers.note(CHANNEL, OTHER);
        servers
    }

    #[test]
    fn a_server_is_served_for_as_long_as_a_bot_has_a_channel_in_it() {
        let servers = with_a_bot_in_the_other();
        assert!(!servers.note(ChannelId(30), GuildId(3)));
        assert_eq!(servers.served(), [HOME, OTHER].into());
        let changes = servers.changes();
        servers.name_channels([(UserId(7), [ChannelId(30)].into())].into());
        assert_eq!(servers.served(), [HOME, GuildId(3)].into());
        assert!(changes.has_changed().unwrap());
        assert_eq!(servers.of(CHANNEL), Some(OTHER));
    }

    #[test]
    fn no_flood_of_channels_makes_it_forget_one_that_is_named() {
        let servers = with_a_bot_in_the_other();
        (100..20_000).for_each(|id| assert!(!servers.note(ChannelId(id), GuildId(3))));
        assert_eq!(servers.lock().others.len(), MOST_CHANNELS);
        assert_eq!(servers.of(CHANNEL), Some(OTHER));
    }

    #[test]
    fn an_outage_spoils_the_probes_of_its_server_until_the_first_message_after_it() {
        let servers = with_a_bot_in_the_other();
        servers.lose(OTHER, Absence::Outage);
        servers.heard(HOME, MessageId(50));
        assert_eq!(servers.absence_since(MessageId(60), OTHER), Some(Absence::Outage));
        assert_eq!(servers.absence_since(MessageId(40), HOME), None);
        servers.heard(OTHER, MessageId(70));
        servers.heard(OTHER, MessageId(80));
        assert_eq!(servers.absence_since(MessageId(60), OTHER), Some(Absence::Outage));
        assert_eq!(servers.absence_since(MessageId(70), OTHER), None);
    }
}
