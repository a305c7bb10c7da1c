//! Puts what the canary assumes of Discord to the test, on the live server.

use std::time::Duration;

use serde_json::json;
use serenity::all::{EditMessage, MessageFlags};
use snowflake::Snowflake;
use tokio::sync::mpsc::Receiver;

use super::draft::{once, pinging};
use super::message::WireMessage;
use super::permissions::{self, Permissions, TO_ALERT};
use super::{Error, Identity, Incoming, Rest};
use crate::clock;
use crate::core::{ChannelId, LinkEvent, Message, MessageId, UserId, span};

/// How long an event may take, and how far apart the clocks may be.
const MARGIN: Duration = Duration::from_secs(10);
const NOTE: &str = "A test by `botcanary doctor`. It deletes itself.";

pub(crate) struct Proof {
    pub claim: &'static str,
    /// Whether probes are misjudged if it is false.
    pub is_vital: bool,
    /// The error says what was seen in its place, with no id and no message's text.
    pub result: Result<(), String>,
}

#[derive(Default)]
pub(crate) struct Proofs(pub Vec<Proof>);

impl Proofs {
    fn vital(&mut self, claim: &'static str, result: Result<(), String>) {
        self.0.push(Proof { claim, is_vital: true, result });
    }

    fn useful(&mut self, claim: &'static str, result: Result<(), String>) {
        self.0.push(Proof { claim, is_vital: false, result });
    }

    /// Only reads. What the channel holds too little for is left out.
    pub async fn read(&mut self, rest: &Rest, identity: Identity, channel: ChannelId) {
        self.useful("our sum of the roles is Discord's", roles_add_up(rest, identity).await);
        let stranger = rest.member(identity.guild, UserId(identity.guild.0)).await;
        self.useful(
            "a stranger is told from a member",
            holds(stranger, |member| member.is_none(), "a member was found"),
        );
        let nowhere = MessageId::first_at(clock::wall());
        let thread = match rest.history(nowhere.thread(), nowhere, true).await {
            Err(Error::Status { status: 404, .. }) => Ok(Vec::new()),
            result => result,
        };
        self.vital(
            "a thread that was never opened holds nothing",
            holds(thread, |messages| messages.is_empty(), "it holds messages"),
        );

        // A channel that cannot be read is a fault of its own.
        let Ok(latest) = rest.earlier(channel, None).await else { return };
        self.useful(
            "replies state their rate limits",
            require(rest.transport.has_seen_limits(), "none did"),
        );
        let mut ids: Vec<_> = latest.iter().map(|message| message.id).collect();
        ids.sort_unstable();
        if let [first, later @ ..] = &ids[..] {
            let after = rest.history(channel, *first, false).await;
            let is_whole = |page: Vec<WireMessage>| {
                let page = Vec::from_iter(page.iter().map(|it| it.id));
                later.iter().all(|id| page.contains(id)) && !page.contains(first)
            };
            self.vital(
                "history goes on from a given message",
                holds(after, is_whole, "other messages came"),
            );
        }
    }

    /// Posts a silent message that mentions nobody, edits it, and deletes it.
    pub async fn write(
        &mut self,
        rest: &Rest,
        channel: ChannelId,
        events: &mut Receiver<Incoming>,
    ) {
        let nonce = format!("doctor{:x}", fastrand::u64(..));
        let note = once(&nonce).content(NOTE).allowed_mentions(pinging(&[], &[]));
        let body = json!(note.flags(MessageFlags::SUPPRESS_NOTIFICATIONS));
        let edit = EditMessage::new().content(format!("{NOTE} Edited."));
        let edit = json!(edit.allowed_mentions(pinging(&[], &[])));

        let posted = rest.post(channel, &body).await;
        self.vital("a message can be posted", done(&posted));
        let Ok(id) = posted else { return };
        let (ours, theirs) = (clock::wall(), id.created());
        let apart = ours.since(theirs).max(theirs.since(ours));
        self.useful(
            "its id tells the time, and this machine's clock agrees",
            require(apart < MARGIN, &format!("they are {} apart", span(apart))),
        );

        let echo = heard(events, |it| it.id == id && it.text.unmasked() == NOTE).await;
        self.vital("the gateway echoes it", require(echo.is_some(), "no echo came"));
        if let Some(echo) = echo {
            self.useful("the echo has its nonce", require(echo.nonce == Some(nonce), "it has not"));
        }
        let history = rest.history(channel, MessageId(id.0.saturating_sub(1)), false).await;
        self.vital(
            "history holds it at once",
            holds(history, |page| page.iter().any(|it| it.id == id), "it is not there"),
        );

        let again = rest.post(channel, &body).await;
        let twin = again.clone().ok().filter(|twin| *twin != id);
        self.useful("sent twice, it is posted once", holds(again, |it| it == id, "it was doubled"));

        let mut edited = done(&rest.edit(channel, id, &edit).await);
        if edited.is_ok() {
            let update = heard(events, |it| it.id == id && it.text.unmasked() != NOTE).await;
            edited = require(update.is_some_and(|it| it.edited.is_some()), "no such event came");
        }
        self.vital("an edit comes with its text and its time", edited);

        let mut deleted = Ok(());
        for id in [id].into_iter().chain(twin) {
            deleted = deleted.and(done(&rest.delete(channel, id).await));
        }
        self.useful("it can be deleted", deleted);
    }
}

async fn roles_add_up(rest: &Rest, Identity { canary, guild, .. }: Identity) -> Result<(), String> {
    let read = async {
        let stated = rest.guilds().await?.into_iter().find(|it| it.id == guild);
        Ok((stated, rest.guild(guild).await?, rest.member(guild, canary).await?))
    };
    match read.await.map_err(|error: Error| error.to_string())? {
        (Some(stated), guild, Some(member)) => {
            let differ = permissions::by_roles(&guild, &member) ^ stated.permissions;
            let is_boundless = stated.permissions.contains(Permissions::ADMINISTRATOR);
            let differ = differ & TO_ALERT;
            require(
                differ.is_empty() || is_boundless,
                &format!("they differ in the bits {:#x}", differ.bits()),
            )
        }
        _ => Err("the canary is not listed in its server".to_owned()),
    }
}

async fn heard(
    events: &mut Receiver<Incoming>,
    is_it: impl Fn(&Message) -> bool,
) -> Option<Message> {
    let listen = async {
        loop {
            match events.recv().await? {
                Incoming::Link(LinkEvent::Message(message)) if is_it(&message) => {
                    break Some(message);
                }
                _ => {}
            }
        }
    };
    tokio::time::timeout(MARGIN, listen).await.ok()?
}

fn require(is_so: bool, otherwise: &str) -> Result<(), String> {
    if is_so { Ok(()) } else { Err(otherwise.to_owned()) }
}

fn done<T>(result: &Result<T, Error>) -> Result<(), String> {
    result.as_ref().map(drop).map_err(Error::to_string)
}

fn holds<T>(
    result: Result<T, Error>,
    is_right: impl FnOnce(T) -> bool,
    otherwise: &str,
) -> Result<(), String> {
    require(is_right(result.map_err(|error| error.to_string())?), otherwise)
}
