//! The diagnosis names something that a restart would not mend.

use super::{Answer, Case};
use crate::base::words::{capital, list};
use crate::base::{BotName, span};
use crate::diagnosis::Remedy;
use crate::edge::{Alert, AlertKind, Cause, Diagnosis, Problem};
use crate::page::{Page, read_its_log};

/// It takes this many replies, each unlike the others, to show that a model writes them.
const FREE_SPEECH: u32 = 3;

/// Its diagnosis, if that stands in the way of a restart.
fn obstacle(case: &Case<'_>) -> Option<Diagnosis> {
    let examination = case.examination();
    let found = examination.diagnosis()?;
    let is_asked_for =
        found.problem == Problem::Canned && case.service.policy().on.contains(&Cause::Wrong);
    let objects = found.problem == Problem::Waiting || examination.rules_out_restart(found.cause);
    (objects && !is_asked_for).then_some(found)
}

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service, now) = (case.bot, case.service, case.now);
    let lapses = case.examination().limit_lapses();
    let Some(found) = obstacle(case) else {
        return if service.is_restarted_in_vain(bot) {
            restarted_in_vain(case)
        } else if let Some(answer) = unheard(case) {
            answer
        } else if lapses.is_some_and(|at| at <= now) {
            Answer::clear(
                "Its limit should have ended by now, so that error no longer protects it.",
            )
        } else {
            let causes = list(&service.policy().on, Cause::ALL.len());
            Answer::clear(format!("Nothing was seen but what a restart can mend: {causes}."))
        };
    };
    if found.problem == Problem::Wrong && bot.misses().wrong() < FREE_SPEECH {
        let reason = "It spoke, but not the answer. The next probe shows whether that was canned.";
        return Answer::wait(reason, Some(now + bot.settings().retry + bot.settings().timeout));
    }
    let cause = found.cause;
    let until = if cause == Cause::Quota { lapses } else { None };
    let answer =
        Answer::page(format!("{}.", capital(found.remedy().because)), until, page(case, &found));
    let more = match found.problem {
        Problem::Waiting => return answer,
        _ if found.blames_provider() => return answer,
        Problem::ContextFull => " Add it there once `fresh` is set.",
        Problem::Wrong => " See that `message` and `expect` suit it.",
        _ => "",
    };
    answer.by_keys(format!("The cause is `{cause}`, which is not in restart.on.{more}"))
}

/// One page for all the bots with the same trouble, in the words of the best founded of them.
fn page(case: &Case<'_>, found: &Diagnosis) -> Page {
    let topic = found.topic();
    let failing = case.fleet.bots().filter(|(_, bot)| bot.is_failing());
    let alike = failing.filter_map(|(service, bot)| {
        Some((
            bot.name(),
            obstacle(&Case { service, bot, ..*case }).filter(|it| it.topic() == topic)?,
        ))
    });
    let (bots, all): (Vec<_>, Vec<_>) = alike.unzip();
    let best = all.iter().rev().max_by_key(|it| it.basis).unwrap_or(found);
    let (names, are) = (list(&bots, 5), if bots.len() == 1 { "is" } else { "are" });
    let title = match best.problem {
        Problem::Waiting => format!("{names} {are} waiting for a person"),
        _ => format!("{names} {are} failing: {}", best.headline),
    };
    let left = best.resets.map(|end| end.since(case.clock.wall())).filter(|it| !it.is_zero());
    let ends = left
        .map(|left| format!(" The limit ends in {} at the earliest.", span(left)))
        .unwrap_or_default();
    let Remedy { because, mut advice } = best.remedy();
    // The button is for one service.
    let is_its_own = |name: &&BotName| case.service.bot_names().any(|own| own == *name);
    if found.suspects_config
        && case.service.rollback_offer().is_some()
        && bots.iter().all(is_its_own)
    {
        advice = case.service.config_advice();
    }
    let alert = Alert::new(AlertKind::Cause, title, format!("{}{ends}", best.evidence).trim())
        .about(bots)
        .quoting(best.quote.as_deref())
        .needing(format!("restarts nothing for this: {because}."), advice);
    let is_in_one = best.problem == Problem::ContextFull && alert.bots.len() == 1;
    Page::new(Alert { channel: is_in_one.then_some(case.bot.settings().channel), ..alert }, topic)
}

/// The verdict on that restart has the same topic, so only one of the two pages is sent.
fn restarted_in_vain(case: &Case<'_>) -> Answer {
    let reason = "It gives the same reply as before its restart, so another would not help.";
    let title = format!("Restarting {} did not help", case.bot.name());
    let quote = case.bot.quote();
    let alert = Alert::new(AlertKind::DidNotHelp, title, "It gives the same reply as before.")
        .needing("does not restart it for that again.", read_its_log());
    Answer::page(reason, None, case.service.own_page(alert.about([case.bot.name()]).quoting(quote)))
}

/// This page, too, has the topic of the verdict's.
fn unheard(case: &Case<'_>) -> Option<Answer> {
    let (bot, link) = (case.bot, &case.bot.settings().link.name);
    let (doing, advice) = case.service.doubt_of_hearing(bot, case.canary)?;
    let reason = format!(
        "A restart did not help, and no bot is heard on {link}, so the fault may be the canary's."
    );
    if case.canary.has_paged_for_the_fleet() && case.census().is_widespread() {
        return Some(Answer::wait(reason, None).advising(advice));
    }
    let title = format!("Restarting {} did not help", bot.name());
    let alert = Alert::new(AlertKind::DidNotHelp, title, "It still gives no sign of life.");
    let page = case.service.own_page(alert.needing(doing, advice).about([bot.name()]));
    Some(Answer::page(reason, None, page))
}
