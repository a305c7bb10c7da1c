use super::{Access, Answer, Call, Kind, Opt, Refusal, Subcommand, Tells, probe, status};
use crate::chat::alert;
use crate::chat::text::name;
use crate::control::add::Newcomer;
use crate::core::{Outcome, UserId};
use crate::view::sentence;

pub const COMMAND: Subcommand = Subcommand {
    name: "add",
    about: "Watch another bot, without restarting it",
    access: Access::Operators,
    tells: Tells::Figures,
    options,
    offers: |_| false,
    run: |call| Box::pin(run(call)),
};

fn options() -> Vec<Opt> {
    vec![
        Opt::new(Kind::Account, "bot", "The bot to watch").required(),
        Opt::new(Kind::Text, "name", "What to call it; its own name unless you say"),
        Opt::new(Kind::Preset, "preset", "Its framework"),
        Opt::new(Kind::TextChannel, "channel", "Where to probe it"),
    ]
}

async fn run(call: Call<'_>) -> Answer {
    // All servers share one set of names. A clash would tell of another's bot, and a new name
    // would outrank another's group.
    if call.scope.is_partial() {
        return Err(Refusal::new(
            "Here, only those whom `discord.operators` lists by their own id may add a bot.",
        ));
    }
    let option = |name| call.request.option(name);
    let user = option("bot").and_then(|id| id.parse().ok()).map(UserId);
    let newcomer = Newcomer {
        user: user.ok_or_else(|| Refusal::new("Pick `bot` from the server's members."))?,
        name: option("name").map(str::to_owned),
        preset: option("preset").map(str::to_owned),
        channel: call.channel()?,
    };
    let added = call.parts.daemon.add(call.by(), newcomer).await;
    let bot = added.map_err(|why| Refusal::plain(&why))?;

    let status = call.status_of(&bot).await?;
    let watching = format!("Watching **{}** in <#{}>", name(&bot), status.channel);
    let meanwhile =
        format!("{watching}. Its first probe will tell whether it can hear the canary…");
    let probe = match probe::send(call, &bot, meanwhile).await {
        Ok(probe) => probe,
        Err(refusal) => {
            return Ok(refusal.draft().led_by(&format!("{watching}, but not probed yet:")));
        }
    };
    let draft = probe::report(&probe, &call.parts.atlas)
        .content(format!("{watching}. {}", sentence::hearing(&probe)))
        .line(format!("Schedule: {}", status::schedule(&status)))
        .footer(sentence::NEVER_RESTARTED);
    Ok(if probe.outcome == Outcome::Deaf {
        alert::with_recipe(draft, &bot, call.parts.recipe(&bot).await.as_deref())
    } else {
        draft
    })
}
