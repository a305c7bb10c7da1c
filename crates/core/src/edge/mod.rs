//! What crosses the core's edge: settings and events come in, and actions and records go out.

mod action;
mod alert;
mod command;
mod config;
mod cost;
mod cure;
mod diagnosis;
mod duty;
mod event;
mod guard_name;
mod kept;
mod link;
mod look;
mod outcome;
mod pin;
mod ping;
mod policy;
mod post_mortem;
mod record;
mod request;
mod roster;
mod schedule;
mod settings;

pub use self::action::{Action, MISSED, Mention};
pub use self::alert::{Advice, Alert, AlertKind, Level, PageId, Standing, Step};
pub use self::command::{Command, Hold, LONGEST_PAUSE, PauseEnd, Reply, USUAL_PAUSE, Whom};
pub use self::config::{Change, ConfigChange, ConfigLook, ConfigSight, Refusal, Version, Versions};
pub(crate) use self::cost::rounded;
pub use self::cost::{Cost, DAILY_TOKENS, ProbeCost};
pub use self::cure::{Cure, CureOrder, CureRecord, CureResult};
pub use self::diagnosis::{Basis, Diagnosis, Place, Problem};
pub use self::duty::{Duty, ExpectedPost, Job, JobRun, Overdue, OverdueRecord, Scheduler, Search};
pub use self::event::{
    Ending, Event, Inspection, Process, ProcessState, ReportFile, RestartResult, Unreachable,
};
pub use self::guard_name::GuardName;
pub use self::kept::Saved;
pub(crate) use self::kept::{Kept, UNWATCHED};
pub use self::link::{LinkEvent, LinkSettings, LinkTells, Message, Receipt, Stamp};
pub use self::look::{
    Child, ContextUse, Doing, Fault, FaultKind, Heard, Inside, Life, ProbeUse, Processes, Records,
    Turn,
};
pub use self::outcome::{Cause, ErrorClass, Outcome};
pub use self::pin::{Pin, Recognition};
pub use self::ping::{PING, PONG, PingOrder, PingSettings, PingState, PingWay};
pub use self::policy::{Policy, Slot};
pub use self::post_mortem::PostMortem;
pub use self::record::{
    Blind, IncidentRecord, OperatorAction, Phase, ProbeRecord, Purpose, Record, RestartRecord,
    Sample, Start, Trigger, Verdict,
};
pub use self::request::{Failure, Provider, Request};
pub use self::roster::Roster;
pub use self::schedule::{Cron, QuietHours, Schedule, Window, time_of_day};
pub use self::settings::{BotSettings, Control, Mode, Origin, Patterns, ServiceSettings, Settings};
