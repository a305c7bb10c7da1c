//! What a kind of supervisor has to bring. `command.rs` is the shortest example.

use std::fmt::Debug;
use std::time::Duration;

use serde_json::Value;

use super::{Found, Status, Tools};
use crate::core::{BotName, Policy, RestartRecord, RestartResult, Time};
use crate::finding::Finding;
use crate::host::{Host, Program};
use crate::secret::Secret;

pub(super) const LOG_LINES: usize = 100;

/// One way to restart a service. The caller keeps the deadlines: it drops a future that is late.
pub(super) trait Supervisor: Sized {
    const KIND: Kind;

    /// Its further keys, from [`options!`], or `()`.
    type Options: Options;

    /// From the value of its key. The error says what is wrong and how to mend it, and leaves the
    /// place to the caller.
    fn read(
        value: &dyn Setting,
        options: &Self::Options,
        host: Option<&Host>,
        bot: &BotName,
    ) -> Result<Self, String>;

    /// It keys the budget in the store, so it must never change. People see it, so it holds no
    /// secret.
    fn service_name(&self) -> String;

    /// For `check --json`: its `kind`, and those of its settings that are no secret and no path.
    fn settings(&self) -> Value;

    /// Returns when the service has been started again.
    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult;

    /// For `doctor`: finds out whether a restart would be allowed to work, and changes nothing.
    async fn check(&self, tools: &Tools) -> Finding;

    /// For `doctor`: what in the service's own settings works against the canary.
    async fn audit(&self, _tools: &Tools, _needs: Needs<'_>) -> Vec<Finding> {
        Vec::new()
    }

    /// It is asked unless it [`Tells::Nothing`].
    async fn inspect(&self, _tools: &Tools) -> Status {
        Status::default()
    }

    /// The last [`LOG_LINES`] that the service wrote, oldest first, and up to `until` if it
    /// [`Kind::recalls`]. The caller masks them.
    async fn logs(&self, _tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        Err(format!("a `{}` tells the canary of no log", Self::KIND.key))
    }

    /// For `init`: its services on this machine that may be bots.
    async fn discover(_tools: &Tools) -> Vec<Found> {
        Vec::new()
    }

    /// What it is reached through from this machine. Questions to one place share a lane.
    fn place(&self) -> &'static str {
        Self::KIND.key
    }
}

/// What the config, `unit` and the manual know of a kind of supervisor.
pub(crate) struct Kind {
    /// The key of `[restart]` that chooses it.
    pub key: &'static str,
    /// Those of its keys whose values a message may repeat.
    pub public: &'static [&'static str],
    pub tells: Tells,
    pub runs: Runs,
    /// Whether its log can end at a time in the past.
    pub recalls: bool,
    /// For its row in `docs/supervisors.md`: when a restart is over, and what else is learnt.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual's table"))]
    pub docs: [&'static str; 2],
}

/// What a supervisor can say of a service.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tells {
    /// It takes `pid_file` to make up for that, and `host` along with it.
    Nothing,
    /// Only a botcanary in its container sees the processes. It takes no `host`.
    State,
    /// The state too. It takes `host`.
    Processes,
}

impl Tells {
    /// The key that a supervisor takes for telling this much.
    pub(crate) fn key(self) -> Option<&'static str> {
        match self {
            Self::Nothing => Some("pid_file"),
            Self::State => None,
            Self::Processes => Some("host"),
        }
    }
}

/// What the canary runs on its own machine, from the least demanding to the most. Its own unit is
/// as hardened as this allows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runs {
    Nothing,
    /// `ssh`, `kubectl` and their like, which start nothing that lasts.
    Clients,
    Anything,
}

/// What a service's own settings are held against.
#[derive(Clone, Copy)]
pub struct Needs<'a> {
    pub policy: &'a Policy,
    /// The longest that one of its bots may need to stop, and that bot's preset.
    pub stop_time: Option<(Duration, &'a str)>,
}

/// The value of one key, as a person wrote it. The config implements it.
pub(crate) trait Setting {
    fn text(&self) -> Result<String, String>;

    /// Text that is not blank.
    fn some_text(&self) -> Result<String, String>;

    fn flag(&self) -> Result<bool, String>;

    fn program(&self) -> Result<Program, String>;

    /// A table's names and values. `None` if it is no table.
    fn pairs(&self) -> Option<Result<Vec<(String, String)>, String>>;

    /// Whether it switches off what `[defaults.restart]` has set.
    fn is_off(&self) -> bool;

    /// Fills each `${NAME}` into `written`. `check` sees the result if all of them are set.
    fn secret(&self, written: &str, check: Check) -> Result<Secret, String>;
}

pub(crate) type Check = fn(&str) -> Result<(), String>;

/// Keys that `[defaults.restart]` may set too. Kinds that share one must read it alike.
pub(super) trait Options: Clone + Debug + Default {
    const KEYS: &[&str] = &[];

    /// It ignores a key that is not its own.
    fn set(&mut self, _key: &str, _value: &dyn Setting) -> Result<(), String> {
        Ok(())
    }

    /// The keys on which two bots of one service disagree.
    fn differences(&self, _other: &Self) -> Vec<&'static str> {
        Vec::new()
    }
}

impl Options for () {}

/// Makes `struct Options` of rows `key: Type = default => reader;`.
macro_rules! options {
    ($($(#[$doc:meta])* $key:ident: $type:ty = $default:expr => $read:expr;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Options {
            $($(#[$doc])* pub $key: $type,)*
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl $crate::supervisor::kind::Options for Options {
            const KEYS: &[&str] = &[$(stringify!($key)),*];

            fn set(&mut self, key: &str, value: &dyn Setting) -> Result<(), String> {
                $(if key == stringify!($key) {
                    let read: fn(&dyn Setting) -> Result<$type, String> = $read;
                    self.$key = read(value)?;
                })*
                Ok(())
            }

            fn differences(&self, other: &Self) -> Vec<&'static str> {
                let keys = [$((self.$key != other.$key).then_some(stringify!($key))),*];
                keys.into_iter().flatten().collect()
            }
        }
    };
}
pub(super) use options;

/// Makes `How` and all that goes by kind, of rows `module::Type,`.
macro_rules! supervisors {
    ($($module:ident::$name:ident,)*) => {
        $(pub use self::$module::$name;)*

        /// Each kind, with the keys of its options.
        pub(crate) const KINDS: &[(Kind, &[&str])] =
            &[$(($name::KIND, <<$name as Supervisor>::Options as kind::Options>::KEYS)),*];

        /// How a service is restarted.
        #[derive(Clone, Debug, PartialEq)]
        pub enum How {
            $($name($name),)*
        }

        /// Evaluates `$body` with `$it` as whichever supervisor `$how` holds.
        macro_rules! each {
            ($how:expr, $it:ident => $body:expr) => {
                match $how { $(How::$name($it) => $body,)* }
            };
        }

        impl How {
            pub(crate) fn kind(&self) -> Kind {
                match self { $(Self::$name(_) => $name::KIND,)* }
            }
        }

        async fn discover(tools: &Tools, limit: Duration) -> Vec<Found> {
            [$(timeout(limit, $name::discover(tools)).await.unwrap_or_default()),*].concat()
        }

        /// The options of all kinds, since `[defaults.restart]` may set any of them.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct AllOptions {
            $($module: <$name as Supervisor>::Options,)*
        }

        impl AllOptions {
            pub(crate) fn set(&mut self, key: &str, value: &dyn Setting) -> Result<(), String> {
                $(kind::Options::set(&mut self.$module, key, value)?;)*
                Ok(())
            }

            pub(crate) fn differences(&self, other: &Self, how: &How) -> Vec<&'static str> {
                match how {
                    $(How::$name(_) => kind::Options::differences(&self.$module, &other.$module),)*
                }
            }

            /// Reads the value of a kind's own key.
            pub(crate) fn how(
                &self,
                key: &str,
                value: &dyn Setting,
                host: Option<&Host>,
                bot: &BotName,
            ) -> Result<How, String> {
                $(if key == $name::KIND.key {
                    return $name::read(value, &self.$module, host, bot).map(How::$name);
                })*
                Err("it names no supervisor".to_owned())
            }
        }
    };
}
pub(super) use supervisors;
