//! Which moment's lines are fetched from a service's log.

use crate::core::{BotName, DAY, IncidentId, IncidentRecord, Time};
use crate::store::{self, Reader, Which};

pub struct LogsMoment {
    pub until: Time,
    /// `None` if it is now, for want of a recent failure.
    pub incident: Option<IncidentId>,
}

impl LogsMoment {
    /// Just before the rescue of that incident, or else of the bot's latest within a day. `None` if
    /// the bot has no such `incident`.
    pub fn read(
        reader: &Reader,
        bot: &BotName,
        incident: Option<IncidentId>,
        now: Time,
    ) -> Result<Option<Self>, store::Error> {
        let of = |it: IncidentRecord| {
            let is_treated = !it.restarts.is_empty() || !it.cures.is_empty();
            let before = it.post_mortem.filter(|_| is_treated).map(|it| it.taken_at);
            Self { until: before.or(it.ended_at).unwrap_or(now), incident: Some(it.id) }
        };
        if let Some(id) = incident {
            return Ok(reader.incident(id)?.filter(|it| it.bot == *bot).map(of));
        }
        let latest = reader.incidents(&Which::of(bot), 0, 1)?.pop();
        let recent = latest.filter(|it| it.ended_at.is_none_or(|end| now.since(end) < DAY));
        Ok(Some(recent.map_or(Self { until: now, incident: None }, of)))
    }
}
