//! Commands that wait for a person's yes. A button has no room for their options, so they are kept here.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::button::{self, Button, SURE};
use super::request::Request;
use crate::clock;
use crate::core::Time;

/// By then the person may no longer know what they would hit.
pub const LASTS: Duration = Duration::from_mins(5);
const MOST_OPEN: usize = 256;

/// By a random id, which no button from an earlier run has.
#[derive(Default)]
pub struct Questions(Mutex<BTreeMap<u64, (Request, Time)>>);

impl Questions {
    /// The button that says yes.
    pub fn ask(&self, request: &Request, label: &str, more: &[(&str, &str)]) -> Button {
        let mut question = request.clone();
        question.options.extend(more.iter().map(|&(name, value)| (name.into(), value.into())));
        let (mut open, id) = (self.open(), fastrand::u64(..));
        if open.len() >= MOST_OPEN
            && let Some((&oldest, _)) = open.iter().min_by_key(|(_, (_, asked_at))| *asked_at)
        {
            open.remove(&oldest);
        }
        open.insert(id, (question, clock::wall()));
        button::yes(label, &request.command, id)
    }

    /// Gives a yes the options of its question, once, and only from the person who was asked.
    pub fn recall(&self, request: &mut Request) -> Result<(), &'static str> {
        let Some(id) = request.option(SURE) else { return Ok(()) };
        let (id, mut open) = (id.parse().unwrap_or_default(), self.open());
        if open.get(&id).is_some_and(|(asked, _)| asked.from.id != request.from.id) {
            return Err("That question was put to somebody else. Give the command yourself.");
        }
        let fits = |(asked, at): &(Request, Time)| {
            asked.command == request.command && clock::wall() < *at + LASTS
        };
        let lapsed = "That question is out of date, so nothing was done. Ask again.";
        let (asked, _) = open.remove(&id).filter(fits).ok_or(lapsed)?;
        // Whatever else came with the yes was not asked about.
        request.options.retain(|name, _| name == SURE);
        request.options.extend(asked.options);
        Ok(())
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<u64, (Request, Time)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
