//! The last step: what is still amiss in the server and the groups, and a first probe for each bot.

use miette::Result;
use snowflake::GuildId;

use super::Left;
use super::agents::Admitted;
use crate::cli::output::print;
use crate::cli::{doctor, progress};
use crate::config::{self, Config, Overrides, RecipeIds};
use crate::core::words::{count, list};
use crate::core::{BotSettings, Mode, Outcome, Reply, UserId, span};
use crate::daemon;
use crate::discord::{Identity, Rest};
use crate::setup::answers;
use crate::setup::doctor::{examine_chats, examine_server, supervisors};
use crate::supervisor::Finding;
use crate::telegram::{self, Api};
use crate::view::sentence;

const UNHEARD: &str = "See that it is in the probe group, and that the canary has Bot-to-Bot \
    Communication Mode on in @BotFather. Apply its recipe above";

/// The canary's accounts on the platforms that this run has set up.
#[derive(Default)]
pub(super) struct Links {
    pub discord: Option<(Rest, Identity)>,
    pub telegram: Option<(Api, telegram::Identity)>,
}

impl Links {
    /// `None` if this run has left the bot's platform out.
    fn ids(&self, bot: &BotSettings) -> Option<RecipeIds> {
        let (guild, canary, owner) = match telegram::is_on(bot) {
            true => self.telegram.as_ref().map(|(_, me)| (GuildId(0), me.id, UserId(0)))?,
            false => self.discord.as_ref().map(|(_, me)| (me.guild, me.canary, me.owner))?,
        };
        Some(RecipeIds { guild, channel: bot.channel, canary, bot: bot.user, owner })
    }

    async fn examine(&self, config: &Config) -> Vec<Finding> {
        let (on_telegram, on_discord): (Vec<_>, Vec<_>) =
            config.bots.iter().cloned().partition(|bot| telegram::is_on(bot));
        let mut findings = Vec::new();
        if let Some((rest, identity)) = &self.discord {
            let sections = examine_server(rest, *identity, config, &on_discord).await;
            findings.extend(sections.into_iter().flat_map(|section| section.findings));
        }
        if let Some(((api, me), section)) = self.telegram.as_ref().zip(config.telegram.as_ref()) {
            findings.extend(examine_chats((api, me), section, &on_telegram).await);
        }
        findings
    }
}

pub(super) async fn report_faults(links: &Links, config: &Config, left: &mut Left) -> Result<()> {
    let settings = config.settings(&Overrides::default(), Mode::Watch);
    let examined = async { tokio::join!(links.examine(config), supervisors(config, &settings)) };
    let (places, services) = progress::show("Checking permissions", examined).await;
    let findings = places.iter().chain(&services);
    for finding in findings.filter(|finding| !matches!(finding, Finding::Fine(_))) {
        print(doctor::show(finding))?;
        if let Finding::Fault { what, cure } = finding {
            left.add(sentence::line(what), sentence::line(cure));
        }
    }
    Ok(())
}

/// For `--no-probe`.
pub(super) fn skip(config: &Config, admitted: &Admitted, left: &mut Left) {
    let unproven = answers::unproven(config).unwrap_or_default();
    let bots = unproven.iter().map(|it| &it.bot);
    let bots = bots.filter(|bot| !bot.passive && !admitted.stale.contains(&bot.name));
    let names = list(bots.map(|bot| &bot.name), 10);
    if !names.is_empty() {
        left.add(format!("the canary has had no answer from {names}"), "Try: botcanary probe all");
    }
}

pub(super) async fn send(
    links: &Links,
    config: &Config,
    admitted: &Admitted,
    left: &mut Left,
) -> Result<()> {
    let bots = config.bots.iter().filter(|bot| !bot.passive && !admitted.stale.contains(&bot.name));
    let bots = bots.filter(|bot| links.ids(bot).is_some());
    let (settling, mut waiting): (Vec<_>, Vec<_>) =
        bots.map(|bot| &**bot).partition(|bot| admitted.settling.contains(&bot.name));
    // A mention that is sent before an agent has logged in is lost, and costs a whole `timeout`.
    if let Some(gap) = settling.iter().map(|bot| bot.retry.min(config.grace_of(bot) / 2)).max() {
        let names = list(settling.iter().map(|bot| &bot.name), 5);
        let what = format!("Giving {names} {} to get ready", span(gap));
        progress::show(&what, tokio::time::sleep(gap)).await;
    }
    waiting.extend(&settling);
    let mut recipes = Recipes::default();
    let began = tokio::time::Instant::now();
    while !waiting.is_empty() {
        let sent_after = began.elapsed();
        let mut again = Vec::new();
        for (bot, reply) in waiting.iter().zip(probe(config, &waiting).await?) {
            let is_deaf = matches!(&reply, Reply::Probed(probe) if probe.outcome == Outcome::Deaf);
            let is_settling = admitted.settling.contains(&bot.name);
            if is_deaf && is_settling && sent_after + bot.timeout < config.grace_of(bot) {
                again.push(*bot);
                continue;
            }
            let step = if !is_deaf {
                "Mend that"
            } else if is_settling {
                "Its files let the canary in, so see in its log why it does not hear"
            } else if admitted.earlier.contains(&bot.name) {
                "Its files let the canary in, so restart it if you have not"
            } else {
                links.ids(bot).iter().for_each(|ids| recipes.add(bot, ids));
                if telegram::is_on(bot) { UNHEARD } else { "Apply its recipe above" }
            };
            judge(bot, &reply, step, left)?;
        }
        waiting = again;
    }
    recipes.show()
}

async fn probe(config: &Config, bots: &[&BotSettings]) -> Result<Vec<Reply>> {
    let longest = bots.iter().map(|bot| bot.timeout).max().unwrap_or_default();
    let names = Vec::from_iter(bots.iter().map(|bot| bot.name.clone()));
    let what =
        format!("Waiting up to {} for {} to answer", span(longest), count(bots.len(), "bot"));
    progress::show(&what, daemon::probe(config.clone(), &names)).await
}

/// Shows an answer at once, and keeps anything else for the end, with the `step` that mends it.
fn judge(bot: &BotSettings, reply: &Reply, step: &str, left: &mut Left) -> Result<()> {
    let name = &bot.name;
    let what = match reply {
        Reply::Probed(probe) if probe.outcome.is_answer() => {
            let answer = Finding::Fine(format!("{name} {}", sentence::outcome(probe)));
            return print(doctor::show(&answer));
        }
        Reply::Probed(probe) => match probe.detail.as_deref().filter(|_| probe.outcome.is_miss()) {
            Some(said) => {
                format!("{name}: {}. It said: {}", sentence::outcome(probe), sentence::line(said))
            }
            None => format!("{name}: {}", sentence::outcome(probe)),
        },
        Reply::Refused(why) => format!("{name} was not probed: {}", sentence::line(why)),
        _ => format!("{name} was not probed"),
    };
    left.add(what.trim_end_matches('.'), format!("{step}, and then: botcanary probe {name}"));
    Ok(())
}

/// Each recipe that is needed, with the names of the bots that share it.
#[derive(Default)]
struct Recipes<'a>(Vec<(String, Vec<&'a str>)>);

impl<'a> Recipes<'a> {
    fn add(&mut self, bot: &'a BotSettings, ids: &RecipeIds) {
        let recipe = config::recipe(&bot.preset, ids);
        match self.0.iter_mut().find(|(known, _)| *known == recipe) {
            Some((_, names)) => names.push(bot.name.as_str()),
            None => self.0.push((recipe, vec![bot.name.as_str()])),
        }
    }

    fn show(self) -> Result<()> {
        for (recipe, names) in self.0 {
            let names = list(names, 10);
            print(format_args!(
                "\nMost bots ignore other bots. To let {names} hear the canary:\n"
            ))?;
            recipe.lines().try_for_each(|line| print(format!("  {line}").trim_end()))?;
        }
        Ok(())
    }
}
