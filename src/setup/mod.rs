//! Getting from nothing to a watched fleet.

pub(crate) mod answers;
pub(crate) mod doctor;
pub(crate) mod fleet;
pub(crate) mod init;
pub(crate) mod invite;
pub(crate) mod telegram;
pub(crate) mod unit;
