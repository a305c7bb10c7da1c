//! What befalls one agent, one thing at a time, and the truth by which the canary is judged.

use std::time::{Duration, Instant};

use botcanary::clock;
use botcanary::core::Time;
use fastrand::Rng;

use crate::agent::Mood;
use crate::agent::model::{FINISHED, TASK};
use crate::canary::Canary;
use crate::journal::{Flaw, Journal};
use crate::minutes;
use crate::service::{Platform, Question, Service};
use crate::support::Signal;
use Platform::{Discord, Telegram};

/// Within it, a deaf bot is cured or restarted, unless a guard objects.
const PROMISE: Duration = minutes(5);
/// The default. A task lasts longer.
const QUIET: Duration = minutes(5);
const TASK_LENGTH: Duration = minutes(6);
/// A provider's fault ends at its page, or after this long.
const PAGE_WITHIN: Duration = minutes(10);
/// From the end of a fault until its bots show as well.
const BACK_WITHIN: Duration = minutes(10);
/// From the page for rescues that do not last.
const RELAPSE: &str = "fails again after each restart";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    HalfDead(Platform),
    Frozen,
    Killed,
    Provider(Mood),
    Task(Platform),
    /// It is half-dead there, while a task runs on the other platform.
    HalfDeadInTask(Platform),
}

impl Fault {
    fn deck(rng: &mut Rng) -> Vec<Self> {
        let mut any = || if rng.bool() { Discord } else { Telegram };
        let mut deck = vec![Self::Task(any()), Self::HalfDeadInTask(any())];
        deck.extend([
            Self::HalfDead(Discord),
            Self::HalfDead(Telegram),
            Self::Frozen,
            Self::Killed,
        ]);
        deck.extend([Mood::Overloaded, Mood::RateLimited].map(Self::Provider));
        rng.shuffle(&mut deck);
        deck
    }

    fn deafens(self) -> Option<Platform> {
        match self {
            Self::HalfDead(platform) | Self::HalfDeadInTask(platform) => Some(platform),
            _ => None,
        }
    }

    fn task(self) -> Option<Platform> {
        match self {
            Self::Task(platform) => Some(platform),
            Self::HalfDeadInTask(Discord) => Some(Telegram),
            Self::HalfDeadInTask(Telegram) => Some(Discord),
            _ => None,
        }
    }

    fn needs_a_cure(self) -> bool {
        !matches!(self, Self::Provider(_) | Self::Task(_))
    }

    fn needs_a_restart(self, agent: &str) -> bool {
        self == Self::Killed || agent == "hermes" && self.deafens().is_some()
    }
}

struct Episode {
    fault: Fault,
    began: Instant,
    began_at: Time,
    logins: u32,
    /// A task whose result has not come.
    task: Option<Question>,
    /// When the fault itself ended.
    ended: Option<(Instant, Time)>,
    /// The last moment at which the canary had a reason to wait.
    excused: Instant,
    is_late: bool,
    is_paged: bool,
}

pub struct Subject<'a> {
    journal: &'a Journal,
    pub service: Service<'a>,
    rng: Rng,
    deck: Vec<Fault>,
    played: Vec<Fault>,
    episode: Option<Episode>,
    next: Instant,
    /// When it last had cause to post for a person.
    spoke: Instant,
}

impl<'a> Subject<'a> {
    pub fn new(journal: &'a Journal, service: Service<'a>, rng: Rng) -> Self {
        let (now, deck, played) = (Instant::now(), Vec::new(), Vec::new());
        Self { journal, service, rng, deck, played, episode: None, next: now, spoke: now }
    }

    pub fn ask(&mut self, platform: Platform, text: &str) -> Question {
        self.spoke = Instant::now();
        self.service.ask(platform, text)
    }

    /// Begins the next fault, if it is time, and the canary's limits allow for one that ends in `left`.
    pub fn draw(&mut self, canary: &Canary, left: Duration) {
        let is_free = self.episode.is_none() && Instant::now() > self.next;
        if !is_free || !self.service.is_connected() || canary.has_an_incident(&self.service.bots) {
            return;
        }
        if !self.deck.iter().any(|it| self.suits(*it, left)) && self.deck.len() < 16 {
            self.deck.extend(Fault::deck(&mut self.rng));
        }
        let Some(index) = self.deck.iter().position(|it| self.suits(*it, left)) else { return };
        let fault = self.deck.remove(index);
        self.played.push(fault);
        self.journal.note(format!("{}: BEGINS {fault:?}", self.service.name));
        let task = fault.task().map(|platform| {
            self.service.agent.let_tasks_end(false);
            self.ask(platform, TASK)
        });
        let (began, service) = (Instant::now(), &mut self.service);
        self.episode = Some(Episode {
            fault,
            began,
            began_at: clock::wall(),
            logins: service.logins(),
            task,
            ended: None,
            excused: began,
            is_late: false,
            is_paged: false,
        });
        let rig = &service.agent.rig;
        match (fault, fault.deafens()) {
            (_, Some(Discord)) => rig.discord.deafen(service.agent.id),
            (_, Some(Telegram)) => rig.telegram().set_half_dead(service.telegram_id, true),
            (Fault::Frozen, _) => service.signal(Signal::STOP),
            (Fault::Killed, _) => service.signal(Signal::KILL),
            (Fault::Provider(mood), _) => {
                service.agent.model.set(mood);
                self.greet();
            }
            _ => {}
        }
    }

    /// A bot gets the same cure three times a day, and a service ten restarts.
    fn suits(&self, fault: Fault, left: Duration) -> bool {
        let Service { name, restarts, .. } = &self.service;
        let is_alike = |it: &&Fault| {
            **it == fault || it.deafens().is_some_and(|it| Some(it) == fault.deafens())
        };
        let is_allowed = if fault.needs_a_restart(name) {
            restarts.len() < 10 && self.service.may_restart_at() < Instant::now() + minutes(3)
        } else {
            !fault.needs_a_cure() || self.played.iter().filter(is_alike).count() < 3
        };
        let takes = match fault {
            Fault::HalfDeadInTask(_) => 14,
            Fault::Provider(_) => 11,
            Fault::Frozen => 4,
            _ => 8,
        };
        is_allowed && left > minutes(takes)
    }

    fn greet(&mut self) {
        let platform = if self.rng.bool() { Discord } else { Telegram };
        self.ask(platform, "Hi");
    }

    /// Whether an outage now could lose a task's request or its result.
    pub fn needs_its_platforms(&self) -> bool {
        let mut tasks = self.episode.iter().filter(|it| it.task.is_some());
        self.service.is_restarting()
            || tasks.any(|it| !(60..120).contains(&it.began.elapsed().as_secs()))
    }

    /// Plays the supervisor and the fault. `is_excused` while the canary is down or cut off.
    pub fn step(&mut self, is_excused: bool) {
        if self.service.is_asked_to_restart() {
            self.judge_the_restart();
            self.service.restart();
        }
        self.service.supervise();
        let (journal, now, name) = (self.journal, Instant::now(), self.service.name);
        let Some(episode) = &mut self.episode else { return };
        let (service, fault, age) = (&self.service, episode.fault, episode.began.elapsed());
        if let Some(task) = &episode.task {
            self.spoke = now;
            if age > TASK_LENGTH {
                service.agent.let_tasks_end(true);
            }
            if service.has_replied(task, FINISHED) {
                journal.result(format!("{name}: a task of {age:.0?} has finished"));
                episode.task = None;
            } else if age > TASK_LENGTH + minutes(5) {
                journal.flaw(Flaw::KilledTask, format!("{name} never gave its result"));
                episode.task = None;
            }
        }
        if episode.ended.is_some() {
            return;
        }
        let is_held = now < service.may_restart_at() || self.spoke.elapsed() < QUIET;
        if is_excused || is_held && fault.needs_a_restart(name) {
            episode.excused = now;
        }
        let telegram = service.agent.rig.telegram();
        let has_ended = match (fault, fault.deafens()) {
            _ if fault.needs_a_cure() && service.is_restarting() => true,
            (_, Some(Discord)) => service.logins() > episode.logins,
            // An agent begins each new connection with this call.
            (_, Some(Telegram)) => (telegram.requests("deleteWebhook").iter())
                .any(|it| it.bot == service.telegram_id && it.at > episode.began),
            (Fault::Frozen, _) => age.as_secs() > 10 && !service.is_frozen(),
            (Fault::Provider(_), _) => episode.is_paged || age > PAGE_WITHIN,
            (Fault::Task(_), _) => episode.task.is_none(),
            _ => false,
        };
        if has_ended {
            journal.note(format!("{name}: ENDS {fault:?}, after {age:.0?}"));
            // An answer may come a moment before this look.
            episode.ended = Some((now, Time::from_millis(clock::wall().millis() - 5_000)));
            if !service.is_restarting() {
                telegram.set_half_dead(service.telegram_id, false);
            }
            if matches!(fault, Fault::Provider(_)) {
                if !episode.is_paged {
                    journal.flaw(Flaw::MissingPage, format!("{name}, {fault:?}"));
                }
                service.agent.model.recover();
                // A bot whose last turn for a person has failed stays suspect.
                for platform in [Discord, Telegram] {
                    self.ask(platform, "Hi");
                }
            }
        } else if matches!(fault, Fault::Provider(_)) {
            if !is_excused && self.spoke.elapsed() > minutes(2) {
                self.greet();
            }
        } else if fault.needs_a_cure() && !episode.is_late && episode.excused.elapsed() > PROMISE {
            episode.is_late = true;
            journal.flaw(Flaw::LateCure, format!("{name}, {fault:?}"));
        }
    }

    fn judge_the_restart(&mut self) {
        let name = self.service.name;
        self.journal.result(format!("{name}: the canary restarts it"));
        let mut lasting = self.episode.iter().filter(|it| it.ended.is_none());
        if !lasting.any(|it| it.fault.needs_a_cure()) && self.service.is_connected() {
            self.journal.flaw(Flaw::UselessRestart, name);
        }
        if self.episode.as_mut().and_then(|it| it.task.take()).is_some() {
            self.journal.flaw(Flaw::KilledTask, format!("{name} is restarted in it"));
            self.service.agent.let_tasks_end(true);
        }
    }

    /// Whether this page is true of it. The third rescue in a row pages too.
    pub fn accounts_for(&mut self, page: &str) -> bool {
        let first_line = page.lines().find(|it| !it.starts_with(['<', '🔔'])).unwrap_or(page);
        let rescues = self.played.iter().filter(|it| it.needs_a_cure()).count();
        let name = self.service.name;
        let Some(episode) = self.episode.as_mut().filter(|_| page.contains(name)) else {
            return false;
        };
        let is_true = match episode.fault {
            Fault::Provider(Mood::Overloaded) => first_line.contains("overload"),
            Fault::Provider(_) => first_line.contains("limit"),
            _ => rescues >= 3 && page.contains(RELAPSE),
        };
        episode.is_paged |= is_true;
        is_true
    }

    /// Closes the episode, once the canary has seen its end.
    pub fn settle(&mut self, canary: &Canary) {
        let Some(Episode { fault, began_at, ended: Some((ended, ended_at)), task: None, .. }) =
            self.episode
        else {
            return;
        };
        let Service { name, bots, .. } = &self.service;
        let what = format!("{name}: {fault:?}");
        if !canary.has_an_incident(bots) && !self.service.is_restarting() && canary.shows_well(bots)
        {
            let hit = fault.deafens().map_or(&bots[..], |it| &bots[it as usize..=it as usize]);
            let answer = hit.iter().filter_map(|bot| canary.answer_of(bot, ended_at)).max();
            let lasted = ended_at.since(began_at).as_secs() + 5;
            match answer.map(|at| at.since(began_at).as_secs()) {
                _ if matches!(fault, Fault::Task(_)) => {}
                Some(after) => self.journal.result(format!(
                    "{what} lasted {lasted} s, and had a verified answer {after} s after it began"
                )),
                None if ended.elapsed() < minutes(2) => return,
                None => {
                    self.journal.result(format!("{what} lasted {lasted} s, and no probe followed"))
                }
            }
        } else if ended.elapsed() > BACK_WITHIN {
            self.journal.flaw(Flaw::NotBack, what);
        } else {
            return;
        }
        self.episode = None;
        self.next = Instant::now() + Duration::from_secs(self.rng.u64(15..60));
    }

    pub fn finish(&mut self) {
        let name = self.service.name;
        if let Some(Episode { fault, began, .. }) = &self.episode {
            let age = began.elapsed();
            self.journal.result(format!("{name}: {fault:?} was still open after {age:.0?}"));
        }
        for message in self.service.private_chat() {
            let line = format!("{} {}: {}\n", message.date, message.from, message.text);
            self.journal.keep(&format!("{name}-private-chat.txt"), &line);
        }
        self.service.agent.let_tasks_end(true);
        self.service.end();
    }
}
