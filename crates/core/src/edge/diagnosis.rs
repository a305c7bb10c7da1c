//! What is wrong with a bot: one value, from which the cure, the card, the page, `status`, `why` and
//! the stored cause all follow.

use serde::{Deserialize, Serialize};

use super::outcome::{Cause, ErrorClass};
use super::request::Provider;
use crate::base::Time;
use crate::base::words::{capital, worded};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub problem: Problem,
    /// `None` if the evidence does not show where the fault lies.
    pub place: Option<Place>,
    pub basis: Basis,
    /// Whether the evidence says so outright. Otherwise it is the likeliest reading.
    pub sure: bool,
    /// The word of `restart.on` that it falls under.
    pub cause: Cause,
    /// What is wrong, to follow the bot's name and a colon.
    pub headline: String,
    /// What shows it, in sentences without clock times. They may name a tool.
    pub evidence: String,
    /// The line that shows it: the provider's or the program's error, or the reply to a probe.
    pub quote: Option<String>,
    #[serde(flatten)]
    pub provider: Provider,
    /// The HTTP status and the provider's code, where they are known.
    pub status: Option<u16>,
    pub code: Option<String>,
    /// When a limit ends, if that is known.
    pub resets: Option<Time>,
    /// Whether it follows a change of config that may have caused it. The evidence names that.
    #[serde(default)]
    pub suspects_config: bool,
}

impl Diagnosis {
    /// `headline` is a clause, and `evidence` is none, one or several sentences.
    pub fn new(
        problem: Problem,
        basis: Basis,
        headline: impl Into<String>,
        evidence: impl Into<String>,
    ) -> Self {
        let sure = basis != Basis::Guess;
        let mark = if sure { "" } else { " (a guess)" };
        Self {
            problem,
            place: problem.place(),
            basis,
            sure,
            cause: problem.cause(),
            headline: headline.into() + mark,
            evidence: evidence.into(),
            quote: None,
            provider: Provider::default(),
            status: None,
            code: None,
            resets: None,
            suspects_config: false,
        }
    }

    /// The headline and the evidence, as sentences.
    pub fn sentences(&self) -> String {
        format!("{}. {}", capital(&self.headline), self.evidence).trim_end().to_owned()
    }

    pub fn blames_provider(&self) -> bool {
        self.place == Some(Place::Provider)
    }
}

worded! {
    /// Where a fault lies.
    Place {
        /// The bot's connection to its chat.
        Link = "link",
        Process = "process",
        Config = "config",
        /// Whoever serves its model, or its account there.
        Provider = "provider",
        Conversation = "conversation",
        Turn = "turn",
    }
}

worded! {
    /// What a diagnosis rests on, the weakest first.
    Basis {
        /// Silence, or words that could mean several things.
        Guess = "guess",
        /// What the bot replied to a probe.
        Reply = "reply",
        /// What its agent, its report, its processes or its supervisor show.
        Records = "records",
    }
}

worded! {
    Problem {
        Login = "login",
        /// A limit on its rate or its use, which resets by itself.
        Limit = "limit",
        Credit = "credit",
        UnknownModel = "unknown_model",
        /// The provider finds fault with the request itself.
        Refused = "refused",
        Overload = "overload",
        Unreachable = "unreachable",
        ProviderHangs = "provider_hangs",
        /// The provider fails the request in some other way.
        ProviderError = "provider_error",
        /// It is down, and its agent would refuse its config.
        BrokenConfig = "broken_config",
        ExitsAtStart = "exits_at_start",
        ContextFull = "context_full",
        /// It says that it can take no work.
        Stuck = "stuck",
        HungTurn = "hung_turn",
        /// For a person.
        Waiting = "waiting",
        /// Its process has ended.
        Dead = "dead",
        /// A signal has stopped its process.
        Frozen = "frozen",
        /// Its records say that it has lost its chat.
        Disconnected = "disconnected",
        /// It hears nothing, and does not say why.
        Deaf = "deaf",
        /// It hears, never answers, and does not say why.
        Silent = "silent",
        /// It gives the same words each time, and they name no cause.
        Canned = "canned",
        /// Its model speaks, but does not give the answer.
        Wrong = "wrong",
        /// It tells of an error, and not of whose.
        Error = "error",
    }
}

impl Problem {
    pub fn place(self) -> Option<Place> {
        Some(match self {
            Self::Login
            | Self::Limit
            | Self::Credit
            | Self::UnknownModel
            | Self::Refused
            | Self::Overload
            | Self::Unreachable
            | Self::ProviderHangs
            | Self::ProviderError => Place::Provider,
            Self::BrokenConfig | Self::ExitsAtStart => Place::Config,
            Self::ContextFull => Place::Conversation,
            Self::HungTurn | Self::Waiting => Place::Turn,
            Self::Stuck | Self::Dead | Self::Frozen => Place::Process,
            Self::Disconnected | Self::Deaf => Place::Link,
            Self::Silent | Self::Canned | Self::Wrong | Self::Error => return None,
        })
    }

    pub fn cause(self) -> Cause {
        match self {
            Self::Login => Cause::Auth,
            Self::Limit | Self::Credit => Cause::Quota,
            Self::ContextFull => Cause::Context,
            Self::Stuck => Cause::Stuck,
            Self::Wrong => Cause::Wrong,
            Self::BrokenConfig | Self::ExitsAtStart => Cause::Deaf,
            Self::Dead | Self::Frozen | Self::Disconnected | Self::Deaf => Cause::Deaf,
            Self::HungTurn | Self::Waiting | Self::Silent | Self::Canned => Cause::Silent,
            Self::UnknownModel
            | Self::Refused
            | Self::Overload
            | Self::Unreachable
            | Self::ProviderHangs
            | Self::ProviderError
            | Self::Error => Cause::Other,
        }
    }

    /// `None` if it is no error that a bot could tell of.
    pub fn class(self) -> Option<ErrorClass> {
        ErrorClass::from_word(self.cause().word())
    }
}

/// The problem that a class stands for, where nothing more is known.
impl From<ErrorClass> for Problem {
    fn from(class: ErrorClass) -> Self {
        match class {
            ErrorClass::Context => Self::ContextFull,
            ErrorClass::Stuck => Self::Stuck,
            ErrorClass::Quota => Self::Limit,
            ErrorClass::Auth => Self::Login,
            ErrorClass::Other => Self::Error,
        }
    }
}
