//! The service would not come up with the config that is on disk.

use std::time::Duration;

use super::{Answer, Case};
use crate::base::MINUTE;
use crate::base::words::list;
use crate::page::{Page, Topic};

/// Files that are being written are looked at again this soon, for a minute at most.
const GLANCE: Duration = Duration::from_secs(10);

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (service, now) = (case.service, case.now);
    if let Some(refusal) = service.refusal() {
        let reason = format!("Its config would be refused: {refusal}.");
        // The page about its exit says so too.
        if service.exit().is_some() {
            return Answer::wait(reason, None).advising(service.config_advice());
        }
        let bots = list(service.ailing(), 3);
        let title = format!("{bots} cannot be restarted: the config is broken");
        let page = Page::new(
            service.refusal_alert(title, refusal, now),
            Topic::Fallen(service.id().clone()),
        );
        return Answer::page(reason, None, page);
    }
    if service.supervision().config_unsettled_since.is_some_and(|since| now < since + MINUTE) {
        return Answer::wait("Its config is being written.", Some(now + GLANCE));
    }
    Answer::clear(match service.config().present {
        Some(_) => "Nothing is known against its config.",
        None => "Its config is not watched.",
    })
}
