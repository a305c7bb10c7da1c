//! A change of a service's settings, its departure, and the canary's own interruptions.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::supervision::Supervision;
use super::{Service, StoredService};
use crate::base::{BotName, Instant, ServiceName};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Reply, ServiceSettings, Verdict};
use crate::page::follow_names;

impl Service {
    pub fn take_bots(&mut self) -> Vec<Bot> {
        std::mem::take(&mut self.bots)
    }

    pub fn configure(
        &mut self,
        settings: Arc<ServiceSettings>,
        bots: Vec<Bot>,
        new_names: &BTreeMap<BotName, BotName>,
    ) {
        if settings.name != self.settings.name {
            // It is asked by another way now, and no answer to the old name will reach it.
            *self.supervision = Supervision::default();
        }
        self.settings = settings;
        self.bots = bots;
        self.stored.follow_names(&self.settings.name, new_names);
        self.touch();
    }

    /// It is no longer watched. Its budget goes back to `saved`, in case it returns.
    pub fn retire(mut self, saved: &mut BTreeMap<String, String>, canary: &mut Canary) {
        self.end_restart(
            Verdict::Unverified,
            Some("the service is no longer watched".into()),
            canary,
        );
        canary.keep(&mut self.stored);
        self.stored.release(saved);
    }

    /// The canary could not see for a while, so a miss from before is no verdict on a restart.
    pub fn interrupt(&mut self, now: Instant) {
        self.touch().queued_since = None;
        if let Some(restart) = &mut self.stored.restart {
            restart.look_again(now);
        }
    }

    /// The canary stops.
    pub fn stop(&mut self, canary: &mut Canary) {
        let refusal = Reply::Refused("the canary stopped before it knew".to_owned());
        if let Some(restart) = &mut self.stored.restart {
            restart.reply(&refusal, canary);
        }
        self.bots.iter_mut().for_each(|bot| bot.stop(&refusal, canary));
        self.finish(canary);
    }
}

impl StoredService {
    /// The records that will be written again must name everyone as the roster now does.
    fn follow_names(&mut self, name: &ServiceName, new_names: &BTreeMap<BotName, BotName>) {
        let running = self.restart.as_mut().map(|restart| &mut restart.record);
        for record in running.into_iter().chain(self.unverified.as_deref_mut()) {
            record.service = name.clone();
            follow_names(&mut record.bots, new_names);
        }
    }
}
