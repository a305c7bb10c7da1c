//! Telegram's chats: the canary's rights in each, and whether the bots and the operators are there.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::failed;
use crate::config::Telegram;
use crate::core::words::list;
use crate::core::{BotSettings, ChannelId, UserId};
use crate::setup::invite::group_link;
use crate::setup::telegram::{Chat, Member, admins, chat, may_write_to, member};
use crate::supervisor::Finding;
use crate::telegram::{self, Api, Error, Identity, is_group};

const PROMOTE: &str = "In the group's settings, under Administrators, add the canary";

/// `bots` are those on Telegram. A fault names a chat by its id, since a report leaves ids out.
pub(crate) async fn examine_chats(
    (api, me): (&Api, &Identity),
    section: &Telegram,
    bots: &[Arc<BotSettings>],
) -> Vec<Finding> {
    let mut visit = Visit { api, me, section, bots, findings: Vec::new() };
    let ended = visit.all().await;
    visit.findings.into_iter().chain(ended.err().map(failed)).collect()
}

struct Visit<'a> {
    api: &'a Api,
    me: &'a Identity,
    section: &'a Telegram,
    bots: &'a [Arc<BotSettings>],
    findings: Vec<Finding>,
}

impl Visit<'_> {
    async fn all(&mut self) -> Result<(), Error> {
        let alerts = self.section.alerts_chat();
        let mut heard = BTreeSet::from([self.section.chat]);
        for bot in self.bots {
            heard.extend(Some(bot.channel).filter(|_| !bot.passive));
            heard.extend(bot.watch.iter().flatten());
            heard.extend(bot.posts.iter().map(|post| post.channel));
        }
        for id in &heard | &BTreeSet::from([alerts]) {
            if !is_group(id) {
                self.private_chat(id).await?;
            } else if let Some((group, ours)) = self.enter(id).await? {
                if heard.contains(&id) {
                    self.hearing(&group, &ours);
                    self.bots_in(id, &ours).await?;
                }
                if id == alerts {
                    self.alert_group(id, &ours).await?;
                }
            }
        }
        if self.section.operators.is_empty() {
            self.findings.push(Finding::advice(
                "there are no operators on Telegram, so nobody is paged there, and nobody may act",
                "Run `botcanary init`, which fills in `telegram.operators`.",
            ));
        }
        Ok(())
    }

    /// The group, and the canary's place in it. `None` comes with a fault.
    async fn enter(&mut self, id: ChannelId) -> Result<Option<(Chat, Member)>, Error> {
        let found = chat(self.api, id).await?.zip(member(self.api, id, self.me.id).await?);
        let Some((group, ours)) = found else {
            let link = group_link(&self.me.username, "canary");
            self.findings.push(Finding::fault(
                format!("the canary is in no group {id}"),
                format!("Check the id, or add it there: {link}"),
            ));
            return Ok(None);
        };
        if group.id() != id {
            self.findings.push(Finding::fault(
                format!("the group {id} has become a supergroup, which has another id"),
                format!(
                    "Write {} in its place, here and in your agents' files. Then run `botcanary \
                     probe all`: no bot is restarted until it has answered under the new id.",
                    group.id()
                ),
            ));
        } else if group.is_basic_group() {
            self.findings.push(Finding::advice(
                format!("the group {id} is a basic one: its id can change, and its messages have no links"),
                "In its settings, make the chat history visible to new members. That turns it into \
                 a supergroup with a lasting id, which doctor then tells.",
            ));
        }
        if ours.is_muted() {
            let what = format!("the canary may not write in the group {id}");
            self.findings.push(Finding::fault(what, format!("{PROMOTE}.")));
        }
        Ok(Some((group, ours)))
    }

    fn hearing(&mut self, group: &Chat, ours: &Member) {
        let id = group.id();
        self.findings.push(if ours.is_admin() {
            Finding::Fine(format!(
                "the canary is an admin of {}, and hears all there",
                group.title()
            ))
        } else if self.me.reads_all {
            Finding::advice(
                format!(
                    "the canary is no admin of the group {id}, and hears bots there only if it \
                     joined after its privacy mode was switched off"
                ),
                format!("{PROMOTE}."),
            )
        } else {
            Finding::fault(
                format!(
                    "the canary is no admin of the group {id}, so it cannot hear answers there"
                ),
                format!("{PROMOTE}."),
            )
        });
    }

    async fn bots_in(&mut self, id: ChannelId, ours: &Member) -> Result<(), Error> {
        let bots = Vec::from_iter(self.bots.iter().filter(|bot| bot.channel == id && !bot.passive));
        if bots.is_empty() {
            return Ok(());
        }
        if ours.is_admin() && ours.can_delete_messages != Some(true) {
            self.findings.push(Finding::advice(
                format!("the canary cannot clear away the bots' answers to pings in the group {id}"),
                "In the group's settings, under Administrators, allow the canary to delete messages.",
            ));
        }
        if chat(self.api, id).await?.is_some_and(|group| group.username.is_some()) {
            self.findings.push(Finding::advice(
                format!("the group {id} is public, so anyone can read all that bots say there"),
                "In its settings, set the group's type to private.",
            ));
        }
        // No call tells the number behind a username, so a bot that was never heard has none.
        let (admins, mut present) = (admins(self.api, id).await?, Vec::new());
        for bot in bots {
            let is_it =
                |it: &&Member| it.user.as_bot().is_some_and(|it| telegram::user(&it) == bot.user);
            let Some(number) = admins.iter().find(is_it).map(|it| it.user.id).or(bot.account)
            else {
                continue;
            };
            let name = &bot.name;
            self.findings.push(match member(self.api, id, number).await? {
                None => Finding::fault(format!("{name} is not in the group {id}"), "Add it there."),
                Some(it) if it.is_muted() => Finding::fault(
                    format!("{name} may not write in the group {id}"),
                    "Lift its restrictions in the group's settings.",
                ),
                Some(it) if !is_it(&&it) => Finding::fault(
                    format!("{name} no longer has the username in its file"),
                    format!("Write telegram = \"@{}\" there.", it.user.name()),
                ),
                Some(_) => {
                    present.push(name);
                    continue;
                }
            });
        }
        if !present.is_empty() {
            self.findings.push(Finding::Fine(format!("{} may write there", list(present, 10))));
        }
        Ok(())
    }

    async fn alert_group(&mut self, id: ChannelId, ours: &Member) -> Result<(), Error> {
        self.findings.push(if ours.can_pin_messages == Some(true) {
            Finding::Fine("the canary may pin its board where the alerts go".into())
        } else {
            let what = format!("the canary cannot pin its board in the group {id}");
            Finding::advice(what, format!("{PROMOTE}, with the right to pin messages."))
        });
        // Only to an admin does Telegram promise a true answer about others.
        for operator in self.section.operators.iter().filter(|_| ours.is_admin()) {
            if member(self.api, id, UserId(*operator)).await?.is_none() {
                self.findings.push(Finding::fault(
                    format!(
                        "the operator {operator} is not in the group {id}, so no page reaches them"
                    ),
                    "Add them there, or check `telegram.operators`.",
                ));
            }
        }
        Ok(())
    }

    async fn private_chat(&mut self, id: ChannelId) -> Result<(), Error> {
        self.findings.push(if may_write_to(self.api, id).await? {
            Finding::Fine("the canary may write in the private chat where the alerts go".into())
        } else {
            Finding::fault(
                format!("the canary may not write to the person {id}, so no alert reaches them"),
                format!("They must open https://t.me/{} and press Start.", self.me.username),
            )
        });
        Ok(())
    }
}
