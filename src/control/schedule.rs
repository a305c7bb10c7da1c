//! `schedule`, for chat and the command line alike.

use std::iter::successors;

use serde::{Deserialize, Serialize};

use super::Handle;
use crate::clock;
use crate::config::{self, Change, Typed};
use crate::core::{BotName, BotStatus, Cost, Schedule, Time};

/// A change that multiplies a bot's probes by this is asked about first.
const DEAR: f64 = 10.0;
const PROBES_FORETOLD: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    To(Typed),
    /// Back to the schedule in the bot's file.
    Reset,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rescheduled {
    /// Nothing was changed, because the person must first agree to what it costs.
    TooDear {
        now: Cost,
        then: Cost,
        cap: Option<u32>,
    },
    Done {
        before: Cost,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub struct NextProbes {
    pub times: Vec<Time>,
    /// The zone in which its cron line is read.
    pub zone: Option<String>,
}

impl Wish {
    /// `None` if the person only asks to see the schedule.
    pub fn of(
        every: Option<&str>,
        cron: Option<&str>,
        reset: bool,
    ) -> Result<Option<Self>, &'static str> {
        match (every, cron, reset) {
            (None, None, false) => Ok(None),
            (Some(gap), None, false) => Ok(Some(Self::To(Typed::Every(gap.to_owned())))),
            (None, Some(line), false) => Ok(Some(Self::To(Typed::Cron(line.to_owned())))),
            (None, None, true) => Ok(Some(Self::Reset)),
            (.., true) => Err("`reset` goes alone, without `every` or `cron`."),
            (Some(_), Some(_), false) => Err("Give `every` or `cron`, not both."),
        }
    }
}

impl Handle {
    /// The error may hold words that were typed.
    pub async fn reschedule(
        &self,
        by: String,
        bots: Vec<BotName>,
        wish: Wish,
        is_sure: bool,
    ) -> Result<Rescheduled, String> {
        let mut chosen = self.status().await.bots;
        chosen.retain(|bot| bots.contains(&bot.name));
        let before = chosen.iter().map(BotStatus::cost).sum();
        if !is_sure && let Some(then) = self.soaring_cost(&chosen, &wish) {
            let cap = self.config().fleet.probes_per_day;
            return Ok(Rescheduled::TooDear { now: before, then, cap });
        }
        let change = match wish {
            Wish::To(to) => Change::Schedule { bots, to },
            Wish::Reset => Change::ResetSchedule { bots },
        };
        self.change(by, change).await?;
        Ok(Rescheduled::Done { before })
    }

    /// What `bots` would cost, if that is worth a question. A wish that will be refused is not.
    fn soaring_cost(&self, bots: &[BotStatus], wish: &Wish) -> Option<Cost> {
        let config = self.config();
        let typed = match wish {
            Wish::To(typed) => Some(typed.parse().ok()?),
            Wish::Reset => None,
        };
        let (mut costs, mut soars) = (Vec::new(), false);
        for bot in bots {
            let file = config.bots.iter().find(|file| file.name == bot.name);
            let per_day = match (&typed, file) {
                (Some(typed), Some(file)) => config::fit(typed, file).ok()?.per_day(),
                (Some(typed), None) => typed.in_zone(config.timezone).per_day(),
                (None, Some(file)) => file.wanted().per_day(),
                (None, None) => bot.probes_per_day,
            };
            soars |= bot.probes_per_day > 0.0 && per_day >= bot.probes_per_day * DEAR;
            costs.push(bot.probe_cost.times(per_day));
        }
        soars.then(|| costs.into_iter().sum())
    }

    /// By the schedule that is in force, which the fleet's cap may have thinned.
    pub async fn next_probes(&self, name: BotName) -> NextProbes {
        let Some(bot) = self.settings(name.clone()).await.filter(|bot| !bot.passive) else {
            return NextProbes::default();
        };
        let after = |time: &Time| bot.schedule.next_after(*time);
        let (planned, zone) = match &bot.schedule {
            Schedule::Cron(cron) => (None, Some(cron.zone().to_string())),
            Schedule::Every(_) => {
                (self.why(name).await.and_then(|why| why.status.next_probe_at), None)
            }
        };
        let first = planned.or_else(|| after(&clock::wall()));
        NextProbes { times: successors(first, after).take(PROBES_FORETOLD).collect(), zone }
    }
}
