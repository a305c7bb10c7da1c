//! `/canary pause`, and the button Wait 1h.

use super::resume::SPELLING;
use super::{Access, Answer, Call, Kind, Opt, Refusal, Subcommand, Tells, bot_option};
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{date, name, relative};
use crate::clock;
use crate::control::pause::Order;
use crate::core::words::list;
use crate::core::{Reply, USUAL_PAUSE, Whom, span};

pub const COMMAND: Subcommand = Subcommand {
    name: "pause",
    about: "Leave a bot alone for a while",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || {
        let usual = span(USUAL_PAUSE);
        vec![
            bot_option(),
            Opt::new(Kind::Length, "for", format!("How long, such as 20m; {usual} unless you say")),
            Opt::new(
                Kind::Moment,
                "until",
                "Or until when, in the canary's time zone: 18:00, monday 9am",
            ),
            Opt::new(Kind::Text, "reason", "Why, for the board and for status"),
            Opt::new(Kind::Switch, "all", "Every bot, in place of one"),
        ]
    },
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    // A slip of the thumb must not leave the whole fleet unwatched.
    if call.names_a_bot() == call.request.is_on("all") {
        return Err(Refusal::new("Name one `bot`, or set `all`, but not both."));
    }
    let (whoms, length) = (call.whom().await?, call.duration("for")?);
    let how = if whoms == [Whom::All] { "" } else { " with that name" };
    let [until, reason] = ["until", "reason"].map(|name| call.request.option(name));
    let (now, zone) = (clock::wall(), call.parts.daemon.config().timezone);
    let orders =
        whoms.into_iter().map(|whom| Order { whom, length, until, reason }.command(now, zone));
    let commands = orders.collect::<Result<_, _>>().map_err(|why| Refusal::plain(&why))?;
    let (mut paused, mut outlasting, mut cut, mut end) = (Vec::new(), Vec::new(), Vec::new(), now);
    for reply in call.commands(commands).await {
        let Reply::Paused { bots, until, longer, shortened, .. } = reply else {
            return Err(Refusal::of(reply));
        };
        paused.extend(bots);
        outlasting.extend(longer);
        cut.extend(shortened);
        end = until;
    }
    if paused.is_empty() {
        return Err(Refusal::new("No bot is watched yet."));
    }
    let mut sentences = vec![format!(
        "⏸️ Paused {} until {} ({}). `/canary resume`{how} ends it sooner.",
        list(paused.iter().map(name), 5),
        date(end),
        relative(end)
    )];
    sentences.extend(SPELLING.other_pauses(&outlasting, &cut));
    Ok(Outgoing::say(sentences.join(" ")))
}
