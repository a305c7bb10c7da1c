//! A person said to leave it alone. Pauses expire.

use super::{Answer, Case};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let pauses =
        case.service.bots().iter().filter_map(|bot| Some((bot.pause(case.clock)?, bot.name())));
    match pauses.max() {
        Some(((until, why), name)) => Answer::wait(format!("{name} is {why}."), Some(until)),
        None => Answer::clear("It is not paused."),
    }
}
