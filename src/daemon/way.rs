//! What the core asks of a chat platform, done in each platform's way.

use snowflake::Snowflake;

use crate::core::{
    ChannelId, Mention, Message, MessageId, MessageRef, PingOrder, Search, Stamp, UserId,
};
use crate::discord::{self, Auditor, Rest};
use crate::telegram::{self, Courier};

pub(super) enum Way {
    Discord(Rest, Option<Auditor>),
    Telegram(Courier),
}

fn words(error: impl ToString) -> String {
    error.to_string()
}

impl Way {
    pub async fn probe(self, probe: Mention) -> Result<Stamp, String> {
        crate::bug::trip("probe");
        match self {
            Self::Discord(rest, _) => {
                let id = rest.mention(&probe).await.map_err(words)?;
                Ok(Stamp { created: id.created(), id })
            }
            Self::Telegram(courier) => courier.probe(&probe).await.map_err(words),
        }
    }

    pub async fn ping(self, order: PingOrder) -> Result<Option<Stamp>, String> {
        match self {
            Self::Discord(rest, _) => rest.ping(&order).await,
            Self::Telegram(courier) => courier.ping(&order).await.map(Some).map_err(words),
        }
    }

    /// What cannot be erased stays, which harms nothing.
    pub async fn erase(self, message: MessageRef, is_ours: bool) -> Result<(), String> {
        match self {
            Self::Discord(rest, _) => rest.erase(message, is_ours).await,
            Self::Telegram(courier) => drop(courier.erase(message).await),
        }
        Ok(())
    }

    pub async fn say(self, mut mention: Mention, missed: Vec<MessageRef>) -> Result<(), String> {
        match self {
            Self::Discord(rest, _) => {
                mention.text =
                    discord::fill_missed(&mention.text, &missed, |it| rest.servers.of(it));
                rest.mention(&mention).await.map(drop).map_err(words)
            }
            Self::Telegram(courier) => {
                mention.text = telegram::fill_missed(&mention.text, &missed);
                courier.say(&mention).await.map(drop).map_err(words)
            }
        }
    }

    pub async fn reply(self, to: MessageRef, text: String) -> Result<(), String> {
        match self {
            Self::Discord(rest, _) => rest
                .reply(to, &crate::chat::plain(&text, usize::MAX))
                .await
                .map(drop)
                .map_err(words),
            Self::Telegram(courier) => courier.reply(to, &text).await.map_err(words),
        }
    }

    pub async fn audit(
        self,
        bot: UserId,
        channel: ChannelId,
        probe: MessageId,
    ) -> Result<Vec<Message>, String> {
        match self {
            Self::Discord(_, auditor) => {
                auditor.ok_or("Discord has not been reached")?.audit(bot, channel, probe).await
            }
            Self::Telegram(courier) => courier.audit(bot, channel).await.map(|()| Vec::new()),
        }
    }

    pub async fn search(self, order: Search) -> Result<Vec<Message>, String> {
        match self {
            Self::Discord(rest, _) => discord::search(&rest, &order).await,
            Self::Telegram(_) => Err("Telegram shows a bot no history".to_owned()),
        }
    }
}
