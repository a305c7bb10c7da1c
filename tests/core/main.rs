//! The real core in virtual time: stories, one simulation of everything failing at once, and the
//! rule that the core does no I/O.

mod chaos;
mod decay;
mod evidence;
mod guards;
mod incidents;
mod judge;
mod people;
mod purity;
mod sight;
mod story;
mod survival;
mod world;
