//! `botcanary demo`: the real daemon watches three scripted bots in the fake Discord.
//!
//! This file is the plot. It only makes things go wrong, and waits for what should follow. What the
//! canary is shown to do is read back from its store, its socket and its messages.

mod narrator;
mod screen;
mod stage;

use std::time::Duration;

use miette::{Result, ensure};
use tokio::time::{Instant, sleep};

use self::narrator::Narrator;
use self::screen::Screen;
use self::stage::{FAILURES, Scene, Stage, TIMEOUT};
use crate::clock;
use crate::core::words::count;
use crate::core::{Outcome, Phase, ProbeRecord, State, Verdict, span};
use fake_discord::{Behaviour, Bot, Message, Shape};

/// How long a step may take before the demo fails. Only a fault comes near it.
const PATIENCE: Duration = Duration::from_secs(60);

struct Demo {
    stage: Stage,
    screen: Screen,
    narrator: Narrator,
}

/// Plays the story, and fails unless all of it really happened.
pub async fn play() -> Result<()> {
    let (stage, screen) = (Stage::set()?, Screen::new());
    let mut demo = Demo { stage, screen, narrator: Narrator::default() };
    demo.screen.title("botcanary demo");
    demo.screen.prose("The real canary watches three scripted bots on a stand-in for Discord.");
    demo.screen.prose("Nothing leaves this machine, and seconds stand for minutes.");

    let ceo = demo.stage.bots[0].clone();
    demo.all_is_well().await?;
    demo.one_slows(&ceo).await?;
    demo.and_turns_zombie(&ceo).await?;
    demo.and_is_rescued(&ceo).await?;
    let scene = demo.discord_goes_down().await?;

    let restarts = demo.stage.bots.each_ref().map(Bot::restarts);
    ensure!(
        restarts == [1, 0, 0] && scene.restarts.len() == 1 && scene.incidents.len() == 1,
        "only ceo should have been restarted, once; ceo, docs and ops were restarted {restarts:?} times"
    );
    demo.screen.finish(&scene);
    demo.screen.title("The zombie was restarted once, and nothing that worked was killed.");
    demo.screen.prose("To watch your own bots: botcanary init");
    demo.stage.strike().await;
    Ok(())
}

impl Demo {
    /// Tells what happens, until `has_happened`.
    async fn until(&mut self, what: &str, has_happened: impl Fn(&Scene) -> bool) -> Result<Scene> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(scene) = self.stage.look().await? {
                self.narrator.tell(&scene, &mut self.screen);
                self.screen.show_fleet(&scene);
                if has_happened(&scene) {
                    return Ok(scene);
                }
            }
            if Instant::now() > deadline {
                return Err(self.stage.failure(&format!("the demo waited in vain for {what}")));
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn all_is_well(&mut self) -> Result<()> {
        self.screen.chapter("Three bots at work");
        self.screen.prose("Each probe holds a fresh code. No echo or canned reply can pass it.");
        let [ceo, docs, ops] = &self.stage.bots;
        ceo.set_delay(Duration::from_millis(150));
        docs.set_delay(Duration::from_millis(250)).set_shape(Shape::Embed);
        ops.set_delay(Duration::from_millis(80)).set_shape(Shape::Thread);
        let ceo = ceo.id;
        self.until("every bot to answer", |scene| scene.all_are(State::Healthy)).await?;

        let Stage { discord, .. } = &self.stage;
        let talk = discord.messages(discord.probes);
        let answer = talk.iter().find(|message| message.author == ceo);
        let probe = talk.iter().find(|message| message.pinged.users.contains(&ceo));
        for (speaker, message) in [("canary", probe), ("ceo", answer)] {
            self.quote(speaker, message);
        }
        self.until("a second round", |scene| scene.probes.len() >= 6).await.map(drop)
    }

    async fn one_slows(&mut self, ceo: &Bot) -> Result<()> {
        self.screen.chapter("ceo slows down as its context fills");
        self.narrator.follow(Some(&ceo.name));
        for millis in [500, 900, 1_400] {
            ceo.set_delay(Duration::from_millis(millis));
            let has_slowed = |scene: &Scene| {
                scene.probes_of(&ceo.name).any(|probe| probe.latency_ms >= Some(millis))
            };
            self.until("a slower answer", has_slowed).await?;
        }
        self.until("ceo to count as slow", |scene| scene.is(&ceo.name, State::Slow)).await.map(drop)
    }

    async fn and_turns_zombie(&mut self, ceo: &Bot) -> Result<()> {
        ceo.set(Behaviour::Silent);
        // An answer that is still on its way belongs to the chapter before.
        self.narrator.follow(Some(&ceo.name));
        self.screen.chapter("ceo turns zombie");
        self.screen.prose("Its process runs, it is online, it even types. It never answers.");
        self.until("the failure to be confirmed", |scene| !scene.incidents.is_empty())
            .await
            .map(drop)
    }

    async fn and_is_rescued(&mut self, ceo: &Bot) -> Result<()> {
        let is_rescued = |scene: &Scene| {
            scene.restarts.iter().any(|restart| restart.result == Verdict::Helped)
                && scene.incidents.iter().any(|incident| incident.phase == Phase::Rescued)
                && scene.is(&ceo.name, State::Healthy)
        };
        self.until("a verified restart", is_rescued).await?;
        self.narrator.follow(None);

        let discord = self.stage.discord.clone();
        let card = || {
            let mut alerts = discord.messages(discord.alerts).into_iter();
            alerts.find(|message| !message.pinned && message.text().contains("is back"))
        };
        self.until("the incident's card", |_| card().is_some()).await?;
        let is_quiet = card().is_some_and(|card| card.pinged.is_empty());
        ensure!(is_quiet, "a rescue that worked should have paged nobody");
        self.screen.prose("The card in #alerts, which woke nobody:");
        self.quote("canary", card().as_ref());
        Ok(())
    }

    async fn discord_goes_down(&mut self) -> Result<Scene> {
        self.screen.chapter("Discord goes down");
        self.screen.prose("Now no bot answers. A plain prober would restart all three.");
        let discord = self.stage.discord.clone();

        discord.begin_outage();
        let began = clock::wall();

        self.until("the canary to notice", |scene| scene.all_are(State::Unknown)).await?;
        self.screen.prose(
            "A miss counts only if the canary itself could see. These probes are void, and it \
             restarts nothing on a guess.",
        );
        let alarm = || discord.hook_calls(stage::NOTIFY).into_iter().next_back();
        let is_long_enough =
            |_: &Scene| clock::wall() > began + TIMEOUT * FAILURES && alarm().is_some();
        self.until("the alert that needs no Discord", is_long_enough).await?;
        self.screen.prose("It tells you so by a route that does not need Discord:");
        self.screen
            .quote("webhook", &alarm().map(|call| stage::alert_text(&call)).unwrap_or_default());

        discord.mend();
        let ended = clock::wall();
        self.screen.chapter(&format!("Discord is back after {}", span(ended.since(began))));
        let is_proven = |scene: &Scene| {
            let is_answered =
                |probe: &ProbeRecord| probe.sent_at > began && probe.outcome.is_answer();
            scene.all_are(State::Healthy)
                && scene.bots.iter().all(|bot| scene.probes_of(bot.name.as_str()).any(is_answered))
        };
        let scene = self.until("every bot to answer again", is_proven).await?;
        let voids = scene.probes.iter().filter(|probe| probe.outcome == Outcome::Void).count();
        self.screen.prose(&format!(
            "{} counted neither for nor against a bot.",
            count(voids, "void probe")
        ));
        Ok(scene)
    }

    fn quote(&mut self, speaker: &str, message: Option<&Message>) {
        let text = message.map(|message| self.stage.as_shown(message)).unwrap_or_default();
        self.screen.quote(speaker, &text);
    }
}
