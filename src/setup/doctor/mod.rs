//! Checks the live set-up, and says how to mend each fault. It restarts nothing.

mod account;
mod answers;
mod configs;
mod guards;
mod inside;
mod local_network;
mod machine;
mod pings;
mod report;
mod server;
mod telegram;

use std::sync::Arc;

use self::answers::examine_answers;
use self::configs::examine_configs;
use self::guards::examine_guards;
use self::inside::examine_insides;
use self::local_network::examine_local_network;
pub(crate) use self::machine::supervisors;
use self::pings::examine_pings;
pub(crate) use self::report::report;
pub(crate) use self::server::examine_server;
pub(crate) use self::telegram::examine_chats;
use crate::config::Config;
use crate::control::Client;
use crate::core::{BotName, BotSettings, Mode};
use crate::discord::assumptions::{Proof, Proofs};
use crate::supervisor::Finding;

const ASSUMPTIONS: &str = "What the canary assumes of Discord";

pub(crate) struct Section {
    pub title: &'static str,
    pub findings: Vec<Finding>,
}

pub(crate) struct Examination {
    /// Those that have something to say, in the order in which to mend them.
    pub sections: Vec<Section>,
    /// The bots that have never answered.
    pub unproven: Vec<BotName>,
}

pub(crate) async fn examine(config: &Config, may_post: bool) -> Examination {
    let config = &machine::with_pins(config);
    let (store, stored) = machine::store(config).await;
    let settings = config.settings(&stored.overrides, Mode::Watch);
    let (discord, telegram, supervisors, insides, configs, guards) = tokio::join!(
        discord(config, &settings.bots, may_post),
        telegram::examine(config, &settings.bots, may_post),
        machine::supervisors(config, &settings),
        examine_insides(config, &settings),
        examine_configs(config, &settings),
        examine_guards(config, &settings)
    );
    let mut sections = vec![Section { title: "Files", findings: machine::files(config) }];
    sections.extend(discord.into_iter().chain(telegram));
    let local_network = Vec::from_iter(examine_local_network(config));
    sections.push(Section { title: "The local network", findings: local_network });
    sections.push(Section { title: "Store", findings: store });
    sections.push(Section { title: "Supervisors", findings: supervisors });
    sections.push(Section { title: "Inside the bots", findings: insides });
    sections.push(Section { title: "The bots' configs", findings: configs });
    sections.push(Section { title: "Guards", findings: guards });
    let overview = async { Client::connect(&config.state).await?.status().await };
    let running = overview.await.map(|it| it.bots).unwrap_or_default();
    if let Some(unproven) = &stored.unproven {
        let findings = examine_answers(&settings, unproven, &running);
        sections.push(Section { title: "Answers", findings });
    }
    sections.push(Section { title: "Pings", findings: examine_pings(&settings, &running) });
    sections.retain(|section| !section.findings.is_empty());
    let unproven = stored.unproven.unwrap_or_default();
    Examination { sections, unproven: unproven.iter().map(|it| it.bot.name.clone()).collect() }
}

async fn discord(config: &Config, bots: &[Arc<BotSettings>], may_post: bool) -> Vec<Section> {
    let Some(section) = &config.discord else { return Vec::new() };
    let bots = &Vec::from_iter(bots.iter().filter(|bot| !crate::telegram::is_on(bot)).cloned());
    let mut findings = Vec::new();
    let account = account::examine(config, &mut findings).await;
    findings.extend(account.as_ref().err().cloned());
    let mut sections = vec![Section { title: "Discord", findings }];
    let Ok((rest, identity, events)) = account else { return sections };

    let mut proofs = Proofs::default();
    if let Some(mut events) = events.filter(|_| may_post) {
        proofs.write(&rest, section.channel, &mut events).await;
    }
    proofs.read(&rest, identity, section.channel).await;
    sections.extend(examine_server(&rest, identity, config, bots).await);
    let findings = proofs.0.into_iter().map(judge).collect();
    sections.push(Section { title: ASSUMPTIONS, findings });
    sections
}

fn judge(Proof { claim, is_vital, result }: Proof) -> Finding {
    let Err(seen) = result else { return Finding::Fine(claim.to_owned()) };
    let what = format!("expected \"{claim}\", but {seen}");
    let cure = "If nothing above explains it, please report it, with `botcanary doctor --report`.";
    if is_vital {
        Finding::fault(what, format!("Probes may be misjudged: run with --observe. {cure}"))
    } else {
        Finding::advice(what, cure)
    }
}

/// An error of ours says what happened, and from its second sentence on what to do.
fn fault(error: impl ToString) -> Finding {
    let text = error.to_string();
    let (what, cure) = text.split_once(". ").unwrap_or((&text, ""));
    Finding::fault(what, cure)
}
