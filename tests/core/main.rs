//! The real core in virtual time: stories, and one simulation of everything failing at once.

mod ageing;
mod chaos;
mod conversations;
mod cost;
mod decay;
mod evidence;
mod fleet;
mod guards;
mod identity;
mod incidents;
mod inside;
mod judge;
mod ladder;
mod lasting;
mod outage;
mod pages;
mod paging;
mod people;
mod pins;
mod post_mortem;
mod relapse;
mod restarts;
mod story;
mod survival;
mod wording;
mod world;
