use serde_json::{Value, json};

use super::{
    Access, Answer, Call, Kind, Parameter, Refusal, Subcommand, probe, status, text_option,
};
use crate::chat::alert;
use crate::chat::interaction::Account;
use crate::chat::text::{name, plain};
use crate::config::{Change, Preset, slug};
use crate::core::{BotName, Outcome, UserId};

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
    let account = account(call)?;
    let named = option("name").map(str::to_owned).or_else(|| slug(&account.name));
    let bot = BotName::from(named.unwrap_or_else(|| format!("bot-{}", account.id)).as_str());
    let (preset, channel) = (option("preset").map(str::to_owned), call.channel()?);
    call.change(Change::Add { name: bot.clone(), user: account.id, preset, channel }).await?;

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
    let hearing = match probe.outcome {
        Outcome::Answered | Outcome::Late => "It can hear the canary.",
        Outcome::Error | Outcome::Wrong | Outcome::Silent => {
            "It can hear the canary, but did not answer."
        }
        Outcome::Deaf => "It does not seem to hear the canary: most bots ignore other bots.",
        Outcome::Void => "The canary cannot tell yet whether it is heard.",
    };
    let draft = probe::report(&probe, server.guild)
        .content(format!("{watching}. {hearing}"))
        .line(format!("Schedule: {}", status::schedule(&status)))
        .footer("It is never restarted: that takes a file in the probes folder, with [restart].");
    Ok(if probe.outcome == Outcome::Deaf {
        alert::with_recipe(draft, &status, server)
    } else {
        draft
    })
}

fn account<'a>(call: Call<'a>) -> Result<&'a Account, Refusal> {
    let id = call.interaction.option("bot").and_then(|id| id.parse().ok()).map(UserId);
    match call.interaction.accounts.iter().find(|account| Some(account.id) == id) {
        _ if id == Some(call.parts.identity.canary) => {
            Err(Refusal::new("That is the canary itself, which cannot answer its own probes."))
        }
        Some(account) if account.is_bot => Ok(account),
        Some(Account { name, .. }) => Err(Refusal::new(format!(
            "{} is a person, and only bots are watched.",
            plain(name, 32)
        ))),
        None => Err(Refusal::new("Pick `bot` from the server's members.")),
    }
}
