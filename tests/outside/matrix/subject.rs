//! The agents of the matrix.

use std::path::Path;

use serde_json::json;

use crate::agent::{Agent, NAME, claude, hermes, jobs, openclaw};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    OpenClaw,
    Hermes,
    ClaudeCode,
}

impl Subject {
    pub const ALL: [Self; 3] = [Self::OpenClaw, Self::Hermes, Self::ClaudeCode];

    /// Its preset.
    pub fn name(self) -> &'static str {
        ["openclaw", "hermes", "claude-code"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["OpenClaw", "Hermes", "Claude Code"][self as usize]
    }

    /// A fresh install, to which `binary` has admitted the canary. It is not started yet.
    pub fn install(self, binary: &Path) -> Agent {
        let command =
            [jobs::openclaw_with_a_timer_to_lose, hermes::command, claude::command][self as usize];
        let mut agent = Agent::new(self.name(), command);
        agent.rig.binary = binary.to_owned();
        match self {
            Self::OpenClaw => {
                openclaw::install(&agent);
                // The other plugins would double what each start and each turn costs.
                openclaw::amend(&agent, |config| {
                    config["plugins"]["allow"] = json!(["discord"]);
                    config["plugins"]["slots"] = json!({"memory": "none"});
                });
                agent.rig.run(&["admit", "openclaw", NAME]).success();
            }
            Self::Hermes => hermes::install(&agent),
            Self::ClaudeCode => claude::install(&agent),
        }
        agent
    }

    /// The agent's own process, as opposed to a terminal around it.
    pub fn pid(self, agent: &mut Agent) -> Option<u32> {
        let started = agent.pid()?;
        match self {
            Self::ClaudeCode => {
                claude::status(&agent.rig.path(""))["pid"].as_u64()?.try_into().ok()
            }
            Self::OpenClaw | Self::Hermes => Some(started),
        }
    }
}
