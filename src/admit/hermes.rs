//! Hermes's recipe, worked into a profile's `config.yaml` and `.env`. Each list is edited where it
//! is in force.

mod profiles;
mod proof;
mod settings;

use std::path::Path;

use miette::{Result, WrapErr, bail};
use serde_json::json;

pub(super) use self::profiles::profile;
use self::settings::{ALLOW_BOTS, ALLOWED, IGNORED, List, NO_THREAD, PEOPLE, Settings, Source};
use super::gateway::document::{Document, Format, at, items};
use super::gateway::draft::Draft;
use super::gateway::ledger::{Care, Holder};
use super::gateway::{Records, read, refusal};
use super::{Guest, Step};
use crate::core::ChannelId;
use crate::evidence::openclaw::rules::bare;

/// The names of the two files, which are also their keys in the draft.
const YAML: &str = "config.yaml";
const ENV: &str = ".env";

const ADMINS: [&str; 3] = [YAML, "discord", "group_allow_admin_from"];
const REPLIES: [&str; 4] = [YAML, "gateway", "bot_loop_guard", "bot_replies_expect_reply"];
const HOPS: [&str; 4] = [YAML, "gateway", "bot_loop_guard", "max_hops"];

const BY_HAND: &str = "Apply its recipe by hand: `botcanary probe NAME` prints it.";
const LOSERS: &str = "Only those in group_allow_admin_from keep their commands: add the id of anyone \
    who had them by a role, a name or pairing.";

/// `config` is the `config.yaml` of the bot's profile.
pub(super) fn steps(config: &Path, guest: &Guest, undoing: bool) -> Result<Vec<Step>> {
    let home = config.parent().unwrap_or(config);
    let account = guest.bot.as_ref().map(|bot| bot.user.to_string());
    let (mut records, mut draft) =
        Records::open(config, Holder { channel: guest.channel, account })?;
    mount(&mut draft, home, read(config)?, read(&home.join(ENV))?)?;
    let environment = crate::evidence::hermes::environment(home);
    let before = Settings::of(&draft, home, environment.as_ref());

    let old_config = records.retire_copy(config, Format::Yaml)?;
    let old_env = records.retire_copy(&home.join(ENV), Format::Dotenv)?;
    adopt(&mut draft, &before, old_config.as_ref(), old_env.as_ref());

    if undoing {
        draft.undo()?;
    } else {
        recipe(&mut draft, &before, guest)?;
    }
    let mut check = None;
    if draft.has_changed() {
        let after = Settings::of(&draft, home, environment.as_ref());
        check = Some(proof::check(&before, &after, undoing).wrap_err_with(|| refusal(home))?);
    }
    records.close(draft, check, undoing)
}

fn mount(draft: &mut Draft, home: &Path, yaml: Option<String>, env: Option<String>) -> Result<()> {
    draft.mount(&[YAML], &home.join(YAML), Format::Yaml, yaml)?;
    draft.mount(&[ENV], &home.join(ENV), Format::Dotenv, env)
}

fn recipe(draft: &mut Draft, settings: &Settings, guest: &Guest) -> Result<()> {
    let channel = guest.channel.to_string();
    settings.are_certain().wrap_err_with(|| refusal(&settings.home.join(ENV)))?;
    can_work(settings, &channel).wrap_err_with(|| refusal(settings.home))?;

    if items(at(&settings.config, &ADMINS[1..])).is_empty() {
        let mut people: Vec<_> =
            settings.list(PEOPLE).0.iter().map(|it| bare(it).to_owned()).collect();
        people.retain(|it| it.parse::<u64>().is_ok_and(|id| id != guest.owner.0));
        people.insert(0, guest.owner.to_string());
        draft.set(&ADMINS, &json!(people), Care::Never)?;
        draft.warn(&ADMINS, LOSERS);
    }
    draft.rely_on(&ADMINS);
    for (path, value) in [(REPLIES, json!(true)), (HOPS, json!(1_000_000))] {
        if at(&settings.config, &path[1..]) != Some(&value) {
            draft.set(&path, &value, Care::Never)?;
        }
        draft.rely_on(&path);
    }

    let allow_bots = settings.variable(ALLOW_BOTS).trim().to_lowercase();
    if !["mentions", "all"].contains(&allow_bots.as_str()) {
        draft.set(&[ENV, ALLOW_BOTS], &json!("mentions"), Care::Never)?;
    }
    draft.rely_on(&[ENV, ALLOW_BOTS]);

    add(draft, settings, NO_THREAD, &channel, Care::Never)?;
    let (allowed, _) = settings.list(ALLOWED);
    if !allowed.is_empty() && !allowed.iter().any(|it| it == "*") {
        add(draft, settings, ALLOWED, &channel, Care::IfLast)?;
    }
    Ok(())
}

fn can_work(settings: &Settings, channel: &str) -> Result<()> {
    // A `discord` block at the top would put these out of force.
    for nested in [&["platforms", "discord"][..], &["gateway", "platforms", "discord"]] {
        if at(&settings.config, nested).is_some_and(|it| it.is_object()) {
            bail!(help = BY_HAND, "{YAML} keeps settings under {}", nested.join("."));
        }
    }
    if settings.list(IGNORED).0.iter().any(|it| it == channel || it == "*") {
        let help = format!("Take it out of {} or discord.{}.", IGNORED.variable, IGNORED.key);
        bail!(help = help, "it ignores the channel {channel}");
    }
    Ok(())
}

fn add(
    draft: &mut Draft,
    settings: &Settings,
    list: List,
    channel: &str,
    care: Care,
) -> Result<()> {
    match settings.list(list) {
        (_, Source::Config) => draft.add(&[YAML, "discord", list.key], channel, care),
        (_, Source::File | Source::Nowhere) => draft.add(&[ENV, list.variable], channel, care),
        (channels, Source::Service) if channels.iter().any(|it| it == channel) => Ok(()),
        (_, Source::Service) => bail!(
            help = format!("Add {channel} to it there, or move it to {ENV}. Then restart Hermes."),
            "nothing was changed, because Hermes gets {} from its service, which a line in {ENV} \
             would outrank",
            list.variable
        ),
    }
}

/// Tells from the copies that 0.2.0 kept what it changed, so that this too can be undone.
fn adopt(draft: &mut Draft, now: &Settings, config: Option<&Document>, env: Option<&Document>) {
    let Some(env) = env else { return };
    let mut holders = Vec::new();
    for (list, care) in [(NO_THREAD, Care::Never), (ALLOWED, Care::IfLast)] {
        let mut earlier = items(env.get(&[list.variable]));
        earlier.extend(items(
            config.map_or(&now.config, Document::value).pointer(&format!("/discord/{}", list.key)),
        ));
        for channel in now.added_by_old_release(list.variable) {
            if !earlier.contains(&channel.to_string()) {
                let holder = Holder { channel: ChannelId(channel), account: None };
                draft.adopt_item(&[ENV, list.variable], care, holder.clone());
                holders.push(holder);
            }
        }
    }
    if holders.is_empty() {
        return;
    }
    if now.variable(ALLOW_BOTS) == "mentions" {
        draft.adopt(&[ENV, ALLOW_BOTS], env, Care::Never, &holders);
    }
    if let Some(config) = config {
        for path in [&ADMINS[..], &REPLIES, &HOPS] {
            draft.adopt(path, config, Care::Never, &holders);
        }
    }
}

/// The two texts after the recipe, with no file touched.
#[cfg(any(test, fuzzing))]
pub(crate) fn rehearse(yaml: &str, env: &str, guest: &Guest) -> Result<[String; 2]> {
    let home = Path::new("/");
    let mut draft = Draft::new(Holder { channel: guest.channel, account: None }, None)?;
    mount(&mut draft, home, Some(yaml.to_owned()), Some(env.to_owned()))?;
    let before = Settings::of(&draft, home, None);
    recipe(&mut draft, &before, guest)?;
    Ok(Settings::of(&draft, home, None).texts)
}
