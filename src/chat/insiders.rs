//! What is known from inside an agent is for operators, and for those who can see the alerts
//! channel, where the board and the cards show it anyway.
//!
//! Any reason may tell of the inside: that it waits, hangs or has filled its context. So the others
//! get no reasons, only states and figures.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::interaction::Person;
use super::{Parts, access};
use crate::clock;
use crate::core::words::count;
use crate::core::{BotStatus, IncidentRecord, ProbeCost, State};
use crate::discord::model::{Channel, Guild, Member};
use crate::discord::permissions::{self, Permissions};
use crate::discord::{Error, manner};
use crate::view::millis;

/// Ends each reply that was made for one of the others.
pub const NOTE: &str = "-# Operators, and those who can see the alerts channel, are told more.";

/// How long the server's roles and the channel's overwrites are believed. Anyone may ask, and must
/// not be able to spend the rate limits that the audits of misses need.
const FRESH_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Insiders(Mutex<Option<Seen>>);

struct Seen {
    at: Instant,
    /// `None` if Discord would not say.
    alerts: Option<(Guild, Channel)>,
}

impl Insiders {
    /// In doubt, they do not.
    pub async fn include(&self, parts: &Parts, person: &Person) -> bool {
        if access::may_act(person, &parts.operators(), &parts.identity) {
            return true;
        }
        let Some((server, alerts)) = self.alerts(parts).await else { return false };
        let (id, roles) = (person.account.id, person.roles.clone());
        let member = Member { roles, ..Member::default() };
        let granted = permissions::granted(&server, &alerts, (id, &member), clock::wall());
        granted.contains(Permissions::VIEW_CHANNEL)
            && matches!(manner::is_shut_out(&parts.rest, &alerts, (id, granted)).await, Ok(false))
    }

    async fn alerts(&self, parts: &Parts) -> Option<(Guild, Channel)> {
        let mut seen = self.0.lock().await;
        if seen.as_ref().is_none_or(|seen| seen.at.elapsed() > FRESH_FOR) {
            let Parts { rest, identity, .. } = parts;
            let alerts =
                tokio::try_join!(rest.guild(identity.guild), rest.channel(parts.channel()));
            let warn = |error: &Error| tracing::warn!(%error, "cannot tell who sees the alerts");
            *seen = Some(Seen { at: Instant::now(), alerts: alerts.inspect_err(warn).ok() });
        }
        seen.as_ref()?.alerts.clone()
    }
}

pub fn withhold_from_status(bot: &mut BotStatus) {
    bot.reason = match (bot.state, bot.latency_ms, bot.misses) {
        (_, _, misses @ 1..) => format!("{} in a row", count(misses as usize, "miss")),
        (State::Healthy | State::Slow, Some(latency), _) => {
            format!("answered in {}", millis(latency))
        }
        _ => String::new(),
    };
    bot.config = None;
    (bot.agent, bot.memory_bytes, bot.probe_cost) = (None, None, ProbeCost::default());
    bot.diagnosis = None;
}

pub fn withhold_from_incident(incident: &mut IncidentRecord) {
    (incident.reason, incident.advice, incident.post_mortem) = (String::new(), None, None);
    incident.diagnosis = None;
}
