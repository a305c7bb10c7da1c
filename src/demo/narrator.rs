//! Puts into words what is new in each scene.

use std::collections::HashSet;
use std::time::Duration;

use super::screen::{Screen, Tone, glyph};
use super::stage::Scene;
use crate::clock;
use crate::core::words::list;
use crate::core::{IncidentRecord, ProbeRecord, Purpose, State, Time, Verdict, span};

#[derive(Default)]
pub struct Narrator {
    told: HashSet<String>,
    /// The bot whose every probe is told, and from when.
    followed: Option<(String, Time)>,
}

impl Narrator {
    pub fn follow(&mut self, bot: &str) {
        self.followed = Some((bot.to_owned(), clock::wall()));
    }

    fn is_new(&mut self, fact: String) -> bool {
        self.told.insert(fact)
    }

    pub fn tell(&mut self, scene: &Scene, screen: &mut Screen) {
        // A restart or a cure comes between the misses that led to it and the probe that verified it.
        let is_verifying = |probe: &&ProbeRecord| probe.purpose == Purpose::Verify;
        let (after, before): (Vec<_>, Vec<_>) = scene.probes.iter().partition(is_verifying);
        before.into_iter().for_each(|probe| self.tell_probe(probe, screen));
        scene.incidents.iter().for_each(|incident| self.tell_cures(incident, screen));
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
        for incident in &scene.incidents {
            if incident.cures.iter().any(|cure| cure.result == Verdict::Helped)
                && self.is_new(format!("cured {}", incident.id))
            {
                let text = "verified: it has answered a new probe, so that helped";
                screen.event(Tone::Good, '✓', incident.bot.as_str(), text);
            }
        }
        for bot in scene.bots.iter().filter(|bot| bot.state == State::Busy) {
            if self.is_new(format!("busy {}", bot.name)) {
                let text = "busy: it is at work, so probes and restarts wait";
                screen.event(Tone::Neutral, '●', bot.name.as_str(), text);
            }
        }
        if scene.all_are(State::Healthy) && self.is_new("healthy".to_owned()) {
            screen.event(Tone::Good, '●', "all", "healthy: each has given the right answer");
        }
    }

    fn tell_cures(&mut self, incident: &IncidentRecord, screen: &mut Screen) {
        let (id, name) = (incident.id, incident.bot.as_str());
        for cure in &incident.cures {
            if self.is_new(format!("cure {id} {}", cure.cure)) {
                let text = format!("trying {}: {}", cure.cure.phrase(), cure.reason);
                screen.event(Tone::Acting, '+', name, &text);
            }
        }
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
        if probe.purpose == Purpose::Unheard {
            screen.event(
                Tone::Doubtful,
                '·',
                name,
                "has missed its pings, so it is probed at once",
            );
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
}
