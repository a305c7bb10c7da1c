//! What the core is told about the fleet. It knows that a service can be restarted, never how.

use std::sync::Arc;
use std::time::Duration;

use chrono_tz::Tz;
use regex::{Regex, RegexSet};

use super::cure::Cure;
use super::duty::ExpectedPost;
use super::link::LinkSettings;
use super::outcome::ErrorClass;
use super::ping::PingSettings;
use super::policy::Policy;
use super::schedule::{QuietHours, Schedule, Window};
use crate::base::words::worded;
use crate::base::{BotName, ChannelId, ServiceName, UserId};

#[derive(Clone, Debug)]
pub struct Settings {
    /// Every link that a bot belongs to.
    pub links: Vec<Arc<LinkSettings>>,
    pub bots: Vec<Arc<BotSettings>>,
    /// Every service that a bot names.
    pub services: Vec<Arc<ServiceSettings>>,
    /// `fleet.hold`: how long a fleet-wide failure is left alone before a trial restart.
    pub hold: Duration,
    /// `fleet.spacing`: the least time between two automatic restarts.
    pub spacing: Duration,
    /// How long a link may take to come up.
    pub ready_timeout: Duration,
    pub quiet_hours: Option<QuietHours>,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `run`.
    Watch,
    /// `run --observe`: pages where it would restart.
    Observe,
    /// `probe` without a daemon: sends only the probes that it is asked for, and draws no
    /// conclusions from them beyond their outcome.
    OnRequest,
}

#[derive(Clone, Debug)]
pub struct BotSettings {
    pub name: BotName,
    pub link: Arc<LinkSettings>,
    pub user: UserId,
    /// The number that its token and its own records know it by. It differs from `user` on a platform
    /// whose bots are named and not numbered, and is unknown there until the bot has been heard.
    pub account: Option<UserId>,
    /// What addresses it in a message.
    pub mention: Arc<str>,
    pub channel: ChannelId,
    /// A bot without `[restart]` has a service of its own, which cannot be restarted.
    pub service: ServiceName,
    pub origin: Origin,
    pub preset: Arc<str>,
    pub groups: Arc<[String]>,
    /// Whether its pages ping in the quiet hours too.
    pub urgent: bool,
    /// Of its cron lines, and of a time of day that it names.
    pub timezone: Tz,
    pub schedule: Schedule,
    /// The schedule that was asked for, if the fleet's cap or the cost of its probes has thinned it.
    pub uncapped: Option<Schedule>,
    /// The most tokens that its scheduled probes may cost in a day, unless somebody chose the schedule.
    pub token_budget: Option<u64>,
    /// Whether that budget has thinned its schedule.
    pub is_spaced: bool,
    pub ping: Option<PingSettings>,
    /// Whether a model answers for it, so that it may be deep in a task.
    pub has_model: bool,
    /// The preset's estimate of the tokens that a probe costs.
    pub probe_tokens: u64,
    pub timeout: Duration,
    pub slow: Duration,
    pub retry: Duration,
    pub failures: u32,
    /// The probe's text, which may hold `{code}` and `{mention}`.
    pub message: Arc<str>,
    pub expect: Option<Regex>,
    /// The preset's patterns, then the user's.
    pub patterns: Vec<Arc<Patterns>>,
    /// The channels whose traffic counts; `None` for all.
    pub watch: Option<Vec<ChannelId>>,
    pub passive: bool,
    /// Whether people are told when it has lost their mention.
    pub reply_to_missed: bool,
    pub maintenance: Vec<Window>,
    pub posts: Vec<ExpectedPost>,
    /// The preset's sentence on why a bot that used to answer may stay deaf after a restart.
    pub deaf_hint: Option<Arc<str>>,
}

worded! {
    /// Where a bot's settings come from.
    Origin {
        File = "file",
        /// From its file, with a schedule that a command has set.
        Rescheduled = "rescheduled",
        /// Added by a command.
        Added = "added",
    }
}

/// Texts that a framework posts by itself, and that therefore prove nothing of its model.
#[derive(Debug, Default)]
pub struct Patterns {
    pub notices: RegexSet,
    /// The first class that matches is the error's, so `other` comes last.
    pub errors: Vec<(ErrorClass, RegexSet)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceSettings {
    pub name: ServiceName,
    pub control: Control,
    /// Whether `report_file` is set.
    pub reports: bool,
    /// Whether `config_files` is set.
    pub lists_configs: bool,
    /// Whether its processes can be found.
    pub has_processes: bool,
    /// The cures that it offers beside a restart.
    pub cures: Vec<Cure>,
    /// Whether `fresh` is set.
    pub fresh: bool,
    pub policy: Policy,
}

/// What the canary can do to a service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// It has no `[restart]`.
    None,
    /// A webhook or a command restarts it, and nothing tells its state.
    Restart,
    /// systemd or Kubernetes restarts it, and tells its state.
    Supervisor,
}
