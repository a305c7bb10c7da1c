//! Everybody who is told what happens, and has no say in it: chat, the notifiers and the
//! metrics.

use super::metrics::Counts;
use super::notify::Notifiers;
use crate::chat::{Atlas, Chat, Common, Input};
use crate::control::Handle;
use crate::core::{Action, Level, Record};
use crate::store::Store;
use crate::{discord, telegram};

const MOST_WAITING: usize = 1_000;

pub(super) struct Audience {
    discord: Seat,
    telegram: Seat,
    atlas: Atlas,
    notifiers: Notifiers,
    /// `None` unless `metrics.listen` is set.
    pub counts: Option<Counts>,
}

/// The chat on one platform.
enum Seat {
    /// The config has no section for it.
    Empty,
    /// It cannot start until the platform has said who we are.
    Waiting(Vec<Input>),
    Taken(Chat),
}

impl Seat {
    fn new(is_wanted: bool) -> Self {
        if is_wanted { Self::Waiting(Vec::new()) } else { Self::Empty }
    }

    fn take(&mut self, chat: Chat) {
        if let Self::Waiting(waiting) = std::mem::replace(self, Self::Taken(chat)) {
            waiting.iter().for_each(|input| self.tell(input));
        }
    }

    fn tell(&mut self, input: &Input) {
        match self {
            Self::Taken(chat) => chat.tell(input.clone()),
            Self::Waiting(all) if !matches!(input, Input::Changed) && all.len() < MOST_WAITING => {
                all.push(input.clone());
            }
            Self::Waiting(_) | Self::Empty => {}
        }
    }

    async fn stop(&self) {
        if let Self::Taken(chat) = self {
            chat.stop().await;
        }
    }
}

impl Audience {
    pub fn new(daemon: &Handle) -> Self {
        let config = daemon.config();
        Self {
            discord: Seat::new(config.discord.is_some()),
            telegram: Seat::new(config.telegram.is_some()),
            atlas: Atlas::default(),
            notifiers: Notifiers::start(daemon),
            counts: config.metrics.map(|_| Counts::default()),
        }
    }

    pub fn start_discord(
        &mut self,
        rest: discord::Rest,
        me: discord::Identity,
        store: Store,
        daemon: Handle,
    ) {
        let common = Common { store, daemon, atlas: self.atlas.clone() };
        self.discord.take(Chat::in_discord(rest, me, common));
    }

    pub fn start_telegram(
        &mut self,
        api: telegram::Api,
        me: telegram::Identity,
        store: Store,
        daemon: Handle,
    ) {
        let common = Common { store, daemon, atlas: self.atlas.clone() };
        self.telegram.take(Chat::in_telegram(api, me.username, common));
    }

    pub fn show(&mut self, action: &Action) {
        if let Some(counts) = &mut self.counts {
            counts.count(action);
        }
        match action {
            Action::Alert(alert) => {
                if alert.level == Level::Page {
                    self.notifiers.tell(alert, alert.pings());
                }
                self.tell_chat(Input::Alert(alert.clone()));
            }
            Action::Page { alert, pings } => {
                self.notifiers.tell(alert, *pings);
                self.tell_chat(Input::Page { alert: alert.clone(), pings: *pings });
            }
            Action::Save(Record::Incident(record)) => {
                self.tell_chat(Input::Incident(record.clone()))
            }
            Action::Save(Record::Restart(record)) => self.tell_chat(Input::Restart(record.clone())),
            _ => {}
        }
    }

    pub fn tell_chat(&mut self, input: Input) {
        if !matches!(input, Input::Telegram(_)) {
            self.discord.tell(&input);
        }
        if !matches!(input, Input::Interaction(_)) {
            self.telegram.tell(&input);
        }
    }

    /// Gives each a moment to send what it still holds.
    pub async fn stop(self) {
        tokio::join!(self.notifiers.finish(), self.discord.stop(), self.telegram.stop());
    }
}
