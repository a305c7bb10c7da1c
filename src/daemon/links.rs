//! The daemon's links to its platforms, as one stream of news. Either may be absent, down or
//! refused, and the other goes on.

use std::collections::BTreeSet;
use std::future::pending;
use std::sync::Arc;

use tokio::sync::mpsc;

use super::Error;
use super::link::{self, Link, rest_after_refusal};
use super::way::Way;
use crate::config::{Config, Faults};
use crate::core::{BotSettings, LinkName, Record, Saved};
use crate::discord::{self, Auditor, Identity, Rest};
use crate::secret::Secret;
use crate::telegram::{self, Api, Courier};

/// The key under which the store keeps Telegram's anchors.
const ANCHORS: &str = "anchors";

/// A link is started for each token that is here.
#[derive(Clone, PartialEq)]
pub(super) struct Tokens {
    pub discord: Option<Secret>,
    pub telegram: Option<Secret>,
}

impl Tokens {
    /// For each platform that has a section, and is `needed`.
    pub fn read(config: &Config, needed: impl Fn(&LinkName) -> bool) -> Result<Self, Faults> {
        let discord = config.discord.is_some() && needed(&discord::LINK.name);
        let telegram = config.telegram.is_some() && needed(&telegram::LINK.name);
        Ok(Self {
            discord: discord.then(|| config.token()).transpose()?,
            telegram: telegram.then(|| config.telegram_token()).transpose()?,
        })
    }
}

pub(super) enum Heard {
    Discord(link::Heard),
    Telegram(telegram::Incoming),
}

pub(super) struct Links {
    pub discord: Option<Discord>,
    pub telegram: Option<Telegram>,
    /// Those that have a fault which only a person can mend.
    pub refused: BTreeSet<LinkName>,
    /// Whether any has had a session.
    pub has_worked: bool,
}

pub(super) struct Discord {
    pub rest: Rest,
    /// Both are `None` until Discord has said which server is ours.
    pub identity: Option<Identity>,
    pub auditor: Option<Auditor>,
    link: Link,
}

pub(super) struct Telegram {
    pub courier: Courier,
    pub identity: Option<telegram::Identity>,
    incoming: mpsc::Receiver<telegram::Incoming>,
}

impl Links {
    pub fn start(
        config: &Config,
        tokens: &Tokens,
        bots: &[Arc<BotSettings>],
        saved: &Saved,
    ) -> Result<Self, Error> {
        let mut links =
            Self { discord: None, telegram: None, refused: BTreeSet::new(), has_worked: false };
        if let Some((section, token)) = config.discord.as_ref().zip(tokens.discord.as_ref()) {
            let rest = Rest::paced(&section.api_url, token, section.requests_per_second)?;
            rest.servers.name(bots);
            let link = Link::start(rest.clone(), section);
            links.discord = Some(Discord { rest, identity: None, auditor: None, link });
        }
        if let Some((section, token)) = config.telegram.as_ref().zip(tokens.telegram.as_ref()) {
            // Anchors that cannot be read are found anew.
            let anchors = saved.memory.get(ANCHORS).and_then(|it| serde_json::from_str(it).ok());
            let api = Api::new(&section.api_url, token)?;
            let courier = Courier::new(api, anchors.unwrap_or_default());
            courier.name(bots);
            let rest = rest_after_refusal(section.ready_timeout);
            let incoming = telegram::listen(courier.clone(), section.ready_timeout, rest);
            links.telegram = Some(Telegram { courier, identity: None, incoming });
        }
        Ok(links)
    }

    /// Takes the bots that are watched from now on.
    pub fn name(&self, bots: &[Arc<BotSettings>]) {
        self.discord.iter().for_each(|it| it.rest.servers.name(bots));
        self.telegram.iter().for_each(|it| it.courier.name(bots));
    }

    /// It may be cancelled at any point.
    pub async fn next(&mut self) -> Heard {
        let discord = async {
            match &mut self.discord {
                Some(discord) => discord.link.next().await,
                None => pending().await,
            }
        };
        let telegram = async { self.telegram.as_mut()?.incoming.recv().await };
        tokio::select! {
            heard = discord => Heard::Discord(heard),
            Some(incoming) = telegram => Heard::Telegram(incoming),
        }
    }

    /// What has arrived already.
    pub fn waiting(&mut self) -> Option<Heard> {
        let discord = self.discord.as_mut().and_then(|it| it.link.waiting()).map(Heard::Discord);
        discord.or_else(|| self.telegram.as_mut()?.incoming.try_recv().ok().map(Heard::Telegram))
    }

    pub fn way(&self, link: &LinkName) -> Result<Way, String> {
        let way = if *link == telegram::LINK.name {
            self.telegram.as_ref().map(|it| Way::Telegram(it.courier.clone()))
        } else {
            self.discord.as_ref().map(|it| Way::Discord(it.rest.clone(), it.auditor.clone()))
        };
        way.ok_or_else(|| format!("the canary has no link to {link}"))
    }

    pub fn are_all_refused(&self) -> bool {
        self.refused.len() >= self.discord.iter().len() + self.telegram.iter().len()
    }

    /// What is due to be stored of them.
    pub fn record(&self, is_last_chance: bool) -> Option<Record> {
        let anchors = self.telegram.as_ref()?.courier.anchors_to_save(is_last_chance)?;
        let value = serde_json::json!(anchors).to_string();
        Some(Record::Memory { key: ANCHORS.to_owned(), value })
    }

    /// Closes the gateway, and ends the polling.
    pub fn stop(&mut self) {
        (self.discord, self.telegram) = (None, None);
    }
}
