//! The choice of the bots to watch: one table of bot, preset and service, to accept or correct.

use std::collections::{BTreeMap, BTreeSet};

use miette::{Result, miette};

use super::dialogue::{Choice, Dialogue, numbered, pick};
use super::platforms::Platforms;
use crate::cli::output::print;
use crate::cli::progress;
use crate::config::{Config, Preset, parse_username};
use crate::core::words::list;
use crate::core::{ChannelId, UserId};
use crate::evidence::Occupant;
use crate::setup::fleet::Survey;
use crate::setup::init::{back_up, bot_file, plain_name};
use crate::supervisor::{Found, Supervisors};
use crate::telegram;

const MOST_SERVICES_SHOWN: usize = 40;
const HOW_TO_CORRECT: &str = "\
To correct rows, write BOT:PRESET:SERVICE for each, as in `ceo:hermes:docker=ceo dice:plain ops::2`.
SERVICE may be a number from that list, or `none`. `BOT:-` leaves a bot out.";
const HOW_TO_ADD: &str = "\
Telegram lists no group's members, so a bot may be missing here. Add it to the probe group, and name it
by its username, as in `@ceo_bot:hermes`.";

pub(super) type OwnChannels = BTreeMap<UserId, ChannelId>;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// A bot to watch, by name or id, or on Telegram as @USERNAME; may be repeated. SERVICE is a unit (`ceo.service`,
    /// `user/ceo.service`), or such as `docker=ceo`, `pm2=ceo` or `tmux=agents:ceo`
    #[arg(long = "bot", value_name = "BOT[:PRESET[:SERVICE]]", value_parser = Wish::check)]
    bots: Vec<String>,
    /// Watch every bot of the server or the group that is not watched yet
    #[arg(long)]
    all_bots: bool,
    /// Watch the bots that are found on this machine, each with its service
    #[arg(long)]
    found: bool,
}

/// What the flags ask for on one platform.
pub(super) struct Wishes<'a> {
    rows: Vec<&'a str>,
    all: bool,
    looks: bool,
    asks: bool,
    on_telegram: bool,
}

impl Flags {
    /// With both platforms, a bot that begins with `@` is Telegram's.
    pub fn wishes(
        &self,
        dialogue: &Dialogue,
        platforms: Platforms,
        on_telegram: bool,
    ) -> Wishes<'_> {
        let asks = dialogue.is_live && self.bots.is_empty() && !self.all_bots && !self.found;
        let is_here =
            |row: &&str| platforms != Platforms::Both || row.starts_with('@') == on_telegram;
        let rows = self.bots.iter().map(String::as_str).filter(is_here).collect();
        Wishes { rows, all: self.all_bots, looks: asks || self.found, asks, on_telegram }
    }
}

impl Wishes<'_> {
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(|row| row.split(':').next())
    }

    /// It is empty unless the person wants this machine looked at.
    pub async fn survey(&self, canary: UserId, old: Option<&Config>) -> Survey {
        if !self.looks {
            return Survey::default();
        }
        let supervisors = Supervisors::new(old.iter().flat_map(|it| it.secret_variables()));
        let others = old.iter().flat_map(|it| [it.canary, it.telegram_canary]).flatten();
        let canaries = Vec::from_iter(others.chain([canary]));
        progress::show("Looking at what runs here", Survey::take(&supervisors, &canaries)).await
    }
}

/// A bot that could be watched.
pub(super) struct Candidate {
    user: UserId,
    name: String,
    row: Row,
}

impl Candidate {
    pub fn on_discord(user: UserId, name: String) -> Self {
        Self { user, name, row: Row { account: Some(user), ..Row::default() } }
    }

    /// Each bot's username ends in `bot`, which its file's name does without.
    pub fn on_telegram(username: &str, account: Option<UserId>) -> Self {
        let name = username.to_lowercase().trim_end_matches("bot").to_owned();
        let row = Row { account, username: Some(username.to_owned()), ..Row::default() };
        Self { user: telegram::user(username), name, row }
    }
}

/// A row as a person writes it. What is left empty stays as it is.
struct Wish<'a> {
    bot: &'a str,
    is_wanted: bool,
    preset: Option<&'static Preset>,
    service: Option<&'a str>,
}

impl<'a> Wish<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let mut parts = text.splitn(3, ':');
        let [bot, preset, service] = [(); 3].map(|()| parts.next().filter(|it| !it.is_empty()));
        let is_wanted = preset != Some("-");
        let preset = preset.filter(|_| is_wanted).map(Preset::find).transpose()?;
        Ok(Self { bot: bot.unwrap_or_default(), is_wanted, preset, service })
    }

    fn check(text: &str) -> Result<String, String> {
        Wish::parse(text)?.service.map(Found::parse).transpose()?;
        Ok(text.to_owned())
    }
}

#[derive(Clone, Default)]
pub(super) struct Row {
    /// The number that its token begins with, if that is known.
    account: Option<UserId>,
    /// With its `@`, if it is on Telegram.
    username: Option<String>,
    is_wanted: bool,
    preset: Option<&'static Preset>,
    service: Option<Found>,
}

pub(super) struct Plan {
    /// One platform's bots, each under the name that its file has or would get.
    bots: Vec<Choice<Row>>,
    watched: BTreeSet<u64>,
    /// The names of all the bots that have a file, in lower case.
    taken: BTreeSet<String>,
    survey: Survey,
    on_telegram: bool,
}

impl Plan {
    pub fn make(
        dialogue: &Dialogue,
        wishes: &Wishes,
        (mut candidates, survey): (Vec<Candidate>, Survey),
        old: Option<&Config>,
    ) -> Result<Self> {
        let Wishes { all, asks, on_telegram, .. } = *wishes;
        let known = || old.iter().flat_map(|it| &it.bots);
        let watched = known().map(|bot| bot.user.0).collect();
        let taken = known().map(|bot| bot.name.as_str().to_lowercase()).collect();
        let mut plan = Self { bots: Vec::new(), watched, taken, survey, on_telegram };
        // One that is watched on Telegram may not have been seen just now.
        let unseen = known().filter(|bot| on_telegram && telegram::is_on(bot));
        candidates.extend(unseen.map(|bot| Candidate::on_telegram(&bot.mention, bot.account)));
        candidates.sort_by_key(|it| it.user);
        candidates.dedup_by_key(|it| it.user);
        for candidate in candidates {
            let choice = match known().find(|bot| bot.user == candidate.user) {
                Some(bot) => Choice::new(bot.name.as_str(), bot.user.0, candidate.row),
                None => plan.named(candidate, &plan.bots),
            };
            plan.bots.push(choice);
        }
        plan.propose(all, asks);
        plan.bots =
            plan.corrected(wishes.rows.iter().copied()).map_err(|why| miette!("--bot: {why}"))?;
        if asks && (on_telegram || plan.unwatched().next().is_some()) {
            plan.discuss(dialogue)?;
        } else if plan.bots.is_empty() && on_telegram {
            print("No bot was seen in the group. Give --bot with a bot's @username.")?;
        } else if plan.bots.is_empty() {
            print("No other bot has a role of its own in the server. Give --bot with a bot's id.")?;
        } else if plan.unwatched().any(|bot| !bot.value.is_wanted) {
            print("To watch more of them, give --found, --bot or --all-bots.")?;
        }
        Ok(plan)
    }

    /// Under a name that no file and none of `others` has.
    fn named(
        &self,
        Candidate { user, name, row }: Candidate,
        others: &[Choice<Row>],
    ) -> Choice<Row> {
        let stem = plain_name(&name);
        // An agent that is on both platforms has two files.
        let twin = self.on_telegram.then(|| format!("{stem}-telegram"));
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        let is_free =
            |name: &String| !self.taken.contains(name) && others.iter().all(|it| it.name != *name);
        let name = [stem.clone()].into_iter().chain(twin).chain(numbered).find(is_free);
        Choice::new(&name.unwrap_or_default(), user.0, row)
    }

    fn unwatched(&self) -> impl Iterator<Item = &Choice<Row>> {
        self.bots.iter().filter(|bot| !self.watched.contains(&bot.id))
    }

    /// The bots that are to get their first file, by name.
    pub fn newcomers(&self) -> Vec<(&str, UserId)> {
        let bots = self.unwatched().filter(|bot| bot.value.is_wanted);
        bots.map(|bot| (bot.name.as_str(), UserId(bot.id))).collect()
    }

    /// What runs as `bot` on this machine: in the service that its row names, or that has its token.
    pub fn occupant_of(&self, bot: UserId) -> Option<&Occupant> {
        let row = self.bots.iter().find(|it| it.id == bot.0).map(|it| &it.value);
        match row.filter(|it| it.is_wanted).and_then(|it| it.service.as_ref()) {
            Some(service) => self.survey.occupant_of(service),
            None => self.survey.service_of(row?.account?).map(|service| &service.occupant),
        }
    }

    fn wanted(&self) -> impl Iterator<Item = &Choice<Row>> {
        self.bots.iter().filter(|bot| bot.value.is_wanted)
    }

    /// A server has other people's bots too, so those that run here come first.
    fn propose(&mut self, all: bool, asks: bool) {
        let runs_here =
            |row: &Row| row.account.is_some_and(|it| self.survey.claims(it).next().is_some());
        let is_first = self.bots.iter().all(|bot| !self.watched.contains(&bot.id));
        let none_do = is_first
            && (self.on_telegram || self.watched.is_empty())
            && !self.bots.iter().any(|bot| runs_here(&bot.value));
        for bot in self.bots.iter_mut().filter(|bot| !self.watched.contains(&bot.id)) {
            bot.value.is_wanted = all || runs_here(&bot.value) || asks && none_do;
            let service = bot.value.account.and_then(|it| self.survey.service_of(it));
            bot.value.service = service.map(|it| it.found.clone());
        }
    }

    fn corrected<'a>(
        &self,
        wishes: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Choice<Row>>, String> {
        let mut bots = self.bots.clone();
        for text in wishes {
            let Wish { bot, is_wanted, preset, service } = Wish::parse(text)?;
            let mut bot = bot.to_owned();
            if self.on_telegram && bot.starts_with('@') {
                let candidate = Candidate::on_telegram(&parse_username(&bot)?, None);
                bot = candidate.user.0.to_string();
                if bots.iter().all(|it| it.id != candidate.user.0) {
                    bots.push(self.named(candidate, &bots));
                }
            }
            let Choice { id, value: old, .. } = pick(&bots, &bot).map_err(|why| {
                match self.on_telegram || bot.to_lowercase().ends_with("_bot") {
                    true => format!("{why}\nA bot on Telegram takes an `@` before its username, as in `@ceo_bot`."),
                    false => why,
                }
            })?;
            let service = match service.map(|it| (it, it.parse::<usize>())) {
                None => old.service.clone(),
                Some(("none", _)) => None,
                Some((_, Ok(number))) => {
                    let listed = number.checked_sub(1).and_then(|at| self.survey.0.get(at));
                    Some(listed.ok_or(format!("no service has the number {number}"))?.found.clone())
                }
                Some((name, _)) => Some(Found::parse(name)?),
            };
            let (id, row) =
                (*id, Row { is_wanted, preset: preset.or(old.preset), service, ..old.clone() });
            bots.iter_mut().filter(|it| it.id == id).for_each(|it| it.value = row.clone());
        }
        Ok(bots)
    }

    fn discuss(&mut self, dialogue: &Dialogue) -> Result<()> {
        if !self.survey.0.is_empty() {
            print("These services run on this machine:")?;
            numbered(self.survey.0.iter().take(MOST_SERVICES_SHOWN).map(|it| &it.found))?;
        }
        let presets = Preset::all().iter().map(|it| format!("{} ({})", it.name, it.about));
        print(format_args!("The presets are {}.\n{HOW_TO_CORRECT}", list(presets, usize::MAX)))?;
        if self.on_telegram {
            print(HOW_TO_ADD)?;
        }
        loop {
            print(format_args!("\n      {:24} {:12} SERVICE", "BOT", "PRESET"))?;
            for bot in
                self.bots.iter().filter(|it| it.value.is_wanted || !self.watched.contains(&it.id))
            {
                let preset = if bot.value.is_wanted { self.preset(bot).name } else { "-" };
                print(format_args!(
                    "      {:24} {preset:12} {}",
                    bot.name,
                    self.service_shown(bot)
                ))?;
            }
            let read = |answer: &str| {
                (answer != "yes" && answer != "y")
                    .then(|| self.corrected(answer.split_whitespace()))
                    .transpose()
            };
            match dialogue.ask("Is that right? If not, correct it", "yes", read)? {
                Some(corrected) => self.bots = corrected,
                None => return Ok(()),
            }
        }
    }

    fn service_shown(&self, bot: &Choice<Row>) -> String {
        let claims = bot.value.account.into_iter().flat_map(|it| self.survey.claims(it));
        let claims: Vec<_> = claims.map(|it| &it.found).collect();
        match &bot.value.service {
            _ if !bot.value.is_wanted => "not watched".to_owned(),
            Some(service) => service.to_string(),
            None if claims.is_empty() => "which? Without one, it only pages".to_owned(),
            None => format!("which? Its token is in {}", list(claims, 4)),
        }
    }

    /// The program that its service runs, or else the one that it or its service is named after.
    pub fn preset(&self, bot: &Choice<Row>) -> &'static Preset {
        let service = bot.value.service.as_ref();
        let runs = service.and_then(|it| Preset::find(self.survey.occupant_of(it)?.preset?).ok());
        let names = format!("{} {}", bot.name, service.map_or("", |it| &it.name));
        let is_named = |preset: &&Preset| {
            preset.has_model && preset.name.split('-').next().is_some_and(|it| names.contains(it))
        };
        bot.value.preset.or(runs).or(Preset::all().iter().find(is_named)).unwrap_or(Preset::usual())
    }

    /// A bot whose file is written again keeps its own probe channel. `main` is the others'.
    pub fn write(
        &self,
        dialogue: &Dialogue,
        config: &Config,
        main: ChannelId,
        own: &OwnChannels,
    ) -> Result<()> {
        for bot in self.wanted() {
            let (user, preset) = (UserId(bot.id), self.preset(bot));
            let old = config.bots.iter().find(|old| old.user == user).map(|old| old.channel);
            let channel = own.get(&user).copied().or(old.filter(|it| *it != main));
            let account = match &bot.value.username {
                Some(username) => format!("telegram = \"{username}\""),
                None => format!("bot = {user}"),
            };
            let service = bot.value.service.as_ref();
            let text = bot_file((&account, channel), preset, config.pace_of(preset), service);
            dialogue.put(&config.probes_dir.join(format!("{}.toml", bot.name)), &text, 0o644)?;
        }
        Ok(())
    }
}

/// The source tree's example files have ids of one repeated digit, which no real bot has.
pub(super) fn set_examples_aside(dialogue: &Dialogue, config: &Config) -> Result<()> {
    let examples =
        config.bots.iter().filter(|bot| bot.user.0.is_multiple_of(111_111_111_111_111_111));
    let files: Vec<_> = examples.map(|bot| format!("{}.toml", bot.name)).collect();
    let question = format!("{} name made-up bots. Rename them to .bak?", list(&files, 5));
    if files.is_empty() || !dialogue.may(&question, "yes")? {
        return Ok(());
    }
    files.iter().map(|file| config.probes_dir.join(file)).try_for_each(|path| {
        let moved = back_up(&path).and_then(|_| std::fs::remove_file(&path));
        moved.map_err(|error| miette!("cannot rename {}: {error}", path.display()))
    })
}
