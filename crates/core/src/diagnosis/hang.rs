//! One hung request is the agent's. A fresh one that hangs at the same place is the provider's.

use super::Examination;
use super::errors::named;
use crate::base::span;
use crate::bot::{Bot, HungRequests};
use crate::edge::{Basis, Diagnosis, Problem};

/// Its hung requests, unless its latest misses came without any.
fn hung_requests(bot: &Bot) -> Option<&HungRequests> {
    let oldest = bot.misses().latest().first().map(|miss| miss.sent_at);
    bot.stored().hung_requests.as_deref().filter(|hung| Some(hung.beside) >= oldest)
}

impl Examination<'_> {
    pub(super) fn provider_hangs(&self) -> Option<Diagnosis> {
        let hung = hung_requests(self.bot)?;
        // An agent that has just started may be slow to send its first requests.
        let started = self.service.stored().starts.latest();
        let warms_up = self.service.policy().grace + self.bot.settings().timeout / 4;
        if started.is_some_and(|at| self.clock.now < at + warms_up) {
            return None;
        }
        let is_there = |provider| hung.provider.host.is_some() && provider == &hung.provider;
        let services = self.fleet.services().iter();
        let mut requests = services.flat_map(|it| it.supervision().evidence.requests());
        let is_served = requests.any(|(request, at)| {
            request.failure.is_none()
                && is_there(&request.provider)
                && at > hung.earlier.unwrap_or(hung.latest) + self.bot.settings().timeout / 2
        });
        // The bots of one service may hang together for a fault of their process.
        let mut others = self.fleet.bots().filter(|(it, _)| it.id() != self.service.id());
        let evidence = if is_served {
            return None;
        } else if hung.earlier.is_some() {
            let timeout = span(self.bot.settings().timeout);
            format!(
                "One request got no response within {timeout}, and a fresh one got none either."
            )
        } else {
            let (_, other) = others
                .find(|(_, bot)| hung_requests(bot).is_some_and(|it| is_there(&it.provider)))?;
            format!("Requests of {} and of {} got no response.", self.bot.name(), other.name())
        };
        let mut found = named(Problem::ProviderHangs, Basis::Records, &hung.provider, evidence);
        if let Some(model) = &found.provider.model {
            found.evidence += &format!(" They were for the model {model}.");
        }
        Some(found)
    }
}
