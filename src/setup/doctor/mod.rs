//! Checks the live set-up, and says how to mend each fault. It posts nothing and restarts nothing.

mod account;
mod inside;
mod machine;
mod server;

use std::sync::Arc;

use self::inside::examine_insides;
pub(crate) use self::machine::supervisors;
pub(crate) use self::server::examine_server;
use crate::config::Config;
use crate::core::{BotSettings, Mode};
use crate::supervisor::Finding;

pub(crate) struct Section {
    pub title: &'static str,
    pub findings: Vec<Finding>,
}

/// The sections that have something to say, in the order in which to mend them.
pub(crate) async fn examine(config: &Config) -> Vec<Section> {
    let (store, overrides) = machine::store(config).await;
    let settings = config.settings(&overrides, Mode::Watch);
    let (discord, supervisors, insides) = tokio::join!(
        discord(config, &settings.bots),
        machine::supervisors(config, &settings),
        examine_insides(config, &settings)
    );
    let mut sections = vec![Section { title: "Files", findings: machine::files(config) }];
    sections.extend(discord);
    sections.push(Section { title: "Store", findings: store });
    sections.push(Section { title: "Supervisors", findings: supervisors });
    sections.push(Section { title: "Inside the bots", findings: insides });
    sections.retain(|section| !section.findings.is_empty());
    sections
}

async fn discord(config: &Config, bots: &[Arc<BotSettings>]) -> Vec<Section> {
    let mut findings = Vec::new();
    let server = match account::examine(config, &mut findings).await {
        Ok((rest, identity)) => examine_server(&rest, identity, config, bots).await,
        Err(fault) => {
            findings.push(fault);
            Vec::new()
        }
    };
    [Section { title: "Discord", findings }].into_iter().chain(server).collect()
}

/// An error of ours says what happened, and from its second sentence on what to do.
fn fault(error: impl ToString) -> Finding {
    let text = error.to_string();
    let (what, cure) = text.split_once(". ").unwrap_or((&text, ""));
    Finding::fault(what, cure)
}
