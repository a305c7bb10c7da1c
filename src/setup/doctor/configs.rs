//! Whether each bot's config is watched, and whether its agent would take it.

use futures_util::{StreamExt, stream};

use super::machine::SERVICES_AT_ONCE;
use crate::config::Config;
use crate::core::words::list;
use crate::core::{ServiceSettings, Settings};
use crate::evidence::{Configs, Inspector, Subject, Watched};
use crate::store::Reader;
use crate::supervisor::{Finding, Supervisors};

pub(super) async fn examine_configs(config: &Config, settings: &Settings) -> Vec<Finding> {
    let supervisors = Supervisors::new(config.secret_variables());
    let configs = Configs::new(&config.state, Inspector::new(supervisors.hosts().clone()));
    let saved = Reader::open(&config.state).and_then(|reader| reader.saved()).unwrap_or_default();
    let examine = async |service: &ServiceSettings| {
        let Some(spec) = config.services.get(&service.name) else { return Vec::new() };
        let mut subject = Subject::new(&service.name, settings);
        subject.host.clone_from(&spec.host);
        let watched = Watched {
            id: saved.roster().service_id(&service.name),
            subject,
            listed: spec.config_files.clone(),
            versions: saved.versions(&service.name),
        };
        if !watched.may_have_files() {
            return Vec::new();
        }
        let place = supervisors.inspect(spec).await.whereabouts();
        let mut findings = configs.examine(&watched, &place).await;
        let bots = settings.bots.iter().filter(|bot| bot.service == service.name);
        let bots = list(bots.map(|bot| &bot.name), usize::MAX);
        for Finding::Fine(what) | Finding::Advice { what, .. } | Finding::Fault { what, .. } in
            &mut findings
        {
            *what = format!("{bots}: {what}");
        }
        findings
    };
    let each = stream::iter(&settings.services).map(|service| examine(service));
    each.buffered(SERVICES_AT_ONCE).concat().await
}
