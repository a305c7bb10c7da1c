//! The choice of the bots to watch: one table of bot, preset and service, to accept or correct.

use std::collections::BTreeSet;

use miette::{Result, miette};

use super::channels::OwnChannels;
use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::output::print;
use crate::cli::progress;
use crate::config::{Config, Preset};
use crate::core::UserId;
use crate::core::words::list;
use crate::discord::Rest;
use crate::discord::model::Guild;
use crate::evidence::Occupant;
use crate::setup::fleet::Survey;
use crate::setup::init::{back_up, bot_file, plain_name};
use crate::supervisor::{Found, Supervisors};

const MOST_SERVICES_SHOWN: usize = 40;
const HOW_TO_CORRECT: &str = "\
To correct rows, write BOT:PRESET:SERVICE for each, as in `ceo:hermes:docker=ceo dice:plain ops::2`.
SERVICE may be a number from that list, or `none`. `BOT:-` leaves a bot out.";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// A bot to watch, by name or id; may be repeated. SERVICE is a unit (`ceo.service`,
    /// `user/ceo.service`), or such as `docker=ceo`, `pm2=ceo` or `tmux=agents:ceo`
    #[arg(long = "bot", value_name = "BOT[:PRESET[:SERVICE]]", value_parser = Wish::check)]
    bots: Vec<String>,
    /// Watch every bot of the server that is not watched yet
    #[arg(long)]
    all_bots: bool,
    /// Watch the bots that are found on this machine, each with its service
    #[arg(long)]
    found: bool,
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
    is_wanted: bool,
    preset: Option<&'static Preset>,
    service: Option<Found>,
}

pub(super) struct Plan {
    /// The server's bots, each under the name that its file has or would get.
    bots: Vec<Choice<Row>>,
    watched: BTreeSet<u64>,
    survey: Survey,
}

impl Plan {
    pub async fn make(
        dialogue: &Dialogue,
        flags: &Flags,
        (rest, guild, canary): (&Rest, &Guild, UserId),
        old: Option<&Config>,
    ) -> Result<Self> {
        let asks = dialogue.is_live && flags.bots.is_empty() && !flags.all_bots && !flags.found;
        let mut survey = Survey::default();
        if asks || flags.found {
            let supervisors = Supervisors::new(old.iter().flat_map(|it| it.secret_variables()));
            let look = Survey::take(&supervisors, canary);
            survey = progress::show("Looking at what runs here", look).await;
        }
        // A bot that was invited with no permissions has no role to be listed by.
        let mut names =
            Vec::from_iter(guild.roles.iter().filter_map(|it| Some((it.bot()?, it.name.clone()))));
        let typed =
            flags.bots.iter().filter_map(|it| it.split(':').next()?.parse().ok().map(UserId));
        for id in typed.chain(survey.0.iter().flat_map(|it| it.occupant.bots.iter().copied())) {
            if names.iter().all(|(known, _)| *known != id)
                && let Ok(Some(member)) = rest.member(guild.id, id).await
                && let Some(user) = member.user.filter(|it| it.bot)
            {
                names.push((id, user.username));
            }
        }
        names.retain(|(bot, _)| *bot != canary);
        let watched = old.iter().flat_map(|it| &it.bots).map(|bot| bot.user.0).collect();
        let mut plan = Self { bots: named(names, old), watched, survey };
        plan.propose(flags.all_bots, asks);
        for text in &flags.bots {
            plan.bots = plan
                .corrected(std::iter::once(text.as_str()))
                .map_err(|why| miette!("--bot: {why}"))?;
        }
        if asks && plan.unwatched().next().is_some() {
            plan.discuss(dialogue)?;
        } else if plan.bots.is_empty() {
            print("No other bot has a role of its own in the server. Give --bot with a bot's id.")?;
        } else if plan.unwatched().any(|bot| !bot.value.is_wanted) {
            print("To watch more of them, give --found, --bot or --all-bots.")?;
        }
        Ok(plan)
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
        match self.wanted().find(|it| it.id == bot.0).and_then(|it| it.value.service.as_ref()) {
            Some(service) => self.survey.occupant_of(service),
            None => self.survey.service_of(bot).map(|service| &service.occupant),
        }
    }

    fn wanted(&self) -> impl Iterator<Item = &Choice<Row>> {
        self.bots.iter().filter(|bot| bot.value.is_wanted)
    }

    /// A server has other people's bots too, so those that run here come first.
    fn propose(&mut self, all: bool, asks: bool) {
        let runs_here = |id: u64| self.survey.claims(UserId(id)).next().is_some();
        let none_do = self.watched.is_empty() && !self.bots.iter().any(|bot| runs_here(bot.id));
        for bot in self.bots.iter_mut().filter(|bot| !self.watched.contains(&bot.id)) {
            bot.value.is_wanted = all || runs_here(bot.id) || asks && none_do;
            bot.value.service = self.survey.service_of(UserId(bot.id)).map(|it| it.found.clone());
        }
    }

    fn corrected<'a>(
        &self,
        wishes: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Choice<Row>>, String> {
        let mut bots = self.bots.clone();
        for text in wishes {
            let Wish { bot, is_wanted, preset, service } = Wish::parse(text)?;
            let Choice { id, value: old, .. } = pick(&bots, bot)?;
            let service = match service.map(|it| (it, it.parse::<usize>())) {
                None => old.service.clone(),
                Some(("none", _)) => None,
                Some((_, Ok(number))) => {
                    let listed = number.checked_sub(1).and_then(|at| self.survey.0.get(at));
                    Some(listed.ok_or(format!("no service has the number {number}"))?.found.clone())
                }
                Some((name, _)) => Some(Found::parse(name)?),
            };
            let (id, row) = (*id, Row { is_wanted, preset: preset.or(old.preset), service });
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
        let claims: Vec<_> = self.survey.claims(UserId(bot.id)).map(|it| &it.found).collect();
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

    /// A bot whose file is written again keeps its own probe channel.
    pub fn write(&self, dialogue: &Dialogue, config: &Config, own: &OwnChannels) -> Result<()> {
        for bot in self.wanted() {
            let (user, preset) = (UserId(bot.id), self.preset(bot));
            let old = config.bots.iter().find(|old| old.user == user).map(|old| old.channel);
            let channel = own
                .get(&user)
                .copied()
                .or(old.filter(|it| config.discord.as_ref().is_none_or(|own| own.channel != *it)));
            let service = bot.value.service.as_ref();
            let text = bot_file((user, channel), preset, config.pace_of(preset), service);
            dialogue.put(&config.probes_dir.join(format!("{}.toml", bot.name)), &text, 0o644)?;
        }
        Ok(())
    }
}

fn named(mut bots: Vec<(UserId, String)>, old: Option<&Config>) -> Vec<Choice<Row>> {
    let watched = || old.iter().flat_map(|it| &it.bots);
    let mut taken: BTreeSet<_> = watched().map(|bot| bot.name.as_str().to_lowercase()).collect();
    bots.sort();
    let named = bots.into_iter().map(|(bot, name)| {
        if let Some(watched) = watched().find(|watched| watched.user == bot) {
            return Choice::new(watched.name.as_str(), bot.0, Row::default());
        }
        let stem = plain_name(&name);
        let (mut name, mut number) = (stem.clone(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        Choice::new(&name, bot.0, Row::default())
    });
    named.collect()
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
