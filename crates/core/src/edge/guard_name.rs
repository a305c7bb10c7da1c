//! The names of the guards, which records keep and people read.

use crate::base::words::worded;

worded! {
    /// The guards, in the order in which they are asked. The first that objects is the reason that
    /// people see.
    GuardName {
        Paused = "paused",
        Unproven = "unproven",
        Ladder = "ladder",
        Cause = "cause",
        Supervisor = "supervisor",
        Config = "config",
        Busy = "busy",
        Patience = "patience",
        Fleet = "fleet",
        Backoff = "backoff",
        Budget = "budget",
        Observe = "observe",
    }
}
