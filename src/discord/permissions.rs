//! Who may do what in a channel, worked out as Discord documents it.

pub(crate) use serenity::model::Permissions;

use super::model::{Channel, Guild, Member};
use crate::core::words::list;
use crate::core::{Time, UserId};

const PIN_MESSAGES: Permissions = Permissions::from_bits_retain(1 << 51);

/// What a bot needs to hear a probe and answer it.
pub(crate) const TO_ANSWER: Permissions =
    Permissions::VIEW_CHANNEL.union(Permissions::SEND_MESSAGES);
/// What the canary needs in a probe channel.
pub(crate) const TO_PROBE: Permissions = TO_ANSWER.union(Permissions::READ_MESSAGE_HISTORY);
/// What the canary needs where it posts the board, cards and charts.
pub(crate) const TO_ALERT: Permissions =
    TO_PROBE.union(Permissions::EMBED_LINKS).union(Permissions::ATTACH_FILES);
pub(crate) const TO_PIN: Permissions = PIN_MESSAGES;

/// What `user` may do in `channel`. In a thread, Send Messages stands for sending there.
pub(crate) fn granted(
    guild: &Guild,
    channel: &Channel,
    (user, member): (UserId, &Member),
    now: Time,
) -> Permissions {
    // The role @everyone has the server's id.
    let is_everyone = |id: u64| id == guild.id.0;
    let is_held = |id: u64| !is_everyone(id) && member.roles.iter().any(|role| role.0 == id);
    let roles = guild.roles.iter().filter(|role| is_everyone(role.id.0) || is_held(role.id.0));
    let mut granted = roles.fold(Permissions::empty(), |all, role| all | role.permissions);
    if guild.owner_id == Some(user) || granted.contains(Permissions::ADMINISTRATOR) {
        return Permissions::from_bits_retain(u64::MAX);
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
        (Permissions::EMBED_LINKS, "Embed Links"),
        (Permissions::ATTACH_FILES, "Attach Files"),
        (PIN_MESSAGES, "Pin Messages"),
    ];
    list(all.iter().filter(|(bit, _)| permissions.contains(*bit)).map(|(_, name)| name), all.len())
}
