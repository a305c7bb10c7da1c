//! Hands on what the links bring: to the core, to chat, or to the store.

use super::event_loop::Daemon;
use super::links::Heard;
use super::{Error, link};
use crate::chat::Input;
use crate::core::{Action, Alert, AlertKind, Event, LinkEvent, LinkName, Step};
use crate::discord::{self, Auditor, Identity};
use crate::telegram;

impl Daemon {
    /// It fails when no link is left that could work, or the settings name the canary as a bot.
    pub fn hear(&mut self, heard: Heard) -> Result<(), Error> {
        match heard {
            Heard::Discord(link::Heard::Identity(identity)) => return self.identified(identity),
            Heard::Discord(link::Heard::Gateway(incoming)) => match incoming {
                discord::Incoming::Link(event) => self.tell_of_link(&discord::LINK.name, event),
                discord::Incoming::Interaction(json) => self.tell_chat(Input::Interaction(json)),
                discord::Incoming::Fatal(fatal) => {
                    return self.refused(&discord::LINK.name, fatal.into());
                }
            },
            Heard::Telegram(incoming) => return self.hear_telegram(incoming),
        }
        Ok(())
    }

    fn hear_telegram(&mut self, incoming: telegram::Incoming) -> Result<(), Error> {
        use telegram::Incoming::{Account, Complete, Fatal, ForChat, Identity, Link};
        let Some(link) = &mut self.links.telegram else { return Ok(()) };
        link.courier.note(&incoming);
        match incoming {
            Identity(me) => {
                let is_first = link.identity.replace(me.clone()).is_none();
                if is_first && let Some(audience) = &mut self.audience {
                    let api = link.courier.api.clone();
                    audience.start_telegram(api, me, self.store.clone(), self.handle.clone());
                }
            }
            Link(event) => self.tell_of_link(&telegram::LINK.name, event),
            ForChat(update) => self.tell_chat(Input::Telegram(update)),
            Account { bot, account } => self.learn_account(bot, account),
            Complete(_) => self.save_links(false),
            Fatal(reason) => return self.refused(&telegram::LINK.name, Error::Unpolled(reason)),
        }
        Ok(())
    }

    pub fn save_links(&mut self, is_last_chance: bool) {
        if let Some(record) = self.links.record(is_last_chance) {
            self.act(vec![Action::Save(record)], None);
        }
    }

    fn tell_of_link(&mut self, link: &LinkName, event: LinkEvent) {
        if matches!(event, LinkEvent::Ready { .. }) {
            self.links.has_worked = true;
            self.links.refused.remove(link);
        }
        self.tell(Event::Link(link.clone(), event));
    }

    /// While another link may work, this one is only lost, and the core pages for that.
    fn refused(&mut self, link: &LinkName, error: Error) -> Result<(), Error> {
        self.links.refused.insert(link.clone());
        if !self.links.are_all_refused() {
            self.tell_of_link(link, LinkEvent::Refused { reason: error.to_string() });
            return Ok(());
        }
        // Only after a good start, or a supervisor that keeps starting us would keep paging.
        if self.links.has_worked {
            let title = format!("The canary has stopped: {link} refuses it");
            let advice = Step::Elsewhere.told("Mend that, and start it again.");
            let alert = Alert::new(AlertKind::Blind, title, error.to_string());
            self.raise(alert.needing("watches nothing until it is started again.", advice));
        }
        Err(error)
    }

    fn identified(&mut self, identity: Identity) -> Result<(), Error> {
        self.live.learn_canary(identity.canary)?;
        let Some(link) = &mut self.links.discord else { return Ok(()) };
        link.identity = Some(identity);
        let is_first = link.auditor.replace(Auditor::new(link.rest.clone())).is_none();
        if is_first && let Some(audience) = &mut self.audience {
            let (rest, store, daemon) =
                (link.rest.clone(), self.store.clone(), self.handle.clone());
            audience.start_discord(rest, identity, store, daemon);
        }
        Ok(())
    }
}
