//! Takes down what a rescue would wipe out.

use super::Service;
use crate::base::{Clock, DAY, Instant, millis};
use crate::bot::{Bot, Incident};
use crate::edge::{PostMortem, ProcessState};

/// How systemd's and Kubernetes' exits tell of a kill for lack of memory.
const OUT_OF_MEMORY: [&str; 2] = ["out of memory", "OOMKilled"];

impl Service {
    /// Each look replaces the last, until something has been done that changes the evidence.
    pub fn take_post_mortem(&mut self, index: usize, clock: Clock) {
        let bot = &self.bots[index];
        let Some(incident @ Incident { record, .. }) = bot.incident() else { return };
        let has_started = self.stored.starts.latest() > Some(incident.began);
        if incident.is_treated() || has_started && record.post_mortem.is_some() {
            return;
        }
        let found = self.findings(bot, incident.began, clock);
        self.bots[index].note_post_mortem(found);
    }

    /// What can be seen now of `bot`, which has been failing since `began`.
    pub fn findings(&self, bot: &Bot, began: Instant, clock: Clock) -> PostMortem {
        let (supervision, starts, state) =
            (&self.supervision, &self.stored.starts, self.agent_state(bot));
        // The run that failed may have been replaced by its supervisor already.
        let lived_until = bot.answer().map_or(began, |answer| answer.at);
        let crash =
            starts.others_within(DAY, clock.now).iter().find(|start| start.at > lived_until);
        let ended = supervision.process().filter(|it| it.state != ProcessState::Running);
        let exit =
            crash.and_then(|it| it.previous_exit.clone()).or_else(|| ended?.last_exit.clone());
        let started = starts.latest().filter(|start| *start <= began);
        let (uptime_ms, memory_bytes, context) = match crash {
            Some(crash) => (crash.previous_run_ms, None, None),
            None => {
                let uptime = started.map(|start| millis(began.since(start)));
                (uptime, supervision.memory(), supervision.evidence.context())
            }
        };
        let (siblings_well, siblings_failing) = self.siblings(bot, clock.now);
        let in_a_tool = self.view(bot).tasks().filter(|it| it.turn.tool.is_some());
        PostMortem {
            taken_at: clock.wall(),
            uptime_ms,
            memory_bytes,
            memory_growth_per_hour: self.memory_climb().map(|climb| climb.per_hour()),
            context,
            doing: state.doing(),
            tool: in_a_tool.max_by_key(|it| it.began).and_then(|it| it.turn.tool.clone()),
            out_of_memory: exit
                .as_ref()
                .is_some_and(|exit| OUT_OF_MEMORY.iter().any(|it| exit.contains(it))),
            exit,
            siblings_well,
            siblings_failing,
            ..PostMortem::default()
        }
    }
}
