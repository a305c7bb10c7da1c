//! What the canary asks about a service. Each is answered where the service runs, by the same code.
//!
//! A new question is a variant and its arm in [`Question::answer`], and `Inspector::ask` puts it. An
//! answer from afar is outside text: each string in it is masked and cut to one short line, and a long
//! list is refused (`far/wire.rs`). Only what is under the key `verbatim` stays as it is, and its
//! asker masks that. An answer that has entered a container from outside may start no program.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::{Blind, Look, Source};
use super::{configs, frozen, seen};
use crate::core::CureOrder;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    /// The answer is a [`seen::Seen`].
    Look,
    /// One of its program's own cures. The answer is `()`.
    Cure(CureOrder),
    /// Lets its stopped processes continue. The answer is `()`.
    Continue,
    /// Each variant names its own answer.
    Config(Box<configs::Ask>),
}

impl Question {
    /// `source` is the service's program, if that is known. `look` has no processes if it is down.
    pub(super) async fn answer(
        &self,
        look: &Look,
        source: Option<&'static dyn Source>,
    ) -> Result<Value, Blind> {
        match self {
            Self::Look => value(seen::see(look, source).await),
            Self::Cure(order) => value(cure(look, source, order).await?),
            Self::Config(ask) => ask.answer(look, source).await,
            Self::Continue => value(frozen::continue_here(&look.processes)?),
        }
    }

    /// Whether it changes something. Such a question waits behind no other.
    pub(super) fn acts(&self) -> bool {
        matches!(self, Self::Cure(_) | Self::Continue)
            || matches!(self, Self::Config(ask) if matches!(**ask, configs::Ask::PutBack(_)))
    }
}

pub(super) fn value(answer: impl Serialize) -> Result<Value, Blind> {
    serde_json::to_value(answer).map_err(|_| Blind::new("the answer cannot be written down"))
}

async fn cure(
    look: &Look,
    source: Option<&'static dyn Source>,
    order: &CureOrder,
) -> Result<(), Blind> {
    let Some(source) = source.filter(|source| source.cures().contains(&order.cure)) else {
        return Err(Blind::new("since a reload, its program does not offer that"));
    };
    if look.processes.is_empty() {
        return Err(Blind::new("it is no longer running"));
    }
    source.cure(look, order).await.map_err(Blind::new)
}
