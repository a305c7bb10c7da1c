//! Which incidents have a card of their own, and which share one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::slot::Slot;
use crate::core::{
    BotName, Cause, DAY, IncidentId, IncidentRecord, Phase, RestartId, RestartRecord, Time, Verdict,
};

/// Incidents open together if they are confirmed within this of one another.
const TOGETHER: Duration = Duration::from_secs(15 * 60);
/// How many of those get a card of their own.
const OWN_CARDS: usize = 5;
/// For this long, a card takes in the other bots of its service.
const SHARED_FOR: Duration = Duration::from_hours(6);
/// How many ended incidents the shared card keeps by name.
const ENDED_KEPT: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub cards: BTreeMap<IncidentId, Card>,
    pub fold: Option<Fold>,
    /// The last few that were forgotten, lest a late change to one open a second card.
    forgotten: Vec<IncidentId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub incident: IncidentRecord,
    /// Those of the same service that fail with it, and in the same way.
    #[serde(default)]
    pub siblings: Vec<IncidentRecord>,
    /// The latest restart that was made for it.
    pub restart: Option<RestartRecord>,
    /// Those of its restarts that could not be made.
    #[serde(default)]
    pub failed: BTreeSet<RestartId>,
    pub slot: Slot,
    /// Whether it has changed since it was last shown.
    pub stale: bool,
}

/// The one card for all the incidents that came with a crowd.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    pub members: BTreeMap<IncidentId, Member>,
    pub slot: Slot,
    pub stale: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub bot: BotName,
    pub cause: Cause,
    /// Empty if a release before 0.3 stored it.
    #[serde(default)]
    pub headline: String,
    pub confirmed_at: Time,
    /// When it ended, and how.
    pub end: Option<(Time, Phase)>,
}

impl From<IncidentRecord> for Member {
    fn from(incident: IncidentRecord) -> Self {
        let headline = incident.headline().to_owned();
        let IncidentRecord { bot, cause, confirmed_at, ended_at, phase, .. } = incident;
        Self { bot, cause, headline, confirmed_at, end: ended_at.map(|time| (time, phase)) }
    }
}

impl Card {
    pub fn members(&self) -> impl Iterator<Item = &IncidentRecord> + Clone {
        [&self.incident].into_iter().chain(&self.siblings)
    }

    pub fn open(&self) -> impl Iterator<Item = &IncidentRecord> + Clone {
        self.members().filter(|it| it.ended_at.is_none())
    }

    fn member(&mut self, id: IncidentId) -> Option<&mut IncidentRecord> {
        [&mut self.incident].into_iter().chain(&mut self.siblings).find(|it| it.id == id)
    }

    /// An old card is too far up the channel for anybody to see it change.
    fn takes_in(&self, new: &IncidentRecord) -> bool {
        let is_alike = |it: &IncidentRecord| {
            it.cause == new.cause || !it.cause.is_spoken() && !new.cause.is_spoken()
        };
        new.confirmed_at.since(self.incident.confirmed_at) < SHARED_FOR
            && self.members().all(|it| it.bot != new.bot)
            && self.open().any(|it| it.service == new.service && is_alike(it))
    }
}

impl Fold {
    pub fn open(&self) -> impl Iterator<Item = &Member> {
        self.members.values().filter(|member| member.end.is_none())
    }

    fn put(&mut self, incident: IncidentRecord) {
        let (id, member) = (incident.id, Member::from(incident));
        self.stale |= self.members.insert(id, member.clone()) != Some(member);
        if self.members.len() > ENDED_KEPT + self.open().count() {
            let oldest = self.members.iter().find(|(_, member)| member.end.is_some());
            if let Some((&id, _)) = oldest {
                self.members.remove(&id);
            }
        }
    }
}

impl Ledger {
    pub fn incident(&mut self, incident: IncidentRecord) {
        let (id, subject) = (incident.id, format!("{} {}", incident.id, incident.confirmed_at));
        let is_folded = self.fold.as_ref().is_some_and(|fold| fold.members.contains_key(&id));
        if let Some(card) = self.card_of(id) {
            let old = card.member(id).map(|it| std::mem::replace(it, incident.clone()));
            card.stale |= old != Some(incident);
        } else if self.forgotten.contains(&id) {
            tracing::debug!(incident = %id, "its card is already final");
        } else if let Some(card) =
            self.cards.values_mut().find(|it| !is_folded && it.takes_in(&incident))
        {
            card.siblings.push(incident);
            card.stale = true;
        } else if is_folded || self.crowd(incident.confirmed_at) >= OWN_CARDS {
            let new = || Fold { members: BTreeMap::new(), slot: Slot::new(subject), stale: true };
            self.fold.get_or_insert_with(new).put(incident);
        } else {
            let (failed, slot) = (BTreeSet::new(), Slot::new(subject));
            self.cards.insert(
                id,
                Card { incident, siblings: Vec::new(), restart: None, failed, slot, stale: true },
            );
        }
    }

    /// Whether it has begun to tell of that incident.
    pub fn knows(&self, id: IncidentId) -> bool {
        self.cards.values().flat_map(Card::members).any(|it| it.id == id)
            || self.fold.iter().any(|fold| fold.members.contains_key(&id))
    }

    fn card_of(&mut self, id: IncidentId) -> Option<&mut Card> {
        self.cards.values_mut().find(|card| card.members().any(|it| it.id == id))
    }

    /// How many other incidents one confirmed at `time` would come with. Cards that could not be
    /// posted count however old they are, because they will all appear at once.
    fn crowd(&self, time: Time) -> usize {
        let is_recent = |other| time.since(other) < TOGETHER;
        let cards = self.cards.values();
        let cards =
            cards.filter(|card| card.slot.is_new() || is_recent(card.incident.confirmed_at));
        let folded = self.fold.iter().flat_map(Fold::open);
        cards.count() + folded.filter(|member| is_recent(member.confirmed_at)).count()
    }

    pub fn restart(&mut self, restart: &RestartRecord) {
        for id in &restart.incidents {
            if let Some(card) = self.card_of(*id) {
                card.stale |= card.restart.as_ref() != Some(restart);
                card.restart = Some(restart.clone());
                card.failed.extend((restart.result == Verdict::Failed).then_some(restart.id));
            }
        }
    }

    /// Forgets what has ended, once that is shown or the platform has refused it for a day.
    pub fn tidy(&mut self, now: Time) {
        let is_done = |end: Time, stale: bool| !stale || now.since(end) > DAY;
        let done = self.cards.extract_if(.., |_, card| {
            card.members().all(|it| it.ended_at.is_some_and(|end| is_done(end, card.stale)))
        });
        self.forgotten
            .extend(done.flat_map(|(_, card)| Vec::from_iter(card.members().map(|it| it.id))));
        self.forgotten.drain(..self.forgotten.len().saturating_sub(50));
        self.fold.take_if(|fold| {
            let stale = fold.stale;
            fold.members.values().all(|one| one.end.is_some_and(|(end, _)| is_done(end, stale)))
        });
    }

    /// The incidents that it takes for open.
    pub fn open(&self) -> Vec<IncidentId> {
        let own = self.cards.values().flat_map(Card::open);
        let folded = self.fold.iter().flat_map(|fold| &fold.members);
        let folded = folded.filter(|(_, member)| member.end.is_none());
        own.map(|it| it.id).chain(folded.map(|(id, _)| *id)).collect()
    }

    /// The slots of all that has changed since it was last shown.
    pub fn stale(&self) -> impl Iterator<Item = &Slot> {
        let cards = self.cards.values().filter(|card| card.stale).map(|card| &card.slot);
        cards.chain(self.fold.iter().filter(|fold| fold.stale).map(|fold| &fold.slot))
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{NOW, ended, incident};
    use super::*;
    use crate::core::HOUR;

    fn show_all(ledger: &mut Ledger) {
        for card in ledger.cards.values_mut() {
            (card.slot, card.stale) = (Slot::shown_somewhere(), false);
        }
        ledger.fold.iter_mut().for_each(|fold| fold.stale = false);
        ledger.tidy(*NOW);
    }

    fn outage(bots: u64) -> Ledger {
        let mut ledger = Ledger::default();
        (1..=bots).for_each(|id| ledger.incident(incident(id, &format!("bot{id}"))));
        ledger
    }

    #[test]
    fn a_thousand_incidents_at_once_make_six_cards_and_leave_nothing_behind() {
        let mut ledger = outage(1_000);
        assert_eq!((ledger.stale().count(), ledger.open().len()), (6, 1_000));
        show_all(&mut ledger);
        (1..=1_000).for_each(|id| ledger.incident(ended(incident(id, &format!("bot{id}")))));
        assert_eq!((ledger.stale().count(), ledger.open().len()), (6, 0));
        show_all(&mut ledger);
        assert!(ledger.cards.is_empty() && ledger.fold.is_none());
    }

    #[test]
    fn old_trouble_does_not_cost_a_new_incident_its_card() {
        let mut ledger = outage(20);
        show_all(&mut ledger);
        ledger.incident(IncidentRecord { confirmed_at: *NOW + HOUR, ..incident(21, "ceo") });
        assert!(ledger.cards.contains_key(&IncidentId(21)));
    }

    #[test]
    fn a_repeated_record_changes_nothing_even_after_its_card_is_final() {
        let mut ledger = outage(1);
        for record in [incident(1, "bot1"), ended(incident(1, "bot1"))] {
            ledger.incident(record.clone());
            show_all(&mut ledger);
            ledger.incident(record);
            assert_eq!(ledger.stale().count(), 0);
        }
    }
}
