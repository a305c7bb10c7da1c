//! Runs the event loop, pages about each bug that shows, and ends when one has broken a vital part.

use std::fs;
use std::path::PathBuf;
use std::pin::pin;

use super::Error;
use super::event_loop::{Daemon, STORE_AT_STOP};
use crate::bug::{self, Found};
use crate::core::{Alert, AlertKind, HOUR, Step};

const LOOP: &str = "event loop";
/// A file in the state folder, with the places of the panics of the last canary that paged about its
/// own end. A bug that ends every start would otherwise page as often as the supervisor tries. It
/// is not in the store, which may be what broke.
const LAST_END: &str = "last-bug";

impl Daemon {
    /// Turns until `end` is ready, every platform refuses us or a vital part breaks, and then
    /// stops.
    pub async fn run_until<T>(mut self, end: impl Future<Output = T>) -> Result<T, Error> {
        // If a panic unwound the runtime, that would wait for any thread that is stuck on a disk.
        let run = async {
            let Some(ended) = bug::catch(self.turn_and_page(end)).await else {
                return Err(self.abandon().await);
            };
            self.stop().await;
            ended
        };
        bug::catch(Box::pin(run)).await.unwrap_or(Err(Error::Bug(LOOP)))
    }

    async fn turn_and_page<T>(&mut self, end: impl Future<Output = T>) -> Result<T, Error> {
        let (mut end, mut told) = (pin!(end), 0);
        loop {
            let is_news = |found: &Found| found.broken.is_some() || found.places.len() > told;
            let Found { places, broken } = tokio::select! {
                biased;
                found = bug::found(is_news) => found,
                ended = self.turn_until(&mut end) => return ended,
            };
            if let Some(part) = broken {
                return Err(self.page_the_end(part));
            }
            let text = format!(
                "It is at {}, and what was being done there has failed.",
                places[told..].join(" and ")
            );
            let advice =
                "Please report it. If the board or the cards stand still, restart the canary.";
            let alert = Alert::new(AlertKind::Bug, "The canary ran into a bug", text)
                .needing("goes on probing and restarting.", Step::Elsewhere.told(advice));
            self.page_bug(&places[told..], alert);
            told = places.len();
        }
    }

    fn page_the_end(&mut self, part: &'static str) -> Error {
        let title = format!("The canary has stopped: a bug broke its {part}");
        let text = "Start it again, unless its supervisor does. Its log tells where the bug is.";
        let alert = Alert::new(AlertKind::Bug, title, "")
            .needing("watches nothing until it is started again.", Step::Elsewhere.told(text));
        let places = bug::places();
        if self.page_bug(&places, alert) {
            let _ = fs::write(self.last_end(), places.join("\n"));
        }
        Error::Bug(part)
    }

    /// Pages, unless the last end was within the hour and knew of these `places`. Tells if it did.
    fn page_bug(&mut self, places: &[String], alert: Alert) -> bool {
        let ended = self.last_end().metadata().and_then(|file| file.modified());
        let is_recent = ended.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < HOUR));
        let known = fs::read_to_string(self.last_end()).unwrap_or_default();
        let is_known = |place: &String| known.lines().any(|line| line == place);
        let is_news = self.audience.is_some() && !(is_recent && places.iter().all(is_known));
        if is_news {
            self.raise(alert);
        }
        is_news
    }

    fn last_end(&self) -> PathBuf {
        self.handle.config().state.join(LAST_END)
    }

    /// The core may be halfway through a step, so it is neither asked nor saved, as in a crash.
    async fn abandon(mut self) -> Error {
        let error = self.page_the_end(LOOP);
        self.journal.write(Vec::new());
        let (audience, store) = (self.audience.take(), self.store.clone());
        // Chat would wait for its answers.
        drop(self);
        if let Some(audience) = audience {
            audience.stop().await;
        }
        let _ = tokio::time::timeout(STORE_AT_STOP, store.close()).await;
        error
    }
}
