//! Everybody who is told what happens, and has no say in it: chat, the notifiers and the
//! metrics.

use super::metrics::Counts;
use super::notify::Notifiers;
use crate::chat::{self, Chat, Input};
use crate::control::Handle;
use crate::core::{Action, Level, Record};

const MOST_WAITING: usize = 1_000;

pub(super) struct Audience {
    chat: Option<Chat>,
    /// For chat, which cannot start until Discord has said who we are.
    waiting: Vec<Input>,
    notifiers: Notifiers,
    /// `None` unless `metrics.listen` is set.
    pub counts: Option<Counts>,
}

impl Audience {
    pub fn new(daemon: &Handle) -> Self {
        Self {
            chat: None,
            waiting: Vec::new(),
            notifiers: Notifiers::start(daemon),
            counts: daemon.config().metrics.map(|_| Counts::default()),
        }
    }

    pub fn start_chat(&mut self, parts: chat::Parts) {
        let chat = self.chat.insert(chat::start(parts));
        std::mem::take(&mut self.waiting).into_iter().for_each(|input| chat.tell(input));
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
        match &self.chat {
            Some(chat) => chat.tell(input),
            None if matches!(input, Input::Changed) || self.waiting.len() >= MOST_WAITING => {}
            None => self.waiting.push(input),
        }
    }

    /// Gives each a moment to send what it still holds.
    pub async fn stop(self) {
        let notifiers = self.notifiers.finish();
        match self.chat {
            Some(chat) => drop(tokio::join!(notifiers, chat.stop())),
            None => notifiers.await,
        }
    }
}
