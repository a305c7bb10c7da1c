//! The cures that are smaller than a restart, as a gateway or a `first` command carries them out.

use std::sync::Arc;
use std::time::Duration;

use botcanary::core::{Cure, CureOrder, CureResult, Event, Life, Settings};

use super::{PROBES, World, time};

/// OpenClaw's reply to the mention whose turn was aborted.
const ABORTED: &str = "⚠️ Something went wrong while processing your request";

/// How a service takes an order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obeys {
    Yes,
    Refuses,
    /// The order never returns, and does nothing.
    Hangs,
}

/// Gives every service these cures, and no others.
pub fn offering(mut settings: Settings, cures: &[Cure]) -> Settings {
    settings.services.iter_mut().for_each(|it| Arc::make_mut(it).cures = cures.to_vec());
    settings
}

impl World {
    pub(super) fn run_cure(&mut self, order: CureOrder) {
        if order.cure == Cure::Rollback && !self.store.full {
            return self.roll_back(order);
        }
        let index = self.index(order.name.as_str());
        let unit = &self.units[self.agents[index].unit];
        let (takes, result) = match unit.obeys {
            _ if self.store.full => ("100ms", CureResult::Unrecorded("the disk is full".into())),
            Obeys::Hangs => ("6m", CureResult::Uncertain("it did not end within 6 min".into())),
            Obeys::Yes if unit.is_up() && !unit.unreachable => ("10s", CureResult::Done),
            Obeys::Yes | Obeys::Refuses => ("2s", CureResult::Failed("exit 1".into())),
        };
        if !self.store.full {
            self.store.orders.push((self.now, order.clone()));
        }
        if result == CureResult::Done {
            let order = order.clone();
            self.after(time("6s"), move |world| world.take_effect(index, &order));
        }
        self.tell_later(time(takes), |_| Event::Cured { order, result });
    }

    fn take_effect(&mut self, index: usize, &CureOrder { cure, channel, .. }: &CureOrder) {
        let agent = &mut self.agents[index];
        let is_mended = agent.mended_by == Some(cure) || cure == Cure::NewConversation;
        match cure {
            Cure::Drain => return self.drain(self.agents[index].unit, Duration::ZERO),
            Cure::Continue => self.units[agent.unit].life = Life::Running,
            Cure::First | Cure::Reconnect => agent.stop(),
            Cure::Abort if channel == PROBES => agent.inner.stuck_since = None,
            Cure::Abort if agent.inner.hung_in.is_none() => agent.stop(),
            Cure::Abort | Cure::Compact | Cure::Rollback | Cure::NewConversation => {}
        }
        if is_mended && agent.zombie_since.is_some() {
            agent.recover(self.now);
        }
        if is_mended && channel != PROBES {
            (agent.inner.hung_in, agent.wedged_in, agent.overflows_in) = (None, None, None);
        }
        if cure == Cure::Abort {
            self.says(index, channel, ABORTED);
        }
    }

    /// The gateway waits for the turns under way, for as long as it will, and restarts in its process.
    fn drain(&mut self, unit: usize, waited: Duration) {
        let works = self.agents.iter().any(|agent| agent.unit == unit && agent.is_working());
        if works && waited < self.units[unit].drain_waits {
            self.after(time("10s"), move |world| world.drain(unit, waited + time("10s")));
        } else if self.units[unit].is_up() {
            self.restart_in_process(unit);
        }
    }
}
