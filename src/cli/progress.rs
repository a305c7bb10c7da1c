//! A line that shows what a command is waiting for, on a terminal only.

use std::convert::Infallible;
use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// Back to the start of the line, and clear it.
const WIPE: &str = "\r\x1b[K";

/// Awaits `work`, and meanwhile shows `what` with the seconds that have passed.
pub(super) async fn show<T>(what: &str, work: impl Future<Output = T>) -> T {
    if !stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return work.await;
    }
    let output = tokio::select! {
        output = work => output,
        never = spin(what) => match never {},
    };
    let _ = write!(stderr(), "{WIPE}");
    output
}

async fn spin(what: &str) -> Infallible {
    let began = Instant::now();
    loop {
        for frame in FRAMES {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let _ = write!(stderr(), "{WIPE}{frame} {what} ({} s)", began.elapsed().as_secs());
        }
    }
}
