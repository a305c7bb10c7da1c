//! The commands' end of the control socket.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono_tz::Tz;
use serde::de::DeserializeOwned;

use super::add::Newcomer;
use super::schedule::{NextProbes, Rescheduled, Wish};
use super::{Overview, Question, Reloaded, dial, receive, send};
use crate::config::Change;
use crate::core::{Alert, BotName, Command, Reply, Time, Why};
use crate::supervisor::{Failure, Log};
use crate::user;

/// For questions that the daemon answers from memory.
const PATIENCE: Duration = Duration::from_secs(20);
/// A status takes under 1 kB for each bot.
const LONGEST_ANSWER: u64 = 64 << 20;

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum Error {
    #[error("no canary is running on the state folder {}", .0.display())]
    #[diagnostic(help(
        "start it with `botcanary run`, or name the running one's file with --config"
    ))]
    NotRunning(PathBuf),
    #[error("you may not use the canary's socket in {}", .0.display())]
    #[diagnostic(help("run this command as the canary's own user, or with sudo"))]
    Forbidden(PathBuf),
    #[error("the canary is running, but does not respond")]
    #[diagnostic(help("it may be frozen: look at its log, and restart it"))]
    Frozen,
    #[error("the canary stopped before it had answered")]
    #[diagnostic(help("`botcanary incidents` and its log show how far it got"))]
    Stopped,
    #[error("the running canary is of another version")]
    #[diagnostic(help("restart it, so that it runs this one"))]
    OtherVersion,
    #[error("cannot use the canary's socket in {}: {}", .0.display(), .1)]
    #[diagnostic(help("check that `state` names the running canary's folder"))]
    Other(PathBuf, io::Error),
}

/// A running daemon, as another process sees it.
pub struct Client {
    state: PathBuf,
}

impl Client {
    /// Succeeds if a daemon runs on this state folder, and responds.
    pub async fn connect(state: &Path) -> Result<Self, Error> {
        let client = Self { state: state.to_owned() };
        client.ask_briefly::<()>(Question::Ping).await?;
        Ok(client)
    }

    pub async fn status(&self) -> Result<Overview, Error> {
        self.ask_briefly(Question::Status).await
    }

    /// `None` if no bot has that name.
    pub async fn why(&self, bot: BotName) -> Result<Option<Why>, Error> {
        self.ask_briefly(Question::Why(bot)).await
    }

    /// What the programs of the bot's service wrote when they last failed.
    pub async fn failures(&self, bot: BotName) -> Result<Vec<Failure>, Error> {
        self.ask_briefly(Question::Failures(bot)).await
    }

    /// The inner error says why there are none.
    pub async fn logs(&self, bot: BotName, until: Time) -> Result<Result<Log, String>, Error> {
        self.ask(Question::Logs(bot, until)).await
    }

    /// The bot's `slow`, in the settings that are in force.
    pub async fn slow(&self, bot: BotName) -> Result<Option<Duration>, Error> {
        self.ask_briefly(Question::Slow(bot)).await
    }

    /// The `timezone` that is in force, whatever the files say by now.
    pub async fn zone(&self) -> Result<Tz, Error> {
        let name: String = self.ask_briefly(Question::Zone).await?;
        name.parse().map_err(|_| Error::OtherVersion)
    }

    pub async fn pages(&self) -> Result<Vec<Alert>, Error> {
        self.ask_briefly(Question::Pages).await
    }

    /// `None` until the canary has reached Discord.
    pub async fn recipe(&self, bot: BotName) -> Result<Option<String>, Error> {
        self.ask_briefly(Question::Recipe(bot)).await
    }

    pub async fn next_probes(&self, bot: BotName) -> Result<NextProbes, Error> {
        self.ask_briefly(Question::NextProbes(bot)).await
    }

    /// The inner error, here and below, says why nothing was changed.
    pub async fn change(&self, change: Change) -> Result<Result<(), String>, Error> {
        self.ask(Question::Change { by: user::signature(), change }).await
    }

    pub async fn reschedule(
        &self,
        bots: Vec<BotName>,
        wish: Wish,
        is_sure: bool,
    ) -> Result<Result<Rescheduled, String>, Error> {
        self.ask(Question::Reschedule { by: user::signature(), bots, wish, is_sure }).await
    }

    pub async fn add(&self, newcomer: Newcomer) -> Result<Result<BotName, String>, Error> {
        self.ask(Question::Add { by: user::signature(), newcomer }).await
    }

    /// Returns when the thing is done, which for a restart may take its whole grace.
    pub async fn command(&self, command: Command) -> Result<Reply, Error> {
        self.ask(Question::Command { by: user::signature(), command }).await
    }

    /// The inner error says why the files were refused.
    pub async fn reload(&self) -> Result<Result<Reloaded, String>, Error> {
        self.ask(Question::Reload { by: user::signature() }).await
    }

    async fn ask_briefly<T: DeserializeOwned>(&self, question: Question) -> Result<T, Error> {
        tokio::time::timeout(PATIENCE, self.ask(question)).await.unwrap_or(Err(Error::Frozen))
    }

    async fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T, Error> {
        let exchange = async {
            let mut stream = dial(&self.state).await?;
            send(&mut stream, &question).await?;
            receive::<Option<(T,)>>(&mut stream, LONGEST_ANSWER).await
        };
        let answer = exchange.await.map_err(|error| self.explain(error))?;
        answer.map(|(answer,)| answer).ok_or(Error::OtherVersion)
    }

    fn explain(&self, error: io::Error) -> Error {
        let state = self.state.clone();
        match error.kind() {
            // A refused connection is a socket that a killed daemon left behind.
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => Error::NotRunning(state),
            ErrorKind::PermissionDenied => Error::Forbidden(state),
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                Error::Stopped
            }
            ErrorKind::InvalidData => Error::OtherVersion,
            _ => Error::Other(state, error),
        }
    }
}
