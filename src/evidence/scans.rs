//! Lets all who want a machine's table of processes share one scan of it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// After a scan it rests this many times as long, so that a large fleet costs little.
const REST: u32 = 50;
const LONGEST_REST: Duration = Duration::from_secs(2);

pub(super) struct Scans<T>(Mutex<Option<Scan<T>>>);

struct Scan<T> {
    began: Instant,
    next: Instant,
    found: Arc<T>,
}

impl<T> Default for Scans<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Scans<T> {
    /// The result of a scan that began after this call. An older one might lack a new process.
    pub(super) async fn fresh(&self, scan: impl Future<Output = T>) -> Arc<T> {
        let asked = Instant::now();
        let mut last = self.0.lock().await;
        if let Some(last) = &*last {
            if last.began > asked {
                return last.found.clone();
            }
            sleep_until(last.next).await;
        }
        let began = Instant::now();
        let found = Arc::new(scan.await);
        let next = Instant::now() + (began.elapsed() * REST).min(LONGEST_REST);
        *last = Some(Scan { began, next, found: found.clone() });
        found
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_thousand_services_share_a_few_scans_and_none_gets_one_from_before_it_asked() {
        let scans = Scans::default();
        let ask = async |number: u64| {
            sleep(Duration::from_millis(number * 3)).await;
            let asked = Instant::now();
            let scan = async {
                let began = Instant::now();
                sleep(Duration::from_millis(20)).await;
                began
            };
            let began = *scans.fresh(scan).await;
            assert!(began >= asked && asked.elapsed() < Duration::from_millis(1_100));
            began
        };
        let mut all = join_all((0..1_000).map(ask)).await;
        all.dedup();
        assert_eq!(all.len(), 4);
    }
}
