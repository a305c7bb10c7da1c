//! What the core does when it could not see: after a cut, a sleep, or a jump of the clock.

use std::time::Duration;

use super::link::{BLINK, Jump, Loss};
use super::pages::Trouble;
use super::plan::stagger;
use super::{Alert, AlertKind, Blind, Core, Level, LinkEvent, Now, Record, Time, span};

/// After this many times `ready_timeout` without Discord, people are told by another route.
const BLIND_AFTER: u32 = 4;

impl Core {
    /// Sets the time, and notices if more of it has passed than should have.
    pub(crate) fn wake_up(&mut self, now: Now) {
        let jump = Jump::between(self.last, now);
        // A step back within the clocks' noise must not undo what was already due.
        self.cx.now = if jump.is_some() { now.wall } else { now.wall.max(self.cx.now) };
        let before = std::mem::replace(&mut self.last, now);
        if let Some(jump) = jump {
            self.shift(jump);
            let reason =
                format!("the machine slept, or its clock jumped, by {}", span(jump.size()));
            self.interrupt(Duration::MAX, &reason);
            self.record_blindness(before.wall, reason);
        } else if let Some(deadline) = self.deadline.filter(|deadline| *deadline < now.wall) {
            let delay = now.wall.since(deadline.max(before.wall));
            // No bot's tolerance is shorter, and most ticks are not this late.
            if delay > Duration::from_millis(50) && self.cx.user.is_some() {
                let reason = format!("the canary was asleep or stalled for {}", span(delay));
                self.interrupt(delay, &reason);
                self.record_blindness(deadline, reason);
            }
        }
    }

    pub(crate) fn shift(&mut self, jump: Jump) {
        let cx = &mut self.cx;
        jump.carry(self.fleet.hold.iter_mut().map(|hold| &mut hold.until));
        jump.carry(cx.twin.iter_mut().map(|twin| &mut twin.last_seen));
        cx.loss.iter_mut().for_each(|loss| loss.since = loss.since.min(cx.now));
        cx.pages.shift(jump);
        for service in &mut self.fleet.services {
            service.touch().shift(jump, cx.now);
        }
    }

    pub(crate) fn link_changed(&mut self, event: LinkEvent) {
        let now = self.cx.now;
        match event {
            LinkEvent::Lost { reason } => {
                let loss = self.cx.loss.get_or_insert(Loss {
                    since: now,
                    reason: String::new(),
                    announced: false,
                });
                loss.reason = reason;
            }
            LinkEvent::Overflow => {
                self.interrupt(Duration::MAX, "the canary fell behind, and dropped events")
            }
            LinkEvent::Resumed => self.regain(|loss| now.since(loss.since)),
            LinkEvent::Ready { canary } => match self.cx.user.replace(canary) {
                Some(_) => {
                    let reason = "a new session began".to_owned();
                    self.cx.loss.get_or_insert(Loss { since: now, reason, announced: false });
                    self.regain(|_| Duration::MAX);
                }
                None => {
                    self.regain(|_| Duration::ZERO);
                    self.begin();
                    self.fleet.bots().for_each(|(_, bot)| bot.page_if_stranded(&mut self.cx));
                }
            },
        }
        self.fleet.services.iter_mut().for_each(|service| _ = service.touch());
    }

    /// The link is back. `gap` tells how much of the loss the session cannot make up for.
    fn regain(&mut self, gap: impl Fn(&Loss) -> Duration) {
        let Some(loss) = self.cx.loss.take() else { return };
        let reason = format!("the canary had lost Discord: {}", loss.reason);
        self.interrupt(gap(&loss), &reason);
        if loss.announced {
            let text = format!(
                "It was without Discord for {}, and restarted nothing in that time. Each bot is \
                 probed anew.",
                span(self.cx.now.since(loss.since)),
            );
            self.cx.alert(Alert::new(AlertKind::Sighted, "The canary can see again", text));
        }
        match self.away_since.take() {
            Some(since) => self.record_blindness(since, "the canary was not running".to_owned()),
            None => self.record_blindness(loss.since, reason),
        }
    }

    fn record_blindness(&mut self, from: Time, reason: String) {
        let to = self.cx.now;
        if to.since(from) > BLINK.min(self.cx.ready_timeout) && self.cx.draws_conclusions() {
            self.cx.save(Record::Blind(Blind { from, to, reason }));
        }
    }

    /// Drops the evidence against each bot for which `gap` is more than a blink.
    fn interrupt(&mut self, gap: Duration, reason: &str) {
        let now = self.cx.now;
        let affected =
            self.fleet.bots().map(|(_, bot)| &*bot.settings).filter(|bot| gap > bot.tolerance());
        let mut delays = stagger(&affected.collect::<Vec<_>>()).into_iter();
        for service in &mut self.fleet.services {
            let mut interrupted = false;
            for bot in service.bots.iter_mut().filter(|bot| gap > bot.settings.tolerance()) {
                // The bots may have been cut off too, and need a moment to come back.
                let at = now + bot.settings.retry + delays.next().unwrap_or_default();
                bot.page_if_stranded(&mut self.cx);
                bot.interrupt(reason, self.cx.draws_conclusions().then_some(at));
                interrupted = true;
            }
            if interrupted {
                service.touch().queued_since = None;
                service.memory.restart.iter_mut().for_each(|restart| restart.look_again(now));
            }
        }
    }

    /// The alarms that belong to no service.
    pub(crate) fn watch_link(&mut self) {
        let cx = &mut self.cx;
        if let Some(gone_at) = cx.twin.as_ref().map(|twin| twin.last_seen + twin.quiet)
            && cx.reached(gone_at)
        {
            cx.twin = None;
            cx.pages.settle(&Trouble::Twin);
            let text = "Its probes have stopped, so this canary restarts zombies again.";
            cx.alert(Alert::new(AlertKind::Twin, "The other canary is gone", text));
        }

        let limit = cx.ready_timeout.saturating_mul(BLIND_AFTER);
        let unannounced =
            cx.loss.as_ref().filter(|loss| !loss.announced).map(|loss| loss.since + limit);
        if unannounced.is_some_and(|due| cx.reached(due))
            && let Some(loss) = &mut cx.loss
        {
            loss.announced = true;
            let text = format!(
                "It has been without Discord for {}. Until it is back, no bot is watched and \
                 nothing is restarted.",
                span(limit),
            );
            let alert = Alert::new(AlertKind::Blind, "The canary is blind", text)
                .quoting(Some(&loss.reason));
            cx.alert(Alert { level: Level::Page, ..alert });
        }
    }
}
