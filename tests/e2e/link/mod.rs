//! The Discord link by itself, against the sandbox and its faults.

mod audit;
mod gateway;
mod rest;

use botcanary::core::{Mention, UserId};
use botcanary::discord::Rest;
use fake_discord::FakeDiscord;

fn connect() -> (FakeDiscord, Rest) {
    let sandbox = FakeDiscord::start().unwrap();
    let rest = Rest::new(&sandbox.api_url().parse().unwrap(), &sandbox.token().into()).unwrap();
    (sandbox, rest)
}

fn mention(sandbox: &FakeDiscord, bot: UserId) -> Mention {
    let (text, nonce) = (format!("<@{bot}> K7Q-4XD"), fastrand::u64(..).to_string());
    Mention { name: "bot".into(), bot, channel: sandbox.probes, text, nonce }
}
