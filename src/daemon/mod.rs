//! The daemon joins the core to the edges, in one event loop that decides nothing.

pub mod control;
mod handle;

pub use handle::{Handle, Overview, Reloaded};
