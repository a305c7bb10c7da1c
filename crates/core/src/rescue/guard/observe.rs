//! The canary may only watch. It is asked last, so its page means that nothing else stood in the way.

use super::{Answer, Case};
use crate::base::words::capital;
use crate::edge::{Alert, AlertKind, Control, Cure, Step};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service) = (case.bot, case.service);
    let unable =
        (service.settings().control == Control::None).then_some("no way to restart it is set up");
    let Some(why) = unable.or(case.canary.observing()) else {
        return Answer::clear(format!("The canary may restart {}.", service.label()));
    };
    let evidence = match service.worn(case.now) {
        Some((_, worn)) if !bot.is_confirmed() => worn,
        _ => bot.case(),
    };
    let would = case.cure.map_or("restart it".to_owned(), |cure| format!("try {}", cure.phrase()));
    let name = bot.name();
    let (title, advice) = match (bot.is_confirmed(), unable) {
        (false, _) => (
            format!("{name} is due for a restart"),
            Step::Restart.told("Restart it when it is idle."),
        ),
        (true, None) if case.cure == Some(Cure::Rollback) => {
            (format!("{name} is stuck"), service.config_advice())
        }
        (true, None) => {
            (format!("{name} is stuck"), Step::Restart.told("Restart it, if you agree."))
        }
        (true, Some(_)) => (
            format!("{name} is stuck"),
            Step::Check.told("Restart it where it runs, then check it."),
        ),
    };
    let title = match unable {
        Some(_) => format!("{title}, and the canary cannot restart it"),
        None => format!("{title}: the canary would {would}"),
    };
    let alert = Alert::new(AlertKind::WouldRestart, title, evidence)
        .needing(format!("leaves that to you, because {why}."), advice);
    let alert = alert.about([name]).quoting(bot.quote());
    match unable {
        Some(_) => Answer::page(format!("{}.", capital(why)), None, bot.own_page(alert))
            .by_keys("Its file has no [restart] section."),
        None => Answer::page(
            format!("The canary would {would}, but {why}."),
            None,
            service.own_page(alert),
        ),
    }
}
