//! What becomes of a panic. Work that has an end merely fails. A part that the daemon cannot do
//! without takes the daemon with it, which would otherwise live on as a zombie itself.

use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use futures_util::FutureExt;
use tokio::sync::watch;

static FOUND: LazyLock<watch::Sender<Found>> = LazyLock::new(watch::Sender::default);

thread_local!(static VITAL_THREAD: Cell<Option<&'static str>> = const { Cell::new(None) });

/// The panics of this process so far.
#[derive(Clone, Default)]
pub(crate) struct Found {
    /// In the source, each once.
    pub places: Vec<String>,
    /// The first vital part that one of them ended.
    pub broken: Option<&'static str>,
}

/// `report` is told each panic's place, and not its message, which may quote what it choked on.
pub(crate) fn report_with(report: fn(&str)) {
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        report(&format!("a bug in botcanary, at {place}: please report it"));
        FOUND.send_modify(|found| {
            found.places.extend((!found.places.contains(&place)).then_some(place));
            found.broken = found.broken.or(VITAL_THREAD.get());
        });
    }));
}

pub(crate) fn places() -> Vec<String> {
    FOUND.borrow().places.clone()
}

/// Waits until what has been found is `news`.
pub(crate) async fn found(news: impl FnMut(&Found) -> bool) -> Found {
    FOUND.subscribe().wait_for(news).await.map(|found| found.clone()).unwrap_or_default()
}

/// `None` if `work` panics.
pub(crate) fn catch<O>(work: impl Future<Output = O>) -> impl Future<Output = Option<O>> {
    AssertUnwindSafe(work).catch_unwind().map(Result::ok)
}

/// A panic in this thread ends the daemon. That is known at once, before it has unwound.
pub(crate) fn vital_thread(part: &'static str) {
    VITAL_THREAD.set(Some(part));
}

/// A panic in `work` ends the daemon. `part` follows "a bug broke the canary's".
pub(crate) async fn vital<O>(part: &'static str, work: impl Future<Output = O>) -> O {
    let _vital = Vital(part);
    trip(part);
    work.await
}

struct Vital(&'static str);

impl Drop for Vital {
    fn drop(&mut self) {
        if std::thread::panicking() {
            FOUND.send_modify(|found| found.broken = found.broken.or(Some(self.0)));
        }
    }
}

/// For `tests/e2e/panics.rs`: panics once for a file called `point` in the folder that
/// `BOTCANARY_TRIP` names.
#[cfg(debug_assertions)]
#[track_caller]
pub(crate) fn trip(point: &str) {
    if let Some(folder) = std::env::var_os("BOTCANARY_TRIP") {
        let is_set = std::fs::remove_file(std::path::Path::new(&folder).join(point)).is_ok();
        assert!(!is_set, "tripped over what somebody wrote");
    }
}

/// A release build cannot be tripped.
#[cfg(not(debug_assertions))]
pub(crate) fn trip(_: &str) {}
