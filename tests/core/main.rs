//! The real core in virtual time: stories, one simulation of everything failing at once, and the
//! rule that the core does no I/O.

mod chaos;
mod decay;
mod evidence;
mod fleet;
mod guards;
mod identity;
mod incidents;
mod judge;
mod lasting;
mod pages;
mod people;
mod purity;
mod relapse;
mod restarts;
mod sight;
mod story;
mod survival;
mod wording;
mod world;
