//! The rig for tests of the real binary: a fake Discord, a folder of config files, and the
//! processes that run against them. Nothing outlives a test, and a failure prints what each wrote.
//!
//! ```ignore
//! let rig = Rig::new();
//! let ceo = rig.add_bot("ceo", "");
//! let _daemon = rig.start();
//! rig.wait_for_state("ceo", "healthy");
//! ceo.set(Behaviour::Silent);
//! rig.wait_for_incident("ceo", "rescued");
//! ```
//!
//! The rig's waits block, which does no harm in an async test: the fake Discord has its own thread.

pub mod bot_api;
mod crashes;
pub mod history;
mod http;
pub mod openapi;
mod process;
mod rig;
mod transplant;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fake_discord::PATIENCE;

pub use crashes::survive_crashes;
pub use http::{Server, get};
pub use process::{Output, Process, is_alive};
pub use rig::Rig;
pub use rustix::process::Signal;
pub use transplant::Transplant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_botcanary");

/// For a bot that is probed once, and then only when somebody asks.
pub const CALM: &str = "every = '1h'\ntimeout = '1m'\nslow = '50s'\nrestart.grace = '1m'";

/// Waits until `look` finds something. Its last error says what it saw instead.
#[track_caller]
pub fn wait_within<T>(
    limit: Duration,
    what: &str,
    mut look: impl FnMut() -> Result<T, String>,
) -> T {
    let began = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) => assert!(began.elapsed() < limit, "gave up waiting for {what}\n{seen}"),
        }
        // A look may start a process, so a long wait looks less often.
        let pause = began.elapsed() / 10;
        std::thread::sleep(pause.clamp(Duration::from_millis(10), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, || look().ok_or_else(String::new))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// A file of this repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file that a script in `.ci/install` has put into the cache.
#[track_caller]
pub fn installed(path: &str) -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache"));
    let path = cache.join("botcanary-ci").join(path);
    assert!(path.exists(), "{} is missing: run this test through .ci/outside", path.display());
    path
}

/// A person's restart, for a test that calls a supervisor itself. Its reason needs escaping.
pub fn restart_record() -> botcanary::core::RestartRecord {
    use botcanary::core::{RestartId, RestartRecord, Time, Trigger, Verdict};
    RestartRecord {
        id: RestartId(7),
        service: "fleet".into(),
        bots: vec!["ceo".into(), "ops".into()],
        incidents: Vec::new(),
        started_at: Time::default(),
        trigger: Trigger::Person,
        reason: r#"<"a"> & {bot}\"#.to_owned(),
        fresh: false,
        result: Verdict::Running,
        detail: None,
        ended_at: None,
    }
}
