//! The core decides, and does no I/O.
//!
//! It takes an [`Event`] and the time, and returns [`Action`]s and its next deadline. It reads no
//! clock, and its only randomness comes from a seed, so a year of a fleet's life can be replayed.
//! `docs/architecture.md` maps its rooms.

mod base;
mod bot;
mod canary;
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
pub use edge::{
    Action, Advice, Alert, AlertKind, Blind, BotSettings, Cause, Child, Command, ContextUse,
    Control, Cost, Cron, Cure, CureOrder, CureRecord, CureResult, Doing, ErrorClass, Event, Fault,
    FaultKind, GuardName, Hold, IncidentRecord, Inside, Inspection, LONGEST_PAUSE, Level, Life,
    LinkEvent, LinkSettings, LinkTells, MISSED, Mention, Message, Mode, OperatorAction, Origin,
    Outcome, PageId, Patterns, PauseEnd, Phase, Pin, Policy, PostMortem, ProbeCost, ProbeRecord,
    ProbeUse, Process, ProcessState, Processes, Purpose, QuietHours, Receipt, Recognition, Record,
    Records, Reply, ReportFile, RestartRecord, RestartResult, Roster, Sample, Saved, Schedule,
    ServiceSettings, Settings, Slot, Stamp, Standing, Start, Step, Trigger, Turn, USUAL_PAUSE,
    Unreachable, Verdict, Whom, Window, time_of_day,
};
pub use engine::Core;
pub use inside::{Activity, Report};
pub use probe::{REFUSAL, after_restart_form, probe_form, reset_time};
pub use status::{AgentStatus, BotStatus, Condition, GuardAnswer, State, Why};
