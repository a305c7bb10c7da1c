//! Reads all the files into a [`Config`].

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use chrono_tz::Tz;

use super::bot::{BotFile, Defaults, Homes};
use super::reading::Reading;
use super::remark::{Faults, Place, Remarks};
use super::roster::Roster;
use super::sections::{self, Discord, Fleet, Notify};
use super::source::Source;
use super::table::{Document, Table};
use super::token::{self, TokenSource};
use super::{Config, Environment, Telegram, advice, cap, folder, keys, quantity, value};
use crate::core::{ChannelId, DAY};

pub(super) fn load(path: &Path, environment: &Environment) -> Result<Config, Faults> {
    let path = in_real_folder(path);
    let source = Source::read(&path)?;
    let remarks = Remarks::default();
    let config = read(path, &source, environment, &remarks).ok_or_else(|| remarks.faults())?;
    if let Some(Err(faults)) = config.canary.map(|canary| config.check_canary(canary)) {
        faults.0.into_iter().for_each(|fault| remarks.add(fault));
    }
    Ok(Config { warnings: remarks.finish()?, ..config })
}

/// The state folder alone, so that a command can reach the daemon whatever else is wrong with the
/// files.
pub fn state_dir(path: &Path) -> Result<PathBuf, Faults> {
    let source = Source::read(&in_real_folder(path))?;
    let remarks = Remarks::default();
    let document = Document::parse(&source, &remarks);
    let root = document.root(&keys::MAIN);
    state(&root, &Environment::of_process()).ok_or_else(|| remarks.faults())
}

/// `None` comes with a fault.
fn state(root: &Table, environment: &Environment) -> Option<PathBuf> {
    if root.has("state") {
        let path = root.get("state", value::path)?;
        return Some(in_real_folder(&environment.resolve(&path, root.folder())));
    }
    environment.default_state().or_else(|| {
        root.fault("state", "this user has no home folder to keep the state in: set `state`");
        None
    })
}

/// An absolute path without `..`. The file itself may be a link, and still lies in this folder.
fn in_real_folder(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.parent().and_then(|folder| folder.canonicalize().ok());
    real.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, name)| folder.join(name))
}

/// `None` comes with a fault.
fn read(
    path: PathBuf,
    source: &Source,
    environment: &Environment,
    remarks: &Remarks,
) -> Option<Config> {
    let document = Document::parse(source, remarks);
    let root = document.root(&keys::MAIN);
    let timezone = root.get("timezone", value::zone).unwrap_or(Tz::UTC);
    let reading = Reading::new(remarks, environment, timezone);
    let resolve = |path: PathBuf| in_real_folder(&environment.resolve(&path, root.folder()));

    let state = state(&root, environment);
    let retention = root.get("retention", quantity::duration).unwrap_or(90 * DAY);
    if retention < 7 * DAY {
        root.warn(
            "retention",
            "with a `retention` under 7d, the board and the weekly digest lack part of their week",
        );
    }
    let discord = Discord::read(&root, &reading);
    let telegram = Telegram::read(&root, &reading);
    let (fleet, notify) = (Fleet::read(&root), Notify::read(&root, &reading));
    let metrics = sections::metrics(&root);
    let defaults = Defaults::read(&root, &reading);

    let usual = ["../probes", "probes"].into_iter().find(|it| resolve(it.into()).is_dir());
    let probes_dir =
        resolve(root.get("probes", value::path).unwrap_or(usual.unwrap_or("../probes").into()));
    let probes_dir = probes_dir.canonicalize().unwrap_or(probes_dir);
    let files = bot_files(&root, &probes_dir, &path, remarks);
    // Without a probe channel nothing loads, but the bots' own faults are still worth finding.
    let homes = Homes {
        discord: (root.has("discord") || !root.has("telegram"))
            .then(|| discord.as_ref().map_or(ChannelId(0), |it| it.channel)),
        telegram: (root.has("telegram") || !root.has("discord"))
            .then(|| telegram.as_ref().map_or(ChannelId(0), |it| it.chat)),
    };
    let roster = read_bots(&files, &defaults, homes, &reading);
    let (mut bots, bot_places): (Vec<_>, Vec<_>) = roster.bots.into_iter().unzip();
    let probed = bots.iter().filter(|bot| !bot.passive).count();
    if let Some(table) = root.table("fleet", &keys::FLEET)
        && fleet.probes_per_day.is_some_and(|cap| (cap as usize) < probed)
    {
        let text = format!(
            "`probes_per_day` must leave each bot one probe a day: make it {probed} or more"
        );
        table.fault("probes_per_day", text);
    }
    cap::apply(&mut bots, fleet.probes_per_day);
    advice::on_groups(&bots, &bot_places, remarks);

    if discord.is_none() && telegram.is_none() {
        return None;
    }
    if let Some(discord) = &discord {
        advice::on_rates(&bots, discord.requests_per_second, &source.place, remarks);
    }
    if let Some(telegram) = &telegram {
        advice::on_telegram_rates(&bots, telegram, &source.place, remarks);
    }
    let find = |kind, file: Option<&Path>| {
        let source = TokenSource::find(kind, environment, file);
        source.advise(file, remarks);
        source
    };
    let token = find(&token::DISCORD, discord.as_ref().and_then(|it| it.token_file.as_deref()));
    let telegram_token =
        find(&token::TELEGRAM, telegram.as_ref().and_then(|it| it.token_file.as_deref()));
    let policies = roster.services.values().map(|service| service.settings.clone()).collect();
    let services =
        roster.services.into_iter().filter_map(|(name, service)| Some((name, service.spec?)));
    Some(Config {
        path,
        probes_dir,
        state: state?,
        timezone,
        retention,
        discord,
        telegram,
        fleet,
        notify,
        metrics,
        services: services.collect(),
        canary: token.owner(),
        telegram_canary: telegram_token.owner(),
        warnings: Vec::new(),
        bots,
        bot_places,
        policies,
        defaults,
        token,
        telegram_token,
        variables: reading.variables.named.into_inner(),
        unset: reading.variables.unset.into_inner(),
    })
}

fn bot_files(
    root: &Table,
    folder: &Path,
    main: &Path,
    remarks: &Remarks,
) -> Vec<(String, PathBuf)> {
    let shown = Place::file(folder);
    let files = match folder::bot_files(folder, main, remarks) {
        Ok(files) => files,
        Err(error) if error.kind() == ErrorKind::NotFound && !root.has("probes") => Vec::new(),
        Err(error) => {
            let text = format!(
                "the probes folder {shown} cannot be used: {error}. `probes` names it, starting \
                 from this file's folder"
            );
            root.fault("probes", text);
            return Vec::new();
        }
    };
    if files.is_empty() {
        root.warn(
            "probes",
            format!(
                "there is no *.toml file in {shown}, so no bot is watched until you write one, \
                 or use `/canary add`"
            ),
        );
    }
    files
}

fn read_bots(
    files: &[(String, PathBuf)],
    defaults: &Defaults,
    homes: Homes,
    reading: &Reading,
) -> Roster {
    let (mut roster, remarks) = (Roster::default(), reading.remarks);
    for (stem, path) in files {
        let faults_before = remarks.fault_count();
        let Some(file) = BotFile::read(stem, path, defaults, homes, reading) else { continue };
        // A refused value has left a default in its place, which must not be held against others.
        let is_sound = remarks.fault_count() == faults_before;
        roster.claim(&file, remarks);
        if is_sound {
            advice::on_bot(&file, remarks);
            roster.add(file, remarks);
        }
    }
    roster
}
