//! What did not last the first time is tried less and less often.

use super::{Answer, Case};
use crate::base::span;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let budget = &case.service.stored().budget;
    let Some(last) = budget.last() else {
        return Answer::clear("The canary has not had to restart it.");
    };
    if case.service.is_mended() {
        return Answer::clear("Its config has changed since the last restart.");
    }
    let (ago, wait) = (span(case.now.since(last)), budget.backoff(case.service.policy()));
    if case.now < last + wait {
        let reason = format!("A restart was tried {ago} ago, and the next waits {}.", span(wait));
        Answer::wait(reason, Some(last + wait)).advising(case.service.advice())
    } else {
        Answer::clear(format!("The last restart was {ago} ago."))
    }
}
