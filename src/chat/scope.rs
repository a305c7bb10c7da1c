//! Which bots a person, or a channel, may be told of.

use std::collections::BTreeSet;

use super::atlas::is_on_telegram;
use super::insiders;
use crate::core::words::list;
use crate::core::{Alert, AlertKind, BotName, BotStatus, GuardName, IncidentRecord, Level, Step};

/// In place of the fleet guard's own words, which count and name other services.
pub const FLEET_WAITS: &str = "The canary checks whether the cause lies outside it.";

/// The default is every bot, even those that are no longer watched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    only: Option<BTreeSet<BotName>>,
    /// Those of `only` whose service runs a bot outside it too. All that is known of a service may
    /// tell of that bot, and all that is done to it hits that bot.
    shared: BTreeSet<BotName>,
    is_partial: bool,
    /// Those outside it of which the other platform tells.
    elsewhere: BTreeSet<BotName>,
}

impl Scope {
    /// The watched bots for which `is_own` holds.
    pub fn of(fleet: &[BotStatus], is_own: impl Fn(&BotStatus) -> bool) -> Self {
        let (own, others): (Vec<_>, Vec<_>) = fleet.iter().partition(|bot| is_own(bot));
        let services = BTreeSet::from_iter(others.iter().flat_map(|bot| &bot.service));
        let shared = own.iter().filter(|bot| bot.service.iter().any(|it| services.contains(it)));
        Self {
            shared: shared.map(|bot| bot.name.clone()).collect(),
            only: Some(own.iter().map(|bot| bot.name.clone()).collect()),
            is_partial: !others.is_empty(),
            elsewhere: BTreeSet::new(),
        }
    }

    /// For people who have no say over the canary as a whole, even if all its bots are theirs.
    pub fn partial(self) -> Self {
        Self { is_partial: true, ..self }
    }

    /// Without the bots of the other platform.
    pub fn on_platform(self, is_telegram: bool, fleet: &[BotStatus]) -> Self {
        let is_here = |bot: &BotStatus| is_on_telegram(bot.channel) == is_telegram;
        let others = fleet.iter().filter(|bot| !is_here(bot));
        let elsewhere = BTreeSet::from_iter(others.map(|bot| bot.name.clone()));
        if elsewhere.is_empty() {
            return self;
        }
        Self { elsewhere, ..Self::of(fleet, |bot| is_here(bot) && self.holds(&bot.name)) }
    }

    /// With the bots that `before` owned and `fleet` has lost, so that their cards and pages end as
    /// they began.
    pub fn following(mut self, before: &Self, fleet: &[BotStatus]) -> Self {
        if let Some((only, earlier)) = self.only.as_mut().zip(before.only.as_ref()) {
            let watched = BTreeSet::from_iter(fleet.iter().map(|bot| &bot.name));
            let gone = earlier.difference(&before.shared).filter(|bot| !watched.contains(bot));
            only.extend(gone.cloned());
        }
        self
    }

    /// Whether some watched bot, or the canary as a whole, lies outside it.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// For the store. `None` stands for all.
    pub fn filter(&self) -> Option<Vec<BotName>> {
        self.only.as_ref().map(|only| only.iter().cloned().collect())
    }

    /// Whether the bot and its whole service are within it.
    pub fn owns(&self, bot: &BotName) -> bool {
        self.holds(bot) && !self.shared.contains(bot)
    }

    fn holds(&self, bot: &BotName) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(bot))
    }

    pub fn narrow(&self, fleet: &mut Vec<BotStatus>) {
        if !self.is_partial {
            return;
        }
        fleet.retain(|bot| self.holds(&bot.name));
        for bot in fleet {
            unsign(&mut bot.reason);
            if self.shared.contains(&bot.name) {
                insiders::withhold_from_status(bot);
                bot.service = Some("a shared service".into());
            } else if bot.guard == Some(GuardName::Fleet) {
                FLEET_WAITS.clone_into(&mut bot.reason);
            }
        }
    }

    /// For an incident of a bot that it holds.
    pub fn trim(&self, incident: &mut IncidentRecord) {
        if self.is_partial {
            unsign(&mut incident.reason);
        }
        if !self.owns(&incident.bot) {
            insiders::withhold_from_incident(incident);
            incident.service = "a shared service".into();
        } else if self.is_partial && incident.guard == Some(GuardName::Fleet) {
            FLEET_WAITS.clone_into(&mut incident.reason);
        }
    }

    /// A platform on which the canary cannot see a bot may not take the page about that either.
    pub fn is_told_elsewhere(&self, alert: &Alert) -> bool {
        alert.kind != AlertKind::Voids && self.is_all_elsewhere(alert)
    }

    fn is_all_elsewhere(&self, alert: &Alert) -> bool {
        !alert.bots.is_empty() && alert.bots.iter().all(|bot| self.elsewhere.contains(bot))
    }

    /// A page is never dropped. One that would tell too much only says that there is one.
    pub fn veil(&self, alert: Alert) -> Option<Alert> {
        if self.only.is_none() {
            return Some(alert);
        }
        if matches!(alert.kind, AlertKind::Reload | AlertKind::Store) {
            // They name files and keys, which are named after bots.
            let text = "The canary's log tells more.".to_owned();
            return Some(Alert { text, quote: None, ..alert });
        }
        if alert.kind != AlertKind::Fleet && alert.bots.iter().all(|bot| self.owns(bot)) {
            return Some(alert);
        }
        let own = list(alert.bots.iter().filter(|bot| self.holds(bot)), 3);
        let title = match own.as_str() {
            "" if self.is_all_elsewhere(&alert) => match alert.kind {
                AlertKind::Voids => "The canary cannot see a bot on the other platform".to_owned(),
                _ => "A bot on the other platform needs an operator".to_owned(),
            },
            "" => "A bot of another server needs an operator".to_owned(),
            own => format!("An operator is needed for {own}"),
        };
        let text = "The rest is not told here, since it concerns another server or platform.";
        let advice = "If `operators` lists your own id, you can take this page and press All bots. \
                      Or else run `botcanary pages`.";
        let veiled = Alert::new(AlertKind::Fleet, title, text);
        (alert.level == Level::Page).then(|| Alert {
            at: alert.at,
            page: alert.page,
            ..veiled.needing("", Step::Elsewhere.told(advice))
        })
    }
}

/// Cuts off who paused a bot, and why. That pause may be meant for bots outside a scope too.
pub fn unsign(reason: &mut String) {
    if let Some(at) = reason.find("paused by ") {
        reason.replace_range(at.., "paused by hand");
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{alert, bot, incident};
    use super::*;
    use crate::core::State;

    /// `theirs` is outside it, and runs in one service with `twin`.
    fn fleet_and_scope() -> (Vec<BotStatus>, Scope) {
        let mut fleet =
            ["ours", "twin", "theirs"].map(|name| bot(name, State::Zombie, "theirs is the trial"));
        fleet[1].service.clone_from(&Some("theirs.service".into()));
        fleet[0].guard = Some(GuardName::Fleet);
        let scope = Scope::of(&fleet, |bot| bot.name.as_str() != "theirs");
        (fleet.into(), scope)
    }

    #[test]
    fn neither_a_shared_service_nor_a_fleet_wide_hold_names_a_bot_outside_it() {
        let (mut fleet, scope) = fleet_and_scope();
        scope.narrow(&mut fleet);
        let incidents = ["ours", "twin"].map(|bot| {
            let (guard, reason) = (Some(GuardName::Fleet), "theirs is the trial".to_owned());
            let mut record = IncidentRecord { guard, reason, ..incident(1, bot) };
            scope.trim(&mut record);
            record
        });
        let told = format!("{fleet:?} {incidents:?}");
        assert!(fleet.len() == 2 && !told.contains("theirs"), "{told}");
    }

    #[test]
    fn of_the_bots_that_are_no_longer_watched_it_follows_only_its_own() {
        let scope = Scope::of(&[], |_| true).following(&fleet_and_scope().1, &[]);
        assert_eq!(
            ["ours", "twin", "theirs"].map(|it| scope.owns(&it.into())),
            [true, false, false]
        );
    }

    #[test]
    fn a_page_keeps_only_the_names_within_it_and_a_notice_is_dropped() {
        let (_, scope) = fleet_and_scope();
        let title = |bots: &[&str], kind, level| {
            let bots = bots.iter().map(|it| BotName::from(*it)).collect();
            let about = Alert { bots, title: "as it was".into(), ..alert(kind, Level::Page) };
            scope.veil(Alert { level, ..about }).map(|it| it.title)
        };
        let page = |bots, kind| title(bots, kind, Level::Page).unwrap();
        assert_eq!(page(&["ours"], AlertKind::Cause), "as it was");
        assert_eq!(
            page(&["theirs"], AlertKind::Cause),
            "A bot of another server needs an operator"
        );
        assert_eq!(page(&["theirs", "ours"], AlertKind::Cause), "An operator is needed for ours");
        assert_eq!(page(&["twin"], AlertKind::Budget), "An operator is needed for twin");
        assert_eq!(page(&["ours"], AlertKind::Fleet), "An operator is needed for ours");
        assert_eq!(title(&["theirs"], AlertKind::Memory, Level::Notice), None);
    }
}
