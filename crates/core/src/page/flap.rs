//! A trouble that comes and goes is one trouble, and gets one page.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Pages;
use super::trouble::{Key, Page, Topic};
use crate::base::{BotId, BotName, HOUR, IncidentId, Instant, span};
use crate::edge::{Alert, AlertKind, Problem};

/// After this long in health, the same trouble is a new one.
const OVER_AFTER: Duration = Duration::from_hours(6);

/// One incident of a bot.
pub(crate) struct Spell {
    pub bot: BotId,
    pub name: BotName,
    pub incident: IncidentId,
    pub began: Instant,
}

/// The trouble that a bot was last paged for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flap {
    key: Key,
    /// The incident that the page was sent for, and the latest with the same trouble.
    paged: IncidentId,
    latest: IncidentId,
    ended_at: Instant,
    longest: Duration,
}

impl Pages {
    /// What is to be sent for `page`: itself, a notice when its trouble first comes back, or nothing.
    pub(super) fn damp(&mut self, page: Page, now: Instant) -> Option<Page> {
        use AlertKind::{Cause, IgnoresProbes, WouldRestart};
        // Each prompt that waits needs a person anew, and the other pages are about a service.
        let may_flap = matches!(page.alert.kind, Cause | IgnoresProbes | WouldRestart)
            && !matches!(page.topic, Topic::Problem(Problem::Waiting, _));
        let (Some(spell), true) = (&page.spell, may_flap) else { return Some(page) };
        let (key, incident) = (page.key(), spell.incident);
        if let Some(flap) = self.flaps.get_mut(&spell.bot).filter(|flap| flap.key == key) {
            // A spell that is far longer than those before is no swing.
            let settles_after = HOUR.max(flap.longest.saturating_mul(2));
            let is_back = flap.latest == incident || spell.began.since(flap.ended_at) < OVER_AFTER;
            if flap.paged == incident {
                return Some(page);
            } else if is_back && now.since(spell.began) < settles_after {
                let is_first_swing = std::mem::replace(&mut flap.latest, incident) == flap.paged;
                return is_first_swing.then(|| notice(&page, &spell.name, settles_after));
            }
        }
        let flap =
            Flap { key, paged: incident, latest: incident, ended_at: now, longest: Duration::ZERO };
        self.flaps.insert(spell.bot.clone(), flap);
        Some(page)
    }

    /// The bot is no longer watched. If it comes back, its trouble is news.
    pub fn forget_flap(&mut self, bot: &BotId) {
        self.flaps.remove(bot);
    }

    /// The bot has answered, which ends `spell`.
    pub fn recovered(&mut self, spell: &Spell, now: Instant) {
        if let Some(flap) = self.flaps.get_mut(&spell.bot).filter(|it| it.latest == spell.incident)
        {
            flap.ended_at = now;
            flap.longest = flap.longest.max(now.since(spell.began));
        }
    }
}

fn notice(page: &Page, bot: &BotName, settles_after: Duration) -> Page {
    let text = format!(
        "It answered, and now the same trouble is back ({}). While that comes and goes nobody is \
         paged again, unless a spell lasts {}.",
        page.alert.title,
        span(settles_after),
    );
    let alert = Alert::new(AlertKind::Flapping, format!("{bot} fails on and off"), text);
    let Alert { bots, quote, incident, .. } = page.alert.clone();
    Page::new(Alert { bots, quote, incident, ..alert }, page.topic.clone())
}
