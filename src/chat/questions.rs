//! Commands that wait for a person's yes. A button has no room for their options, so they are kept here.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::button::{self, Button, SURE};
use super::interaction::Interaction;
use crate::clock;
use crate::core::Time;

/// By then the person may no longer know what they would hit.
const LASTS: Duration = Duration::from_mins(5);
const MOST_OPEN: usize = 256;

/// By the id of the interaction that asked.
#[derive(Default)]
pub struct Questions(Mutex<BTreeMap<u64, Question>>);

struct Question {
    command: String,
    options: BTreeMap<String, String>,
    asked_at: Time,
}

impl Questions {
    /// The button that says yes.
    pub fn ask(
        &self,
        Interaction { id, command, options, .. }: &Interaction,
        label: &str,
        more: &[(&str, &str)],
    ) -> Button {
        let more = more.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let mut open = self.open();
        open.insert(
            *id,
            Question {
                command: command.clone(),
                options: options.clone().into_iter().chain(more).collect(),
                asked_at: clock::wall(),
            },
        );
        if open.len() > MOST_OPEN {
            open.pop_first();
        }
        button::yes(label, command, *id)
    }

    /// Gives a yes the options of its question, once. `false` if it has none any more.
    pub fn recall(&self, interaction: &mut Interaction) -> bool {
        let Some(id) = interaction.option(SURE) else { return true };
        let question = id.parse().ok().and_then(|id| self.open().remove(&id));
        let fits = |it: &Question| {
            it.command == interaction.command && clock::wall() < it.asked_at + LASTS
        };
        question.filter(fits).map(|it| interaction.options.extend(it.options)).is_some()
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<u64, Question>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
