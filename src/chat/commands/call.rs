//! What every command needs: its options, the daemon, and ways to ask back and to say no.

use std::io::{Cursor, Write};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};

use super::{Answer, Subcommand};
use crate::bug;
use crate::chat::button::SURE;
use crate::chat::desk::Desk;
use crate::chat::outgoing::Outgoing;
use crate::chat::request::Request;
use crate::chat::scope::Scope;
use crate::chat::text::{name, paragraphs, plain};
use crate::chat::{Parts, insiders, questions};
use crate::config::{self, Change};
use crate::control::Overview;
use crate::core::{BotName, BotStatus, ChannelId, Command, Reply, span};
use crate::store::{self, Reader};
use crate::view::export;

const AT_ONCE: usize = 64;
/// Discord takes 10 MiB.
const LARGEST_FILE: usize = 8_000_000;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub parts: &'a Parts,
    pub command: &'static Subcommand,
    pub request: &'a Request,
    /// The bots that the person may learn of, and act on.
    pub scope: &'a Scope,
    /// Whether the person may know what the canary sees inside the agents.
    pub is_insider: bool,
    /// Shows what is going on, until the reply takes its place.
    pub progress: &'a (dyn Fn(String) -> BoxFuture<'a, ()> + Sync),
}

/// Why nothing was done, and what to do instead.
#[derive(Debug)]
pub struct Refusal(String);

impl Refusal {
    pub fn new(markdown: impl Into<String>) -> Self {
        Self(markdown.into())
    }

    /// From words that are not ours, or that may repeat what was typed.
    pub fn plain(reason: &str) -> Self {
        Self(paragraphs(reason, 600))
    }

    /// The daemon's reply was not the one for a command that was carried out.
    pub fn of(reply: Reply) -> Self {
        match reply {
            Reply::Refused(reason) => Self::plain(&reason),
            _ => Self::new("The canary replied to another question. Its log tells what it did."),
        }
    }

    pub fn draft(self) -> Outgoing {
        Outgoing::say(format!("⛔ {}", self.0))
    }
}

impl Call<'_> {
    /// `note` ends the reply to somebody who is no insider.
    pub async fn run(self, note: &str) -> Answer {
        let crashed = || Err(Refusal::new("That broke inside the canary. Its log tells where."));
        let draft = bug::catch((self.command.run)(self)).await.unwrap_or_else(crashed)?;
        Ok(draft.lines((!self.is_insider).then_some(note)))
    }

    /// Whether the person may know what the canary sees inside this one.
    pub fn sees_inside(&self, bot: &BotName) -> bool {
        self.is_insider && self.scope.owns(bot)
    }

    /// How the record names whoever asked.
    pub fn by(&self) -> String {
        self.request.from.signature()
    }

    pub async fn command(&self, command: Command) -> Reply {
        self.parts.daemon.command(self.by(), command).await
    }

    pub async fn change(&self, change: Change) -> Result<(), Refusal> {
        let changed = self.parts.daemon.change(self.by(), change).await;
        changed.map_err(|reason| Refusal::plain(&reason))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Reader) -> Result<T, store::Error> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.parts.store.read(ask).await.map_err(|error| {
            // Anyone may ask, and the error names paths on the canary's machine.
            tracing::warn!(%error, "cannot read the store for a command");
            Refusal::new("The store cannot be read. `botcanary doctor` tells why, and the cure.")
        })
    }

    /// Says what is going on, until the reply takes its place.
    pub async fn meanwhile(&self, markdown: String) {
        (self.progress)(format!("⏳ {markdown}")).await;
    }

    /// As much of it as the person may know.
    pub async fn fleet(&self) -> Overview {
        let mut fleet = self.parts.daemon.status().await;
        self.scope.narrow(&mut fleet.bots);
        if !self.is_insider {
            fleet.bots.iter_mut().for_each(insiders::withhold_from_status);
        }
        fleet
    }

    /// Whether the person has pressed the button of a question.
    pub fn is_sure(&self) -> bool {
        self.request.option(SURE).is_some()
    }

    /// `question`, with the button that says yes.
    pub fn ask(&self, question: Outgoing, yes: &str) -> Outgoing {
        self.ask_about(question, yes, &[])
    }

    /// The same, where the yes brings `more` options.
    pub fn ask_about(&self, question: Outgoing, yes: &str, more: &[(&str, &str)]) -> Outgoing {
        let no = match self.parts.desk {
            Desk::Discord(_) => "To do nothing, dismiss this message".to_owned(),
            Desk::Telegram(_) => {
                format!("To do nothing, leave it: it lapses in {}", span(questions::LASTS))
            }
        };
        question.footer(no).buttons([self.parts.questions.ask(self.request, yes, more)])
    }

    /// `None` once the person has said yes. Until then, the question.
    pub fn ask_first(&self, question: Outgoing, yes: &str) -> Option<Outgoing> {
        if self.is_sure() { None } else { Some(self.ask(question, yes)) }
    }

    /// The replies come in the order of the commands.
    pub async fn commands(&self, commands: Vec<Command>) -> Vec<Reply> {
        stream::iter(commands)
            .map(|command| self.command(command))
            .buffered(AT_ONCE)
            .collect()
            .await
    }

    /// A file that any platform takes. It is for insiders, since it holds reasons and what bots said.
    pub async fn table(
        &self,
        name: &str,
        write: impl FnOnce(&Reader, &mut dyn Write) -> Result<(), export::Error> + Send + 'static,
    ) -> Answer {
        if !self.is_insider {
            return Err(Refusal::new(
                "Only operators, and those who can see the alerts channel, get a file.",
            ));
        }
        let written = self.read(move |reader| {
            let mut file = Cursor::new(vec![0; LARGEST_FILE].into_boxed_slice());
            match write(reader, &mut file) {
                Err(export::Error::Store(error)) => Err(error),
                written => {
                    Ok(written.ok().map(|()| file.get_ref()[..file.position() as usize].to_vec()))
                }
            }
        });
        let too_large =
            "That is over 8 MB. Ask for fewer bots or days, or use `--csv` in the terminal.";
        let csv = written.await?.ok_or_else(|| Refusal::new(too_large))?;
        Ok(Outgoing::say(format!("📎 The {name}. Times are in UTC.")).table(name, csv))
    }

    /// An override that a change of the files has set aside belongs to no watched bot, so it is
    /// undone by its name as typed. If there is none, `unknown` stands.
    pub async fn forget(&self, undo: fn(BotName) -> Change, unknown: Refusal) -> Answer {
        let Some(bot) =
            self.request.option("bot").map(BotName::from).filter(|_| !self.scope.is_partial())
        else {
            return Err(unknown);
        };
        self.change(undo(bot.clone())).await.map_err(|_| unknown)?;
        let bot = name(&bot);
        Ok(Outgoing::say(format!("🗑️ What was set aside for **{bot}** is forgotten.")))
    }

    /// The status of a bot that has just been changed.
    pub async fn status_of(&self, bot: &BotName) -> Result<BotStatus, Refusal> {
        let why = self.parts.daemon.why(bot.clone()).await;
        let gone = || Refusal::new(format!("**{}** is no longer watched.", name(bot)));
        Ok(why.ok_or_else(gone)?.status)
    }

    pub fn duration(&self, option: &str) -> Result<Option<Duration>, Refusal> {
        let Some(typed) = self.request.option(option) else { return Ok(None) };
        config::parse_duration(typed).map(Some).map_err(|why| {
            Refusal::new(format!("That length of time will not do: {}", plain(&why, 400)))
        })
    }

    pub fn channel(&self) -> Result<Option<ChannelId>, Refusal> {
        let id = self.request.option("channel").map(str::parse::<i64>).transpose();
        let id = id.map_err(|_| Refusal::new("`channel` takes a channel, or a group's id."))?;
        Ok(id.map(|id| ChannelId(id.cast_unsigned())))
    }

    /// From 1.
    pub fn page(&self) -> Result<usize, Refusal> {
        match self.request.option("page").map_or(Ok(1), str::parse) {
            Ok(page @ 1..) => Ok(page),
            _ => Err(Refusal::new("`page` is a number from 1 up.")),
        }
    }
}
