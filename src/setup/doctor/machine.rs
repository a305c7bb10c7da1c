//! What lies on our side of Discord: the files, the store and the supervisors.

use std::path::Path;

use futures_util::{StreamExt, stream};
use rustix::fs::{Access, access};

use super::fault;
use crate::config::{Config, Overrides, Preset};
use crate::core::words::{count, list};
use crate::core::{Control, ServiceSettings, Settings};
use crate::daemon;
use crate::evidence::report;
use crate::setup::answers::{self, Unproven};
use crate::store::{self, Reader};
use crate::supervisor::{Finding, Needs, Supervisors};

pub(super) const SERVICES_AT_ONCE: usize = 8;

pub(super) fn files(config: &Config) -> Vec<Finding> {
    let (path, bots) = (config.path.display(), count(config.bots.len(), "bot"));
    let mut findings = vec![Finding::Fine(format!("{path} loads, with {bots}"))];
    findings.extend(config.require_secrets().err().map(fault));
    // A warning holds its own cure.
    findings.extend(config.warnings.iter().map(|warning| Finding::advice(warning.to_string(), "")));
    findings
}

/// What the store adds to the files. It is empty if the store cannot be read, which is a fault.
#[derive(Default)]
pub(super) struct Stored {
    pub overrides: Overrides,
    pub unproven: Option<Vec<Unproven>>,
}

pub(super) async fn store(config: &Config) -> (Vec<Finding>, Stored) {
    if let Err(foreign) = daemon::owner::check(&config.state, &config.path) {
        let cure = "Give this fleet a folder of its own: set `state`.";
        return (vec![Finding::fault(foreign.to_string(), cure)], Stored::default());
    }
    let files = config.clone();
    let (finding, stored) = match tokio::task::spawn_blocking(move || read(&files)).await {
        Ok(Ok(stored)) => (writable(&config.state), stored),
        Ok(Err(error)) => (fault(error), Stored::default()),
        Err(error) => (fault(error), Stored::default()),
    };
    let unused = stored.overrides.set_aside(config).into_iter().map(|why| Finding::advice(why, ""));
    ([finding].into_iter().chain(unused).collect(), stored)
}

fn read(config: &Config) -> Result<Stored, store::Error> {
    let reader = Reader::open(&config.state)?;
    reader.check()?;
    let overrides = daemon::overrides_for(config, &reader.saved()?);
    Ok(Stored { overrides, unproven: Some(answers::unproven(config)?) })
}

/// Gives each service the pin that the store has for it. Of a store that cannot be read, [`store`] tells.
pub(super) fn with_pins(config: &Config) -> Config {
    let saved = Reader::open(&config.state).and_then(|reader| reader.saved()).unwrap_or_default();
    let mut config = config.clone();
    for (name, spec) in &mut config.services {
        spec.pin = saved.pin(name);
    }
    config
}

fn writable(state: &Path) -> Finding {
    let nearest = state.ancestors().find(|folder| folder.exists()).unwrap_or(state);
    let files = state.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut needed = [nearest.to_owned()].into_iter().chain(files.filter(|file| file.is_file()));
    let is_full =
        rustix::fs::statvfs(nearest).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0);
    if let Some(denied) = needed.find(|path| access(path, Access::WRITE_OK).is_err()) {
        Finding::fault(
            format!("this user may not write to {}", denied.display()),
            "Run doctor as the user that the canary runs as, or set `state` to a folder of yours.",
        )
    } else if is_full {
        let what = format!("the disk of {} is full", nearest.display());
        Finding::fault(what, "Free some space: nothing is restarted that cannot be recorded.")
    } else if nearest == state {
        Finding::Fine(format!("the store in {} is sound, and can be written", state.display()))
    } else {
        Finding::Fine(format!("the state folder {} can be made", state.display()))
    }
}

pub(crate) async fn supervisors(config: &Config, settings: &Settings) -> Vec<Finding> {
    let supervisors = Supervisors::new(config.secret_variables());
    let bots_of = |service: &ServiceSettings| {
        let name = service.name.clone();
        settings.bots.iter().filter(move |bot| bot.service == name)
    };
    let examine = async |service: &ServiceSettings| {
        let Some(spec) = config.services.get(&service.name) else { return Vec::new() };
        let presets = bots_of(service).filter_map(|bot| Preset::find(&bot.preset).ok());
        let stop_time = presets.filter_map(|it| Some((it.stop_time?, it.name))).max();
        let mut findings = supervisors.check(spec).await;
        if let Some(path) = &spec.report_file {
            findings.extend(report::check(supervisors.hosts(), spec.host(), path).await);
        }
        findings
            .extend(supervisors.audit(spec, Needs { policy: &service.policy, stop_time }).await);
        findings
    };
    let each = stream::iter(&settings.services).map(|service| examine(service));
    let mut findings = each.buffered(SERVICES_AT_ONCE).concat().await;

    let unmanaged = settings.services.iter().filter(|service| service.control == Control::None);
    let observed = list(unmanaged.flat_map(|service| bots_of(service)).map(|bot| &bot.name), 5);
    if !observed.is_empty() {
        findings.push(Finding::advice(
            format!("nothing restarts {observed}: the canary will only page you"),
            "Add a [restart] table to each one's file.",
        ));
    }
    findings
}
