//! The core decides, and does no I/O.
//!
//! It takes an [`Event`] and the time, and returns [`Action`]s and its next deadline. It reads no
//! clock, and its only randomness comes from a seed, so a year of a fleet's life can be replayed.
//! `docs/architecture.md` maps its rooms.

mod base;
mod bot;
mod canary;
mod diagnosis;
mod edge;
mod engine;
mod fleet;
mod inside;
mod page;
mod probe;
mod rescue;
mod service;
mod status;

pub use base::{
    BotId, BotName, Bytes, ChannelId, DAY, HOUR, IdVisitor, IncidentId, LinkName, MINUTE,
    MessageId, MessageRef, Now, ProbeId, RequestId, RestartId, Said, ServiceId, ServiceName, Time,
    UserId, backoff, millis, parse_span, span, words,
};
pub use edge::*;
pub use edge::{Change, ConfigChange, ConfigLook, ConfigSight, Ending, Refusal, Version, Versions};
pub use engine::Core;
pub use inside::{Activity, Report};
pub use probe::{REFUSAL, after_restart_form, probe_form, reset_time};
pub use status::{AgentStatus, BotStatus, Condition, ConfigStatus, GuardAnswer, Offer, State, Why};
