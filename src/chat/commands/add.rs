use serde_json::{Value, json};

use super::{
    Access, Answer, Call, Kind, Parameter, Refusal, Subcommand, probe, status, text_option,
};
use crate::chat::alert;
use crate::chat::text::name;
use crate::config::Preset;
use crate::control::add::Newcomer;
use crate::core::{Outcome, UserId};
use crate::view::sentence;

pub const COMMAND: Subcommand = Subcommand {
    name: "add",
    about: "Watch another bot, without restarting it",
    access: Access::Operators,
    options,
    offers: |_| false,
    run: |call| Box::pin(run(call)),
};

const TEXT_CHANNEL: u8 = 0;

fn options() -> Vec<Parameter> {
    let presets = Preset::all().iter().map(|it| json!({ "name": it.name, "value": it.name }));
    vec![
        Parameter::new(Kind::User, "bot", "The bot to watch").required(),
        text_option("name", "What to call it; its own name unless you say"),
        Parameter::new(Kind::Text, "preset", "Its framework")
            .with("choices", Value::from_iter(presets)),
        Parameter::new(Kind::Channel, "channel", "Where to probe it")
            .with("channel_types", [TEXT_CHANNEL]),
    ]
}

async fn run(call: Call<'_>) -> Answer {
    let (server, option) = (&call.parts.identity, |name| call.interaction.option(name));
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
    let draft = probe::report(&probe, server.guild)
        .content(format!("{watching}. {}", sentence::hearing(&probe)))
        .line(format!("Schedule: {}", status::schedule(&status)))
        .footer(sentence::NEVER_RESTARTED);
    Ok(if probe.outcome == Outcome::Deaf {
        alert::with_recipe(draft, &status, server)
    } else {
        draft
    })
}
