//! The Discord link by itself, against the fake Discord and its faults.

mod audit;
mod gateway;
mod rest;

use botcanary::core::{Mention, UserId};
use botcanary::discord::Rest;
use fake_discord::FakeDiscord;

fn connect() -> (FakeDiscord, Rest) {
    let discord = FakeDiscord::start().unwrap();
    let rest = Rest::new(&discord.api_url().parse().unwrap(), &discord.token().into()).unwrap();
    (discord, rest)
}

fn mention(discord: &FakeDiscord, bot: UserId) -> Mention {
    let (text, nonce) = (format!("<@{bot}> K7Q-4XD"), fastrand::u64(..).to_string());
    Mention {
        name: "bot".into(),
        link: "Discord".into(),
        bot,
        channel: discord.probes,
        text,
        nonce,
    }
}
