//! Who may do what in a channel, worked out as Discord documents it.
//!
//! serenity works this out only from its own whole models, and leaves out threads and time-outs.

pub(crate) use serenity::model::Permissions;

use super::model::{Channel, Guild, Member, Role};
use crate::core::words::list;
use crate::core::{Time, UserId};

/// Discord may go past 64 bits, which serenity refuses. Those that we need are below.
pub(crate) fn parse(digits: &str) -> Permissions {
    Permissions::from_bits_retain(digits.parse::<u128>().unwrap_or(0) as u64)
}

/// What a bot needs to hear a probe and answer it.
pub(crate) const TO_ANSWER: Permissions =
    Permissions::VIEW_CHANNEL.union(Permissions::SEND_MESSAGES);
/// What the canary needs in a probe channel.
pub(crate) const TO_PROBE: Permissions = TO_ANSWER.union(Permissions::READ_MESSAGE_HISTORY);
/// What the canary needs where a bot's `posts` go.
pub(crate) const TO_SEARCH: Permissions =
    Permissions::VIEW_CHANNEL.union(Permissions::READ_MESSAGE_HISTORY);
/// What the canary needs where it posts the board, cards and charts.
pub(crate) const TO_ALERT: Permissions =
    TO_PROBE.union(Permissions::EMBED_LINKS).union(Permissions::ATTACH_FILES);
/// What the canary needs to nudge an agent, and a bot to answer a ping without a reply.
pub(crate) const TO_REACT: Permissions =
    Permissions::ADD_REACTIONS.union(Permissions::READ_MESSAGE_HISTORY);
/// Pin Messages is newer than serenity's list.
pub(crate) const TO_PIN: Permissions = Permissions::from_bits_retain(1 << 51);

/// `usual`, and what `channel` asks for on top: a voice channel's chat takes Connect.
pub(crate) fn needed(usual: Permissions, channel: &Channel) -> Permissions {
    let is_chatting = channel.is_voice() && usual.intersects(TO_PROBE - Permissions::VIEW_CHANNEL);
    if is_chatting { usual | Permissions::CONNECT } else { usual }
}

/// What the roles of `member` add up to, before any channel has its say.
pub(super) fn by_roles(guild: &Guild, member: &Member) -> Permissions {
    // The role @everyone has the server's id.
    let is_held = |role: &&Role| role.id.0 == guild.id.0 || member.roles.contains(&role.id);
    guild.roles.iter().filter(is_held).map(|role| role.permissions).collect()
}

/// What `user` may do in `channel`. In a thread, Send Messages stands for sending there.
pub(crate) fn granted(
    guild: &Guild,
    channel: &Channel,
    (user, member): (UserId, &Member),
    now: Time,
) -> Permissions {
    let is_everyone = |id: u64| id == guild.id.0;
    let is_held = |id: u64| !is_everyone(id) && member.roles.iter().any(|role| role.0 == id);
    let mut granted = by_roles(guild, member);
    if guild.owner_id == Some(user) || granted.contains(Permissions::ADMINISTRATOR) {
        return Permissions::all() | TO_PIN;
    }
    let layers: [&dyn Fn(u64) -> bool; 3] = [&is_everyone, &is_held, &|id| id == user.0];
    for applies in layers {
        let layer = channel.permission_overwrites.iter().filter(|each| applies(each.id.0));
        layer.clone().for_each(|overwrite| granted.remove(overwrite.deny));
        layer.for_each(|overwrite| granted.insert(overwrite.allow));
    }
    if channel.thread_of().is_some() {
        let is_open = !channel.is_locked() || granted.contains(Permissions::MANAGE_THREADS);
        let may_send = is_open && granted.contains(Permissions::SEND_MESSAGES_IN_THREADS);
        granted.set(Permissions::SEND_MESSAGES, may_send);
    }
    if is_timed_out(member, now) {
        granted &= Permissions::VIEW_CHANNEL | Permissions::READ_MESSAGE_HISTORY;
    }
    granted
}

/// Whether a mention of `role` notifies its members. If not, it looks the same, and is no error.
pub(crate) fn may_ping(role: &Role, granted: Permissions) -> bool {
    role.mentionable || granted.contains(Permissions::MENTION_EVERYONE)
}

pub(crate) fn is_timed_out(member: &Member, now: Time) -> bool {
    member.communication_disabled_until.is_some_and(|until| until > now)
}

/// The permissions as Discord's settings name them: `View Channel and Send Messages`.
pub(crate) fn names(permissions: Permissions, channel: &Channel) -> String {
    let is_thread = channel.thread_of().is_some();
    let send = if is_thread { "Send Messages in Threads" } else { "Send Messages" };
    let all = [
        (Permissions::VIEW_CHANNEL, "View Channel"),
        (Permissions::SEND_MESSAGES, send),
        (Permissions::READ_MESSAGE_HISTORY, "Read Message History"),
        (Permissions::CONNECT, "Connect"),
        (Permissions::CREATE_PUBLIC_THREADS, "Create Public Threads"),
        (Permissions::SEND_MESSAGES_IN_THREADS, "Send Messages in Threads"),
        (Permissions::EMBED_LINKS, "Embed Links"),
        (Permissions::ATTACH_FILES, "Attach Files"),
        (TO_PIN, "Pin Messages"),
    ];
    list(all.iter().filter(|(bit, _)| permissions.contains(*bit)).map(|(_, name)| name), all.len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const VIEW: u64 = 1 << 10;
    const SEND: u64 = 1 << 11;
    const EVERYONE: u64 = 1;
    const BOT: u64 = 9;
    const ADMINS: u64 = 4;

    fn read<T: serde::de::DeserializeOwned>(value: Value) -> T {
        serde_json::from_str(&value.to_string()).unwrap()
    }

    /// What the bot lacks, given its member object and overwrites of (id, allow, deny).
    fn lacks(member: Value, overwrites: &[(u64, u64, u64)]) -> String {
        let guild = read(json!({"id": EVERYONE, "owner_id": 8, "roles": [
            {"id": EVERYONE, "permissions": (VIEW | SEND).to_string()},
            {"id": 2, "permissions": "0"},
            {"id": 3, "permissions": "0"},
            {"id": ADMINS, "permissions": "8"},
        ]}));
        let overwrites = overwrites.iter().map(|(id, allow, deny)| {
            json!({"id": id, "allow": allow.to_string(), "deny": deny.to_string()})
        });
        let channel = read(json!({"id": 5, "permission_overwrites": Value::from_iter(overwrites)}));
        let granted =
            granted(&guild, &channel, (UserId(BOT), &read(member)), Time::from_millis(5_000));
        names(TO_ANSWER - granted, &channel)
    }

    #[test]
    fn overwrites_apply_for_everyone_then_roles_then_the_member() {
        let member = || json!({"roles": [2, 3]});
        assert_eq!(lacks(member(), &[(EVERYONE, 0, VIEW)]), "View Channel");
        assert_eq!(lacks(member(), &[(2, VIEW, 0), (EVERYONE, 0, VIEW)]), "");
        assert_eq!(lacks(member(), &[(2, SEND, 0), (3, 0, SEND)]), "", "among roles, allow wins");
        assert_eq!(lacks(member(), &[(BOT, 0, SEND), (2, SEND, 0)]), "Send Messages");
        assert_eq!(lacks(member(), &[(ADMINS, 0, SEND)]), "", "it does not hold that role");
    }

    #[test]
    fn a_role_is_pinged_if_it_is_mentionable_or_we_may_mention_everyone() {
        let role = |mentionable| read(json!({"id": 2, "mentionable": mentionable}));
        assert!(may_ping(&role(true), TO_ALERT));
        assert!(may_ping(&role(false), Permissions::MENTION_EVERYONE));
        assert!(!may_ping(&role(false), TO_ALERT));
    }

    #[test]
    fn an_administrator_may_pin() {
        let guild = read(json!({"id": EVERYONE, "roles": [{"id": EVERYONE, "permissions": "8"}]}));
        let bot = (UserId(BOT), &Member::default());
        assert!(granted(&guild, &read(json!({"id": 5})), bot, Time::default()).contains(TO_PIN));
    }

    #[test]
    fn bits_past_64_do_no_harm() {
        let bits = 1_u128 << 70 | 1 << 51 | u128::from(VIEW);
        let role: Role = read(json!({"id": 2, "permissions": bits.to_string()}));
        assert_eq!(role.permissions, TO_PIN | Permissions::VIEW_CHANNEL);
    }

    #[test]
    fn a_time_out_silences_a_bot_while_it_lasts_unless_it_is_an_administrator() {
        let until = |second, roles: &[u64]| {
            let until = format!("1970-01-01T00:00:0{second}.000000+00:00");
            json!({"roles": roles, "communication_disabled_until": until})
        };
        assert_eq!(lacks(until(6, &[]), &[]), "Send Messages");
        assert_eq!(lacks(until(4, &[]), &[]), "");
        assert_eq!(lacks(until(6, &[ADMINS]), &[(BOT, 0, VIEW)]), "");
    }
}
