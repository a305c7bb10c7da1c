//! Its scheduler.

use super::follow_the_recipe;
use crate::agent::jobs::openclaw_with_a_timer_to_lose;
use crate::agent::{Agent, openclaw};

#[test]
fn openclaw_that_answers_but_has_lost_its_schedulers_timer_pages_until_its_jobs_run() {
    let mut openclaw = Agent::new("openclaw", openclaw_with_a_timer_to_lose);
    openclaw::install(&openclaw);
    follow_the_recipe(&openclaw);
    let stop = openclaw.stop_its_scheduler();
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw.add_three_jobs();
    openclaw.is_paged_for_its_jobs_until_they_run(stop);
}
