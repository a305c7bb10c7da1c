//! The desk in Telegram.

mod callback;
mod guests;
pub(crate) mod markup;
mod menu;
pub(crate) mod render;
mod respond;
pub(crate) mod typed;
pub(crate) mod update;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::guests::Guests;
use self::markup::{Reader, Rich};
pub use self::respond::respond;
use self::update::Update;
use super::Parts;
use super::atlas::Atlas;
use super::desk::{Fate, Keys};
use super::outgoing::{Attachment, Audience, Outgoing};
use super::tasks::Retry;
use crate::control::Handle;
use crate::core::words::excerpt;
use crate::core::{ChannelId, MessageId, MessageRef, UserId};
use crate::telegram::{self, Api, Error, Priority, Sent, Upload};

pub const KEYS: Keys = Keys {
    outbox: "chat.telegram.outbox",
    cards: "chat.telegram.cards",
    board: "chat.telegram.board",
    digest: "chat.telegram.digest",
};
/// Telegram notifies no more of those whom one message mentions.
const MOST_PINGED: usize = 50;
/// Of the answer to a press.
const LONGEST_NOTICE: usize = 190;

pub struct Desk {
    pub(super) api: Api,
    username: String,
    daemon: Handle,
    atlas: Atlas,
    guests: Guests,
}

/// Telegram answers 400 to a missing right as well as to a bad message, so its words decide.
pub fn fate(error: &Error) -> Fate {
    let says = |all: &[&str]| all.iter().any(|words| error.says(words));
    if error.is_passing() {
        Fate::Passing
    } else if says(&["to edit not found", "can't be edited", "message_id_invalid"]) {
        Fate::Gone
    } else if says(&["entit", "too long", "is empty", "button", "reply markup"]) {
        Fate::Malformed
    } else {
        Fate::Refused
    }
}

pub fn audience(operators: &[u64]) -> Audience {
    let users = BTreeSet::from_iter(operators).into_iter().take(MOST_PINGED);
    Audience { users: users.map(|id| UserId(*id)).collect(), roles: Vec::new() }
}

impl Desk {
    pub fn new(api: Api, username: String, daemon: Handle, atlas: Atlas) -> Self {
        Self { api, username, daemon, atlas, guests: Guests::default() }
    }

    pub fn read(&self, raw: &Value) -> Option<Update> {
        Update::read(raw, &self.username)
    }

    fn text(&self, draft: &Outgoing, chat: ChannelId) -> Rich {
        let reader = Reader { atlas: &self.atlas, zone: self.daemon.config().timezone };
        render::text(draft, &reader, telegram::is_group(chat))
    }

    /// Only a page lights up a phone.
    pub async fn post(
        &self,
        chat: ChannelId,
        draft: &Outgoing,
        in_reply_to: Option<MessageId>,
        priority: Priority,
    ) -> Result<MessageId, Error> {
        let mut params = json!({ "chat_id": telegram::number(chat), "disable_notification": draft.pings.is_none() });
        if let Some(MessageId(id)) = in_reply_to {
            params["reply_parameters"] =
                json!({ "message_id": id, "allow_sending_without_reply": true });
        }
        let mut rich = self.text(draft, chat);
        if let Some(file) = &draft.file {
            let is_caption = rich.size() <= render::CAPTION;
            let mut params = params.clone();
            if is_caption {
                (params["caption"], params["caption_entities"]) =
                    (json!(rich.text), json!(rich.entities));
                params["reply_markup"] = render::keyboard(&draft.buttons);
            }
            let id = self.upload(&params, file, priority).await?;
            if is_caption {
                return Ok(id);
            }
        }
        let send = async |rich: &Rich| {
            self.api
                .call::<Sent>("sendMessage", &worded(params.clone(), rich, draft), priority)
                .await
        };
        let sent = match send(&rich).await {
            // One operator whom Telegram does not know must not cost the others their page.
            Err(error) if error.says("user not found") => {
                tracing::warn!("Telegram does not know one of `telegram.operators`");
                rich.entities.retain(|it| it.url.is_none());
                send(&rich).await
            }
            sent => sent,
        };
        Ok(MessageId(sent?.message_id))
    }

    async fn upload(
        &self,
        params: &Value,
        file: &Attachment,
        priority: Priority,
    ) -> Result<MessageId, Error> {
        let (method, field) =
            if file.is_picture { ("sendPhoto", "photo") } else { ("sendDocument", "document") };
        let file = Upload { field, name: file.name.clone(), bytes: file.bytes.clone() };
        Ok(MessageId(self.api.upload::<Sent>(method, params, file, priority).await?.message_id))
    }

    pub async fn edit(
        &self,
        at: MessageRef,
        draft: &Outgoing,
        priority: Priority,
    ) -> Result<(), Error> {
        // The supergroup that a group becomes counts its messages anew.
        if self.api.current(at.channel) != at.channel {
            let description = "the message to edit not found in its new group".to_owned();
            return Err(Error::Refused { code: 400, description });
        }
        let params = worded(naming(at), &self.text(draft, at.channel), draft);
        match self.api.call::<Value>("editMessageText", &params, priority).await {
            Err(error) if !error.says("not modified") => Err(error),
            _ => Ok(()),
        }
    }

    /// A basic group may have become a supergroup by now, where that id is somebody else's message.
    /// So there the message only loses its buttons.
    pub async fn delete(&self, at: MessageRef) -> Result<(), Error> {
        let is_basic = telegram::is_group(at.channel) && telegram::message_url(at).is_none();
        let method = if is_basic { "editMessageReplyMarkup" } else { "deleteMessage" };
        self.api.call::<Value>(method, &naming(at), Priority::Idle).await.map(drop)
    }

    pub async fn pin(&self, at: MessageRef) -> Result<(), Error> {
        let mut params = naming(at);
        params["disable_notification"] = true.into();
        self.api.call::<Value>("pinChatMessage", &params, Priority::Idle).await.map(drop)
    }

    /// Ends the wait of a button, and shows `refusal` to whoever pressed it, and to nobody else.
    async fn acknowledge(&self, query: &str, refusal: Option<&Outgoing>) -> bool {
        let mut params = json!({ "callback_query_id": query });
        if let Some(refusal) = refusal {
            params["text"] = excerpt(&self.text(refusal, ChannelId(0)).text, LONGEST_NOTICE).into();
            params["show_alert"] = true.into();
        }
        let sent = self.api.call::<Value>("answerCallbackQuery", &params, Priority::Urgent).await;
        sent.inspect_err(|error| tracing::warn!(%error, "cannot acknowledge a button")).is_ok()
    }

    pub async fn register(&self, parts: &Parts) {
        let (menu, mut retry) = (menu::definition(), Retry::new("set the menu on Telegram"));
        while let Err(error) = self.api.call::<Value>("setMyCommands", &menu, Priority::Idle).await
        {
            retry.wait(parts, &error.into()).await;
        }
    }
}

fn naming(at: MessageRef) -> Value {
    json!({ "chat_id": telegram::number(at.channel), "message_id": at.message.0 })
}

/// It names every part, so that an edit leaves nothing of the old message.
fn worded(mut params: Value, rich: &Rich, draft: &Outgoing) -> Value {
    params["text"] = json!(rich.text);
    params["entities"] = json!(rich.entities);
    params["link_preview_options"] = json!({ "is_disabled": true });
    params["reply_markup"] = render::keyboard(&draft.buttons);
    params
}
