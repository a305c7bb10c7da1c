//! Hermes's recipe, worked into a profile's `config.yaml` and `.env`. Each list is edited where it
//! is in force.

pub(super) mod profiles;
mod proof;
mod settings;

use std::path::Path;

use miette::{Result, WrapErr, bail};

pub(super) use self::profiles::profile;
pub(crate) use self::settings::allow_bots;
use self::settings::{ALLOW_BOTS, ALLOWED, IGNORED, List, NO_THREAD, Settings, Source};
use super::gateway::document::{Document, Format, at, items};
use super::gateway::draft::Draft;
use super::gateway::ledger::{Care, Holder};
use super::gateway::{Records, read, refusal};
use super::guard::hermes as guard;
use super::{Bot, Pass, Step, Texts, files};
use crate::core::{ChannelId, UserId};
use crate::platform::Platform;

/// The names of the two files, which are also their keys in the draft.
const YAML: &str = "config.yaml";
const ENV: &str = ".env";

const PLUGINS: [&str; 3] = [YAML, "plugins", "enabled"];

/// The keys that 0.2.0 set, which `--undo` takes back.
const ADMINS: [&str; 3] = [YAML, "discord", "group_allow_admin_from"];
const REPLIES: [&str; 4] = [YAML, "gateway", "bot_loop_guard", "bot_replies_expect_reply"];
const HOPS: [&str; 4] = [YAML, "gateway", "bot_loop_guard", "max_hops"];

const BY_HAND: &str = "Add botcanary to plugins.enabled by hand, and the probe channel to \
    no_thread_channels and to any allowed_channels. Then run this again.";
const OLD_COPY: &str = "The model can read the secrets in this copy, and that profile may hear every \
    bot. Run `admit hermes` for that profile's bot, with --undo if it is not to be probed.";
const OTHER_BOTS: &str = "lets every other bot prompt it, and stays. The canary \
    does not need it, so take it out unless you do.";

/// Who is let in, where, and with which texts.
pub(crate) struct Guest {
    pub canary: UserId,
    pub channel: ChannelId,
    /// The bot that is to hear the canary, if one was named. It tells the profile.
    pub bot: Option<Bot>,
    /// Without them, a guard keeps the forms that it has, and a new one gets the default's.
    pub texts: Option<Texts>,
}

/// `config` is the `config.yaml` of the bot's profile.
pub(super) fn steps(config: &Path, guest: &Guest, undoing: bool) -> Result<Vec<Step>> {
    let home = config.parent().unwrap_or(config);
    let platform = Platform::of(guest.channel);
    let is_on_discord = platform == Platform::Discord;
    // A bot on Telegram has one id with a config, and another without.
    let account = guest.bot.as_ref().filter(|_| is_on_discord).map(|bot| bot.user.to_string());
    let (mut records, mut draft) =
        Records::open(config, Holder { channel: guest.channel, account })?;
    mount(&mut draft, home, read(config)?, read(&home.join(ENV))?)?;
    let environment = crate::evidence::hermes::environment(home);
    let before = Settings::of(&draft, home, environment.as_ref());

    let old_config = records.retire_copy(config, Format::Yaml)?;
    let old_env = records.retire_copy(&home.join(ENV), Format::Dotenv)?;
    adopt(&mut draft, &before, old_config.as_ref(), old_env.as_ref());

    if is_on_discord && before.has_old_releases_opening() {
        draft.remove(&[ENV, ALLOW_BOTS])?;
    }
    if undoing {
        draft.undo()?;
    } else {
        recipe(&mut draft, &before, guest)?;
    }
    let edited = Settings::of(&draft, home, environment.as_ref());
    if is_on_discord {
        retire_copied_lists(&mut draft, &edited, undoing)?;
    }
    let after = Settings::of(&draft, home, environment.as_ref());
    if after.hears_bots(platform) && !undoing {
        let variable = allow_bots(platform);
        draft.warn(&[ENV, variable], &format!("{variable} {OTHER_BOTS}"));
    }
    let mut check = None;
    if draft.has_changed() {
        check =
            Some(proof::check(&before, &after, platform, undoing).wrap_err_with(|| refusal(home))?);
    }
    // The plugin is written before the key that enables it.
    let pass = Pass { canary: guest.canary, channels: [guest.channel].into(), parent: None };
    let mut steps = if undoing {
        guard::undo(home, &pass)?
    } else {
        guard::admit(home, &pass, guest.texts.as_ref())?
    };
    steps.extend(records.close(draft, check, undoing)?);
    steps.extend(copies_elsewhere(home));
    Ok(steps)
}

/// 0.2.0 copied the lists of `config.yaml` to `.env`, where they outrank it. An undo takes out a copy
/// that says the same as `config.yaml`, and any other that hides a list there is named.
fn retire_copied_lists(draft: &mut Draft, now: &Settings, undoing: bool) -> Result<()> {
    for List { variable, key } in [NO_THREAD, ALLOWED] {
        if !now.is_set_by_old_release(variable) {
            continue;
        }
        let copied = items(Some(&now.variable(variable).into()));
        let own = items(now.config["discord"].get(key));
        // An earlier line, or the service's variable, would come into force in place of the copy.
        let is_set_once = now.texts[1].matches(variable).count() == 1
            && now.environment.is_none_or(|it| !it.contains_key(variable));
        if undoing && is_set_once && copied == own {
            draft.remove(&[ENV, variable])?;
        } else if !own.is_empty() {
            let warning = format!(
                "{variable}, which 0.2.0 wrote below `# botcanary admit`, outranks discord.{key} \
                 in {YAML}. Keep the channels that you want in one of the two, and remove the other."
            );
            draft.warn(&[ENV, variable], &warning);
        }
    }
    Ok(())
}

/// Names the old copies in other profiles: 0.2.0 edited the default one, whichever held the bot.
fn copies_elsewhere(home: &Path) -> Vec<Step> {
    let mut steps = Vec::new();
    for (folder, _) in profiles::all(home, Platform::Discord) {
        let path = files::backup(&files::resolve(&folder.join(ENV)));
        if files::resolve(&folder) != files::resolve(home) && path.is_file() {
            let summary = "it belongs to another profile".to_owned();
            steps.push(Step { path, summary, warning: Some(OLD_COPY.to_owned()), edit: None });
        }
    }
    steps
}

/// What a profile's files say of bots.
pub(super) struct Openings {
    pub enables_guard: bool,
    pub hears_bots: bool,
}

pub(super) fn openings(home: &Path, platform: Platform) -> Result<Openings> {
    let mut draft = Draft::new(Holder { channel: ChannelId(0), account: None }, None)?;
    mount(&mut draft, home, read(&home.join(YAML))?, read(&home.join(ENV))?)?;
    let environment = crate::evidence::hermes::environment(home);
    let settings = Settings::of(&draft, home, environment.as_ref());
    let enables_guard = lists_guard(&settings, "enabled") && !lists_guard(&settings, "disabled");
    Ok(Openings { enables_guard, hears_bots: settings.hears_bots(platform) })
}

fn lists_guard(settings: &Settings, key: &str) -> bool {
    settings.config["plugins"][key].as_array().is_some_and(|all| all.contains(&guard::NAME.into()))
}

fn mount(draft: &mut Draft, home: &Path, yaml: Option<String>, env: Option<String>) -> Result<()> {
    draft.mount(&[YAML], &home.join(YAML), Format::Yaml, yaml)?;
    draft.mount(&[ENV], &home.join(ENV), Format::Dotenv, env)
}

fn recipe(draft: &mut Draft, settings: &Settings, guest: &Guest) -> Result<()> {
    can_load(settings).wrap_err_with(|| refusal(settings.home))?;
    // There the guard hands the canary's texts on past all of Hermes's lists.
    if Platform::of(guest.channel) == Platform::Telegram {
        return draft.add(&PLUGINS, guard::NAME, Care::Never);
    }
    let channel = guest.channel.to_string();
    settings.are_certain().wrap_err_with(|| refusal(&settings.home.join(ENV)))?;
    can_work(settings, &channel).wrap_err_with(|| refusal(settings.home))?;

    draft.add(&PLUGINS, guard::NAME, Care::Never)?;
    add(draft, settings, NO_THREAD, &channel, Care::Never)?;
    let (allowed, _) = settings.list(ALLOWED);
    if !allowed.is_empty() && !allowed.iter().any(|it| it == "*") {
        add(draft, settings, ALLOWED, &channel, Care::IfLast)?;
    }
    Ok(())
}

fn can_load(settings: &Settings) -> Result<()> {
    if lists_guard(settings, "disabled") {
        bail!(help = "Take it out there.", "plugins.disabled names {}", guard::NAME);
    }
    if at(&settings.config, &PLUGINS[1..]).is_some_and(|it| !it.is_array() && !it.is_null()) {
        bail!(help = "Write it as a list.", "Hermes ignores plugins.enabled as it is written");
    }
    Ok(())
}

fn can_work(settings: &Settings, channel: &str) -> Result<()> {
    // The lists that we edit would put these out of force.
    for nested in [&["platforms", "discord"][..], &["gateway", "platforms", "discord"]] {
        let block = at(&settings.config, nested).map(ToString::to_string).unwrap_or_default();
        if let Some(list) = [ALLOWED, IGNORED, NO_THREAD].iter().find(|it| block.contains(it.key)) {
            let help = format!("Move it to {} in {ENV}.", list.variable);
            bail!(help = help, "{YAML} keeps {} under {}", list.key, nested.join("."));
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
    // A `.env` that 0.2.0 made has no copy.
    let blank = config.and_then(|_| Document::new(Format::Dotenv, String::new()).ok());
    let Some(env) = env.or(blank.as_ref()) else { return };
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
