//! `botcanary demo`: the real daemon watches three scripted bots on a stand-in for their platform.
//!
//! This file is the plot. It only makes things go wrong, and waits for what should follow. What the
//! canary is shown to do is read back from its store, its socket and its messages.

mod narrator;
mod screen;
mod stage;
mod venue;

use std::time::Duration;

use miette::{IntoDiagnostic, Result, WrapErr, ensure};
use tokio::time::{Instant, sleep};

use self::narrator::Narrator;
use self::screen::Screen;
use self::stage::{Scene, Stage};
use self::venue::{Act, Note, OnDiscord, OnTelegram, Role, Venue};
use crate::clock;
use crate::core::{PingState, State, Verdict};

/// How long a step may take before the demo fails. Only a fault comes near it.
const PATIENCE: Duration = Duration::from_secs(60);
const TASK: &str = "working ttl=1h on the quarterly report";
/// Longer than the misses that would confirm a failure.
const TASK_TAKES: Duration = Duration::from_secs(5);
const IDLE: &str = "idle ttl=1h";
const NO_CREDIT: &str = "API Error: 429 insufficient_quota. You exceeded your current quota, \
                         please check your plan and billing details.";

struct Demo {
    stage: Stage,
    screen: Screen,
    narrator: Narrator,
}

/// Plays the story, and fails unless all of it really happened.
pub async fn play(on_telegram: bool) -> Result<()> {
    let venue = match on_telegram {
        true => OnTelegram::start().map(|it| Box::new(it) as Box<dyn Venue>),
        false => OnDiscord::start().map(|it| Box::new(it) as Box<dyn Venue>),
    };
    let stage = Stage::set(venue.into_diagnostic().wrap_err("cannot listen on 127.0.0.1")?)?;
    let mut demo = Demo { stage, screen: Screen::new(), narrator: Narrator::default() };
    demo.screen.title("botcanary demo");
    let platform = demo.stage.venue.name();
    demo.screen.prose(&format!(
        "The real canary watches three scripted bots on a stand-in for {platform}."
    ));
    demo.screen.prose("Nothing leaves this machine, and seconds stand for minutes.");

    demo.all_is_well().await?;
    demo.a_long_task_is_spared().await?;
    demo.a_zombie_is_restarted().await?;
    demo.a_deaf_bot_is_mended().await?;
    let scene = demo.a_providers_error_is_paged().await?;

    let restarts = Role::ALL.map(|role| demo.stage.venue.restarts(role));
    ensure!(
        restarts == [0, 1, 0] && scene.restarts.len() == 1,
        "only docs should have been restarted, once; ceo, docs and ops were restarted {restarts:?} times"
    );
    demo.screen.finish(&scene);
    demo.screen.title("Each fault got the smallest cure, and nothing that worked was killed.");
    demo.screen.prose("To watch your own bots: botcanary init");
    demo.stage.strike().await;
    Ok(())
}

impl Demo {
    /// Tells what happens, until `find` finds something.
    async fn until_found<T>(
        &mut self,
        what: &str,
        find: impl Fn(Scene, &dyn Venue) -> Option<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(scene) = self.stage.look().await? {
                self.narrator.tell(&scene, &mut self.screen);
                self.screen.show_fleet(&scene);
                if let Some(found) = find(scene, &*self.stage.venue) {
                    return Ok(found);
                }
            }
            if Instant::now() > deadline {
                return Err(self.stage.failure(&format!("the demo waited in vain for {what}")));
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn until(&mut self, what: &str, has_happened: impl Fn(&Scene) -> bool) -> Result<Scene> {
        self.until_found(what, |scene, _| Some(scene).filter(&has_happened)).await
    }

    /// Waits for the card or page that `fits`, and shows it.
    async fn show_note(&mut self, caption: &str, fits: impl Fn(&Note) -> bool) -> Result<()> {
        let find = |_, venue: &dyn Venue| venue.notes().into_iter().rfind(&fits);
        let Note { text, buttons, .. } = self.until_found("a card or a page", find).await?;
        let buttons = Vec::from_iter(buttons.iter().map(|label| format!("[{label}]")));
        self.screen.prose(caption);
        self.screen.quote("canary", format!("{text}\n{}", buttons.join(" ")).trim_end());
        Ok(())
    }

    /// Begins a chapter about one bot, which from now on acts so.
    fn turn_to(&mut self, role: Role, act: Act, title: &str) {
        self.stage.venue.direct(role, act);
        self.narrator.follow(role.name());
        self.screen.chapter(title);
    }

    async fn all_is_well(&mut self) -> Result<()> {
        self.screen.chapter("Three bots at work");
        self.screen.prose("Each probe holds a fresh code. No echo or canned reply can pass it.");
        self.until("every bot to answer", |scene| scene.all_are(State::Healthy)).await?;
        let [probe, answer] = self.stage.venue.first_exchange(Role::Ceo).unwrap_or_default();
        self.screen.quote("canary", &probe);
        self.screen.quote("ceo", &answer);
        Ok(())
    }

    async fn a_long_task_is_spared(&mut self) -> Result<()> {
        self.stage.report(TASK)?;
        self.turn_to(Role::Docs, Act::Healthy, "docs begins a long task");
        self.screen.prose(
            "It answers nobody meanwhile, so a plain prober would kill it. The canary looks inside \
             first: at an agent's own records, or as here at a line that the bot writes.",
        );
        let is_busy = |scene: &Scene| scene.bots.iter().any(|bot| bot.state == State::Busy);
        self.until("docs to count as busy", is_busy).await?;
        self.stage.venue.direct(Role::Docs, Act::Silent);
        let ends = Instant::now() + TASK_TAKES;
        self.until("the task to end", |_| Instant::now() > ends).await?;
        self.screen.prose("The task ends. No probe has broken into it, and nothing was restarted.");
        self.stage.venue.direct(Role::Docs, Act::Healthy);
        self.stage.report(IDLE)?;
        let ended = clock::wall();
        let has_answered = |scene: &Scene| {
            scene.probes_of("docs").any(|it| it.sent_at >= ended && it.outcome.is_answer())
        };
        self.until("docs to answer again", has_answered).await.map(drop)
    }

    async fn a_zombie_is_restarted(&mut self) -> Result<()> {
        self.turn_to(Role::Docs, Act::Silent, "Later, docs turns zombie");
        self.screen.prose("In the chat it looks just the same. But this time it does no work.");
        let is_rescued = |scene: &Scene| {
            scene.restarts.iter().any(|it| it.result == Verdict::Helped)
                && scene.all_are(State::Healthy)
        };
        self.until("a verified restart", is_rescued).await.map(drop)
    }

    async fn a_deaf_bot_is_mended(&mut self) -> Result<()> {
        let is_pinged =
            |scene: &Scene| scene.bots.iter().any(|it| it.ping.state == PingState::Works);
        self.until("ceo to answer a ping", is_pinged).await?;
        self.turn_to(Role::Ceo, Act::Deaf, "ceo loses its connection, and does not notice");
        self.screen.prose(
            "Probes cost tokens, so its next one is an hour away. But all along the canary has been \
             sending it pings, which need no model.",
        );
        let is_mended = |scene: &Scene| {
            let mut cures = scene.incidents.iter().flat_map(|incident| &incident.cures);
            cures.any(|cure| cure.result == Verdict::Helped) && scene.all_are(State::Healthy)
        };
        self.until("a verified cure", is_mended).await?;
        let is_card = |note: &Note| note.text.contains("ceo is back");
        self.show_note("It was not restarted, and keeps its conversation. Its card:", is_card)
            .await?;
        let is_quiet = self.stage.venue.notes().iter().all(|note| !note.wakes);
        ensure!(is_quiet, "what the canary has mended itself should have woken nobody");
        Ok(())
    }

    async fn a_providers_error_is_paged(&mut self) -> Result<Scene> {
        self.turn_to(Role::Ops, Act::Says(NO_CREDIT), "ops runs out of credit at its provider");
        self.until("the failure to be confirmed", |scene| scene.incident_of("ops").is_some())
            .await?;
        let is_page = |note: &Note| note.wakes && note.text.contains("insufficient_quota");
        self.show_note("No restart can mend that. For the first time, you are woken:", is_page)
            .await?;
        self.until("a last look", |_| true).await
    }
}
