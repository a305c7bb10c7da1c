//! The course of a soak, and what befalls the canary and the platforms in it.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use botcanary::core::Time;
use fastrand::Rng;

use crate::canary::Canary;
use crate::channels::Channels;
use crate::faults::Subject;
use crate::journal::{Flaw, Journal};
use crate::minutes;
use crate::service::{GATEWAY_TOKEN, PRIVATE, PROVIDER_KEY, Platform, Service};
use Platform::{Discord, Telegram};

#[derive(Clone, Copy, Debug)]
enum Upset {
    Reload,
    Kill,
    Outage(Platform),
}

pub struct Run<'a> {
    journal: &'a Journal,
    canary: Canary<'a>,
    subjects: [Subject<'a>; 2],
    channels: Channels,
    rng: Rng,
    deck: Vec<Upset>,
    /// The latest upset, and when it ends.
    upset: Option<(Upset, Instant)>,
    next_upset: Instant,
    /// The latest outage, and when it was last seen to hold.
    outage: Option<(Platform, Instant)>,
    ticks: u64,
}

impl<'a> Run<'a> {
    pub fn new(journal: &'a Journal, binary: PathBuf, seed: u64) -> Self {
        let (mut canary, mut rng) = (Canary::new(journal, binary), Rng::with_seed(seed));
        journal.note(format!("The canary is at home in {}", canary.rig.path("").display()));
        canary.secrets.extend([PRIVATE, PROVIDER_KEY, GATEWAY_TOKEN].map(String::from));
        let subjects = ["openclaw", "hermes"].map(|name| {
            let service = Service::new(journal, &canary.rig, name);
            canary.secrets.push(canary.rig.discord.token_of(service.agent.id));
            canary.secrets.push(canary.rig.telegram().token_of(service.telegram_id));
            Subject::new(journal, service, rng.fork())
        });
        Self {
            journal,
            canary,
            subjects,
            channels: Channels::default(),
            rng,
            deck: Vec::new(),
            upset: None,
            next_upset: Instant::now(),
            outage: None,
            ticks: 0,
        }
    }

    fn bots(&self) -> Vec<String> {
        self.subjects.iter().flat_map(|it| it.service.bots.clone()).collect()
    }

    /// The first turns load much of an agent's code, so they come before the canary does.
    pub fn warm_up(&mut self) {
        self.wait_for("the agents' logins", |run| {
            run.subjects.iter_mut().all(|it| it.service.is_connected())
        });
        self.greet("the agents' first replies");
        self.canary.start();
        let mut unproven = self.bots();
        self.wait_for("an answer to a probe from each bot", |run| {
            if run.ticks.is_multiple_of(10) {
                unproven.retain(|bot| run.canary.answer_of(bot, Time::default()).is_none());
            }
            unproven.is_empty()
        });
        // The canary counts only people whom it has seen a bot answer.
        self.greet("replies that the canary sees");
    }

    fn greet(&mut self, what: &str) {
        let asked =
            self.subjects.each_mut().map(|it| [Discord, Telegram].map(|on| it.ask(on, "Hi")));
        self.wait_for(what, |run| {
            let mut both = run.subjects.iter().zip(&asked);
            both.all(|(it, asked)| asked.iter().all(|one| it.service.has_replied(one, "Hello.")))
        });
    }

    fn wait_for(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) {
        self.journal.note(format!("Waiting for {what}"));
        let began = Instant::now();
        while !self.is_stopped() && self.journal.attempt(what, || holds(self)) != Some(true) {
            if began.elapsed() > minutes(10) {
                return self.journal.flaw(Flaw::FailedStep, what);
            }
            self.tick();
        }
    }

    fn is_stopped(&self) -> bool {
        self.journal.folder.join("stop").exists()
    }

    pub fn soak(&mut self, length: Duration) {
        let (journal, began) = (self.journal, Instant::now());
        journal.note("The soak begins");
        self.next_upset = began + minutes(3);
        while began.elapsed() < length && !self.is_stopped() {
            let left = length.saturating_sub(began.elapsed());
            journal.attempt("an upset", || self.upset(left));
            if !self.is_excused() {
                for subject in &mut self.subjects {
                    journal.attempt("a fault", || subject.draw(&self.canary, left));
                }
            }
            self.tick();
        }
        journal.result(format!("The soak ran for {} minutes", began.elapsed().as_secs() / 60));
    }

    /// The canary is down, or a platform is or has just been.
    fn is_excused(&self) -> bool {
        !self.canary.is_up() || self.outage.is_some_and(|(_, at)| at.elapsed() < minutes(1))
    }

    fn tick(&mut self) {
        sleep(Duration::from_secs(1));
        self.ticks += 1;
        let (journal, is_excused) = (self.journal, self.is_excused());
        journal.attempt("reading the channels", || self.judge_the_pages());
        for subject in &mut self.subjects {
            journal.attempt("a fault's course", || subject.step(is_excused));
        }
        if self.ticks.is_multiple_of(10) && self.canary.is_up() {
            journal.attempt("following the canary", || {
                self.canary.follow();
                self.subjects.iter_mut().for_each(|it| it.settle(&self.canary));
            });
        }
        if self.ticks.is_multiple_of(60) {
            journal.attempt("looking for leaks", || self.canary.look_for_leaks());
        }
    }

    fn judge_the_pages(&mut self) {
        for page in self.channels.read(&self.canary.rig, self.journal) {
            let is_true =
                self.subjects.iter_mut().fold(false, |any, it| it.accounts_for(&page) | any);
            let tells_of_outage = self.outage.is_some_and(|(platform, at)| {
                let names_a_bot = self.bots().iter().any(|bot| page.contains(bot));
                at.elapsed() < minutes(1) && page.contains(&format!("{platform:?}")) && !names_a_bot
            });
            if is_true || tells_of_outage {
                self.journal.result(format!("a right page: {}", page.replace('\n', " ")));
            } else {
                self.journal.flaw(Flaw::WrongPage, "the one above");
            }
        }
    }

    /// Ends the upset that is due to end, or begins the next.
    fn upset(&mut self, left: Duration) {
        let now = Instant::now();
        if let Some((upset, end)) = self.upset {
            if let Upset::Outage(platform) = upset {
                self.outage = Some((platform, now));
            }
            if now < end {
                return;
            }
            self.upset = None;
            self.next_upset = now + Duration::from_secs(self.rng.u64(120..300));
            if let Upset::Outage(platform) = upset {
                self.journal.note(format!("{platform:?} is back"));
                self.canary.rig.discord.mend();
                self.canary.rig.telegram().set_outage(false);
            }
        }
        if !self.canary.is_up() {
            self.canary.start();
        }
        if now < self.next_upset || left < minutes(6) {
            return;
        }
        if self.deck.is_empty() {
            self.deck = [Upset::Reload, Upset::Kill].repeat(2);
            self.deck.extend([Discord, Telegram].map(Upset::Outage));
            self.rng.shuffle(&mut self.deck);
        }
        let spares = self.subjects.iter().any(Subject::needs_its_platforms);
        let suits = |it: &Upset| !(spares && matches!(it, Upset::Outage(_)));
        let Some(index) = self.deck.iter().position(suits) else { return };
        let upset = self.deck.remove(index);
        let seconds = match upset {
            Upset::Reload => 0,
            Upset::Kill => self.rng.u64(2..30),
            Upset::Outage(_) => self.rng.u64(60..180),
        };
        self.upset = Some((upset, now + Duration::from_secs(seconds)));
        self.journal.result(format!("UPSET {upset:?}, for {seconds} s"));
        let rig = &self.canary.rig;
        match upset {
            Upset::Reload => {
                let bot = self.bots().swap_remove(self.rng.usize(..4));
                rig.amend(&format!("probes/{bot}.toml"), &format!("groups = ['g{}']", self.ticks));
                self.journal.note(format!("  {}", rig.run(&["reload"]).success().trim()));
            }
            Upset::Kill => self.canary.end(false),
            Upset::Outage(Discord) => rig.discord.begin_outage(),
            Upset::Outage(Telegram) => rig.telegram().set_outage(true),
        }
    }

    pub fn finish(mut self) {
        let (journal, bots) = (self.journal, self.bots());
        journal.attempt("the canary's last word", || self.canary.keep_its_word(&bots));
        journal.attempt("ending the canary", || self.canary.end(true));
        journal.attempt("counting", || self.channels.count_the_litter(&self.canary.rig, journal));
        for subject in &mut self.subjects {
            journal.attempt("ending an agent", || subject.finish());
        }
        let rig = &self.canary.rig;
        let _ = rig.program("cp").args(["-r", "state"]).arg(&journal.folder).status();
    }
}
