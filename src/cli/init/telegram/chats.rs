//! Finds the operator, the probe group and the chat for alerts, without asking for an id.
//!
//! Anyone can write to a bot, or add it to a group. So a person counts only by a code in a link that
//! this terminal has shown, and a group only if that person was seen there.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use miette::{Result, bail};

use super::Flags;
use super::account::Account;
use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::output::print;
use crate::config::Telegram;
use crate::core::{ChannelId, UserId};
use crate::setup::invite::group_link;
use crate::setup::telegram::{Chat, admins, chat, may_write_to, member};
use crate::telegram::{self, Error, is_group};

#[derive(PartialEq)]
pub(super) struct Chats {
    pub probes: ChannelId,
    pub alerts: Option<ChannelId>,
    pub operators: Vec<u64>,
}

impl Chats {
    pub fn of(section: &Telegram) -> Self {
        Self { probes: section.chat, alerts: section.alerts, operators: section.operators.clone() }
    }

    /// What an earlier run has settled stands, unless a flag says otherwise.
    pub async fn choose(
        dialogue: &Dialogue,
        account: &Account,
        flags: &Flags,
        old: Option<&Telegram>,
    ) -> Result<Self> {
        // Unlike fastrand, a hasher is keyed from the system's randomness.
        let code = format!("{:016x}", RandomState::new().hash_one(()));
        let search = Search { dialogue, account, code };
        let mut operators = match (flags.operators.as_slice(), old) {
            ([], Some(old)) => old.operators.clone(),
            (given, _) => given.to_vec(),
        };
        let known = match (flags.chat.map(telegram::chat), old) {
            (Some(id), _) => Some(search.join(id).await?),
            (None, Some(old)) => chat(&account.api, old.chat).await?,
            (None, None) => None,
        };
        let group = match known {
            Some(group) => group,
            None if account.is_in_use => bail!(
                help = "name the group with --chat, or stop the canary",
                "the canary has left its probe group, and a new one cannot be looked for while it runs"
            ),
            None => {
                if operators.is_empty() {
                    operators.push(search.operator().await?.0);
                }
                search.group(&operators).await?
            }
        };
        let probes = search.promotion(&group).await?;
        if operators.is_empty() {
            let admins = admins(&account.api, probes).await?;
            if let Some(owner) = admins.iter().find(|it| it.is_owner()) {
                print(format_args!("The operator is the group's owner, {}.", owner.user.name()))?;
                operators.push(owner.user.id.0);
            }
        }
        let mut alerts = flags.alerts_chat.map(telegram::chat).or(old.and_then(|it| it.alerts));
        // A private chat has its person's id.
        if let Some(private) = operators.first().map(|first| ChannelId(*first))
            && alerts.is_none()
            && old.is_none()
            && may_write_to(&account.api, private).await?
        {
            alerts = Some(private);
        }
        let place = match alerts.filter(|alerts| *alerts != probes) {
            None => "the same group".to_owned(),
            Some(group) if is_group(group) => format!("the group {group}"),
            Some(_) => "a private chat with the canary".to_owned(),
        };
        let title = group.title();
        print(format_args!("Probes go to the group {title} ({probes}), and alerts to {place}."))?;
        Ok(Self { probes, alerts, operators })
    }
}

struct Search<'a> {
    dialogue: &'a Dialogue,
    account: &'a Account,
    code: String,
}

impl Search<'_> {
    async fn operator(&self) -> Result<UserId> {
        let link = format!("https://t.me/{}?start={}", self.account.me.username, self.code);
        print(format_args!(
            "Open this link and press Start, so that the canary knows you, and may write to you:\n  \
             {link}\nIf nothing follows, another program takes this bot's messages."
        ))?;
        let look = async || {
            let mut seen = self.account.peek().await?.into_iter();
            Ok::<_, Error>(seen.find(|it| !is_group(it.chat.id()) && it.bears(&self.code)))
        };
        let person = self.dialogue.wait_for("you to press Start", look).await?.from;
        print(format_args!("The operator is {}.", person.name()))?;
        Ok(person.id)
    }

    fn show_group_link(&self) -> Result<()> {
        print(format_args!(
            "Open this link and choose the probe group, a private one for the canary and your bots. \
             It makes the canary an admin there:\n  {}",
            group_link(&self.account.me.username, &self.code)
        ))
    }

    async fn join(&self, id: ChannelId) -> Result<Chat> {
        let look = async || chat(&self.account.api, id).await;
        if let Some(group) = look().await? {
            return Ok(group);
        }
        self.show_group_link()?;
        self.dialogue.wait_for(&format!("the canary to join the group {id}"), look).await
    }

    async fn group(&self, operators: &[u64]) -> Result<Chat> {
        let look =
            async || self.groups(operators).await.map(|all| Some(all).filter(|it| !it.is_empty()));
        let groups = match look().await? {
            Some(groups) => groups,
            None => {
                self.show_group_link()?;
                print("If it is in that group already, write anything there.")?;
                self.dialogue.wait_for("the canary to join a group", look).await?
            }
        };
        if let [only] = groups.as_slice() {
            print(format_args!("The canary is in the group {}. --chat names another.", only.name))?;
            return Ok(only.value.clone());
        }
        numbered(groups.iter().map(|it| format!("{} ({})", it.name, it.value.id())))?;
        if !self.dialogue.is_live {
            bail!("the canary is in several groups: name the one for probes with --chat");
        }
        self.dialogue.ask("Which is for probes", "", |answer| {
            let by_id = groups.iter().find(|it| it.value.id().to_string() == answer);
            Ok(by_id.map_or_else(|| pick(&groups, answer), Ok)?.value.clone())
        })
    }

    /// Those that the canary is still in, each under its present id.
    async fn groups(&self, operators: &[u64]) -> Result<Vec<Choice<Chat>>, Error> {
        let mut seen = self.account.peek().await?;
        // An admin who stays anonymous is known only by the code.
        seen.retain(|it| {
            it.chat.is_group() && (operators.contains(&it.from.id.0) || it.bears(&self.code))
        });
        let mut groups = Vec::<Choice<Chat>>::new();
        for id in BTreeSet::from_iter(seen.iter().map(|it| it.chat.id())) {
            if let Some(group) = chat(&self.account.api, id).await?
                && groups.iter().all(|known| known.id != group.id().0)
            {
                groups.push(Choice::new(&group.title(), group.id().0, group));
            }
        }
        Ok(groups)
    }

    /// Waits until the canary can hear bots in `group`. That may give the group a new id.
    async fn promotion(&self, group: &Chat) -> Result<ChannelId> {
        let Account { api, me, .. } = self.account;
        let look = async || {
            let ours = member(api, group.id(), me.id).await?;
            Ok::<_, Error>(ours.filter(|it| it.is_admin() || me.reads_all))
        };
        if look().await?.is_none() {
            print(format_args!(
                "To hear answers, the canary must be an admin of {}. In the group's settings, under \
                 Administrators, add it, with the right to delete messages.",
                group.title()
            ))?;
            self.dialogue.wait_for("the canary to become an admin", look).await?;
        }
        Ok(api.current(group.id()))
    }
}
