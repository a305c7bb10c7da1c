//! Whether a miss is sure. Telegram has no history to read, so it is sure once a poll has come back
//! after the deadline, if the probe could reach the bot, and its answer the canary.

use frankenstein::methods::GetChatMemberParams;
use serde::Deserialize;
use tokio::time::Instant;

use super::identity::is_username;
use super::{Courier, Incoming, Priority, number, user};
use crate::core::{ChannelId, LinkEvent, UserId};

/// How far the daemon has got with what the poller brought.
#[derive(Clone, Debug, Default)]
pub(super) struct Hearing {
    /// All that was written before this has been handed to the core.
    complete_at: Option<Instant>,
    /// The latest failure.
    lost: Option<(Instant, String)>,
}

#[derive(Deserialize)]
struct Member {
    status: String,
    is_member: Option<bool>,
    can_send_messages: Option<bool>,
    #[serde(default)]
    user: Named,
}

#[derive(Default, Deserialize)]
struct Named {
    username: Option<String>,
}

impl Courier {
    /// To be called as each piece of news is taken from the poller, so that no audit overtakes an
    /// answer.
    pub fn note(&self, incoming: &Incoming) {
        match incoming {
            Incoming::Complete(at) => self.hearing.send_modify(|it| it.complete_at = Some(*at)),
            Incoming::Link(LinkEvent::Lost { reason } | LinkEvent::Refused { reason })
            | Incoming::Fatal(reason) => {
                self.hearing.send_modify(|it| it.lost = Some((Instant::now(), reason.clone())));
            }
            _ => {}
        }
    }

    /// The error is why the miss of the bot's latest probe in `group` does not count.
    pub async fn audit(&self, bot: UserId, group: ChannelId) -> Result<(), String> {
        let (polled, reachable) = tokio::join!(self.next_poll(), self.reachable(bot, group));
        polled.and(reachable)?;
        let (current, mut state) = (self.api.current(group), self.state());
        if current != group && state.named.contains(&current) {
            return Err(format!("its group has the new id {current}: write that in its file"));
        }
        let was_refused = state.commanded.get(&(bot, group)).map(|it| it.was_refused);
        match (was_refused, state.anchors.seat(bot, current)) {
            (Some(true), _) => Err("it only said that it knows no such command".to_owned()),
            (Some(false), Some(seat)) if !seat.takes_commands => Err(
                "none of its messages is left to reply to, and it may ignore commands: write to \
                 it once in its probe group, and restart it if it does not reply"
                    .to_owned(),
            ),
            _ => Ok(()),
        }
    }

    async fn next_poll(&self) -> Result<(), String> {
        let (asked, mut hearing) = (Some(Instant::now()), self.hearing.subscribe());
        let lost_at = |it: &Hearing| it.lost.as_ref().map(|(at, _)| *at);
        let is_known = |it: &Hearing| it.complete_at > asked || lost_at(it) > it.complete_at;
        let hearing = hearing.wait_for(is_known).await.map_err(|_| "the canary is stopping")?;
        match &hearing.lost {
            Some((_, reason)) if hearing.complete_at <= asked => {
                Err(format!("the canary had lost Telegram: {reason}"))
            }
            _ => Ok(()),
        }
    }

    async fn reachable(&self, bot: UserId, group: ChannelId) -> Result<(), String> {
        let me = self.state().me.clone().ok_or("Telegram has not been reached")?;
        let account = self.state().bots.get(&bot).and_then(|it| it.account);
        let own = self.member(me.id, group).await?;
        if !me.reads_all && !["administrator", "creator"].contains(&own.status.as_str()) {
            return Err("the canary is no admin of the group, so Telegram may keep the \
                        answer from it: make it one"
                .to_owned());
        }
        // One that was never heard has never answered, so nothing restarts it for a miss.
        let Some(account) = account else { return Ok(()) };
        let theirs = self.member(account, group).await?;
        if let Some(name) = theirs.user.username.filter(|it| is_username(it) && user(it) != bot) {
            Err(format!("its username has changed: write telegram = \"@{name}\" in its file"))
        } else if ["left", "kicked"].contains(&theirs.status.as_str())
            || theirs.is_member == Some(false)
        {
            Err("the bot is not in the group: add it again".to_owned())
        } else if theirs.can_send_messages == Some(false) {
            Err("the bot may not write in the group: allow it that".to_owned())
        } else if theirs.status == "member" && self.is_muted(group).await? {
            Err("only admins may write in the group: allow its members that".to_owned())
        } else {
            Ok(())
        }
    }

    async fn member(&self, account: UserId, group: ChannelId) -> Result<Member, String> {
        let params =
            GetChatMemberParams::builder().chat_id(number(group)).user_id(account.0).build();
        self.api.call("getChatMember", &params, Priority::Urgent).await.map_err(unchecked)
    }

    async fn is_muted(&self, group: ChannelId) -> Result<bool, String> {
        let params = serde_json::json!({ "chat_id": number(group) });
        let chat: serde_json::Value =
            self.api.call("getChat", &params, Priority::Urgent).await.map_err(unchecked)?;
        Ok(chat["permissions"]["can_send_messages"] == false)
    }
}

fn unchecked(error: super::Error) -> String {
    format!("who may write in the group could not be checked: {error}")
}
