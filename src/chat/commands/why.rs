use super::{Access, Answer, Call, Refusal, Subcommand, Tells, bot_option, probe, status};
use crate::chat::atlas::Atlas;
use crate::chat::outgoing::Outgoing;
use crate::chat::scope::{FLEET_WAITS, unsign};
use crate::chat::text::{dotted, moment, plain, relative, you};
use crate::chat::{alert, button};
use crate::core::{GuardAnswer, GuardName, State, Why};

const LATEST: usize = 4;

pub const COMMAND: Subcommand = Subcommand {
    name: "why",
    about: "What is wrong with a bot, what shows it, and what happens next",
    access: Access::Anyone,
    tells: Tells::Inside,
    options: || vec![bot_option().required()],
    offers: |_| true,
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    crate::bug::trip("command");
    let chosen = call.bots().await?;
    let page = call.page()?.min(chosen.bots.len());
    let bot = &chosen.bots[page - 1];
    let turns = button::turns("why", Some(&chosen.whom), page, page < chosen.bots.len());
    let draft = if call.sees_inside(&bot.name) {
        let why = call.parts.daemon.why(bot.name.clone()).await;
        let mut why = why.ok_or_else(|| Refusal::new("That bot is no longer watched."))?;
        if call.scope.is_partial() {
            why.status = bot.clone();
            let reasons = why.guards.iter_mut().map(|it| &mut it.reason);
            reasons.chain(&mut why.facts).chain([&mut why.next]).for_each(unsign);
            let fleet = why.guards.iter_mut().filter(|it| it.guard == GuardName::Fleet);
            fleet.for_each(|it| FLEET_WAITS.clone_into(&mut it.reason));
        }
        let recipe = match bot.state {
            State::Unproven => call.parts.recipe(&bot.name).await,
            _ => None,
        };
        case(&why, recipe.as_deref(), &call.parts.atlas)
    } else {
        status::one(bot)
    };
    let place =
        (!turns.is_empty()).then(|| format!("Bot {page} of {}, worst first", chosen.bots.len()));
    Ok(draft.buttons(turns).footer(place.unwrap_or_default()))
}

/// What matters most comes first, and so is the last to be left out for want of room.
pub fn case(why: &Why, recipe: Option<&str>, atlas: &Atlas) -> Outgoing {
    let Why { status: bot, probes, facts, inside, guards, .. } = why;
    let next = dotted([plain(&why.next, 200), why.next_at.map(moment).unwrap_or_default()]);
    let said = probes.last().filter(|probe| probe.cause().is_some());
    let found = bot.diagnosis.as_ref();
    let fact = |fact: &String| format!("- {}", plain(fact, 200));
    let draft = status::headed(bot)
        .lines(found.map(|it| plain(&it.evidence, 300)))
        .quote(
            found.and_then(|it| it.quote.as_deref()).or(said.and_then(|it| it.detail.as_deref())),
        )
        .lines(why.advice.as_ref().map(|advice| you(&advice.text)))
        .line(format!("**Next:** {next}"))
        .section("What holds a restart back", guards.iter().filter(|it| it.objects).map(answer))
        .section("Inside it", inside.iter().map(fact))
        .section("Evidence", facts.iter().map(fact))
        .section("Latest probes", probes.iter().rev().take(LATEST).map(|it| probe::line(it, atlas)))
        .buttons([button::history(&bot.name)]);
    if bot.state == State::Unproven { alert::with_recipe(draft, &bot.name, recipe) } else { draft }
}

fn answer(GuardAnswer { guard, reason, until, .. }: &GuardAnswer) -> String {
    let until = until.map(|time| format!("ends {}", relative(time))).unwrap_or_default();
    dotted([format!("✋ **{guard}**: {}", plain(reason, 160)), until])
}
