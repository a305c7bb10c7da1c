//! A bot's arrival, a change of its settings, and its departure.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::incident::Incident;
use super::misses::Misses;
use super::{Bot, StoredBot};
use crate::base::{BotId, BotName, Clock, Instant, Shape};
use crate::canary::Canary;
use crate::edge::{BotSettings, IncidentRecord, Phase, Purpose, Reply, Verdict};

impl Bot {
    /// Whether what it has seen so far still holds under `settings`.
    pub fn fits(&self, settings: &BotSettings) -> bool {
        let old = &self.settings;
        (old.user, old.channel, old.passive) == (settings.user, settings.channel, settings.passive)
    }

    /// `has_moved`: it belongs to another service than before.
    pub fn configure(&mut self, settings: Arc<BotSettings>, has_moved: bool, canary: &mut Canary) {
        let old = std::mem::replace(&mut self.given, settings.clone());
        let spaced = self.settings.is_spaced.then(|| self.settings.schedule.gap());
        self.settings = settings.clone();
        if (&old.schedule, old.token_budget) != (&settings.schedule, settings.token_budget) {
            self.plan.stop();
        } else if let Some(gap) = spaced {
            self.settings = Arc::new(settings.spaced(gap));
        }
        if old.posts != settings.posts {
            self.posts = super::posts::Watch::default();
        }
        if old.failures != settings.failures || has_moved {
            self.forget_misses();
        }
        self.past.follow_name(&settings.name);
        if let Some(incident) = self.incident_mut() {
            incident.record.bot = settings.name.clone();
            incident.record.service = settings.service.clone();
        }
        self.follow_text(canary);
        self.follow_ping(canary);
    }

    /// Its answers to one text do not show that it would hear another.
    fn follow_text(&mut self, canary: &mut Canary) {
        let text = Shape::exactly(&self.settings.message);
        if self.stored.text == Some(text) || self.settings.passive {
            return;
        }
        if self.stored.text.replace(text).is_some() && self.stored.proven.is_some() {
            self.stored.is_reworded = true;
            self.cut_off_probes("its probe's text changed while it waited", canary);
            self.doubt_answer();
            self.forget_misses();
            if canary.draws_conclusions() {
                self.plan.add(canary.now() + self.settings.retry, Purpose::Recheck);
            }
        }
    }

    /// Starts its schedule with a probe at `first`, and takes up the misses that the canary's last
    /// process left.
    pub fn begin(&mut self, first: Instant, canary: &Canary) {
        self.plan.start(&self.settings, first, canary.clock());
        if !std::mem::replace(&mut self.has_resumed, true)
            && let Some(misses) =
                std::mem::take(&mut self.stored.misses).resumed(&self.settings, canary)
        {
            self.misses = misses;
            self.plan.add(first, Purpose::Retry);
        }
        if self.incident().is_some() {
            self.plan.add(first, Purpose::Recheck);
        }
    }

    /// It is no longer watched, and is now called `name`. What is stored of it goes back to `saved`.
    pub fn retire(
        mut self,
        name: BotName,
        saved: &mut BTreeMap<String, String>,
        canary: &mut Canary,
    ) {
        Arc::make_mut(&mut self.settings).name = name.clone();
        for request in self.requests.drain(..) {
            canary.reply(request, Reply::Refused("the bot is no longer watched".to_owned()));
        }
        self.end_cure(Verdict::Unverified, Some("it is no longer watched"), canary);
        self.drop_ping(canary);
        self.close(Some("its settings changed while it waited".into()), canary);
        self.forget_misses();
        self.stored.drop_incident(&self.id, name, canary);
        self.save(canary);
        self.stored.release(saved);
    }

    /// The canary stops.
    pub fn stop(&mut self, refusal: &Reply, canary: &mut Canary) {
        if let Some(request) = self.stored.ladder.attempt.as_mut().and_then(|it| it.request.take())
        {
            canary.reply(request, refusal.clone());
        }
        self.drop_ping(canary);
        self.close(Some("the canary stopped while it waited".into()), canary);
    }
}

impl StoredBot {
    /// Ends the misses and the incident of a bot that is no longer watched.
    pub fn drop_incident(&mut self, id: &BotId, name: BotName, canary: &mut Canary) {
        self.misses = Misses::default();
        if let Some(mut incident) = self.incident.take() {
            canary.forget_flap(id);
            incident.record.bot = name;
            incident.end(Phase::Dropped, "The bot is no longer watched.", canary);
        }
    }

    /// Takes up an incident from its record, if damage has lost it.
    pub fn reopen(&mut self, record: &IncidentRecord, clock: Clock) {
        let began = clock.instant_of(record.started_at);
        self.incident.get_or_insert_with(|| Box::new(Incident::new(record.clone(), began)));
    }
}
