//! Puts into words what is new in each scene.

use std::collections::HashSet;
use std::time::Duration;

use super::screen::{Screen, Tone, glyph};
use super::stage::Scene;
use crate::clock;
use crate::core::words::{count, list};
use crate::core::{ProbeRecord, Purpose, State, Time, Verdict, span};

#[derive(Default)]
pub struct Narrator {
    told: HashSet<String>,
    /// The bot whose every probe is told, and from when.
    followed: Option<(String, Time)>,
    /// The state that all bots were last in together.
    common: Option<State>,
}

impl Narrator {
    pub fn follow(&mut self, bot: Option<&str>) {
        self.followed = bot.map(|bot| (bot.to_owned(), clock::wall()));
    }

    fn is_new(&mut self, fact: String) -> bool {
        self.told.insert(fact)
    }

    pub fn tell(&mut self, scene: &Scene, screen: &mut Screen) {
        // The restart comes between the misses that led to it and the probe that verified it.
        let is_verifying = |probe: &&ProbeRecord| probe.purpose == Purpose::Verify;
        let (after, before): (Vec<_>, Vec<_>) = scene.probes.iter().partition(is_verifying);
        before.into_iter().for_each(|probe| self.tell_probe(probe, screen));
        for incident in &scene.incidents {
            if self.is_new(format!("incident {}", incident.id)) {
                let misses = count(incident.misses as usize, "miss");
                let text = format!("confirmed, after {misses} in a row");
                screen.event(Tone::Bad, '●', incident.bot.as_str(), &text);
            }
        }
        for restart in &scene.restarts {
            if self.is_new(format!("restart {}", restart.id)) {
                let text = format!("restarting: {}", restart.reason);
                screen.event(Tone::Acting, '↻', &list(&restart.bots, 3), &text);
            }
        }
        after.into_iter().for_each(|probe| self.tell_probe(probe, screen));
        for restart in scene.restarts.iter().filter(|restart| restart.result == Verdict::Helped) {
            if self.is_new(format!("verdict {}", restart.id)) {
                let text = "verified: it has answered a new probe, so the restart helped";
                screen.event(Tone::Good, '✓', &list(&restart.bots, 3), text);
            }
        }
        self.tell_common_state(scene, screen);
    }

    fn tell_probe(&mut self, probe: &ProbeRecord, screen: &mut Screen) {
        let name = probe.bot.as_str();
        let is_followed = self
            .followed
            .as_ref()
            .is_some_and(|(bot, since)| bot == name && probe.sent_at >= *since);
        if !is_followed || !self.is_new(format!("probe {} {}", probe.id, probe.outcome)) {
            return;
        }
        let (tone, mark) = glyph(probe);
        let text = match (probe.latency_ms, probe.cause()) {
            (Some(millis), _) => {
                let bar = "■".repeat(usize::try_from(millis / 50).unwrap_or(0).min(40));
                let line = format!("answered in {:<6} {bar}", span(Duration::from_millis(millis)));
                line.trim_end().to_owned()
            }
            (_, Some(cause)) => format!("{}: {}", probe.outcome, cause.phrase()),
            _ => format!("void: {}", probe.detail.as_deref().unwrap_or_default()),
        };
        screen.event(tone, mark, name, &text);
    }

    fn tell_common_state(&mut self, scene: &Scene, screen: &mut Screen) {
        let Some(first) = scene.bots.first().filter(|first| scene.all_are(first.state)) else {
            return;
        };
        // Nothing is worth telling before they have first been healthy.
        let is_known = self.common.is_some() || first.state == State::Healthy;
        if is_known && self.common.replace(first.state) != Some(first.state) {
            let text = match first.state {
                State::Healthy => "healthy: each has given the right answer".to_owned(),
                state => format!("{state}: {}", first.reason),
            };
            screen.event(Tone::of(first.state), '●', "all", &text);
        }
    }
}
