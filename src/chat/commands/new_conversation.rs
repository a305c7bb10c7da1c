//! `/canary new-conversation`, and the button New conversation. Both only ask: the button on that
//! question does it.

use std::time::Duration;

use super::{Access, Answer, Call, Kind, Parameter, Refusal, Subcommand, bot_option};
use crate::chat::button::{self, SURE};
use crate::chat::outgoing::{Outgoing, Tone};
use crate::chat::text::name;
use crate::clock;
use crate::core::{BotName, ChannelId, Command, CureRecord, MINUTE, Reply, Time, Verdict};
use crate::view::sentence;

/// By then the conversation may hold work that the person has not seen.
const QUESTION_LASTS: Duration = MINUTE.saturating_mul(5);

pub const COMMAND: Subcommand = Subcommand {
    name: "new-conversation",
    about: "Discard a bot's conversation in one channel, and start a new one",
    access: Access::Operators,
    options: || {
        vec![
            bot_option("Which bot").required(),
            Parameter::new(Kind::Channel, "channel", "Where; its probe channel unless you say"),
        ]
    },
    offers: |bot| bot.service.is_some(),
    run: |call| Box::pin(run(call)),
};

async fn run(call: Call<'_>) -> Answer {
    let (bot, now) = (call.bot().await?, clock::wall());
    let (bot, channel) = (bot.name, call.channel()?.unwrap_or(bot.channel));
    let Some(until) = call.interaction.option(SURE) else {
        return Ok(question(&bot, channel, now + QUESTION_LASTS));
    };
    if !until.parse().is_ok_and(|until| now < Time::from_millis(until)) {
        return Err(Refusal::new("That question is out of date, so nothing was done. Ask again."));
    }
    let meanwhile = format!("Starting a new conversation for **{}**…", name(&bot));
    let command = Command::NewConversation { bot: bot.clone(), channel: Some(channel) };
    match tokio::join!(call.command(command), call.meanwhile(meanwhile)) {
        (Reply::Cured(cure), ()) => Ok(report(&bot, &cure)),
        (other, ()) => Err(Refusal::of(other)),
    }
}

pub fn question(bot: &BotName, channel: ChannelId, until: Time) -> Outgoing {
    Outgoing::embed(Tone::Warning, format!("Give {} a new conversation?", name(bot)))
        .line(format!("It forgets what has been said in <#{channel}>, up to this moment."))
        .line("The canary cannot undo that. The messages in Discord stay.")
        .footer("Dismiss this message to keep the conversation")
        .buttons([button::discard(bot, channel, until)])
}

pub fn report(bot: &BotName, cure: &CureRecord) -> Outgoing {
    let (tone, mark) = match cure.result {
        Verdict::Helped => (Tone::Good, "✅"),
        Verdict::DidNotHelp | Verdict::Failed => (Tone::Bad, "❌"),
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => (Tone::Neutral, "☑️"),
    };
    Outgoing::embed(tone, format!("{mark} {} {}", name(bot), sentence::new_conversation(cure)))
        .line(format!("In <#{}>", cure.channel))
        .quote(cure.detail.as_deref())
        .buttons([button::why(bot)])
}
