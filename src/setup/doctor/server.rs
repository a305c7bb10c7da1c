//! The servers: who may do what in each channel, and whether each bot is there to be probed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use snowflake::{GuildId, RoleId};

use super::Section;
use super::account::failed;
use crate::clock;
use crate::config::Config;
use crate::core::words::{excerpt, list};
use crate::core::{BotSettings, ChannelId, UserId};
use crate::discord::model::{Channel, Guild, Member};
use crate::discord::permissions::{
    self, Permissions, TO_ALERT, TO_ANSWER, TO_PIN, TO_PROBE, TO_SEARCH,
};
use crate::discord::{Error, Identity, Rest, channels_of, manner};
use crate::supervisor::Finding;

const VIEW: Permissions = Permissions::VIEW_CHANNEL;
const COPY_ID: &str = "With Developer Mode on, right-click it in Discord and choose Copy ID.";

pub(crate) async fn examine_server(
    rest: &Rest,
    identity: Identity,
    config: &Config,
    bots: &[Arc<BotSettings>],
) -> Vec<Section> {
    let Some(section) = &config.discord else { return Vec::new() };
    let alerts = section.alerts_channel();
    let probed = bots.iter().filter(|bot| !bot.passive).map(|bot| bot.channel);
    let probed: BTreeSet<_> = probed.chain([section.channel]).collect();
    let watched = bots.iter().flat_map(|bot| bot.watch.iter().flatten().copied());
    let mut needs: BTreeMap<_, _> = watched.map(|channel| (channel, VIEW)).collect();
    needs.extend(bots.iter().flat_map(|bot| &bot.posts).map(|post| (post.channel, TO_SEARCH)));
    needs.extend(probed.iter().map(|channel| (*channel, TO_PROBE)));
    needs.insert(alerts, TO_ALERT);

    let mut places = BTreeMap::<_, BTreeMap<_, _>>::from([(identity.guild, [].into())]);
    let (mut channels, mut members) = (Vec::new(), Vec::new());
    for id in
        needs.keys().copied().chain(bots.iter().map(|bot| bot.channel)).collect::<BTreeSet<_>>()
    {
        match rest.channel(id).await {
            Ok(channel @ Channel { guild_id: Some(guild), .. }) => {
                places.entry(guild).or_default().insert(id, channel);
            }
            Err(error) if error.is_passing() => {
                let what = format!("the channel {id} could not be read: {error}");
                channels.push(Finding::fault(what, "Try again, and see discordstatus.com."));
            }
            _ => channels.push(Finding::fault(
                format!("the canary cannot see a channel {id} in any of its servers"),
                format!(
                    "Invite it to that server (`botcanary invite`) and give it View Channel there, \
                     or check the id. {COPY_ID}"
                ),
            )),
        }
    }
    let (operators, are_several) = (&section.operators, places.len() > 1);
    let mut strangers = BTreeSet::from_iter(operators.iter().copied());
    for (guild, here) in places {
        let is_here = |bot: &&Arc<BotSettings>| channels_of(bot).any(|id| here.contains_key(&id));
        let bots: Vec<_> = bots.iter().filter(is_here).cloned().collect();
        let server =
            match Server::read(rest, (identity.canary, guild), here, &bots, operators).await {
                Ok(server) => server,
                Err(error) => {
                    channels.push(failed(error));
                    strangers.clear();
                    continue;
                }
            };
        if are_several {
            let heading = format!("in the server {}:", excerpt(&server.guild.name, 100));
            channels.push(Finding::Fine(heading));
        }
        for (id, channel) in &server.channels {
            channels.extend(needs.get(id).map(|needs| server.our_rights(channel, *needs)));
            if probed.contains(id) {
                channels.push(server.readers(channel, &bots));
            } else if *id == alerts {
                channels.extend(server.as_alert_channel(channel, &bots));
            }
            if *id == alerts && guild != identity.guild {
                channels.push(Finding::fault(
                    format!("{} is not in the server of `discord.channel`", named(channel)),
                    "Set `discord.alerts` to a channel of that server.",
                ));
            } else if *id == alerts && !server.granted(identity.canary, channel).contains(TO_PIN) {
                let what = format!("the canary cannot pin its board in {}", named(channel));
                channels.push(Finding::advice(what, allow(TO_PIN, "the canary", channel)));
            }
        }
        if guild == identity.guild && are_several {
            channels.extend(server.as_home_of_several(config, alerts));
        }
        for bot in &bots {
            let mut finding = server.bot(bot);
            if !bot.passive && matches!(finding, Some(Finding::Fine(_))) {
                let further = server.further_needs(rest, bot).await;
                finding = further.unwrap_or_else(|error| Some(failed(error))).or(finding);
            }
            members.extend(finding);
            members.extend(server.posting_rights(bot));
        }
        strangers.retain(|id| !server.is_role(*id) && !server.members.contains_key(&UserId(*id)));
        members.extend(operators.iter().filter_map(|operator| server.mute_role(*operator, alerts)));
    }
    members.extend(strangers.into_iter().map(|id| {
        Finding::fault(
            format!("the operator {id} is no member or role here, so no page reaches them"),
            format!("Check `discord.operators`. {COPY_ID}"),
        )
    }));
    vec![
        Section { title: "Channels", findings: channels },
        Section { title: "Bots and operators", findings: members },
    ]
}

/// What Discord says of the things that the settings name in one server.
struct Server {
    canary: UserId,
    guild: Guild,
    channels: BTreeMap<ChannelId, Channel>,
    members: BTreeMap<UserId, Member>,
}

impl Server {
    async fn read(
        rest: &Rest,
        (canary, guild): (UserId, GuildId),
        channels: BTreeMap<ChannelId, Channel>,
        bots: &[Arc<BotSettings>],
        operators: &[u64],
    ) -> Result<Self, Error> {
        let guild = rest.guild(guild).await?;
        let mut server = Self { canary, guild, channels, members: [].into() };
        let overwrites =
            server.channels.values().flat_map(|channel| &channel.permission_overwrites);
        let ids = overwrites.map(|overwrite| overwrite.id.0).chain(operators.iter().copied());
        let people = ids.filter(|id| !server.is_role(*id)).map(UserId);
        let users: BTreeSet<_> = people.chain(bots.iter().map(|bot| bot.user)).collect();
        for user in users.into_iter().chain([canary]) {
            let member = rest.member(server.guild.id, user).await?;
            server.members.extend(member.map(|member| (user, member)));
        }
        Ok(server)
    }

    fn is_role(&self, id: u64) -> bool {
        self.guild.roles.iter().any(|role| role.id.0 == id)
    }

    fn granted(&self, user: UserId, channel: &Channel) -> Permissions {
        self.members.get(&user).map_or(Permissions::empty(), |member| {
            permissions::granted(&self.guild, channel, (user, member), clock::wall())
        })
    }

    /// Whether somebody with this role and nothing else can read the channel.
    fn role_reads(&self, role: RoleId, channel: &Channel) -> bool {
        let holder = Member { roles: vec![role], ..Member::default() };
        permissions::granted(&self.guild, channel, (UserId(0), &holder), clock::wall())
            .contains(VIEW)
    }

    fn our_rights(&self, channel: &Channel, needs: Permissions) -> Finding {
        let lacks = permissions::needed(needs, channel) - self.granted(self.canary, channel);
        if needs != VIEW && !channel.holds_messages() {
            let what =
                format!("{} is a category or a forum, and takes no messages", named(channel));
            Finding::fault(what, format!("Name a text channel. {COPY_ID}"))
        } else if lacks.is_empty() {
            Finding::Fine(format!("the canary has what it needs in {}", named(channel)))
        } else {
            lacking(lacks, "the canary", channel)
        }
    }

    fn readers(&self, channel: &Channel, bots: &[Arc<BotSettings>]) -> Finding {
        if channel.is_private_thread() {
            let readers = "its members and those with Manage Threads can read it";
            return Finding::Fine(format!("{} is a private thread: {readers}", named(channel)));
        } else if self.role_reads(RoleId(self.guild.id.0), channel) {
            return Finding::advice(
                format!(
                    "everyone in the server can read {}, and all that bots say there",
                    named(channel)
                ),
                "Under Edit Channel, Permissions, switch on Private Channel, and add the canary \
                 and the bots.",
            );
        }
        let belongs = |user| {
            user == self.canary
                || bots.iter().any(|bot| bot.user == user && bot.channel == channel.id)
        };
        let roles =
            self.guild.roles.iter().filter(|role| {
                !role.bot().is_some_and(belongs) && self.role_reads(role.id, channel)
            });
        let is_let_in = |user: UserId| {
            let mut overwrites = channel.permission_overwrites.iter();
            overwrites.any(|overwrite| overwrite.id.0 == user.0 && overwrite.allow.contains(VIEW))
        };
        let users = self.members.values().filter_map(|member| member.user.as_ref());
        let users = users.filter(|user| !belongs(user.id) && is_let_in(user.id));
        let others = roles
            .map(|role| format!("the role {}", excerpt(&role.name, 40)))
            .chain(users.map(|user| excerpt(&user.username, 40)));
        let others = list(["the owner".to_owned()].into_iter().chain(others), 12);
        Finding::Fine(format!(
            "{} is private. Besides its bots, {others} can read it",
            named(channel)
        ))
    }

    fn as_alert_channel(&self, channel: &Channel, bots: &[Arc<BotSettings>]) -> Option<Finding> {
        let readers = bots.iter().filter(|bot| self.granted(bot.user, channel).contains(VIEW));
        let readers = list(readers.map(|bot| &bot.name), 5);
        (!readers.is_empty()).then(|| {
            Finding::advice(
                format!("{readers} can read {}, and may take alerts into a prompt", named(channel)),
                "Make it private to the canary and the people who are paged.",
            )
        })
    }

    /// What keeps the bots of other servers from being named, or from being acted on, at home.
    fn as_home_of_several(&self, config: &Config, alerts: ChannelId) -> Vec<Finding> {
        let Some(discord) = &config.discord else { return Vec::new() };
        let is_open = |it: &Channel| self.role_reads(RoleId(self.guild.id.0), it);
        let mut findings = Vec::new();
        if discord.alerts.is_none() || self.channels.get(&alerts).is_some_and(is_open) {
            findings.push(Finding::advice(
                "the board and the pages will not name the bots of other servers",
                "Set `discord.alerts` to a channel that is hidden from @everyone.",
            ));
        }
        if discord.operators.iter().all(|id| self.is_role(*id)) {
            findings.push(Finding::advice(
                "nobody may act on the bots of all servers, since a role counts only in its own",
                "List the people who look after them all, by their user ids, in `discord.operators`.",
            ));
        }
        findings
    }

    /// `None` if its probe channel is in another server, or out of sight, which is a fault of its own.
    fn bot(&self, bot: &BotSettings) -> Option<Finding> {
        let BotSettings { name, user, .. } = bot;
        let check_id = format!("Check `bot` in its file. {COPY_ID}");
        let Some(member) = self.members.get(user) else {
            return Some(if self.is_role(user.0) {
                Finding::fault(format!("{name}'s id is that of a role, not of the bot"), check_id)
            } else {
                let server = excerpt(&self.guild.name, 100);
                Finding::fault(format!("{name} is not in the server {server}"), check_id)
            });
        };
        if member.user.as_ref().is_some_and(|user| !user.bot) {
            return Some(Finding::fault(format!("{name}'s id is that of a person"), check_id));
        } else if bot.passive {
            return Some(Finding::Fine(format!("{name} is in the server, and is sent no probes")));
        }
        let channel = self.channels.get(&bot.channel)?;
        let lacks = permissions::needed(TO_ANSWER, channel) - self.granted(*user, channel);
        Some(if lacks.is_empty() {
            Finding::Fine(format!("{name} may see and write in {}", named(channel)))
        } else if permissions::is_timed_out(member, clock::wall()) {
            Finding::fault(
                format!("{name} is timed out"),
                "Right-click it, and remove the time-out.",
            )
        } else {
            lacking(lacks, name.as_str(), channel)
        })
    }

    /// Whether `bot` may write where its `posts` go. A webhook of its own needs no rights, so a
    /// lack is no fault.
    fn posting_rights(&self, bot: &BotSettings) -> Vec<Finding> {
        let ids = BTreeSet::from_iter(bot.posts.iter().map(|post| post.channel));
        let channels = ids.iter().filter_map(|id| self.channels.get(id));
        let finding = |channel| {
            let lacks = permissions::needed(TO_ANSWER, channel) - self.granted(bot.user, channel);
            if lacks.is_empty() {
                return Finding::Fine(format!("{} may post in {}", bot.name, named(channel)));
            }
            let (names, place) = (permissions::names(lacks, channel), named(channel));
            let what = format!("{} lacks {names} in {place}, where it is to post", bot.name);
            Finding::advice(what, allow(lacks, bot.name.as_str(), channel))
        };
        channels.filter(|_| self.members.contains_key(&bot.user)).map(finding).collect()
    }

    /// What may yet keep a bot from answering in a channel that it may see and write in.
    async fn further_needs(
        &self,
        rest: &Rest,
        bot: &BotSettings,
    ) -> Result<Option<Finding>, Error> {
        let Some(channel) = self.channels.get(&bot.channel) else { return Ok(None) };
        let (name, granted) = (bot.name.as_str(), self.granted(bot.user, channel));
        if manner::is_shut_out(rest, channel, (bot.user, granted)).await? {
            return Ok(Some(Finding::fault(
                format!("{name} has not been added to the private thread {}", named(channel)),
                "Mention it there yourself, which adds it.",
            )));
        }
        let missed = manner::missed(rest, channel, (bot.user, granted)).await?;
        if !missed.is_empty() {
            return Ok(Some(lacking(missed, name, channel)));
        }
        let withheld = manner::withheld(channel, granted);
        Ok((!withheld.is_empty()).then(|| {
            let names = permissions::names(withheld, channel);
            Finding::advice(
                format!(
                    "{name} lacks {names} in {}, which replies or threads need",
                    named(channel)
                ),
                allow(withheld, name, channel),
            )
        }))
    }

    fn mute_role(&self, id: u64, alerts: ChannelId) -> Option<Finding> {
        let role = self.guild.roles.iter().find(|role| role.id.0 == id && id != self.guild.id.0)?;
        let channel = self.channels.get(&alerts)?;
        (!permissions::may_ping(role, self.granted(self.canary, channel))).then(|| {
            Finding::advice(
                format!("a page would notify nobody in the role {}", excerpt(&role.name, 40)),
                format!(
                    "Under Server Settings, Roles, allow anyone to @mention it. Or in {}, allow \
                     the canary to mention @everyone, @here and All Roles.",
                    named(channel)
                ),
            )
        })
    }
}

fn named(channel: &Channel) -> String {
    format!("#{}", excerpt(&channel.name, 100))
}

fn lacking(lacks: Permissions, who: &str, channel: &Channel) -> Finding {
    let what = format!("{who} lacks {} in {}", permissions::names(lacks, channel), named(channel));
    Finding::fault(what, allow(lacks, who, channel))
}

fn allow(permissions: Permissions, who: &str, channel: &Channel) -> String {
    let names = permissions::names(permissions, channel);
    format!("Under Edit Channel, Permissions, add {who} and allow {names}.")
}
