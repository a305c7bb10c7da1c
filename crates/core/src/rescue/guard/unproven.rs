//! Most bots ignore other bots. Until one has answered, its silence says nothing of its health.

use super::{Answer, Case};
use crate::base::words::count;
use crate::edge::{Alert, AlertKind, Cause, Step};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let bot = case.bot;
    if bot.is_proven() {
        return Answer::clear("It has answered in this channel before.");
    }
    if bot.stored().refuses_probes {
        return refusing(case);
    }
    if bot.stored().is_reworded {
        return reworded(case);
    }
    let seen = bot.incident().map(|incident| &incident.record);
    let guess = match seen.map(|incident| incident.cause) {
        Some(Cause::Deaf) | None if bot.traffic().last_output().is_some() => {
            "It does write in other channels, so it most likely ignores bots, as most do."
                .to_owned()
        }
        Some(Cause::Deaf) | None => {
            "It gave no sign of life, so it is either stuck or ignores bots, as most do.".to_owned()
        }
        Some(cause) => format!("It does hear the canary ({}).", cause.phrase()),
    };
    let probes = count(bot.misses().length() as usize, "probe");
    let text = format!("It missed {probes}. {guess}");
    let alert = Alert::new(AlertKind::Unproven, format!("{} has never answered", bot.name()), text)
        .needing(
            "does not restart it until it has answered once.",
            Step::Check.told(
                "Let it hear the canary, then check it. If it hears already, restart it once.",
            ),
        )
        .at_home_of(bot.settings())
        .quoting(seen.and_then(|incident| incident.quote.as_deref()));
    let reason = "It has never answered in this channel, so it may just be ignoring bots.";
    Answer::page(reason, None, bot.own_page(alert))
}

fn reworded(case: &Case<'_>) -> Answer {
    let (bot, name) = (case.bot, case.bot.name());
    let title = format!("{name} has not answered since its probe's text changed");
    let text = "An agent lets through only the texts for which the canary was admitted.";
    let advice = "Run `botcanary admit` for it again and restart it, or put the old text back. \
                  Then check it.";
    let alert = Alert::new(AlertKind::Unproven, title, text)
        .needing(
            "does not restart it until it has answered the new text.",
            Step::Check.told(advice),
        )
        .at_home_of(bot.settings());
    let reason = "It has not answered since its probe's text changed, so it may be ignoring that.";
    Answer::page(reason, None, bot.own_page(alert))
}

fn refusing(case: &Case<'_>) -> Answer {
    let (bot, reason) =
        (case.bot, "It turns its probes away, so a miss says nothing of its health.");
    let text = "It was admitted for another text than the canary now sends.";
    let advice =
        "Run the `admit` command that `botcanary doctor` prints, and restart it. Then check it.";
    let alert =
        Alert::new(AlertKind::Unproven, format!("{} turns its probes away", bot.name()), text)
            .needing("does not restart it until it has answered.", Step::Check.told(advice))
            .at_home_of(bot.settings())
            .quoting(bot.quote());
    Answer::page(reason, None, bot.own_page(alert))
}
