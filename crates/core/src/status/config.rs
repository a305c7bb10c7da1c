//! What `status` and `why` tell of a service's config.

use super::{ConfigStatus, Offer};
use crate::base::span;
use crate::edge::Change;
use crate::rescue::Case;

impl Case<'_> {
    pub(super) fn config(&self) -> Option<ConfigStatus> {
        let (service, config) = (self.service, self.service.config());
        let (changed, changes) = config.latest.clone().unzip();
        config.present.as_ref().map(|_| ConfigStatus {
            is_answered: config.is_answered(),
            changed_at: changed.map(|at| self.clock.time_of(at)),
            changes: changes.unwrap_or_default(),
            refusal: service.refusal().cloned(),
            rollback: service.rollback_offer().map(|present| {
                let pages = self.canary.pages().open_alerts().into_iter();
                let paged =
                    pages.filter(|it| it.bots.contains(self.bot.name())).map(|it| it.at).max();
                Offer {
                    version: present.version.clone(),
                    changes: present.changes.clone(),
                    is_newer_than_its_page: paged
                        .is_some_and(|at| at < self.clock.time_of(present.counts_from)),
                }
            }),
        })
    }

    pub(super) fn config_facts(&self) -> Vec<String> {
        let (service, config) = (self.service, self.service.config());
        let latest = config.latest.as_ref().map(|(at, changes)| {
            let ago = span(self.now.since(*at));
            format!("Its config changed {ago} ago: {}.", Change::clause(changes))
        });
        let standing = config.present.as_ref().map(|_| match service.refusal() {
            Some(refusal) => format!("Its config would be refused: {refusal}."),
            None if config.is_proven() => {
                "It has started and answered with its config as it is.".into()
            }
            None if config.is_answered() => {
                "It has answered since its config was written, but not been started with it.".into()
            }
            None => "It has not yet answered with its config as it is.".into(),
        });
        let offer = service.rollback_offer().map(|_| {
            format!(
                "`rollback {}` puts back the last version that it answered under.",
                self.bot.name()
            )
        });
        service
            .config_change(self.now)
            .or(latest)
            .into_iter()
            .chain(standing)
            .chain(offer)
            .collect()
    }
}
