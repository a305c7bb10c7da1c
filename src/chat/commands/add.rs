use serenity::all::{ChannelType, CommandOptionType, CreateCommandOption};

use super::{
    Access, Answer, Call, Refusal, Subcommand, channel_option, probe, status, text_option,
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

fn options() -> Vec<CreateCommandOption> {
    let mut preset = CreateCommandOption::new(CommandOptionType::String, "preset", "Its framework");
    for Preset { name, .. } in Preset::all() {
        preset = preset.add_string_choice(name.to_string(), name.to_string());
    }
    vec![
        CreateCommandOption::new(CommandOptionType::User, "bot", "The bot to watch").required(true),
        text_option("name", "What to call it; its own name unless you say"),
        preset,
        channel_option("Where to probe it").channel_types(vec![ChannelType::Text]),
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
