//! What a supervisor's name stood for while its bot was answering.
//!
//! A name can pass to something else, as a pane's number does when its neighbour closes. So the core
//! keeps a pin for each service, and each look says how the name stands to that pin.

use serde::{Deserialize, Serialize};

/// Only the supervisor that made it can read it. It is stored, so it holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin(pub String);

/// How a service's name stands to its pin.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Recognition {
    /// The look has nothing to say of it, and the pin stays as it is.
    #[default]
    Unchanged,
    /// It is still the bot, and this is its pin from now on.
    Known(Pin),
    /// It may be restarted. This becomes its pin once the bot answers.
    Candidate(Pin),
    /// A restart might end something else. `candidate` becomes its pin once the bot answers.
    Doubtful {
        /// A clause, such as "its pane has closed, and the name now means another".
        why: String,
        candidate: Option<Pin>,
    },
}

impl Recognition {
    pub fn doubt(&self) -> Option<&str> {
        match self {
            Self::Doubtful { why, .. } => Some(why),
            _ => None,
        }
    }

    pub fn candidate(&self) -> Option<&Pin> {
        match self {
            Self::Candidate(pin) => Some(pin),
            Self::Doubtful { candidate, .. } => candidate.as_ref(),
            Self::Unchanged | Self::Known(_) => None,
        }
    }
}
