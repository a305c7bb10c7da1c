//! What did not last the first time is tried less and less often.

use super::{Answer, Case};
use crate::span;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let budget = &case.service.memory.budget;
    let Some(last) = budget.last() else {
        return Answer::clear("The canary has not had to restart it.");
    };
    let (ago, backoff) = (span(case.now.since(last)), budget.backoff(case.service.policy()));
    if case.now < last + backoff {
        let reason =
            format!("A restart was tried {ago} ago, and the next waits {}.", span(backoff));
        Answer::wait(reason, Some(last + backoff)).advising(case.service.advice())
    } else {
        Answer::clear(format!("The last restart was {ago} ago."))
    }
}
