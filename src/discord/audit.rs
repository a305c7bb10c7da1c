//! Checks a miss over REST: could the bot have answered, and did it after all?

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, PoisonError};

use snowflake::{GuildId, Snowflake};
use tokio::sync::{Mutex, Semaphore};

use super::message::WireMessage;
use super::model::{Channel, Guild, Member};
use super::permissions::{self, TO_ANSWER};
use super::rest::PAGE;
use super::servers::Absence;
use super::{Error, Rest, manner};
use crate::clock;
use crate::core::words::excerpt;
use crate::core::{ChannelId, Message, MessageId, UserId};

const MOST_PAGES: usize = 20;
/// How many threads on a bot's own messages are searched.
const MOST_THREADS: usize = 5;
/// How many audits may wait for a member, before the others make do with their probe's echo.
const MOST_ASKING: usize = 5;

/// Carries out [`Action::Audit`](crate::core::Action::Audit). Clones share what they have seen.
///
/// A miss costs three requests: the member, the history and the thread. Roles and overwrites cost
/// two more, which serve every probe that had been posted by then, so that a fleet that misses
/// together does not spend the rate limit that its next probes need.
#[derive(Clone)]
pub struct Auditor {
    rest: Rest,
    servers: Arc<std::sync::Mutex<HashMap<GuildId, Arc<Server>>>>,
}

/// Each server has rate limits of its own, and one that does not answer must hold up no other.
struct Server {
    id: GuildId,
    seen: Mutex<Option<Seen>>,
    asking: Semaphore,
}

struct Seen {
    /// All of it was read after this probe was posted.
    after: MessageId,
    guild: Arc<Guild>,
    channels: HashMap<ChannelId, Channel>,
}

#[derive(Debug, thiserror::Error)]
enum Doubt {
    #[error("the miss could not be checked: {0}")]
    Rest(#[from] Error),
    #[error(transparent)]
    Away(Absence),
    #[error("the bot is not in the server")]
    Absent,
    #[error("the bot is timed out in the server")]
    TimedOut,
    #[error("the bot lacks {lacks} in #{channel}")]
    Forbidden { lacks: String, channel: String },
    #[error("the bot lacks {lacks} in #{channel}, which its answers may need")]
    Hampered { lacks: String, channel: String },
    #[error("the bot has not been added to the private thread #{0}")]
    ShutOut(String),
    #[error("more than {} messages followed the probe, too many to search", MOST_PAGES * PAGE)]
    Flood,
}

impl Auditor {
    pub fn new(rest: Rest) -> Self {
        Self { rest, servers: Arc::default() }
    }

    fn server(&self, id: GuildId) -> Arc<Server> {
        let new = || Server { id, seen: Mutex::default(), asking: Semaphore::new(MOST_ASKING) };
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        servers.entry(id).or_insert_with(|| Arc::new(new())).clone()
    }

    /// What history holds from the probe on, in the channel and in the threads on the probe and on
    /// the bot's messages, oldest first; or the reason why the miss cannot be held against the bot.
    pub async fn audit(
        &self,
        bot: UserId,
        channel: ChannelId,
        probe: MessageId,
    ) -> Result<Vec<Message>, String> {
        self.examine(bot, channel, probe).await.map_err(|doubt| doubt.to_string())
    }

    /// The echo is second best: it cannot know of a time-out that came while the bot was writing.
    async fn member(
        &self,
        server: &Server,
        bot: UserId,
        probe: MessageId,
    ) -> Result<Member, Doubt> {
        let turn = server.asking.try_acquire();
        match self.rest.members.since(probe, (server.id, bot)).filter(|_| turn.is_err()) {
            Some(member) => Ok(member),
            None => self.rest.member(server.id, bot).await?.ok_or(Doubt::Absent),
        }
    }

    async fn examine(
        &self,
        bot: UserId,
        channel: ChannelId,
        probe: MessageId,
    ) -> Result<Vec<Message>, Doubt> {
        let server = self.server(self.rest.server_of(channel).await?);
        if let Some(absence) = self.rest.servers.absence_since(probe, server.id) {
            return Err(Doubt::Away(absence));
        }
        let (guild, channel) = self.look(&server, channel, probe).await?;
        let member = self.member(&server, bot, probe).await?;
        self.could_answer(&guild, &channel, (bot, &member)).await?;

        let history = self.read_from(probe, channel.id, channel.thread_of()).await?;
        let mut thread = Vec::new();
        if channel.thread_of().is_none() {
            let own = history.iter().filter(|it| it.thread.is_some() && it.speaker() == Some(bot));
            let mut starts: Vec<_> = own.map(|message| message.id).collect();
            starts.sort_unstable();
            for start in [probe].into_iter().chain(starts.into_iter().take(MOST_THREADS)) {
                match self.read_from(start, start.thread(), Some(channel.id)).await {
                    Err(Doubt::Rest(Error::Status { status: 404, .. })) => {}
                    found => thread.extend(found?),
                }
            }
        }

        let bot_of = |id| guild.roles.iter().find(|role| role.id == id)?.bot();
        let speech = history.into_iter().chain(thread).filter_map(|message| {
            let is_here = message.channel_id == channel.id;
            message
                .into_speech(if is_here { channel.thread_of() } else { Some(channel.id) }, bot_of)
        });
        let mut messages: Vec<_> = speech.collect();
        messages.sort_by_key(|message| message.id);
        Ok(messages)
    }

    async fn could_answer(
        &self,
        guild: &Guild,
        channel: &Channel,
        (bot, member): (UserId, &Member),
    ) -> Result<(), Doubt> {
        let (now, name) = (clock::wall(), excerpt(&channel.name, 100));
        let granted = permissions::granted(guild, channel, (bot, member), now);
        let lacks = permissions::needed(TO_ANSWER, channel) - granted;
        if !lacks.is_empty() && permissions::is_timed_out(member, now) {
            return Err(Doubt::TimedOut);
        } else if !lacks.is_empty() {
            return Err(Doubt::Forbidden {
                lacks: permissions::names(lacks, channel),
                channel: name,
            });
        } else if manner::is_shut_out(&self.rest, channel, (bot, granted)).await? {
            return Err(Doubt::ShutOut(name));
        }
        let lacks = manner::missed(&self.rest, channel, (bot, granted)).await?;
        if lacks.is_empty() {
            return Ok(());
        }
        Err(Doubt::Hampered { lacks: permissions::names(lacks, channel), channel: name })
    }

    /// The server and the channel, as they were at some moment since `probe` was posted.
    async fn look(
        &self,
        server: &Server,
        id: ChannelId,
        probe: MessageId,
    ) -> Result<(Arc<Guild>, Channel), Error> {
        let mut slot = server.seen.lock().await;
        let seen = match slot.take().filter(|seen| seen.after >= probe) {
            Some(seen) => slot.insert(seen),
            None => {
                let after = self.rest.latest_mention();
                let guild = Arc::new(self.rest.guild(server.id).await?);
                slot.insert(Seen { after, guild, channels: HashMap::new() })
            }
        };
        let channel = match seen.channels.entry(id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => unknown.insert(self.rest.channel(id).await?).clone(),
        };
        Ok((seen.guild.clone(), channel))
    }

    async fn read_from(
        &self,
        first: MessageId,
        channel: ChannelId,
        parent: Option<ChannelId>,
    ) -> Result<Vec<WireMessage>, Doubt> {
        let (mut messages, mut after) = (Vec::new(), MessageId(first.0.saturating_sub(1)));
        for _ in 0..MOST_PAGES {
            let mut page = self.rest.history(channel, after, parent.is_some()).await?;
            page.retain(|message| message.id > after);
            after = page.iter().map(|message| message.id).max().unwrap_or(after);
            let is_last = page.len() < PAGE;
            messages.append(&mut page);
            if is_last {
                return Ok(messages);
            }
        }
        Err(Doubt::Flood)
    }
}
