//! The canary may only watch. It is asked last, so its page means that nothing else stood in the way.

use super::{Answer, Case};
use crate::{Alert, AlertKind, Control};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service) = (case.bot, case.service);
    let unable =
        (service.settings.control == Control::None).then_some("it has no [restart] section");
    let Some(why) = unable.or(case.cx.observing()) else {
        return Answer::clear(format!("The canary may restart {}.", service.label()));
    };
    let evidence = match service.worn(case.now).filter(|_| !bot.is_confirmed()) {
        Some((_, worn)) => worn,
        None => service.case_against(bot),
    };
    let text = format!("{evidence} No other guard objects, but {why}.");
    let would = |whom: &str| match case.cure {
        Some(cure) => format!("The canary would try {} for {whom}", cure.phrase()),
        None => format!("The canary would restart {whom}"),
    };
    let alert = Alert::new(AlertKind::WouldRestart, would(bot.name().as_str()), text);
    let quote = bot.incident().and_then(|incident| incident.record.quote.as_deref());
    let page = alert.about([bot.name()]).quoting(quote).page(service.name());
    Answer::page(format!("{}, but {why}.", would("it")), None, page)
}
