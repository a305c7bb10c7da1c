//! The words for how a probe ended.

use crate::base::words::worded;

worded! {
    Outcome {
        /// The right answer, within `timeout`.
        Answered = "answered",
        /// The right answer after `timeout`, with no restart between.
        Late = "late",
        /// Text that the preset knows as an error, or a canned reply about a limit or a login.
        Error = "error",
        /// Speech that was neither the answer, nor a known error or notice.
        Wrong = "wrong",
        /// Typing, a reaction, a placeholder or a canned reply, then nothing.
        Silent = "silent",
        /// Nothing at all.
        Deaf = "deaf",
        /// The canary cannot vouch for this probe. It counts neither for nor against the bot.
        Void = "void",
    }
}

impl Outcome {
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Answered | Self::Late)
    }

    pub fn is_miss(self) -> bool {
        !self.is_answer() && self != Self::Void
    }
}

worded! {
    ErrorClass {
        Context = "context",
        Stuck = "stuck",
        Quota = "quota",
        Auth = "auth",
        Other = "other",
    }
}

worded! {
    /// Why a probe missed: the words of `restart.on`.
    Cause {
        Deaf = "deaf",
        Silent = "silent",
        Wrong = "wrong",
        Context = "context",
        Stuck = "stuck",
        Quota = "quota",
        Auth = "auth",
        Other = "other",
    }
}

impl Cause {
    /// What was seen, to follow a bot's name and a colon.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Deaf => "no sign of life",
            Self::Silent => "saw the mention, never answered",
            Self::Wrong => "spoke, but not the answer",
            Self::Context => "its context is full",
            Self::Stuck => "it refuses all work",
            Self::Quota => "out of quota",
            Self::Auth => "its login is not accepted",
            Self::Other => "it answers with an error",
        }
    }

    /// Silence with a quote is a canned reply.
    pub(crate) fn phrase_with(self, quote: Option<&str>) -> &'static str {
        match (self, quote) {
            (Self::Silent, Some(_)) => "the same canned reply each time",
            _ => self.phrase(),
        }
    }

    pub fn is_error(self) -> bool {
        self.is_spoken() && self != Self::Wrong
    }

    /// Whether the bot said something, rather than nothing.
    pub fn is_spoken(self) -> bool {
        !matches!(self, Self::Deaf | Self::Silent)
    }
}

impl From<ErrorClass> for Cause {
    fn from(class: ErrorClass) -> Self {
        match class {
            ErrorClass::Context => Self::Context,
            ErrorClass::Stuck => Self::Stuck,
            ErrorClass::Quota => Self::Quota,
            ErrorClass::Auth => Self::Auth,
            ErrorClass::Other => Self::Other,
        }
    }
}
