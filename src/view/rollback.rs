//! What a rollback would do and has done, for the terminal and Discord alike.

use super::RestartPlan;
use crate::core::{BotStatus, CureRecord, Offer, State, Verdict};

/// The error is a sentence that says why there is none.
pub fn offer(bot: &BotStatus) -> Result<&Offer, String> {
    let name = &bot.name;
    let Some(config) = &bot.config else {
        return Err(format!(
            "The canary watches no config of {name}. List its files as `config_files` in its [restart]."
        ));
    };
    config.rollback.as_ref().ok_or_else(|| {
        let why = if config.is_answered {
            "it has answered with the config that the canary last saw"
        } else if config.changes.iter().any(|it| !it.can_be_undone()) {
            "no copy is kept of a file of secrets, nor of the agent itself"
        } else {
            "the canary has no earlier version under which it has answered"
        };
        format!("There is nothing to roll back for {name}: {why}.")
    })
}

/// What to know before saying yes, a sentence each.
pub fn consequences(bot: &BotStatus, offer: &Offer, fleet: &[BotStatus]) -> Vec<String> {
    let again = offer
        .is_newer_than_its_page
        .then(|| "Its config has changed again since the page.".to_owned());
    let changes = offer.changes.iter().map(|change| match change.can_be_undone() {
        true => format!("This would be undone: {change}."),
        false => format!("This stays: {change}."),
    });
    let access = "If that took away somebody's access, they get it back.".to_owned();
    let mut sentences = Vec::from_iter(again.into_iter().chain(changes).chain([access]));
    let mut its_bots = fleet.iter().filter(|it| it.service == bot.service);
    if its_bots.any(|it| !it.state.is_fine() && it.state != State::Paused || it.incident.is_some())
    {
        sentences.push("It is restarted, if it does not answer without.".to_owned());
        sentences.extend(RestartPlan::new(std::slice::from_ref(&bot.name), fleet).harms());
    }
    sentences
}

/// To follow the bot's name and a colon.
pub fn outcome(cure: &CureRecord) -> &'static str {
    match cure.result {
        Verdict::Helped => "its config is rolled back, and it answers",
        Verdict::DidNotHelp => "its config is rolled back, but that did not help",
        Verdict::Failed => "the rollback failed",
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => {
            "its config is rolled back, but that is not verified"
        }
    }
}
