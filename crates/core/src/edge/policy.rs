//! The policy keys of `[restart]`.
//!
//! A key is one row of `policy!`. From that row the config reads it, shows it in `check --json`, and
//! holds the bots of one service to agree on it.

use std::time::Duration;

use super::outcome::Cause;
use crate::base::{Bytes, HOUR, MINUTE};

/// A key's field, under the name of the way in which people write it.
#[derive(Debug, PartialEq)]
pub enum Slot<'a> {
    Causes(&'a mut Vec<Cause>),
    Count(&'a mut u32),
    Flag(&'a mut bool),
    /// A duration above zero.
    Span(&'a mut Duration),
    /// A duration, or `0s` for none.
    Wait(&'a mut Duration),
    SpanOrOff(&'a mut Option<Duration>),
    /// It needs the service's processes to be known.
    MemoryOrOff(&'a mut Option<Bytes>),
    MessageOrOff(&'a mut Option<String>),
}

macro_rules! policy {
    ($($key:ident: $type:ty = $default:expr => $slot:ident,)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Policy {
            $(pub $key: $type,)*
        }

        impl Default for Policy {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl Policy {
            pub const KEYS: &[&str] = &[$(stringify!($key)),*];

            pub fn slots(&mut self) -> impl Iterator<Item = (&'static str, Slot<'_>)> {
                [$((stringify!($key), Slot::$slot(&mut self.$key))),*].into_iter()
            }
        }
    };
}

policy! {
    on: Vec<Cause> = vec![Cause::Deaf, Cause::Silent, Cause::Context, Cause::Stuck] => Causes,
    timeout: Duration = 6 * MINUTE => Span,
    grace: Duration = 5 * MINUTE => Wait,
    backoff: Duration = 10 * MINUTE => Wait,
    budget: u32 = 10 => Count,
    quiet: Duration = 5 * MINUTE => Wait,
    max_busy: Duration = 2 * HOUR => Wait,
    patience: Duration = 20 * MINUTE => Wait,
    learn: bool = true => Flag,
    rollback: bool = false => Flag,
    after_restart: Option<String> = None => MessageOrOff,
    max_uptime: Option<Duration> = None => SpanOrOff,
    warn_memory: Option<Bytes> = None => MemoryOrOff,
    max_memory: Option<Bytes> = None => MemoryOrOff,
}
