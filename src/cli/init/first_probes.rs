//! The last step: what is still amiss in the server, and a first probe for each bot.

use miette::Result;

use crate::cli::output::print;
use crate::cli::{doctor, progress};
use crate::config::{self, Config, Overrides, RecipeIds};
use crate::core::words::{count, list};
use crate::core::{BotSettings, Mode, Outcome, Reply, span};
use crate::daemon;
use crate::discord::{Identity, Rest};
use crate::setup::doctor::{examine_server, supervisors};
use crate::supervisor::Finding;
use crate::view::sentence;

pub(super) async fn report_faults(rest: &Rest, identity: Identity, config: &Config) -> Result<()> {
    let settings = config.settings(&Overrides::default(), Mode::Watch);
    let examined = async {
        tokio::join!(
            examine_server(rest, identity, config, &config.bots),
            supervisors(config, &settings)
        )
    };
    let (sections, services) = progress::show("Checking permissions", examined).await;
    let findings = sections.iter().flat_map(|section| &section.findings).chain(&services);
    let mut amiss = findings.filter(|finding| !matches!(finding, Finding::Fine(_)));
    amiss.try_for_each(|finding| print(doctor::show(finding)))
}

pub(super) async fn send(identity: Identity, config: &Config) -> Result<()> {
    let bots: Vec<_> = config.bots.iter().filter(|bot| !bot.passive).collect();
    let Some(longest) = bots.iter().map(|bot| bot.timeout).max() else { return Ok(()) };
    let how_many = count(bots.len(), "bot");
    let names: Vec<_> = bots.iter().map(|bot| bot.name.clone()).collect();
    let what = format!("Waiting up to {} for {how_many} to answer", span(longest));
    let replies = progress::show(&what, daemon::probe(config.clone(), &names)).await?;

    let mut recipes: Vec<(String, Vec<&str>)> = Vec::new();
    for (bot, reply) in bots.iter().zip(&replies) {
        print(doctor::show(&finding(bot, reply)))?;
        if matches!(reply, Reply::Probed(probe) if probe.outcome == Outcome::Deaf) {
            let Identity { guild, canary, owner, .. } = identity;
            let ids = RecipeIds { guild, channel: bot.channel, canary, bot: bot.user, owner };
            let recipe = config::recipe(&bot.preset, &ids);
            match recipes.iter_mut().find(|(known, _)| *known == recipe) {
                Some((_, names)) => names.push(bot.name.as_str()),
                None => recipes.push((recipe, vec![bot.name.as_str()])),
            }
        }
    }
    for (recipe, names) in recipes {
        let names = list(names, 10);
        print(format_args!("\nMost bots ignore other bots. To let {names} hear the canary:\n"))?;
        recipe.lines().try_for_each(|line| print(format!("  {line}").trim_end()))?;
    }
    Ok(())
}

fn finding(bot: &BotSettings, reply: &Reply) -> Finding {
    let name = &bot.name;
    let again = format!(
        "A bot that has never answered is never restarted. To try again: botcanary probe {name}"
    );
    match reply {
        Reply::Probed(probe) if probe.outcome.is_answer() => {
            Finding::Fine(format!("{name} {}", sentence::outcome(probe)))
        }
        Reply::Probed(probe) => {
            let said = probe.detail.as_deref().filter(|_| probe.outcome.is_miss());
            let said = said.map(|said| format!("\nIt said: {}", sentence::line(said)));
            Finding::fault(
                format!("{name}: {}{}", sentence::outcome(probe), said.unwrap_or_default()),
                again,
            )
        }
        // A running canary knows nothing of a new file until it is reloaded.
        _ => Finding::advice(format!("{name} was not probed: run `botcanary reload` first"), again),
    }
}
