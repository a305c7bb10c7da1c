//! What the canary can see inside each bot.

use futures_util::{StreamExt, stream};

use super::machine::SERVICES_AT_ONCE;
use crate::config::{Config, Preset};
use crate::core::words::list;
use crate::core::{BotName, Control, ServiceSettings, Settings, Unreachable};
use crate::evidence::{Inspector, Naming, Subject};
use crate::supervisor::{Finding, Supervisors};

/// Bots of which the same is to be said share a finding.
pub(crate) async fn examine_insides(config: &Config, settings: &Settings) -> Vec<Finding> {
    let supervisors = Supervisors::new(config.secret_variables());
    let inspector = Inspector::new(supervisors.hosts().clone());
    let bots_of = |service: &ServiceSettings| -> Vec<_> {
        settings.bots.iter().filter(|bot| bot.service == service.name).collect()
    };
    let examine = async |service: &ServiceSettings| {
        let Some(spec) = config.services.get(&service.name) else {
            let what = "the canary sees nothing inside; nothing names its service";
            return Finding::advice(what, "Add a [restart] table to its file.");
        };
        let mut subject = Subject::new(&service.name, settings);
        (subject.host, subject.report_file) = (spec.host.clone(), spec.report_file.clone());
        let naming = match service.control {
            _ if service.has_processes => Naming::Set,
            Control::Supervisor => Naming::Impossible,
            Control::Restart | Control::None => Naming::Unset,
        };
        let status = supervisors.inspect(spec).await;
        if let Some(Err(Unreachable { what, reason })) = &status.process {
            let what =
                format!("the canary sees nothing inside; {what} could not be asked: {reason}");
            return Finding::advice(what, "See Supervisors. If all is well there, try again.");
        }
        let mut presets = bots_of(service).into_iter().flat_map(|bot| Preset::find(&bot.preset));
        let has_model = presets.any(|preset| preset.has_model);
        inspector.look(&subject, &status.whereabouts()).await.finding(&subject, naming, has_model)
    };
    let each = stream::iter(&settings.services).map(|service| examine(service));
    let findings: Vec<_> = each.buffered(SERVICES_AT_ONCE).collect().await;

    let mut groups: Vec<(Finding, Vec<&BotName>)> = Vec::new();
    for (service, finding) in settings.services.iter().zip(findings) {
        let names = bots_of(service).into_iter().map(|bot| &bot.name);
        match groups.iter_mut().find(|(same, _)| *same == finding) {
            Some((_, all)) => all.extend(names),
            None => groups.push((finding, names.collect())),
        }
    }
    let named = groups.into_iter().map(|(mut finding, mut names)| {
        let (Finding::Fine(what) | Finding::Advice { what, .. } | Finding::Fault { what, .. }) =
            &mut finding;
        names.sort();
        *what = format!("{}: {what}", list(names, usize::MAX));
        finding
    });
    named.collect()
}
