//! `/canary new-conversation`, and the button New conversation. Both only ask: the button on that
//! question does it.

use super::{Access, Answer, Call, Kind, Opt, Refusal, Subcommand, Tells, bot_option};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::name;
use crate::chat::{atlas, button};
use crate::core::{BotName, ChannelId, Command, CureRecord, Reply, Verdict};
use crate::view::sentence;

pub const COMMAND: Subcommand = Subcommand {
    name: "new-conversation",
    about: "Discard a bot's conversation in one channel, and start a new one",
    access: Access::Operators,
    tells: Tells::Figures,
    options: || {
        vec![
            bot_option().required(),
            Opt::new(Kind::Channel, "channel", "Where; its probe channel unless you say"),
        ]
    },
    offers: |bot| bot.service.is_some(),
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let (chosen, asked) = (
        call.bots().await?.keep(|bot| bot.service.is_some(), "None of them has a service.")?,
        call.channel()?,
    );
    let places: Vec<_> =
        chosen.bots.iter().map(|bot| (bot.name.clone(), asked.unwrap_or(bot.channel))).collect();
    if let Some(question) = call.ask_first(question(&places), "Discard it") {
        return Ok(question);
    }
    let meanwhile = format!("Starting a new conversation for {}…", chosen.listed());
    let commands =
        places.iter().cloned().map(|(bot, it)| Command::NewConversation { bot, channel: Some(it) });
    let (mut replies, ()) =
        tokio::join!(call.commands(commands.collect()), call.meanwhile(meanwhile));
    if let [(bot, _)] = &places[..] {
        return match replies.remove(0) {
            Reply::Cured(cure) => Ok(report(bot, &cure)),
            other => Err(Refusal::of(other)),
        };
    }
    let line = |((bot, _), reply): (&(BotName, _), Reply)| match reply {
        Reply::Cured(cure) => format!("**{}** {}", name(bot), sentence::new_conversation(&cure)),
        _ => format!("**{}** cannot be given one now", name(bot)),
    };
    Ok(Outgoing::embed(Tone::Neutral, "New conversations")
        .some_lines(places.iter().zip(replies).map(line)))
}

pub fn question(places: &[(BotName, ChannelId)]) -> Outgoing {
    let whom = match places {
        [(bot, _)] => name(bot),
        _ => format!("each of {} bots", places.len()),
    };
    let forgets = |(bot, channel): &(_, _)| {
        format!("**{}** forgets what has been said in {}.", name(bot), atlas::channel(*channel))
    };
    Outgoing::embed(Tone::Warning, format!("Give {whom} a new conversation?"))
        .some_lines(places.iter().map(forgets))
        .line("The canary cannot undo that. The messages themselves stay.")
}

pub fn report(bot: &BotName, cure: &CureRecord) -> Outgoing {
    let (tone, mark) = match cure.result {
        Verdict::Helped => (Tone::Good, "✅"),
        Verdict::DidNotHelp | Verdict::Failed => (Tone::Bad, "❌"),
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => (Tone::Neutral, "☑️"),
    };
    Outgoing::embed(tone, format!("{mark} {} {}", name(bot), sentence::new_conversation(cure)))
        .line(format!("In {}", atlas::channel(cure.channel)))
        .quote(cure.detail.as_deref())
        .buttons([button::why(bot)])
}
