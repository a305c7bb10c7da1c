//! Which app is the bot's. Several may have one name, and ids change when PM2 resurrects its apps,
//! so it goes by what an app runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::listed::Listed;
use crate::core::Pin;
use crate::encode::digest;
use crate::supervisor::client;
use crate::supervisor::pins::{Choice, only, pin};

#[derive(Serialize, Deserialize)]
pub(super) struct Pinned {
    app: String,
    program: String,
    /// The apps that were there beside it. None of them can be the bot, started anew.
    others: BTreeSet<String>,
}

/// An app's instances.
#[derive(Clone)]
pub(super) struct App {
    /// The one that stands for them all.
    pub first: Listed,
    pub others: Vec<Listed>,
    /// An id of its own that PM2 would take for another app's name or namespace.
    pub mistaken_id: Option<u32>,
}

/// How the pin of the app called `name`, which runs `program`, knows another app again. An
/// environment changes often, so that counts only where nothing else tells the two apart.
fn mark(other: &Listed, name: &str, program: &str) -> String {
    if other.name == name && other.program() == program {
        return other.app();
    }
    digest(&format!("{} {}", other.name, other.program()))
}

fn pin_of(own: &App, all: &[Listed]) -> Pin {
    let (name, app, program) = (&own.first.name, own.first.app(), own.first.program());
    let others = all.iter().filter(|it| it.name != *name || it.app() != app);
    let others = others.map(|it| mark(it, name, &program)).collect();
    pin(&Pinned { app, program, others })
}

fn apps_named(name: &str, all: &[Listed]) -> Vec<App> {
    let mut named = Vec::from_iter(all.iter().filter(|it| it.name == name));
    named.sort_by_key(|it| client::rank(it.process().state));
    let mut apps = BTreeMap::<String, App>::new();
    for instance in named {
        let new = App { first: instance.clone(), others: Vec::new(), mistaken_id: None };
        let app = apps.entry(instance.app()).or_insert(new);
        if app.first.pm_id != instance.pm_id {
            app.others.push(instance.clone());
        }
        let id = instance.pm_id.to_string();
        let mut rivals = all.iter().filter(|it| it.pm_id != instance.pm_id);
        if rivals.any(|it| it.name == id || it.pm2_env.namespace == id.as_str()) {
            app.mistaken_id = Some(instance.pm_id);
        }
    }
    apps.into_values().collect()
}

pub(super) fn choose(all: &[Listed], name: &str, pinned: Option<Pinned>) -> Choice<App> {
    let apps = apps_named(name, all);
    let Some(pinned) = pinned else {
        return match &apps[..] {
            [] => Choice::nothing(),
            [app] => Choice::for_now(app.clone(), Some(pin_of(app, all))),
            _ => Choice::doubtful(format!("{} different apps have that name", apps.len()), None),
        };
    };
    let is_new = |it: &Listed| !pinned.others.contains(&mark(it, name, &pinned.program));
    let is_alike = |it: &Listed| it.program() == pinned.program;
    let heirs =
        Vec::from_iter(apps.iter().filter(|it| it.first.app() != pinned.app && is_new(&it.first)));
    let candidate = only(&heirs).map(|app| pin_of(app, all));
    match apps.iter().find(|app| app.first.app() == pinned.app) {
        Some(own) if own.first.main_process().is_some() => {
            Choice::known(own.clone(), pin_of(own, all))
        }
        Some(own) => Choice::for_now(own.clone(), candidate),
        None if apps.is_empty() => Choice::nothing(),
        None if all.iter().any(|it| it.name != name && is_alike(it) && is_new(it)) => {
            Choice::doubtful("its program now runs under another name", None)
        }
        None => match only(&heirs).filter(|app| is_alike(&app.first)) {
            Some(app) => Choice::known((*app).clone(), pin_of(app, all)),
            None => Choice::doubtful("its app is gone, and the name now means another", candidate),
        },
    }
}
