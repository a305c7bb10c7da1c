//! What the looks inside a service have found, and what that shows one bot's agent to be doing.

mod agent_state;
mod children;
mod evidence;
mod report;
mod view;

pub(crate) use self::agent_state::{AgentState, RecordedError, Sign, Work};
pub(crate) use self::evidence::{Evidence, SeenChild, SeenTurn};
pub use self::report::{Activity, Report};
pub(crate) use self::view::View;
